"""Elkan's bounds, which skip single distances of wide rows."""

import numpy as np

from medoidal._distances.kernels.row_tiles import aligned
from medoidal._kmeans.kernels.blocks import in_blocks
from medoidal._kmeans.kernels.dense import MEMORY_WORK
from medoidal._kmeans.kernels.int16_filter import Int16Centres, int16_centres
from medoidal._kmeans.kernels.part import Assignment, Part, rounding_margin
from medoidal._kmeans.kernels.wide_tiles import (
    HEIGHT,
    copy_row,
    measure_listed,
    nearest_in_line,
    padded,
    rank_tile,
)
from medoidal._runtime import simd
from medoidal._runtime.arrays import Array, Floats
from medoidal._runtime.jit import inlined, kernel
from medoidal._runtime.scratch import simd_padded
from medoidal._runtime.simd import WIDTH

_LOOSENED_ROWS = 256  # Rows whose bounds are loosened together, and still cached when read.
_BOUNDS_PER_FEATURE = 3  # Bounds take at most this many times the memory of the rows.


class Elkan(Assignment):
    """An upper bound on each row's own distance, and a lower bound for each group of others.

    Of g groups, centre c is in number c % g. It is alone there unless that takes too much memory.
    """

    def __init__(self, part: Part, n_clusters: int) -> None:
        super().__init__(part, n_clusters)
        self.sums = aligned(self.sums.size, self.mass, 0.0).reshape(self.sums.shape)
        group_size = -(-n_clusters // (_BOUNDS_PER_FEATURE * part.n_features))
        n_groups = -(-n_clusters // (group_size * WIDTH)) * WIDTH
        self._upper = np.full(part.n_rows, np.inf, part.dtype)
        self._lower = np.empty((part.n_rows, n_groups), part.dtype)
        self._drift = np.zeros(group_size * n_groups, part.dtype)
        self._n_distances = part.n_rows * n_clusters

    def relabel(self, part: Part, centres: Floats, drift: Floats) -> int:
        margin = rounding_margin(centres)
        self._drift[: len(drift)] = drift
        rounded = int16_centres(centres, self._n_distances // len(centres))
        moves = padded(centres), rounded, len(centres), self._drift, margin

        def follow_block(start: int, stop: int) -> int:
            return _follow(part.values, start, stop, *moves, self.labels, self._upper, self._lower)

        work = MEMORY_WORK * self._lower.size + 4 * self._n_distances * part.n_features
        self._n_distances = sum(in_blocks(follow_block, part.n_rows, work))
        return self._n_distances


@inlined
def _loosen(lower: Floats, row: int, group_drift: Floats, bound: float) -> bool:
    """Lower a row's bounds by the drift, and say whether any fails to exceed `bound`."""
    least = simd.filled(lower, np.inf)
    for group in range(0, len(group_drift), WIDTH):
        at = row * len(group_drift) + group
        shrunk = simd.load(lower, at, WIDTH) * (1 - 2.0**-22)  # Outweighs rounding.
        bounds = shrunk - simd.load(group_drift, group, WIDTH)
        simd.store(lower, at, WIDTH, bounds)
        least = simd.minimum(bounds, least)
    return simd.at_most(least, bound) != 0


@inlined
def _list_rivals(
    lower: Floats, row: int, bound: float, n_centres: int, listed: Array, limit: int
) -> int:
    """After the row's own centre, list those that may be as near. Give up past `limit`."""
    n_groups = lower.shape[1]
    count = 1
    for first in range(0, n_groups, WIDTH):
        failed = simd.at_most(simd.load(lower, row * n_groups + first, WIDTH), bound)
        while failed and count <= limit:
            group = first + simd.lowest_bit(failed)
            failed &= failed - 1
            centre = group
            while centre < n_centres:
                listed[count] = centre
                count += centre != listed[0]
                centre += n_groups
    return count


@inlined
def _settle_listed(
    squares: Floats, listed: Array, count: int, margin: float, lower: Floats, row: int
) -> int:
    """Return the nearest listed centre's position, and set the bounds of the others."""
    best = 0
    for at in range(1, count):
        lower[row, np.uint32(listed[at]) % np.uint32(lower.shape[1])] = np.inf
        tied = squares[at] == squares[best] and listed[at] < listed[best]
        if squares[at] < squares[best] or tied:
            best = at
    for at in range(count):
        if at != best:
            group = np.uint32(listed[at]) % np.uint32(lower.shape[1])
            lower[row, group] = min(lower[row, group], np.sqrt(squares[at]) * (1 - margin))
    return best


@inlined
def _settle_all(
    squares: Floats, corner: int, margin: float, lower: Floats, row: int
) -> tuple[int, float]:
    """Return the nearest of all centres and its square, and set every bound."""
    n_groups, pitch = lower.shape[1], len(squares) // HEIGHT
    label, best = nearest_in_line(squares, corner)
    squares[corner + label] = np.inf
    for group in range(0, n_groups, WIDTH):
        least = simd.filled(squares, np.inf)
        centre = group
        while centre < pitch:
            least = simd.minimum(simd.load(squares, corner + centre, WIDTH), least)
            centre += n_groups
        simd.store(lower, row * n_groups + group, WIDTH, simd.sqrt(least) * (1 - margin))
    return label, best


@kernel
def _follow(
    rows: Floats,
    start: int,
    stop: int,
    panel: Floats,
    rounded: Int16Centres | None,
    n_centres: int,
    drift: Floats,
    margin: float,
    labels: Array,
    upper: Floats,
    lower: Floats,
) -> int:
    """A row with many rivals waits in the tile, where distances cost a part of listed ones."""
    stride, pitch = simd_padded(rows.shape[1]), len(drift)
    # A listed distance costs about four in a tile, or eight under the int16 filter.
    limit = max(n_centres // (4 if rounded is None else 8), 8)
    tile, tile_squares = (
        aligned(HEIGHT * stride, panel, 0.0),
        aligned(HEIGHT * pitch, panel, np.inf),
    )
    squares = aligned(pitch + 4, panel, 0.0)
    listed, waiting = np.empty(pitch + 2, np.intp), np.empty(HEIGHT, np.intp)
    due, group_drift = np.empty(_LOOSENED_ROWS, np.intp), aligned(lower.shape[1], panel, 0.0)
    for centre in range(n_centres):
        group = np.uint32(centre) % np.uint32(len(group_drift))
        group_drift[group] = max(group_drift[group], drift[centre] * (1 + 4 * margin))
    n_waiting = n_distances = 0
    for first in range(start, stop, _LOOSENED_ROWS):
        n_due = 0
        for row in range(first, min(first + _LOOSENED_ROWS, stop)):
            upper[row] = upper[row] * (1 + 2.0**-22) + drift[labels[row]] * (1 + 4 * margin)
            due[n_due] = row
            n_due += upper[row] == np.inf or _loosen(lower, row, group_drift, upper[row])
        for position in range(n_due + 1):
            if position < n_due:
                row = due[position]
                copy_row(rows, row, tile, n_waiting * stride)
                count = limit + 1
                if upper[row] < np.inf:
                    values = tile[n_waiting * stride :]
                    upcoming = due[min(position + 2, n_due - 1)]
                    listed[0] = labels[row]
                    count = _list_rivals(lower, row, upper[row], n_centres, listed, 4)
                    if count > 4:  # The row's own distance may rule some of them out.
                        measure_listed(values, listed, 1, panel, squares, rows, upcoming)
                        upper[row] = np.sqrt(squares[0]) * (1 + margin)
                        count = _list_rivals(lower, row, upper[row], n_centres, listed, limit)
                    if 1 < count <= limit:
                        measure_listed(values, listed, count, panel, squares, rows, upcoming)
                        best = _settle_listed(squares, listed, count, margin, lower, row)
                        labels[row], upper[row] = (
                            listed[best],
                            np.sqrt(squares[best]) * (1 + margin),
                        )
                waiting[n_waiting] = row
                n_waiting += count > limit
                n_distances += n_centres if count > limit else count
            if n_waiting == HEIGHT or (position == n_due and first + _LOOSENED_ROWS >= stop):
                rank_tile(tile, n_waiting, panel, rounded, tile_squares, rows, row + 1)
                for slot in range(n_waiting):
                    row = waiting[slot]
                    labels[row], square = _settle_all(
                        tile_squares, slot * pitch, margin, lower, row
                    )
                    upper[row] = np.sqrt(square) * (1 + margin)
                n_waiting = 0
    return n_distances
