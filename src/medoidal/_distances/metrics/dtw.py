"""Dynamic time warping between series of any lengths, with one channel or several."""

from dataclasses import replace
from typing import Any

import numpy as np

from medoidal._distances.base import Metric
from medoidal._distances.blocks import Tiles
from medoidal._distances.inputs import check_flag
from medoidal._distances.kernels.panels import fill_panels, line, set_line, zeroed_lines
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
from medoidal._runtime.scratch import aligned_empty
from medoidal._runtime.simd import WIDTH, SimdVector

_STAGING_COST = 1  # Copying series is linear, and aligning them quadratic.
_LARGEST_ROUNDED = 1e14  # A billion squared differences of such values fit in float32.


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
    caches_pairs = True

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
        return (
            5 + items.mean_length * width * (1 + self.n_channels) * items.arrays[0].itemsize / 256
        )

    def dtype(self, left: Ragged, right: Ragged) -> np.dtype[Any]:
        return left.arrays[0].dtype

    def rounded(self, items: Ragged) -> Ragged:
        (steps,) = items.arrays
        if max(-steps.min(), steps.max()) > _LARGEST_ROUNDED:
            return items
        return replace(items, arrays=[steps.astype(np.float32)])

    def state(self) -> dict[str, Any]:
        # The medoids alone may leave the axes in doubt where the training rows did not.
        return {"params": {"band": self.band, "channels_first": bool(self.channels_first)}}

    def _reach(self, longest: int) -> int:
        return longest if self.band is None else min(self.band, longest)


@helper
def _stage(series: tuple[Indices, Floats], indices: Indices, band: int) -> tuple[Any, ...]:
    """The series side by side, their lengths, and room for one row of the table of costs."""
    bounds, values = series
    lengths, n_channels = np.empty(WIDTH, values.dtype), values.shape[1]
    shortest, longest = len(values), 0
    for lane in range(WIDTH):
        index = indices[min(lane, len(indices) - 1)]
        lengths[lane] = length = bounds[index, 1] - bounds[index, 0]
        shortest, longest = min(shortest, length), max(longest, length)
    steps = zeroed_lines(longest * n_channels, lengths)
    for lane in range(len(indices)):
        own = values[bounds[indices[lane], 0] : bounds[indices[lane], 1]].ravel()
        for position in range(len(own)):
            steps[np.uintp(position * WIDTH + lane)] = own[position]
    return steps, lengths, shortest, longest, aligned_empty((longest + 1) * WIDTH, lengths)


@inlined
def _cell(
    pair: tuple[Any, ...], step: int, other: int, before: SimdVector, at_edge: bool
) -> SimdVector:
    """The cost of aligning up to `step` with up to `other`, given the cheapest way there."""
    own, steps, n_channels, (most_behind, most_ahead, bands_differ, behind, ahead) = pair
    far, cost = simd.filled(steps, np.inf), before
    if at_edge and (step < 0 or step - other > most_behind or other - step > most_ahead):
        return far
    for channel in range(n_channels):
        difference = line(steps, other * n_channels + channel) - own[np.uintp(step), channel]
        cost = cost + difference * difference
    if at_edge and bands_differ:
        cost = simd.if_less(behind, step - other, far, cost)
        cost = simd.if_less(ahead, other - step, far, cost)
    return cost


@inlined
def _column(
    pair: tuple[Any, ...], step: int, other: int, last: Any, above: SimdVector, at_edge: bool
) -> tuple[SimdVector, ...]:
    """The cell `above` and the four below it, from the same five of the last column."""
    least = simd.minimum
    first = _cell(pair, step, other, least(least(last[0], above), last[1]), at_edge)
    second = _cell(pair, step + 1, other, least(least(last[1], last[2]), first), at_edge)
    third = _cell(pair, step + 2, other, least(least(last[2], last[3]), second), at_edge)
    fourth = _cell(pair, step + 3, other, least(least(last[3], last[4]), third), at_edge)
    return above, first, second, third, fourth


@inlined
def _align(own: Floats, panel: tuple[Any, ...], band: int, n_channels: int) -> None:
    """Leave in line j + 1 of the costs that of aligning all of `own` with the others up to j."""
    steps, lengths, shortest, longest, costs = panel
    length, far, zero = len(own), simd.filled(costs, np.inf), simd.filled(costs, 0)
    behind = band + simd.maximum(length - line(lengths, 0), 0.0)
    ahead = band + simd.maximum(line(lengths, 0) - length, 0.0)
    most_behind, most_ahead = band + max(length - shortest, 0), band + max(longest - length, 0)
    least_behind, least_ahead = int(simd.least(behind)), int(simd.least(ahead))
    pair = own, steps, n_channels, (most_behind, most_ahead, shortest < longest, behind, ahead)

    for other in range(longest + 1):
        set_line(costs, other, far)
    # A cell must wait for the one beside it, so four rows advance together. Steps below 0 fill up
    # the first four, and every alignment starts from the cell (-1, -1).
    for step in range(-(-length % 4), length, 4):
        start = max(step - most_behind, 0)
        cells = (
            zero if step == 0 else line(costs, start),
            zero if step == -1 else far,
            zero if step == -2 else far,
            zero if step == -3 else far,
            far,
        )
        for other in range(start, min(step + 4 + most_ahead, longest)):
            if step >= 0 and step + 3 - least_behind <= other <= step + least_ahead:
                cells = _column(pair, step, other, cells, line(costs, other + 1), False)
            else:
                cells = _column(pair, step, other, cells, line(costs, other + 1), True)
            set_line(costs, other + 1, cells[4])


@inlined
def _warp(
    series: tuple[Indices, Floats], index: int, panel: tuple[Any, ...], band: int
) -> SimdVector:
    bounds, values = series
    own, lengths, costs = values[bounds[index, 0] : bounds[index, 1]], panel[1], panel[-1]
    if own.shape[1] == 1:  # As a constant, it compiles to a loop with no loop inside.
        _align(own, panel, band, 1)
    else:
        _align(own, panel, band, own.shape[1])
    for lane in range(WIDTH):
        costs[lane] = costs[int(lengths[lane]) * WIDTH + lane]
    return simd.sqrt(line(costs, 0))


@kernel
def _fill_warped(left: Any, right: Any, tiles: Any, out: Floats, band: int) -> None:
    fill_panels(_stage, _STAGING_COST, _warp, left, right, tiles, out, band)
