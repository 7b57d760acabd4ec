"""Good medoids that lie near no cluster's centre, where the search looks for them.

Under one-way costs, what it costs to leave a row says nothing of what it costs to reach it. And a
heavy row may deserve a medoid for itself alone.
"""

import numpy as np

from medoidal._distances.blocks import Groups
from medoidal._kmedoids.problem import Problem
from medoidal._kmedoids.sampling import Population, Sample
from medoidal._kmedoids.search.halving import References, shortlist
from medoidal._kmedoids.swap.swapper import Swapper
from medoidal._runtime.arrays import NO_ROWS, Floats, Indices
from medoidal._runtime.passes import row_blocks

_EXTRA_PROBES = 8  # Besides the medoids, for a row that is cheap to reach from only some others.
_ROUNDING = 1e-4  # Of a typical cost. A smaller difference between directions moves no medoid.
_BLOCK_COSTS, _MAX_COSTS = 2**20, 2 * 10**7
_STEP_NANOSECONDS = 5e7  # Cheap distances buy more evaluated rows than the fewest, up to this.
_HEAVY = 2  # Times the mean weight.


def direction_matters(problem: Problem, medoids: Indices) -> bool:
    """Whether any row's cost to a medoid, or to a few other rows, differs on the way back."""
    space, n = problem.space, len(problem.space)
    if space.metric.symmetric:
        return False
    probes, rows = np.union1d(medoids, np.arange(_EXTRA_PROBES) * n // _EXTRA_PROBES), np.arange(n)
    for block in row_blocks(n, _BLOCK_COSTS // len(probes) + 1):
        there, back = space.matrix(rows[block], probes), space.matrix(probes, rows[block]).T
        if (np.abs(there - back) > _ROUNDING * np.median(there[0])).any():
            return True
    return False


def swap_in_cheap_columns(problem: Problem, medoids: Indices) -> Indices:
    """Score every row by what it would save as a further medoid, and try the best in swaps."""
    space, n, k = problem.space, len(problem.space), len(medoids)
    own, n_finalists = space.assign(medoids), 8 * k + 100
    population = Population(space, problem.weights, Groups.by_label(own.labels, k).members)
    size = _n_evaluated(problem, n_finalists)
    evaluated = population.sample(population.importance(own), size, problem.rng)

    references = References.shuffled(
        evaluated, np.zeros(len(evaluated.rows), np.intp), 1, problem.rng
    )
    limits = np.column_stack([np.zeros(n), own.distances])
    first = max(4 * k, 32, int(_STEP_NANOSECONDS / space.nanoseconds / n))
    everything = Groups.single(np.flatnonzero(problem.weights))
    finalists = shortlist(space, everything, references, n_finalists, first, limits).members
    return _swap_in(problem, medoids, finalists, evaluated)


def heaviest_rows(weights: Floats, count: int) -> Indices:
    """Up to `count` rows that weigh far more than most."""
    if weights.max() <= (least := _HEAVY * weights.mean()):
        return NO_ROWS
    rows = np.flatnonzero(weights > least)
    return rows if len(rows) <= count else rows[np.argpartition(-weights[rows], count)[:count]]


def with_heavy_rows(problem: Problem, medoids: Indices) -> Indices:
    """Try the heaviest rows in swaps, if one's own cost is more than some medoid saves."""
    space, weights, k = problem.space, problem.weights, len(medoids)
    heavy = heaviest_rows(weights, 2 * k)
    if len(heavy) == 0:
        return medoids
    population = Population(space, weights, np.arange(len(space)))
    certain = np.union1d(heavy, medoids)
    if k > 1:
        few = population.sample(weights, min(20 * k, len(space)), problem.rng, certain)
        labels, distances = space.nearest(medoids, 2, few.rows)
        savings = np.bincount(labels[:, 0], few.weights * (distances[:, 1] - distances[:, 0]), k)
        if (weights[certain] * distances[: len(certain), 0]).max() <= savings.min():
            return medoids
    evaluated = population.sample(
        weights, _n_evaluated(problem, len(certain)), problem.rng, certain
    )
    return min(medoids, _swap_in(problem, medoids, heavy, evaluated), key=problem.loss_of)


def _n_evaluated(problem: Problem, n_columns: int) -> int:
    k, affordable = problem.n_clusters, _STEP_NANOSECONDS / problem.space.nanoseconds
    wanted = max(100 * k, 1000, int(affordable / n_columns))
    return min(wanted, max(_MAX_COSTS // n_columns, 8 * k), len(problem.space))


def _swap_in(problem: Problem, medoids: Indices, candidates: Indices, evaluated: Sample) -> Indices:
    columns = np.concatenate([medoids, np.setdiff1d(candidates, medoids)])
    costs, start = problem.space.matrix(evaluated.rows, columns), np.arange(len(medoids))
    meter = problem.space.meter
    swapper = Swapper.on_matrix(costs, evaluated.weights, start, len(problem.fixed), meter)
    swapper.swap_eagerly()
    return columns[swapper.medoids]
