"""The base of the estimators that give each row to its nearest centre."""

from abc import abstractmethod
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin

from medoidal._base.estimator import RowEstimator
from medoidal._data.rows import Rows
from medoidal._distances.kernels.nearest import Nearest
from medoidal._runtime.arrays import Array, Floats


class CentreEstimator(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, RowEstimator
):
    """A clusterer whose clusters are means or medoids."""

    def transform(self, X: Any) -> Floats:
        """Measure each row against each centre.

        Parameters
        ----------
        X : data of the kind that `fit` was given

        Returns
        -------
        distances : ndarray of shape (n_samples, n_clusters)
            Under the estimator's metric, and never squared. For a Dask collection they are lazy.
        """
        rows = self._new_rows(X)
        return self._per_row("_transform", rows, self._distance_dtype, self._n_features_out)

    def score(self, X: Any, y: None = None, sample_weight: Any = None) -> float:
        """Judge the centres on some rows.

        Parameters
        ----------
        X : data of the kind that `fit` was given
        y : ignored
        sample_weight : array-like of shape (n_samples,), default=None
            Each row's weight. None is 1 for all.

        Returns
        -------
        score : float
            Minus what `inertia_` would be for these rows, so that higher is better.
        """
        return -float(self._total("_inertia", self._new_rows(X, sample_weight))[0])

    @abstractmethod
    def _assign(self, X: Any) -> Nearest:
        """Each row's label and its distance to that centre, for rows in memory."""

    @abstractmethod
    def _transform(self, X: Any) -> Floats:
        """`transform`, for rows in memory."""

    @abstractmethod
    def _inertia(self, X: Any, sample_weight: Any) -> tuple[float]:
        """The loss of rows in memory."""

    @property
    @abstractmethod
    def _distance_dtype(self) -> np.dtype[Any]:
        """The type of the distances from rows like those of the fit."""

    def _labels(self, X: Any) -> Array:
        return self._assign(X).labels

    def _keep_assignment(self, rows: Rows, found: Nearest | None = None) -> None:
        """Set `labels_` and `distances_`, to those that the fit has found if it kept them."""
        empty = np.empty(0, self._label_dtype), np.empty(0, self._distance_dtype)
        self.labels_, self.distances_ = found or self._map("_assign", rows, *empty)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
