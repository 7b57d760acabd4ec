"""Lloyd's rounds: give each row to its nearest centre, then move each centre to its mean."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from medoidal._data.rows import Rows, Statistics, summed
from medoidal._kmeans.driver import IterativeMethod
from medoidal._kmeans.kernels.blocks import in_blocks
from medoidal._kmeans.kernels.part import Assignment, HalfDistance, Part
from medoidal._kmeans.parts import variance
from medoidal._runtime import simd
from medoidal._runtime.arrays import Array, Floats
from medoidal._runtime.jit import kernel
from medoidal._runtime.passes import Result
from medoidal._runtime.simd import WIDTH

Algorithm = Literal["auto", "lloyd", "elkan", "half-distance"]

DEFAULT_TOL = 1e-4  # scikit-learn's.
ALONE = 1.001  # A cluster of at most so many times a row's weight is that row, but for rounding.
_CELL_WORK = 64  # Moving a centre's cell takes as long as this many products.
_FALLEN = 1e-4  # Of a running total's peak. It has then lost four of float64's sixteen digits.


class Rules(NamedTuple):
    """How rounds are taken, and when they end."""

    max_iter: int = 300
    algorithm: Algorithm = "auto"
    spherical: bool = False  # Rows and centres have length 1.
    tol: float = 0.0  # Stop when the squared shifts sum to this share of a feature's variance.
    least_gain: float = 0.0  # Stop when moving the centres lowers the error by no more.
    stop_early: bool = False  # Stop when the error rises, and go back a round.


class Clustering(NamedTuple):
    """Where a run of k-means ended."""

    centres: Floats
    error: float
    mass: Floats
    n_iter: int
    labels: Any = None  # Each row's, if the rows are in memory,
    errors: Any = None  # and its squared distance from that centre.

    def with_rows(self, rows: Rows) -> "Clustering":
        """With the labels and errors of the latest pass, if the rows have kept them."""
        if not rows.in_memory:
            return self
        return Clustering(*self[:4], rows.head.assignment.labels, rows.head.errors)


class Lloyd(IterativeMethod):
    """Rounds of k-means from given centres. The parts' assignments belong to the latest one."""

    def __init__(self, rows: Rows, centres: Floats, rules: Rules) -> None:
        super().__init__(rows)
        self.centres = np.array(centres, rows.head.dtype, order="C")
        self.rules = rules
        self.mass: Floats = np.zeros(len(centres))
        self._drift = np.zeros(len(centres))
        self._starting = True
        self._labelled_by, self._last_error = self.centres, np.nan
        self._peaks = np.zeros((2, len(centres)))
        self._shift_limit: float | None = None
        self._error_at_reseeding = np.inf
        self._previous = self.centres, np.inf

    def accumulator(self, measured: bool = False) -> Callable[[Part], Statistics]:
        algorithm = self.rules.algorithm if self._starting else None
        self._starting = False
        if self.rows.in_memory:
            return partial(_follow, algorithm, self.centres, self._drift, measured)
        self._labelled_by = self.centres.copy()
        return partial(_tally, self._labelled_by)

    def update(self, statistics: Statistics) -> bool:
        sums, mass, n_moved, n_distances, self._last_error = statistics
        self.rows.meter.count(n_distances)
        if self.rules.stop_early and self._error_rose():
            return True
        sums, any_empty = self._take_totals(sums, mass)
        if self._shift_limit is None:
            self._shift_limit = self.rules.tol and self.rules.tol * self.spread(sums, self.mass)
        pulled, pull = self.targets(sums, self.mass)
        reseeded = any_empty and self._has_rows_to_spare()
        if reseeded:
            pulled, pull = self._reseed(pulled.copy(), pull.copy(), donate=pulled is sums)
        recentre = partial(_recentre, pulled, pull, self.rules.spherical, self.centres, self._drift)
        shift, gain = summed(in_blocks(recentre, len(pull), pulled.size * _CELL_WORK))
        if reseeded:
            return False
        return shift <= self._shift_limit or gain <= self.rules.least_gain or self.settled(n_moved)

    def targets(self, sums: Floats, mass: Floats) -> tuple[Floats, Floats]:
        """Sums and weights whose quotients are the next centres, given those of all members."""
        return sums, mass

    def spread(self, sums: Floats, mass: Floats) -> float:
        """The squared length that `tol` is a share of."""
        return variance(self.rows, (sums, mass))

    def settled(self, n_moved: int) -> bool:
        """Whether further rounds would bring nothing new."""
        return n_moved == 0

    def measure(self) -> float:
        """The error of the current labels and centres. The parts keep each row's."""
        return self.rows.total(self.labelled(_measured, self.centres))[0]

    def labelled(
        self, function: Callable[..., Result], *arguments: Any
    ) -> Callable[[Part], Result]:
        """`function(*arguments, part)` for a pass, where the part has the last round's labels."""
        call = partial(function, *arguments)
        return call if self.rows.in_memory else partial(_relabelled, self._labelled_by, call)

    def finish(self) -> Clustering:
        """Take the rounds, then label the rows by the final centres."""
        self.run(self.rules.max_iter)
        if self._starting or self._drift.any():
            sums, mass, _, n_distances, error = self.rows.total(self.accumulator(measured=True))
            self.rows.meter.count(n_distances)
            self._take_totals(sums, mass)
            self._drift[:] = 0
        else:
            error = self.measure()
        return Clustering(self.centres, error, self.mass, self.n_iter).with_rows(self.rows)

    def finish_unmoved(self) -> Clustering:
        """For rows that are not in memory: save a pass by dropping the last round's small move."""
        if not self.run(self.rules.max_iter).converged or self._starting:
            return self.finish()
        return Clustering(self._labelled_by, self._last_error, self.mass, self.n_iter)

    def _take_totals(self, sums: Floats, mass: Floats) -> tuple[Floats, bool]:
        """Set `mass`. Return the sums, recounted if need be, and whether a cluster is empty."""
        lost_precision, any_empty = _inspect(sums, mass, self._peaks)
        if lost_precision:
            sums, mass = self.rows.total(self.labelled(_recount))
            _, any_empty = _inspect(sums, mass, self._peaks)
        self.mass = mass
        return sums, any_empty

    def _error_rose(self) -> bool:
        error = self.measure()
        if error <= self._previous[1]:
            self._previous = self.centres.copy(), error
            return False
        self.centres, self._starting = self._previous[0], True
        return True

    def _has_rows_to_spare(self) -> bool:
        """With fewer distinct rows than clusters, reseeding stops lowering the error."""
        previous, self._error_at_reseeding = self._error_at_reseeding, self.measure()
        return 0 < self._error_at_reseeding < previous

    def _reseed(self, sums: Floats, mass: Floats, donate: bool) -> tuple[Floats, Floats]:
        """Give each empty cluster one of the rows that lie furthest from their centres."""
        empty = np.flatnonzero(self.mass == 0)
        found = zip(
            *self.rows.each(self.labelled(_furthest, self.centres, len(empty))), strict=True
        )
        errors, points, weights, donors = map(np.concatenate, found)
        for cluster, row in zip(empty, np.argsort(-errors, kind="stable"), strict=False):
            sums[cluster], mass[cluster] = weights[row] * points[row].astype(float), weights[row]
            if donate and mass[donors[row]] > ALONE * weights[row]:
                sums[donors[row]] -= sums[cluster]
                mass[donors[row]] -= mass[cluster]
        return sums, mass


def label_rows(rows: Rows, centres: Floats, limit: float = np.inf) -> tuple[Clustering, float]:
    """The clustering that these centres give, and the error of rows with squares over the limit."""
    centres = np.array(centres, rows.head.dtype, order="C")
    rows.meter.count(rows.n_rows * len(centres))
    mass, error, far_error = rows.total(partial(_weigh_nearest, centres, limit))
    return Clustering(centres, error, mass, 0).with_rows(rows), far_error


def error_beyond(limit: float, errors: Floats, weights: Floats) -> float:
    """The weighted sum of the errors over a limit."""
    far = np.flatnonzero(errors > limit)
    return float(np.sum(errors[far] * weights[far]))


def measure_part(part: Part, centres: Floats) -> float:
    """Measure each row against the centre that it is assigned to."""
    return part.measure(centres, part.assignment.labels)


def label_part(part: Part, centres: Floats) -> float:
    """Assign each row to its nearest centre, and return the error."""
    part.assignment = Assignment(part, len(centres))
    part.assignment.labels, error = part.measure_nearest(centres)
    return error


def _follow(
    algorithm: str | None, centres: Floats, drift: Floats, measured: bool, part: Part
) -> Statistics:
    if algorithm is not None:
        plain = {"lloyd": Assignment, "half-distance": HalfDistance}.get(algorithm)
        part.assignment = plain(part, len(centres)) if plain else part.bounded(len(centres))
    assignment = part.assignment
    n_moved, n_distances = assignment.follow(part, centres, drift)
    error = measure_part(part, centres) if measured else np.nan
    return assignment.sums, assignment.mass, n_moved, n_distances, error


def _tally(centres: Floats, part: Part) -> Statistics:
    sums, mass, error = part.tally(centres)
    return sums, mass, part.n_rows, part.n_rows * len(centres), error


def _weigh_nearest(centres: Floats, limit: float, part: Part) -> Statistics:
    error = label_part(part, centres)
    mass = np.bincount(part.assignment.labels, part.weights, len(centres))
    return mass, error, error_beyond(limit, part.errors, part.weights)


def _relabelled(centres: Floats, function: Callable[[Part], Result], part: Part) -> Result:
    part.assignment = Assignment(part, len(centres))
    part.assignment.labels = part.nearest(centres)
    return function(part)


def _measured(centres: Floats, part: Part) -> Statistics:
    return (measure_part(part, centres),)


def _recount(part: Part) -> Statistics:
    assignment = part.assignment
    totals = part.totals(assignment.labels, part.weights, len(assignment.mass))
    assignment.sums, assignment.mass = totals
    return totals


def _furthest(centres: Floats, count: int, part: Part) -> tuple[Floats, Floats, Floats, Array]:
    measure_part(part, centres)
    rows = np.flatnonzero((part.errors > 0) & (part.weights > 0))
    if len(rows) > count:
        rows = rows[np.argpartition(part.errors[rows], -count)[-count:]]
    return part.errors[rows], part.points(rows), part.weights[rows], part.assignment.labels[rows]


@kernel
def _inspect(sums: Floats, mass: Floats, peaks: Floats) -> tuple[bool, bool]:
    """Whether a total has fallen so far that rounding errors show, and whether a mass is zero."""
    n_clusters, n_features = sums.shape
    lost = empty = False
    for cluster in range(n_clusters):
        sizes = simd.filled(sums, 0)
        for feature in range(0, n_features, WIDTH):
            values = simd.load(sums, cluster * n_features + feature, n_features - feature)
            sizes = sizes + abs(values)
        for kind, size in enumerate((simd.total(sizes), mass[cluster])):
            fallen = size < _FALLEN * peaks[kind, cluster]
            peaks[kind, cluster] = 0.0 if fallen else max(size, peaks[kind, cluster])
            lost |= fallen
        empty |= mass[cluster] == 0
    return lost, empty


@kernel
def _recentre(
    sums: Floats,
    mass: Floats,
    spherical: bool,
    centres: Floats,
    drift: Floats,
    start: int,
    stop: int,
) -> tuple[float, float]:
    """Move the centres and note their drift. Return the squared drifts' plain and weighted sums."""
    n_features = sums.shape[1]
    shift = gain = 0.0
    for cluster in range(start, stop):
        corner, divisor = cluster * n_features, mass[cluster]
        if spherical and divisor > 0:
            squares = simd.filled(sums, 0)
            for feature in range(0, n_features, WIDTH):
                mean = simd.load(sums, corner + feature, n_features - feature) * (1 / divisor)
                squares = squares + mean * mean
            divisor *= np.sqrt(simd.total(squares))
        squares = simd.filled(sums, 0)
        for feature in range(0, n_features, WIDTH):
            at, left = corner + feature, n_features - feature
            old = new = simd.widen(simd.load(centres, at, left))
            if divisor > 0:
                mean = simd.load(sums, at, left) / divisor
                # The mean of equal rows can miss them by a rounding error.
                new = simd.if_less(abs(mean - old), abs(old) * 2.0**-51, old, mean)
            rounded = simd.convert(centres, new)
            simd.store(centres, at, left, rounded)
            step = simd.widen(rounded) - old
            squares = squares + step * step
        square = simd.total(squares)
        drift[cluster] = np.sqrt(square)
        shift += square
        gain += divisor * square
    return shift, gain
