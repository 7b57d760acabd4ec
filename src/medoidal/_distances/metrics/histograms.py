"""Metric histograms: an image's grey levels as a short broken line, and the area between two."""

from typing import Any

import numpy as np

from medoidal._distances.base import Metric, fill_pairs
from medoidal._distances.blocks import Tiles
from medoidal._distances.inputs import item_list
from medoidal._distances.ragged import Ragged
from medoidal._runtime.arrays import Array, Floats, Indices
from medoidal._runtime.checks import check_count
from medoidal._runtime.jit import inlined, kernel

_LEVELS = 256


def metric_histogram(
    image: Any, *, threshold: float = 0.01, tolerance: float = 0.02, max_points: int = 32
) -> Floats:
    """The control points that `metric="metric-histogram"` takes for one image.

    The histogram of 256 grey levels is divided by its tallest bin. Near-empty bins are dropped and
    the gaps closed, so that a brighter copy of the image gives the same line. Points are then
    added where the line strays furthest from the bins.

    Parameters
    ----------
    image : Pillow image, or array of shape (height, width) or (height, width, 3 or 4)
        Integers run from 0 to 255 (in uint16, to 65535), and floats from 0 to 1.
    threshold : float, default=0.01
        Bins no taller than this share of the tallest are dropped. From 0, and under 1.
    tolerance : float, default=0.02
        How far the line may stray from a bin, as a share of the tallest.
    max_points : int, default=32
        The most points to keep, even if the line then strays further. At least 2.

    Returns
    -------
    ndarray of shape (n_points, 2)
        Each point's position and height.

    Examples
    --------
    >>> from medoidal import metric_histogram
    >>> metric_histogram([[10, 20], [20, 30]]).tolist()
    [[0.0, 0.5], [1.0, 1.0], [2.0, 0.5]]
    """
    check_count("max_points", max_points, least=2)
    if not (0 <= threshold < 1 and tolerance >= 0):
        raise ValueError(
            f"threshold must be at least 0 and under 1, and tolerance at least 0, not {threshold} "
            f"and {tolerance}."
        )
    counts = np.bincount(_grey_levels(image).ravel(), minlength=_LEVELS)
    heights = counts[counts > threshold * counts.max()] / counts.max()
    if len(heights) == 1:
        heights = np.ones(2)  # A lone bin keeps its width, and so its area.
    positions = np.arange(len(heights))
    kept = np.isin(positions, [0, len(heights) - 1])
    for _ in range(max_points - 2):
        errors = np.abs(heights - np.interp(positions, positions[kept], heights[kept]))
        if errors.max() <= tolerance:
            break
        kept[errors.argmax()] = True
    return np.column_stack([positions[kept], heights[kept]])


def _grey_levels(image: Any) -> Array:
    from PIL import Image

    if isinstance(image, Image.Image) and not image.mode.startswith(("I", "F")):
        image = image.convert("L")
    pixels = np.asarray(image)
    if pixels.size == 0 or pixels.ndim < 2 or pixels.shape[2:] not in [(), (3,), (4,)]:
        raise ValueError(f"Expected a grey, RGB or RGBA image, not shape {pixels.shape}.")
    white = 1 if pixels.dtype.kind in "bf" else 65535 if pixels.dtype == np.uint16 else 255
    if not 0 <= pixels.min() <= pixels.max() <= white:
        raise ValueError(
            f"An image of {pixels.dtype} must run from 0 to {white}, not from {pixels.min()} to "
            f"{pixels.max()}."
        )
    if pixels.dtype != np.uint8:
        pixels = np.rint(pixels * (255 / white)).astype(np.uint8)
    return pixels if pixels.ndim == 2 else np.asarray(Image.fromarray(pixels).convert("L"))


class MetricHistogram(Metric):
    """The area between two broken lines. The shorter counts as zero past its end."""

    name = "metric-histogram"
    tabular = False
    triangle_power = 1

    def prepare(self, X: Any) -> Ragged:
        curves = [np.asarray(item, np.float64) for item in item_list(X)]
        for row, points in enumerate(curves):
            if not (
                points.shape[1:] == (2,)
                and len(points) >= 2
                and np.isfinite(points).all()
                and points[0, 0] == 0
                and (points[1:, 0] > points[:-1, 0]).all()
            ):
                raise ValueError(
                    f"Item {row} of X must be two or more finite (position, height) points, with "
                    "positions that rise from 0. Make them from an image with "
                    "medoidal.metric_histogram."
                )
        return Ragged.joined([_pieces(points) for points in curves])

    def fill(self, left: Ragged, right: Ragged, tiles: Tiles, out: Floats) -> None:
        _fill_areas(left.for_kernel(), right.for_kernel(), tuple(tiles), out)

    def nanoseconds(self, items: Ragged) -> float:
        return 12 * items.mean_length


def _pieces(points: Floats) -> Floats:
    """Each straight piece as (start, stop, first height, slope). The last is zero and endless."""
    positions, heights = points.T
    pieces = np.zeros((len(points), 4))
    pieces[:, 0], pieces[:-1, 1], pieces[-1, 1] = positions, positions[1:], np.inf
    pieces[:-1, 2], pieces[:-1, 3] = heights[:-1], np.diff(heights) / np.diff(positions)
    return pieces


@inlined
def _height(pieces: Floats, piece: int, position: float) -> float:
    return pieces[piece, 2] + pieces[piece, 3] * (position - pieces[piece, 0])


@inlined
def _area(
    left: tuple[Indices, Floats], row: int, right: tuple[Indices, Floats], column: int, state: None
) -> float:
    (left_bounds, own), (right_bounds, other) = left, right
    a, b = left_bounds[row, 0], right_bounds[column, 0]
    start = area = 0.0
    while min(own[a, 1], other[b, 1]) < np.inf:
        stop = min(own[a, 1], other[b, 1])
        before = _height(own, a, start) - _height(other, b, start)
        after = _height(own, a, stop) - _height(other, b, stop)
        # A trapezium, less what the two triangles lack of it if the lines cross.
        gaps = abs(before) + abs(after)
        area += (stop - start) * (gaps / 2 + min(before * after, 0.0) / max(gaps, 1e-300))
        a, b = a + (own[a, 1] == stop), b + (other[b, 1] == stop)
        start = stop
    return area


@kernel
def _fill_areas(left: Any, right: Any, tiles: Any, out: Floats) -> None:
    fill_pairs(_area, left, right, tiles, out, None)
