"""Rows that lie in partitions. Each pass gets a fresh part, so none depends on an earlier one."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from medoidal._data.batch import Batch
from medoidal._data.partitions import Merge, Partitions, chained
from medoidal._kmeans.kernels.part import Part
from medoidal._kmeans.rows import Rows, as_part
from medoidal._runtime.arrays import Floats
from medoidal._runtime.passes import Result
from medoidal._runtime.progress import Meter

_SAMPLE_BYTES = 2**27


class StreamedRows(Rows):
    """Partitions whose batches have been read as float rows."""

    remembers = False
    _steps: tuple[Callable[[Floats], Floats], ...] = ()  # Applied to each batch, in each pass.

    def __init__(self, partitions: Partitions, meter: Meter) -> None:
        self._partitions, self.meter = partitions, meter
        self.values, self.n_rows = partitions.source, partitions.n_rows
        dtypes, widths, are_sparse, weights = zip(*partitions.fold(_describe, chained), strict=True)
        if len(set(widths)) > 1:
            raise ValueError(f"X has rows of {min(widths)} features, and rows of {max(widths)}.")
        self.dtype, self.n_features = np.result_type(*set(dtypes)), widths[0]
        self.is_sparse, self.weight = any(are_sparse), sum(weights)

    def fold(self, function: Callable[[Part], Result], merge: Merge[Result]) -> Result:
        return self._partitions.fold(partial(_on_part, function, self.dtype, self._steps), merge)

    def transformed(self, function: Callable[[Floats], Floats]) -> Rows:
        rows = copy(self)
        rows._steps = (*self._steps, function)
        vars(rows).pop("variance", None)
        return rows

    def affordable(self, size: int, n_clusters: int) -> int:
        return self._partitions.affordable(size, n_clusters, _SAMPLE_BYTES)


def _describe(batch: Batch) -> list[tuple[np.dtype[Any], int, bool, float]]:
    values = batch.values
    return [(values.dtype, values.shape[1], sparse.issparse(values), float(batch.weights.sum()))]


def _on_part(
    function: Callable[[Part], Result],
    dtype: np.dtype[Any],
    steps: tuple[Callable[[Floats], Floats], ...],
    batch: Batch,
) -> Result:
    values = batch.values.astype(dtype, copy=False)
    for step in steps:
        values = step(values)
    weights = np.require(batch.weights, requirements="W")  # Or the kernels would compile anew.
    part = as_part(values, weights)
    part.first_row, part.share = int(batch.numbers[0]), batch.share
    return function(part)
