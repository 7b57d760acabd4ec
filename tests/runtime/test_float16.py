import numpy as np

from medoidal._runtime.simd.float16 import widened


def test_every_float16_widens_as_in_numpy():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16).reshape(256, 256).T
    singles = widened(halves)
    assert singles.dtype == np.float32
    np.testing.assert_array_equal(singles, halves)
    np.testing.assert_array_equal(np.signbit(singles), np.signbit(halves))
