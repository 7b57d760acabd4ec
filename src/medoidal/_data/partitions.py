"""Rows that are never in memory together."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from functools import cached_property, partial
from math import prod
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from medoidal._data.batch import Batch, joined
from medoidal._data.items import count_rows
from medoidal._data.rows import Merge, Partition, PerRow, Rows
from medoidal._data.weights import check_some_weight, read_weights
from medoidal._runtime.arrays import NO_ROWS, Array, Floats, Indices, running_starts
from medoidal._runtime.passes import Result

FAN_IN = 16  # The results that are merged at once.

_HEAD_ROWS = 256  # Enough to tell the columns' kinds, and cheap to fetch.
_LEAST_ROWS_PER_CLUSTER = 40  # A smaller sample cannot place the centres, whatever it would save.
_EVEN_SHARE = 0.1  # Of a sample, so that a light partition far from all others is seen too.


class Extent(NamedTuple):
    """Where a partition lies among the others."""

    number: int
    first_row: int
    size: int
    share: float = 1.0

    def batch(self, values: Any, weights: Any) -> Batch:
        """The partition's rows, numbered."""
        if (found := count_rows(values)) != self.size:
            raise ValueError(
                f"Partition {self.number} has {found:,} rows, where {self.size:,} were expected. "
                "X must give the same rows each time it is computed."
            )
        numbers = np.arange(self.first_row, self.first_row + self.size)
        return Batch(values, read_weights(weights, self.size), numbers, self.share)

    def visit(self, function: Callable[[Any], Result], argument: Any) -> Result:
        """The function's result for something of this partition, which its errors name."""
        with _blamed_on(self.number, self.first_row):
            return function(argument)

    def weight(self, weights: Any) -> float:
        """The total of the partition's weights, which are checked."""
        return float(self.visit(partial(read_weights, n_rows=self.size), weights).sum())


@contextmanager
def _blamed_on(number: int, first_row: int | None) -> Iterator[None]:
    """Name the partition in complaints about the data, whose row numbers count from its start."""
    try:
        yield
    except (TypeError, ValueError) as error:
        if number:
            start = "" if first_row is None else f", whose row 0 is row {first_row:,} of X"
            error.args = (f"In partition {number}{start}: {error}",)
        raise


class PartitionedRows(Rows):
    """A pass is a pure function of each partition.

    Its results are merged along a tree that depends on the partitions alone. So neither the number
    of workers nor the loss of one shows.
    """

    _steps: tuple[Callable[[Partition], Partition], ...] = ()  # From `map`, for each pass to take.

    @property
    @abstractmethod
    def sizes(self) -> Sequence[int]:
        """The number of rows in each partition. Finding out may take a pass."""

    @abstractmethod
    def _weigh(self, extents: Sequence[Extent]) -> list[float]:
        """The total weight of each of these partitions, if the rows have weights."""

    @abstractmethod
    def _fold(
        self, function: Callable[[Batch], Result], merge: Merge[Result], extents: Sequence[Extent]
    ) -> Result:
        """A pass over some of the partitions."""

    def fold(self, function: Callable[[Partition], Result], merge: Merge[Result]) -> Result:
        return self._fold(partial(in_turn, (*self._steps, function)), merge, self._weighted_extents)

    def map(self, function: Callable[[Partition], Partition]) -> Rows:
        head, row_bytes = self._preview
        mapped = copy(self)
        mapped._steps, mapped._preview = (*self._steps, function), (function(head), row_bytes)
        return mapped

    def take(self, numbers: Indices) -> Batch:
        """Only the partitions that hold the rows are read."""
        holders = np.searchsorted(running_starts(np.array(self.sizes)), numbers, side="right") - 1
        extents = [extent for extent in self._extents if extent.number in holders]
        if not extents:
            return self.head.take(NO_ROWS)
        steps: list[Callable[[Any], Any]] = [*self._steps, partial(_numbered, numbers)]
        return self._fold(partial(in_turn, steps), joined, extents)

    @property
    def n_rows(self) -> int:
        return sum(self.sizes)

    @property
    def weight(self) -> float:
        return float(self._weights.sum())

    @property
    def head(self) -> Partition:
        return self._preview[0]

    @property
    def row_bytes(self) -> float:
        """About how much memory a row takes."""
        return self._preview[1]

    def affordable(self, size: int, n_clusters: int, n_bytes: int) -> int:
        return min(size, max(int(n_bytes / self.row_bytes), _LEAST_ROWS_PER_CLUSTER * n_clusters))

    @cached_property
    def _preview(self) -> tuple[Batch, float]:
        return self._fold(
            partial(_preview, self._sizeof), itemgetter(0), self._weighted_extents[:1]
        )

    @staticmethod
    @abstractmethod
    def _sizeof(values: Any) -> int:
        """The memory that some rows take."""

    @cached_property
    def _weights(self) -> Floats:
        extents = self._unweighed_extents
        if not extents:
            raise ValueError("X holds no rows.")
        if self.sample_weight is None:
            return np.array([extent.size for extent in extents], np.float64)
        return check_some_weight(np.array(self._weigh(extents)))

    @cached_property
    def _unweighed_extents(self) -> list[Extent]:
        starts = running_starts(np.array(self.sizes, np.intp)).tolist()
        return [Extent(at, starts[at], size) for at, size in enumerate(self.sizes) if size]

    @cached_property
    def _extents(self) -> list[Extent]:
        """The partitions that have rows."""
        by_weight = self._weights / self.weight
        evenly = (self._weights > 0) / np.count_nonzero(self._weights)
        shares = ((1 - _EVEN_SHARE) * by_weight + _EVEN_SHARE * evenly).tolist()
        pairs = zip(self._unweighed_extents, shares, strict=True)
        return [extent._replace(share=share) for extent, share in pairs]

    @property
    def _weighted_extents(self) -> list[Extent]:
        return [extent for extent in self._extents if extent.share]


def in_turn(steps: Sequence[Callable[[Any], Any]], value: Any) -> Any:
    """The value after each function has been applied to it."""
    for step in steps:
        value = step(value)
    return value


def results_for(
    function: PerRow, empty: tuple[Array, ...], values: Any, number: int, first_row: int | None
) -> tuple[Array, ...]:
    """One partition's part of `map_rows`. Estimators refuse an empty table."""
    with _blamed_on(number, first_row):
        return function(values) if count_rows(values) else empty


def _numbered(numbers: Indices, batch: Batch) -> Batch:
    return batch.take(np.flatnonzero(np.isin(batch.numbers, numbers)))


def _preview(sizeof: Callable[[Any], int], batch: Batch) -> tuple[Batch, float]:
    head = batch.take(np.arange(min(batch.size, _HEAD_ROWS)))
    n_cells = 0 if issparse(batch.values) else prod(getattr(batch.values, "shape", ()))
    n_bytes = max(sizeof(batch.values), 4 * n_cells)  # Narrower cells are widened to float32.
    return head, (n_bytes + batch.weights.nbytes + batch.numbers.nbytes) / batch.size
