"""Measuring a tile of wide rows against a panel of centres. A SIMD vector runs along a row.

Distances are summed from differences, in one order whichever routine asks. So they are accurate
far from the origin, and neither bounds nor the int16 filter ever change a label.
"""

import numpy as np

from medoidal._distances.kernels.row_tiles import Four, aligned, load_four, totals_of_four
from medoidal._kmeans.kernels.int16_filter import Int16Centres, list_candidates, multiply
from medoidal._runtime import simd
from medoidal._runtime.arrays import Array, Floats
from medoidal._runtime.jit import helper, inlined, kernel
from medoidal._runtime.scratch import simd_padded
from medoidal._runtime.simd import WIDTH, SimdVector
from medoidal._runtime.simd.prefetch import prefetch

HEIGHT = 64  # Rows in a tile: they share each load of the centres, and stay in the cache.


@inlined
def copy_row(rows: Floats, row: int, tile: Floats, at: int) -> None:
    n_features = rows.shape[1]
    for feature in range(0, n_features, WIDTH):
        values = simd.load(rows, row * n_features + feature, n_features - feature)
        simd.store(tile, at + feature, WIDTH, values)


@kernel
def padded(centres: Floats) -> Floats:
    """Flat, aligned and padded centres, made up to a multiple of four by infinite ones."""
    stride = simd_padded(centres.shape[1])
    panel = aligned(-(-len(centres) // 4) * 4 * stride, centres, np.inf)
    for centre in range(len(centres)):
        copy_row(centres, centre, panel, centre * stride)
    return panel


@inlined
def _square_in(values: SimdVector, centres: Four, sums: Four) -> Four:
    a, b, c, d = values - centres[0], values - centres[1], values - centres[2], values - centres[3]
    return sums[0] + a * a, sums[1] + b * b, sums[2] + c * c, sums[3] + d * d


@helper
def measure_tile(
    tile: Floats, size: int, panel: Floats, squares: Floats, rows: Floats, upcoming: int
) -> None:
    """Every square for a tile's first rows: four centres by as many rows as the registers hold.

    Meanwhile the rows from `upcoming` on are fetched, as they are likely to be next.
    """
    stride, pitch = simd_padded(rows.shape[1]), len(squares) // HEIGHT
    zero, height = simd.filled(tile, 0), max(simd.registers(tile) // 8, 1)
    for centre in range(0, len(panel) // stride, 4):
        at = centre * stride
        starts = (at, at + stride, at + 2 * stride, at + 3 * stride)
        for slot in range(0, size, height):
            a = b = c = d = (zero, zero, zero, zero)
            ahead = (upcoming + slot + centre // 4 % height) * rows.shape[1]
            for feature in range(0, stride, WIDTH):
                prefetch(rows, ahead + feature)
                centres, cell = load_four(panel, starts, feature), slot * stride + feature
                a = _square_in(simd.load(tile, cell, WIDTH), centres, a)
                if height > 1:
                    b = _square_in(simd.load(tile, cell + stride, WIDTH), centres, b)
                if height > 2:
                    c = _square_in(simd.load(tile, cell + 2 * stride, WIDTH), centres, c)
                    d = _square_in(simd.load(tile, cell + 3 * stride, WIDTH), centres, d)
            simd.store(squares, slot * pitch + centre, 4, totals_of_four(a))
            if height > 1:
                simd.store(squares, (slot + 1) * pitch + centre, 4, totals_of_four(b))
            if height > 2:
                simd.store(squares, (slot + 2) * pitch + centre, 4, totals_of_four(c))
                simd.store(squares, (slot + 3) * pitch + centre, 4, totals_of_four(d))


@inlined
def _sum_squares(
    row: Floats, panel: Floats, starts: tuple[int, int, int, int], rows: Floats, upcoming: int
) -> Four:
    zero = simd.filled(row, 0)
    sums = (zero, zero, zero, zero)
    for feature in range(0, rows.shape[1], WIDTH):
        prefetch(rows, upcoming * rows.shape[1] + feature)
        sums = _square_in(simd.load(row, feature, WIDTH), load_four(panel, starts, feature), sums)
    return sums


@inlined
def measure_listed(
    row: Floats,
    listed: Array,
    count: int,
    panel: Floats,
    squares: Floats,
    rows: Floats,
    upcoming: int,
) -> None:
    """The squares from one padded row to the first listed centres. Meanwhile a row is fetched."""
    stride = simd_padded(rows.shape[1])
    for at in range(0, count, 4):
        starts = (
            listed[at] * stride,
            listed[min(at + 1, count - 1)] * stride,
            listed[min(at + 2, count - 1)] * stride,
            listed[min(at + 3, count - 1)] * stride,
        )
        if count - at > 2:
            sums = _sum_squares(row, panel, starts, rows, upcoming)
        else:  # The compiler drops the sums that go unused.
            a, b, _, _ = _sum_squares(row, panel, starts, rows, upcoming)
            sums = a, b, a, b
        simd.store(squares, at, 4, totals_of_four(sums))


@helper
def rank_tile(
    tile: Floats,
    size: int,
    panel: Floats,
    rounded: Int16Centres | None,
    squares: Floats,
    rows: Floats,
    upcoming: int,
) -> None:
    """As `measure_tile`, but a filter leaves a lower bound where a centre cannot be the nearest."""
    if rounded is not None:
        stride, pitch = simd_padded(rows.shape[1]), len(squares) // HEIGHT
        products, lengths = multiply(tile.reshape(HEIGHT, stride), size, rounded)
        listed, exact = np.empty(pitch + 1, np.intp), np.empty(pitch + 4, tile.dtype)
        affordable = size * rounded.n_centres // 4  # A listed distance costs four in a tile.
        for slot in range(size):
            line = squares[slot * pitch :]
            count = list_candidates(products[slot], lengths[slot], rounded, line, listed)
            if (affordable := affordable - count) < 0:
                break
            values = tile[slot * stride :]
            measure_listed(values, listed, count, panel, exact, rows, upcoming + slot)
            for at in range(count):
                line[listed[at]] = exact[at]
        if affordable >= 0:
            return
    measure_tile(tile, size, panel, squares, rows, upcoming)


@inlined
def nearest_in_line(squares: Floats, corner: int) -> tuple[int, float]:
    """The first of the least squares in one line of a tile's, and its centre."""
    pitch = len(squares) // HEIGHT
    least = simd.filled(squares, np.inf)
    for centre in range(0, pitch, WIDTH):
        least = simd.minimum(simd.load(squares, corner + centre, WIDTH), least)
    best = simd.least(least)
    for centre in range(0, pitch, WIDTH):
        found = simd.at_most(simd.load(squares, corner + centre, WIDTH), best)
        if found:
            return centre + simd.lowest_bit(found), best
    return 0, best
