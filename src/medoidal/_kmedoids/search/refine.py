"""One round of the default search: pool candidates, then swap each against the rows around it."""

from typing import NamedTuple

import numpy as np

from medoidal._distances.blocks import Groups
from medoidal._distances.kernels.nearest import Nearest
from medoidal._distances.space import Space
from medoidal._kmedoids.ranking import best_first
from medoidal._kmedoids.sampling import Population, Sample
from medoidal._kmedoids.search.candidates import catchment_centres, cell_centres, far_rows
from medoidal._kmedoids.search.halving import References, central_members
from medoidal._kmedoids.swap.swapper import Swapper
from medoidal._runtime.arrays import NO_ROWS, Floats, Indices
from medoidal._runtime.passes import gathered

_FEWEST_TO_PRUNE = 128  # Clusters. Fewer are too wide for the triangle inequality to rule one out.
_RANKS_KEPT = 3  # Whatever their candidates, a row needs these medoids for when its own moves away.


class CandidateCounts(NamedTuple):
    """How many candidates of each kind a round takes, per cluster."""

    central: int  # The cluster's most central members: they move a medoid a little.
    cells: int = 0  # The central members of parts of clusters: they split a cluster.
    far: int = 0  # Drawn by their distance from the medoid: they find what has no medoid.
    runners_up: int = 0  # The best losers, kept for the next round.
    scoring: int = 0  # The distances that a small cluster may spend on its first references.

    @property
    def pool_size(self) -> int:
        """A cluster's candidates of all kinds, and its medoid."""
        return 1 + self.central + self.cells + self.far + self.runners_up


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
    accuracy: float,
) -> EvaluationSample:
    """About `size` rows. If that is all rows, `nearest` must list `reach` medoids for each."""
    if size < len(population):
        evaluated = population.sample(population.importance(nearest.first), size, rng, medoids)
        guess = nearest.first.labels[evaluated.rows]
        near = population.space.nearest(
            medoids, reach, evaluated.rows, guess=guess, accuracy=accuracy
        )
    else:
        evaluated = Sample(np.arange(len(population)), population.weights)
        near = Nearest(nearest.labels[:, :reach], nearest.distances[:, :reach])
    # The rows of one cluster work together, so they should lie together in memory.
    order = Groups.by_label(near.labels[:, 0], len(medoids)).members
    return EvaluationSample(
        evaluated.take(order),
        Nearest(gathered(near.labels, order), gathered(near.distances, order)),
    )


def refine(
    population: Population,
    solution: TrialSolution,
    own: Nearest,
    evaluation: EvaluationSample,
    n_fixed: int,
    wanted: CandidateCounts,
    rng: np.random.Generator,
    n_closed: int = 0,
) -> TrialSolution:
    """Improve the medoids, given every row's own medoid. The runners-up are candidates too.

    The first `n_closed` clusters, whose medoids must be fixed, offer no candidates.
    """
    space, medoids, (evaluated, near) = population.space, solution.medoids, evaluation
    k = len(medoids)
    n_around = np.bincount(near.labels.ravel(), minlength=k)
    n_around[:n_closed] = 0

    references = References.shuffled(evaluated, near.labels[:, 0], k, rng)
    fresh = [
        central_members(
            space, own.labels, references, wanted.central, own.distances, wanted.scoring
        ),
        cell_centres(space, evaluated, near, wanted.cells * (k - n_closed), rng),
        far_rows(population.weights, own, n_around, wanted.far, rng),
    ]
    others = np.setdiff1d(np.concatenate([solution.runners_up, *fresh]), medoids)
    others = others[own.labels[others] >= n_closed]
    pool, swapper = swap_around(space, evaluation, medoids, others, own, n_fixed)

    runners_up = NO_ROWS
    if wanted.runners_up:
        losers = best_first(pool, swapper.swap_changes, wanted.runners_up + 1).members
        best_additions, catchments = swapper.catchments()
        recentred = catchment_centres(space, evaluated, catchments, rng)
        runners_up = np.concatenate([pool.members[losers], pool.members[best_additions], recentred])
    return TrialSolution(pool.members[swapper.medoids], runners_up)


def swap_around(
    space: Space,
    evaluation: EvaluationSample,
    medoids: Indices,
    others: Indices,
    own: Nearest,
    n_fixed: int,
) -> tuple[Groups, Swapper]:
    """Pool candidates by their `own` medoids, and swap each against the rows around its cluster."""
    (evaluated, near), k = evaluation, len(medoids)
    # Each medoid leads its own group, even where an identical one has taken all its rows.
    homes = np.concatenate([np.arange(k), own.labels[others]])
    pool = Groups.by_label(homes, k, np.concatenate([medoids, others]))

    around = _rows_around(space, near, pool, own.distances)
    costs = space.blocks(around.lookup(evaluated.rows), pool)
    ceiling = 2.0 * float(costs.max())  # For a row whose groups have all lost their medoids.
    swapper = Swapper(
        costs,
        around,
        pool.starts,
        evaluated.weights,
        pool.starts[:-1],
        n_fixed,
        ceiling,
        space.meter,
    )
    swapper.swap_eagerly()
    return pool, swapper


def _rows_around(space: Space, near: Nearest, pool: Groups, to_own: Floats) -> Groups:
    """For each cluster, the evaluated rows that its candidates are measured against.

    A row passes over a cluster whose candidates are all provably further than its own medoid.
    Under squares that would raise the loss, as losing a medoid then costs its rows far more.
    """
    k, (n_rows, reach) = len(pool.sizes), near.labels.shape
    labels, rows = near.labels.ravel(), np.arange(n_rows).repeat(reach)
    if k < _FEWEST_TO_PRUNE or space.triangle_power != 1:
        return Groups.by_label(labels, k, rows)
    radii = np.maximum.reduceat(to_own[pool.members], pool.starts[:-1])
    matters = near.distances - radii[near.labels] < near.distances[:, :1]
    matters[:, :_RANKS_KEPT] = True
    entries = np.flatnonzero(matters)
    return Groups.by_label(labels[entries], k, rows[entries])
