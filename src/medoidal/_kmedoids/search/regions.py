"""A round for many clusters, which are cut into regions that are refined side by side.

A region's swaps see all the rows around its clusters, with the other regions' medoids held still.
A thread holds the costs of one region at a time. Every round draws new borders, and mends what two
regions have both done to the same rows.
"""

from heapq import heapreplace
from typing import NamedTuple

import numpy as np

from medoidal._distances.blocks import Groups
from medoidal._distances.kernels.nearest import Nearest
from medoidal._distances.space import Space
from medoidal._kmedoids.sampling import Population, Sample
from medoidal._kmedoids.search.refine import (
    CandidateCounts,
    EvaluationSample,
    TrialSolution,
    refine,
)
from medoidal._runtime.arrays import Indices, Mask
from medoidal._runtime.passes import gathered
from medoidal._runtime.scratch import Workspace
from medoidal._runtime.seeds import seed_from

_FEWEST_CLUSTERS = 128  # In a region. A smaller one is mostly border.
_FEWEST_COSTS = (
    5 * 10**5
)  # In a region. Fewer leave Python, which holds the GIL, too large a share.
# Where more than this share of rows have their nearest two medoids in different regions, cutting
# costs time and loss. Up to so many clusters, one thread's swaps are quick enough instead.
_LONGEST_BORDER, _MOST_UNCUT = 0.3, 4000


def refine_by_regions(
    population: Population,
    solution: TrialSolution,
    own: Nearest,
    evaluation: EvaluationSample,
    n_fixed: int,
    wanted: CandidateCounts,
    rng: np.random.Generator,
) -> TrialSolution:
    """As `refine`, to which a round is left that is too small or too entangled to cut."""
    space, medoids, near = population.space, solution.medoids.copy(), evaluation.near
    n_costs = near.labels.size * wanted.pool_size
    most = min(len(medoids) // _FEWEST_CLUSTERS, n_costs // _FEWEST_COSTS)
    if most < 2:
        return refine(population, solution, own, evaluation, n_fixed, wanted, rng)

    n_regions = 1 << (most.bit_length() - 1)  # A power of two divides evenly among most threads.
    # A medoid moves only within its region. So while many must still move far, a region is made of
    # many scattered patches; later, of few, whose borders are shorter.
    n_patches = n_regions * (1 + wanted.far**2 // 2)
    region_of = _draw_regions(space, medoids, n_patches, n_regions, rng)
    first, second = region_of[near.labels[:: len(near.labels) // len(medoids), :2].T]
    if len(medoids) <= _MOST_UNCUT and np.mean(first != second) > _LONGEST_BORDER:
        return refine(population, solution, own, evaluation, n_fixed, wanted, rng)

    own.labels[medoids] = np.arange(len(medoids))  # A copy of a medoid may have won its row.
    members = Groups.by_label(gathered(region_of, own.labels), n_regions).split()
    listing = Groups.by_label(gathered(region_of, near.labels.ravel()), n_regions).split()
    whole = _Round(population, solution, own, evaluation)
    seeds, numbers = [seed_from(rng) for _ in range(n_regions)], Workspace(np.intp)

    def improve(region: int) -> Indices:
        around = listing[region] // near.labels.shape[1]
        around = around[np.diff(around, prepend=-1) > 0]
        inside = region_of == region
        part, rows = whole.part(inside, members[region], around, numbers.borrow(len(population)))
        n_outer = len(part.solution.medoids) - int(inside.sum())
        n_held = n_outer + int(inside[:n_fixed].sum())
        if n_held == len(part.solution.medoids):
            return rows[part.solution.runners_up]
        found = refine(*part, n_held, wanted, np.random.default_rng(seeds[region]), n_outer)
        medoids[inside] = rows[found.medoids[n_outer:]]
        return rows[found.runners_up]

    return TrialSolution(medoids, np.concatenate(space.run(improve, np.unique(region_of).tolist())))


def _draw_regions(
    space: Space, medoids: Indices, n_patches: int, n_regions: int, rng: np.random.Generator
) -> Indices:
    """The region of each medoid: patches around random pivots, dealt out to even the sizes."""
    patches = space.nearest(rng.choice(medoids, n_patches, replace=False), 1, medoids).first.labels
    sizes = np.bincount(patches)
    region_of, smallest_first = np.empty_like(sizes), [(0, region) for region in range(n_regions)]
    for patch in np.argsort(-sizes, kind="stable"):
        size, region = smallest_first[0]
        heapreplace(smallest_first, (size + sizes[patch], region))
        region_of[patch] = region
    return region_of[patches]


class _Round(NamedTuple):
    """The first arguments of `refine`."""

    population: Population
    solution: TrialSolution
    own: Nearest
    evaluation: EvaluationSample

    def part(
        self, inside: Mask, members: Indices, around: Indices, numbers: Indices
    ) -> tuple["_Round", Indices]:
        """The round for the clusters `inside`, numbered afresh, and the rows that it holds.

        `around` says which evaluated rows list one of them. The other clusters of those rows come
        first. `numbers` is room for a number for each row.
        """
        population, (medoids, runners_up), own, (evaluated, near) = self
        evaluated, labels = evaluated.take(around), near.labels.take(around, 0)
        is_seen = np.zeros(len(medoids), bool)
        is_seen[labels] = is_seen[own.labels[evaluated.rows]] = True
        outer = np.flatnonzero(is_seen & ~inside)
        slots, slot_of = np.concatenate([outer, np.flatnonzero(inside)]), np.empty_like(medoids)
        slot_of[slots] = np.arange(len(slots))

        # The rows of one cluster work together, so they should lie together in memory.
        members = Groups.by_label(slot_of[own.labels[members]], len(slots), members).members
        others = evaluated.rows[~inside[own.labels[evaluated.rows]]]
        rows = np.concatenate([members, others, medoids[outer]])
        numbers[rows] = order = np.arange(len(rows))
        weights = population.weights[rows]
        weights[len(members) :] = 0  # They are no candidates here.

        return _Round(
            Population(population.space.subset(rows), weights, order),
            TrialSolution(
                numbers[medoids[slots]], numbers[runners_up[inside[own.labels[runners_up]]]]
            ),
            Nearest(slot_of[own.labels[rows]], own.distances[rows]),
            EvaluationSample(
                Sample(numbers[evaluated.rows], evaluated.weights),
                Nearest(slot_of[labels], near.distances.take(around, 0)),
            ),
        ), rows
