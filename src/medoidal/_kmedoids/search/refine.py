"""One round of the default search: pool candidates, then swap each against the rows around it."""

from typing import NamedTuple

import numpy as np

from medoidal._distances.blocks import Groups
from medoidal._distances.kernels.nearest import Nearest
from medoidal._kmedoids.ranking import best_first
from medoidal._kmedoids.sampling import Population, Sample
from medoidal._kmedoids.search.candidates import catchment_centres, cell_centres, far_rows
from medoidal._kmedoids.search.halving import References, central_members
from medoidal._kmedoids.swap.swapper import Swapper
from medoidal._runtime.arrays import NO_ROWS, Indices


class CandidateCounts(NamedTuple):
    """How many candidates of each kind a round takes, per cluster."""

    central: int  # The cluster's most central members: they move a medoid a little.
    cells: int = 0  # The central members of parts of clusters: they split a cluster.
    far: int = 0  # Drawn by their distance from the medoid: they find what has no medoid.
    runners_up: int = 0  # The best losers, kept for the next round.


class TrialSolution(NamedTuple):
    """Medoids, with the candidates that came closest to replacing one."""

    medoids: Indices
    runners_up: Indices


class EvaluationSample(NamedTuple):
    """The rows that measure the loss in a round, and the nearest few medoids of each."""

    sample: Sample
    near: Nearest


def draw_evaluation_sample(
    population: Population,
    medoids: Indices,
    nearest: Nearest,
    size: int,
    reach: int,
    rng: np.random.Generator,
) -> EvaluationSample:
    """About `size` rows. If that is all rows, `nearest` must list `reach` medoids for each."""
    if size < len(population):
        evaluated = population.sample(population.importance(nearest.first), size, rng, medoids)
        near = population.space.nearest(medoids, reach, evaluated.rows)
    else:
        evaluated = Sample(np.arange(len(population)), population.weights)
        near = Nearest(nearest.labels[:, :reach], nearest.distances[:, :reach])
    # The rows of one cluster work together, so they should lie together in memory.
    order = Groups.by_label(near.labels[:, 0], len(medoids)).members
    return EvaluationSample(
        evaluated.take(order), Nearest(near.labels.take(order, 0), near.distances.take(order, 0))
    )


def refine(
    population: Population,
    solution: TrialSolution,
    own: Nearest,
    evaluation: EvaluationSample,
    n_fixed: int,
    wanted: CandidateCounts,
    rng: np.random.Generator,
) -> TrialSolution:
    """Improve the medoids, given every row's own medoid. The runners-up are candidates too."""
    space, medoids, (evaluated, near) = population.space, solution.medoids, evaluation
    k, reach = len(medoids), near.labels.shape[1]
    regions = Groups.by_label(near.labels.ravel(), k, np.arange(len(evaluated.rows)).repeat(reach))

    references = References.shuffled(evaluated, near.labels[:, 0], k, rng)
    fresh = [
        central_members(space, own.labels, references, wanted.central, own.distances),
        cell_centres(space, evaluated, near, wanted.cells * k, rng),
        far_rows(population.weights, own, regions, wanted.far, rng),
    ]
    others = np.setdiff1d(np.concatenate([solution.runners_up, *fresh]), medoids)
    # Each medoid leads its own group, even where an identical one has taken all its rows.
    homes = np.concatenate([np.arange(k), own.labels[others]])
    pool = Groups.by_label(homes, k, np.concatenate([medoids, others]))

    costs = space.blocks(regions.lookup(evaluated.rows), pool)
    ceiling = 2.0 * float(costs.max())  # For a row whose groups have all lost their medoids.
    swapper = Swapper(
        costs,
        regions,
        pool.starts,
        evaluated.weights,
        pool.starts[:-1],
        n_fixed,
        ceiling,
        space.meter,
    )
    swapper.swap_eagerly()

    runners_up = NO_ROWS
    if wanted.runners_up:
        losers = best_first(pool, swapper.swap_changes, wanted.runners_up + 1).members
        best_additions, catchments = swapper.catchments()
        recentred = catchment_centres(space, evaluated, catchments, rng)
        runners_up = np.concatenate([pool.members[losers], pool.members[best_additions], recentred])
    return TrialSolution(pool.members[swapper.medoids], runners_up)
