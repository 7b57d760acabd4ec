"""The nearest centre of dense rows with few columns, for k-means and k-medoids alike.

Each lane holds one row, so no distance is stored and no vector is searched. Squares are summed in
the order of `folding`, and equal its own to the last bit.
"""

import numpy as np

from medoidal._distances.kernels.row_tiles import PITCH, TILE, Four, aligned, transpose_rows
from medoidal._runtime import simd
from medoidal._runtime.arrays import Floats, Indices
from medoidal._runtime.jit import inlined, kernel
from medoidal._runtime.scratch import simd_padded
from medoidal._runtime.simd import WIDTH, SimdVector

WIDEST_NARROW = 48  # A float32 tile of wider rows outgrows a first-level cache of 32 kB.

# The least square so far, its rival, and its label. The rival is the next least of all, which
# Hamerly's bounds need, or with `earlier` the least among the centres before it.
Ranking = tuple[SimdVector, SimdVector, SimdVector]


@inlined
def interleaved(centres: Floats) -> Floats:
    """Each four centres feature by feature, made up to a multiple of four by infinite ones."""
    n_centres, n_features = centres.shape
    panel = aligned((n_centres + 3) * n_features, centres, np.inf)
    for centre in range(n_centres):
        for feature in range(n_features):
            panel[(centre & ~3) * n_features + 4 * feature + centre % 4] = centres[centre, feature]
    return panel


@inlined
def _rank(ranking: Ranking, squares: SimdVector, label: SimdVector, earlier: bool) -> Ranking:
    best, rival, labels = ranking
    if earlier:
        rival = simd.if_less(squares, best, best, rival)
    else:
        rival = simd.minimum(simd.maximum(squares, best), rival)
    return simd.minimum(squares, best), rival, simd.if_less(squares, best, label, labels)


@inlined
def _rank_four(ranking: Ranking, squares: Four, label: SimdVector, earlier: bool) -> Ranking:
    ranking = _rank(ranking, squares[0], label, earlier)
    ranking = _rank(ranking, squares[1], label + 1.0, earlier)
    ranking = _rank(ranking, squares[2], label + 2.0, earlier)
    return _rank(ranking, squares[3], label + 3.0, earlier)


@inlined
def _square_in(
    top: SimdVector, bottom: SimdVector, cell: float, sums: SimdVector
) -> tuple[SimdVector, SimdVector]:
    top_gap, bottom_gap = top - cell, bottom - cell
    return sums[0] + top_gap * top_gap, sums[1] + bottom_gap * bottom_gap


@inlined
def rank_rows(
    tile: Floats, slot: int, panel: Floats, n_centres: int, n_features: int, earlier: bool
) -> tuple[Ranking, Ranking]:
    """Two vectors of rows by four centres at a time: eight sums keep the processor busy."""
    zero, far = simd.filled(tile, 0), simd.filled(tile, np.inf)
    upper = lower = (far, far, zero)
    label = zero
    for centre in range(0, n_centres, 4):
        a = b = c = d = (zero, zero)
        for feature in range(n_features):
            top = simd.load(tile, slot + feature * PITCH, WIDTH)
            bottom = simd.load(tile, slot + feature * PITCH + WIDTH, WIDTH)
            at = np.uintp(centre * n_features + 4 * feature)
            a = _square_in(top, bottom, panel[at], a)
            b = _square_in(top, bottom, panel[at + np.uintp(1)], b)
            c = _square_in(top, bottom, panel[at + np.uintp(2)], c)
            d = _square_in(top, bottom, panel[at + np.uintp(3)], d)
        upper = _rank_four(upper, (a[0], b[0], c[0], d[0]), label, earlier)
        lower = _rank_four(lower, (a[1], b[1], c[1], d[1]), label, earlier)
        label = label + 4.0
    return upper, lower


@inlined
def _store(ranking: Ranking, out: Floats, at: int) -> None:
    n_rows = out.shape[1]
    simd.store(out, at, n_rows - at, ranking[0])
    simd.store(out, at + n_rows, n_rows - at, ranking[1])
    simd.store(out, at + 2 * n_rows, n_rows - at, ranking[2])


@kernel
def rank_centres(rows: Floats, picked: Indices, centres: Floats) -> Floats:
    """The picked rows' least squares, their earlier rivals and their labels, as three lines."""
    n_centres, n_features = centres.shape
    panel, tile = interleaved(centres), aligned(PITCH * simd_padded(n_features), centres, 0.0)
    out = np.empty((3, len(picked)), centres.dtype)
    is_roomy = simd.registers(centres) >= 16
    for first in range(0, len(picked), TILE):
        size = min(TILE, len(picked) - first)
        transpose_rows(rows, picked, first, size, tile, 0, PITCH)
        for slot in range(0, size, 2 * WIDTH if is_roomy else WIDTH):
            upper, lower = rank_rows(tile, slot, panel, n_centres, n_features, True)
            _store(upper, out, first + slot)
            if is_roomy:
                _store(lower, out, first + slot + WIDTH)
    return out
