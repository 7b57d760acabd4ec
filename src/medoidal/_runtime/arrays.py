"""Array types, and the few array operations that NumPy lacks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

NO_ROWS: Indices = np.empty(0, np.intp)


def read_only(array: Array) -> Array:
    """A read-only view. Numba compiles anew for each flavour of array, so kernels get this one."""
    view = array.view()
    view.flags.writeable = False
    return view


def running_starts(sizes: Array) -> Indices:
    """Where consecutive runs of these sizes start, followed by where the last one ends."""
    starts = np.zeros(len(sizes) + 1, np.intp)
    np.add.accumulate(sizes, out=starts[1:])
    return starts


def joined_ranges(starts: Array | int, sizes: Array) -> Indices:
    """`arange(start, start + size)` for each start and size, end to end."""
    offsets = running_starts(sizes)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], sizes)
