"""The size of a table's largest cell, in one pass."""

import numpy as np

from medoidal._runtime import simd
from medoidal._runtime.arrays import Floats, read_only
from medoidal._runtime.jit import kernel
from medoidal._runtime.passes import row_blocks, run_pass
from medoidal._runtime.simd import WIDTH

_FLOATS = (np.dtype(np.float32), np.dtype(np.float64))
_BLOCK_CELLS = 2**20  # Reading fewer takes less time than starting a thread.


def is_float_table(X: object) -> bool:
    """Whether X has the form that kernels take, whatever is in its cells."""
    if type(X) is not np.ndarray or X.ndim != 2 or X.dtype not in _FLOATS:
        return False
    return X.size > 0 and X.flags.c_contiguous and X.flags.aligned


def magnitude_of(table: Floats) -> float:
    """The largest absolute value in a float table; infinity if there is a NaN."""
    cells = read_only(table).reshape(-1)
    if len(cells) <= _BLOCK_CELLS:
        return _largest(cells)
    return max(run_pass(lambda block: _largest(cells[block]), row_blocks(len(cells), _BLOCK_CELLS)))


@kernel
def _largest(cells: Floats) -> float:
    largest = simd.filled(cells, 0)
    for at in range(0, len(cells), WIDTH):
        sizes = abs(simd.load(cells, at, len(cells) - at))
        largest = simd.maximum(largest, simd.minimum(sizes, np.inf))
    return -simd.least(0.0 - largest)
