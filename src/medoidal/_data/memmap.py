"""A memory map, read in blocks on threads."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from medoidal._data.batch import Batch
from medoidal._data.partitions import FAN_IN, Extent, PartitionedRows, results_for
from medoidal._data.rows import Merge, PerRow
from medoidal._data.weights import check_weights
from medoidal._runtime.arrays import Array
from medoidal._runtime.passes import Result, row_blocks, run_pass
from medoidal._runtime.progress import Meter

BLOCK_CELLS = 2**22  # 16 MB as float32: enough to hide a block's overhead, for each thread.
_ARRAY_BYTES = 2**28  # As floats. The blocks and samples of a fit on partitions take as much.
_JOBLIB_FOLDER = "joblib_memmapping_folder_"


def is_large_map(X: Any) -> bool:
    """Whether X lies in a file and is read in blocks. Any other map gives an array's result.

    joblib turns a caller's array into a map on the way to a worker. That one stays an array at any
    size: it did fit in memory, and the result must be the caller's own.
    """
    # Arithmetic on a map gives an array of the same class that lies in memory.
    if not isinstance(X, np.memmap) or X.filename is None:
        return False
    cell_bytes = 4 if np.can_cast(X.dtype, np.float32) else 8
    is_callers_array = Path(X.filename).parent.name.startswith(_JOBLIB_FOLDER)
    return X.size * cell_bytes > _ARRAY_BYTES and not is_callers_array


class MappedRows(PartitionedRows):
    """Each pass reads the blocks anew, so only those in work take memory."""

    def __init__(self, source: Array, sample_weight: Any, meter: Meter) -> None:
        weights = None if sample_weight is None else check_weights(sample_weight, len(source))
        super().__init__(source, weights, meter)

    @cached_property
    def sizes(self) -> list[int]:
        blocks = row_blocks(len(self.source), BLOCK_CELLS // self.source[0].size)
        return [block.stop - block.start for block in blocks]

    def map_rows(self, function: PerRow, *empty: Array) -> tuple[Any, ...]:
        outs = tuple(np.empty((self.n_rows, *each.shape[1:]), each.dtype) for each in empty)

        def fill(extent: Extent) -> None:
            values = _block(self.source, extent)
            results = results_for(function, empty, values, extent.number, extent.first_row)
            for out, result in zip(outs, results, strict=True):
                _block(out, extent)[:] = result

        run_pass(fill, self._extents)
        return outs

    def _weigh(self, extents: Sequence[Extent]) -> list[float]:
        return [_block(self.sample_weight, extent).sum() for extent in extents]

    def _fold(
        self, function: Callable[[Batch], Result], merge: Merge[Result], extents: Sequence[Extent]
    ) -> Result:
        def visit(extent: Extent) -> Result:
            weights = None if self.sample_weight is None else _block(self.sample_weight, extent)
            return extent.visit(function, extent.batch(_block(self.source, extent), weights))

        if len(extents) <= FAN_IN:
            return merge(run_pass(visit, extents))
        branches = row_blocks(len(extents), max(FAN_IN, -(-len(extents) // FAN_IN)))
        return merge([self._fold(function, merge, extents[branch]) for branch in branches])

    @staticmethod
    def _sizeof(values: Array) -> int:
        return values.nbytes


def _block(array: Array, extent: Extent) -> Array:
    return np.asarray(array[extent.first_row : extent.first_row + extent.size])
