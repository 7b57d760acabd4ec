"""float16, which Numba lacks and NumPy converts a cell at a time."""

import numpy as np

from medoidal._runtime.arrays import Array, Floats, read_only
from medoidal._runtime.jit import kernel


def widened(float16s: Floats) -> Floats:
    """The same numbers in float32."""
    bits = read_only(np.ascontiguousarray(float16s).view(np.uint16))
    return _widen(bits.reshape(-1)).reshape(float16s.shape)


@kernel
def _widen(float16s: Array) -> Floats:
    float32s = np.empty(len(float16s), np.float32)
    for cell in range(len(float16s)):
        size = np.uint32(float16s[cell] & 0x7FFF)
        rebias = 0x70000000 if size >= 0x7C00 else 0x38000000  # The first keeps infinity and NaN.
        normal = np.uint32((size << 13) + rebias).view(np.float32)
        value = normal if size >= 0x0400 else np.float32(size) * np.float32(2.0**-24)
        float32s[cell] = -value if float16s[cell] & 0x8000 else value
    return float32s
