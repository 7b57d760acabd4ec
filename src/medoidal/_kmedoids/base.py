"""What estimators with medoids share: keeping them, and measuring new items against them."""

from typing import Any

import numpy as np

from medoidal._base.centres import CentreEstimator
from medoidal._data.frames import fitted_columns, record_columns, with_columns_of
from medoidal._data.items import count_columns
from medoidal._data.weights import check_weights
from medoidal._distances.kernels.nearest import Nearest
from medoidal._distances.registry import MetricChoice, resolve_metric
from medoidal._distances.space import Space
from medoidal._runtime.arrays import Floats, Indices


class MedoidEstimator(CentreEstimator):
    """A clusterer whose centres are items of the data's own kind."""

    metric: MetricChoice
    medoid_indices_: Indices

    def _keep_medoids(self, X: Any, space: Space, medoids: Indices, candidates: Any = None) -> None:
        """Record the kind of data, and what it takes to measure new items against the medoids."""
        metric = space.metric
        record_columns(self, X, count_columns(X) if metric.tabular else None)
        self._metric, self._medoid_items = metric, metric.keep(space.targets, medoids)
        self.metric_ = metric.name if self.metric == "auto" else resolve_metric(self.metric, X)
        source = X if candidates is None else with_columns_of(X, candidates, "candidates")
        self.cluster_centers_ = metric.originals(source, medoids)

    def _space_to_medoids(self, X: Any) -> Space:
        if self._metric.tabular:
            X = fitted_columns(self, X)
        return Space(self._metric, self._metric.prepare(X), self._medoid_items)

    def _assign(self, X: Any) -> Nearest:
        return self._space_to_medoids(X).assign(np.arange(self._n_features_out))

    def _transform(self, X: Any) -> Floats:
        space = self._space_to_medoids(X)
        return space.matrix(np.arange(len(space)), np.arange(self._n_features_out))

    def _inertia(self, X: Any, sample_weight: Any) -> tuple[float]:
        distances = self._space_to_medoids(X).assign(np.arange(self._n_features_out)).distances
        return (self._loss(check_weights(sample_weight, len(distances), X), distances),)

    def _loss(self, weights: Floats, distances: Floats) -> float:
        return float(np.sum(weights * distances))

    @property
    def _distance_dtype(self) -> np.dtype[Any]:
        return self._metric.dtype(self._medoid_items, self._medoid_items)

    @property
    def _n_features_out(self) -> int:
        return len(self.medoid_indices_)

    @property
    def _takes_matrix(self) -> bool:
        return isinstance(self.metric, str) and self.metric == "precomputed"

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "medoid_indices_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self._takes_matrix
        tags.input_tags.sparse = not self._takes_matrix
        return tags
