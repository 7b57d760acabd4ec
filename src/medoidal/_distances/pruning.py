"""Each row's nearest columns, or those within a radius, without measuring most pairs.

A row takes a column near it as its pivot, and is measured against the pivot's nearest columns. If
the row is at d from the pivot and wants the columns within u of itself, the triangle inequality
puts them all within d + u of the pivot. So a list that reaches further than that settles the row.
The other rows go on with longer lists, and in the end with all columns.

Rows that share a pivot make one block of distances, so every metric's own kernel serves. The lists
come from the same search, with the pivots as its rows.
"""

from typing import TYPE_CHECKING

import numpy as np

from medoidal._distances.blocks import Groups
from medoidal._distances.kernels.nearest import Nearest, rank_columns
from medoidal._distances.queries import MOVED, ROUGH, UNSETTLED, Lists, Query
from medoidal._runtime.arrays import Indices
from medoidal._runtime.passes import row_blocks
from medoidal._runtime.scratch import simd_padded

if TYPE_CHECKING:
    from medoidal._distances.space import Space

# Below any of these, setting up costs more than pruning can save.
_FEWEST_ROWS, _FEWEST_COLUMNS, _FEWEST_NANOSECONDS = 128, 128, 3e6
_ROW_NANOSECONDS = 60  # What pruning costs a row beyond its distances.
_N_PROBES = 32  # The rows that show, by brute force, how long the lists must be.
_COLUMNS_PER_PIVOT = 16  # At first. In the plane, a list twice as long settles most rows.
_ROWS_PER_PIVOT = 16  # With fewer, a list costs more than it saves.
_GROWTH = 4  # Of the lists, from scan to scan. Doubling measures as much, in twice the scans.
_LONGEST_SHARE = 0.35  # Of the columns. A longer list is no quicker than all of them.
_PAYING_SHARE = 0.7  # Of brute force's distances, whose large blocks are the quicker ones.
_MOST_LISTED = 2**22  # Entries of lists that are held at once.
# Up to this many columns, a pivot is measured against all, once, for its lists of every length.
_MOST_TABULATED = 1500
_MOST_MOVES = 4  # To a nearer pivot, before the lists grow. Few rows make more than two.


def may_prune(space: "Space", n_rows: int, n_columns: int) -> bool:
    """Whether the request is large enough to try pruning, and the metric allows it."""
    if n_rows < _FEWEST_ROWS or n_columns < _FEWEST_COLUMNS:
        return False
    if n_rows * n_columns * space.nanoseconds < _FEWEST_NANOSECONDS:
        return False
    return space.triangle_power is not None


class PivotSearch:
    """Answers a query. Rows, columns and pivots are all known by their positions in it."""

    def __init__(self, query: Query) -> None:
        self.query, n_columns = query, len(query.columns)
        n_kept = n_columns if n_columns <= _MOST_TABULATED else 0
        self._table = np.empty((n_kept, n_kept), query.space.dtype)  # From column to column.
        self._is_known = np.zeros(n_kept, bool)

    def run(self, rows: Indices, guess: Indices | None = None) -> None:
        """Settle these rows. `guess` holds a column near each, if one is known."""
        query, n_columns = self.query, len(self.query.columns)
        step = max(_COLUMNS_PER_PIVOT, 2 * _ROWS_PER_PIVOT * n_columns // max(len(rows), 1))
        # A row's nearest column so far is its best pivot, if enough rows share that column.
        moving = guess is not None or len(rows) >= _ROWS_PER_PIVOT * n_columns
        if (width := self._first_width(rows, 1 if moving else step)) is None:
            return self.query.scan_all(rows)

        if guess is None:
            first = query.space.nearest(query.columns[::step], 1, query.rows[rows], accuracy=ROUGH)
            guess = step * first.labels[:, 0]
            if moving:
                rows = self._scan_lists(rows, guess, max(2 * step, query.shortest_list), moving)
                guess = query.nearest_so_far(rows)
        return self._widen(rows, guess, width, moving)

    def lengths_needed(self, rows: Indices, step: int = 1) -> Indices:
        """How long a list a few of these rows need, if every `step`th column is a pivot."""
        space, query = self.query.space, self.query
        probes = query.rows[rows[np.arange(_N_PROBES) * len(rows) // _N_PROBES]]
        from_probes = space.matrix(probes, query.columns)
        pivots = step * from_probes[:, ::step].argmin(axis=1)
        from_pivots = space.among_targets.matrix(query.columns[pivots], query.columns)
        reach = query.reach_needed(from_probes, pivots)
        return np.count_nonzero(from_pivots <= reach[:, None], axis=1)

    def _first_width(self, rows: Indices, step: int) -> int | None:
        """The length of list that would settle most rows, or None if pruning would not pay."""
        space, query, n_columns = self.query.space, self.query, len(self.query.columns)
        if not may_prune(space, len(rows), n_columns):
            return None
        needed = self.lengths_needed(rows, step)
        width = max(simd_padded(int(np.quantile(needed, 0.75)) + 1), query.shortest_list)
        longest = _LONGEST_SHARE * n_columns
        # A growing list overshoots, and the shorter ones before it were measured in vain.
        costs = np.where(needed < width, width, 3 * needed)
        costs[needed > longest] = n_columns + longest
        cost = costs.mean() + _ROW_NANOSECONDS / space.nanoseconds
        return width if width <= longest and cost < _PAYING_SHARE * n_columns else None

    def _widen(self, rows: Indices, pivots: Indices, width: int, moving: bool) -> None:
        """Scan longer and longer lists, until no row is left."""
        first_pivots = np.empty(len(self.query.rows), np.intp)
        if not moving:
            first_pivots[rows] = pivots
        while len(rows) and width <= _LONGEST_SHARE * len(self.query.columns):
            if len(rows) < 2 * np.count_nonzero(np.bincount(pivots)):
                return self.run(rows)  # So few rows do better to share fewer pivots.
            rows = self._scan_lists(rows, pivots, width, moving)
            pivots = self.query.nearest_so_far(rows) if moving else first_pivots[rows]
            width *= _GROWTH
        return self.query.scan_all(rows)

    def _scan_lists(self, rows: Indices, pivots: Indices, width: int, moving: bool) -> Indices:
        """Measure rows against lists of this width, and return those that are not settled."""
        used, left = np.flatnonzero(np.bincount(pivots)), []
        for batch in row_blocks(len(used), _MOST_LISTED // width + 1):
            listed = used[batch]
            lists = Lists.of(self._nearest_columns(listed, width))
            list_of = np.full(len(self.query.columns), len(listed))
            list_of[listed] = np.arange(len(listed))
            waiting, _ = _by_list(rows, list_of[pivots], len(listed))
            for _ in range(_MOST_MOVES):
                outcomes = self.query.scan(waiting, lists, moving)
                moved = waiting.members[outcomes == MOVED]
                left.append(waiting.members[outcomes == UNSETTLED])
                new_lists = list_of[self.query.nearest_so_far(moved)]
                waiting, unlisted = _by_list(moved, new_lists, len(listed))
                left.append(unlisted)
                if len(waiting.members) == 0:
                    break
            left.append(waiting.members)
        return np.concatenate(left)

    def _nearest_columns(self, pivots: Indices, count: int) -> Nearest:
        among, columns = self.query.space.among_targets, self.query.columns
        if len(self._table) == 0:
            return among.nearest(columns, count, columns[pivots])
        near = Nearest.empty(len(pivots), count, among.dtype)

        def rank(block: slice) -> None:
            new = pivots[block][~self._is_known[pivots[block]]]
            self._table[new], self._is_known[new] = among.matrix(columns[new], columns), True
            rank_columns(self._table[pivots[block]], near.labels[block], near.distances[block])

        among.run(rank, row_blocks(len(pivots), _FEWEST_ROWS))
        return near


def _by_list(rows: Indices, numbers: Indices, n_lists: int) -> tuple[Groups, Indices]:
    """The rows of each list, and those that have none, whose number is `n_lists`."""
    members, starts = Groups.by_label(numbers, n_lists + 1, rows)
    return Groups(members[: starts[-2]], starts[:-1]), members[starts[-2] :]
