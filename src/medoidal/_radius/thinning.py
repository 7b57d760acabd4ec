"""Samples whose edges fit in a graph, where the radius takes in too many pairs.

A vertex is drawn with a chance that falls with its degree. So sparse regions stay whole, and
every ball in a dense one keeps about the same number.
"""

from math import ceil

import numpy as np

from medoidal._radius.problem import CoverProblem
from medoidal._runtime.arrays import Floats, Indices

_GROWTH = 4
_ENOUGH_HITS = 3  # They give a degree within a factor of about two.
_LAST_SHARE = 0.2  # Of the other side. It tells apart degrees down to 15; lower ones are all kept.


def estimate_degrees(problem: CoverProblem, n_pairs: float, of_rows: bool) -> Floats:
    """The degree of each row or of each candidate, from growing samples of the other side."""
    sizes = len(problem.rows), len(problem.candidates)
    n_own, n_others = sizes if of_rows else sizes[::-1]
    others, waiting = problem.rng.permutation(n_others), np.arange(n_own)
    hits, degrees = np.zeros(n_own), np.empty(n_own)
    # The first sample is expected to hit each about once.
    start, stop, last = 0, ceil(n_own * n_others / n_pairs), ceil(_LAST_SHARE * n_others)
    while len(waiting) and start < last:
        sample = others[start : min(stop, last)]
        sides = (waiting, sample) if of_rows else (sample, waiting)
        for positions, pairs in problem.neighbours(*sides).batches():
            own = positions[pairs.rows] if of_rows else pairs.labels
            hits[waiting] += np.bincount(own, minlength=len(waiting))
        start, stop = start + len(sample), stop * _GROWTH
        degrees[waiting] = hits[waiting] * n_others / start
        waiting = waiting[hits[waiting] < _ENOUGH_HITS]
    return degrees


def draw(degrees: Floats, n_edges: float, rng: np.random.Generator) -> Indices:
    """Positions whose degrees add up to about `n_edges`, and at least one."""
    order = np.argsort(degrees * rng.random(len(degrees)))
    return np.sort(order[: np.searchsorted(np.cumsum(degrees[order]), n_edges) + 1])
