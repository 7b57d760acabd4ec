"""`choose_k`."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from inspect import signature
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from medoidal._data.frames import with_rows_of
from medoidal._data.items import take_rows
from medoidal._data.sources import rows_of
from medoidal._distances.metrics.vectors import TableMetric
from medoidal._distances.registry import MetricChoice
from medoidal._runtime.arrays import Floats
from medoidal._runtime.blas import one_blas_thread
from medoidal._runtime.checks import check_choice, check_count
from medoidal._runtime.passes import threads
from medoidal._runtime.seeds import Seed, make_generator
from medoidal._selection.choose_k.criteria import CRITERIA, Scores, peaks
from medoidal._selection.choose_k.estimators import (
    checked_estimator,
    configured,
    has_medoids,
)
from medoidal._selection.choose_k.frame_means import frame_means, read_pixels
from medoidal._selection.choose_k.genetic import genetic
from medoidal._selection.choose_k.judging import judge, slices_noise_to_reach_far_groups
from medoidal._selection.choose_k.result import Choice, edge_notice
from medoidal._selection.choose_k.sample import ScanSample, affordable_size, draw_sample
from medoidal._selection.choose_k.scan import Scan
from medoidal._selection.choose_k.source import Source, draw_source
from medoidal._selection.choose_k.stability import cluster_stability
from medoidal._selection.choose_k.tentative import tentative_centres

METHODS = ("auto", *CRITERIA, "genetic", "tentative", "frame-means")

_WITH_PARAMETERS = {"genetic": genetic, "tentative": tentative_centres, "frame-means": frame_means}
_N_RUNNERS_UP = 3
_N_RESAMPLES = 20
_CROWDED_BORDER = 0.04  # As between two Gaussians that are four deviations apart.


def choose_k(
    X: Any,
    k_range: Iterable[int] = range(2, 21),
    *,
    estimator: Any = None,
    metric: MetricChoice | None = None,
    metric_params: Mapping[str, Any] | None = None,
    method: str = "auto",
    method_params: Mapping[str, Any] | None = None,
    allow_one: bool = True,
    stability: bool | int = False,
    sample_weight: Any = None,
    sample_size: int | None = None,
    random_state: Seed = None,
) -> Choice:
    """Choose the number of clusters, and fit an estimator with it.

    Every k is tried on one weighted sample, so the cost barely grows with the number of rows.

    Parameters
    ----------
    X : data of any kind that the estimator takes
        Also a Dask collection. For "frame-means", an image of shape (height, width) or
        (height, width, channels).
    k_range : iterable of int, default=range(2, 21)
        The k to try. More than 60 are searched from coarse to fine. Those that the data has too
        few distinct rows for are left out. "tentative" and "frame-means" find their k without it.
    estimator : estimator or Pipeline, default=None
        It gives the metric and the number of threads, and is not modified. None is `KMeans` under
        the Euclidean distance, and otherwise `KMedoids`. A Pipeline's last step does the
        clustering, on what the others make of X.
    metric : str or callable, default=None
        Any metric of `KMedoids`, in place of the estimator's.
    metric_params : dict, default=None
        The metric's options, in place of the estimator's.
    method : str, default="auto"
        A criterion: "silhouette-elbow", "penalised-silhouette", "silhouette",
        "calinski-harabasz", "bic" or "gap". "auto" is the first where that finds distinct
        clusters and otherwise the second, or "bic" for a mixture in up to four dimensions. Or else
        "genetic", "tentative" or "frame-means"; the last two also give the starting centres.
    method_params : dict, default=None
        For "genetic": `fitness`, `weights`, `population` and `generations`. For "tentative":
        `threshold`. For "frame-means": `frame` and `tolerance`.
    allow_one : bool, default=True
        With a criterion, answer 1 if the data is uniform or Gaussian, or if its columns are
        independent and each has one peak.
    stability : bool or int, default=False
        Measure each cluster's stability, on this many resamples (True is 20).
    sample_weight : array-like of shape (n,), default=None
        Only the ratios matter: each row is one observation, however heavy.
    sample_size : int, default=None
        The rows to scan. None is 3,000 or 40 per cluster, and fewer for a slow metric.
    random_state : int, RandomState or Generator, default=None
        None takes the estimator's. An estimator that has none is seeded from this.

    Returns
    -------
    Choice
        With `k`, `scores`, `estimator`, `runners_up`, `close`, `overlapping`, `at_edge`,
        `stability` and `plot()`.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(300, 2)) + np.repeat([[0, 0], [9, 0], [0, 9]], 100, axis=0)
    >>> choose_k(X, random_state=0).k
    3
    """
    check_choice("method", method, METHODS)
    params, ks = _checked_params(method, method_params), _checked_range(k_range)
    n_resamples = _N_RESAMPLES * stability if isinstance(stability, bool) else stability
    check_count("stability, unless it is True or False,", n_resamples, 0)
    centres = None
    if method == "frame-means":
        centres, X = frame_means(X, **params), read_pixels(X).table
        ks = [len(centres)]
    sample_weight = with_rows_of(X, sample_weight, "sample_weight")
    steps, estimator, X = _through_pipeline(estimator, X)
    rows = rows_of(X, sample_weight)
    estimator = checked_estimator(estimator, rows.example, metric, metric_params)
    if sample_weight is not None and not has_fit_parameter(estimator, "sample_weight"):
        raise ValueError(f"{type(estimator).__name__} takes no sample_weight.")
    own_seed = getattr(estimator, "random_state", None)
    rng = make_generator(own_seed if random_state is None else random_state)

    with threads(getattr(estimator, "n_jobs", None)), one_blas_thread():
        source = draw_source(rows, estimator, sample_size, ks[-1], rng)
        sample = _sample(source, estimator, method, sample_size, ks[-1], rng)
        if method == "tentative":
            centres = tentative_centres(sample.table, sample.weights, **params)
            ks = [len(centres)]
        scan = Scan(estimator, sample, min(ks[-1], len(sample)), rng)
        scores = None
        if centres is None:
            scan, method, scores = _search_fairly(scan, ks, method, params, allow_one)
        k = ks[0] if scores is None else scores.k

        seed = int(rng.integers(2**31)) if own_seed is None else own_seed
        fitted = configured(scan.estimator, k, centres, random_state=seed)
        weighted = {} if sample_weight is None else {"sample_weight": sample_weight}
        if not rows.in_memory:
            labels = fitted.fit(X, **weighted).predict(take_rows(source.values, sample.rows))
        else:
            labels = fitted.fit_predict(X, **weighted)[sample.rows]
        labels = labels.astype(np.intp)
        if steps:
            fitted = Pipeline([*steps[:-1], (steps[-1][0], fitted)])
        overlapping = bool(np.ptp(labels)) and scan.pool.border_share(labels) > _CROWDED_BORDER
        own_score = {k: scan.pool.measure(labels).silhouette}
        choice = Choice(k, own_score, fitted, method, overlapping=overlapping)
        if scores is not None:
            choice = _with_rivals(choice, scores, ks, scan.possible)
        if n_resamples:
            choice = replace(choice, stability=cluster_stability(scan, labels, k, n_resamples))
    if choice.at_edge:
        warnings.warn(edge_notice(k), stacklevel=2)
    return choice


def _through_pipeline(estimator: Any, X: Any) -> tuple[list[tuple[str, Any]], Any, Any]:
    """A copy of a Pipeline's steps, its last one, and what the others, once fitted, make of X."""
    if not isinstance(estimator, Pipeline):
        return [], estimator, X
    *earlier, (name, last) = clone(estimator).steps
    head = Pipeline([*earlier, (name, "passthrough")])
    X = head.fit_transform(X)
    return head.steps, last, X


def _checked_range(k_range: Iterable[int]) -> list[int]:
    if isinstance(k_range, tuple) and len(k_range) == 2 and k_range[1] != k_range[0] + 1:
        raise ValueError(
            f"k_range={k_range} could be two values or a span. Pass a list, or a range."
        )
    if not isinstance(k_range, Iterable) or not (ks := list(k_range)):
        raise ValueError(f"k_range must list the k to try, as range(2, 21) does, not {k_range!r}.")
    for k in ks:
        check_count("Each k in k_range", k)
    return sorted(set(map(int, ks)))


def _checked_params(method: str, params: Mapping[str, Any] | None) -> Mapping[str, Any]:
    if not isinstance(params, Mapping | None):
        raise ValueError(f"method_params must be a dict, not {params!r}.")
    if params and method not in _WITH_PARAMETERS:
        raise ValueError(f"Method {method!r} takes no method_params.")
    for name in params or {}:
        parameters = signature(_WITH_PARAMETERS[method]).parameters.values()  # type: ignore[arg-type]
        options = [each.name for each in parameters if each.default is not each.empty]
        check_choice(f"parameter of {method}", name, options)
    return params or {}


def _sample(
    source: Source,
    estimator: Any,
    method: str,
    size: int | None,
    largest_k: int,
    rng: np.random.Generator,
) -> ScanSample:
    X, space, weights, fixed = source
    metric = space.metric
    if size is not None:
        check_count("sample_size", size, min(largest_k + 1, len(space)))
    sample = draw_sample(space, weights, size or affordable_size(space, largest_k), fixed, rng)
    if method == "tentative" and (issparse(X) or not isinstance(metric, TableMetric)):
        raise ValueError('method="tentative" needs a dense table of numbers.')
    if has_medoids(estimator) and (issparse(X) or not isinstance(metric, TableMetric)):
        return sample
    table: Floats = metric.originals(X, sample.rows)
    if table.dtype.kind != "f":
        table = table.astype(np.float64)
    # NumPy sums in the order of memory, and a frame's is by columns.
    return replace(sample, table=table if issparse(table) else np.ascontiguousarray(table))


def _search_fairly(
    scan: Scan, ks: Sequence[int], method: str, params: Mapping[str, Any], allow_one: bool
) -> tuple[Scan, str, Scores]:
    """Search again with squared distances if, under plain ones, no k gives the true groups.

    A medoid can gain more from halving a large round cloud than from a small group far away.
    """
    used, scores = _search(scan, ks, method, params, allow_one)
    is_plain = has_medoids(scan.estimator) and not scan.estimator.squared
    if method == "auto" and is_plain and slices_noise_to_reach_far_groups(scan, scores.k):
        squared = clone(scan.estimator).set_params(squared=True)
        scan = Scan(squared, scan.sample, scan.largest_k, scan.rng)
        used, scores = _search(scan, ks, method, params, allow_one)
    return scan, used, scores


def _search(
    scan: Scan, wanted: Sequence[int], method: str, params: Mapping[str, Any], allow_one: bool
) -> tuple[str, Scores]:
    possible = scan.possible
    allow_one = allow_one and 1 in possible
    if not (ks := [k for k in wanted if k in possible]):
        if allow_one and possible == range(1, 2):
            return "silhouette-elbow" if method == "auto" else method, Scores({}, 1)
        raise ValueError(
            f"k_range starts at {wanted[0]} and ends at {wanted[-1]}, but k can only be judged "
            f"from {possible.start} to {possible.stop - 1}. It must be below the number of rows, "
            "at most the number of distinct ones, and at least that of any fixed medoids."
        )
    if method == "genetic":
        return method, genetic(scan, ks, **params)
    return judge(scan, ks, method, allow_one)


def _with_rivals(choice: Choice, scores: Scores, ks: Sequence[int], possible: range) -> Choice:
    by_k, k, margin = scores
    at_top = k == ks[-1] and k + 1 in possible
    at_bottom = k == ks[0] and k > max(possible.start, 2)
    others = [other for other in peaks(by_k) if other != k]
    close = [other for other in others if k in by_k and by_k[other] >= by_k[k] - margin]
    return replace(
        choice,
        scores=by_k,
        runners_up=tuple(others[:_N_RUNNERS_UP]),
        close=tuple(sorted(close, key=by_k.__getitem__, reverse=True)[:_N_RUNNERS_UP]),
        at_edge=len(ks) > 1 and (at_top or at_bottom),
    )
