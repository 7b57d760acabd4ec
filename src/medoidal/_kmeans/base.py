"""What estimators with centres share: reading new rows, and measuring them against the centres."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import (
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from medoidal._data.inputs import PartitionsEstimator, as_partitions, serve, total_score
from medoidal._data.magnitude import is_float_table
from medoidal._data.weights import check_weights
from medoidal._kmeans.inputs import check_width
from medoidal._kmeans.kernels.part import Part
from medoidal._kmeans.rows import as_part
from medoidal._kmeans.training import Reading, first_if_blank
from medoidal._runtime.arrays import Array, Floats, Mask
from medoidal._runtime.passes import threads


class CentreEstimator(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, PartitionsEstimator
):
    """A clusterer that gives each row to the nearest of its `cluster_centers_`."""

    cluster_centers_: Floats
    n_jobs: int | None

    def predict(self, X: Any) -> Array:
        """The label of each row's nearest centre."""
        if partitions := as_partitions(X):
            return serve(self, "predict", partitions, np.int32)
        with threads(self.n_jobs):
            if (labels := self._label_unread(X)) is not None:
                return labels
            part, centres, blank = self._read_new(X)
            return first_if_blank(part.nearest(centres), blank)

    def transform(self, X: Any) -> Floats:
        """The distance from each row to each centre."""
        if partitions := as_partitions(X):
            check_is_fitted(self)
            centres = self.cluster_centers_
            return serve(self, "transform", partitions, centres.dtype, len(centres))
        with threads(self.n_jobs):
            part, centres, blank = self._read_new(X)
            distances = part.squares(centres, root=blank is None)
        if blank is not None:
            distances /= 2
            distances[blank] = 1
        return distances

    def score(self, X: Any, y: None = None, sample_weight: Any = None) -> float:
        """Minus the inertia of these rows."""
        if partitions := as_partitions(X, sample_weight):
            return total_score(self, "score", partitions)
        with threads(self.n_jobs):
            part, centres, blank = self._read_new(X, sample_weight)
            _, error = part.measure_nearest(centres)
        # 1 - cosine is half a square between unit rows, and 1 for a blank row, whose square is 1.
        return -float(error if blank is None else (error + part.weights[blank].sum()) / 2)

    def _reading(self) -> Reading:
        return Reading()

    def _label_unread(self, X: Any) -> Array | None:
        """Labels for rows that need no reading, or None if they do.

        Checking the cells can take as long as labelling them, and a bad one spoils its distances.
        """
        centres: Any = getattr(self, "cluster_centers_", None)
        if not (is_float_table(X) and is_float_table(centres)) or self._reading().spherical:
            return None
        is_alike = (X.dtype, X.shape[1]) == (centres.dtype, centres.shape[1])
        if not is_alike or hasattr(self, "feature_names_in_"):
            return None
        part = as_part(X, np.zeros(len(X)))
        labels = part.nearest(np.require(centres, requirements="W"))
        return labels if np.isfinite(part.errors.max()) else None

    def _read_new(self, X: Any, sample_weight: Any = None) -> tuple[Part, Floats, Mask | None]:
        check_is_fitted(self)
        values, blank = self._reading().rows(self, X, reset=False)
        check_width(values, self.cluster_centers_)
        dtype = np.promote_types(values.dtype, self.cluster_centers_.dtype)
        weights = check_weights(sample_weight, values.shape[0], X)
        part = as_part(values.astype(dtype, copy=False), weights)
        return part, np.require(self.cluster_centers_, dtype, ["C", "W"]), blank

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def warn_of_empty_clusters(mass: Floats, other_cause: str) -> None:
    """Tell the caller of `fit` if some clusters have no weight."""
    if (n_found := np.count_nonzero(mass)) < len(mass):
        warnings.warn(
            f"Only {n_found} of the {len(mass)} clusters have members. X may have too few distinct "
            f"rows of positive weight, or {other_cause}.",
            ConvergenceWarning,
            stacklevel=3,
        )
