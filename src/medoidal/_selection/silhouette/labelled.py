"""A user's rows, labels and weights, checked and numbered for the silhouette."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils import column_or_1d

from medoidal._data.frames import with_rows_of
from medoidal._data.missing import unmasked
from medoidal._distances.blocks import Groups
from medoidal._distances.inputs import is_missing
from medoidal._distances.registry import MetricChoice, fit_metric
from medoidal._distances.space import Space
from medoidal._runtime.arrays import Floats, Indices
from medoidal._selection.silhouette.widths import own_weights, widths_from_sums


@dataclass(frozen=True)
class LabelledRows:
    """Weighted rows whose labels run from 0."""

    space: Space
    labels: Indices
    weights: Floats
    cluster_weights: Floats

    @property
    def n_clusters(self) -> int:
        """The number of labels, counting clusters of no weight."""
        return len(self.cluster_weights)

    @cached_property
    def groups(self) -> Groups:
        """Each cluster's rows."""
        return Groups.by_label(self.labels, self.n_clusters)

    def widths(self, rows: Indices, sums: Floats) -> Floats:
        """The widths of some rows, given their weighted sums of distances to each cluster."""
        own = own_weights(self.weights[rows])
        return widths_from_sums(sums, self.labels[rows], self.cluster_weights, own)


def read_labelled(
    X: Any,
    labels: Any,
    metric: MetricChoice,
    metric_params: Mapping[str, Any] | None,
    sample_weight: Any,
) -> LabelledRows:
    """Check a user's rows, labels and weights."""
    distance, items, weights = fit_metric(metric, metric_params, X, sample_weight)
    labels = unmasked(with_rows_of(X, labels, "labels"))
    return label_space(Space(distance, items, items), labels, weights)


def label_space(space: Space, labels: Any, weights: Floats) -> LabelledRows:
    """The same, for rows that are prepared already."""
    numbers = _numbered(labels, len(space))
    cluster_weights = np.bincount(numbers, weights).astype(float)
    if np.count_nonzero(cluster_weights) < 2:
        raise ValueError("A silhouette needs at least 2 clusters of positive weight. There is 1.")
    return LabelledRows(space, numbers, weights, cluster_weights)


def _numbered(labels: Any, n_rows: int) -> Indices:
    """Labels of any kind, as numbers from 0 with none left out."""
    values = column_or_1d(labels, warn=False) if np.ndim(labels) == 2 else np.asarray(labels)
    if values.shape != (n_rows,):
        raise ValueError(f"labels has shape {values.shape}, but there are {n_rows} rows.")
    if values.dtype.kind in "iu" and 0 <= values.min() <= values.max() < n_rows:
        plain = values.astype(np.intp, copy=False)
        return (np.cumsum(np.bincount(plain) > 0) - 1)[plain]
    seen: dict[Any, int] = {}
    numbers = np.array([seen.setdefault(label, len(seen)) for label in values.tolist()])
    for label, number in seen.items():
        if is_missing(label):
            raise ValueError(f"The label of row {np.argmax(numbers == number)} is missing.")
    return numbers
