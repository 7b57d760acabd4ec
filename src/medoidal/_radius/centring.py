"""Moving medoids to the centres of their clusters, as far as every row stays covered."""

from typing import NamedTuple

import numpy as np

from medoidal._distances.kernels.nearest import Nearest
from medoidal._radius.cover import NONE
from medoidal._radius.graph import Graph, edges_of
from medoidal._runtime.arrays import Floats, Indices, Mask
from medoidal._runtime.jit import helper, kernel

_MOST_SWEEPS = 50  # Few fits need ten. The limit rules out a cycle through rounding.
_ROUNDING = 1e-12  # Of a cluster's loss.


class _State(NamedTuple):
    is_medoid: Mask
    weights: Floats
    nearest: Indices  # Each row's nearest medoid.
    first: Floats  # The distance to it.
    second: Floats  # The distance to the next, or infinity if no other covers the row.
    tally: Indices  # Zeros for each candidate, to count in.


def centre(graph: Graph, is_medoid: Mask, weights: Floats, n_fixed: int) -> Nearest:
    """Swap medoids, in place, while that lowers the loss. Drop any that no row needs.

    Of equally good candidates the first is taken. Returns each row's nearest medoid.
    """
    (first, second), tally = np.empty((2, len(weights))), np.zeros(len(is_medoid), np.intp)
    state = _State(is_medoid, weights, np.empty(len(weights), np.intp), first, second, tally)
    _rank_all(graph, state)
    for _ in range(_MOST_SWEEPS):
        if not _sweep(graph, state, n_fixed):
            break
    labels = (np.cumsum(is_medoid) - 1)[state.nearest]
    return Nearest(labels, state.first)


@helper
def _rank(graph: Graph, state: _State, row: int) -> None:
    """Find a row's two nearest medoids. Its candidates ascend, so a tie goes to the first."""
    nearest, first, second = NONE, np.inf, np.inf
    for edge in edges_of(graph.by_row, row):
        candidate = graph.by_row.neighbours[edge]
        if state.is_medoid[candidate]:
            distance = graph.by_row.distances[edge]
            if distance < first:
                nearest, first, second = candidate, distance, first
            else:
                second = min(second, distance)
    state.nearest[row], state.first[row], state.second[row] = nearest, first, second


@kernel
def _rank_all(graph: Graph, state: _State) -> None:
    for row in range(len(state.nearest)):
        _rank(graph, state, row)


@helper
def _substitutes(graph: Graph, state: _State, medoid: int) -> Indices:
    """The candidates that cover all rows that only this medoid does. None, if no row needs it."""
    by_row, tally = graph.by_row, state.tally
    shortlist, n_rows = by_row.neighbours[:0], 0
    for place in edges_of(graph.by_candidate, medoid):
        row = graph.by_candidate.neighbours[place]
        if state.second[row] < np.inf:
            continue
        if n_rows == 0:
            shortlist = by_row.neighbours[by_row.starts[row] : by_row.starts[row + 1]]
        n_left = 0
        for edge in edges_of(by_row, row):
            is_left = tally[by_row.neighbours[edge]] == n_rows
            tally[by_row.neighbours[edge]] += is_left
            n_left += is_left
        n_rows += 1
        if n_left == 1:
            break
    found = shortlist[tally[shortlist] == n_rows]
    tally[shortlist] = 0
    return found


@helper
def _cost(graph: Graph, state: _State, medoid: int, substitute: int) -> tuple[float, float]:
    """What a substitute adds to the loss that the other medoids leave, and the size of that sum."""
    cost = size = 0.0
    for edge in edges_of(graph.by_candidate, substitute):
        row, distance = graph.by_candidate.neighbours[edge], graph.by_candidate.distances[edge]
        other = state.second[row] if state.nearest[row] == medoid else state.first[row]
        term = state.weights[row] * (distance if other == np.inf else min(distance - other, 0))
        cost, size = cost + term, size + abs(term)
    return cost, size


@kernel
def _sweep(graph: Graph, state: _State, n_fixed: int) -> bool:
    """Give each medoid's place to its best substitute. Returns whether any changed."""
    has_changed = False
    for medoid in range(n_fixed, len(state.is_medoid)):
        if not state.is_medoid[medoid]:
            continue
        best, least = NONE, np.inf
        for substitute in _substitutes(graph, state, medoid):
            cost, size = _cost(graph, state, medoid, substitute)
            if cost < least - _ROUNDING * size:
                best, least = substitute, cost
        if best != medoid:
            has_changed, state.is_medoid[medoid] = True, False
            if best != NONE:
                state.is_medoid[best] = True
            for changed in (medoid, medoid if best == NONE else best):
                for edge in edges_of(graph.by_candidate, changed):
                    _rank(graph, state, graph.by_candidate.neighbours[edge])
    return has_changed
