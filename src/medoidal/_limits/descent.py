"""Assigning rows under the limits and updating the centres, in turn."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from medoidal._limits.limits import Limits
from medoidal._limits.model import CentreModel
from medoidal._limits.packing import pack
from medoidal._limits.prices import assign_by_price
from medoidal._limits.relaxed import PricedAssignment, assign_relaxed
from medoidal._limits.whole import assign_whole, improve_whole
from medoidal._runtime.arrays import NO_ROWS, Array, Floats, Indices

_HOPE = 3  # A descent is given up if so many more rounds like its last would not win.


class FreeSolution(NamedTuple):
    """A solution without limits: the centres, and each row's label and cost."""

    centres: Array
    labels: Indices
    costs: Floats


class LimitedSolution(NamedTuple):
    """Centres, the assignment that led to them, and their loss."""

    centres: Array
    assignment: PricedAssignment
    loss: float
    n_iter: int = 0

    @classmethod
    def at(cls, centres: Array) -> "LimitedSolution":
        """A start from centres alone."""
        return cls(centres, PricedAssignment.unpriced(len(centres)), np.inf)


def by_loss(solution: LimitedSolution) -> float:
    """The key to sort solutions by."""
    return solution.loss


@dataclass(frozen=True)
class Descent:
    """Local search on one set of rows."""

    model: CentreModel
    limits: Limits
    max_iter: int
    rng: np.random.Generator
    keeps_members: bool = True  # Whether a centre that is a row stays in its own cluster.

    def relaxed(
        self, start: LimitedSolution, precision: float, to_beat: float = np.inf
    ) -> LimitedSolution:
        """Descend, with rows split as need be, until a round gains only a share of the loss."""
        solution, ahead = start._replace(loss=np.inf), start.centres
        for n_iter in range(1, self.max_iter + 1):
            costs = self.model.costs(ahead)
            assignment = assign_relaxed(costs, self.limits, solution.assignment, exact=False)
            centres, gain, ahead = self.model.update(ahead, assignment)
            loss = assignment.loss - gain
            progress, solution = (
                solution.loss - loss,
                LimitedSolution(centres, assignment, loss, n_iter),
            )
            # The next round's progress is seldom more than a few times this update's gain.
            progress = min(progress, _HOPE * gain)
            if progress <= precision * loss or loss - _HOPE * progress > to_beat:
                break
        return solution

    def by_price(self, start: LimitedSolution) -> LimitedSolution:
        """One round in which a large sample's prices stand in for the limits, at one pass."""
        prices = start.assignment.prices
        nearest = assign_by_price(self.model.costs(start.centres), self.limits.rates, prices)
        assignment = PricedAssignment.priced(prices)._replace(labels=nearest.labels)
        centres = self.model.update(start.centres, assignment).centres
        return start._replace(centres=centres, assignment=assignment)

    def whole(
        self, start: LimitedSolution, precision: float, to_beat: float = np.inf
    ) -> LimitedSolution:
        """Descend with whole rows. The result's assignment is to its own centres."""
        best = self.assigned(start._replace(n_iter=max(start.n_iter, 1)), to_beat)
        for _ in range(self.max_iter if best.loss < np.inf else 0):
            centres, gain, _ = self.model.update(best.centres, best.assignment)
            if gain <= precision * best.loss:
                break
            solution = self.assigned(best._replace(centres=centres), best.loss)
            if solution.loss >= best.loss:
                break
            best = solution
        return best

    def assigned(self, start: LimitedSolution, to_beat: float = np.inf) -> LimitedSolution:
        """The best assignment found for these centres. Its loss is infinite if there is none."""
        costs = self.model.costs(start.centres)
        members = self.model.members(start.centres) if self.keeps_members else NO_ROWS
        own = np.arange(len(members))
        limits = self.limits.without(members, own)
        assignment = assign_relaxed(costs, limits, start.assignment)
        if assignment.loss >= to_beat:
            return start._replace(loss=np.inf)
        assignment = assign_whole(costs, limits, assignment, self.rng, to_beat)
        assignment.labels[members] = own
        loss = assignment.loss if self.limits.allow(assignment.labels) else np.inf
        return start._replace(assignment=assignment, loss=loss)

    def improved(self, start: LimitedSolution, labels: Indices) -> LimitedSolution:
        """An assignment to these centres that cannot fail, from labels within the limits."""
        costs, relaxed = self.model.costs(start.centres), self._split(start)
        assignment = improve_whole(costs, self.limits, relaxed, labels, self.rng)
        return LimitedSolution(start.centres, assignment, assignment.loss, start.n_iter + 1)

    def packed(self, start: LimitedSolution, precision: float) -> LimitedSolution:
        """Where `whole` finds no way: meet the limits at any cost, and descend from there."""
        relaxed = self._split(start)
        if relaxed.loss == np.inf or (labels := pack(self.limits, relaxed.labels)) is None:
            return start
        best = self.improved(start, labels)
        for _ in range(self.max_iter):
            centres, gain, _ = self.model.update(best.centres, best.assignment)
            if gain <= precision * best.loss:
                break
            best = self.improved(best._replace(centres=centres), best.assignment.labels)
        return best

    def _split(self, start: LimitedSolution) -> PricedAssignment:
        priced = PricedAssignment.priced(start.assignment.prices)
        return assign_relaxed(self.model.costs(start.centres), self.limits, priced)
