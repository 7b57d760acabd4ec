"""Telling partitioned data from data in memory, and serving an estimator's methods on it."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from medoidal._data.batch import Batch
from medoidal._data.frames import fitted_columns
from medoidal._data.items import is_dask
from medoidal._data.memmap import MappedPartitions, is_large_map
from medoidal._data.partitions import Partitions, chained
from medoidal._runtime.passes import threads


class PartitionsEstimator(BaseEstimator):
    """An estimator that also takes partitions."""

    def __getstate__(self) -> dict[str, Any]:
        """Lazy labels hold the graph of all the data, so copies and pickles go without them."""
        return {name: value for name, value in super().__getstate__().items() if not is_dask(value)}


def as_partitions(X: Any, sample_weight: Any = None) -> Partitions | None:
    """The partitions of a Dask collection or a large memory map. None for other data."""
    if is_dask(X):
        from medoidal._data.on_dask import DaskPartitions

        return DaskPartitions(X, sample_weight)
    return MappedPartitions(X, sample_weight) if is_large_map(X) else None


def serve(
    estimator: Any, method: str, partitions: Partitions, dtype: DTypeLike, *shape: int
) -> Any:
    """The method's result for each row, of this shape: lazy for Dask, and an array for a map."""
    if is_dask(partitions.source):
        _check_lazy_call(estimator, method, partitions.source)
    if dtype == np.float32 and not _fits_float32(partitions.source):
        dtype = np.float64
    with threads(estimator.n_jobs):
        return partitions.map_rows(getattr(for_tasks(estimator), method), dtype, shape)


def total_score(estimator: Any, method: str, partitions: Partitions) -> Any:
    """The sum over the partitions of `method(X, sample_weight=...)`."""
    score = getattr(for_tasks(estimator), method)
    with threads(estimator.n_jobs):
        return sum(partitions.fold(partial(_scored, score), chained))


def _check_lazy_call(estimator: Any, method: str, X: Any) -> None:
    """Refuse now what would otherwise fail only when the result is computed."""
    outputs = {"transform": get_config()["transform_output"]}
    outputs |= getattr(estimator, "_sklearn_output_config", {})
    if (output := outputs.get(method, "default")) != "default":
        raise ValueError(
            f"transform gives a lazy Dask array, not the {output} frame that set_output asks for. "
            'Call set_output(transform="default").'
        )
    if getattr(X, "ndim", 1) == 2:
        width = len(fitted_columns(estimator, X).columns) if hasattr(X, "columns") else X.shape[1]
        if abs(width - getattr(estimator, "n_features_in_", width)) > 0:  # NaN if unknown.
            raise ValueError(f"X has {width} features, but the fit had {estimator.n_features_in_}.")


def _fits_float32(X: Any) -> bool:
    dtypes = X.dtypes if hasattr(X, "columns") else [getattr(X, "dtype", None)]
    numeric = (each for each in dtypes if isinstance(each, np.dtype) and each.kind in "iuf")
    return all(np.can_cast(each, np.float32) for each in numeric)


def _scored(score: Callable[..., Any], batch: Batch) -> list[Any]:
    return [score(batch.values, sample_weight=batch.weights)]


def for_tasks(estimator: Any) -> Any:
    """A copy that is light to send, works on one thread, and is safe from a later fit."""
    check_is_fitted(estimator)
    light = copy(estimator)
    light.n_jobs = 1
    vars(light).pop("labels_", None)
    return light
