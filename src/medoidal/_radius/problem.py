"""What a fit by radius is asked, and the graphs that it may build."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from medoidal._distances.blocks import Groups
from medoidal._distances.candidates import UnservedRowsError
from medoidal._distances.neighbours import Neighbours
from medoidal._distances.queries import Pairs
from medoidal._distances.space import Space
from medoidal._kmedoids.ranking import best_first
from medoidal._radius.budget import CoverBudget
from medoidal._radius.graph import Graph
from medoidal._runtime.arrays import Floats, Indices, Mask

_MOST_EDGES = 2**24  # They take 400 MB. A graph is larger only to give each row the least degree.
_LEAST_DEGREE = 16
_LEEWAY = 1.25  # For the error of an estimate of the edges.
_LEAST_EDGES = 2**21  # So many take a tenth of a second.


@dataclass(frozen=True)
class CoverProblem:
    """Cover `rows` with few of `candidates`, which are columns of the space."""

    space: Space
    radius: float
    rows: Indices
    weights: Floats
    candidates: Indices  # The fixed medoids, and then the others. Ties go to the earlier.
    n_fixed: int
    budget: CoverBudget
    rng: np.random.Generator

    @property
    def most_edges(self) -> int:
        """Of one graph. This is what keeps memory linear."""
        n_vertices = max(len(self.rows), len(self.candidates))
        wanted = max(self.budget.degree * n_vertices, _LEAST_EDGES)
        return max(min(wanted, _MOST_EDGES), _LEAST_DEGREE * n_vertices)

    @cached_property
    def gaps(self) -> tuple[Indices, Indices] | None:
        """How many cells the metric skips in each row and in each column, if in any column."""
        of_columns = self.space.among_targets.count_gaps()
        return (self.space.count_gaps(), of_columns) if of_columns.any() else None

    def reordered(self, order: Indices) -> "CoverProblem":
        """The same with the rows in this order, and the free candidates too if they are rows."""
        rows, candidates = self.rows[order], self.candidates.copy()
        if not self.space.has_candidates:
            candidates[self.n_fixed :] = rows[np.isin(rows, candidates[self.n_fixed :])]
        return replace(self, rows=rows, weights=self.weights[order], candidates=candidates)

    def neighbours(
        self, rows: Indices | None = None, candidates: Indices | None = None
    ) -> Neighbours:
        """Of some rows among some candidates, both by position. The default is all."""
        rows = self.rows if rows is None else self.rows[rows]
        columns = self.candidates if candidates is None else self.candidates[candidates]
        return Neighbours(self.space, rows, columns, self.radius)

    def has_room_for(self, neighbours: Neighbours) -> bool:
        """Whether these pairs seem to fit in one graph."""
        room = _LEEWAY * self.most_edges
        return neighbours.n_possible <= room or neighbours.expected_count <= room

    def graph(self, neighbours: Neighbours, own: Indices | None = None) -> Graph:
        """The graph of these pairs. `own` names a column for each row that must keep its edge."""
        graph = Graph.from_batches(self._usable(neighbours, own), len(neighbours.columns))
        if len(lost := neighbours.rows[graph.by_row.degrees == 0]):
            raise UnservedRowsError(
                f"Nothing that could be a medoid lies within the radius of {self.radius:g} from",
                lost,
                "Raise the radius, or leave such rows out.",
            )
        return graph

    def _usable(
        self, neighbours: Neighbours, own: Indices | None
    ) -> Iterator[tuple[Indices, Pairs]]:
        """The batches, without the pairs that a cover should not rely on or has no room for."""
        # In many dimensions, a row in the middle can be near to all of even a few candidates.
        is_crowded = own is not None and not self.has_room_for(neighbours)
        for positions, pairs in neighbours.batches():
            rows, is_kept = positions[pairs.rows], np.ones(len(pairs.rows), bool)
            if is_crowded:
                is_kept &= _among_nearest(pairs, len(positions), self.most_edges // len(self.rows))
            if self.gaps is not None:
                of_rows, of_columns = self.gaps
                gaps = of_rows[neighbours.rows[positions]], of_columns[neighbours.columns]
                is_kept &= _full_enough(pairs, *gaps)
            if own is not None:
                is_kept |= pairs.labels == own[rows]
            yield (
                positions,
                pairs if is_kept.all() else Pairs._make(part[is_kept] for part in pairs),
            )


def _among_nearest(pairs: Pairs, n_rows: int, count: int) -> Mask:
    """Whether each pair is one of its row's `count` nearest."""
    by_row, is_near = Groups.by_label(pairs.rows, n_rows), np.zeros(len(pairs.rows), bool)
    nearest = best_first(by_row, pairs.distances[by_row.members], count)
    is_near[by_row.members[nearest.members]] = True
    return is_near


def _full_enough(pairs: Pairs, row_gaps: Indices, column_gaps: Indices) -> Mask:
    """Whether each pair's column is as full as its row, or else as any that is near the row.

    A column with many gaps seems near to all, and would stand for fuller rows.
    """
    gaps, fewest = column_gaps[pairs.labels], np.full(len(row_gaps), column_gaps.max())
    np.minimum.at(fewest, pairs.rows, gaps)
    return gaps <= np.maximum(row_gaps, fewest)[pairs.rows]
