"""The search for few and central medoids: cover greedily, shrink the cover, and centre it."""

import numpy as np

from medoidal._distances.kernels.nearest import Nearest
from medoidal._distances.neighbours import Neighbours
from medoidal._kmedoids.sampling import Sample
from medoidal._kmedoids.search.halving import References, central_members
from medoidal._radius.centring import centre
from medoidal._radius.cover import Cover, complete_greedily
from medoidal._radius.graph import Graph
from medoidal._radius.problem import CoverProblem
from medoidal._radius.shrinking import shrink
from medoidal._radius.thinning import draw, estimate_degrees
from medoidal._runtime.arrays import NO_ROWS, Floats, Indices

_START_SHARE = 0.25  # Of a graph's edges, for the first cover, which later rounds improve.
_N_CENTRAL = 2  # Candidates from the middle of each cluster.


def search(problem: CoverProblem) -> tuple[Indices, Nearest, int]:
    """The medoids, as columns of the space; each row's nearest; and the rounds that it took."""
    everything, n_rounds = problem.neighbours(), 1
    if problem.has_room_for(everything):
        found, nearest = _solve(problem, problem.graph(everything), np.arange(problem.n_fixed))
        medoids = problem.candidates[found]
        if problem.gaps is None:  # Then the graph has every pair.
            return medoids, nearest, n_rounds
    else:
        # With near rows side by side, the search finds most of what it reads in the cache.
        local, n_rounds = problem.reordered(everything.order()), problem.budget.n_rounds
        medoids = local.candidates[_search_in_samples(local, everything.expected_count)]
        medoids[problem.n_fixed :].sort()
    nearest = Neighbours(problem.space, problem.rows, medoids, problem.radius).nearest()
    return medoids, nearest, n_rounds


def _solve(problem: CoverProblem, graph: Graph, start: Indices) -> tuple[Indices, Nearest]:
    cover = Cover.of(graph, start)
    complete_greedily(graph, cover)
    shrink(graph, cover, problem.n_fixed, problem.budget, problem.rng)
    nearest = centre(graph, cover.is_medoid, problem.weights, problem.n_fixed)
    return cover.medoids, nearest


def _search_in_samples(problem: CoverProblem, n_pairs: float) -> Indices:
    """Improve a first cover on graphs of all rows and some of the candidates."""
    space, degrees = problem.space, estimate_degrees(problem, n_pairs, of_rows=True)
    medoids, own = _first_cover(problem, degrees)
    if space.has_candidates or not space.metric.symmetric:
        degrees = estimate_degrees(problem, n_pairs, of_rows=False)
    else:
        by_item = np.zeros(len(space))
        by_item[problem.rows] = degrees
        degrees = by_item[problem.candidates]
    for _ in range(problem.budget.n_rounds):
        is_chosen = np.isin(problem.candidates, _central_rows(problem, own))
        is_chosen[medoids] = True
        room = max(problem.most_edges - degrees[is_chosen].sum(), problem.most_edges / 2)
        is_chosen[draw(degrees, room, problem.rng)] = True
        chosen = np.flatnonzero(is_chosen)
        graph = problem.graph(problem.neighbours(candidates=chosen), chosen.searchsorted(own))
        found, nearest = _solve(problem, graph, chosen.searchsorted(medoids))
        medoids = chosen[found]
        own = medoids[nearest.labels]
        del graph
    return medoids


def _first_cover(problem: CoverProblem, degrees: Floats) -> tuple[Indices, Indices]:
    """Cover samples of the rows that are left, from all candidates. Gives each row a medoid too."""
    medoids, added = NO_ROWS, np.arange(problem.n_fixed)
    own, left = np.empty(len(problem.rows), np.intp), np.arange(len(problem.rows))
    while True:
        if len(added):
            labels = problem.neighbours(left, added).nearest().labels
            medoids, own[left] = np.union1d(medoids, added), added[labels]
            left = left[labels < 0]
        if len(left) == 0:
            return medoids, own
        sample = left[draw(degrees[left], _START_SHARE * problem.most_edges, problem.rng)]
        graph = problem.graph(problem.neighbours(sample))
        cover = Cover.of(graph, NO_ROWS)
        complete_greedily(graph, cover)
        added = cover.medoids


def _central_rows(problem: CoverProblem, own: Indices) -> Indices:
    """Those in the middle of each cluster, if they are candidates. A sample would miss them."""
    if problem.space.has_candidates:
        return NO_ROWS
    medoids, labels = np.unique(own, return_inverse=True)
    sample = Sample(np.arange(len(labels)), problem.weights)
    references = References.shuffled(sample, labels, len(medoids), problem.rng)
    space = problem.space.subset(problem.rows).charging_gaps(problem.weights)
    return problem.rows[central_members(space, labels, references, _N_CENTRAL)]
