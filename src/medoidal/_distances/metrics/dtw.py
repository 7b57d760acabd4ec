"""Dynamic time warping between series of any lengths, with one channel or several."""

from typing import Any

import numpy as np

from medoidal._distances.base import Metric
from medoidal._distances.blocks import Tiles
from medoidal._distances.inputs import check_flag
from medoidal._distances.kernels.panels import fill_panels, line, set_line
from medoidal._distances.metrics.dtw_inputs import (
    check_steps_come_first,
    joined_series,
    read_series,
)
from medoidal._distances.ragged import Ragged
from medoidal._distances.traits import NUMBER_COLUMNS
from medoidal._runtime import simd
from medoidal._runtime.arrays import Floats, Indices
from medoidal._runtime.checks import check_count
from medoidal._runtime.jit import helper, inlined, kernel
from medoidal._runtime.simd import WIDTH, SimdVector

_STAGING_COST = 1  # Copying series is linear, and aligning them quadratic.


class DynamicTimeWarping(Metric):
    """The root of the least sum of squared differences over all alignments of two series.

    With a `band`, step i may only meet the steps from i - band to i + band. The band widens by the
    difference in length, so that an alignment always exists. Steps with a missing value are left
    out. A series is (steps, channels), or with `channels_first` (channels, steps).
    """

    name = "dtw"
    tabular = False
    column_kinds = NUMBER_COLUMNS | {"series"}
    column_scale = "raw"

    def __init__(self, band: int | None = None, channels_first: bool | None = None) -> None:
        if band is not None:
            check_count("band", band, least=0)
        check_flag("channels_first", channels_first)
        self.band = None if band is None else int(band)
        self.channels_first = channels_first

    def fit(self, X: Any) -> Ragged:
        arrays = read_series(X)
        if self.channels_first is None:
            check_steps_come_first(arrays)
        series = joined_series(arrays, bool(self.channels_first))
        self.n_channels = series.arrays[0].shape[1]
        return series

    def prepare(self, X: Any) -> Ragged:
        series = joined_series(read_series(X), bool(self.channels_first))
        if (n_channels := series.arrays[0].shape[1]) != self.n_channels:
            raise ValueError(
                f"Expected series of {self.n_channels} channels, not {n_channels}. Their axes "
                "must be in the same order as in fit."
            )
        return series

    def fill(self, left: Ragged, right: Ragged, tiles: Tiles, out: Floats) -> None:
        band = self._reach(max(left.longest, right.longest))
        _fill_warped(left.for_kernel(), right.for_kernel(), tuple(tiles), out, band)

    def nanoseconds(self, items: Ragged) -> float:
        width = min(2 * self._reach(items.longest) + 1, items.mean_length)
        return 5 + items.mean_length * width * (1 + self.n_channels) / 16

    def state(self) -> dict[str, Any]:
        # The medoids alone may leave the axes in doubt where the training rows did not.
        return {"params": {"band": self.band, "channels_first": bool(self.channels_first)}}

    def _reach(self, longest: int) -> int:
        return longest if self.band is None else min(self.band, longest)


@helper
def _stage(series: tuple[Indices, Floats], indices: Indices, band: int) -> tuple[Any, ...]:
    """The series side by side, their lengths, and room for one row of the table of costs."""
    bounds, values = series
    lengths = np.empty(WIDTH)
    shortest, longest = len(values), 0
    for lane in range(WIDTH):
        index = indices[min(lane, len(indices) - 1)]
        lengths[lane] = length = bounds[index, 1] - bounds[index, 0]
        shortest, longest = min(shortest, length), max(longest, length)
    steps = np.zeros((longest, values.shape[1], WIDTH))
    for lane in range(len(indices)):
        start = bounds[indices[lane], 0]
        for step in range(int(lengths[lane])):
            for channel in range(values.shape[1]):
                steps[step, channel, lane] = values[start + step, channel]
    return steps, lengths, shortest, np.empty((longest + 1, WIDTH))


@inlined
def _warp(
    series: tuple[Indices, Floats], index: int, panel: tuple[Any, ...], band: int
) -> SimdVector:
    bounds, values = series
    steps, lengths, shortest, costs = panel
    longest, n_channels = len(steps), values.shape[1]
    start, length = bounds[index, 0], bounds[index, 1] - bounds[index, 0]
    far = simd.filled(costs, np.inf)
    behind = band + simd.maximum(length - line(lengths, 0), 0.0)
    ahead = band + simd.maximum(line(lengths, 0) - length, 0.0)
    bands_differ = shortest < longest and band < max(length, longest)

    # Line j + 1 of `costs` is the cost of aligning all steps so far with the others' up to j.
    for other in range(longest + 1):
        set_line(costs, other, far)
    for step in range(length):
        first = max(step - band - max(length - shortest, 0), 0)
        stop = min(step + band + max(longest - length, 0) + 1, longest)
        diagonal, beside = line(costs, first) if step > 0 else simd.filled(costs, 0), far
        value = values[start + step, 0]
        for other in range(first, stop):
            difference = line(steps, other * n_channels) - value
            cost = difference * difference
            for channel in range(1, n_channels):
                difference = line(steps, other * n_channels + channel)
                difference = difference - values[start + step, channel]
                cost = cost + difference * difference
            if bands_differ:
                cost = simd.if_less(behind, step - other, far, cost)
                cost = simd.if_less(ahead, other - step, far, cost)
            above = line(costs, other + 1)
            beside = cost + simd.minimum(simd.minimum(above, diagonal), beside)
            set_line(costs, other + 1, beside)
            diagonal = above

    for lane in range(WIDTH):
        costs[0, lane] = costs[int(lengths[lane]), lane]
    return simd.sqrt(line(costs, 0))


@kernel
def _fill_warped(left: Any, right: Any, tiles: Any, out: Floats, band: int) -> None:
    fill_panels(_stage, _STAGING_COST, _warp, left, right, tiles, out, band)
