"""Sparse rows: each lane holds one centre.

A square is the centre's squared length plus x(x - 2c) for each stored cell. That cancels, so it is
summed in float64 whatever the dtype, and taken again by `far_square` if too few digits are left.
"""

from functools import cached_property, partial
from typing import Any

import numpy as np

from medoidal._distances.kernels.row_tiles import aligned
from medoidal._kmeans.kernels.blocks import in_blocks
from medoidal._kmeans.kernels.far_squares import CANCELLED, Cells, far_square
from medoidal._kmeans.kernels.far_sums import correct_sparse
from medoidal._kmeans.kernels.hamerly import loosen_bounds
from medoidal._kmeans.kernels.part import Assignment, Part, rounding_margin
from medoidal._runtime import simd
from medoidal._runtime.arrays import Array, Floats, Indices, read_only
from medoidal._runtime.jit import inlined, kernel
from medoidal._runtime.scratch import aligned_empty
from medoidal._runtime.simd import WIDTH, SimdVector

_CELL_WORK = 16  # A scattered product takes as long as this many dense ones,
_LONE_CELL_WORK = 64  # and this many if it has no others in its SIMD vector.

Panel = tuple[Floats, Floats, Floats]  # The centres, the same transposed, their squared lengths.


class SparsePart(Part):
    """Rows in a CSR matrix with sorted columns and no repeats."""

    def __init__(self, values: Any, weights: Floats) -> None:
        super().__init__(values, weights)
        self.cells: Cells = (
            read_only(np.ascontiguousarray(values.data)),
            read_only(np.ascontiguousarray(values.indices, np.int32).view(np.uint32)),
            values.indptr.astype(np.intp),
        )

    def panel(self, centres: Floats) -> Panel:
        """The centres as the kernels read them."""
        transposed, used = _empty_panel(centres), self._used_columns
        work = len(centres) * len(used) * _CELL_WORK

        def copy_block(start: int, stop: int) -> None:
            _transpose(centres, used[start:stop], transposed)

        in_blocks(copy_block, len(used), work)
        return centres, transposed, _lengths(centres)

    @cached_property
    def _used_columns(self) -> Indices:
        if self.values.nnz < self.n_features:
            return np.unique(self.values.indices).astype(np.intp)
        return np.arange(self.n_features)

    def distance_work(self) -> float:
        return _CELL_WORK * (self.values.nnz / self.n_rows + 1)

    def points(self, picked: Indices) -> Floats:
        return self.values[picked].toarray()

    def squares(self, centres: Floats, root: bool = False) -> Floats:
        out = np.empty((self.n_rows, len(centres)), self.dtype)
        panel = self.panel(centres)
        work = _work(self, centres)
        in_blocks(lambda start, stop: _fill(self.cells, panel, start, stop, out), len(out), work)
        return np.sqrt(out, out=out) if root else out

    def nearest(self, centres: Floats) -> Array:
        assignment = self.bounded(len(centres))
        assignment.relabel(self, centres, np.zeros(len(centres)))
        return assignment.labels

    def measure(self, centres: Floats, labels: Array) -> float:
        self.errors = np.empty(self.n_rows, self.dtype)
        task = self.cells, self.weights, centres, _lengths(centres), labels, self.errors
        return sum(
            in_blocks(partial(_measure, *task), self.n_rows, self.values.nnz * _LONE_CELL_WORK)
        )

    def move(
        self,
        moved: Indices,
        before: Array,
        after: Array,
        weights: Floats,
        sums: Floats,
        mass: Floats,
    ) -> None:
        # Threads share out the clusters, so that each sum takes its rows in their order.
        work = len(moved) * self.values.nnz / self.n_rows * _LONE_CELL_WORK
        task = self.cells, weights, moved, before, after, sums, mass
        in_blocks(partial(_move, *task), len(mass), work)

    def correct_sums(self, labels: Array, weights: Floats, sums: Floats, mass: Floats) -> None:
        if self.dtype.itemsize == 8:
            correct_sparse(self.cells, weights, labels, sums, mass)

    def bounded(self, n_clusters: int) -> Assignment:
        return _Hamerly(self, n_clusters)


class _Hamerly(Assignment):
    """Hamerly's bounds, loosened by every centre. Measuring between long centres does not pay."""

    def __init__(self, part: Part, n_clusters: int) -> None:
        super().__init__(part, n_clusters)
        self._bound_gaps = np.zeros(part.n_rows)

    def relabel(self, part: Part, centres: Floats, drift: Floats) -> int:
        assert isinstance(part, SparsePart)
        fastest = drift.argmax()
        others = np.full(len(drift), drift[fastest])
        others[fastest] = np.delete(drift, fastest).max(initial=0)
        loosening = (drift + others) * (1 + 4 * rounding_margin(centres))
        panel = part.panel(centres)

        def scan_block(start: int, stop: int) -> int:
            return _scan(part.cells, panel, start, stop, loosening, self.labels, self._bound_gaps)

        return sum(in_blocks(scan_block, part.n_rows, _work(part, centres))) * len(centres)


def _work(part: Part, centres: Floats) -> float:
    return part.n_rows * max(len(centres), WIDTH) * part.distance_work()


@kernel
def _empty_panel(centres: Floats) -> Floats:
    return aligned_empty(centres.size, centres)


@kernel
def _transpose(centres: Floats, features: Indices, panel: Floats) -> None:
    """Each sixteen centres feature by feature. Only the given features are filled in."""
    n_centres, n_features = centres.shape
    for first in range(0, n_centres, WIDTH):
        corner, width = first * n_features, min(WIDTH, n_centres - first)
        for feature in features:
            for lane in range(width):
                value = centres[np.uintp(first + lane), np.uintp(feature)]
                panel[np.uintp(corner + feature * width + lane)] = value


@kernel
def _lengths(centres: Floats) -> Floats:
    """Squared lengths, four centres at a time."""
    lengths, last = np.empty(len(centres)), len(centres) - 1
    for a in range(0, len(centres), 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        sum_a = sum_b = sum_c = sum_d = 0.0
        for feature in range(centres.shape[1]):
            sum_a += np.float64(centres[a, feature]) * centres[a, feature]
            sum_b += np.float64(centres[b, feature]) * centres[b, feature]
            sum_c += np.float64(centres[c, feature]) * centres[c, feature]
            sum_d += np.float64(centres[d, feature]) * centres[d, feature]
        lengths[a], lengths[b], lengths[c], lengths[d] = sum_a, sum_b, sum_c, sum_d
    return lengths


@inlined
def _squares(cells: Cells, row: int, panel: Panel, first: int, known: Floats) -> SimdVector:
    """From a row to sixteen centres; infinite past the last."""
    values, columns, starts = cells
    centres, transposed, lengths = panel
    corner, width = first * centres.shape[1], min(WIDTH, len(lengths) - first)
    total = simd.filled(lengths, 0)
    for cell in range(np.uintp(starts[row]), np.uintp(starts[row + 1])):
        others = simd.widen(simd.load(transposed, corner + np.intp(columns[cell]) * width, width))
        value = np.float64(values[cell])
        total = total + value * (value - 2.0 * others)
    length, numbers = simd.load(lengths, first, width), simd.numbered(total)
    squares = simd.if_less(numbers, float(width), total + length, np.inf)
    cancelled = simd.at_most(squares - length * CANCELLED, 0.0)
    while cancelled:
        lane = simd.lowest_bit(cancelled)
        cancelled &= cancelled - 1
        square = far_square(cells, row, centres, first + lane, known)
        squares = simd.if_less(abs(numbers - float(lane)), 0.5, square, squares)
    return squares


@kernel
def _fill(cells: Cells, panel: Panel, start: int, stop: int, out: Floats) -> None:
    n_centres = out.shape[1]
    known = np.zeros((n_centres, 2))
    for first in range(0, n_centres, WIDTH):
        for row in range(start, stop):
            squares = _squares(cells, row, panel, first, known)
            simd.store(out, row * n_centres + first, n_centres - first, simd.convert(out, squares))


@kernel
def _scan(
    cells: Cells,
    panel: Panel,
    start: int,
    stop: int,
    loosening: Floats,
    labels: Array,
    bound_gaps: Floats,
) -> int:
    """One chunk of centres at a time, so that the cells of its common columns stay in the cache."""
    lengths, known = panel[2], np.zeros((len(loosening), 2))
    due = np.empty(stop - start + 1, np.intp)
    n_due = loosen_bounds(bound_gaps, loosening, labels, start, stop, due, 0)
    best, second = aligned(n_due, lengths, np.inf), aligned(n_due, lengths, np.inf)
    for first in range(0, len(loosening), WIDTH):
        for at in range(n_due):
            squares = _squares(cells, due[at], panel, first, known)
            least = simd.least(squares)
            lane = simd.lowest_bit(simd.at_most(squares, least))
            itself = abs(simd.numbered(squares) - float(lane))
            runner_up = simd.least(simd.if_less(itself, 0.5, np.inf, squares))
            second[at] = min(second[at], runner_up, max(best[at], least))
            if least < best[at]:
                best[at], labels[due[at]] = least, first + lane
    for at in range(n_due):
        # An expanded square is off by a few hundred of float64's roundings at most.
        noise = 2.0**-44 * (lengths[labels[due[at]]] + second[at])
        bound_gaps[due[at]] = np.sqrt(second[at] - noise) - np.sqrt(best[at] + noise)
    return n_due


@kernel
def _measure(
    cells: Cells,
    weights: Floats,
    centres: Floats,
    lengths: Floats,
    labels: Array,
    errors: Floats,
    start: int,
    stop: int,
) -> float:
    values, columns, starts = cells
    known = np.zeros((len(centres), 2))
    total = 0.0
    for row in range(start, stop):
        label, error = np.uint32(labels[row]), 0.0
        for cell in range(np.uintp(starts[row]), np.uintp(starts[row + 1])):
            value = np.float64(values[cell])
            error += value * (value - 2.0 * centres[label, columns[cell]])
        error += lengths[label]
        if error < CANCELLED * lengths[label]:
            error = far_square(cells, row, centres, int(np.intp(label)), known)
        errors[row] = error
        total += weights[row] * errors[row]
    return total


@kernel
def _move(
    cells: Cells,
    weights: Floats,
    moved: Indices,
    before: Array,
    after: Array,
    sums: Floats,
    mass: Floats,
    first: int,
    stop: int,
) -> None:
    values, columns, starts = cells
    for row in moved:
        for label, weight in ((before[row], -weights[row]), (after[row], weights[row])):
            if first <= label < stop:
                mass[label] += weight
                for cell in range(np.uintp(starts[row]), np.uintp(starts[row + 1])):
                    sums[np.uint32(label), columns[cell]] += weight * values[cell]
