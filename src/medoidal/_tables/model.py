"""An estimator together with the recipe that turns a table into its input."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from medoidal._runtime.arrays import Array, Floats, Indices, Mask
from medoidal._runtime.passes import row_blocks, threads
from medoidal._tables.gaps import Gaps, count_gaps, count_usable, gaps_by_row
from medoidal._tables.io.frames import as_eager_frame, frame_table
from medoidal._tables.io.reading import ReadOptions, read_table
from medoidal._tables.long_form import gather
from medoidal._tables.parsing.cells import ParseOptions, TableParser
from medoidal._tables.recipe import Recipe
from medoidal._tables.schema import read_amounts
from medoidal._tables.table import Table, spread_rows

_BLOCK_CELLS = 2**22  # 32 MB of doubles.


class TableAssignment(NamedTuple):
    """The clusters of a table's usable rows."""

    usable: Mask
    labels: Indices
    distances: Floats
    memberships: Floats | None  # Under a soft method, each row's share in its own cluster.

    def of_rows(self, items: Indices) -> "TableAssignment":
        """In long form, where this is of the items: the same for rows with these items, or -1."""
        usable = (items >= 0) & self.usable[items]
        own = (self.usable.cumsum() - 1)[items[usable]]
        memberships = None if self.memberships is None else self.memberships[own]
        return TableAssignment(usable, self.labels[own], self.distances[own], memberships)

    def columns(self, **more: Array) -> pl.DataFrame:
        """A row for each of the table's rows. One that is not usable has empty cells."""
        named = {"cluster": self.labels, "distance": self.distances.astype(np.float32), **more}
        if self.memberships is not None:
            named["membership"] = self.memberships.astype(np.float32)
        return spread_rows(pl.DataFrame(named), self.usable)


def count_clusters(estimator: Any) -> int:
    """How many labels a fitted estimator has."""
    given = vars(estimator)
    return int(given.get("n_clusters_") or given.get("n_clusters") or given["n_components"])


class AssignedTable(NamedTuple):
    """A table's clusters, with the values that they were found from."""

    assignment: TableAssignment
    values: pl.DataFrame
    gaps: Gaps


@dataclass(frozen=True)
class TableModel:
    """A fitted estimator, with the way to turn a table's columns into its input.

    `load` returns one for a file from `medoidal cluster --save`.

    Attributes
    ----------
    recipe : Recipe
        The columns, and how each is read and scaled.
    estimator : estimator
        The fitted estimator, which takes the scaled columns.
    numbers : ndarray of shape (k,)
        The cluster number of each of the estimator's labels; 0 is the largest cluster.

    Examples
    --------
    After `medoidal cluster examples/penguins.csv -k 3 --save penguins.npz`:

    >>> import polars as pl
    >>> from medoidal import load
    >>> clusters = load("penguins.npz").predict(pl.read_csv("examples/penguins.csv"))
    >>> int(clusters.max())
    2
    """

    recipe: Recipe
    estimator: Any
    numbers: Indices

    @property
    def takes_matrix(self) -> bool:
        """Whether a table's cells are distances."""
        return getattr(self.estimator, "metric", None) == "precomputed"

    def predict(self, frame: Any) -> Indices:
        """The cluster of each row of a table in its original units, or -1 if it has none.

        A row has none if it has no values, or lies beyond a radius from every medoid.

        Parameters
        ----------
        frame : pandas or Polars DataFrame, or path-like
            The clustered columns are found by name, and others are ignored.

        Returns
        -------
        ndarray of shape (n,)
            The numbers that the command gives its clusters.
        """
        is_matrix = self.takes_matrix
        with threads(None):
            if isinstance(frame, str | PathLike):
                table = read_table(Path(frame), ReadOptions(is_matrix=is_matrix))
            else:
                table = frame_table(as_eager_frame(frame), is_matrix)
            assignment = self.assign_table(table, ParseOptions()).assignment
        return assignment.columns()["cluster"].fill_null(-1).to_numpy()

    def assign_table(self, table: Table, parse_options: ParseOptions) -> AssignedTable:
        """Read and cluster a table's rows."""
        recipe = self.recipe
        parse_options = replace(
            parse_options,
            missing=[*recipe.missing, *parse_options.missing],
            not_missing=[*recipe.not_missing, *parse_options.not_missing],
            keep_case=recipe.keep_case,
            is_matrix=self.takes_matrix,
        )
        parser = TableParser(table, parse_options, has_model=True)
        items = gather(parser, recipe.long_columns) if recipe.long_columns else None
        values = recipe.read(TableParser(items.table, parse_options) if items else parser)
        usable = recipe.usable(values)
        X = recipe.encode(values.filter(usable)) if usable.any() else []
        assignment = self.assign(X, values, usable, amounts=self._amounts(parser, usable))
        if items:
            assignment, gaps = assignment.of_rows(items.of_rows), count_usable(items.of_rows >= 0)
        else:
            gaps = count_gaps(recipe, values, usable)
        gaps["beyond"] = gaps["usable"] - len(assignment.labels)
        return AssignedTable(assignment, values, gaps)

    def _amounts(self, parser: TableParser, usable: Mask) -> dict[str, Floats]:
        """The usable rows' demands and weights, if prices depend on them and the table has them."""
        wanted = {"demand": self.recipe.demand, "weight": self.recipe.weight}
        if not all(parser.table.find(name) for name in wanted.values() if name):
            return {}
        read = {noun: read_amounts(parser, name, noun)[1] for noun, name in wanted.items()}
        return {noun: amounts[usable] for noun, amounts in read.items() if amounts is not None}

    def assign(
        self,
        X: Any,
        values: pl.DataFrame,
        usable: Mask,
        is_training: bool = False,
        amounts: dict[str, Floats] | None = None,
    ) -> TableAssignment:
        """Cluster the recipe's output. What a fit knows of its own rows is not measured again."""
        estimator = self.estimator
        if not usable.any():
            labels, distances = np.empty(0, np.intp), np.empty(0)
        elif hasattr(estimator, "means_"):
            labels = estimator.predict(X)
            distances = np.empty(len(X))
            for rows in row_blocks(len(X), _BLOCK_CELLS // X.shape[1]):
                distances[rows] = np.linalg.norm(X[rows] - estimator.means_[labels[rows]], axis=1)
        elif is_training and vars(estimator).keys() & {"medoid_indices_", "prices_"}:
            # The k-means family rounds otherwise in a fit, and `predict` must repeat the output,
            # unless there are limits, which only the fit's own labels are sure to keep.
            labels, distances = estimator.labels_, estimator.distances_
        elif amounts:
            with threads(estimator.n_jobs):
                labels, distances = estimator._assign_by_price(
                    X, amounts.get("weight"), amounts["demand"]
                )
        else:
            with threads(estimator.n_jobs):
                labels, distances = estimator._assign(X)
        if self.recipe.skips_gaps and any(cells.has_nulls() for cells in values):
            self._place_by_known_cells(X, values.filter(usable), labels, distances)
        memberships = np.empty(len(X)) if hasattr(estimator, "predict_proba") else None
        if memberships is not None:
            for rows in row_blocks(len(X), _BLOCK_CELLS // len(self.numbers)):
                shares = estimator.predict_proba(X[rows])
                memberships[rows] = shares[np.arange(len(shares)), labels[rows]]
        if (is_beyond := labels < 0).any():
            usable = usable.copy()
            usable[usable] = ~is_beyond
            labels, distances = labels[~is_beyond], distances[~is_beyond]
        return TableAssignment(
            usable, self.numbers[labels], distances.astype(np.float64), memberships
        )

    def _place_by_known_cells(
        self, X: Floats, values: pl.DataFrame, labels: Indices, distances: Floats
    ) -> None:
        """Amend the rows with gaps, whose medians may belong to another cluster than the rest."""
        rows = np.flatnonzero(gaps_by_row(values))
        centres = self.estimator.cluster_centers_.astype(np.float64)
        for block in row_blocks(len(rows), max(_BLOCK_CELLS // centres.size, 1)):
            some = rows[block]
            is_known = self.recipe.known_cells(values[some])
            squares = (X[some, None] - centres) ** 2
            labels[some] = np.sum(squares * is_known[:, None], axis=2).argmin(axis=1)
            distances[some] = np.linalg.norm(X[some] - centres[labels[some]], axis=1)
