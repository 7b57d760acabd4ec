"""Hamerly's bounds, folded into one number for each row.

A row's gap is the lower bound on its distance from other centres, less the upper bound on that from
its own. Moving centres loosen both, and only a row whose gap has closed is measured again.
"""

import numpy as np

from medoidal._runtime.arrays import Array, Floats
from medoidal._runtime.jit import inlined


@inlined
def loosen_bounds(
    bound_gaps: Floats,
    loosening: Floats,
    labels: Array,
    start: int,
    stop: int,
    due: Array,
    count: int,
) -> int:
    """Narrow each row's gap, append the rows left with none to `due`, and return its length."""
    # Unsigned indices spare Numba's test for negative ones, and nothing here branches.
    length = np.uintp(count)
    shrink = bound_gaps.dtype.type(1 - 2.0**-22)  # Outweighs the subtraction's rounding.
    for row in range(np.uintp(start), np.uintp(stop)):
        bound_gaps[row] = left = bound_gaps[row] * shrink - loosening[np.uint32(labels[row])]
        due[length] = row
        length += np.uintp(not left > 0)
    return int(np.intp(length))
