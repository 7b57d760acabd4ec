"""Means, as the search under size limits sees them."""

import numpy as np

from medoidal._data.rows import Rows
from medoidal._kmeans.kernels.part import Part
from medoidal._kmeans.lloyd import Clustering, Rules
from medoidal._kmeans.parts import as_part
from medoidal._limits.descent import Descent, FreeSolution
from medoidal._limits.effort import SearchBreadth
from medoidal._limits.limits import Limits
from medoidal._limits.model import CentreUpdate
from medoidal._limits.options import CostPass, cost_pass
from medoidal._limits.relaxed import PricedAssignment
from medoidal._limits.search import TYPICAL_PASSES, LimitedClustering, search
from medoidal._runtime.arrays import NO_ROWS, Floats, Indices
from medoidal._runtime.progress import Meter

# Limits make centres creep, since each waits for its neighbours. Going past the mean hastens that,
# and any factor under 2 still lowers the loss. While rounds gain much it only unsettles the prices.
_OVERSHOOT, _CREEPING = 1.8, 0.02
_TOL_TO_GAIN = 3  # Rounds are dear, so the last may gain this many times `tol` of the loss.


def means_within_limits(
    rows: Rows,
    limits: Limits,
    free: Clustering,
    rules: Rules,
    effort: SearchBreadth,
    rng: np.random.Generator,
) -> tuple[Clustering, LimitedClustering]:
    """Move the centres that were found without limits, and assign the rows within them."""
    k, squares_per_cost = len(free.centres), np.float64(1 + rules.spherical)
    part, meter = rows.head, rows.meter
    meter.expect(TYPICAL_PASSES * part.n_rows * k)
    descent = Descent(Means(part, k, rules.spherical, meter), limits, rules.max_iter, rng)
    start = FreeSolution(free.centres, free.labels.astype(np.intp), free.errors / squares_per_cost)
    result = LimitedClustering.of(search(descent, start, effort, _TOL_TO_GAIN * rules.tol), limits)
    squares = result.costs * squares_per_cost
    mass = np.bincount(result.labels, part.weights, k).astype(np.float64)
    error, n_iter = float(np.sum(part.weights * squares)), result.n_iter or free.n_iter
    per_row = result.labels.copy(), squares.astype(part.dtype)
    return Clustering(result.centres, error, mass, n_iter, *per_row), result


class Means:
    """A part's rows, and the totals of the clusters that they were last in."""

    n_fixed = 0

    def __init__(self, part: Part, n_clusters: int, spherical: bool, meter: Meter) -> None:
        self._part, self._spherical, self._meter = part, spherical, meter
        self._labels = np.full(part.n_rows, -1)
        self._sums = np.zeros((n_clusters, part.n_features))

    def subset(self, rows: Indices, weights: Floats) -> "Means":
        return Means(
            self._part.subset(rows, weights), len(self._sums), self._spherical, self._meter
        )

    def costs(self, centres: Floats) -> CostPass:
        self._meter.count(self._part.n_rows * len(centres))
        return square_costs(self._part, centres, self._spherical)

    def update(self, centres: Floats, assignment: PricedAssignment) -> CentreUpdate:
        part, labels = self._part, assignment.labels
        moved = np.flatnonzero(labels != self._labels)
        part.move(moved, self._labels, labels, part.weights, self._sums, np.zeros(len(centres)))
        self._labels = labels
        mass = np.bincount(labels, part.weights, len(centres))[:, None]
        means = np.divide(self._sums, mass, out=centres.astype(np.float64), where=mass > 0)
        best = self._as_centres(means, centres)
        gain = float(np.sum(mass * ((centres - means) ** 2 - (best - means) ** 2)))
        gain /= 1 + self._spherical
        if gain > _CREEPING * assignment.loss:
            return CentreUpdate(best, gain, best)
        return CentreUpdate(
            best, gain, self._as_centres(centres + _OVERSHOOT * (best - centres), best)
        )

    def moved(self, centres: Floats, clusters: Indices, rows: Indices) -> Floats:
        points = centres.copy()
        points[clusters] = self._part.points(rows)
        return self._as_centres(points, centres)

    def members(self, centres: Floats) -> Indices:
        return NO_ROWS

    def _as_centres(self, points: Floats, otherwise: Floats) -> Floats:
        """Points in the rows' type and, if need be, on the sphere, if they have a direction."""
        if not self._spherical:
            return points.astype(otherwise.dtype)
        lengths = np.linalg.norm(points, axis=1, keepdims=True)
        return np.divide(points, lengths, out=otherwise.copy(), where=lengths > 0)


def square_costs(part: Part, centres: Floats, spherical: bool) -> CostPass:
    """The squared distances from a part's rows to centres. Half of that is 1 - cosine."""

    def measure(rows: slice) -> Floats:
        is_all = rows.stop - rows.start == part.n_rows
        block = part if is_all else as_part(part.values[rows], part.weights[rows])
        return block.squares(centres) / 2 if spherical else block.squares(centres)

    return cost_pass(measure, part.n_rows, len(centres))
