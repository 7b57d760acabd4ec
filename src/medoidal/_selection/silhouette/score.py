"""`silhouette_score` and `silhouette_samples`."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from medoidal._distances.registry import MetricChoice
from medoidal._runtime.arrays import Floats
from medoidal._runtime.passes import threads
from medoidal._runtime.seeds import Seed
from medoidal._selection.silhouette.clusters import read_clusters


class Score(float):
    """A number, with the `standard_error` of its estimate. That is 0 if the number is exact."""

    standard_error: float

    def __new__(cls, value: float, standard_error: float = 0.0) -> Self:
        score = super().__new__(cls, value)
        score.standard_error = float(standard_error)
        return score


def silhouette_score(
    X: Any,
    labels: Any,
    *,
    metric: MetricChoice = "auto",
    metric_params: Mapping[str, Any] | None = None,
    sample_weight: Any = None,
    method: str = "auto",
    n_references: int | None = None,
    medoids: Any = None,
    random_state: Seed = None,
    n_jobs: int | None = None,
) -> Score:
    """The weighted mean silhouette: from -1 to 1, and higher for well separated clusters.

    The parameters are those of `silhouette_samples`. An estimate samples the rows as well as the
    references, so its cost barely grows with the number of rows.

    Returns
    -------
    float
        With the attribute `standard_error`, which is 0 unless the score is an estimate.

    Examples
    --------
    >>> score = silhouette_score(["cat", "cot", "horse", "house"], [0, 0, 1, 1])
    >>> round(score, 3), score.standard_error
    (0.776, 0.0)
    """
    with threads(n_jobs):
        clusters = read_clusters(X, labels, metric, metric_params, sample_weight, random_state)
        method, count = clusters.plan(method, n_references, medoids)
        if method == "sampled":
            return Score(*clusters.estimate(count))
        values = clusters.widths(method, count, medoids)
        return Score(float(np.average(values, weights=clusters.weights)))


def silhouette_samples(
    X: Any,
    labels: Any,
    *,
    metric: MetricChoice = "auto",
    metric_params: Mapping[str, Any] | None = None,
    sample_weight: Any = None,
    method: str = "auto",
    n_references: int | None = None,
    medoids: Any = None,
    random_state: Seed = None,
    n_jobs: int | None = None,
) -> Floats:
    """Each row's silhouette, (b - a) / max(a, b), in memory linear in the number of rows.

    `a` is the row's mean distance to the rest of its cluster, and `b` that to the nearest other
    cluster. A row alone in its cluster gets 0.

    Parameters
    ----------
    X : data of any kind that the metric takes
    labels : array-like of shape (n,)
        Numbers or text.
    metric, metric_params, random_state, n_jobs
        As in `KMedoids`.
    sample_weight : array-like of shape (n,), optional
        A whole weight counts as that many copies of the row.
    method : {"auto", "exact", "sampled", "medoid"}
        "exact" measures every pair. "sampled" measures each row against a sample of each
        cluster. "auto" is exact while that takes about a second or less. "medoid" takes for `a`
        and `b` the distances to the clusters' medoids.
    n_references : int, optional
        About how many rows "sampled" measures against: by default 2,048, and down to 256 for a
        slow metric. Each cluster gives at least 32.
    medoids : list of int, optional
        For "medoid": one row of each cluster, such as `medoid_indices_`. By default they are found.

    Returns
    -------
    ndarray of shape (n,)
    """
    with threads(n_jobs):
        clusters = read_clusters(X, labels, metric, metric_params, sample_weight, random_state)
        return clusters.widths(*clusters.plan(method, n_references, medoids), medoids)
