"""What estimators with means share: reading new rows, and measuring them against the centres."""

from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from medoidal._base.centres import CentreEstimator
from medoidal._data.magnitude import is_float_table
from medoidal._data.notices import warn
from medoidal._data.weights import check_weights
from medoidal._distances.kernels.nearest import Nearest
from medoidal._kmeans.inputs import check_width
from medoidal._kmeans.kernels.part import Part
from medoidal._kmeans.lloyd import Clustering
from medoidal._kmeans.parts import as_part
from medoidal._kmeans.training import Geometry, Training
from medoidal._runtime.arrays import Array, Floats, Mask
from medoidal._runtime.passes import row_blocks, run_pass
from medoidal._runtime.simd.float16 import widened

_WIDENED_CELLS = 2**18  # As float32, a block stays in the processor's cache until it is labelled.


class MeansEstimator(CentreEstimator):
    """A clusterer whose `cluster_centers_` are averages of rows of numbers."""

    cluster_centers_: Floats
    _label_dtype = np.int32

    def _geometry(self) -> Geometry:
        return Geometry()

    def _keep(self, best: Clustering, training: Training) -> None:
        rows, blank, blank_weight = training
        self.cluster_centers_, self.n_iter_ = best.centres, best.n_iter
        self.inertia_ = self._geometry().loss(best.error, blank_weight)
        found = _nearest(best.labels, best.errors, blank) if rows.in_memory else None
        self._keep_assignment(rows, found)

    def _assign(self, X: Any) -> Nearest:
        part, centres, blank = self._read_new(X)
        labels, _ = part.measure_nearest(centres)
        return _nearest(labels, part.errors, blank)

    def _labels(self, X: Any) -> Array:
        if (labels := self._label_unread(np.asarray(X) if type(X) is np.memmap else X)) is None:
            part, centres, blank = self._read_new(X)
            labels = _first_if_blank(part.nearest(centres), blank)
        return labels

    def _transform(self, X: Any) -> Floats:
        part, centres, blank = self._read_new(X)
        if blank is None:
            return part.squares(centres, root=True)
        return _cosine_distances(part.squares(centres), blank)

    def _inertia(self, X: Any, sample_weight: Any) -> tuple[float]:
        part, centres, blank = self._read_new(X, sample_weight)
        _, error = part.measure_nearest(centres)
        # The error has each blank row's square of 1, which is half of its loss.
        blank_weight = 0.0 if blank is None else part.weights[blank].sum()
        return (self._geometry().loss(error, blank_weight / 2),)

    def _label_unread(self, X: Any) -> Array | None:
        """Labels for rows that need no reading, or None if they do.

        Checking the cells can take as long as labelling them, and a bad one spoils its distances.
        """
        if type(X) is np.ndarray and X.dtype == np.float16 and X.ndim == 2 and X.size:
            blocks = row_blocks(len(X), _WIDENED_CELLS // X.shape[1])
            found: Any = run_pass(lambda rows: self._label_unread(widened(X[rows])), blocks)
            return None if any(labels is None for labels in found) else np.concatenate(found)
        centres = self.cluster_centers_
        if not (is_float_table(X) and is_float_table(centres)) or self._geometry().spherical:
            return None
        is_alike = (X.dtype, X.shape[1]) == (centres.dtype, centres.shape[1])
        if not is_alike or hasattr(self, "feature_names_in_"):
            return None
        part = as_part(X, np.zeros(len(X)))
        labels = part.nearest(centres if centres.flags.writeable else centres.copy())
        return labels if np.isfinite(part.errors.max()) else None

    def _read_new(self, X: Any, sample_weight: Any = None) -> tuple[Part, Floats, Mask | None]:
        values, blank = self._geometry().read(self, X, reset=False)
        check_width(values, self.cluster_centers_)
        dtype = np.promote_types(values.dtype, self.cluster_centers_.dtype)
        weights = check_weights(sample_weight, values.shape[0], X)
        part = as_part(values.astype(dtype, copy=False), weights)
        return part, np.require(self.cluster_centers_, dtype, ["C", "W"]), blank

    @property
    def _distance_dtype(self) -> np.dtype[Any]:
        return self.cluster_centers_.dtype

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")


def warn_of_empty_clusters(mass: Floats) -> None:
    """Tell the caller of `fit` if some clusters have no weight."""
    if (n_found := np.count_nonzero(mass)) < len(mass):
        warn(
            f"Only {n_found} of the {len(mass)} clusters have members. X may have too few distinct "
            "rows of positive weight, or max_iter may be too low.",
            ConvergenceWarning,
        )


def _nearest(labels: Array, squares: Floats, blank: Mask | None) -> Nearest:
    """Labels and distances as the user sees them. This overwrites the arguments."""
    if blank is None:
        return Nearest(labels, np.sqrt(squares, out=squares))
    return Nearest(_first_if_blank(labels, blank), _cosine_distances(squares, blank))


def _first_if_blank(labels: Array, blank: Mask | None) -> Array:
    """A row of zeros is as far from every direction, and ties go to the lowest label."""
    if blank is not None:
        labels[blank] = 0
    return labels


def _cosine_distances(squares: Floats, blank: Mask) -> Floats:
    squares /= 2
    squares[blank] = 1
    return squares
