"""A fitted KMedoids' metric, rebuilt from its medoids and from what it learnt beyond them.

The names in a state are part of the file format. The metrics' attributes that they fill are not,
and are free to change.
"""

from typing import Any

import numpy as np

from medoidal._distances.base import Items
from medoidal._distances.metrics.dtw import DynamicTimeWarping
from medoidal._distances.metrics.gower import Coding, Gower
from medoidal._distances.metrics.haversine import Haversine
from medoidal._distances.metrics.precomputed import MatrixRows, Precomputed
from medoidal._distances.metrics.scipy_metrics import SciPyMetric
from medoidal._distances.metrics.sets import KmerJaccard
from medoidal._distances.registry import make_metric

_CODING_FIELDS = ("name", "type", "holds", "labels", "ranked", "low", "high")


def metric_state(estimator: Any) -> dict[str, Any]:
    """What the metric learnt from the training rows, and cannot learn again from the medoids."""
    metric = estimator._metric
    if isinstance(metric, Gower):
        columns = [
            {"position": position, "weight": weight}
            | {field: getattr(coding, field) for field in _CODING_FIELDS}
            for position, weight, coding in zip(
                metric.used, metric.weights, metric.codings, strict=True
            )
        ]
        return {"columns": columns, "width": metric.n_features, "by_name": metric.named}
    if isinstance(metric, Precomputed):
        return {"training_rows": metric.n_rows, "square": metric.tabular}
    if isinstance(metric, SciPyMetric):
        return {"params": metric.options}
    # The medoids alone may look ambiguous where the training rows did not.
    if isinstance(metric, DynamicTimeWarping):
        return {"params": {"band": metric.band, "channels_first": bool(metric.channels_first)}}
    if isinstance(metric, Haversine):
        return {"params": {"longitude_first": metric.given_order, "radians": bool(metric.radians)}}
    return {"params": {"k": metric.k}} if isinstance(metric, KmerJaccard) else {}


def restore_metric(estimator: Any, state: dict[str, Any]) -> None:
    """Make an estimator with its public attributes ready to predict."""
    medoids = estimator.cluster_centers_
    params = state.get("params", estimator.metric_params)
    metric = make_metric(estimator.metric_, params, medoids)
    items: Items
    if isinstance(metric, Gower):
        columns = state["columns"]
        metric.n_features, metric.named = state["width"], state["by_name"]
        metric.used = np.array([column["position"] for column in columns])
        metric.weights = np.array([column["weight"] for column in columns], np.float64)
        metric.codings = [Coding(**{name: c[name] for name in _CODING_FIELDS}) for c in columns]
        items = metric.prepare(medoids)
    elif isinstance(metric, Precomputed):
        metric.n_rows, metric.tabular = state["training_rows"], state["square"]
        numbers = np.arange(metric.n_rows)[estimator.medoid_indices_]
        items = MatrixRows(np.empty((0, 0)), numbers, training=False)
    else:
        items = metric.fit(medoids)
    estimator._metric = metric
    estimator._medoid_items = metric.keep(items, np.arange(len(items)))
