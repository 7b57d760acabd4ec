"""The one way to the data: run a function on each part, or draw a sample."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from medoidal._data.items import join_rows
from medoidal._data.partitions import Merge, chained
from medoidal._kmeans.kernels.narrow import NarrowPart
from medoidal._kmeans.kernels.part import Part
from medoidal._kmeans.kernels.sparse import SparsePart
from medoidal._kmeans.kernels.wide import WidePart
from medoidal._runtime.arrays import Floats, Indices
from medoidal._runtime.jit import kernel
from medoidal._runtime.passes import Result
from medoidal._runtime.progress import Meter
from medoidal._runtime.seeds import seed_from

Statistics = tuple[Any, ...]

_WIDEST_NARROW = 48
_FIRST_ROW = np.zeros(1, np.intp)


def as_part(values: Any, weights: Floats) -> Part:
    """The kind of part that is fastest for these checked values."""
    if sparse.issparse(values):
        return SparsePart(values, weights)
    return (NarrowPart if values.shape[1] <= _WIDEST_NARROW else WidePart)(values, weights)


def merged(results: Iterable[Statistics]) -> Statistics:
    """Add tuples of statistics, in order."""
    results = iter(results)
    total = next(results)
    for result in results:
        total = tuple(so_far + more for so_far, more in zip(total, result, strict=True))
    return total


class Rows(ABC):
    """Weighted rows, in parts."""

    meter: Meter
    values: Any  # For a user's own seeding.
    n_rows: int
    n_features: int
    dtype: np.dtype[Any]
    is_sparse: bool
    remembers: bool  # Whether what one pass stores on a part is there in the next.

    @abstractmethod
    def fold(self, function: Callable[[Part], Result], merge: Merge[Result]) -> Result:
        """One pass: the function's results for the parts, merged in order."""

    @abstractmethod
    def transformed(self, function: Callable[[Floats], Floats]) -> "Rows":
        """These rows after a function that keeps their shape and dtype."""

    def affordable(self, size: int, n_clusters: int) -> int:
        """The size of a sample, lowered if so many rows would take too much memory."""
        return size

    def total(self, function: Callable[[Part], Statistics]) -> Statistics:
        """The sum of the parts' statistics."""
        return self.fold(function, merged)

    def each(self, function: Callable[[Part], Result]) -> list[Result]:
        """A small result from each part."""
        return self.fold(partial(_listed, function), chained)

    @cached_property
    def weight(self) -> float:
        """The total weight."""
        return sum(self.each(lambda part: float(part.weights.sum())))

    @cached_property
    def variance(self) -> float:
        """The mean over the features of their weighted variance."""
        return self.variance_from(*self.total(_grand_totals))

    def variance_from(self, sums: Floats, mass: Floats) -> float:
        """The same in one pass less, given the totals of any clusters."""
        mean = (sums.sum(axis=0, keepdims=True) / mass.sum()).astype(self.dtype)
        error = sum(self.each(partial(_scatter, mean)))
        return float(error / mass.sum() / self.n_features)

    def sample(
        self, size: int, rng: np.random.Generator, centres: Floats | None = None
    ) -> "HeldRows":
        """About `size` rows, weighted to stand for all.

        They are drawn by weight. Given centres, half are drawn by their squared distance from
        those, so that a small group far from every one is not missed.
        """
        if centres is not None:
            self.meter.count(self.n_rows * len(centres))
        return self._gather(partial(_draw_part, size, centres, seed_from(rng)))

    def gathered(self) -> "HeldRows":
        """All rows in a part of their own, for work that takes many passes."""
        return self._gather(lambda part: (part.values, part.weights))

    def _gather(self, function: Callable[[Part], tuple[Any, Floats]]) -> "HeldRows":
        values, weights = zip(*self.each(function), strict=True)
        return HeldRows(as_part(join_rows(values), join_rows(weights)), self.meter)


class HeldRows(Rows):
    """Rows in memory, as one part."""

    remembers = True

    def __init__(self, part: Part, meter: Meter) -> None:
        self.part, self.meter = part, meter
        self.values, self.dtype = part.values, part.dtype
        self.n_rows, self.n_features = part.n_rows, part.n_features
        self.is_sparse = isinstance(part, SparsePart)

    def fold(self, function: Callable[[Part], Result], merge: Merge[Result]) -> Result:
        return function(self.part)

    def transformed(self, function: Callable[[Floats], Floats]) -> Rows:
        return HeldRows(as_part(function(self.values), self.part.weights), self.meter)


def _listed(function: Callable[[Part], Result], part: Part) -> list[Result]:
    return [function(part)]


def _grand_totals(part: Part) -> tuple[Floats, Floats]:
    return part.totals(np.zeros(part.n_rows, np.int32), part.weights, 1)


def _scatter(mean: Floats, part: Part) -> float:
    # The mean of a constant column can miss it by a rounding error, which counts if it is huge.
    centre = part.points(_FIRST_ROW)
    _move_unless_rounding(centre, mean)
    return part.measure(centre, np.zeros(part.n_rows, np.int32))


@kernel
def _move_unless_rounding(point: Floats, target: Floats) -> None:
    for feature in range(point.shape[1]):
        if abs(point[0, feature] - target[0, feature]) > 2.0**-50 * abs(point[0, feature]):
            point[0, feature] = target[0, feature]


def _draw_part(size: int, centres: Floats | None, seed: int, part: Part) -> tuple[Any, Floats]:
    quota, weight = size * part.share, float(part.weights.sum())
    error = 0.0 if centres is None else part.measure_nearest(centres)[1]
    by_error = quota / (2 * error) if error > 0 else 0.0
    by_weight = quota / (weight or np.inf) / (2 if error > 0 else 1)
    errors, room = part.errors if by_error else np.empty(0, part.dtype), int(quota) + 2
    offsets = np.random.default_rng([seed, part.first_row]).random(room)
    picked, weights = np.empty(room, np.intp), np.empty(room)
    count = _draw(part.weights, errors, by_weight, by_error, offsets, picked, weights)
    return part.values[picked[:count]], weights[:count]


@kernel
def _draw(
    weights: Floats,
    errors: Floats,
    by_weight: float,
    by_error: float,
    offsets: Floats,
    picked: Indices,
    new_weights: Floats,
) -> int:
    """Lay the rows' chances end to end, and take a row at a random point of each unit length."""
    count = stratum = 0
    position = 0.0
    for row in range(len(weights)):
        chance = weights[row] * (by_weight + (by_error * errors[row] if by_error else 0.0))
        hits = 0
        if chance >= 1:
            hits, chance = 1, 1.0
        else:
            position += chance
            while position > stratum + offsets[stratum]:
                stratum += 1
                hits += 1
        if hits:
            picked[count], new_weights[count] = row, hits * weights[row] / chance
            count += 1
    return count
