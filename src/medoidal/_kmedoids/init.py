"""Starting medoids. Each way adds to the fixed medoids until there are k distinct rows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from medoidal._distances.blocks import Groups
from medoidal._kmedoids.classic.alternate import alternate_with_fames
from medoidal._kmedoids.classic.build import build
from medoidal._kmedoids.problem import Problem
from medoidal._kmedoids.sampling import draw, top_up
from medoidal._runtime.arrays import Indices

_FAMES_ROUNDS = 5  # Later rounds of the randomised loop mostly wander.


def starting_medoids(problem: Problem, default: str) -> Indices:
    """The medoids that `problem.init` asks for, where "auto" means `default`."""
    if not isinstance(problem.init, str):
        return problem.init
    return SEEDINGS[default if problem.init == "auto" else problem.init](problem)


def _random(problem: Problem) -> Indices:
    return top_up(problem.fixed, problem.n_clusters, len(problem.space), problem.rng)


def _plus_plus(problem: Problem) -> Indices:
    """Each next medoid is the best of a few rows drawn by their part in the loss."""
    space, k, weights = problem.space, problem.n_clusters, problem.weights
    medoids = list(problem.fixed if len(problem.fixed) else draw(weights, 1, problem.rng))
    distances = space.assign(np.array(medoids)).distances
    distances[medoids] = 0  # Under russellrao a row is not at 0 from itself, and could come twice.
    rows = np.arange(len(space))
    while len(medoids) < k:
        trials = draw(weights * distances, 2 + int(np.log(k)), problem.rng)
        if len(trials) == 0:  # Every row has a medoid just like it.
            break
        outcomes = np.minimum(space.matrix(rows, trials), distances[:, None])
        best = np.einsum("r,rt->t", weights, outcomes).argmin()
        medoids.append(trials[best])
        distances = outcomes[:, best]
        distances[medoids[-1]] = 0
    return top_up(np.array(medoids), k, len(space), problem.rng)


def _heuristic(problem: Problem) -> Indices:
    """The rows with the smallest sums of distances from all others."""
    everything = Groups.single(np.arange(len(problem.space)))
    sums = problem.space.column_sums(everything, everything, problem.weights)
    sums[problem.fixed] = np.inf
    return np.concatenate([problem.fixed, np.argsort(sums, kind="stable")])[: problem.n_clusters]


def _fames(problem: Problem) -> Indices:
    """A few rounds of the FAMES paper's Algorithm 3."""
    return alternate_with_fames(
        replace(problem, max_iter=_FAMES_ROUNDS), _plus_plus(problem)
    ).medoids


SEEDINGS: dict[str, Callable[[Problem], Indices]] = {
    "random": _random,
    "k-medoids++": _plus_plus,
    "build": build,
    "heuristic": _heuristic,
    "fames": _fames,
}
