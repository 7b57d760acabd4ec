"""Dynamic time warping between series of any lengths, with one channel or several."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

from medoidal.distances.blocks import Tiles
from medoidal.distances.inputs import as_frame, item_list
from medoidal.distances.panels import fill_panels, line, set_line
from medoidal.distances.ragged import Ragged, RaggedMetric
from medoidal.distances.vectors import check_magnitude
from medoidal.runtime import lanes
from medoidal.runtime.arrays import Floats, Indices
from medoidal.runtime.checks import check_count
from medoidal.runtime.jit import helper, inlined, kernel
from medoidal.runtime.lanes import WIDTH, Lanes

_STAGING_COST = 1


class DynamicTimeWarping(RaggedMetric):
    """The root of the least sum of squared differences over all alignments of two series.

    With a `band`, step i may only meet the steps from i - band to i + band. The band widens by the
    difference in length, so that an alignment always exists.
    """

    def __init__(self, band: int | None = None) -> None:
        if band is not None:
            check_count("band", band, least=0)
        self.band = None if band is None else int(band)

    def fit(self, X: Any) -> Ragged:
        series = _as_series(X)
        self.n_channels = series.arrays[0].shape[1]
        return series

    def prepare(self, X: Any) -> Ragged:
        series = _as_series(X)
        if (n_channels := series.arrays[0].shape[1]) != self.n_channels:
            raise ValueError(f"Expected series of {self.n_channels} channels, not {n_channels}.")
        return series

    def fill(self, left: Ragged, right: Ragged, tiles: Tiles, out: Floats) -> None:
        band = self._reach(max(left.longest, right.longest))
        _fill_warped(left.for_kernel(), right.for_kernel(), tuple(tiles), out, band)

    def nanoseconds(self, items: Ragged) -> float:
        width = min(2 * self._reach(items.longest) + 1, items.mean_length)
        return 5 + items.mean_length * width * (1 + self.n_channels) / 16

    def _reach(self, longest: int) -> int:
        return longest if self.band is None else min(self.band, longest)


def _as_series(X: Any) -> Ragged:
    """Each series as (steps, channels), without the NaN that pads its end."""
    if as_frame(X) is not None:
        X = check_array(X, dtype=np.float64, ensure_all_finite=False)
    series = [_one_series(row, item) for row, item in enumerate(item_list(X))]
    for row, steps in enumerate(series):
        if steps.shape[1] != series[0].shape[1]:
            raise ValueError(
                f"Series 0 has {series[0].shape[1]} channels, and series {row} has "
                f"{steps.shape[1]}. The shape of a series must be (steps, channels)."
            )
    joined = Ragged.joined(series)
    if not (finite := np.isfinite(joined.arrays[0]).all(axis=1)).all():
        row, step = joined.locate(int(finite.argmin()))
        raise ValueError(
            f"Series {row} contains NaN or infinity at step {step}. NaN may only pad the end."
        )
    check_magnitude(max(-joined.arrays[0].min(), joined.arrays[0].max()))
    return joined


def _one_series(row: int, item: Any) -> Floats:
    try:
        steps = np.asarray(item, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Series {row} is not an array of numbers: {error}") from None
    if steps.ndim not in (1, 2) or steps.size == 0:
        raise ValueError(
            f"Series {row} has shape {steps.shape}. Each must be (steps,) or (steps, channels), "
            "with at least one value."
        )
    steps = steps.reshape(len(steps), -1)
    if np.isnan(steps[-1, 0]):
        n_padded = np.isnan(steps[::-1]).all(axis=1).argmin()
        return steps[: len(steps) - n_padded]
    return steps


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
def _warp(series: tuple[Indices, Floats], index: int, panel: tuple[Any, ...], band: int) -> Lanes:
    bounds, values = series
    steps, lengths, shortest, costs = panel
    longest, n_channels = len(steps), values.shape[1]
    start, length = bounds[index, 0], bounds[index, 1] - bounds[index, 0]
    far = lanes.filled(costs, np.inf)
    behind = band + lanes.maximum(length - line(lengths, 0), 0.0)
    ahead = band + lanes.maximum(line(lengths, 0) - length, 0.0)
    bands_differ = shortest < longest and band < max(length, longest)

    # Line j + 1 of `costs` is the cost of aligning all steps so far with the others' up to j.
    for other in range(longest + 1):
        set_line(costs, other, far)
    for step in range(length):
        first = max(step - band - max(length - shortest, 0), 0)
        stop = min(step + band + max(longest - length, 0) + 1, longest)
        diagonal, beside = line(costs, first) if step > 0 else lanes.filled(costs, 0), far
        value = values[start + step, 0]
        for other in range(first, stop):
            difference = line(steps, other * n_channels) - value
            cost = difference * difference
            for channel in range(1, n_channels):
                difference = line(steps, other * n_channels + channel)
                difference = difference - values[start + step, channel]
                cost = cost + difference * difference
            if bands_differ:
                cost = lanes.if_less(behind, step - other, far, cost)
                cost = lanes.if_less(ahead, other - step, far, cost)
            above = line(costs, other + 1)
            beside = cost + lanes.minimum(lanes.minimum(above, diagonal), beside)
            set_line(costs, other + 1, beside)
            diagonal = above

    for lane in range(WIDTH):
        costs[0, lane] = costs[int(lengths[lane]), lane]
    return lanes.sqrt(line(costs, 0))


@kernel
def _fill_warped(left: Any, right: Any, tiles: Any, out: Floats, band: int) -> None:
    fill_panels(_stage, _STAGING_COST, _warp, left, right, tiles, out, band)
