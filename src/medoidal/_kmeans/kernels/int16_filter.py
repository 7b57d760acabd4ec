"""Ruling out most of many wide centres by products of 16-bit integers.

A processor does those twice as fast as float32's. Their error has a known limit, so the few centres
that may be the nearest are certain to be listed, to be measured exactly.
"""

from typing import NamedTuple

import numpy as np

from medoidal._distances.kernels.row_tiles import Four, aligned, load_four
from medoidal._kmeans.kernels.part import rounding_margin
from medoidal._runtime import simd
from medoidal._runtime.arrays import Array, Floats
from medoidal._runtime.jit import helper, inlined, kernel
from medoidal._runtime.scratch import simd_padded
from medoidal._runtime.simd import WIDTH, SimdVector, bits

_LENGTH = 32_000.0  # Of a rounded vector. Its cells fit 16 bits, and its products 32.
_STRIP = 4 * WIDTH  # Centres that are multiplied together.
_FEWEST, _FEWEST_CELLS = 96, 2**15  # The centres and rows, and the centres' cells, that repay it.
_MOST_FEATURES = 10**6  # With more, rounding could make a vector too long.


class Int16Centres(NamedTuple):
    """Centres, as rounded vectors from an origin amid them."""

    n_centres: int
    origin: Floats  # Padded to whole SIMD vectors.
    pairs: Array  # [strip, pair of features, centre], flat. Each int32 holds two cells.
    lengths: Floats  # Infinite for the padding.
    error: float  # A square is off by at most this share of the squared sum of two lengths.


def int16_centres(centres: Floats, n_rows: int) -> Int16Centres | None:
    """None, unless a filter would speed up so many rows."""
    n_centres, n_features = centres.shape
    pays = centres.size >= _FEWEST_CELLS and min(n_centres, n_rows) >= _FEWEST
    if not pays or n_features > _MOST_FEATURES:
        return None
    origin = np.zeros(simd_padded(n_features), centres.dtype)
    # The median of five centres is amid them, whatever a stray one does.
    origin[:n_features] = np.sort(centres[:: n_centres // 6][:5], axis=0)[2]
    # Rounding moves each cell by half a step at most.
    error = 0.51 * n_features**0.5 / _LENGTH + 4 * rounding_margin(centres)
    return Int16Centres(n_centres, origin, *_round_centres(centres, origin), error)


@helper
def _round_row(row: Floats, origin: Floats, pairs: Array) -> float:
    """Write a row's direction from the origin, and return its length."""
    squares = simd.filled(row, 0)
    for feature in range(0, len(row), WIDTH):
        gap = simd.load(row, feature, len(row) - feature) - simd.load(origin, feature, WIDTH)
        squares = squares + gap * gap
    length = np.sqrt(simd.total(squares))
    scale, cells = row.dtype.type(_LENGTH / length if length > 0 else 0.0), pairs.view(np.int16)
    for feature in range(np.uintp(len(row))):
        cells[feature] = np.int32(np.rint((row[feature] - origin[feature]) * scale))
    return length


@kernel
def _round_centres(centres: Floats, origin: Floats) -> tuple[Array, Floats]:
    n_pairs, n_padded = len(origin) // 2, -(-len(centres) // _STRIP) * _STRIP
    one, lengths = np.zeros(n_pairs, np.int32), np.full(n_padded, np.inf, centres.dtype)
    pairs = aligned(n_padded * n_pairs, one, 0)
    for centre in range(len(centres)):
        lengths[centre] = _round_row(centres[centre], origin, one)
        corner = centre // _STRIP * _STRIP * n_pairs + centre % _STRIP
        for pair in range(n_pairs):
            pairs[np.uintp(corner + pair * _STRIP)] = one[pair]
    return pairs, lengths


@inlined
def _multiply_in(pair: int, centres: Four, sums: Four) -> Four:
    both = simd.filled(sums[0], pair)
    return (
        bits.add_products(sums[0], both, centres[0]),
        bits.add_products(sums[1], both, centres[1]),
        bits.add_products(sums[2], both, centres[2]),
        bits.add_products(sums[3], both, centres[3]),
    )


@inlined
def _store_four(products: Array, at: int, sums: Four) -> None:
    simd.store(products, at, WIDTH, sums[0])
    simd.store(products, at + WIDTH, WIDTH, sums[1])
    simd.store(products, at + 2 * WIDTH, WIDTH, sums[2])
    simd.store(products, at + 3 * WIDTH, WIDTH, sums[3])


@helper
def multiply(rows: Floats, size: int, rounded: Int16Centres) -> tuple[Array, Floats]:
    """The first rows' products with every centre, and their lengths. Rows come in fours."""
    pairs, n_pairs, n_centres = rounded.pairs, len(rounded.origin) // 2, len(rounded.lengths)
    tile, lengths = np.empty((len(rows), n_pairs), np.int32), np.empty(size, rows.dtype)
    products = np.empty((len(rows), n_centres), np.int32)
    for row in range(size):
        lengths[row] = _round_row(rows[row], rounded.origin, tile[row])
    zero, height = simd.filled(tile, 0), simd.registers(tile) // 8
    offsets = (0, WIDTH, 2 * WIDTH, 3 * WIDTH)
    for first in range(0, n_centres, _STRIP):
        for slot in range(np.uintp(0), np.uintp(size), np.uintp(height)):
            a = b = c = d = (zero, zero, zero, zero)
            for pair in range(np.uintp(n_pairs)):
                centres = load_four(pairs, offsets, first * n_pairs + int(np.intp(pair)) * _STRIP)
                a = _multiply_in(tile[slot, pair], centres, a)
                if height > 1:
                    b = _multiply_in(tile[slot + np.uintp(1), pair], centres, b)
                    c = _multiply_in(tile[slot + np.uintp(2), pair], centres, c)
                    d = _multiply_in(tile[slot + np.uintp(3), pair], centres, d)
            at = int(np.intp(slot)) * n_centres + first
            _store_four(products, at, a)
            if height > 1:
                _store_four(products, at + n_centres, b)
                _store_four(products, at + 2 * n_centres, c)
                _store_four(products, at + 3 * n_centres, d)
    return products, lengths


@inlined
def _square_range(
    products: Array, first: int, length: float, rounded: Int16Centres
) -> tuple[SimdVector, SimdVector]:
    """The least and the most that a row's squares to sixteen centres can be."""
    lengths = simd.load(rounded.lengths, first, WIDTH)
    cosines = bits.as_floats(simd.load(products, first, WIDTH), lengths) * _LENGTH**-2
    gap, both = lengths - length, lengths + length
    square = gap * gap + lengths * (2 * length) * (1.0 - cosines)
    error = both * both * rounded.error + 2.0**-100  # Below that, float32's squares may vanish.
    return square - error, square + error


@helper
def list_candidates(
    products: Array, length: float, rounded: Int16Centres, floors: Floats, listed: Array
) -> int:
    """Write a row's least possible squares. List and count the centres that may be nearest."""
    ceilings = simd.filled(floors, np.inf)
    for first in range(0, rounded.n_centres, WIDTH):
        least, most = _square_range(products, first, length, rounded)
        simd.store(floors, first, rounded.n_centres - first, least)
        ceilings = simd.minimum(most, ceilings)
    ceiling, count = simd.least(ceilings), 0
    for first in range(0, rounded.n_centres, WIDTH):
        passed = simd.at_most(simd.load(floors, first, WIDTH), ceiling)
        while passed:
            listed[count] = first + simd.lowest_bit(passed)
            count += listed[count] < rounded.n_centres
            passed &= passed - 1
    return count
