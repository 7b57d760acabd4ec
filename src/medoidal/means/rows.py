"""The one way to the data: run a function on each part, or draw a sample."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, Concatenate, ParamSpec

import numpy as np
from scipy import sparse

from medoidal.means.narrow import NarrowPart
from medoidal.means.part import Part
from medoidal.means.sparse import SparsePart
from medoidal.means.wide import WidePart
from medoidal.runtime.arrays import Floats, Indices
from medoidal.runtime.jit import kernel
from medoidal.runtime.passes import Result
from medoidal.runtime.progress import Meter

Arguments = ParamSpec("Arguments")

WIDEST_NARROW = 48


def as_part(values: Any, weights: Floats) -> Part:
    """The kind of part that is fastest for these checked values."""
    if sparse.issparse(values):
        return SparsePart(values, weights)
    return (NarrowPart if values.shape[1] <= WIDEST_NARROW else WidePart)(values, weights)


def stacked(tables: Sequence[Any]) -> Any:
    """The rows of several tables in one, which is sparse if any of them is."""
    if len(tables) == 1:
        return tables[0]
    if any(sparse.issparse(table) for table in tables):
        return sparse.vstack([sparse.csr_array(table) for table in tables], format="csr")
    return np.concatenate(tables)


def merged(results: Iterable[tuple[Any, ...]]) -> tuple[Any, ...]:
    """Add tuples of statistics, in order."""
    results = iter(results)
    total = next(results)
    for result in results:
        total = tuple(so_far + more for so_far, more in zip(total, result, strict=True))
    return total


class Rows:
    """Weighted rows, in parts. Rows that live elsewhere need only their own `each`."""

    def __init__(self, parts: Sequence[Part], meter: Meter) -> None:
        self.parts = parts
        self.meter = meter
        self.n_rows = 0
        for part in parts:
            part.first_row = self.n_rows
            self.n_rows += part.n_rows
        self.n_features = parts[0].n_features
        self.dtype = parts[0].dtype
        self.is_sparse = isinstance(parts[0], SparsePart)

    def each(
        self,
        function: Callable[Concatenate[Part, Arguments], Result],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> list[Result]:
        """One pass: the function's result for each part. What it stores on a part is kept."""
        return [function(part, *arguments, **keywords) for part in self.parts]

    @cached_property
    def weight(self) -> float:
        """The total weight."""
        return sum(self.each(lambda part: float(part.weights.sum())))

    @cached_property
    def variance(self) -> float:
        """The mean over the features of their weighted variance."""
        sums, mass = merged(self.each(_grand_totals))
        return self.variance_from(sums, mass)

    def variance_from(self, sums: Floats, mass: Floats) -> float:
        """The same in one pass less, given the totals of any clusters."""
        mean = (sums.sum(axis=0, keepdims=True) / mass.sum()).astype(self.dtype)
        error = sum(self.each(lambda part: part.measure(mean, np.zeros(part.n_rows, np.int32))))
        return float(error / mass.sum() / self.n_features)

    def sample(self, size: int, rng: np.random.Generator, error: float = 0.0) -> "Rows":
        """About `size` rows in one part, weighted to stand for all.

        They are drawn by weight. Given the total of the errors that the parts have just measured,
        half are drawn by error, so that a small group far from every centre is not missed.
        """
        by_error = size / (2 * error) if error > 0 else 0.0
        by_weight = size / self.weight / (2 if error > 0 else 1)
        drawn = self.each(_draw_part, by_weight, by_error, size, int(rng.integers(2**62)))
        values, weights = zip(*drawn, strict=True)
        return Rows([as_part(stacked(values), np.concatenate(weights))], self.meter)

    def gathered(self) -> "Rows":
        """All rows in one part, for work that takes many passes."""
        values, weights = zip(*self.each(lambda part: (part.values, part.weights)), strict=True)
        all_weights = weights[0] if len(weights) == 1 else np.concatenate(weights)
        return Rows([as_part(stacked(values), all_weights)], self.meter)


def _grand_totals(part: Part) -> tuple[Floats, Floats]:
    return part.totals(np.zeros(part.n_rows, np.int32), part.weights, 1)


def _draw_part(
    part: Part, by_weight: float, by_error: float, size: int, seed: int
) -> tuple[Any, Floats]:
    errors = part.errors if by_error else np.empty(0, part.dtype)
    offsets = np.random.default_rng([seed, part.first_row]).random(size + 2)
    picked, weights = np.empty(size + 2, np.intp), np.empty(size + 2)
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
