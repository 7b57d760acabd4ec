"""Working memory for kernels."""

from threading import local
from typing import Any

import numpy as np
from numba.extending import register_jitable
from numpy.typing import DTypeLike

from medoidal._runtime.arrays import Array
from medoidal._runtime.jit import helper
from medoidal._runtime.simd import WIDTH

_CACHE_LINE = 64


class Workspace(local):
    """An array that each thread reuses from task to task.

    Some allocators, such as the one that Dask sets up, return freed memory to the system at once.
    Fetching it again takes longer than filling it with distances.
    """

    def __init__(self, dtype: DTypeLike) -> None:
        self._cells = np.empty(0, dtype)

    def borrow(self, size: int) -> Array:
        """So many cells, which the thread's next call takes back."""
        if len(self._cells) < size:
            self._cells = np.empty(size, self._cells.dtype)
        return self._cells[:size]


@register_jitable(forceinline=True)
def simd_padded(count: int) -> int:
    """The count, rounded up to a multiple of the SIMD width. Python may call this too."""
    return (count + WIDTH - 1) & -WIDTH


@helper
def aligned_empty(size: int, like: Array) -> Any:
    """An array that starts on a cache line. Vectors load twice as fast from there."""
    spare = np.empty(size + _CACHE_LINE, like.dtype)
    skip = (-np.intp(spare.ctypes.data) % _CACHE_LINE) // spare.itemsize
    return spare[skip : skip + size]
