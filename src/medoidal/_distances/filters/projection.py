"""A filter for wide rows: their distance along the main axes is no more than their distance."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from medoidal._distances.filters import Filter
from medoidal._runtime.arrays import Floats, Indices
from medoidal._runtime.passes import row_blocks, run_pass

_FEWEST_FEATURES = 32  # Narrower rows are measured as fast as they are filtered.
_N_AXES = (13, 21, 29, 45, 61, 93, 125)  # With three more numbers, they fill whole vectors.
_SAMPLE_SIZE = 2048  # The pairs of its half show shares down to one in a million.
_PAIR_COST = 30  # Of measuring a feature of a lone pair, in features of a matrix product.
_BLOCK_ROWS = 2048  # The products of a task's rows with so many stay in the processor's cache.
_ROUNDING = 1e-3  # Of a squared distance that the metric sums in float32.
_CANCELLED = 3e-5  # Of the squared lengths: what a product of 128 float32 terms can lose.
_TINY = 1e-30


def projection_filter(left: Floats, right: Floats, length: float) -> Filter | None:
    """Passes the rows that may be within a Euclidean distance of `length`."""
    if right.shape[1] < _FEWEST_FEATURES or len(right) <= 2 * _N_AXES[-1]:
        return None
    # In this unit no square overflows float32, unless a row is far from all columns.
    unit = max(float(right.max()), -float(right.min()), length) or 1.0
    limit = (length / unit) ** 2 * (1 + _ROUNDING) + _TINY
    sample = right[:: len(right) // _SAMPLE_SIZE + 1] / np.float64(unit)
    origin = sample.mean(axis=0)
    axes = _main_axes(sample - origin, limit)

    def projected(rows: Floats) -> Floats:
        return _coordinates(rows / np.float64(unit) - origin, axes)

    blocks = row_blocks(len(right), _BLOCK_ROWS)
    panels = run_pass(lambda block: _column_factors(projected(right[block])), blocks)

    def survivors(rows: Indices) -> Indices:
        found = []
        with np.errstate(over="ignore", invalid="ignore"):
            factors = _row_factors(projected(left[rows]))
            for block, panel in zip(blocks, panels, strict=True):
                lines, places = np.divmod(np.flatnonzero(factors @ panel <= limit), panel.shape[1])
                found.append(lines * len(right) + block.start + places)
        return np.concatenate(found)

    return Filter(survivors, len(axes) / 50)


def _main_axes(sample: Floats, limit: float) -> Floats:
    """As many as make filtering and then measuring the sample's pairs cheapest."""
    # Rows spread far more along axes that were fitted to them, so other rows judge the axes.
    fitted, held_out, n_features = sample[::2], sample[1::2], sample.shape[1]
    axes = randomized_svd(fitted, min(_N_AXES[-1], n_features // 2), n_iter=2, random_state=0)[2]

    def cost(n_axes: int) -> float:
        points = _coordinates(held_out, axes[:n_axes])
        n_passed = np.count_nonzero(_row_factors(points) @ _column_factors(points) <= limit)
        return n_axes + _PAIR_COST * n_features * n_passed / len(held_out) ** 2

    return axes[: min((count for count in _N_AXES if count <= len(axes)), key=cost)]


def _coordinates(rows: Floats, axes: Floats) -> Floats:
    """Along the axes, and last the distance from the space that they span."""
    along = rows @ axes.T
    rest = np.vecdot(rows, rows) - np.vecdot(along, along)
    return np.column_stack([along, np.sqrt(np.maximum(rest, 0))])


def _row_factors(points: Floats) -> Floats:
    """Their product with `_column_factors` is the squared distance, or a little less."""
    squares = (1 - _CANCELLED) * np.vecdot(points, points)
    return np.column_stack([points, squares, np.ones(len(points))]).astype(np.float32)


def _column_factors(points: Floats) -> Floats:
    squares = (1 - _CANCELLED) * np.vecdot(points, points)
    return np.vstack([-2 * points.T, np.ones(len(points)), squares]).astype(np.float32, order="C")
