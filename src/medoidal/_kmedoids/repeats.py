"""Repeated rows, merged into weights. Among copies, a search would spend its candidates on few."""

from collections.abc import Callable
from dataclasses import replace
from math import isqrt

import numpy as np

from medoidal._distances.copies import first_copies
from medoidal._distances.space import Space
from medoidal._kmedoids.problem import Problem, Solution
from medoidal._kmedoids.sampling import Sample
from medoidal._runtime.arrays import NO_ROWS, Floats, Indices

_FEWEST_ROWS = 1000  # Fewer are solved on the full matrix, in little more time than looking takes.
_LEAST_SHARE = 0.1  # Of a sample. Rarer repeats do no harm, and would not repay the merging.


def on_distinct_rows(method: Callable[[Problem], Solution], problem: Problem) -> Solution:
    """Run a method on the first of each set of identical rows, if repeats are common."""
    if not has_many_repeats(problem.space, problem.n_clusters):
        return method(problem)
    init = problem.init
    named = problem.fixed if isinstance(init, str) else init
    rows, weights = merge_repeats(problem.space, problem.weights, problem.n_clusters, named)
    medoids, n_iter, _ = method(
        replace(
            problem,
            space=problem.space.subset(rows),
            weights=weights / weights.max(),
            fixed=rows.searchsorted(problem.fixed),
            init=init if isinstance(init, str) else rows.searchsorted(init),
        )
    )
    return Solution(rows[medoids], n_iter)


def has_many_repeats(space: Space, n_clusters: int = 1) -> bool:
    """Whether a small sample shows enough repeats to merge."""
    n = len(space)
    if n <= _FEWEST_ROWS:
        return False
    size = min(max(4 * isqrt(n), 4 * n_clusters), n)
    # A generator of its own leaves the fit's random numbers as they are without repeats.
    rows = np.random.default_rng(0).choice(n, size, replace=False, shuffle=False)
    firsts = first_copies(space.subset(np.sort(rows)))
    return bool(np.mean(firsts != np.arange(size)) >= _LEAST_SHARE)


def merge_repeats(
    space: Space, weights: Floats, n_clusters: int = 1, named: Indices = NO_ROWS
) -> Sample:
    """The distinct rows and the named ones, in order, each with the weight of its copies."""
    firsts, everything = first_copies(space), np.arange(len(space))
    firsts[named] = named
    # Medoids are distinct rows even where they cannot have distinct values.
    copies = np.flatnonzero(firsts != everything)
    spares = copies[: max(n_clusters - (len(space) - len(copies)), 0)]
    firsts[spares] = spares
    rows = np.flatnonzero(firsts == everything)
    return Sample(rows, np.bincount(firsts, weights)[rows].astype(np.float64))
