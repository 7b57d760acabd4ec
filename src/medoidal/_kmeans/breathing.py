"""Breathing (after Fritzke, arXiv 2006.15666): moving centres to regions that need them more.

A breath splits some clusters that have a large error, lets the centres settle, merges as many
pairs as cheaply as it can, and lets them settle again. It is kept if the error has fallen.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from medoidal._data.rows import MemoryRows
from medoidal._kmeans.init import directions, plus_plus
from medoidal._kmeans.kernels.part import Part
from medoidal._kmeans.lloyd import ALONE, Clustering, Lloyd, Rules
from medoidal._kmeans.ward import merged
from medoidal._runtime.arrays import Array, Floats, Indices
from medoidal._runtime.jit import kernel

_SPLIT = 0.05  # How far the two halves of a split start from their centre, towards a member.
_CLOSE = 0.02  # A clustering this near the best may turn out better, when settled or on more rows.
_CONFIRMED = 5  # A fresh start that arrives at the best clustering counts as so many failures.
_ROUNDING = 1e-7  # A smaller gain is the same clustering, perhaps with its labels in another order.
_TRANSFER_CELLS = 2**23  # Hartigan's moves hold all n x k squares: at most 64 MB.
_ROUGH = 10  # Times the least gain. A trial stops there, unless it comes close to the best.


class BreathingLimits(NamedTuple):
    """How long to breathe."""

    patience: int  # Fruitless breaths before the search ends.
    precision: float  # The share of the error that is too small to be a gain.
    distances: float  # No breath starts after so many.


class Breather:
    """The search for a better clustering of rows in memory."""

    best: Clustering

    def __init__(
        self, rows: MemoryRows, rules: Rules, limits: BreathingLimits, rng: np.random.Generator
    ):
        self._rows, self._rules, self._limits, self._rng = rows, rules, limits, rng
        self._part = rows.head
        self._budget = rows.meter.n_distances + limits.distances
        self._seen: dict[float, Floats] = {}

    def search(self, starts: Sequence[Floats]) -> None:
        """Settle each start, then breathe from the best."""
        n_clusters = len(starts[0])
        first = self._lloyd(starts[0], 0.0)
        first.run(2)
        first.rules = first.rules._replace(least_gain=self._least_gain(first.measure(), n_clusters))
        self._accept(first.finish())
        for start in starts[1:]:
            if self._can_go_on():
                self._try(start)
        depth = min(n_clusters, max(4, n_clusters // 8))
        failures = 0
        while failures < self._limits.patience and self._can_go_on():
            afresh = failures % 3 == 2
            gain = self._try(self._breath(depth, afresh, shaken=failures > 0))
            if gain <= self._limits.precision:
                confirmed = afresh and gain > -self._limits.precision
                failures += _CONFIRMED if confirmed else 1
                depth = max(depth * 2 // 3, 2)

    def finalists(self, count: int) -> list[Floats]:
        """The best centres, then those of the different clusterings that came close."""
        errors = [self.best.error]
        for error in sorted(self._seen):
            if errors[-1] * (1 + 3 * self._limits.precision) < error < errors[0] * (1 + _CLOSE):
                errors.append(error)
        return [self._seen[error] for error in errors[:count]]

    def transfer(self, n_rounds: int) -> None:
        """Hartigan's moves, which allow for a row's pull on its own centre. Lloyd's do not."""
        part, labels, n_clusters = self._part, self.best.labels, len(self.best.centres)
        if part.n_rows * n_clusters > _TRANSFER_CELLS:
            return
        for _ in range(n_rounds):
            sums, mass = part.totals(labels, part.weights, n_clusters)
            if not mass.all():
                return
            means = (sums / mass[:, None]).astype(part.dtype)
            before, labels = labels, labels.copy()
            _transfer(part.squares(means), part.weights, mass, labels)
            if np.array_equal(before, labels):
                break
        self._try(means)

    def _can_go_on(self) -> bool:
        has_choice = self.best.error > 0 and len(self.best.centres) > 1
        return has_choice and self._rows.meter.n_distances < self._budget

    def _breath(self, depth: int, afresh: bool, shaken: bool) -> Floats:
        """Centres to try. Chance has a say once the plain choices have failed."""
        rng, n_clusters = self._rng, len(self.best.centres)
        if afresh:
            centres = plus_plus(self._rows, n_clusters + depth, self._rules, rng)
        else:
            odds = rng.lognormal(0, 0.5 * shaken, n_clusters)
            centres = _split(self._part, self.best, depth, odds, rng)
        grown = self._lloyd(centres, _ROUGH * self._least_gain(self.best.error, n_clusters))
        grown.run(self._rules.max_iter)
        odds = rng.lognormal(0, shaken and not afresh, len(centres))
        return merged(grown.centres, grown.mass * odds, n_clusters)

    def _try(self, centres: Floats) -> float:
        """Settle these centres, keep them if they are the best, and return the relative gain."""
        record = self.best.error
        least_gain = self._least_gain(record, len(centres))
        run = self._lloyd(centres, _ROUGH * least_gain)
        run.run(self._rules.max_iter)
        error = run.measure()
        if error < record * (1 + _CLOSE / np.sqrt(len(centres))):
            run.rules, run.converged = run.rules._replace(least_gain=least_gain), False
            trial = run.finish()
            error = trial.error
            if error < record * (1 - _ROUNDING):
                self._accept(trial)
        self._seen.setdefault(error, run.centres)
        return 1 - error / record if record else 0.0

    def _accept(self, clustering: Clustering) -> None:
        self.best = clustering
        self._seen[clustering.error] = clustering.centres

    def _least_gain(self, error: float, n_clusters: int) -> float:
        return self._limits.precision * error / np.sqrt(n_clusters)

    def _lloyd(self, centres: Floats, least_gain: float) -> Lloyd:
        rules = self._rules._replace(tol=0, least_gain=least_gain, stop_early=False)
        return Lloyd(self._rows, directions(centres, rules), rules)


def _split(
    part: Part, best: Clustering, count: int, odds: Floats, rng: np.random.Generator
) -> Floats:
    """More centres, in the clusters whose errors times their odds are largest."""
    n_clusters = len(best.centres)
    loads, members = np.zeros(n_clusters), np.zeros(n_clusters, np.intp)
    draws = rng.random(n_clusters)
    _weigh_clusters(best.labels, part.weights, best.errors, draws, loads, members)
    chosen = np.argsort(-loads * odds)[: min(count, np.count_nonzero(loads))]
    steps = _SPLIT * (part.points(members[chosen]) - best.centres[chosen])
    centres = np.concatenate([best.centres, best.centres[chosen] + steps])
    centres[chosen] -= steps
    return centres


@kernel
def _weigh_clusters(
    labels: Array, weights: Floats, errors: Floats, draws: Floats, loads: Floats, members: Indices
) -> None:
    """Sum each cluster's error, and draw one member of each by its share of that."""
    for row in range(len(labels)):
        loads[labels[row]] += weights[row] * errors[row]
    for cluster in range(len(loads)):
        draws[cluster] *= loads[cluster]
    for row in range(len(labels)):
        if draws[labels[row]] >= 0:
            members[labels[row]] = row
            draws[labels[row]] -= weights[row] * errors[row]


@kernel
def _transfer(squares: Floats, weights: Floats, mass: Floats, labels: Array) -> None:
    """Move each row to where it adds less error than its leaving would save."""
    for row in range(len(labels)):
        home, weight = labels[row], weights[row]
        if mass[home] > ALONE * weight:
            cheapest = squares[row, home] * mass[home] / (mass[home] - weight)
            for other in range(len(mass)):
                cost = squares[row, other] * mass[other]
                if cost < cheapest * (mass[other] + weight) and other != home:
                    cheapest, labels[row] = cost / (mass[other] + weight), other
