"""Under a metric that skips gaps, no medoid may be emptier than is usual in its cluster.

A search that charges for gaps seldom picks such a row. But labels come from the metric itself,
under which one such medoid would draw rows from every cluster.
"""

from collections.abc import Callable

import numpy as np

from medoidal._distances.blocks import Groups
from medoidal._distances.space import Space
from medoidal._kmedoids.sampling import Sample
from medoidal._kmedoids.search.halving import References, shortlist
from medoidal._runtime.arrays import Floats, Indices, Mask

_MOST_ROUNDS = 20  # A replacement moves borders, which can call for another. Few rounds settle it.
_FIRST_REFERENCES = 64  # One replacement is picked per cluster, with no swap to correct it.


def is_full_enough(gaps: Indices, weights: Floats) -> Mask:
    """Which rows have at most the median number of gaps."""
    return gaps <= _usual_gaps(gaps, weights)


def with_fuller_medoids(
    space: Space,
    weights: Floats,
    medoids: Indices,
    rng: np.random.Generator,
    n_fixed: int = 0,
    ordered: Callable[[Indices], Indices] = np.asarray,
) -> Indices:
    """Replace each free medoid that is too empty, or that gaps put at 0 from an earlier one."""
    if not space.count_gaps(medoids).any():
        return medoids
    gaps, searched, k = space.count_gaps(), space.charging_gaps(weights), len(medoids)
    for _ in range(_MOST_ROUNDS):
        slots, replacements = _replacements(space, weights, gaps, medoids, n_fixed)
        if len(slots) == 0:
            break
        # A replacement is judged by the rows that the search meant the medoid for.
        labels = searched.assign(medoids).labels
        labels[medoids] = np.arange(k)
        rows = np.flatnonzero(np.isin(labels, slots) & (weights > 0))
        served = Sample(rows, weights[rows]), slots.searchsorted(labels[rows]), len(slots)
        best = shortlist(
            searched, replacements, References.shuffled(*served, rng), 1, _FIRST_REFERENCES
        )
        medoids = medoids.copy()
        medoids[slots] = best.members
        medoids = ordered(medoids)
    return medoids


def _usual_gaps(gaps: Indices, weights: Floats) -> int:
    totals = np.cumsum(np.bincount(gaps, weights))
    return int(totals.searchsorted(totals[-1] / 2))


def _replacements(
    space: Space, weights: Floats, gaps: Indices, medoids: Indices, n_fixed: int
) -> tuple[Indices, Groups]:
    """The slots whose medoids must go, and for each the members that could take its place."""
    k = len(medoids)
    near = space.nearest(medoids, min(k, 2))
    labels, is_clear = near.labels[:, 0], (near.distances[:, -1] > 0) | (k == 1)
    is_replacement, is_medoid = np.zeros(len(space), bool), np.isin(np.arange(len(space)), medoids)
    rows = np.flatnonzero(weights)
    for slot, members in enumerate(Groups.by_label(labels[rows], k, rows).split()):
        if slot < n_fixed or len(members) == 0:
            continue
        usual = _usual_gaps(gaps[members], weights[members])
        fuller = members[(gaps[members] <= usual) & ~is_medoid[members]]
        clear = fuller[is_clear[fuller]]
        if gaps[medoids[slot]] > usual:
            is_replacement[clear if len(clear) else fuller] = True
        elif labels[medoids[slot]] != slot:
            is_replacement[clear] = True
    rows = np.flatnonzero(is_replacement)
    slots, groups = np.unique(labels[rows], return_inverse=True)
    return slots, Groups.by_label(groups, len(slots), rows)
