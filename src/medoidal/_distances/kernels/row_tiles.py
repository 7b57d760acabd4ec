"""Pieces that kernels share: aligned scratch, transposed tiles of rows, and sums by fours."""

from typing import Any

import numpy as np

from medoidal._runtime import simd
from medoidal._runtime.arrays import Array, Floats
from medoidal._runtime.jit import inlined, kernel
from medoidal._runtime.scratch import aligned_empty, simd_padded
from medoidal._runtime.simd import WIDTH, SimdVector

TILE = 128  # Rows in a transposed tile, which stays in the first-level cache.
PITCH = TILE + WIDTH  # From one feature's line to the next. A power of two would thrash the cache.
_LEAST_SHUFFLED = 6  # Fewer features are copied faster cell by cell than shuffled 16 by 16.

Four = tuple[SimdVector, SimdVector, SimdVector, SimdVector]


@kernel
def aligned(size: int, like: Array, value: float) -> Any:
    """An array that starts on a cache line, filled with a value."""
    cells = aligned_empty(size, like)
    for cell in range(size):
        cells[cell] = value
    return cells


@inlined
def transpose_rows(
    rows: Floats, picked: Array, first: int, size: int, tile: Floats, corner: int, pitch: int
) -> None:
    """Set `tile[corner + feature * pitch + slot]` from row `picked[first + slot]`, for each slot.

    The tile has room for whole SIMD vectors each way. The spare slots are written too, as
    stale memory may hold denormal numbers, which are slow.
    """
    n_features, last = rows.shape[1], first + size - 1
    if n_features < _LEAST_SHUFFLED:
        for feature in range(n_features):
            line = corner + feature * pitch
            simd.store(tile, line + simd_padded(size) - WIDTH, WIDTH, simd.filled(tile, 0))
            for slot in range(size):
                value = rows[np.uintp(picked[np.uintp(first + slot)]), np.uintp(feature)]
                tile[np.uintp(line + slot)] = value
        return
    for slot in range(simd_padded(size)):
        start = np.intp(picked[np.uintp(min(first + slot, last))]) * n_features
        for feature in range(0, n_features, WIDTH):
            values = simd.convert(tile, simd.load(rows, start + feature, n_features - feature))
            at = corner + (feature + slot % WIDTH) * pitch + (slot & -WIDTH)
            simd.store(tile, at, WIDTH, values)
    for feature in range(0, n_features, WIDTH):
        for slot in range(0, size, WIDTH):
            simd.transpose(tile, corner + feature * pitch + slot, pitch)


@inlined
def load_four(table: Floats, starts: tuple[int, int, int, int], offset: int) -> Four:
    """The vector at an offset from each of four places."""
    return (
        simd.load(table, starts[0] + offset, WIDTH),
        simd.load(table, starts[1] + offset, WIDTH),
        simd.load(table, starts[2] + offset, WIDTH),
        simd.load(table, starts[3] + offset, WIDTH),
    )


@inlined
def totals_of_four(sums: Four) -> SimdVector:
    """The totals of four vectors, in the first four lanes."""
    quarters = simd.pair_sums(simd.pair_sums(sums[0], sums[1]), simd.pair_sums(sums[2], sums[3]))
    pairs = simd.pair_sums(quarters, quarters)
    return simd.pair_sums(pairs, pairs)
