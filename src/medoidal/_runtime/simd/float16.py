"""float16, which Numba lacks and NumPy converts a cell at a time."""

import numpy as np

from medoidal._runtime.arrays import Array, Floats, read_only
from medoidal._runtime.jit import kernel


def widened(halves: Floats) -> Floats:
    """The same numbers in float32."""
    bits = read_only(np.ascontiguousarray(halves).view(np.uint16))
    return _widen(bits.reshape(-1)).reshape(halves.shape)


@kernel
def _widen(halves: Array) -> Floats:
    singles = np.empty(len(halves), np.float32)
    for cell in range(len(halves)):
        size = np.uint32(halves[cell] & 0x7FFF)
        rebias = 0x70000000 if size >= 0x7C00 else 0x38000000  # The first keeps infinity and NaN.
        normal = np.uint32((size << 13) + rebias).view(np.float32)
        value = normal if size >= 0x0400 else np.float32(size) * np.float32(2.0**-24)
        singles[cell] = -value if halves[cell] & 0x8000 else value
    return singles
