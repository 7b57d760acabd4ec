"""Reading time series: the order of their axes, and their gaps."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

from medoidal._data.missing import as_float64, unmasked
from medoidal._distances.inputs import as_frame, is_number_array, item_list, single_column
from medoidal._distances.metrics.vectors import check_magnitude
from medoidal._distances.ragged import Ragged
from medoidal._runtime.arrays import Floats

_BOTH_ORDERS = (
    'For (channels, steps), as aeon and sktime have it, pass metric_params={"channels_first": '
    "True}. For (steps, channels), as tslearn has it, pass False."
)


def read_series(X: Any) -> list[Floats]:
    """Each series as an array of one or two axes, with NaN for what is missing."""
    if (frame := as_frame(X)) is not None:
        if len(frame.columns) == 1 and np.ndim(item_list(single_column(X))[0]):
            X = single_column(X)  # Each cell holds a whole series.
        else:
            X = check_array(X, dtype=np.float64, ensure_all_finite=False)
    if is_number_array(X) and X.ndim in (2, 3) and X.size:
        return list(as_float64(np.asarray(unmasked(X))))
    return [_one_series(row, item) for row, item in enumerate(item_list(X))]


def _one_series(row: int, item: Any) -> Floats:
    try:
        steps = as_float64(np.asarray(unmasked(item)))
    except (TypeError, ValueError) as error:
        raise ValueError(f"Series {row} is not an array of numbers: {error}") from None
    if steps.ndim not in (1, 2) or steps.size == 0:
        raise ValueError(
            f"Series {row} has shape {steps.shape}. Each must be (steps,) or (steps, channels), "
            "with at least one value."
        )
    return steps


def check_steps_come_first(arrays: list[Floats]) -> None:
    """Ask for the order of the axes where the second looks more like time than the first.

    Only time can differ in length from one series to the next. Otherwise it is usually the longer.
    """
    shapes = {array.shape for array in arrays if array.ndim == 2}
    if len({length for length, _ in shapes}) == 1 and (widest := max(shapes))[1] > widest[0]:
        raise ValueError(
            f"A series of shape {widest} would have more channels than steps. {_BOTH_ORDERS}"
        )


def joined_series(arrays: list[Floats], channels_first: bool) -> Ragged:
    """The series as (steps, channels), without the steps that lack a value."""
    series = [(array.T if channels_first else array) for array in arrays]
    series = [steps.reshape(len(steps), -1) for steps in series]
    for row, steps in enumerate(series):
        if steps.shape[1] != series[0].shape[1]:
            raise ValueError(
                f"Series 0 has {series[0].shape[1]} channels, and series {row} has "
                f"{steps.shape[1]}. {_BOTH_ORDERS}"
            )
    joined = Ragged.joined(series)
    if not np.isfinite(joined.arrays[0]).all():
        joined = _without_gaps(joined)
    check_magnitude(max(-joined.arrays[0].min(), joined.arrays[0].max()))
    return joined


def _without_gaps(series: Ragged) -> Ragged:
    (steps,) = series.arrays
    if (is_infinite := np.isinf(steps).any(axis=1)).any():
        row, step = series.locate(int(is_infinite.argmax()))
        raise ValueError(f"Series {row} contains infinity at step {step}.")
    is_whole = ~np.isnan(steps).any(axis=1)
    lengths = np.add.reduceat(is_whole, series.bounds[:, 0], dtype=np.intp)
    if not lengths.all():
        raise ValueError(
            f"Series {lengths.argmin()} has a missing value (NaN) at every step. Drop that series."
        )
    return Ragged.from_lengths(lengths, steps[is_whole])
