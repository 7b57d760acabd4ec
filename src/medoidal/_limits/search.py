"""The search under limits: exploring on a small sample, then descents on larger ones."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from medoidal._data.sampling import draw_systematically
from medoidal._distances.blocks import Groups
from medoidal._limits.checks import no_assignment_error
from medoidal._limits.descent import Descent, FreeSolution, LimitedSolution, by_loss
from medoidal._limits.effort import SearchBreadth
from medoidal._limits.explore import best_starts, try_jumps, try_with_whole_rows
from medoidal._limits.limits import Limits
from medoidal._limits.prices import untied_prices
from medoidal._limits.relaxed import PricedAssignment
from medoidal._runtime.arrays import Array, Floats, Indices

TYPICAL_PASSES = 6  # Over all rows and clusters, for the progress bar.
_LARGE_SAMPLE = 500  # Rows for each cluster. Its prices miss the sizes of all rows by about 1%.
_FAR = 4  # Times the mean loss. Rows beyond are drawn more often, lest a far group be missed.


class LimitedClustering(NamedTuple):
    """Centres, each row's label and cost, and the prices that give those labels."""

    centres: Array
    labels: Indices
    costs: Floats
    prices: Floats
    n_iter: int

    @classmethod
    def of(cls, solution: LimitedSolution, limits: Limits) -> "LimitedClustering":
        """What a solution comes to. One that breaks the limits is an error."""
        if solution.loss == np.inf:
            raise no_assignment_error(limits)
        found, prices = solution.assignment, untied_prices(solution.assignment, limits)
        return cls(solution.centres, found.labels, found.costs, prices, solution.n_iter)

    def renumbered(self, order: Indices) -> "LimitedClustering":
        """The same, with the clusters in this order."""
        labels = np.argsort(order)[self.labels]
        return self._replace(centres=self.centres[order], labels=labels, prices=self.prices[order])


def search(
    descent: Descent, start: FreeSolution, effort: SearchBreadth, precision: float
) -> LimitedSolution:
    """Centres, and an assignment to them within the limits if one is found."""
    n_clusters, limits = len(start.centres), descent.limits
    if effort.n_starts and limits.differ:
        start = _matched(start, descent)
    if limits.allow(start.labels):
        assignment = PricedAssignment.unpriced(n_clusters).placed(start.labels, start.costs, limits)
        return LimitedSolution(start.centres, assignment, assignment.loss)
    if descent.model.n_fixed == n_clusters:
        effort = effort._replace(n_starts=0, n_trials=0)
    best = _search(descent, start, effort, precision)
    if best.loss == np.inf and len(descent.model.members(best.centres)):
        best = _search(replace(descent, keeps_members=False), start, effort, precision)
    return best if best.loss < np.inf else descent.packed(best, precision)


def _search(
    descent: Descent, start: FreeSolution, effort: SearchBreadth, precision: float
) -> LimitedSolution:
    n_rows, n_clusters, limits = len(start.labels), len(start.centres), descent.limits
    sizes, effort = effort.sample_sizes(n_rows, n_clusters), effort.scaled(n_rows, n_clusters)
    if not sizes:
        best = try_with_whole_rows(descent, best_starts(descent, start, effort)[0], effort)
        return min(best, descent.whole(best, 0), key=by_loss) if best.loss < np.inf else best

    samples = _samples(descent, start, sizes)
    sample, local_start = next(samples)
    solutions = best_starts(sample, local_start, effort)
    solutions[0] = try_jumps(sample, solutions[0], effort)
    # The noise of small samples could spoil a start that is nearly right, so it enters again later.
    late = [LimitedSolution.at(start.centres)] if limits.is_nearly_met(start.labels) else []
    for size, (sample, _) in zip(sizes[1:], samples, strict=True):
        if size >= _LARGE_SAMPLE * n_clusters:
            solutions, late = solutions + late, []
        solutions = [_carried_over(sample, solutions, effort.precision / 3)]
    if len(sizes) > 1 and sizes[-1] >= _LARGE_SAMPLE * n_clusters:
        return descent.whole(descent.by_price(solutions[0]), precision)
    return descent.whole(_carried_over(descent, solutions + late, precision), precision)


def _matched(start: FreeSolution, descent: Descent) -> FreeSolution:
    """The same clusters, numbered so that the larger have the higher limits."""
    limits, n_fixed = descent.limits, descent.model.n_fixed
    order = np.arange(len(start.centres))
    by_limit = n_fixed + np.lexsort([limits.lower[n_fixed:], limits.upper[n_fixed:]])
    order[by_limit] = n_fixed + np.argsort(limits.sizes(start.labels)[n_fixed:], kind="stable")
    return FreeSolution(start.centres[order], np.argsort(order)[start.labels], start.costs)


def _samples(
    descent: Descent, start: FreeSolution, sizes: list[int]
) -> Iterator[tuple[Descent, FreeSolution]]:
    """Samples that give each of the start's clusters its due, since the prices depend on that."""
    limits, losses = descent.limits, descent.limits.weights * start.costs
    shares = np.maximum(limits.demand / limits.demand.sum(), limits.weights / limits.weights.sum())
    shares = np.maximum(shares, losses / (_FAR * losses.sum() or 1))
    order = Groups.by_label(start.labels, len(start.centres)).members
    for size in sizes:
        rows, chances = draw_systematically(shares, order, size, descent.rng)
        local = limits.for_sample(rows, chances)
        sample = replace(descent, model=descent.model.subset(rows, local.weights), limits=local)
        yield sample, FreeSolution(start.centres, start.labels[rows], start.costs[rows])


def _carried_over(
    descent: Descent, solutions: list[LimitedSolution], precision: float
) -> LimitedSolution:
    """The best of some solutions for other rows, after a descent on these."""
    best = LimitedSolution.at(solutions[0].centres)
    for solution in solutions:
        start = solution._replace(assignment=PricedAssignment.priced(solution.assignment.prices))
        best = min(descent.relaxed(start, precision, best.loss), best, key=by_loss)
    return best
