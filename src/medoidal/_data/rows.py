"""The one holder of rows, and its simplest case: a single partition in memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from itertools import chain
from typing import Any, Self

import numpy as np

from medoidal._data.batch import Batch
from medoidal._data.items import count_rows
from medoidal._data.weights import check_weights
from medoidal._runtime.arrays import Array, Indices
from medoidal._runtime.passes import Result
from medoidal._runtime.progress import Meter

Partition = Any
"""A `Batch`, or what `Rows.map` has made of one. It has `values` and `weights`."""

Merge = Callable[[list[Result]], Result]
Statistics = tuple[Any, ...]
PerRow = Callable[[Any], tuple[Array, ...]]  # From some of the user's rows to results for each.


class Rows(ABC):
    """Weighted rows in partitions, with the meter that counts the work on them."""

    in_memory = False  # If so, there is one partition, and it keeps what a pass stores on it.

    def __init__(self, source: Any, sample_weight: Any, meter: Meter) -> None:
        self.source, self.sample_weight, self.meter = source, sample_weight, meter

    @property
    @abstractmethod
    def n_rows(self) -> int:
        """The number of rows, whatever their weight."""

    @property
    @abstractmethod
    def weight(self) -> float:
        """The total weight."""

    @property
    @abstractmethod
    def head(self) -> Partition:
        """The first rows, as a pass would see them. In memory these are all."""

    @abstractmethod
    def fold(self, function: Callable[[Partition], Result], merge: Merge[Result]) -> Result:
        """One pass: the function's results for the partitions that have weight, merged in order."""

    @abstractmethod
    def map(self, function: Callable[[Partition], Partition]) -> "Rows":
        """The same rows in another form. Memory converts them once, and the others in each pass."""

    @abstractmethod
    def map_rows(self, function: PerRow, *empty: Array) -> tuple[Any, ...]:
        """The function's results for every row of the source, in collections that suit it.

        `empty` are its results for no rows, which tell their types and shapes.
        """

    @abstractmethod
    def take(self, numbers: Indices) -> Batch:
        """The rows with these numbers, in order. The partitions must be batches."""

    @property
    def example(self) -> Any:
        """Rows as the user gave them, to tell what kind of data this is."""
        return self.source if self.in_memory else self.head.values

    def hold(self) -> Self:
        """Get ready for several passes."""
        return self

    def affordable(self, size: int, n_clusters: int, n_bytes: int) -> int:
        """The size of a sample, lowered towards what can be fetched into so many bytes."""
        return size

    def total(self, function: Callable[[Partition], Statistics]) -> Statistics:
        """The sum of the partitions' statistics."""
        return self.fold(function, summed)

    def each(self, function: Callable[[Partition], Result]) -> list[Result]:
        """A small result from each partition."""
        return self.fold(partial(_listed, function), chained)


class MemoryRows(Rows):
    """One partition, on which a pass is a plain call."""

    in_memory = True

    @classmethod
    def of(cls, partition: Partition, meter: Meter) -> Self:
        """Hold rows that have been checked and prepared."""
        rows = cls(partition.values, partition.weights, meter)
        rows.head = partition
        return rows

    @cached_property
    def head(self) -> Partition:
        size = count_rows(self.source)
        weights = check_weights(self.sample_weight, size, self.source)
        return Batch(self.source, weights, np.arange(size))

    @property
    def n_rows(self) -> int:
        return len(self.head.weights)

    @cached_property
    def weight(self) -> float:
        return float(self.head.weights.sum())

    def fold(self, function: Callable[[Partition], Result], merge: Merge[Result]) -> Result:
        return function(self.head)

    def map(self, function: Callable[[Partition], Partition]) -> Rows:
        return self.of(function(self.head), self.meter)

    def map_rows(self, function: PerRow, *empty: Array) -> tuple[Any, ...]:
        return function(self.source)

    def take(self, numbers: Indices) -> Batch:
        return self.head.take(np.unique(numbers))


def summed(results: Iterable[Statistics]) -> Statistics:
    """Add tuples of statistics, in order."""
    results = iter(results)
    total = next(results)
    for result in results:
        total = tuple(so_far + more for so_far, more in zip(total, result, strict=True))
    return total


def _listed(function: Callable[[Partition], Result], partition: Partition) -> list[Result]:
    return [function(partition)]


def chained(results: list[list[Result]]) -> list[Result]:
    """The merge that lists the results of all partitions."""
    return list(chain.from_iterable(results))
