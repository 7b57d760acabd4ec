"""Repeated rows, merged into weights. Among copies, a search would spend its candidates on few."""

from collections.abc import Callable
from dataclasses import replace
from math import isqrt

import numpy as np

from medoidal.distances.copies import first_copies
from medoidal.medoids.problem import Problem, Solution

_FEWEST_ROWS = 1000  # Fewer are solved on the full matrix, in little more time than looking takes.
_LEAST_SHARE = 0.1  # Of a sample. Rarer repeats do no harm, and would not repay the merging.


def on_distinct_rows(method: Callable[[Problem], Solution], problem: Problem) -> Solution:
    """Run a method on the first of each set of identical rows, if repeats are common."""
    if not _has_many_repeats(problem):
        return method(problem)
    n, has_start = len(problem.space), not isinstance(problem.init, str)
    firsts, everything = first_copies(problem.space), np.arange(n)
    named = np.asarray(problem.init) if has_start else problem.fixed
    firsts[named] = named
    # Medoids are distinct rows even where they cannot have distinct values.
    copies = np.flatnonzero(firsts != everything)
    spares = copies[: max(problem.n_clusters - (n - len(copies)), 0)]
    firsts[spares] = spares

    rows = np.flatnonzero(firsts == everything)
    weights = np.bincount(firsts, problem.weights)[rows]
    medoids, n_iter = method(
        replace(
            problem,
            space=problem.space.subset(rows),
            weights=weights / weights.max(),
            fixed=rows.searchsorted(problem.fixed),
            init=rows.searchsorted(named) if has_start else problem.init,
        )
    )
    return Solution(rows[medoids], n_iter)


def _has_many_repeats(problem: Problem) -> bool:
    n = len(problem.space)
    if n <= _FEWEST_ROWS:
        return False
    size = min(max(4 * isqrt(n), 4 * problem.n_clusters), n)
    # A generator of its own leaves the fit's random numbers as they are without repeats.
    rows = np.random.default_rng(0).choice(n, size, replace=False, shuffle=False)
    firsts = first_copies(problem.space.subset(np.sort(rows)))
    return bool(np.mean(firsts != np.arange(size)) >= _LEAST_SHARE)
