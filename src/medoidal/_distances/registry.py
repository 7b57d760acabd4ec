"""From a user's `metric` and `metric_params` to a `Metric`."""

from collections.abc import Callable, Mapping
from inspect import signature
from math import inf
from numbers import Real
from typing import Any

import numpy as np

from medoidal._data.batch import Batch
from medoidal._data.items import count_rows, take_rows
from medoidal._data.partitions import Partitions
from medoidal._data.weights import check_weights
from medoidal._distances.base import Items, LearningMetric, Metric
from medoidal._distances.inputs import (
    METRIC_FOR_KIND,
    as_frame,
    check_indexable,
    data_kind,
    is_numeric,
    single_column,
)
from medoidal._distances.metrics import fingerprints, scipy_metrics, sets, sparse, strings, vectors
from medoidal._distances.metrics.dtw import DynamicTimeWarping
from medoidal._distances.metrics.functions import function_metric
from medoidal._distances.metrics.gower import Gower
from medoidal._distances.metrics.haversine import Haversine
from medoidal._distances.metrics.histograms import MetricHistogram
from medoidal._distances.metrics.jensen_shannon import JensenShannon
from medoidal._distances.metrics.levenshtein import Levenshtein
from medoidal._distances.metrics.minkowski import Minkowski
from medoidal._distances.metrics.nan_euclidean import NanEuclidean
from medoidal._distances.metrics.precomputed import Precomputed
from medoidal._runtime.arrays import Floats
from medoidal._runtime.checks import check_choice

MetricChoice = str | Callable[..., Any]

METRICS: dict[str, type[Metric]] = {
    "euclidean": vectors.Euclidean,
    "sqeuclidean": vectors.SquaredEuclidean,
    "manhattan": vectors.Manhattan,
    "chebyshev": vectors.Chebyshev,
    "minkowski": Minkowski,
    "cosine": vectors.Cosine,
    "correlation": vectors.Correlation,
    "nan-euclidean": NanEuclidean,
    "gower": Gower,
    "levenshtein": Levenshtein,
    "damerau-levenshtein": strings.DamerauLevenshtein,
    "indel": strings.Indel,
    "jaro-winkler": strings.JaroWinkler,
    "kmer-jaccard": sets.KmerJaccard,
    "hamming": fingerprints.Hamming,
    "jaccard": fingerprints.Jaccard,
    "tanimoto": fingerprints.Tanimoto,
    "dtw": DynamicTimeWarping,
    "haversine": Haversine,
    "jensenshannon": JensenShannon,
    "metric-histogram": MetricHistogram,
    "precomputed": Precomputed,
    "braycurtis": scipy_metrics.BrayCurtis,
    "canberra": scipy_metrics.Canberra,
    "dice": scipy_metrics.Dice,
    "mahalanobis": scipy_metrics.Mahalanobis,
    "rogerstanimoto": scipy_metrics.RogersTanimoto,
    "russellrao": scipy_metrics.RussellRao,
    "seuclidean": scipy_metrics.StandardisedEuclidean,
    "sokalsneath": scipy_metrics.SokalSneath,
    "yule": scipy_metrics.Yule,
}

_OF_MEMBERS: dict[str, type[Metric]] = {"jaccard": sets.SetJaccard, "tanimoto": sets.MemberTanimoto}

# The classes that take over a name on other kinds of data.
VARIANTS: dict[str, dict[str, type[Metric]]] = {
    "sparse": {
        "euclidean": sparse.SparseEuclidean,
        "sqeuclidean": sparse.SparseSquaredEuclidean,
        "manhattan": sparse.SparseManhattan,
        "cosine": sparse.SparseCosine,
        "jaccard": sparse.SparseJaccard,
        "tanimoto": sparse.SparseTanimoto,
        "hamming": sparse.SparseHamming,
    },
    "strings": {"hamming": strings.SequenceHamming, **_OF_MEMBERS},
    "tokens": {
        "levenshtein": strings.TokenLevenshtein,
        "hamming": strings.SequenceHamming,
        **_OF_MEMBERS,
    },
    "sets": _OF_MEMBERS,
    "records": {"tanimoto": sets.MemberTanimoto},
    "numbers": {"levenshtein": strings.TokenLevenshtein},
}

_ALIASES = {
    "l2": "euclidean",
    "l1": "manhattan",
    "cityblock": "manhattan",
    "matching": "hamming",
}
_MINKOWSKI_NAMES: dict[Any, str] = {1: "manhattan", 2: "euclidean", inf: "chebyshev"}


def resolve_metric(metric: MetricChoice, X: Any) -> MetricChoice:
    """The metric that "auto" or another spelling stands for, on this data."""
    if not isinstance(metric, str):
        return metric
    return _automatic(X) if metric == "auto" else _ALIASES.get(metric, metric.replace("_", "-"))


def make_metric(metric: MetricChoice, params: Mapping[str, Any] | None, X: Any) -> Metric:
    """An unfitted metric that suits this data."""
    if not isinstance(params, Mapping | None):
        raise ValueError(f"metric_params must be a dict, not {params!r}.")
    params = dict(params or {})
    check_indexable(X)
    if callable(metric):
        return function_metric(metric, params, X)

    kind = data_kind(X)
    if kind == "records" and metric != "tanimoto":
        raise TypeError(
            "X is a list of dicts. Make it a table first, as with pandas.DataFrame(X), or pass a "
            'function of two dicts as the metric. For dicts of counts, use metric="tanimoto".'
        )
    name = str(resolve_metric(metric, X))
    if name not in METRICS:
        check_choice("metric", metric, ["auto", *METRICS])
    valid = signature(_metric_class(name, X)).parameters if params else {}
    for parameter in params:
        if parameter not in valid:
            choices = f"Choose from: {', '.join(valid)}." if valid else "It takes none."
            raise ValueError(f"Unknown parameter {parameter!r} for metric {name!r}. {choices}")
    if name == "minkowski" and isinstance(p := params.get("p", 2), Real) and p in _MINKOWSKI_NAMES:
        name, params = _MINKOWSKI_NAMES[p], {}
    if kind == "sparse" and name not in VARIANTS["sparse"]:
        raise TypeError(
            f"Metric {name!r} needs dense data, and X is sparse. For sparse rows choose from: "
            f"{', '.join(VARIANTS['sparse'])}."
        )
    return _metric_class(name, X)(**params)


def _metric_class(name: str, X: Any) -> type[Metric]:
    return VARIANTS.get(data_kind(single_column(X)), {}).get(name, METRICS[name])


def _automatic(X: Any) -> str:
    if (frame := as_frame(X)) is not None:
        return "euclidean" if is_numeric(frame) else "gower"
    kind = data_kind(X)
    if kind == "tokens" and len({len(item) for item in X if hasattr(item, "__len__")}) == 1:
        raise ValueError(
            "X has rows of equal length that hold text, so it could be a table or lists of "
            'tokens. Pass metric="gower" for a table, or metric="levenshtein" for tokens.'
        )
    return METRIC_FOR_KIND.get(kind, "euclidean")


def fit_metric(
    metric: MetricChoice, params: Mapping[str, Any] | None, X: Any, sample_weight: Any
) -> tuple[Metric, Items, Floats]:
    """The fitted metric, the prepared items and their checked weights.

    A metric learns nothing from the rows of weight 0.
    """
    fitted = make_metric(metric, params, X)
    if sample_weight is None or not isinstance(fitted, LearningMetric):
        items = fitted.fit(X)
        return fitted, items, check_weights(sample_weight, len(items), X)
    weights = check_weights(sample_weight, count_rows(X), X)
    kept = np.flatnonzero(weights)
    fitted.learn(fitted.summarise(X if weights.all() else take_rows(X, kept), weights[kept]))
    return fitted, fitted.prepare(X), weights


def fit_metric_to_partitions(
    metric: MetricChoice, params: Mapping[str, Any] | None, partitions: Partitions
) -> Metric:
    """The metric that `fit_metric` would give on all rows. One that learns takes a pass."""
    head = partitions.head.values
    fitted = make_metric(metric, params, head)
    if isinstance(fitted, LearningMetric):
        summarise = fitted.summarise

        def summarise_batch(batch: Batch) -> Any:
            kept = batch.weighted()
            return summarise(kept.values, kept.weights)

        fitted.learn(partitions.fold(summarise_batch, fitted.combine))
    else:
        fitted.fit(head)
    return fitted
