"""What dense rows share, however many columns they have."""

from functools import partial

import numpy as np

from medoidal._kmeans.kernels.blocks import in_blocks
from medoidal._kmeans.kernels.far_sums import correct_dense
from medoidal._kmeans.kernels.part import Part
from medoidal._runtime import simd
from medoidal._runtime.arrays import Array, Floats, Indices, read_only
from medoidal._runtime.jit import inlined, kernel
from medoidal._runtime.simd import WIDTH
from medoidal._runtime.simd.prefetch import prefetch

MEMORY_WORK = 16  # Fetching a cell from memory takes as long as this many products.


class DensePart(Part):
    """Rows in a C-ordered array. `nearest` sets their `errors` too, as they come free."""

    def __init__(self, values: Floats, weights: Floats) -> None:
        super().__init__(read_only(values), weights)

    def distance_work(self) -> float:
        return self.n_features + 8  # Storing or ranking a distance costs about 8 products.

    def points(self, picked: Indices) -> Floats:
        return self.values[picked]

    def measure(self, centres: Floats, labels: Array) -> float:
        self.errors = errors = np.empty(self.n_rows, self.dtype)

        def measure_block(start: int, stop: int) -> float:
            return _measure(self.values, self.weights, centres, labels, start, stop, errors)

        work = self.n_rows * max(self.n_features, WIDTH) * MEMORY_WORK
        return sum(in_blocks(measure_block, self.n_rows, work))

    def measure_nearest(self, centres: Floats) -> tuple[Array, float]:
        return self.nearest(centres), self.total_error()

    def total_error(self) -> float:
        """The weighted sum of `errors`."""
        return float(np.einsum("i,i", self.weights, self.errors))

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
        work = len(moved) * self.n_features * MEMORY_WORK if self.n_features >= 4 * WIDTH else 0
        task = self.values, weights, moved, before, after, sums, mass
        in_blocks(partial(_move, *task), len(mass), work)

    def correct_sums(self, labels: Array, weights: Floats, sums: Floats, mass: Floats) -> None:
        if self.dtype.itemsize == 8:
            correct_dense(self.values, weights, labels, sums, mass)


@kernel
def _measure(
    rows: Floats,
    weights: Floats,
    centres: Floats,
    labels: Array,
    start: int,
    stop: int,
    errors: Floats,
) -> float:
    n_features = rows.shape[1]
    total = 0.0
    for row in range(start, stop):
        squares = simd.filled(rows, 0)
        for feature in range(0, n_features, WIDTH):
            left = n_features - feature
            values = simd.load(rows, row * n_features + feature, left)
            gap = values - simd.load(centres, labels[row] * n_features + feature, left)
            squares = squares + gap * gap
        errors[row] = error = simd.total(squares)
        total += weights[row] * error
    return total


@inlined
def add_row(rows: Floats, row: int, weight: float, label: int, sums: Floats, mass: Floats) -> None:
    """Add a weighted row to a cluster's totals."""
    n_features = rows.shape[1]
    whole = n_features - n_features % WIDTH
    for feature in range(0, whole, WIDTH):
        at = label * n_features + feature
        values = simd.widen(simd.load(rows, row * n_features + feature, WIDTH))
        simd.store(sums, at, WIDTH, simd.load(sums, at, WIDTH) + values * weight)
    for feature in range(np.uintp(whole), np.uintp(n_features)):
        sums[np.uintp(label), feature] += weight * rows[np.uintp(row), feature]
    mass[np.uintp(label)] += weight


@kernel
def _move(
    rows: Floats,
    weights: Floats,
    moved: Indices,
    before: Array,
    after: Array,
    sums: Floats,
    mass: Floats,
    first: int,
    stop: int,
) -> None:
    for position in range(len(moved)):
        row, upcoming = moved[position], moved[min(position + 2, len(moved) - 1)]
        if first <= before[upcoming] < stop or first <= after[upcoming] < stop:
            for feature in range(0, min(rows.shape[1], 16 * WIDTH), WIDTH):
                prefetch(rows, upcoming * rows.shape[1] + feature)
        if first <= before[row] < stop:
            add_row(rows, row, -weights[row], before[row], sums, mass)
        if first <= after[row] < stop:
            add_row(rows, row, weights[row], after[row], sums, mass)
