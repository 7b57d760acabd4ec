"""Dense rows of few columns: each lane holds one row."""

from functools import partial

import numpy as np

from medoidal._distances.blocks import Tiles
from medoidal._distances.kernels.narrow_rows import Ranking, interleaved, rank_rows
from medoidal._distances.kernels.row_tiles import PITCH, TILE, aligned, transpose_rows
from medoidal._distances.metrics.vectors import Euclidean, SquaredEuclidean
from medoidal._kmeans.kernels.blocks import THREADED_WORK, in_blocks, in_waves
from medoidal._kmeans.kernels.boxes import (
    Boxes,
    box_squares,
    boxed,
    point_squares,
    pruning_order,
    two_nearest,
)
from medoidal._kmeans.kernels.dense import DensePart, add_row
from medoidal._kmeans.kernels.hamerly import loosen_bounds
from medoidal._kmeans.kernels.part import Assignment, Part, rounding_margin
from medoidal._runtime import simd
from medoidal._runtime.arrays import Array, Floats, Indices
from medoidal._runtime.jit import helper, inlined, kernel
from medoidal._runtime.scratch import simd_padded
from medoidal._runtime.simd import WIDTH
from medoidal._runtime.simd.prefetch import prefetch

_LOOSENED_ROWS = 2048  # Their bounds are loosened together, so that those due fill whole tiles.

# What a scan does to the totals.
_NO_TOTALS, _ADD_ROWS, _MOVE_ROWS = range(3)


class NarrowPart(DensePart):
    """Rows that are transposed in tiles to be measured."""

    def squares(self, centres: Floats, root: bool = False) -> Floats:
        n_centres = len(centres)
        out = np.empty((self.n_rows, n_centres), self.dtype)
        metric = Euclidean() if root else SquaredEuclidean()

        def fill_block(start: int, stop: int) -> None:
            tiles = Tiles.single(np.arange(start, stop), np.arange(n_centres))
            metric.fill(self.values, centres, tiles, out[start:stop].reshape(-1))

        in_blocks(fill_block, self.n_rows, out.size * self.distance_work())
        return out

    def nearest(self, centres: Floats) -> Array:
        return scan_once(self, centres).labels

    def tally(self, centres: Floats) -> tuple[Floats, Floats, float]:
        scan = scan_once(self, centres, _ADD_ROWS)
        return scan.sums, scan.mass, self.total_error()

    def bounded(self, n_clusters: int) -> Assignment:
        return LocalHamerly(self, n_clusters)


def scan_once(part: Part, centres: Floats, duty: int = _NO_TOTALS) -> Assignment:
    """Label dense rows, and set their errors."""
    scan = LocalHamerly(part, len(centres), duty, once=True)
    scan.follow(part, centres, np.zeros(len(centres)))
    part.errors = scan.bound_gaps
    return scan


class LocalHamerly(Assignment):
    """Hamerly's bounds, loosened by nearby centres alone. Rows change totals while in the cache.

    A cluster's reach is at least twice any member's distance from its centre, plus that member's
    gap. By the triangle inequality, a centre further off than that leaves the bounds true.
    A scan that is done `once` needs no gaps, and leaves each row's squared distance in their place.
    """

    def __init__(
        self, part: Part, n_clusters: int, duty: int = _ADD_ROWS, once: bool = False
    ) -> None:
        super().__init__(part, n_clusters)
        self._duty, self._once = duty, once
        self.bound_gaps = np.empty(part.n_rows, part.dtype)
        self._loosening = np.zeros(n_clusters, part.dtype)
        self._reach = np.zeros(n_clusters, part.dtype)
        self._order: Indices | None = None  # The centres' leaves, if boxes prune.
        self._n_measured = part.n_rows

    def follow(self, part: Part, centres: Floats, drift: Floats) -> tuple[int, int]:
        margin, n_centres = rounding_margin(centres), len(centres)
        if self._duty != _MOVE_ROWS:
            self._order = pruning_order(centres, part.n_rows)
        # Ranking counts as 5 more features, transposing as 32 more centres, and boxes as 16 leaves.
        n_ranked = n_centres + 32 if self._order is None else 16 * n_centres**0.5
        row_work = (part.n_features + 5) * n_ranked
        if self._duty == _MOVE_ROWS:
            order = np.arange(n_centres) if self._order is None else self._order
            moves = centres, order, drift, margin, self._reach, self._loosening
            in_blocks(partial(_find_loosening, *moves), n_centres, 2 * n_centres * row_work)
        boxes = None if self._order is None else boxed(centres, self._order)
        task = part.values, part.weights, centres, boxes, self._duty, self._once, margin
        bounds = self._loosening, self.labels, self.bound_gaps

        def scan_block(start: int, stop: int) -> tuple[Floats, Floats, Floats, int, int]:
            notes = np.zeros(n_centres, part.dtype), np.zeros(centres.shape), np.zeros(n_centres)
            return *notes, *_scan(*task, *bounds, *notes, start, stop)

        work = 32 * part.n_rows + self._n_measured * row_work
        if work < THREADED_WORK:
            notes = self._reach, self.sums, self.mass
            n_moved, self._n_measured = _scan(*task, *bounds, *notes, 0, part.n_rows)
        else:
            n_moved = self._n_measured = 0
            blocks = in_waves(scan_block, part.n_rows, work, self.sums.nbytes)
            for reach, sums, mass, moved, measured in blocks:
                np.maximum(self._reach, reach, out=self._reach)
                self.sums += sums
                self.mass += mass
                n_moved += moved
                self._n_measured += measured
        if n_moved and self._duty != _NO_TOTALS:
            part.correct_sums(self.labels, part.weights, self.sums, self.mass)
        self._duty = _MOVE_ROWS
        return n_moved, self._n_measured * n_centres  # Budgets count what boxes skip, too.


@kernel
def _find_loosening(
    centres: Floats,
    order: Indices,
    drift: Floats,
    margin: float,
    reach: Floats,
    loosening: Floats,
    start: int,
    stop: int,
) -> None:
    """A cluster's gaps lose its centre's drift, and the largest among those in its reach."""
    boxes = boxed(centres, order)
    size, drifts = boxes.leaf_size, aligned(len(boxes.labels), centres, 0.0)
    for position in range(len(order)):
        drifts[position] = drift[order[position]]
    for centre in range(start, stop):
        limit = ((reach[centre] + drift[centre]) * (1 + 4 * margin)) ** 2
        largest = simd.filled(centres, 0)
        for first in range(0, boxes.n_leaves, WIDTH):
            near = simd.at_most(box_squares(boxes, first, centres, centre), limit)
            while near:
                leaf, near = first + simd.lowest_bit(near), near & (near - 1)
                for at in range(leaf * size, (leaf + 1) * size, WIDTH):
                    squares = point_squares(boxes, at, centres, centre)
                    moves = simd.if_less(limit, squares, 0.0, simd.load(drifts, at, WIDTH))
                    itself = abs(simd.load(boxes.labels, at, WIDTH) - float(centre))
                    largest = simd.maximum(largest, simd.if_less(itself, 0.5, 0.0, moves))
        neighbour = -simd.least(0.0 - largest)
        loosening[centre] = (drift[centre] + neighbour) * (1 + 4 * margin)
        reach[centre] = reach[centre] * (1 + margin) + drift[centre] - neighbour


@inlined
def _note(ranking: Ranking, once: bool, margin: float, found: Floats, at: int) -> None:
    near, far = simd.sqrt(ranking[0]), simd.sqrt(ranking[1])
    gap = ranking[0] if once else far * (1 - margin) - near * (1 + margin)
    simd.store(found, at, WIDTH, ranking[2])
    simd.store(found, at + TILE, WIDTH, gap)
    simd.store(found, at + 2 * TILE, WIDTH, far + near)


@helper
def _note_from_boxes(
    boxes: Boxes, rows: Floats, picked: Array, once: bool, margin: float, found: Floats
) -> None:
    bounds = aligned(boxes.n_leaves, found, 0.0)
    for slot, row in enumerate(picked):
        ranked = two_nearest(boxes, rows, int(np.intp(row)), bounds)
        found[slot], found[slot + TILE], found[slot + 2 * TILE] = ranked
    for slot in range(0, len(picked), WIDTH):
        best, rival = simd.load(found, slot, WIDTH), simd.load(found, slot + TILE, WIDTH)
        _note((best, rival, simd.load(found, slot + 2 * TILE, WIDTH)), once, margin, found, slot)


@kernel
def _scan(
    rows: Floats,
    weights: Floats,
    centres: Floats,
    boxes: Boxes | None,
    duty: int,
    once: bool,
    margin: float,
    loosening: Floats,
    labels: Array,
    bound_gaps: Floats,
    reach: Floats,
    sums: Floats,
    mass: Floats,
    start: int,
    stop: int,
) -> tuple[int, int]:
    """Measure the rows whose bounds have met. Count those that move, and those measured."""
    n_centres, n_features = centres.shape
    panel = interleaved(centres)
    tile = aligned(PITCH * simd_padded(n_features), centres, 0.0)
    found = aligned(3 * TILE, centres, 0.0)
    due = np.empty(2 * _LOOSENED_ROWS, np.uintp)
    changed, origins = np.empty(TILE, np.intp), np.empty(TILE, np.intp)
    is_roomy = simd.registers(centres) >= 16
    n_due = n_moved = n_measured = 0
    for first in range(start, stop, _LOOSENED_ROWS):
        last = min(first + _LOOSENED_ROWS, stop)
        if duty == _MOVE_ROWS:
            n_due = loosen_bounds(bound_gaps, loosening, labels, first, last, due, n_due)
        else:
            n_due, labels[first:last] = last - first, -1
            for position in range(n_due):
                due[position] = first + position
        if n_due < _LOOSENED_ROWS and last < stop:
            continue
        for batch in range(0, n_due, TILE):
            size = min(TILE, n_due - batch)
            for position in range(batch + TILE, min(batch + 2 * TILE, n_due)):
                ahead = np.intp(due[np.uintp(position)])
                for feature in range(0, n_features, WIDTH):
                    prefetch(rows, ahead * n_features + feature)
                prefetch(rows, (ahead + 1) * n_features - 1)
            if boxes is None:
                transpose_rows(rows, due, batch, size, tile, 0, PITCH)
                # With few registers the lower lanes go unused, and the compiler drops their sums.
                for slot in range(0, size, 2 * WIDTH if is_roomy else WIDTH):
                    upper, lower = rank_rows(tile, slot, panel, n_centres, n_features, False)
                    _note(upper, once, margin, found, slot)
                    if is_roomy:
                        _note(lower, once, margin, found, slot + WIDTH)
            else:
                _note_from_boxes(boxes, rows, due[batch : batch + size], once, margin, found)
            n_changed = 0
            for slot in range(size):
                row, label = due[np.uintp(batch + slot)], np.int32(found[np.uintp(slot)])
                changed[np.uintp(n_changed)], origins[np.uintp(n_changed)] = row, labels[row]
                n_changed += label != labels[row]
                labels[row] = label
                bound_gaps[row] = found[np.uintp(slot + TILE)]
                if found[np.uintp(slot + 2 * TILE)] > reach[np.uint32(label)]:
                    reach[np.uint32(label)] = found[np.uintp(slot + 2 * TILE)]
            for change in range(n_changed if duty != _NO_TOTALS else 0):
                mover = changed[change]
                add_row(rows, mover, weights[mover], labels[mover], sums, mass)
                if duty == _MOVE_ROWS:
                    add_row(rows, mover, -weights[mover], origins[change], sums, mass)
            n_moved += n_changed
        n_measured += n_due
        n_due = 0
    return n_moved, n_measured
