"""The pass over the rows of a Gaussian mixture: densities, responsibilities and their moments."""

from math import log, pi
from typing import NamedTuple

import numpy as np

from medoidal._data.rows import Statistics
from medoidal._distances.kernels.row_tiles import PITCH, TILE, aligned
from medoidal._kmeans.kernels.blocks import in_blocks
from medoidal._kmeans.kernels.part import Part
from medoidal._kmeans.kernels.softmath import (
    add_products,
    in_fours,
    multiply_in,
    next_tile,
    sum_blocks,
    write_columns,
)
from medoidal._mixture import wide_densities
from medoidal._runtime import simd
from medoidal._runtime.arrays import Array, Floats
from medoidal._runtime.jit import helper, kernel
from medoidal._runtime.scratch import simd_padded
from medoidal._runtime.simd import WIDTH, SimdVector
from medoidal._runtime.simd.elementary import exp2, log2

_NO_MOMENTS, _NO_SHARES = np.empty((0, 0, 0)), np.empty((0, 0))
_WIDEST_IN_LANES = 192


class Components(NamedTuple):
    """Gaussians, as the kernel takes them."""

    means: Floats
    factors: Floats  # Of the precisions: padded upper triangles, or diagonals as one line each.
    log_peaks: Floats  # Weight times density, at the mean.

    @classmethod
    def of(cls, weights: Floats, means: Floats, factors: Floats) -> "Components":
        """From a Cholesky factor of the precision for each component: a matrix or a diagonal."""
        n_components, n_features = means.shape
        is_full = factors.ndim == 3
        diagonals = np.diagonal(factors, axis1=1, axis2=2) if is_full else factors
        with np.errstate(divide="ignore"):
            log_peaks = np.log(weights) + np.log(diagonals).sum(axis=1)
        side = in_fours(n_features)
        padded = np.zeros((n_components, side if is_full else 1, side))
        padded[:, :n_features, :n_features] = factors if is_full else factors[:, None]
        means = np.array(means, np.float64, order="C")
        return cls(means, padded, log_peaks - n_features / 2 * log(2 * pi))

    @property
    def suit_blas(self) -> bool:
        """Whether the matrices are so large that BLAS multiplies by them faster than the kernel."""
        return self.factors.shape[1] > _WIDEST_IN_LANES

    def work(self, n_rows: int) -> float:
        """The work of a pass."""
        return 2 * n_rows * (self.factors.size + 64 * len(self.means))


def accumulate_moments(components: Components, part: Part) -> Statistics:
    """Each component's weight, first and second moments about its mean; and the log-likelihood."""
    n_components, n_features = components.means.shape
    is_full = components.factors.shape[1] > 1
    side = in_fours(n_features + 1)
    unwanted = np.empty(0), np.empty(0, np.intp), _NO_SHARES

    def add_block(start: int, stop: int, moments: Floats) -> float:
        return _expect(part.values, part.weights, *components, start, stop, moments, *unwanted)

    shape = n_components, side if is_full else 2, side
    if components.suit_blas:
        likelihood = wide_densities.add_moments(part, *components, moments := np.zeros(shape))
    else:
        work = components.work(part.n_rows)
        moments, likelihood = sum_blocks(add_block, part.n_rows, work, shape)
    first = moments[:, n_features if is_full else 0]
    second = moments[:, :n_features, :n_features] if is_full else moments[:, 1, :n_features]
    if is_full:
        second = np.tril(second) + np.tril(second, -1).mT
    return first[:, n_features], first[:, :n_features], second, likelihood


def evaluate(part: Part, components: Components, with_shares: bool) -> tuple[Floats, Array, Floats]:
    """Each row's log-density and likeliest component, and its responsibilities if asked for."""
    shares = np.empty((part.n_rows, len(components.means))) if with_shares else _NO_SHARES
    results = np.empty(part.n_rows), np.empty(part.n_rows, np.intp), shares

    def fill_block(start: int, stop: int) -> None:
        _expect(part.values, part.weights, *components, start, stop, _NO_MOMENTS, *results)

    if components.suit_blas:
        wide_densities.fill_results(part, *components, *results)
    else:
        in_blocks(fill_block, part.n_rows, components.work(part.n_rows))
    return results


@helper
def _centre(tile: Floats, size: int, mean: Floats, centred: Floats) -> None:
    for feature in range(len(mean)):
        for at in range(feature * PITCH, feature * PITCH + size, WIDTH):
            simd.store(centred, at, WIDTH, simd.load(tile, at, WIDTH) - mean[feature])


@helper
def _full_squares(centred: Floats, size: int, factor: Floats, line: Floats) -> None:
    """Squared Mahalanobis distances, four whitened features at a time."""
    zero = simd.filled(line, 0)
    for first in range(0, len(factor), 4):
        for slot in range(0, size, WIDTH):
            sums = (zero, zero, zero, zero)
            for feature in range(np.uintp(first + 4)):
                cells = (
                    factor[feature, np.uintp(first)],
                    factor[feature, np.uintp(first + 1)],
                    factor[feature, np.uintp(first + 2)],
                    factor[feature, np.uintp(first + 3)],
                )
                values = simd.load(centred, np.intp(feature) * PITCH + slot, WIDTH)
                sums = multiply_in(values, cells, sums)
            a, b, c, d = sums
            so_far = simd.load(line, slot, WIDTH) if first else zero
            simd.store(line, slot, WIDTH, so_far + a * a + b * b + c * c + d * d)


@helper
def _diagonal_squares(tile: Floats, size: int, mean: Floats, scales: Floats, line: Floats) -> None:
    for slot in range(0, size, WIDTH):
        squares = simd.filled(line, 0)
        for feature in range(len(mean)):
            gap = simd.load(tile, feature * PITCH + slot, WIDTH) - mean[feature]
            whitened = gap * scales[0, feature]
            squares = squares + whitened * whitened
        simd.store(line, slot, WIDTH, squares)


@helper
def _share_out(
    lines: Floats, slot: int, log_peaks: Floats, weight: SimdVector
) -> tuple[SimdVector, SimdVector]:
    """Turn sixteen rows' squares into weighted responsibilities. Return log-density and label."""
    highest, label = simd.filled(lines, -np.inf), simd.filled(lines, 0)
    for component in range(len(log_peaks)):
        at = component * PITCH + slot
        density = log_peaks[component] - 0.5 * simd.minimum(simd.load(lines, at, WIDTH), 1e300)
        simd.store(lines, at, WIDTH, density)
        label = simd.if_less(highest, density, float(component), label)
        highest = simd.maximum(density, highest)
    total = simd.filled(lines, 0)
    for at in range(slot, len(log_peaks) * PITCH, PITCH):
        share = exp2((simd.load(lines, at, WIDTH) - highest) * (1 / log(2)))
        simd.store(lines, at, WIDTH, share)
        total = total + share
    scale = weight / total
    for at in range(slot, len(log_peaks) * PITCH, PITCH):
        simd.store(lines, at, WIDTH, simd.load(lines, at, WIDTH) * scale)
    return highest + log2(total) * log(2), label


@helper
def _add_full(
    tile: Floats,
    size: int,
    mean: Floats,
    line: Floats,
    centred: Floats,
    scaled: Floats,
    out: Floats,
) -> None:
    """A last feature of ones makes the weight and the first moment part of the second."""
    for slot in range(0, size, WIDTH):
        share = simd.load(line, slot, WIDTH)
        for feature in range(len(mean)):
            gap = simd.load(tile, feature * PITCH + slot, WIDTH) - mean[feature]
            simd.store(centred, feature * PITCH + slot, WIDTH, gap)
            simd.store(scaled, feature * PITCH + slot, WIDTH, gap * share)
        simd.store(centred, len(mean) * PITCH + slot, WIDTH, simd.filled(tile, 1))
        simd.store(scaled, len(mean) * PITCH + slot, WIDTH, share)
    add_products(scaled, centred, size, True, out)


@helper
def _add_diagonal(tile: Floats, size: int, mean: Floats, line: Floats, out: Floats) -> None:
    for feature in range(len(mean)):
        first = second = simd.filled(out, 0)
        for slot in range(0, size, WIDTH):
            gap = simd.load(tile, feature * PITCH + slot, WIDTH) - mean[feature]
            scaled = gap * simd.load(line, slot, WIDTH)
            first, second = first + scaled, second + scaled * gap
        out[0, feature] += simd.total(first)
        out[1, feature] += simd.total(second)
    weight = simd.filled(out, 0)
    for slot in range(0, size, WIDTH):
        weight = weight + simd.load(line, slot, WIDTH)
    out[0, len(mean)] += simd.total(weight)


@kernel
def _expect(
    rows: Floats,
    weights: Floats,
    means: Floats,
    factors: Floats,
    log_peaks: Floats,
    start: int,
    stop: int,
    moments: Floats,
    densities: Floats,
    labels: Array,
    shares: Floats,
) -> float:
    """Return the weighted log-likelihood, and fill whichever of the last four arrays has room."""
    n_components, n_features = means.shape
    is_full = factors.shape[1] > 1
    cells = simd_padded(n_features + 1) * PITCH
    tile, lines = aligned(cells, weights, 0.0), aligned(n_components * PITCH, weights, 0.0)
    centred, scaled = aligned(cells, weights, 0.0), aligned(cells, weights, 0.0)
    found = aligned(WIDTH, weights, 0.0)
    likelihood = simd.filled(tile, 0)
    for first in range(start, stop, TILE):
        size = min(TILE, stop - first)
        next_tile(rows, first, size, tile)
        for component in range(n_components):
            mean, line = means[component], lines[component * PITCH :]
            if is_full:
                _centre(tile, size, mean, centred)
                _full_squares(centred, size, factors[component], line)
            else:
                _diagonal_squares(tile, size, mean, factors[component], line)
        for slot in range(0, size, WIDTH):
            weight = simd.load(weights, first + slot, size - slot)
            scale = weight if len(moments) else simd.filled(tile, 1)
            density, label = _share_out(lines, slot, log_peaks, scale)
            likelihood = likelihood + weight * density
            if len(labels):
                simd.store(densities, first + slot, size - slot, density)
                simd.store(found, 0, WIDTH, label)
                for lane in range(min(WIDTH, size - slot)):
                    labels[first + slot + lane] = found[lane]
        if len(shares):
            write_columns(lines, size, first, shares)
        for component in range(len(moments)):
            mean, line = means[component], lines[component * PITCH :]
            if is_full:
                _add_full(tile, size, mean, line, centred, scaled, moments[component])
            else:
                _add_diagonal(tile, size, mean, line, moments[component])
    return simd.total(likelihood)
