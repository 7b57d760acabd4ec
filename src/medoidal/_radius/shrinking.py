"""Fewer medoids for the same cover: drop one, and repair the hole by swaps.

The repair is a row-weighting local search (Gao, Yao, Weise and Li, 2015): a row's penalty grows
while it stays uncovered, which leads the swaps out of local optima. Here it moves only medoids that
the repair has touched, so its cost does not depend on the size of the graph.
"""

from typing import NamedTuple

import numpy as np

from medoidal._radius.budget import CoverBudget
from medoidal._radius.cover import NONE, Cover, add_to_scores, toggle
from medoidal._radius.graph import Graph, edges_of
from medoidal._runtime.arrays import Indices, Mask
from medoidal._runtime.jit import inlined, kernel
from medoidal._runtime.passes import row_blocks

_FIRST_SWAPS, _GROWTH = 2, 2  # Each sweep over the medoids allows longer repairs.
_SWAPS_PER_CALL = 2**12  # So that Ctrl-C is prompt.
_SWAPS_PER_ROW = 4  # In one repair, at most. A small graph needs no long ones.
_SWAP_WORK = 1000  # What a swap costs beyond its edges, in edges.


class _Set(NamedTuple):
    """Some of the numbers below a limit, in no order."""

    members: Indices
    places: Indices  # Where each number stands among the members, or NONE.
    size: Indices  # One number.


class _Search(NamedTuple):
    is_locked: Mask  # Medoids that must stay.
    changed_at: Indices  # For each candidate, the work done by its last change.
    uncovered: _Set
    touched: _Set  # The medoids that the repair may drop.
    changed: _Set  # The candidates that differ from the last whole cover.


def shrink(
    graph: Graph, cover: Cover, n_fixed: int, budget: CoverBudget, rng: np.random.Generator
) -> None:
    """Drop as many medoids as the budget allows, but none of the first `n_fixed`."""
    n_rows, n_candidates = len(cover.penalties), len(cover.scores)
    is_locked = np.arange(n_candidates) < n_fixed
    is_locked[graph.by_row.neighbours[graph.by_row.starts[:-1][graph.by_row.degrees == 1]]] = True
    sets = map(_empty_set, (n_rows, n_candidates, n_candidates))
    search = _Search(is_locked, np.zeros(n_candidates, np.intp), *sets)
    work = budget.least_work + budget.passes * len(graph.by_row.neighbours)
    limit, n_swaps = int(cover.work[0] + work), _FIRST_SWAPS
    most_swaps = min(budget.most_swaps, _SWAPS_PER_ROW * n_rows)
    while n_swaps <= most_swaps and cover.work[0] < limit:
        medoids = rng.permutation(np.flatnonzero(cover.is_medoid & ~is_locked))
        for block in row_blocks(len(medoids), _SWAPS_PER_CALL // n_swaps):
            _try_dropping(graph, cover, search, medoids[block], n_swaps, limit)
        n_dropped = len(medoids) - np.count_nonzero(cover.is_medoid & ~is_locked)
        if (n_dropped + 1) / max(len(medoids), 1) < budget.least_gain:
            break
        n_swaps *= _GROWTH


def _empty_set(limit: int) -> _Set:
    return _Set(np.empty(limit, np.intp), np.full(limit, NONE), np.zeros(1, np.intp))


@inlined
def _put(numbers: _Set, number: int, is_member: bool) -> None:
    """Add a number to a set or take it out, if it is not so already."""
    members, places, size = numbers
    if is_member and places[number] == NONE:
        members[size[0]], places[number] = number, size[0]
        size[0] += 1
    elif not is_member and places[number] != NONE:
        size[0] -= 1
        last = members[size[0]]
        members[places[number]], places[last] = last, places[number]
        places[number] = NONE


@inlined
def _members(numbers: _Set) -> Indices:
    return numbers.members[: numbers.size[0]]


@inlined
def _clear(numbers: _Set) -> None:
    for number in _members(numbers):
        numbers.places[number] = NONE
    numbers.size[0] = 0


@inlined
def _change(graph: Graph, cover: Cover, search: _Search, candidate: int) -> None:
    """Add or drop a medoid. One that is added touches those whose own rows it covers."""
    toggle(graph, cover, candidate)
    is_added = cover.is_medoid[candidate]
    search.changed_at[candidate] = cover.work[0]
    _put(search.changed, candidate, search.changed.places[candidate] == NONE)
    _put(search.touched, candidate, is_added)
    for edge in edges_of(graph.by_candidate, candidate):
        row = int(graph.by_candidate.neighbours[edge])
        n_others = cover.n_covering[row] - is_added
        if n_others == 0:
            _put(search.uncovered, row, not is_added)
        elif n_others == 1 and is_added:
            other = cover.covering_sum[row] - candidate
            _put(search.touched, other, not search.is_locked[other])


@inlined
def _best(candidates: Indices, sign: int, barred: int, cover: Cover, search: _Search) -> int:
    """The one with the highest signed score. Ties go to the one that has rested longest."""
    best, best_key = barred, (np.iinfo(np.intp).min, 0)
    for candidate in candidates:
        key = sign * cover.scores[candidate], -search.changed_at[candidate]
        if key > best_key and candidate != barred:
            best, best_key = np.intp(candidate), key  # type: ignore[assignment]
    cover.work[0] += len(candidates)
    return best


@inlined
def _repair(graph: Graph, cover: Cover, search: _Search, dropped: int, n_swaps: int) -> None:
    """Swap until every row is covered. On the way, accept any whole cover of the former size."""
    uncovered, starts = search.uncovered, graph.by_row.starts
    for _ in range(n_swaps):
        if uncovered.size[0] == 0:
            break
        cover.work[0] += _SWAP_WORK
        row = uncovered.members[cover.work[0] % uncovered.size[0]]  # As good as a random one.
        covering = graph.by_row.neighbours[starts[row] : starts[row + 1]]
        added = _best(covering, 1, dropped, cover, search)
        _change(graph, cover, search, added)
        if uncovered.size[0] == 0:
            _clear(search.changed)
            if search.touched.size[0] == 1:  # No other medoid is involved.
                break
        dropped = _best(_members(search.touched), -1, added, cover, search)
        _change(graph, cover, search, dropped)
        for row in _members(uncovered):
            cover.penalties[row] += 1
            add_to_scores(graph, cover, row, 1)


@kernel
def _try_dropping(
    graph: Graph, cover: Cover, search: _Search, medoids: Indices, n_swaps: int, limit: int
) -> None:
    for medoid in medoids:
        if cover.is_medoid[medoid] and cover.work[0] < limit:
            _change(graph, cover, search, medoid)
            _repair(graph, cover, search, medoid, n_swaps)
            if search.uncovered.size[0] > 0:
                for candidate in _members(search.changed):
                    toggle(graph, cover, candidate)
            _clear(search.uncovered)
            _clear(search.touched)
            _clear(search.changed)
