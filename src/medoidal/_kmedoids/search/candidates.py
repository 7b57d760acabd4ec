"""Candidates besides each cluster's central members: those that could take a medoid elsewhere."""

import numpy as np

from medoidal._distances.blocks import Groups
from medoidal._distances.kernels.nearest import Nearest
from medoidal._distances.space import Space
from medoidal._kmedoids.sampling import Sample, draw
from medoidal._kmedoids.search.halving import References, shortlist
from medoidal._runtime.arrays import NO_ROWS, Floats, Indices

# The members that are tried as a centre. A rough one will do, as the next round centres it again.
_CELL_CANDIDATES, _CATCHMENT_CANDIDATES = 40, 200


def cell_centres(
    space: Space, evaluated: Sample, near: Nearest, count: int, rng: np.random.Generator
) -> Indices:
    """The central rows of the costliest cells. A cell's rows share their nearest two medoids."""
    if count == 0 or near.labels.shape[1] < 2:
        return NO_ROWS
    cells = np.unique(near.labels[:, 0] << 32 | near.labels[:, 1], return_inverse=True)[1]
    losses = np.bincount(cells, evaluated.weights * near.distances[:, 0])
    costliest = np.argsort(-losses, kind="stable")[:count]
    ranks = np.full(len(losses), -1)
    ranks[costliest] = np.arange(len(costliest))
    kept = np.flatnonzero(ranks[cells] >= 0)
    references = References.shuffled(evaluated.take(kept), ranks[cells[kept]], len(costliest), rng)
    return shortlist(
        space, references.head(_CELL_CANDIDATES).groups, references, keep=1, first=4
    ).members


def catchment_centres(
    space: Space, evaluated: Sample, catchments: Groups, rng: np.random.Generator
) -> Indices:
    """The central rows among those that each of some losing candidates would have won.

    A row on the rim of a group with no medoid rarely beats a medoid; the group's centre may.
    """
    sample = evaluated.take(catchments.members)
    references = References.shuffled(sample, catchments.labels, len(catchments.sizes), rng)
    return shortlist(
        space, references.head(_CATCHMENT_CANDIDATES).groups, references, keep=2
    ).members


def far_rows(
    weights: Floats, own: Nearest, n_around: Indices, per_cluster: int, rng: np.random.Generator
) -> Indices:
    """Rows drawn by their part in the loss. Fewer are drawn where each is dear to evaluate."""
    shares = weights * own.distances
    cost = np.bincount(own.labels, shares, len(n_around)) @ n_around
    if cost == 0:
        return NO_ROWS
    n_draws = per_cluster * min(n_around.sum() * shares.sum() / cost, 4 * len(n_around))
    return draw(shares, int(n_draws), rng)
