"""The search for few and central medoids: cover greedily, shrink the cover, and centre it."""

import numpy as np

from medoidal._distances.kernels.nearest import Nearest
from medoidal._kmedoids.sampling import Sample
from medoidal._kmedoids.search.halving import References, central_members
from medoidal._radius.centring import centre
from medoidal._radius.cover import Cover, complete_greedily
from medoidal._radius.graph import Graph
from medoidal._radius.problem import Problem
from medoidal._radius.shrinking import shrink
from medoidal._radius.thinning import draw, estimate_degrees
from medoidal._runtime.arrays import NO_ROWS, Floats, Indices

_START_SHARE = 0.25  # Of a graph's edges, for the first cover, which later rounds improve.
_N_CENTRAL = 2  # Candidates from the middle of each cluster.


def search(problem: Problem) -> tuple[Indices, Nearest, int]:
    """The medoids' positions among the candidates, each row's nearest, and the rounds it took."""
    everything = problem.neighbours()
    if not problem.has_room_for(everything):
        medoids, n_rounds = _search_in_samples(problem), problem.budget.n_rounds
    else:
        fixed, n_rounds = np.arange(problem.n_fixed), 1
        medoids, nearest = _solve(problem, problem.graph(everything), fixed)
        if problem.gaps is None:  # Then the graph has every pair.
            return medoids, nearest, n_rounds
    return medoids, problem.neighbours(candidates=medoids).nearest(), n_rounds


def _solve(problem: Problem, graph: Graph, start: Indices) -> tuple[Indices, Nearest]:
    budget, cover = problem.budget, Cover.of(graph, start)
    complete_greedily(graph, cover)
    work = budget.least_work + budget.passes * len(graph.by_row.neighbours)
    shrink(graph, cover, problem.n_fixed, work, budget.most_swaps, problem.rng)
    nearest = centre(graph, cover.is_medoid, problem.weights, problem.n_fixed)
    return cover.medoids, nearest


def _search_in_samples(problem: Problem) -> Indices:
    """Improve a first cover on graphs of all rows and some of the candidates."""
    space, degrees = problem.space, estimate_degrees(problem, of_rows=True)
    medoids, own = _first_cover(problem, degrees)
    if space.has_candidates or not space.metric.symmetric:
        degrees = estimate_degrees(problem, of_rows=False)
    else:
        by_item = np.zeros(len(space))
        by_item[problem.rows] = degrees
        degrees = by_item[problem.candidates]
    for _ in range(problem.budget.n_rounds):
        chosen = np.union1d(medoids, _central_candidates(problem, own))
        room = max(problem.most_edges - degrees[chosen].sum(), problem.most_edges / 2)
        chosen = np.union1d(chosen, draw(degrees, room, problem.rng))
        graph = problem.graph(problem.neighbours(candidates=chosen), chosen.searchsorted(own))
        found, nearest = _solve(problem, graph, chosen.searchsorted(medoids))
        medoids = chosen[found]
        own = medoids[nearest.labels]
        del graph
    return medoids


def _first_cover(problem: Problem, degrees: Floats) -> tuple[Indices, Indices]:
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


def _central_candidates(problem: Problem, own: Indices) -> Indices:
    """Those in the middle of each cluster, which a sample would miss."""
    if problem.space.has_candidates:
        return NO_ROWS
    medoids, labels = np.unique(own, return_inverse=True)
    sample = Sample(np.arange(len(labels)), problem.weights)
    references = References.shuffled(sample, labels, len(medoids), problem.rng)
    central = central_members(problem.space.subset(problem.rows), labels, references, _N_CENTRAL)
    return np.flatnonzero(np.isin(problem.candidates, problem.rows[central]))
