"""The alternating heuristic: assign rows to medoids, choose each cluster's medoid, and repeat."""

from collections.abc import Callable
from itertools import count

import numpy as np

from medoidal._distances.blocks import Groups
from medoidal._kmedoids.classic.fames import fames_medoids
from medoidal._kmedoids.problem import Problem, Solution
from medoidal._kmedoids.ranking import first_lowest
from medoidal._runtime.arrays import Indices

FAMES_MAX_ROUNDS = 20  # The paper's cap. Its loop is randomised, and rarely settles.
_TYPICAL_ROUNDS = 6


def alternate(problem: Problem, medoids: Indices) -> Solution:
    """With exact medoids, in linear memory."""
    space, n, k = problem.space, len(problem.space), problem.n_clusters
    space.meter.expect(_TYPICAL_ROUNDS * n * (k + n / k))
    previous = np.full(n, -1)

    def exact_medoids(labels: Indices, medoids: Indices) -> Indices:
        moved = labels != previous
        changed = np.setdiff1d(
            np.union1d(labels[moved], previous[moved]), range(-1, len(problem.fixed))
        )
        previous[:] = labels
        if len(changed) == 0:
            return medoids
        rows = np.flatnonzero(np.isin(labels, changed))
        clusters = Groups.by_label(np.searchsorted(changed, labels[rows]), len(changed), rows)
        sums = space.column_sums(clusters, clusters, problem.weights[clusters.members])
        sums[np.isin(clusters.members, medoids)] *= 1 - 1e-12  # A medoid wins its ties.
        medoids = medoids.copy()
        medoids[changed] = clusters.members[first_lowest(clusters, sums)]
        return medoids

    return _alternate(problem, medoids, exact_medoids, problem.max_iter)


def alternate_with_fames(problem: Problem, medoids: Indices) -> Solution:
    """Algorithm 3 of the FAMES paper."""
    space, k, n_fixed = problem.space, problem.n_clusters, len(problem.fixed)
    max_iter = FAMES_MAX_ROUNDS if problem.max_iter is None else problem.max_iter
    space.meter.expect((max_iter + 1) * len(space) * (k + 2 * problem.n_axes + 1))

    def choose(labels: Indices, medoids: Indices) -> Indices:
        clusters = Groups.by_label(labels, k)
        chosen = fames_medoids(space, clusters, problem.weights, problem.n_axes, problem.rng)
        return np.concatenate([problem.fixed, chosen[n_fixed:]])

    return _alternate(problem, medoids, choose, max_iter)


def _alternate(
    problem: Problem,
    medoids: Indices,
    choose: Callable[[Indices, Indices], Indices],
    max_iter: int | None,
) -> Solution:
    def take_round(medoids: Indices, is_last: bool) -> tuple[float, Indices]:
        nearest = problem.space.assign(medoids)
        nearest.labels[medoids] = np.arange(len(medoids))  # Identical medoids keep a cluster each.
        chosen = medoids if is_last else choose(nearest.labels, medoids)
        return problem.loss(nearest.distances), chosen

    return best_of_rounds(take_round, medoids, max_iter)


def best_of_rounds(
    take_round: Callable[[Indices, bool], tuple[float, Indices]],
    medoids: Indices,
    max_iter: int | None,
) -> Solution:
    """Run until the medoids repeat, and return the best that were seen.

    A round gives the loss of its medoids and, unless it is the last, the next medoids.
    """
    best, least = medoids, np.inf
    seen = set()
    for n_iter in count():
        seen.add(medoids.tobytes())
        loss, chosen = take_round(medoids, n_iter == max_iter)
        if loss < least:
            best, least = medoids, loss
        if n_iter == max_iter:
            return Solution(best, n_iter)
        if np.array_equal(chosen, medoids) or (max_iter is None and chosen.tobytes() in seen):
            break
        medoids = chosen
    return Solution(best, n_iter + 1)
