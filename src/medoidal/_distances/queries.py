"""What a pruned search is asked for, and when a list of columns settles a row."""

from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from medoidal._distances.blocks import Groups
from medoidal._distances.kernels.nearest import Nearest, rank_columns
from medoidal._runtime.arrays import Array, Floats, Indices
from medoidal._runtime.jit import inlined, kernel
from medoidal._runtime.scratch import simd_padded

if TYPE_CHECKING:
    from medoidal._distances.space import Space

# What a list does for a row. One that has MOVED is nearer to another column than to its pivot.
SETTLED, MOVED, UNSETTLED = range(3)

_ROUNDING = 1.002  # More than float32 can lose in three sums of 10,000 terms.

# A search's accuracy: it trusts a list that has this share of the reach that would be proof.
EXACT = 1.0
CLOSE = 0.7  # A missed column is at least 0.4 times as far as the one found. Few are missed.
ROUGH = 0.5  # The row lies among the listed columns, which is enough for a guess.


class Pairs(NamedTuple):
    """Rows and columns (as positions among those asked for), sorted by row and then by column."""

    rows: Indices
    labels: Indices
    distances: Floats


class Lists(NamedTuple):
    """The nearest columns of some pivots, equally many for each."""

    members: Indices  # [list, i], ascending: a tie must go to the first column.
    pivots: Indices  # Where in each list its pivot stands, or a copy of it.
    reach: Floats  # No other column is nearer to the pivot than this.

    @classmethod
    def of(cls, near: Nearest) -> Self:
        """From the pivots' nearest columns."""
        pivots = np.count_nonzero(near.labels < near.labels[:, :1], axis=1)
        return cls(np.sort(near.labels), pivots, near.distances[:, -1].astype(np.float64))


class _Rule(NamedTuple):
    """How far a list must reach. It applies to distances raised to `power`."""

    power: float
    error: float  # What rounding can add to a distance, however short.
    accuracy: float
    least_bound: float  # A row wants the columns up to its last nearest, clipped to these bounds.
    most_bound: float


class Query:
    """Asks for the `count` nearest columns of each row, of which those within `radius` matter."""

    def __init__(
        self,
        space: "Space",
        rows: Indices,
        columns: Indices,
        count: int,
        radius: float,
        accuracy: float,
    ) -> None:
        self.space, self.rows, self.columns = space, rows, columns
        self.count, self.accuracy = int(count), accuracy
        self.found = Nearest.empty(len(rows), count, space.dtype)
        power, error = float(space.triangle_power or 1), space.metric.absolute_error
        self._rule = _Rule(power, error, accuracy, 0.0, float(radius))

    @property
    def shortest_list(self) -> int:
        """Room for the answer, and as much again for a pivot that is not the row itself."""
        return simd_padded(2 * self.count)

    def nearest_so_far(self, rows: Indices) -> Indices:
        """For rows that have been measured against a list."""
        return self.found.labels[rows, 0]

    def reach_needed(self, values: Floats, pivots: Indices) -> Floats:
        """How far the lists of these pivots must reach, for rows with these distances to all."""
        rule, last = self._rule, np.partition(values, self.count - 1)[:, self.count - 1]
        to_pivots = values[np.arange(len(values)), pivots]
        bounds = np.clip(last.astype(np.float64), rule.least_bound, rule.most_bound)
        powered = to_pivots.astype(np.float64) ** rule.power + bounds**rule.power + rule.error
        return (rule.accuracy * powered) ** (1 / rule.power)

    def scan(self, rows: Groups, lists: Lists, moving: bool) -> Array:
        """Measure each group of rows against its list. Returns the outcome for each member."""
        outcomes = np.empty(len(rows.members), np.int8)

        def record(block: slice, values: Floats) -> None:
            outcomes[block] = self._record(rows, block, values, lists, moving)

        self.space.scan(rows.lookup(self.rows), self.columns[lists.members], record)
        return outcomes

    def scan_all(self, rows: Indices) -> None:
        """Settle these rows by brute force."""
        found = self.space.nearest_by_brute_force(self.columns, self.count, self.rows[rows])
        self.found.labels[rows], self.found.distances[rows] = found

    def _record(
        self, rows: Groups, block: slice, values: Floats, lists: Lists, moving: bool
    ) -> Array:
        """The outcomes for a block of `rows.members`, from distances that this overwrites."""
        ranked = Nearest.empty(len(values), self.count, values.dtype)
        outcomes = np.empty(len(values), np.int8)
        rank_columns(values, *ranked)
        _settle(rows, block.start, values, ranked, lists, self._rule, moving, self.found, outcomes)
        return outcomes


class PairQuery(Query):
    """Asks for all the columns within a radius of each row."""

    def __init__(self, space: "Space", rows: Indices, columns: Indices, radius: float) -> None:
        super().__init__(space, rows, columns, 1, radius, EXACT)
        self._rule = self._rule._replace(least_bound=float(radius))
        self._pieces = [Pairs(rows[:0], rows[:0], np.empty(0, space.dtype))]

    def scan_all(self, rows: Indices) -> None:
        everything = np.arange(len(self.columns))[None]
        self.scan(
            Groups.single(rows), Lists(everything, np.zeros(1, np.intp), np.full(1, np.inf)), False
        )

    def _record(
        self, rows: Groups, block: slice, values: Floats, lists: Lists, moving: bool
    ) -> Array:
        hits = np.flatnonzero(values <= self._rule.most_bound)
        distances = values.ravel()[hits]
        outcomes = super()._record(rows, block, values, lists, moving)
        lines, places = np.divmod(hits, values.shape[1])
        is_final = outcomes[lines] == SETTLED
        lines, places = lines[is_final], places[is_final]
        numbers = rows.starts.searchsorted(np.arange(block.start, block.stop), side="right") - 1
        labels = lists.members[numbers[lines], places]
        self._pieces.append(Pairs(rows.members[block][lines], labels, distances[is_final]))
        return outcomes

    def pairs(self) -> Pairs:
        """The answer. All of a row's pairs are in one piece, so the pieces' order plays no part."""
        joined = Pairs(*map(np.concatenate, zip(*self._pieces, strict=True)))
        order = Groups.by_label(joined.rows, len(self.rows)).members
        return Pairs(joined.rows[order], joined.labels[order], joined.distances[order])


@inlined
def _raised(distance: float, power: float) -> float:
    if power == 1:
        return distance
    return np.sqrt(distance) if power == 0.5 else distance**power


@kernel
def _settle(
    rows: Groups,
    first: int,
    values: Floats,
    ranked: Nearest,
    lists: Lists,
    rule: _Rule,
    moving: bool,
    found: Nearest,
    outcomes: Array,
) -> None:
    """Store the ranked columns of the members from `first` on, and give each its outcome."""
    number = np.searchsorted(rows.starts, first, side="right") - 1
    for line in range(len(values)):
        while rows.starts[number + 1] <= first + line:
            number += 1
        row, pivot = rows.members[first + line], lists.pivots[number]
        to_pivot = last = np.float64(values[line, pivot])
        for rank in range(ranked.labels.shape[1]):
            place, last = ranked.labels[line, rank], np.float64(ranked.distances[line, rank])
            found.labels[row, rank], found.distances[row, rank] = lists.members[number, place], last
            if place == pivot:  # Ranking may have overwritten it.
                to_pivot = last
        bound = min(max(last, rule.least_bound), rule.most_bound)
        needed = (
            _raised(to_pivot, rule.power) + _raised(bound, rule.power)
        ) * _ROUNDING + rule.error
        reach = _raised(lists.reach[number], rule.power)
        if needed < reach or reach == np.inf:
            outcomes[line] = SETTLED
        elif moving and ranked.labels[line, 0] != pivot:
            outcomes[line] = MOVED
        else:
            outcomes[line] = SETTLED if rule.accuracy * needed < reach else UNSETTLED
