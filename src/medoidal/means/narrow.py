"""Dense rows of few columns: each lane holds one row."""

import numpy as np

from medoidal.distances.blocks import Tiles
from medoidal.distances.vectors import Euclidean, SquaredEuclidean
from medoidal.means.dense import DensePart, aligned
from medoidal.means.part import Assignment, Part, in_blocks, rounding_margin
from medoidal.means.slack import SlackAssignment, spend_slack
from medoidal.runtime import lanes
from medoidal.runtime.arrays import Array, Floats
from medoidal.runtime.jit import inlined, kernel
from medoidal.runtime.lanes import WIDTH, Lanes

_TILE = 2 * WIDTH  # Rows measured together.
_BATCH = 4 * _TILE  # Rows transposed together, so that their stores finish before their loads.
_SIFT = 2048  # Rows whose slack is spent together.

Ranking = tuple[Lanes, Lanes, Lanes]  # The least square so far, the next least, the former's label.


class NarrowPart(DensePart):
    """Rows that are transposed in tiles to be measured."""

    def squares(self, centres: Floats, root: bool = False) -> Floats:
        n_centres = len(centres)
        out = np.empty((self.n_rows, n_centres), self.dtype)
        metric = Euclidean() if root else SquaredEuclidean()

        def fill_block(start: int, stop: int) -> None:
            span = np.array([[0, stop - start, 0, n_centres, start * n_centres]])
            tiles = Tiles(np.arange(start, stop), np.arange(n_centres), span)
            metric.fill(self.values, centres, tiles, out.reshape(-1))

        in_blocks(fill_block, self.n_rows, out.size * (self.n_features + 8))
        return out

    def nearest(self, centres: Floats) -> Array:
        assignment = self.bounded(len(centres))
        assignment.follow(self, centres, np.zeros(len(centres)))
        return assignment.labels

    def bounded(self, n_clusters: int) -> Assignment:
        return _LocalSlack(self, n_clusters)


class _LocalSlack(SlackAssignment):
    """Slack that only nearby centres use up.

    A cluster's reach is at least twice any member's distance from its centre, plus that member's
    slack. By the triangle inequality, a centre further off than that leaves the slack true.
    """

    def __init__(self, part: Part, n_clusters: int) -> None:
        super().__init__(part, n_clusters, part.dtype)
        self._loss = np.zeros(n_clusters, part.dtype)
        self._reaches: list[Floats] = []

    def prepare(self, centres: Floats, drift: Floats) -> None:
        self._centres = centres
        self._margin = rounding_margin(centres)
        if self._reaches:
            reach = self._reaches.pop()
            while self._reaches:
                np.maximum(reach, self._reaches.pop(), out=reach)
            _find_losses(centres, drift, self._margin, reach, self._loss)
            self._reaches.append(reach)

    def scan(self, part: Part, start: int, stop: int) -> int:
        reach = np.zeros(len(self._loss), part.dtype)
        self._reaches.append(reach)
        state = self._margin, self._loss, self.labels, self.slack, reach
        return _scan(part.values, self._centres, start, stop, *state)


@kernel
def _find_losses(
    centres: Floats, drift: Floats, margin: float, reach: Floats, loss: Floats
) -> None:
    """A cluster loses its own centre's drift, and the largest among the centres in its reach."""
    n_centres, n_features = centres.shape
    stride = -(-n_centres // WIDTH) * WIDTH
    columns = aligned((n_features + 1) * stride, centres, 0.0)
    drifts = n_features * stride
    for centre in range(n_centres):
        for feature in range(n_features):
            columns[feature * stride + centre] = centres[centre, feature]
        columns[drifts + centre] = drift[centre]
    for centre in range(n_centres):
        limit = ((reach[centre] + drift[centre]) * (1 + 4 * margin)) ** 2
        largest = lanes.filled(centres, 0)
        for first in range(0, stride, WIDTH):
            squares = lanes.filled(centres, 0)
            for feature in range(n_features):
                others = lanes.load(columns, feature * stride + first, WIDTH)
                gap = others - centres[centre, feature]
                squares = squares + gap * gap
            moves = lanes.if_less(limit, squares, 0.0, lanes.load(columns, drifts + first, WIDTH))
            itself = abs(lanes.numbered(centres) + float(first - centre))
            largest = lanes.maximum(largest, lanes.if_less(itself, 0.5, 0.0, moves))
        neighbour = -lanes.least(0.0 - largest)
        loss[centre] = (drift[centre] + neighbour) * (1 + 4 * margin)
        reach[centre] = reach[centre] * (1 + margin) + drift[centre] - neighbour


@inlined
def _rank(ranking: Ranking, squares: Lanes, label: int) -> Ranking:
    best, second, labels = ranking
    return (
        lanes.minimum(squares, best),
        lanes.minimum(lanes.maximum(squares, best), second),
        lanes.if_less(squares, best, float(label), labels),
    )


@inlined
def _square_in(top: Lanes, bottom: Lanes, cell: float, sums: Lanes) -> tuple[Lanes, Lanes]:
    top_gap, bottom_gap = top - cell, bottom - cell
    return sums[0] + top_gap * top_gap, sums[1] + bottom_gap * bottom_gap


@inlined
def _rank_tile(
    tiles: Floats, corner: int, panel: Floats, n_centres: int, n_features: int
) -> tuple[Ranking, Ranking]:
    """Two sets of lanes by four centres at a time: eight sums keep the processor busy."""
    zero, far = lanes.filled(tiles, 0), lanes.filled(tiles, np.inf)
    upper = lower = (far, far, zero)
    for centre in range(0, n_centres, 4):
        a = b = c = d = (zero, zero)
        for feature in range(n_features):
            top = lanes.load(tiles, corner + feature * _TILE, WIDTH)
            bottom = lanes.load(tiles, corner + feature * _TILE + WIDTH, WIDTH)
            at = np.uintp(centre * n_features + 4 * feature)
            a = _square_in(top, bottom, panel[at], a)
            b = _square_in(top, bottom, panel[at + np.uintp(1)], b)
            c = _square_in(top, bottom, panel[at + np.uintp(2)], c)
            d = _square_in(top, bottom, panel[at + np.uintp(3)], d)
        upper, lower = _rank(upper, a[0], centre), _rank(lower, a[1], centre)
        upper, lower = _rank(upper, b[0], centre + 1), _rank(lower, b[1], centre + 1)
        upper, lower = _rank(upper, c[0], centre + 2), _rank(lower, c[1], centre + 2)
        upper, lower = _rank(upper, d[0], centre + 3), _rank(lower, d[1], centre + 3)
    return upper, lower


@inlined
def _note(ranking: Ranking, margin: float, found: Floats, at: int) -> None:
    near, far = lanes.sqrt(ranking[0]), lanes.sqrt(ranking[1])
    lanes.store(found, at, WIDTH, ranking[2])
    lanes.store(found, at + _BATCH, WIDTH, far * (1 - margin) - near * (1 + margin))
    lanes.store(found, at + 2 * _BATCH, WIDTH, far + near)


@kernel
def _scan(
    rows: Floats,
    centres: Floats,
    start: int,
    stop: int,
    margin: float,
    loss: Floats,
    labels: Array,
    slack: Floats,
    reach: Floats,
) -> int:
    n_centres, n_features = centres.shape
    panel = aligned((n_centres + 3) * n_features, centres, np.inf)
    for centre in range(n_centres):
        for feature in range(n_features):
            panel[(centre & ~3) * n_features + 4 * feature + centre % 4] = centres[centre, feature]
    tiles = aligned(_BATCH * n_features, centres, 0.0)
    found = aligned(3 * _BATCH, centres, 0.0)
    due = np.empty(2 * _SIFT, np.uintp)
    n_due = n_measured = 0
    for first in range(start, stop, _SIFT):
        last = min(first + _SIFT, stop)
        n_due = spend_slack(slack, loss, labels, first, last, due, n_due)
        if n_due < _SIFT and last < stop:
            continue
        for batch in range(0, n_due, _BATCH):
            size = min(_BATCH, n_due - batch)
            for slot in range(size):
                ahead = np.intp(due[min(batch + slot + _BATCH, n_due - 1)])
                lanes.prefetch(rows, ahead * n_features)
                lanes.prefetch(rows, (ahead + 1) * n_features - 1)
                row = due[np.uintp(batch + slot)]
                at = (slot & -_TILE) * n_features + slot % _TILE
                for feature in range(n_features):
                    tiles[np.uintp(at + feature * _TILE)] = rows[row, np.uintp(feature)]
            for slot in range(0, size, _TILE):
                upper, lower = _rank_tile(tiles, slot * n_features, panel, n_centres, n_features)
                _note(upper, margin, found, slot)
                _note(lower, margin, found, slot + WIDTH)
            for slot in range(size):
                row, label = due[np.uintp(batch + slot)], np.uint32(found[np.uintp(slot)])
                labels[row] = label
                slack[row] = found[np.uintp(slot + _BATCH)]
                if found[np.uintp(slot + 2 * _BATCH)] > reach[label]:
                    reach[label] = found[np.uintp(slot + 2 * _BATCH)]
        n_measured += n_due
        n_due = 0
    return n_measured
