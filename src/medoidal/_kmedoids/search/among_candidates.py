"""The search for medoids among candidates that are not the rows.

A start is solved on a small sample. Then, on growing samples, each cluster offers the best of the
candidates that lie in it, and those are swapped against the rows around them.
"""

from dataclasses import replace

import numpy as np

from medoidal._distances.blocks import Groups
from medoidal._distances.candidates import charging_unreachable, check_reached, stand_ins
from medoidal._distances.kernels.nearest import Nearest
from medoidal._distances.space import Space
from medoidal._kmedoids.classic.fasterpam import perturbations
from medoidal._kmedoids.problem import Problem, Solution
from medoidal._kmedoids.sampling import Population, Sample, draw, top_up
from medoidal._kmedoids.search.halving import References, shortlist
from medoidal._kmedoids.search.refine import EvaluationSample, swap_around
from medoidal._kmedoids.swap.swapper import Swapper
from medoidal._runtime.arrays import Indices

# The most costs in a matrix that is solved whole, for all rows or for the start's sample.
_MATRIX_COSTS = {"fast": 10**6, "normal": 4 * 10**6, "thorough": 3 * 10**7}
_START_ROWS, _START_COLUMNS = 10, 3  # At least, for each cluster.
_ENOUGH_START_ROWS = 4000  # For few clusters. The rounds do better with more.
_LARGEST_SOLVED_START = 1000  # Clusters. Its matrix then holds 30 million costs.
# The rows for each cluster in each round, counting at least so many clusters.
_ROUNDS = {
    "fast": (40, 150),
    "normal": (40, 80, 200, 500),
    "thorough": (100, 200, 500, 500, 2000, 2000),
}
_LEAST_CLUSTERS = 40
_REACH = 6  # A row is measured against the candidates of so many of its nearest clusters.
_FIRST_REFERENCES = 12  # Twice the usual, since a cluster has few candidates to score.
_OFFERED = 5  # By each cluster, of its most central candidates and again of its best extra ones.


def search_candidates(problem: Problem) -> Solution:
    """Choose the medoids among the space's targets."""
    space, k, rng = problem.space, problem.n_clusters, problem.rng
    charged = charging_unreachable(space, problem.weights)
    everyone = Sample(np.arange(len(space)), problem.weights)
    is_small = len(space) * len(space.targets) <= _MATRIX_COSTS[problem.effort]
    if is_small or charged is not space:  # A sample would miss rows that few can reach.
        return _on_matrix(replace(problem, space=charged), everyone, np.arange(len(space.targets)))

    medoids = _start(problem) if isinstance(problem.init, str) else problem.init
    rounds = _ROUNDS[problem.effort][: problem.max_iter]
    sizes = [per_cluster * max(k, _LEAST_CLUSTERS) for per_cluster in rounds]
    space.meter.expect((2 * len(space) + 2 * sum(sizes)) * k)
    own, places = space.assign(medoids), stand_ins(space)
    population = Population(space, problem.weights, Groups.by_label(own.labels, k).members)
    importance = population.importance(own)
    for size in sizes:
        sample = population.sample(importance, size, rng) if size < len(space) else everyone
        medoids = _refine(problem, sample, medoids, places)
    return Solution(medoids, len(rounds))


def _on_matrix(problem: Problem, sample: Sample, columns: Indices) -> Solution:
    """FasterPAM, and then past its local optimum. The sorted columns include any that are named."""
    space, k, fixed = problem.space, problem.n_clusters, columns.searchsorted(problem.fixed)
    if isinstance(problem.init, str):
        start = top_up(fixed, k, len(columns), problem.rng)
    else:
        start = columns.searchsorted(problem.init)
    costs = space.matrix(sample.rows, columns)
    swapper = Swapper.on_matrix(costs, sample.weights, start, len(fixed), space.meter)
    n_sweeps = swapper.swap_eagerly(problem.max_iter)
    if n_sweeps != problem.max_iter:
        swapper.perturb(perturbations(problem, *costs.shape))
    return Solution(columns[swapper.medoids], n_sweeps)


def _start(problem: Problem) -> Indices:
    space, k, rng, fixed = problem.space, problem.n_clusters, problem.rng, problem.fixed
    n_columns, n_costs = len(space.targets), _MATRIX_COSTS[problem.effort] // 2
    if k > _LARGEST_SOLVED_START:
        near = space.nearest(np.arange(n_columns), 1, draw(problem.weights, k, rng)).labels
        chosen = np.concatenate([fixed, rng.permutation(np.setdiff1d(near, fixed))])
        return top_up(chosen, k, n_columns, rng)
    width = min(max(int(n_costs**0.5), _START_COLUMNS * k), n_columns)
    height = max(min(n_costs // width, _ENOUGH_START_ROWS), _START_ROWS * k)
    rows, counts = np.unique(draw(problem.weights, height, rng), return_counts=True)
    columns = np.sort(top_up(fixed, width, n_columns, rng))
    return _on_matrix(problem, Sample(rows, counts.astype(np.float64)), columns).medoids


def _refine(problem: Problem, sample: Sample, medoids: Indices, places: Space) -> Indices:
    space, k = replace(problem.space, items=problem.space.items[sample.rows]), len(medoids)
    sample = Sample(np.arange(len(space)), sample.weights)
    near, homes = space.nearest(medoids, min(_REACH, k)), places.assign(medoids)
    members = Groups.by_label(homes.labels, k)
    references = References.shuffled(sample, near.labels[:, 0], k, problem.rng)
    as_extra = np.column_stack([np.zeros(len(space)), near.distances[:, 0]])
    offered = [
        shortlist(space, members, references, _OFFERED, _FIRST_REFERENCES, limits).members
        for limits in (None, as_extra)
    ]
    others, evaluation = np.setdiff1d(offered, medoids), EvaluationSample(sample, near)
    pool, swapper = swap_around(space, evaluation, medoids, others, homes, len(problem.fixed))
    return pool.members[swapper.medoids]


def assign_to_candidates(space: Space, medoids: Indices) -> Nearest:
    """Every row's nearest medoid. Rows that reach none are an error."""
    nearest = space.assign(medoids)
    if np.isinf(nearest.distances).any():
        to_any = space.assign(np.arange(len(space.targets))).distances
        check_reached(to_any, "No candidate can be reached from")
        subject = "No medoids were found that every row can reach. The best leave out"
        check_reached(nearest.distances, subject, "Raise n_clusters.")
    return nearest
