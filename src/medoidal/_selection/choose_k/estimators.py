"""What differs between estimators: how they name k, their starts and their distance."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import has_fit_parameter

from medoidal._distances.registry import MetricChoice, resolve_metric
from medoidal._fuzzy.base import SoftMeans
from medoidal._kmeans.estimator import KMeans
from medoidal._kmedoids.estimator import KMedoids
from medoidal._runtime.arrays import Array, Floats
from medoidal._runtime.checks import check_choice

_COUNTS = ("n_clusters", "n_components")
_STARTS = ("means_init", "init")


def checked_estimator(
    estimator: Any, X: Any, metric: MetricChoice | None, metric_params: Mapping[str, Any] | None
) -> Any:
    """The user's estimator if k can be set in it, or else the default, with the metric if given."""
    if estimator is None:
        is_euclidean = resolve_metric(metric or "auto", X) == "euclidean"
        if is_euclidean and not metric_params:
            return KMeans()
        estimator = KMedoids()
    if not isinstance(estimator, BaseEstimator) or not _first_of(_COUNTS, estimator):
        raise TypeError(
            "estimator must be an estimator with n_clusters or n_components, such as "
            f"KMedoids(), not {estimator!r}."
        )
    for name, value in estimator.get_params(deep=False).items():
        is_start = name.endswith("init") and value is not None
        if is_start and not (np.isscalar(value) or callable(value)):
            raise ValueError(f"The estimator's {name} fixes k, so there is none to choose.")
        if name in ("size_min", "size_max") and value is not None:
            raise ValueError(f"choose_k cannot keep {name}. Choose k without it, then fit with it.")
    for name, value in {"metric": metric, "metric_params": metric_params}.items():
        if value is not None:
            if name not in estimator.get_params(deep=False):
                raise ValueError(f"{type(estimator).__name__} takes no {name}. KMedoids does.")
            estimator = clone(estimator).set_params(**{name: value})
    return estimator


def has_medoids(estimator: Any) -> bool:
    """Whether the estimator needs distances alone."""
    return isinstance(estimator, KMedoids)


def is_kmeans(estimator: Any) -> bool:
    """Whether the estimator's loss is that of plain k-means."""
    return isinstance(estimator, KMeans) and estimator.update == "mean"


def stand_in(estimator: Any) -> Any:
    """What to scan with. Fuzzy and harmonic means label rows as k-means does, but their centres
    can fall together, which leaves fewer clusters than the k that is being judged.
    """
    return KMeans() if isinstance(estimator, SoftMeans) else estimator


def is_mixture(estimator: Any) -> bool:
    """Whether the estimator has a likelihood."""
    return hasattr(estimator, "bic") and hasattr(estimator, "score_samples")


def mean_metric(estimator: Any) -> str:
    """The distance of an estimator that works on numbers."""
    metric = getattr(estimator, "metric", "euclidean")
    check_choice("metric", metric, ("euclidean", "cosine"))
    return metric


def metric_of(estimator: Any) -> tuple[MetricChoice, Any]:
    """The estimator's `metric` and `metric_params`."""
    if has_medoids(estimator):
        return estimator.metric, estimator.metric_params
    return mean_metric(estimator), None


def configured(estimator: Any, k: int, centres: Array | None = None, **settings: Any) -> Any:
    """An unfitted copy with `k` clusters, and with the centres and settings that it can take."""
    settings[str(_first_of(_COUNTS, estimator))] = k
    if centres is not None:
        settings |= {str(_first_of(_STARTS, estimator)): centres, "n_init": 1}
    known = estimator.get_params(deep=False)
    return clone(estimator).set_params(**{key: settings[key] for key in settings.keys() & known})


def fit_weighted(estimator: Any, table: Any, weights: Floats) -> Array:
    """Fit, and label every row. An estimator that takes no weights sees those that have any."""
    if has_fit_parameter(estimator, "sample_weight"):
        return estimator.fit_predict(table, sample_weight=weights / weights.mean())
    labels = np.zeros(len(weights), np.intp)
    labels[weights > 0] = estimator.fit_predict(table[weights > 0])
    return labels


def _first_of(names: tuple[str, ...], estimator: Any) -> str | None:
    known = estimator.get_params(deep=False)
    return next((name for name in names if name in known), None)
