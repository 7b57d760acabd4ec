"""From a user's `metric` and `metric_params` to a `Metric`."""

from collections.abc import Callable, Mapping
from inspect import signature
from typing import Any

from medoidal.distances import vectors
from medoidal.distances.metric import Metric
from medoidal.distances.precomputed import Precomputed
from medoidal.runtime.checks import check_choice

MetricChoice = str | Callable[..., Any]

METRICS: dict[str, type[Metric]] = {
    "euclidean": vectors.Euclidean,
    "sqeuclidean": vectors.SquaredEuclidean,
    "manhattan": vectors.Manhattan,
    "chebyshev": vectors.Chebyshev,
    "minkowski": vectors.Minkowski,
    "cosine": vectors.Cosine,
    "correlation": vectors.Correlation,
    "precomputed": Precomputed,
}
_ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}


def resolve_metric(metric: MetricChoice, X: Any) -> MetricChoice:
    """The metric that "auto" or another spelling stands for, on this data."""
    if not isinstance(metric, str):
        return metric
    return "euclidean" if metric == "auto" else _ALIASES.get(metric, metric)


def make_metric(metric: MetricChoice, params: Mapping[str, Any] | None, X: Any) -> Metric:
    """An unfitted metric that suits this data."""
    name = resolve_metric(metric, X)
    check_choice("metric", name, ["auto", *METRICS])
    kind = METRICS[str(name)]
    valid = signature(kind).parameters
    for parameter in params or {}:
        if parameter not in valid:
            choices = f"Choose from: {', '.join(valid)}." if valid else "It takes none."
            raise ValueError(f"Unknown parameter {parameter!r} for metric {name!r}. {choices}")
    return kind(**params or {})
