"""Dense rows of many columns: lanes run along a row, and Elkan's bounds skip single distances.

Distances are summed from differences, in one order whichever routine asks. So they are accurate
far from the origin, and bounds never change a label.
"""

from functools import partial

import numpy as np

from medoidal.means.dense import MEMORY_WORK, DensePart
from medoidal.means.part import Assignment, Part, in_blocks, rounding_margin
from medoidal.means.tiles import Four, aligned, load_four, totals_of_four, whole_lanes
from medoidal.runtime import lanes
from medoidal.runtime.arrays import Array, Floats
from medoidal.runtime.jit import helper, inlined, kernel
from medoidal.runtime.lanes import WIDTH, Lanes
from medoidal.runtime.prefetch import prefetch

_TILE = 64  # Rows that are measured against every centre together.
_SIFT = 256  # Rows whose bounds are loosened together.
_BOUNDS_PER_FEATURE = 3  # Bounds take at most this many times the memory of the rows.


class WidePart(DensePart):
    """Rows that are long enough to fill the lanes."""

    def squares(self, centres: Floats, root: bool = False) -> Floats:
        out = np.empty((self.n_rows, len(centres)), self.dtype)
        panel = _padded(centres)

        def fill_block(start: int, stop: int) -> None:
            _fill(self.values, panel, start, out[start:stop])
            if root:
                np.sqrt(out[start:stop], out=out[start:stop])

        in_blocks(fill_block, self.n_rows, self.values.size * (len(centres) + MEMORY_WORK))
        return out

    def nearest(self, centres: Floats) -> Array:
        labels, errors = np.empty(self.n_rows, np.int32), np.empty(self.n_rows, self.dtype)
        label_block = partial(_label, self.values, _padded(centres), labels, errors)
        in_blocks(label_block, self.n_rows, self.values.size * (len(centres) + MEMORY_WORK))
        self.errors = errors
        return labels

    def bounded(self, n_clusters: int) -> Assignment:
        return _Elkan(self, n_clusters)


class _Elkan(Assignment):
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
        moves = _padded(centres), len(centres), self._drift, margin

        def follow_block(start: int, stop: int) -> int:
            return _follow(part.values, start, stop, *moves, self.labels, self._upper, self._lower)

        work = MEMORY_WORK * self._lower.size + 4 * self._n_distances * part.n_features
        self._n_distances = sum(in_blocks(follow_block, part.n_rows, work))
        return self._n_distances


@inlined
def _copy_row(rows: Floats, row: int, tile: Floats, at: int) -> None:
    n_features = rows.shape[1]
    for feature in range(0, n_features, WIDTH):
        values = lanes.load(rows, row * n_features + feature, n_features - feature)
        lanes.store(tile, at + feature, WIDTH, values)


@kernel
def _padded(centres: Floats) -> Floats:
    """Flat, aligned centres in whole lanes, made up to a multiple of four by infinite ones."""
    stride = whole_lanes(centres.shape[1])
    panel = aligned(-(-len(centres) // 4) * 4 * stride, centres, np.inf)
    for centre in range(len(centres)):
        _copy_row(centres, centre, panel, centre * stride)
    return panel


@inlined
def _square_in(values: Lanes, centres: Four, sums: Four) -> Four:
    a, b, c, d = values - centres[0], values - centres[1], values - centres[2], values - centres[3]
    return sums[0] + a * a, sums[1] + b * b, sums[2] + c * c, sums[3] + d * d


@helper
def _measure_tile(
    tile: Floats, size: int, panel: Floats, squares: Floats, rows: Floats, upcoming: int
) -> None:
    """Every square for a tile's first rows: four centres by as many rows as the registers hold.

    Meanwhile the rows from `upcoming` on are fetched, as they are likely to be next.
    """
    stride, pitch = whole_lanes(rows.shape[1]), len(squares) // _TILE
    zero, height = lanes.filled(tile, 0), max(lanes.registers(tile) // 8, 1)
    for centre in range(0, len(panel) // stride, 4):
        at = centre * stride
        starts = (at, at + stride, at + 2 * stride, at + 3 * stride)
        for slot in range(0, size, height):
            a = b = c = d = (zero, zero, zero, zero)
            ahead = (upcoming + slot + centre // 4 % height) * rows.shape[1]
            for feature in range(0, stride, WIDTH):
                prefetch(rows, ahead + feature)
                centres, cell = load_four(panel, starts, feature), slot * stride + feature
                a = _square_in(lanes.load(tile, cell, WIDTH), centres, a)
                if height > 1:
                    b = _square_in(lanes.load(tile, cell + stride, WIDTH), centres, b)
                if height > 2:
                    c = _square_in(lanes.load(tile, cell + 2 * stride, WIDTH), centres, c)
                    d = _square_in(lanes.load(tile, cell + 3 * stride, WIDTH), centres, d)
            lanes.store(squares, slot * pitch + centre, 4, totals_of_four(a))
            if height > 1:
                lanes.store(squares, (slot + 1) * pitch + centre, 4, totals_of_four(b))
            if height > 2:
                lanes.store(squares, (slot + 2) * pitch + centre, 4, totals_of_four(c))
                lanes.store(squares, (slot + 3) * pitch + centre, 4, totals_of_four(d))


@inlined
def _measure_listed(
    row: Floats,
    listed: Array,
    count: int,
    panel: Floats,
    squares: Floats,
    rows: Floats,
    upcoming: int,
) -> None:
    """The squares from one padded row to the first listed centres. Meanwhile a row is fetched."""
    stride = whole_lanes(rows.shape[1])
    zero = lanes.filled(row, 0)
    for at in range(0, count, 4):
        starts = (
            listed[at] * stride,
            listed[min(at + 1, count - 1)] * stride,
            listed[min(at + 2, count - 1)] * stride,
            listed[min(at + 3, count - 1)] * stride,
        )
        sums = (zero, zero, zero, zero)
        for feature in range(0, stride, WIDTH):
            prefetch(rows, upcoming * rows.shape[1] + feature)
            values = lanes.load(row, feature, WIDTH)
            sums = _square_in(values, load_four(panel, starts, feature), sums)
        lanes.store(squares, at, 4, totals_of_four(sums))


@kernel
def _fill(rows: Floats, panel: Floats, start: int, out: Floats) -> None:
    n_rows, n_centres = out.shape
    stride, pitch = whole_lanes(rows.shape[1]), len(panel) // whole_lanes(rows.shape[1])
    tile, squares = aligned(_TILE * stride, panel, 0.0), aligned(_TILE * pitch, panel, 0.0)
    for first in range(0, n_rows, _TILE):
        size = min(_TILE, n_rows - first)
        for slot in range(size):
            _copy_row(rows, start + first + slot, tile, slot * stride)
        _measure_tile(tile, size, panel, squares, rows, start + first + size)
        for slot in range(size):
            for centre in range(0, n_centres, WIDTH):
                left = n_centres - centre
                values = lanes.load(squares, slot * pitch + centre, left)
                lanes.store(out, (first + slot) * n_centres + centre, left, values)


@inlined
def _nearest_in_line(squares: Floats, corner: int) -> tuple[int, float]:
    """The first of the least squares in one line of a tile's, and its centre."""
    pitch = len(squares) // _TILE
    least = lanes.filled(squares, np.inf)
    for centre in range(0, pitch, WIDTH):
        least = lanes.minimum(lanes.load(squares, corner + centre, WIDTH), least)
    best = lanes.least(least)
    for centre in range(0, pitch, WIDTH):
        found = lanes.at_most(lanes.load(squares, corner + centre, WIDTH), best)
        if found:
            return centre + lanes.lowest_bit(found), best
    return 0, best


@kernel
def _label(
    rows: Floats, panel: Floats, labels: Array, errors: Floats, start: int, stop: int
) -> None:
    stride = whole_lanes(rows.shape[1])
    pitch = whole_lanes(len(panel) // stride)
    tile, squares = aligned(_TILE * stride, panel, 0.0), aligned(_TILE * pitch, panel, np.inf)
    for first in range(start, stop, _TILE):
        size = min(_TILE, stop - first)
        for slot in range(size):
            _copy_row(rows, first + slot, tile, slot * stride)
        _measure_tile(tile, size, panel, squares, rows, first + size)
        for slot in range(size):
            labels[first + slot], errors[first + slot] = _nearest_in_line(squares, slot * pitch)


@inlined
def _loosen(lower: Floats, row: int, group_drift: Floats, bound: float) -> bool:
    """Lower a row's bounds by the drift, and say whether any fails to exceed `bound`."""
    least = lanes.filled(lower, np.inf)
    for group in range(0, len(group_drift), WIDTH):
        at = row * len(group_drift) + group
        shrunk = lanes.load(lower, at, WIDTH) * (1 - 2.0**-22)  # Outweighs rounding.
        bounds = shrunk - lanes.load(group_drift, group, WIDTH)
        lanes.store(lower, at, WIDTH, bounds)
        least = lanes.minimum(bounds, least)
    return lanes.at_most(least, bound) != 0


@inlined
def _list_rivals(
    lower: Floats, row: int, bound: float, n_centres: int, listed: Array, limit: int
) -> int:
    """After the row's own centre, list those that may be as near. Give up past `limit`."""
    n_groups = lower.shape[1]
    count = 1
    for first in range(0, n_groups, WIDTH):
        failed = lanes.at_most(lanes.load(lower, row * n_groups + first, WIDTH), bound)
        while failed and count <= limit:
            group = first + lanes.lowest_bit(failed)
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
    n_groups, pitch = lower.shape[1], len(squares) // _TILE
    label, best = _nearest_in_line(squares, corner)
    squares[corner + label] = np.inf
    for group in range(0, n_groups, WIDTH):
        least = lanes.filled(squares, np.inf)
        centre = group
        while centre < pitch:
            least = lanes.minimum(lanes.load(squares, corner + centre, WIDTH), least)
            centre += n_groups
        lanes.store(lower, row * n_groups + group, WIDTH, lanes.sqrt(least) * (1 - margin))
    return label, best


@kernel
def _follow(
    rows: Floats,
    start: int,
    stop: int,
    panel: Floats,
    n_centres: int,
    drift: Floats,
    margin: float,
    labels: Array,
    upper: Floats,
    lower: Floats,
) -> int:
    """A row with many rivals waits in the tile, where distances cost a quarter of listed ones."""
    stride, pitch = whole_lanes(rows.shape[1]), len(drift)
    limit = max(n_centres // 4, 8)
    tile, tile_squares = aligned(_TILE * stride, panel, 0.0), aligned(_TILE * pitch, panel, np.inf)
    squares = aligned(pitch + 4, panel, 0.0)
    listed, waiting = np.empty(pitch + 2, np.intp), np.empty(_TILE, np.intp)
    due, group_drift = np.empty(_SIFT, np.intp), aligned(lower.shape[1], panel, 0.0)
    for centre in range(n_centres):
        group = np.uint32(centre) % np.uint32(len(group_drift))
        group_drift[group] = max(group_drift[group], drift[centre] * (1 + 4 * margin))
    n_waiting = n_distances = 0
    for first in range(start, stop, _SIFT):
        n_due = 0
        for row in range(first, min(first + _SIFT, stop)):
            upper[row] = upper[row] * (1 + 2.0**-22) + drift[labels[row]] * (1 + 4 * margin)
            due[n_due] = row
            n_due += upper[row] == np.inf or _loosen(lower, row, group_drift, upper[row])
        for position in range(n_due + 1):
            if position < n_due:
                row = due[position]
                _copy_row(rows, row, tile, n_waiting * stride)
                count = limit + 1
                if upper[row] < np.inf:
                    values = tile[n_waiting * stride :]
                    upcoming = due[min(position + 2, n_due - 1)]
                    listed[0] = labels[row]
                    count = _list_rivals(lower, row, upper[row], n_centres, listed, 4)
                    if count > 4:  # The row's own distance may rule some of them out.
                        _measure_listed(values, listed, 1, panel, squares, rows, upcoming)
                        upper[row] = np.sqrt(squares[0]) * (1 + margin)
                        count = _list_rivals(lower, row, upper[row], n_centres, listed, limit)
                    if 1 < count <= limit:
                        _measure_listed(values, listed, count, panel, squares, rows, upcoming)
                        best = _settle_listed(squares, listed, count, margin, lower, row)
                        labels[row], upper[row] = (
                            listed[best],
                            np.sqrt(squares[best]) * (1 + margin),
                        )
                waiting[n_waiting] = row
                n_waiting += count > limit
                n_distances += n_centres if count > limit else count
            if n_waiting == _TILE or (position == n_due and first + _SIFT >= stop):
                _measure_tile(tile, n_waiting, panel, tile_squares, rows, row + 1)
                for slot in range(n_waiting):
                    row = waiting[slot]
                    labels[row], square = _settle_all(
                        tile_squares, slot * pitch, margin, lower, row
                    )
                    upper[row] = np.sqrt(square) * (1 + margin)
                n_waiting = 0
    return n_distances
