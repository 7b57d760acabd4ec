"""Medoids, as the search under size limits sees them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from medoidal._distances.blocks import Groups
from medoidal._distances.candidates import charging_unreachable, check_reached, stand_ins, uncharged
from medoidal._distances.kernels.nearest import Nearest
from medoidal._distances.space import Space
from medoidal._kmedoids.problem import Problem
from medoidal._kmedoids.ranking import first_lowest
from medoidal._kmedoids.sampling import Sample
from medoidal._kmedoids.search.halving import References, shortlist
from medoidal._limits.descent import Descent, FreeSolution
from medoidal._limits.effort import DESCENT_ONLY, EFFORTS
from medoidal._limits.limits import Limits
from medoidal._limits.model import CentreUpdate
from medoidal._limits.options import CostPass, cost_pass
from medoidal._limits.relaxed import PricedAssignment
from medoidal._limits.search import TYPICAL_PASSES, LimitedClustering, search
from medoidal._runtime.arrays import NO_ROWS, Floats, Indices

_MAX_ITER, _PRECISION = 100, 3e-4  # Rounds, and the share of the loss that the last one gains.
_REFERENCES = 1000  # For each cluster: the most rows that the rivals are first scored on.
_FINALISTS = 12  # In each cluster: the rivals of its medoid that all its rows are measured against.


def medoids_within_limits(
    problem: Problem, limits: Limits, medoids: Indices, nearest: Nearest
) -> LimitedClustering:
    """Move the medoids that were found without limits, and assign the rows within them."""
    weights, n_fixed = limits.weights, len(problem.fixed)
    space = replace(problem.space, metric=problem.space.metric.for_ranking())
    space = charging_unreachable(space, weights)
    space.meter.expect(TYPICAL_PASSES * len(space) * len(medoids))
    searched = space.charging_gaps(weights)
    n_held = len(medoids) if problem.max_iter == 0 else n_fixed
    model = Medoids(searched, weights, n_held, problem.rng, np.arange(len(space)))
    if space.has_candidates:
        model = CandidateMedoids(**vars(model), places=stand_ins(searched))

    is_given = not isinstance(problem.init, str)
    descent = Descent(model, limits, problem.max_iter or _MAX_ITER, problem.rng)
    costs = nearest.distances.astype(np.float64) ** (1 + space.squared)
    effort = DESCENT_ONLY if is_given else EFFORTS[problem.effort]
    solution = search(descent, FreeSolution(medoids, nearest.labels, costs), effort, _PRECISION)
    if searched is not space and solution.n_iter and solution.loss < np.inf:
        # Labels come from the metric that skips gaps.
        descent, labels = (
            replace(descent, model=replace(model, space=space)),
            solution.assignment.labels,
        )
        solution = descent.assigned(solution)
        if solution.loss == np.inf:
            solution = descent.improved(solution, labels)
    result = LimitedClustering.of(solution, limits)
    check_reached(uncharged(space, result.costs), "Within the size limits, no medoid was found for")
    if limits.differ or is_given:
        return result
    # Equal solutions get equal labels.
    return result.renumbered(np.r_[:n_fixed, n_fixed + np.argsort(result.centres[n_fixed:])])


@dataclass(frozen=True)
class Medoids:
    """Medoids that are rows. They are numbered among the space's targets, which are all rows."""

    space: Space
    weights: Floats
    n_fixed: int
    rng: np.random.Generator
    numbers: Indices  # Of these rows, among all.

    def subset(self, rows: Indices, weights: Floats) -> "Medoids":
        space = replace(self.space, items=self.space.items[rows])
        return replace(self, space=space, weights=weights, numbers=rows)

    def costs(self, centres: Indices) -> CostPass:
        return distance_costs(self.space, centres)

    def update(self, centres: Indices, assignment: PricedAssignment) -> CentreUpdate:
        k, labels = len(centres), assignment.labels
        columns, homes = self._rivals(centres, assignment)
        is_free = np.ones(len(self.space.targets), bool)
        is_free[centres] = False
        kept = np.flatnonzero(is_free[columns] & (homes >= self.n_fixed))
        rivals = Groups.by_label(homes[kept], k, columns[kept])
        if rivals.sizes.max() > 2 * _FINALISTS:
            rows = self.rng.choice(len(labels), min(_REFERENCES * k, len(labels)), replace=False)
            references = References.shuffled(
                Sample(rows, self.weights[rows]), labels[rows], k, self.rng
            )
            rivals = shortlist(self.space, rivals, references, _FINALISTS)
        pool = Groups.by_label(np.r_[:k, rivals.labels], k, np.r_[centres, rivals.members])
        clusters = Groups.by_label(labels, k)
        sums = self.space.column_sums(clusters, pool, self.weights[clusters.members])
        best = first_lowest(pool, sums)
        gain = float(np.sum(sums[pool.starts[:-1]] - sums[best]))
        return CentreUpdate(pool.members[best], gain, pool.members[best])

    def moved(self, centres: Indices, clusters: Indices, rows: Indices) -> Indices:
        medoids, taken = centres.copy(), set(centres)
        for cluster, columns in zip(clusters, self._columns_near(rows), strict=True):
            medoids[cluster] = next(
                (each for each in columns if each not in taken), medoids[cluster]
            )
            taken.add(medoids[cluster])
        return medoids

    def members(self, centres: Indices) -> Indices:
        return centres

    def _rivals(self, centres: Indices, assignment: PricedAssignment) -> tuple[Indices, Indices]:
        """The columns that could become medoids, and the cluster for which each could."""
        rows = np.flatnonzero(self.weights)
        return self.numbers[rows], assignment.labels[rows]

    def _columns_near(self, rows: Indices) -> Iterable[Iterable[int]]:
        """For each row, the columns that could stand there, best first."""
        return ([self.numbers[row]] if self.weights[row] else [] for row in rows)


@dataclass(frozen=True)
class CandidateMedoids(Medoids):
    """Medoids among candidates that are not the rows."""

    places: Space  # Its rows stand in for the candidates.

    def members(self, centres: Indices) -> Indices:
        return NO_ROWS

    def _rivals(self, centres: Indices, assignment: PricedAssignment) -> tuple[Indices, Indices]:
        return np.arange(len(self.places)), self.places.assign(centres).labels

    def _columns_near(self, rows: Indices) -> Iterable[Iterable[int]]:
        columns = np.arange(len(self.places))
        return self.space.nearest(columns, min(_FINALISTS, len(columns)), rows).labels


def distance_costs(space: Space, medoids: Indices) -> CostPass:
    """The distances from a space's rows to medoids."""

    def measure(rows: slice) -> Floats:
        return space.matrix(np.arange(rows.start, rows.stop), medoids)

    return cost_pass(measure, len(space), len(medoids), space.run)
