"""One round of the default search: pool candidates, then swap each against the rows around it."""

from typing import NamedTuple

import numpy as np

from medoidal.distances.blocks import Groups
from medoidal.distances.space import Nearest
from medoidal.medoids.candidates import catchment_centres, cell_centres, far_rows
from medoidal.medoids.halving import References, central_members
from medoidal.medoids.ranking import best_first
from medoidal.medoids.sampling import Population, Sample
from medoidal.medoids.swapper import Swapper
from medoidal.runtime.arrays import NO_ROWS, Indices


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
    # Judges of one cluster are judged together, so they should lie together in memory.
    order = Groups.by_label(near.labels[:, 0], n_clusters).members
    judges, near = judges.take(order), Nearest(*(part.take(order, axis=0) for part in near))
    regions = Groups.by_label(near.labels.ravel(), n_clusters)
    regions = Groups(regions.members // size.reach, regions.starts)

    references = References.shuffled(judges, near.labels[:, 0], n_clusters, rng)
    fresh = [
        central_members(space, own.labels, references, size.n_central, own.distances),
        cell_centres(space, judges, near, size.n_cells * n_clusters, rng),
        far_rows(population.weights, own, regions, size.n_far, rng),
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
    spares = NO_ROWS
    if size.n_spare:
        runners_up = best_first(pool, swapper.prospects, size.n_spare + 1).members
        challengers, catchments = swapper.catchments()
        recentred = catchment_centres(space, judges, catchments, rng)
        spares = np.concatenate([pool.members[runners_up], pool.members[challengers], recentred])
    return Contender(pool.members[swapper.medoids], spares)
