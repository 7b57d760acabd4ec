"""Changes to a solution that descent alone would never make."""

import numpy as np

from medoidal._limits.descent import Descent, LimitedSolution
from medoidal._runtime.arrays import Floats, Indices

_CLUSTERS_PER_MOVE = 20  # Moves this far apart hardly affect one another, so one trial takes many.
_NOISE = 0.15  # In a cluster's rank, from 0 to 1. The ranking is a guess, and trials must differ.
_SPLIT_GAIN = 0.5  # Of a cluster's loss: about what one more centre there would save.


def jumped(descent: Descent, solution: LimitedSolution) -> LimitedSolution:
    """Centres that have moved between regions, or traded their limits."""
    move = _exchanged if descent.limits.differ and descent.rng.random() < 0.5 else _relocated
    return move(descent, solution)


def _relocated(descent: Descent, solution: LimitedSolution) -> LimitedSolution:
    """Take centres from where they are worth least, to the clusters that most need another."""
    model, limits, rng, assignment = descent.model, descent.limits, descent.rng, solution.assignment
    labels, k = assignment.labels, len(solution.centres)
    worth = _SPLIT_GAIN * np.bincount(labels, limits.weights * assignment.costs, k)
    worth += assignment.prices * limits.sizes(labels)
    count = int(rng.integers(1, k // _CLUSTERS_PER_MOVE + 2))
    leaving = model.n_fixed + _highest(-worth[model.n_fixed :], count, rng)
    worth[leaving] = -np.inf
    # A random order's last write wins, which draws one row of each cluster.
    drawn, order = np.full(k, rng.integers(len(labels))), rng.permutation(len(labels))
    drawn[labels[order]] = order
    rows = drawn[_highest(worth, len(leaving), rng)]
    prices = assignment.prices.copy()
    prices[leaving] = prices[labels[rows]]
    centres = model.moved(solution.centres, leaving, rows)
    return LimitedSolution(centres, assignment.reopened(prices), np.inf)


def nudged(descent: Descent, solution: LimitedSolution) -> LimitedSolution:
    """Move one centre to a row near it."""
    rng, assignment = descent.rng, solution.assignment
    cluster = rng.integers(descent.model.n_fixed, len(solution.centres))
    rows = np.flatnonzero((assignment.labels == cluster) & (assignment.costs > 0))
    rows = rows[_highest(-assignment.costs[rows], 1, rng)]
    centres = descent.model.moved(solution.centres, np.full(len(rows), cluster), rows)
    return LimitedSolution(centres, assignment.reopened(assignment.prices), np.inf)


def _exchanged(descent: Descent, solution: LimitedSolution) -> LimitedSolution:
    """Let two centres trade their limits."""
    n_fixed, order = descent.model.n_fixed, np.arange(len(solution.centres))
    pair = descent.rng.permutation(order[n_fixed:])[:2]
    order[pair] = pair[::-1]
    assignment = solution.assignment
    return LimitedSolution(
        solution.centres[order], assignment.reopened(assignment.prices[order]), np.inf
    )


def _highest(scores: Floats, count: int, rng: np.random.Generator) -> Indices:
    """A random few, mostly among the highest scores."""
    ranks = np.argsort(np.argsort(scores)) / len(scores)
    return np.argsort(-ranks - _NOISE * rng.gumbel(size=len(scores)))[:count]
