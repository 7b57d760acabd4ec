"""The columns' own units, which keep a mixture from depending on those that they were given in."""

from functools import partial
from typing import NamedTuple

import numpy as np

from medoidal._data.rows import Rows, Statistics
from medoidal._kmeans.kernels.blocks import in_blocks
from medoidal._kmeans.kernels.dense import MEMORY_WORK
from medoidal._kmeans.kernels.part import Part
from medoidal._kmeans.parts import sampled
from medoidal._runtime import simd
from medoidal._runtime.arrays import Floats, read_only
from medoidal._runtime.jit import kernel
from medoidal._runtime.simd import WIDTH

_STRIP = 64  # Rows that stay in the cache while their columns are summed.
_GAUSSIAN_KURTOSIS = 3
_SAMPLE_ROWS = 256  # Enough for a median and for the gaps between groups, and quick to sort.
_WIDEST_STEP = 16  # Times the median step between sorted values. Chance all but never makes one.
_FEWEST_STEPS = 20  # Among fewer, chance makes any shape.
_FLATTEST_PEAK = 0.8  # Kurtosis - skew² - 1 of a uniform column.
_LEAST_SHARE = 0.1  # A column then outweighs a hundred others, but does not drown them.


class Units(NamedTuple):
    """Each column's mean and variance, and the length that counts as 1 when a start is sought."""

    means: Floats
    variances: Floats  # 1 for a constant column.
    lengths: Floats

    @classmethod
    def of(cls, rows: Rows, shared: bool, seeks_groups: bool = True) -> "Units":
        """Measure the columns. If their unit is `shared`, they all get the mean variance.

        To seek groups, a column that shows some counts for more than columns of noise beside it.
        """
        ordered = np.sort(sampled(rows, _SAMPLE_ROWS, np.random.default_rng(0)).source, axis=0)
        origin = ordered[len(ordered) // 2].astype(np.float64)
        mean, second, third, fourth = rows.total(partial(_sum_part, origin))[0] / rows.weight
        variances = np.maximum(second - mean**2, 0)
        fourth = np.maximum(fourth - mean * (4 * third - mean * (6 * second - 3 * mean**2)), 0)
        third = third - mean * (3 * second - 2 * mean**2)
        if shared:
            variances[:], fourth[:] = variances.mean(), 0
        variances[variances == 0] = 1
        # By its deviation alone, a column that is rarely set would draw centres to a few rows.
        lengths = np.sqrt(np.maximum(variances, np.sqrt(fourth / _GAUSSIAN_KURTOSIS)))
        if seeks_groups and not shared:
            lengths *= _share_within_groups(ordered, variances, third, fourth)
        return cls(origin + mean, variances, lengths)

    def standardised(self, values: Floats) -> Floats:
        """Rows in these units, with the same dtype."""
        out, scales = np.empty(values.shape, values.dtype), 1 / self.lengths
        task = read_only(np.ascontiguousarray(values)), self.means, scales, out
        in_blocks(partial(_standardise, *task), len(out), out.size * MEMORY_WORK)
        return out

    def restored(self, values: Floats) -> Floats:
        """Rows in the given units again."""
        return self.means + values * self.lengths


def _share_within_groups(ordered: Floats, second: Floats, third: Floats, fourth: Floats) -> Floats:
    """About how much of each column's spread lies within groups, from a sample and the moments.

    Groups far apart leave gaps in the sample. Two that touch bring kurtosis - skew² - 1 below that
    of any one peak. A column of few values, such as a year, does both without groups, and gets 1.
    """
    tail = len(ordered) // 20
    steps = np.diff(ordered[tail : len(ordered) - tail], axis=0)
    if len(steps) < _FEWEST_STEPS:
        return np.ones(len(second))
    usual = np.partition(steps, len(steps) // 2, axis=0)[len(steps) // 2]
    with np.errstate(all="ignore"):
        without_gaps = np.minimum(steps, _WIDEST_STEP * usual).sum(axis=0) / steps.sum(axis=0)
        peak = (fourth / second**2 - (third / second**1.5) ** 2 - 1) / _FLATTEST_PEAK
        shares = np.fmin(without_gaps, np.sqrt(peak))
    return np.where(usual > 0, np.maximum(shares, _LEAST_SHARE), 1)


def _sum_part(origin: Floats, part: Part) -> Statistics:
    sum_block = partial(_sum_powers, part.values, part.weights, origin)
    return (sum(in_blocks(sum_block, part.n_rows, part.values.size * MEMORY_WORK)),)


@kernel
def _sum_powers(rows: Floats, weights: Floats, origin: Floats, start: int, stop: int) -> Floats:
    n_features = rows.shape[1]
    sums = np.zeros((4, n_features))
    for strip in range(start, stop, _STRIP):
        for feature in range(0, n_features, WIDTH):
            left = n_features - feature
            centre = simd.load(origin, feature, left)
            first = second = third = fourth = simd.filled(sums, 0)
            for row in range(strip, min(strip + _STRIP, stop)):
                gap = simd.widen(simd.load(rows, row * n_features + feature, left)) - centre
                weighted, square = gap * weights[row], gap * gap
                first, second = first + weighted, second + weighted * gap
                third, fourth = third + weighted * square, fourth + (weighted * gap) * square
            for line, total in enumerate((first, second, third, fourth)):
                at = line * n_features + feature
                simd.store(sums, at, left, simd.load(sums, at, left) + total)
    return sums


@kernel
def _standardise(
    rows: Floats, means: Floats, scales: Floats, out: Floats, start: int, stop: int
) -> None:
    for row in range(np.uintp(start), np.uintp(stop)):
        for feature in range(np.uintp(len(means))):
            out[row, feature] = (rows[row, feature] - means[feature]) * scales[feature]
