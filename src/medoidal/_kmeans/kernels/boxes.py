"""Narrow points in the leaves of a k-d tree, so that a search can skip most of them.

There are about as many leaves as a leaf has points. A search measures every leaf's bounding box,
sixteen at a time, and opens the few that are near enough. Squares to boxes and to points are summed
in the order of `rank_rows`. Rounding is monotone, so no point is nearer than its box, and the
results are those of brute force to the last bit.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from medoidal._distances.kernels.narrow_rows import Ranking
from medoidal._distances.kernels.row_tiles import aligned
from medoidal._runtime import simd
from medoidal._runtime.arrays import Floats, Indices
from medoidal._runtime.jit import inlined, kernel
from medoidal._runtime.scratch import simd_padded
from medoidal._runtime.simd import WIDTH, SimdVector

_FEWEST_BYTES = 2**12  # Of one feature of the centres. Brute force over fewer is as quick.
_FEWEST_ROWS = 768  # Brute force on so many takes as long as sorting the centres into leaves.
_N_PROBES = 32
_MOST_OPENED = 0.25  # Of the leaves. A point in one costs as much as three by brute force.


class Boxes(NamedTuple):
    """Flat tables with a line for each feature, padded to whole vectors by infinite points."""

    leaf_size: int
    n_leaves: int
    cells: Floats  # [feature, position]
    labels: Floats  # [position]
    lows: Floats  # [feature, leaf]
    highs: Floats


@register_jitable
def _leaf_size(n_points: int) -> int:
    return simd_padded(int(n_points**0.5))


def leaf_order(points: Floats) -> Indices:
    """The points' numbers, leaf by leaf. Each cut halves the leaves along the widest feature."""
    size = _leaf_size(len(points))

    def cut(members: Indices, columns: Floats) -> list[Indices]:
        if len(members) <= size:
            return [members]
        widest = (columns.max(axis=1) - columns.min(axis=1)).argmax()
        n_left = size * -(-len(members) // (2 * size))
        ranked = columns[widest].argpartition(n_left)
        halves = ranked[:n_left], ranked[n_left:]
        return [leaf for half in halves for leaf in cut(members[half], columns.take(half, axis=1))]

    return np.concatenate(cut(np.arange(len(points)), points.T.copy()))


def pruning_order(centres: Floats, n_rows: int) -> Indices | None:
    """The centres' leaf order, if boxes would speed up a search for so many rows."""
    if len(centres) * centres.itemsize < _FEWEST_BYTES or n_rows < _FEWEST_ROWS:
        return None
    order = leaf_order(centres)
    return order if _opened_share(centres, order) <= _MOST_OPENED else None


@kernel
def boxed(points: Floats, order: Indices) -> Boxes:
    """The points, which may have moved since their order was found."""
    n_points, n_features = points.shape
    size = _leaf_size(n_points)
    n_leaves = simd_padded(-(-n_points // size))
    cells = aligned(n_features * n_leaves * size, points, np.inf)
    labels = aligned(n_leaves * size, points, 0.0)
    lows = aligned(n_features * n_leaves, points, np.inf)
    highs = aligned(n_features * n_leaves, points, -np.inf)
    for position in range(n_points):
        labels[position] = order[position]
    for feature in range(n_features):
        for first in range(0, n_points, size):
            box = feature * n_leaves + first // size
            for position in range(first, min(first + size, n_points)):
                cells[feature * len(labels) + position] = cell = points[order[position], feature]
                lows[box], highs[box] = min(lows[box], cell), max(highs[box], cell)
    return Boxes(size, n_leaves, cells, labels, lows, highs)


@inlined
def box_squares(boxes: Boxes, first: int, rows: Floats, row: int) -> SimdVector:
    """The squares from a row to the boxes of sixteen leaves."""
    squares = simd.filled(rows, 0)
    for feature in range(rows.shape[1]):
        at, cell = feature * boxes.n_leaves + first, rows[np.uintp(row), np.uintp(feature)]
        below, above = simd.load(boxes.lows, at, WIDTH), simd.load(boxes.highs, at, WIDTH)
        gap = simd.maximum(simd.maximum(below - cell, cell - above), 0.0)
        squares = squares + gap * gap
    return squares


@inlined
def point_squares(boxes: Boxes, position: int, rows: Floats, row: int) -> SimdVector:
    """The squares from a row to sixteen points."""
    squares = simd.filled(rows, 0)
    for feature in range(rows.shape[1]):
        cells = simd.load(boxes.cells, feature * len(boxes.labels) + position, WIDTH)
        gap = cells - rows[np.uintp(row), np.uintp(feature)]
        squares = squares + gap * gap
    return squares


@inlined
def _rank_leaf(boxes: Boxes, leaf: int, rows: Floats, row: int, ranking: Ranking) -> Ranking:
    best, rival, labels = ranking
    for position in range(leaf * boxes.leaf_size, (leaf + 1) * boxes.leaf_size, WIDTH):
        squares = point_squares(boxes, position, rows, row)
        new = simd.load(boxes.labels, position, WIDTH)
        unless_nearer = simd.if_less(best, squares, labels, simd.minimum(labels, new))
        labels = simd.if_less(squares, best, new, unless_nearer)
        rival = simd.minimum(simd.maximum(squares, best), rival)
        best = simd.minimum(squares, best)
    return best, rival, labels


@inlined
def _across_lanes(ranking: Ranking) -> tuple[float, float, float]:
    best, rival, labels = ranking
    least = simd.least(best)
    tied_labels = simd.if_less(least, best, np.inf, labels)
    label = simd.least(tied_labels)
    return least, simd.least(simd.if_less(label, tied_labels, best, rival)), label


@inlined
def two_nearest(boxes: Boxes, rows: Floats, row: int, bounds: Floats) -> tuple[float, float, float]:
    """A row's least square, the next, and its label. `bounds` gets the squares to the boxes."""
    far = lowest = simd.filled(rows, np.inf)
    leaves = simd.filled(rows, 0)
    for first in range(0, boxes.n_leaves, WIDTH):
        squares = box_squares(boxes, first, rows, row)
        simd.store(bounds, first, WIDTH, squares)
        leaves = simd.if_less(squares, lowest, simd.numbered(rows) + float(first), leaves)
        lowest = simd.minimum(squares, lowest)
    home = int(_across_lanes((lowest, far, leaves))[2])
    ranking = _rank_leaf(boxes, home, rows, row, (far, far, simd.filled(rows, 0)))
    found = _across_lanes(ranking)
    for first in range(0, boxes.n_leaves, WIDTH):
        near = simd.at_most(simd.load(bounds, first, WIDTH), found[1])
        while near:
            leaf, near = first + simd.lowest_bit(near), near & (near - 1)
            if leaf != home and bounds[leaf] <= found[1]:
                ranking = _rank_leaf(boxes, leaf, rows, row, ranking)
                found = _across_lanes(ranking)
    return found


@kernel
def _opened_share(centres: Floats, order: Indices) -> float:
    """The share of the leaves that a search from a centre must open."""
    boxes = boxed(centres, order)
    bounds, n_opened = aligned(boxes.n_leaves, centres, 0.0), 0
    for probe in range(_N_PROBES):
        _, rival, _ = two_nearest(boxes, centres, order[probe * len(order) // _N_PROBES], bounds)
        for bound in bounds:
            n_opened += bound <= rival
    return n_opened * boxes.leaf_size / (_N_PROBES * len(centres))
