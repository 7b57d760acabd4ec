"""Each operation on lanes does what NumPy does."""

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from medoidal._runtime import simd
from medoidal._runtime.jit import kernel
from medoidal._runtime.simd import WIDTH


@kernel
def rearrange(table, out):
    a, b = simd.load(table, 0, WIDTH), simd.load(table, table.shape[1], 5)
    simd.store(out, 0, WIDTH, simd.convert(out, simd.pair_sums(a, b)))
    bits = simd.at_most(a, 0.0)
    simd.transpose(table, 2, table.shape[1])
    return simd.total(a), simd.least(a), bits, simd.lowest_bit(bits)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sums_comparisons_and_transposition(dtype):
    before = np.random.default_rng(0).integers(-9, 9, size=(16, 21)).astype(dtype)
    table, out = before.copy(), np.empty(16, np.float32)
    total, least, bits, lowest = rearrange(table, out)
    a = before[0, :16]
    assert (total, least, lowest) == (a.sum(), a.min(), np.argmax(a <= 0))
    assert bits == (a <= 0) @ 2 ** np.arange(16)
    assert_allclose(
        out, np.concatenate([a, before[1, :5], np.zeros(11)]).reshape(16, 2).sum(axis=1)
    )
    before[:, 2:18] = before[:, 2:18].T.copy()
    assert_array_equal(table, before)


def test_numbas_bounds_check_covers_the_used_lanes():
    @numba.njit(boundscheck=True)
    def copy(source, target, start, count):
        simd.store(target, start, count, simd.load(source, start, count))

    short, long = np.zeros(20), np.ones(40)
    for start, count in [(4, 99), (19, 1), (50, 0), (50, -3)]:
        copy(long, short, start, count)
    assert short.tolist() == [0] * 4 + [1] * 16
    for arguments in [(short, long, 5, 16), (long, short, 19, 2), (long, long, -1, 16)]:
        with pytest.raises(IndexError):
            copy(*arguments)
