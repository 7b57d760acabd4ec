"""Searching a wide range of k from coarse to fine."""

from bisect import bisect_left
from collections.abc import Callable, Sequence

from medoidal._selection.choose_k.criteria import Scores

_MOST_TRIED_IN_FULL = 60
_LARGEST_IN_FULL = 20  # Among few clusters, one more changes the picture.
_STEP = 1.3  # All fits of the grid then cost about as much as four at its top.


def coarse_grid(ks: Sequence[int]) -> list[int]:
    """All of a few k. Of many, the small ones, and others at even ratios down from the largest."""
    if len(ks) <= _MOST_TRIED_IN_FULL:
        return list(ks)
    grid = [ks[-1]]
    for k in reversed(ks[:-1]):
        if k <= _LARGEST_IN_FULL or k <= grid[-1] / _STEP or k == ks[0]:
            grid.append(k)
    return grid[::-1]


def coarse_to_fine(score: Callable[[Sequence[int]], Scores], ks: Sequence[int]) -> Scores:
    """Score the grid, then halve the steps beside the best k until its neighbours are scored."""
    tried = coarse_grid(ks)
    while True:
        scores = score(tried)
        place = tried.index(scores.k)
        beside = [bisect_left(ks, k) for k in tried[max(place - 1, 0) : place + 2]]
        middles = {ks[(bisect_left(ks, scores.k) + other) // 2] for other in beside}
        if middles.issubset(tried):
            return scores
        tried = sorted({*tried, *middles})
