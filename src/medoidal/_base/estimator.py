"""The base of every estimator, which alone asks where the rows lie.

A subclass is a dataclass of its parameters, and writes its methods for rows in memory. The base
runs them on any holder of rows.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from medoidal._base.options import check_options
from medoidal._data.batch import Batch
from medoidal._data.frames import fitted_columns
from medoidal._data.items import is_dask
from medoidal._data.rows import Rows, Statistics
from medoidal._data.sources import rows_of
from medoidal._runtime.arrays import Array
from medoidal._runtime.passes import threads
from medoidal._runtime.progress import metered

_PER_ROW_ATTRIBUTES = ("labels_", "distances_")


class RowEstimator(BaseEstimator, ABC):
    """An estimator that labels rows in memory, in a memory map or on Dask."""

    n_jobs: int | None
    verbose: bool | int
    _label_dtype: ClassVar[DTypeLike] = np.intp

    def predict(self, X: Any) -> Array:
        """Label each row with its cluster.

        Parameters
        ----------
        X : data of the kind that `fit` was given
            A frame's columns are matched by their labels.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The nearest centre, or a mixture's likeliest component. Ties go to the lowest label.
            For a Dask collection the result is lazy.
        """
        return self._per_row("_labels", self._new_rows(X), self._label_dtype)

    @abstractmethod
    def _labels(self, X: Any) -> Array:
        """`predict`, for rows in memory."""

    @abstractmethod
    def __sklearn_is_fitted__(self) -> bool: ...

    def __getstate__(self) -> dict[str, Any]:
        """Lazy results hold the graph of all the data, so copies and pickles go without them."""
        return {name: value for name, value in super().__getstate__().items() if not is_dask(value)}

    @contextmanager
    def _fitting(self, X: Any, sample_weight: Any) -> Iterator[Rows]:
        """The rows of a fit, on the estimator's threads and with its progress bar."""
        check_options(self)
        with threads(self.n_jobs), metered(type(self).__name__, self.verbose) as meter:
            yield rows_of(X, sample_weight, meter)

    def _new_rows(self, X: Any, sample_weight: Any = None) -> Rows:
        if not self.__sklearn_is_fitted__():  # scikit-learn's check outlasts a small `predict`.
            check_is_fitted(self)
        return rows_of(X, sample_weight)

    def _per_row(self, method: str, rows: Rows, dtype: DTypeLike, *shape: int) -> Any:
        """`method(X)`, which gives a result of this type and shape for each row."""
        return self._map(method, rows, np.empty((0, *shape), dtype))[0]

    def _map(self, method: str, rows: Rows, *empty: Array) -> tuple[Any, ...]:
        """As `Rows.map_rows`, for a method that returns an array or several."""
        function = getattr(self if rows.in_memory else for_tasks(self), method)
        if not rows.in_memory:
            if is_dask(rows.source):
                self._check_lazy_call(method, rows.source)
            empty = tuple(_widened_for(rows.source, each) for each in empty)
        with threads(self.n_jobs):
            return rows.map_rows(partial(_as_tuple, function), *empty)

    def _total(self, method: str, rows: Rows) -> Statistics:
        """The sums over all rows that `method(X, sample_weight)` gives for some."""
        with threads(self.n_jobs):
            if rows.in_memory:  # X is read before its weights, as only then is its length known.
                return getattr(self, method)(rows.source, rows.sample_weight)
            return rows.total(partial(_on_batch, getattr(for_tasks(self), method)))

    def _check_lazy_call(self, method: str, X: Any) -> None:
        """Refuse now what would otherwise fail only when the result is computed."""
        outputs = {"transform": get_config()["transform_output"]}
        outputs |= getattr(self, "_sklearn_output_config", {})
        if method == "_transform" and (output := outputs["transform"]) != "default":
            raise ValueError(
                f"transform gives a lazy Dask array, not the {output} frame that set_output asks "
                'for. Call set_output(transform="default").'
            )
        if getattr(X, "ndim", 1) == 2 and hasattr(self, "n_features_in_"):
            width = len(fitted_columns(self, X).columns) if hasattr(X, "columns") else X.shape[1]
            if abs(width - self.n_features_in_) > 0:  # NaN if unknown.
                raise ValueError(f"X has {width} features, but the fit had {self.n_features_in_}.")


def for_tasks(estimator: Any) -> Any:
    """A copy that is light to send, works on one thread, and is safe from a later fit."""
    light = copy(estimator)
    light.n_jobs = 1
    for name in _PER_ROW_ATTRIBUTES:
        vars(light).pop(name, None)
    return light


def _widened_for(X: Any, empty: Array) -> Array:
    """Results are float32 only if the rows fit that too."""
    dtypes = [X.dtype] if hasattr(type(X), "dtype") else getattr(X, "dtypes", [])
    numeric = (each for each in dtypes if isinstance(each, np.dtype) and each.kind in "iuf")
    if empty.dtype != np.float32 or all(np.can_cast(each, np.float32) for each in numeric):
        return empty
    return empty.astype(np.float64)


def _as_tuple(function: Callable[[Any], Any], values: Any) -> tuple[Array, ...]:
    result = function(values)
    return result if isinstance(result, tuple) else (result,)


def _on_batch(function: Callable[[Any, Any], Statistics], batch: Batch) -> Statistics:
    return function(batch.values, batch.weights)
