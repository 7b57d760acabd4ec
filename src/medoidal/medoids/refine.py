"""One round of the default search: pool candidates, then swap each against the rows around it."""

from typing import NamedTuple

import numpy as np

from medoidal.distances.blocks import Groups
from medoidal.distances.space import Nearest
from medoidal.medoids.halving import References, central_members, shortlist
from medoidal.medoids.ranking import best_first
from medoidal.medoids.sampling import Population, Sample, draw
from medoidal.medoids.swapper import Swapper
from medoidal.runtime.arrays import Indices

_CELL_CANDIDATES = 40


class Round(NamedTuple):
    """The size of a round. The last four count candidates per cluster."""

    n_judges: int  # Rows that measure the loss.
    reach: int  # A row judges the candidates from this many of its nearest clusters.
    n_central: int  # The cluster's most central members: they move a medoid a little.
    n_cells: int  # The central members of parts of clusters: they split a cluster.
    n_far: int  # Drawn by their distance from the medoid: they find what has no medoid.
    n_spare: int  # The best losers, kept for the next round.


class Contender(NamedTuple):
    """Medoids, with the candidates that came closest to replacing one."""

    medoids: Indices
    spares: Indices


def refine(
    population: Population,
    medoids: Indices,
    nearest: Nearest,
    offers: Indices,
    n_fixed: int,
    size: Round,
    rng: np.random.Generator,
) -> Contender:
    """Improve medoids, with `offers` among the candidates.

    `nearest` lists each row's nearest medoids: `size.reach` of them if every row is to judge.
    """
    space, n_clusters, own = population.space, len(medoids), nearest.first
    if size.n_judges < len(population):
        judges = population.sample(population.importance(own), size.n_judges, rng, medoids)
        near = space.nearest(medoids, size.reach, judges.rows)
    else:
        judges, near = Sample(np.arange(len(population)), population.weights), nearest
    regions = Groups.by_label(near.labels.ravel(), n_clusters)
    regions = Groups(regions.members // size.reach, regions.starts)

    references = References.shuffled(judges, near.labels[:, 0], n_clusters, rng)
    fresh = [
        central_members(space, own.labels, references, size.n_central, own.distances),
        _cell_centres(population, judges, near, size.n_cells * n_clusters, rng),
        _far_rows(population, own, regions, size.n_far, rng),
    ]
    others = np.setdiff1d(np.concatenate([offers, *fresh]), medoids)
    # Each medoid leads its own group, even where an identical one has taken all its rows.
    homes = np.concatenate([np.arange(n_clusters), own.labels[others]])
    pool = Groups.by_label(homes, n_clusters, np.concatenate([medoids, others]))

    costs = space.blocks(regions.lookup(judges.rows), pool)
    ceiling = 2.0 * float(costs.max())
    swapper = Swapper(
        costs, regions, pool.starts, judges.weights, pool.starts[:-1], n_fixed, ceiling, space.meter
    )
    swapper.swap_eagerly()
    spares = best_first(pool, swapper.prospects, size.n_spare + 1).members
    return Contender(pool.members[swapper.medoids], pool.members[spares])


def _cell_centres(
    population: Population, judges: Sample, near: Nearest, count: int, rng: np.random.Generator
) -> Indices:
    """The central rows of the costliest cells, where a cell's rows share their nearest two medoids."""
    if count == 0 or near.labels.shape[1] < 2:
        return np.empty(0, np.intp)
    cells = np.unique(near.labels[:, 0] << 32 | near.labels[:, 1], return_inverse=True)[1]
    losses = np.bincount(cells, judges.weights * near.distances[:, 0])
    references = References.shuffled(judges, cells, len(losses), rng)
    is_costly = np.zeros(len(losses), np.intp)
    is_costly[np.argsort(-losses)[:count]] = 1
    members = references.groups.positions(0, is_costly * _CELL_CANDIDATES)
    return shortlist(
        population.space, members.lookup(references.groups.members), references, 1, 4
    ).members


def _far_rows(
    population: Population,
    own: Nearest,
    regions: Groups,
    per_cluster: int,
    rng: np.random.Generator,
) -> Indices:
    """Rows drawn by their part in the loss. Fewer are drawn where each would have many judges."""
    shares = population.weights * own.distances
    cluster_losses = np.bincount(own.labels, shares, len(regions.sizes))
    if not cluster_losses.any():
        return np.empty(0, np.intp)
    judges_per_draw = np.average(regions.sizes, weights=cluster_losses)
    return draw(shares, int(per_cluster * len(regions.members) / judges_per_draw), rng)
