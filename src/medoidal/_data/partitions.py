"""Passes over partitions, wherever those lie."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import chain
from math import prod
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import issparse

from medoidal._data.batch import Batch, joined
from medoidal._data.items import count_rows
from medoidal._data.weights import check_some_weight, read_weights
from medoidal._runtime.arrays import NO_ROWS, Array, Floats, Indices, running_starts
from medoidal._runtime.passes import Result

Merge = Callable[[list[Result]], Result]

FAN_IN = 16  # The results that are merged at once.

_HEAD_ROWS = 256
_LEAST_ROWS_PER_CLUSTER = 40
_EVEN_SHARE = 0.1  # Of a sample, so that a light partition far from all others is seen too.


class Place(NamedTuple):
    """Where a partition lies among the others."""

    number: int
    first_row: int
    size: int
    share: float = 1.0

    def batch(self, read: Callable[[Batch], Batch] | None, values: Any, weights: Any) -> Batch:
        """The partition's rows, numbered and read."""
        if (found := count_rows(values)) != self.size:
            raise ValueError(
                f"Partition {self.number} has {found:,} rows, where {self.size:,} were expected. "
                "X must give the same rows each time it is computed."
            )
        numbers = np.arange(self.first_row, self.first_row + self.size)
        batch = Batch(values, read_weights(weights, self.size), numbers, self.share)
        return self.visit(read, batch) if read else batch

    def visit(self, function: Callable[[Batch], Result], batch: Batch) -> Result:
        """The function's result for this partition's batch."""
        with _blamed_on(self.number, self.first_row):
            return function(batch)

    def weight(self, weights: Any) -> float:
        """The total of the partition's weights, which are checked."""
        with _blamed_on(self.number, self.first_row):
            return float(read_weights(weights, self.size).sum())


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


class Partitions(ABC):
    """Weighted rows that are never in memory together.

    A pass is a pure function of each partition, and its results are merged along a tree that
    depends on the partitions alone. So neither the number of workers nor the loss of one shows.
    """

    def __init__(self, source: Any, sample_weight: Any) -> None:
        self.source = source
        self._sample_weight = sample_weight

    @property
    @abstractmethod
    def sizes(self) -> Sequence[int]:
        """The number of rows in each partition. Finding out may take a pass."""

    @abstractmethod
    def map_rows(
        self, function: Callable[[Any], Array], dtype: DTypeLike, row_shape: tuple[int, ...] = ()
    ) -> Any:
        """The function's result for every row, in a collection that suits the source."""

    @abstractmethod
    def hold(self, read: Callable[[Batch], Batch] | None = None) -> Self:
        """Get ready for several passes, which see the batches as `read` leaves them."""

    @abstractmethod
    def _weigh(self, places: Sequence[Place]) -> list[float]:
        """The total weight of each of these partitions, if the rows have weights."""

    @abstractmethod
    def _fold(
        self, function: Callable[[Batch], Result], merge: Merge[Result], places: Sequence[Place]
    ) -> Result:
        """A pass over some of the partitions."""

    def fold(self, function: Callable[[Batch], Result], merge: Merge[Result]) -> Result:
        """One pass: the function's results for the partitions that have weight, merged in order."""
        return self._fold(function, merge, self._weighted_places)

    def take(self, numbers: Indices) -> Batch:
        """The rows with these numbers, in order, from the partitions that hold them alone."""
        holders = np.searchsorted(running_starts(np.array(self.sizes)), numbers, side="right") - 1
        places = [place for place in self._places if place.number in holders]
        if not places:
            return self.head.take(NO_ROWS)
        return self._fold(partial(_numbered, numbers), joined, places)

    @property
    def n_rows(self) -> int:
        """The number of rows, whatever their weight."""
        return sum(self.sizes)

    @property
    def weight(self) -> float:
        """The total weight."""
        return float(self._weights.sum())

    @property
    def head(self) -> Batch:
        """A few rows, to tell what kind of data this is."""
        return self._glimpse[0]

    @property
    def row_bytes(self) -> float:
        """About how much memory a row takes."""
        return self._glimpse[1]

    def affordable(self, size: int, n_clusters: int, n_bytes: int) -> int:
        """The size of a sample, lowered towards what fits in so many bytes."""
        return min(size, max(int(n_bytes / self.row_bytes), _LEAST_ROWS_PER_CLUSTER * n_clusters))

    @cached_property
    def _glimpse(self) -> tuple[Batch, float]:
        return self._fold(partial(_glimpse, self._sizeof), _only, self._weighted_places[:1])

    @staticmethod
    @abstractmethod
    def _sizeof(values: Any) -> int:
        """The memory that some rows take."""

    @cached_property
    def _weights(self) -> Floats:
        places = self._unweighed_places
        if not places:
            raise ValueError("X holds no rows.")
        if self._sample_weight is None:
            return np.array([place.size for place in places], np.float64)
        return check_some_weight(np.array(self._weigh(places)))

    @cached_property
    def _unweighed_places(self) -> list[Place]:
        starts = running_starts(np.array(self.sizes, np.intp)).tolist()
        return [Place(at, starts[at], size) for at, size in enumerate(self.sizes) if size]

    @cached_property
    def _places(self) -> list[Place]:
        """The partitions that have rows."""
        by_weight = self._weights / self.weight
        evenly = (self._weights > 0) / np.count_nonzero(self._weights)
        shares = ((1 - _EVEN_SHARE) * by_weight + _EVEN_SHARE * evenly).tolist()
        pairs = zip(self._unweighed_places, shares, strict=True)
        return [place._replace(share=share) for place, share in pairs]

    @property
    def _weighted_places(self) -> list[Place]:
        return [place for place in self._places if place.share]


def chained(results: list[list[Result]]) -> list[Result]:
    """The merge that lists the results of all partitions."""
    return list(chain.from_iterable(results))


def rows_or_nothing(
    function: Callable[[Any], Array], nothing: Array, values: Any, number: int, first: int | None
) -> Array:
    """One partition's part of `map_rows`. Estimators refuse an empty table."""
    with _blamed_on(number, first):
        return np.asarray(function(values), nothing.dtype) if count_rows(values) else nothing


def _numbered(numbers: Indices, batch: Batch) -> Batch:
    return batch.take(np.flatnonzero(np.isin(batch.numbers, numbers)))


def _glimpse(sizeof: Callable[[Any], int], batch: Batch) -> tuple[Batch, float]:
    head = batch.take(np.arange(min(batch.size, _HEAD_ROWS)))
    n_cells = 0 if issparse(batch.values) else prod(getattr(batch.values, "shape", ()))
    n_bytes = max(sizeof(batch.values), 4 * n_cells)  # Narrower cells are widened to float32.
    return head, (n_bytes + batch.weights.nbytes + batch.numbers.nbytes) / batch.size


def _only(results: list[Result]) -> Result:
    (result,) = results
    return result
