"""Candidates under one-way costs.

The search looks for medoids among the rows that lie near a cluster's centre. Where direction
matters, what it costs to leave a row says nothing of what it costs to reach it.
"""

import numpy as np

from medoidal.distances.blocks import Groups
from medoidal.medoids.halving import References, shortlist
from medoidal.medoids.problem import Problem
from medoidal.medoids.sampling import Population
from medoidal.medoids.swapper import Swapper
from medoidal.runtime.arrays import Indices
from medoidal.runtime.passes import row_blocks

_EXTRA_PROBES = 8  # Besides the medoids, for a row that is cheap to reach from only some others.
_ROUNDING = 1e-4  # Of a typical cost. A smaller difference between directions moves no medoid.
_BLOCK_COSTS, _MAX_COSTS = 2**20, 2 * 10**7
_STEP_NANOSECONDS = 5e7  # Cheap distances buy more judges than the fewest, up to this.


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
    space, n, k, rng = problem.space, len(problem.space), len(medoids), problem.rng
    own = space.assign(medoids)
    population = Population(space, problem.weights, Groups.by_label(own.labels, k).members)
    n_finalists, affordable = 8 * k + 100, _STEP_NANOSECONDS / space.nanoseconds
    n_judges = max(100 * k, 1000, int(affordable / n_finalists))
    n_judges = min(n_judges, max(_MAX_COSTS // n_finalists, 8 * k), n)
    judges = population.sample(population.importance(own), n_judges, rng)

    references = References.shuffled(judges, np.zeros(len(judges.rows), np.intp), 1, rng)
    limits = np.column_stack([np.zeros(n), own.distances])
    first = max(4 * k, 32, int(affordable / n))
    everything = Groups.single(np.flatnonzero(problem.weights))
    finalists = shortlist(space, everything, references, n_finalists, first, limits).members

    columns = np.concatenate([medoids, np.setdiff1d(finalists, medoids)])
    costs = space.matrix(judges.rows, columns)
    swapper = Swapper.on_matrix(
        costs, judges.weights, np.arange(k), len(problem.fixed), space.meter
    )
    swapper.swap_eagerly()
    return columns[swapper.medoids]
