"""Frame means: tile an image in squares, and let their distinct means be the centres."""

from typing import Any, NamedTuple

import numpy as np

from medoidal._distances.metrics.vectors import as_table
from medoidal._runtime.arrays import Array, Floats
from medoidal._runtime.checks import check_count, check_number

_FRAMES = (300, 150, 100, 50, 30, 10, 5)
_FRAMES_PER_SIDE = 8
_TOLERANCE = 0.15  # Of the range of the image's values, in each channel.


class Pixels(NamedTuple):
    """An image as a table with a row for each pixel."""

    table: Array
    height: int
    width: int


def read_pixels(image: Any) -> Pixels:
    """Check an array of shape (height, width) or (height, width, channels)."""
    shape = np.shape(image)
    if len(shape) not in (2, 3) or 0 in shape:
        raise ValueError(
            "Frame means need an image: an array of shape (height, width) or "
            f"(height, width, channels), not {shape}."
        )
    table, _ = as_table(np.asarray(image).reshape(shape[0] * shape[1], -1))
    return Pixels(table, shape[0], shape[1])


def frame_means(image: Any, frame: int | None = None, tolerance: float | None = None) -> Floats:
    """Starting centres for an image's pixels, darkest first. Their number is k.

    Parameters
    ----------
    image : array of shape (height, width) or (height, width, channels)
    frame : int, optional
        The side of a frame in pixels. By default, the largest of 300, 150, 100, 50, 30, 10 and 5
        that fits eight times along each side. Partial frames at the edges count too.
    tolerance : float, optional
        Means within this Euclidean distance, in the image's units, count as one. By default it is
        15% of the range of the image's values in each channel. With 0, only equal means merge.

    Returns
    -------
    ndarray of shape (k, channels)
    """
    table, height, width = read_pixels(image)
    if frame is None:
        fitting = (side for side in _FRAMES if side * _FRAMES_PER_SIDE <= min(height, width))
        frame = next(fitting, _FRAMES[-1])
    check_count("frame", frame)
    if tolerance is None:
        tolerance = _TOLERANCE * (float(table.max()) - float(table.min())) * table.shape[1] ** 0.5
    check_number("tolerance", tolerance, 0)

    cells, lefts = table.reshape(height, width, -1), np.arange(0, width, frame)
    widths = np.diff(lefts, append=width)[:, None]
    means = [
        np.add.reduceat(cells[top : top + frame].mean(axis=0, dtype=np.float64), lefts) / widths
        for top in range(0, height, frame)
    ]
    centres = _distinct(np.concatenate(means), tolerance)
    return centres[np.argsort(centres.sum(axis=1), kind="stable")]


def _distinct(means: Floats, tolerance: float) -> Floats:
    """Go up through the means. Each that is left absorbs those within the tolerance of it."""
    left = np.unique(means, axis=0)
    if tolerance == 0:
        return left
    left = left[np.argsort(left.sum(axis=1), kind="stable")]
    centres = []
    while len(left):
        is_near = np.linalg.norm(left - left[0], axis=1) <= tolerance
        centres.append(left[is_near].mean(axis=0))
        left = left[~is_near]
    return np.array(centres)
