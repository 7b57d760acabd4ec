"""`silhouette_score` and `silhouette_samples`."""

from collections.abc import Mapping
from typing import Any, Literal, Self, get_args

import numpy as np

from medoidal._distances.registry import MetricChoice
from medoidal._runtime.arrays import Floats
from medoidal._runtime.checks import check_choice, check_count
from medoidal._runtime.passes import threads
from medoidal._runtime.seeds import Seed, make_generator
from medoidal._selection.silhouette.exact import exact_nanoseconds, exact_widths
from medoidal._selection.silhouette.labelled import LabelledRows, read_labelled
from medoidal._selection.silhouette.medoids import medoid_widths
from medoidal._selection.silhouette.sampled import (
    default_references,
    estimate_mean,
    sampled_widths,
    sampling_pays,
)

SilhouetteMethod = Literal["auto", "exact", "sampled", "medoid"]

_EXACT_NANOSECONDS = 1e9  # "auto" is exact while that takes about this long on one core.


class SilhouetteScore(float):
    """What `silhouette_score` returns: a float that knows its standard error.

    Attributes
    ----------
    standard_error : float
        The error from sampling rows and references. It is 0 if nothing was sampled.
    """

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
    method: SilhouetteMethod = "auto",
    n_references: int | None = None,
    medoids: Any = None,
    random_state: Seed = None,
    n_jobs: int | None = None,
) -> SilhouetteScore:
    """The weighted mean silhouette: from -1 to 1, and higher for well separated clusters.

    `silhouette_samples` defines a row's silhouette. An estimate samples the rows as well as the
    references, so its cost barely grows with the number of rows.

    Parameters
    ----------
    X : array-like, sparse matrix, frame or list of n items
        Data of any kind that the metric takes.
    labels : array-like of shape (n,)
        Each row's cluster, as numbers or text. At least 2 clusters must have weight.
    metric : str or callable, default="auto"
        The distance: a name that `pairwise_distances` lists, such as "euclidean", "manhattan",
        "cosine", "gower", "levenshtein", "dtw" or "precomputed", or a function of two items.
        "auto" follows the kind of data.
    metric_params : dict, default=None
        The metric's options, such as `{"p": 3}` for "minkowski".
    sample_weight : array-like of shape (n,), default=None
        A whole weight counts as that many copies of the row. None weighs each row 1.
    method : {"auto", "exact", "sampled", "medoid"}, default="auto"
        "exact" measures every pair. "sampled" measures each row against a sample of each
        cluster. "medoid" takes the distances to the clusters' medoids in place of the means.
        "auto" is "medoid" if `medoids` is given, and otherwise "exact" while that takes about a
        second or sampling would save little.
    n_references : int, default=None
        About how many rows "sampled" measures against. None is 2,048, and down to 256 for a slow
        metric. A cluster gives at least 32, or all of its rows.
    medoids : array-like of int, default=None
        For "medoid": one row of each cluster, such as `medoid_indices_`. None finds them.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the samples. One seed gives one result, on any number of threads.
    n_jobs : int, default=None
        The number of threads. None is every core within OpenMP's limit, and -1 every core.

    Returns
    -------
    SilhouetteScore
        A float with the attribute `standard_error`, which is 0 unless the score is an estimate.

    References
    ----------
    Rousseeuw, "Silhouettes: a graphical aid to the interpretation and validation of cluster
    analysis", Journal of Computational and Applied Mathematics 20, 1987.

    Examples
    --------
    >>> from medoidal import silhouette_score
    >>> score = silhouette_score(["cat", "cot", "horse", "house"], [0, 0, 1, 1])
    >>> round(score, 3), score.standard_error
    (0.776, 0.0)
    """
    with threads(n_jobs):
        data = read_labelled(X, labels, metric, metric_params, sample_weight)
        return mean_width(data, random_state, method, n_references, medoids)


def silhouette_samples(
    X: Any,
    labels: Any,
    *,
    metric: MetricChoice = "auto",
    metric_params: Mapping[str, Any] | None = None,
    sample_weight: Any = None,
    method: SilhouetteMethod = "auto",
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
    X : array-like, sparse matrix, frame or list of n items
        Data of any kind that the metric takes.
    labels : array-like of shape (n,)
        Each row's cluster, as numbers or text. At least 2 clusters must have weight.
    metric : str or callable, default="auto"
        The distance: a name that `pairwise_distances` lists, such as "euclidean", "manhattan",
        "cosine", "gower", "levenshtein", "dtw" or "precomputed", or a function of two items.
        "auto" follows the kind of data.
    metric_params : dict, default=None
        The metric's options, such as `{"p": 3}` for "minkowski".
    sample_weight : array-like of shape (n,), default=None
        A whole weight counts as that many copies of the row. None weighs each row 1.
    method : {"auto", "exact", "sampled", "medoid"}, default="auto"
        "exact" measures every pair. "sampled" measures each row against a sample of each
        cluster. "medoid" takes the distances to the clusters' medoids in place of the means.
        "auto" is "medoid" if `medoids` is given, and otherwise "exact" while that takes about a
        second or sampling would save little.
    n_references : int, default=None
        About how many rows "sampled" measures against. None is 2,048, and down to 256 for a slow
        metric. A cluster gives at least 32, or all of its rows.
    medoids : array-like of int, default=None
        For "medoid": one row of each cluster, such as `medoid_indices_`. None finds them.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the samples. One seed gives one result, on any number of threads.
    n_jobs : int, default=None
        The number of threads. None is every core within OpenMP's limit, and -1 every core.

    Returns
    -------
    ndarray of shape (n,)
        From -1 to 1. A row below 0 is nearer to another cluster than to its own.

    References
    ----------
    Rousseeuw, "Silhouettes: a graphical aid to the interpretation and validation of cluster
    analysis", Journal of Computational and Applied Mathematics 20, 1987.

    Examples
    --------
    >>> from medoidal import silhouette_samples
    >>> silhouette_samples([[0], [1], [5]], ["low", "low", "high"]).round(2).tolist()
    [0.8, 0.75, 0.0]
    """
    with threads(n_jobs):
        data = read_labelled(X, labels, metric, metric_params, sample_weight)
        return row_widths(data, random_state, method, n_references, medoids)


def mean_width(
    data: LabelledRows,
    seed: Seed,
    method: SilhouetteMethod = "auto",
    n_references: int | None = None,
    medoids: Any = None,
) -> SilhouetteScore:
    """`silhouette_score`, for rows that are prepared already."""
    resolved, count = _resolve_method(data, method, n_references, medoids)
    if resolved == "sampled":
        return SilhouetteScore(*estimate_mean(data, count, make_generator(seed)))
    values = row_widths(data, seed, method, n_references, medoids)
    return SilhouetteScore(float(np.average(values, weights=data.weights)))


def row_widths(
    data: LabelledRows,
    seed: Seed,
    method: SilhouetteMethod = "auto",
    n_references: int | None = None,
    medoids: Any = None,
) -> Floats:
    """`silhouette_samples`, for rows that are prepared already."""
    rng = make_generator(seed)
    method, count = _resolve_method(data, method, n_references, medoids)
    if method == "medoid":
        return medoid_widths(data, medoids, rng)
    return exact_widths(data) if method == "exact" else sampled_widths(data, count, rng)


def _resolve_method(
    data: LabelledRows, method: SilhouetteMethod, n_references: int | None, medoids: Any
) -> tuple[SilhouetteMethod, int]:
    """The method that "auto" stands for, and the number of references to sample."""
    check_choice("method", method, get_args(SilhouetteMethod))
    if medoids is not None and method not in ("auto", "medoid"):
        raise ValueError(f'medoids are for method="medoid", not {method!r}.')
    if n_references is not None:
        if method == "exact":
            raise ValueError('n_references is for method="sampled", not "exact".')
        check_count("n_references", n_references)
    count = n_references or default_references(data.space)
    if method != "auto":
        return method, count
    if medoids is not None:
        return "medoid", count
    is_quick = n_references is None and exact_nanoseconds(data.space) <= _EXACT_NANOSECONDS
    return "sampled" if sampling_pays(data, count) and not is_quick else "exact", count
