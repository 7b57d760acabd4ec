"""Pieces that kernels share: aligned scratch, transposed tiles of rows, and sums by fours."""

from typing import Any

import numpy as np

from medoidal._runtime import simd
from medoidal._runtime.arrays import Array, Floats
from medoidal._runtime.jit import inlined, kernel
from medoidal._runtime.scratch import aligned_empty
from medoidal._runtime.simd import WIDTH, SimdVector

TILE = 128  # Rows in a transposed tile.
PITCH = TILE + WIDTH  # From one feature's line to the next. A power of two would thrash the cache.

Four = tuple[SimdVector, SimdVector, SimdVector, SimdVector]


@kernel
def aligned(size: int, like: Array, value: float) -> Any:
    """An array that starts on a cache line, filled with a value."""
    cells = aligned_empty(size, like)
    for cell in range(size):
        cells[cell] = value
    return cells


@inlined
def fill_tile(rows: Floats, picked: Array, first: int, size: int, tile: Floats) -> None:
    """Set `tile[feature * PITCH + slot]` from row `picked[first + slot]`, for each slot.

    The tile has lines for a whole number of lanes of features.
    """
    n_features = rows.shape[1]
    if n_features < 6:
        for feature in range(n_features):
            for slot in range(size):
                value = rows[np.uintp(picked[np.uintp(first + slot)]), np.uintp(feature)]
                tile[np.uintp(feature * PITCH + slot)] = value
        return
    for slot in range(size):
        start = np.intp(picked[np.uintp(first + slot)]) * n_features
        for feature in range(0, n_features, WIDTH):
            values = simd.convert(tile, simd.load(rows, start + feature, n_features - feature))
            simd.store(tile, (feature + slot % WIDTH) * PITCH + (slot & -WIDTH), WIDTH, values)
    for feature in range(0, n_features, WIDTH):
        for slot in range(0, size, WIDTH):
            simd.transpose(tile, feature * PITCH + slot, PITCH)


@inlined
def load_four(table: Floats, starts: tuple[int, int, int, int], offset: int) -> Four:
    """The lanes at an offset from each of four places."""
    return (
        simd.load(table, starts[0] + offset, WIDTH),
        simd.load(table, starts[1] + offset, WIDTH),
        simd.load(table, starts[2] + offset, WIDTH),
        simd.load(table, starts[3] + offset, WIDTH),
    )


@inlined
def totals_of_four(sums: Four) -> SimdVector:
    """The totals of four sets of lanes, in the first four lanes."""
    quarters = simd.pair_sums(simd.pair_sums(sums[0], sums[1]), simd.pair_sums(sums[2], sums[3]))
    halves = simd.pair_sums(quarters, quarters)
    return simd.pair_sums(halves, halves)
