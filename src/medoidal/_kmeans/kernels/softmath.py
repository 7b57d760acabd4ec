"""What the soft methods' kernels share. They work in float64, on tiles with a row in each lane."""

from collections.abc import Callable

import numpy as np

from medoidal._data.rows import Statistics, summed
from medoidal._distances.kernels.row_tiles import (
    PITCH,
    TILE,
    Four,
    load_four,
    totals_of_four,
    transpose_rows,
)
from medoidal._kmeans.kernels.blocks import in_waves
from medoidal._runtime import simd
from medoidal._runtime.arrays import Floats
from medoidal._runtime.jit import helper, inlined
from medoidal._runtime.simd import WIDTH, SimdVector
from medoidal._runtime.simd.prefetch import prefetch


def sum_blocks(
    add_block: Callable[[int, int, Floats], float], n_rows: int, work: float, shape: tuple[int, ...]
) -> Statistics:
    """Sum what `add_block(start, stop, zeros)` adds to the zeros, and what it returns."""

    def block_totals(start: int, stop: int) -> Statistics:
        totals = np.zeros(shape)
        return totals, add_block(start, stop, totals)

    return summed(in_waves(block_totals, n_rows, work, 8 * int(np.prod(shape))))


def in_fours(count: int) -> int:
    """The count, rounded up to the multiple of four that `add_products` works in."""
    return -(-count // 4) * 4


@helper
def next_tile(rows: Floats, first: int, size: int, tile: Floats) -> None:
    """Fill the tile with consecutive rows, and start to fetch those after them."""
    picked = np.empty(TILE, np.intp)
    for slot in range(size):
        picked[slot] = first + slot
        prefetch(rows, (first + slot + TILE) * rows.shape[1])
    transpose_rows(rows, picked, 0, size, tile, 0, PITCH)


@inlined
def multiply_in(factor: SimdVector, others: Four, sums: Four) -> Four:
    """Each sum plus the factor times one of the others, which may be plain numbers."""
    return (
        sums[0] + factor * others[0],
        sums[1] + factor * others[1],
        sums[2] + factor * others[2],
        sums[3] + factor * others[3],
    )


@helper
def add_products(left: Floats, right: Floats, size: int, triangle: bool, out: Floats) -> None:
    """Add the product of line i of one tile and line j of another to `out[i, j]`.

    Both sides of `out` are multiples of four. With `triangle`, cells with j > i may be left out.
    """
    zero = simd.filled(out, 0)
    n_left, n_right = out.shape
    for j in range(0, n_right, 4):
        starts = (j * PITCH, (j + 1) * PITCH, (j + 2) * PITCH, (j + 3) * PITCH)
        for i in range(j if triangle else 0, n_left, 2):
            upper = lower = (zero, zero, zero, zero)
            for slot in range(0, size, WIDTH):
                others = load_four(right, starts, slot)
                upper = multiply_in(simd.load(left, i * PITCH + slot, WIDTH), others, upper)
                lower = multiply_in(simd.load(left, (i + 1) * PITCH + slot, WIDTH), others, lower)
            at = i * n_right + j
            simd.store(out, at, 4, simd.load(out, at, 4) + totals_of_four(upper))
            at += n_right
            simd.store(out, at, 4, simd.load(out, at, 4) + totals_of_four(lower))


@inlined
def write_columns(lines: Floats, size: int, first: int, out: Floats) -> None:
    """Copy the first slots of a tile's lines to rows of `out`."""
    for slot in range(size):
        for line in range(out.shape[1]):
            out[np.uintp(first + slot), np.uintp(line)] = lines[np.uintp(line * PITCH + slot)]
