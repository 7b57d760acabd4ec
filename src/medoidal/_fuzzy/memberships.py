"""Rounds in which every row pulls on every centre: fuzzy c-means and k-harmonic means.

Let q be a row's least squared distance, r = q / (its squared distance to a centre), and S the sum
of r^a over the centres. In both methods its membership is r^a / S, its pull on the centre is
r^(a+1) q^b / S^c, and its loss is q^(b+1) / S^(c-1). Only the exponents differ.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from medoidal._data.rows import Rows, Statistics
from medoidal._distances.kernels.row_tiles import PITCH, TILE, aligned
from medoidal._kmeans.driver import IterativeMethod
from medoidal._kmeans.kernels.blocks import in_blocks
from medoidal._kmeans.kernels.far_sums import FAR
from medoidal._kmeans.kernels.part import Part
from medoidal._kmeans.kernels.softmath import (
    add_products,
    in_fours,
    next_tile,
    sum_blocks,
    write_columns,
)
from medoidal._runtime import simd
from medoidal._runtime.arrays import Floats
from medoidal._runtime.jit import helper, inlined, kernel
from medoidal._runtime.scratch import simd_padded
from medoidal._runtime.simd import WIDTH, SimdVector
from medoidal._runtime.simd.elementary import exp2, log2

_LEAST_SQUARE = 1e-160  # Stands for 0. Against the largest square, the ratio is still a float.
_LEAST_PULL = 5e-324  # Stands for 0, where the offsets are 0 too.
_NOTHING = np.empty((0, 0))


class Exponents(NamedTuple):
    """a, b and c of the formulas above."""

    of_ratio: float
    of_least: float
    of_sum: float


class SoftIteration(IterativeMethod):
    """Centres move to the mean of the rows, weighted by their pulls."""

    def __init__(
        self, rows: Rows, centres: Floats, exponents: Exponents, tol: float, spread: float
    ) -> None:
        super().__init__(rows)
        self.centres = np.array(centres, np.float64, order="C")
        self.loss = np.inf  # At the last centres that lowered it, in units of the variance.
        self._exponents = exponents
        self._unit = spread or 1.0  # Keeps high powers within range.
        self._shift_limit = tol * spread
        self._best = self._target = self.centres
        self._step = 1.0

    def accumulator(self) -> Callable[[Part], Statistics]:
        return partial(_accumulate_pulls, self.centres, self._exponents, self._unit)

    def update(self, statistics: Statistics) -> bool:
        totals, loss = statistics
        n_clusters, n_features = self.centres.shape
        self.rows.meter.count(self.rows.n_rows * n_clusters)
        if loss > self.loss * (1 + 1e-12):  # Full steps can overshoot for k-harmonic means.
            self._step /= 2
        else:
            offsets, pull = totals[:n_clusters, :n_features], totals[:n_clusters, n_features, None]
            self._best, self.loss = self.centres, loss
            self._target = self.centres + offsets / np.maximum(pull, _LEAST_PULL)
        way = self._target - self._best
        self.centres = self._best + self._step * way
        is_rounding = abs(way) <= 2.0**-51 * abs(self._best)
        return bool(np.square(way).sum() <= self._shift_limit or is_rounding.all())

    def finish(self, max_iter: int) -> tuple[Floats, float]:
        """Take the rounds. Return the best centres and their loss in the data's units."""
        self.run(max_iter)
        self.take_round()
        with np.errstate(over="ignore"):
            unit = np.float64(self._unit) ** self._exponents.of_least
            return self._best, self.loss * unit if self.loss else 0.0


def memberships(part: Part, centres: Floats, exponents: Exponents) -> Floats:
    """Each row's share in each cluster."""
    out = np.empty((part.n_rows, len(centres)))
    task = part.values, part.weights, centres.astype(np.float64), *exponents, 1.0

    def fill_block(start: int, stop: int) -> None:
        _pull(*task, start, stop, _NOTHING, out)

    in_blocks(fill_block, part.n_rows, _work(part, centres))
    return out


def _accumulate_pulls(centres: Floats, exponents: Exponents, unit: float, part: Part) -> Statistics:
    def add_block(start: int, stop: int, totals: Floats) -> float:
        task = part.values, part.weights, centres, *exponents, unit
        return _pull(*task, start, stop, totals, _NOTHING)

    shape = in_fours(len(centres)), in_fours(part.n_features + 1)
    return sum_blocks(add_block, part.n_rows, _work(part, centres), shape)


def _work(part: Part, centres: Floats) -> float:
    return 4 * part.n_rows * len(centres) * (part.n_features + 16)


@inlined
def _measure_lanes(tile: Floats, slot: int, centres: Floats, lines: Floats) -> SimdVector:
    """Write sixteen rows' squared distances to the centres' lines, and return the least."""
    n_centres, n_features = centres.shape
    least = simd.filled(tile, np.inf)
    for one in range(0, n_centres, 2):
        other = min(one + 1, n_centres - 1)
        first = second = simd.filled(tile, _LEAST_SQUARE)
        for feature in range(np.uintp(n_features)):
            values = simd.load(tile, np.intp(feature) * PITCH + slot, WIDTH)
            first_gap = values - centres[np.uintp(one), feature]
            second_gap = values - centres[np.uintp(other), feature]
            first, second = first + first_gap * first_gap, second + second_gap * second_gap
        simd.store(lines, one * PITCH + slot, WIDTH, first)
        simd.store(lines, other * PITCH + slot, WIDTH, second)
        least = simd.minimum(least, simd.minimum(first, second))
    return least


@helper
def _add_offsets(pulls: Floats, tile: Floats, size: int, centres: Floats, totals: Floats) -> None:
    """Slower than a product of the tiles, but as accurate far from the origin as near it."""
    n_centres, n_features = centres.shape
    for centre in range(n_centres):
        for feature in range(n_features + 1):
            origin = centres[centre, feature] if feature < n_features else 0.0
            total = simd.filled(tile, 0)
            for slot in range(0, size, WIDTH):
                offset = simd.load(tile, feature * PITCH + slot, WIDTH) - origin
                total = total + offset * simd.load(pulls, centre * PITCH + slot, WIDTH)
            totals[centre, feature] += simd.total(total)


@helper
def _add_as_offsets(sums: Floats, centres: Floats, totals: Floats) -> None:
    n_centres, n_features = centres.shape
    for centre in range(n_centres):
        pull = sums[centre, n_features]
        for feature in range(n_features):
            totals[centre, feature] += sums[centre, feature] - pull * centres[centre, feature]
        totals[centre, n_features] += pull


@helper
def _largest_square_length(centres: Floats) -> float:
    largest = 0.0
    for centre in centres:
        length = 0.0
        for cell in centre:
            length += cell * cell
        largest = max(largest, length)
    return largest


@kernel
def _pull(
    rows: Floats,
    weights: Floats,
    centres: Floats,
    of_ratio: float,
    of_least: float,
    of_sum: float,
    unit: float,
    start: int,
    stop: int,
    totals: Floats,
    out: Floats,
) -> float:
    """Write the memberships to `out`. If that is empty, return the loss, and give each centre's
    line of `totals` the rows' offsets from it times their pulls, followed by the pulls.
    """
    n_centres, n_features = centres.shape
    tile = aligned(simd_padded(n_features + 1) * PITCH, weights, 0.0)
    lines = aligned((n_centres + 3) * PITCH, weights, 0.0)
    logs = aligned(n_centres * WIDTH, weights, 0.0)
    loss = simd.filled(tile, 0)
    sums, far = np.zeros(totals.shape), FAR * _largest_square_length(centres)
    for first in range(start, stop, TILE):
        size, is_far = min(TILE, stop - first), False
        next_tile(rows, first, size, tile)
        for slot in range(0, size, WIDTH):
            least = _measure_lanes(tile, slot, centres, lines)
            is_far |= simd.at_most(least, far) != 0
            # Short loops let the processor overlap the long chains of different centres.
            for centre in range(n_centres):
                ratio = least / simd.load(lines, centre * PITCH + slot, WIDTH)
                simd.store(lines, centre * PITCH + slot, WIDTH, ratio)
                if of_ratio != 1:
                    simd.store(logs, centre * WIDTH, WIDTH, of_ratio * log2(ratio))
            total = simd.filled(tile, 0)
            for centre in range(n_centres):
                share = ratio = simd.load(lines, centre * PITCH + slot, WIDTH)
                if of_ratio != 1:
                    share = exp2(simd.load(logs, centre * WIDTH, WIDTH))
                total = total + share
                simd.store(
                    lines, centre * PITCH + slot, WIDTH, share if len(out) else share * ratio
                )
            factor = 1.0 / total
            if not len(out):
                power = of_least * log2(least * (1 / unit)) - of_sum * log2(total)
                weight = simd.load(weights, first + slot, size - slot)
                factor = weight * exp2(simd.minimum(power, 600.0))
                loss = loss + factor * least * total
            for centre in range(n_centres):
                at = centre * PITCH + slot
                simd.store(lines, at, WIDTH, simd.load(lines, at, WIDTH) * factor)
            simd.store(tile, n_features * PITCH + slot, WIDTH, simd.filled(tile, 1))
        if len(out):
            write_columns(lines, size, first, out)
        elif is_far:
            _add_offsets(lines, tile, size, centres, totals)
        else:
            add_products(lines, tile, size, False, sums)
    if not len(out):
        _add_as_offsets(sums, centres, totals)
    return simd.total(loss)
