"""What a fit by radius is asked, and the graphs that it may build."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from medoidal._base.options import Effort
from medoidal._distances.blocks import Groups
from medoidal._distances.candidates import name_rows
from medoidal._distances.neighbours import Neighbours
from medoidal._distances.queries import Pairs
from medoidal._distances.space import Space
from medoidal._kmedoids.ranking import best_first
from medoidal._radius.graph import Graph
from medoidal._runtime.arrays import Floats, Indices

_MOST_EDGES = 2**24  # They take 400 MB. A graph is larger only to give each row the least degree.
_LEAST_DEGREE = 16
_LEEWAY = 1.25  # For the error of an estimate of the edges.
_LEAST_EDGES = 2**21  # So many take a tenth of a second.


class CoverBudget(NamedTuple):
    """How hard to look for fewer medoids."""

    degree: int  # The most edges that a graph may have, for each row.
    passes: float  # How often the local search may read each edge.
    least_work: float  # The edges that it may read in any case, at about 1 ns each.
    most_swaps: int  # In one repair.
    n_rounds: int  # Samples of candidates, where the whole graph is too large.


EFFORTS: dict[Effort, CoverBudget] = {
    "fast": CoverBudget(degree=64, passes=10, least_work=1e7, most_swaps=64, n_rounds=1),
    "normal": CoverBudget(degree=256, passes=60, least_work=1e8, most_swaps=512, n_rounds=1),
    "thorough": CoverBudget(degree=2048, passes=600, least_work=2e9, most_swaps=4096, n_rounds=6),
}


@dataclass(frozen=True)
class Problem:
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
    def gaps(self) -> Indices | None:
        """How many cells the metric skips in each row, if any, where rows are the candidates."""
        gaps = self.space.count_gaps()
        return gaps if gaps.any() and not self.space.has_candidates else None

    def reordered(self, order: Indices) -> "Problem":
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
        return neighbours.expected_count <= _LEEWAY * self.most_edges

    def graph(self, neighbours: Neighbours, own: Indices | None = None) -> Graph:
        """The graph of these pairs. `own` names a column for each row that must keep its edge."""
        graph = Graph.from_batches(self._usable(neighbours, own), len(neighbours.columns))
        if len(lost := neighbours.rows[graph.by_row.degrees == 0]):
            raise ValueError(
                f"Nothing that could be a medoid lies within the radius of {self.radius:g} from "
                f"{name_rows(lost)}. Raise the radius, or leave such rows out."
            )
        return graph

    def _usable(
        self, neighbours: Neighbours, own: Indices | None
    ) -> Iterator[tuple[Indices, Pairs]]:
        # In many dimensions, a row in the middle can be near to all of even a few candidates.
        is_crowded = own is not None and not self.has_room_for(neighbours)
        for positions, pairs in neighbours.batches():
            if is_crowded or self.gaps is not None:
                is_own = own is not None and pairs.labels == own[positions[pairs.rows]]
                is_kept = np.full(len(pairs.rows), not is_crowded)
                if is_crowded:
                    by_row = Groups.by_label(pairs.rows, len(positions))
                    degree = self.most_edges // len(self.rows)
                    nearest = best_first(by_row, pairs.distances[by_row.members], degree)
                    is_kept[by_row.members[nearest.members]] = True
                if self.gaps is not None:
                    # A row with many gaps seems near to all, and would stand for fuller ones.
                    of_rows = self.gaps[neighbours.rows[positions[pairs.rows]]]
                    is_kept &= self.gaps[neighbours.columns[pairs.labels]] <= of_rows
                pairs = Pairs(*(part[is_kept | is_own] for part in pairs))
            yield positions, pairs
