"""Working memory for kernels."""

from typing import Any

import numpy as np

from medoidal.runtime.arrays import Array
from medoidal.runtime.jit import helper

_CACHE_LINE = 64


@helper
def aligned_empty(size: int, like: Array) -> Any:
    """An array that starts on a cache line. Lanes load twice as fast from there."""
    spare = np.empty(size + _CACHE_LINE, like.dtype)
    skip = (-np.intp(spare.ctypes.data) % _CACHE_LINE) // spare.itemsize
    return spare[skip : skip + size]
