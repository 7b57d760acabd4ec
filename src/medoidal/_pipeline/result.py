"""What `cluster_table` returns."""

import re
from functools import cached_property
from os import PathLike
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from narwhals.dependencies import is_pandas_dataframe

from medoidal._persistence.models import save
from medoidal._pipeline.options import Options
from medoidal._runtime.arrays import Indices
from medoidal._runtime.passes import threads
from medoidal._tables.phrases import OPTION_HINT, share_text, shortened
from medoidal._tables.table import unique_name
from medoidal.report._findings import Findings

_MOST_PRINTED = 20  # Clusters, in the result's repr: about a screen.


class TableClustering:
    """A table's clusters, what sets them apart, and the model that places new rows.

    `cluster_table` returns one. In a notebook it shows itself as a table and a map. Its frames are
    pandas frames if the data was one, and Polars frames otherwise.

    Attributes
    ----------
    k : int
        The number of clusters.
    labels : ndarray of shape (n,)
        Each row's cluster, in the data's order: 0 is the largest, and -1 a row without values.
    distances : ndarray of shape (n,)
        Each row's distance to its medoid or centre, on the scaled columns, or NaN.
    medoids : DataFrame
        The row that stands for each cluster, in the clusters' order. pandas' index is kept. Of a
        frame in long form, it has all rows of those series. With candidates, it has their rows.
    profile : DataFrame
        A row of numbers for each `cluster`: its `size` and `share`, its `load` if there are limits
        or a demand, the mean of each column of numbers,
        and the share of each category as `column=category`, for up to 100 in a column.
        A date is a year with a fraction. All but the size follow the weights.
    silhouette : float or None
        The mean silhouette, if there are two clusters or more, and no radius.
    notes : list of str
        Each decision that was made, with the keyword that overrides it.
    model : TableModel
        The fitted estimator, with the way to read and scale the columns.

    Examples
    --------
    >>> from medoidal import cluster_table
    >>> result = cluster_table("examples/penguins.csv", 3, describe="species")
    >>> result.profile.select("size", "body_mass_g", "species=Gentoo").shape
    (3, 3)
    >>> result.save("penguins.npz")
    """

    def __init__(
        self, findings: Findings, added: pl.DataFrame, frame: Any, options: Options
    ) -> None:
        self._findings, self._jobs = findings, options.method.jobs
        self.model = findings.model
        self.k = len(findings.clusters)
        self.labels = added["cluster"].fill_null(-1).to_numpy(writable=True)
        self.distances = added["distance"].to_numpy(writable=True)
        self.notes = [OPTION_HINT.sub(_as_keywords, note) for note in findings.notes]
        medoids = np.flatnonzero(added["is_medoid"].fill_null(False).to_numpy())
        medoids = medoids[self.labels[medoids].argsort(kind="stable")]
        self._is_pandas = is_pandas_dataframe(frame)
        if findings.candidates:
            frame = options.candidates
            medoids = findings.candidates.positions[[each.number for each in findings.clusters]]
        if is_pandas_dataframe(frame):
            self.medoids = frame.iloc[medoids]
        else:
            self.medoids = (
                frame[medoids] if isinstance(frame, pl.DataFrame) else findings.medoid_rows()
            )

    @property
    def silhouette(self) -> float | None:
        with threads(self._jobs):
            return self._findings.silhouette

    @cached_property
    def profile(self) -> Any:
        clusters = self._findings.clusters
        numbers = [cluster.number for cluster in clusters]
        figures = {
            name: by_cluster[numbers]
            for summary in self._findings.summaries
            for name, by_cluster in summary.profile().items()
        }
        own = {
            "cluster": numbers,
            "size": [cluster.size for cluster in clusters],
            "share": [cluster.share for cluster in clusters],
        }
        if loads := self._findings.loads:
            own["load"] = loads.totals[numbers].tolist()
        taken = set(figures)  # The table's own columns keep their names.
        own = {unique_name(name, taken): values for name, values in own.items()}
        if not self._is_pandas:
            return pl.DataFrame(own | figures)
        return nw.from_dict(own | figures, backend="pandas").to_native().set_index(next(iter(own)))

    def predict(self, data: Any) -> Indices:
        """The cluster of each row of a frame or a file, or -1 if it has none."""
        return self.model.predict(data)

    def to_html(self) -> str:
        """The command's report, as one page that needs no other file."""
        from medoidal.report._page import render_page  # It loads Matplotlib.

        with threads(self._jobs):
            return render_page(self._findings)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model, for `medoidal.load` and `medoidal predict`."""
        save(self.model, path)

    def _repr_html_(self) -> str:
        from medoidal.report._page import render_notebook

        with threads(self._jobs):
            return render_notebook(self._findings, self.notes)

    def __repr__(self) -> str:
        findings = self._findings
        lines = [f"TableClustering: {findings.headline}"]
        lines += [figure.headline for figure in findings.figures]
        for cluster in findings.clusters[:_MOST_PRINTED]:
            description = "; ".join(findings.description(cluster))
            if name := findings.medoid_quotes.name(cluster.number):
                description = " | ".join(filter(None, [shortened(name, 70), description]))
            lines.append(f"  {cluster.number} ({share_text(cluster.share)}): {description}")
        return "\n".join(lines + ["  ..."] * (self.k > _MOST_PRINTED))


def _as_keywords(hint: re.Match[str]) -> str:
    return re.sub(r"--?(?:no-)?([a-z-]+)", lambda flag: flag[1].replace("-", "_"), hint[0])
