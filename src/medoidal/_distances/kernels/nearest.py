"""Each row's nearest few columns."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from medoidal._runtime import simd
from medoidal._runtime.arrays import Floats, Indices
from medoidal._runtime.jit import inlined, kernel
from medoidal._runtime.simd import WIDTH, SimdVector

_LEAST_SIFTED = 2000  # Ranks times columns. From here on, sifting beats a pass for each rank.


class Nearest(NamedTuple):
    """Each row's nearest columns (as positions among those asked for), nearest first."""

    labels: Indices
    distances: Floats

    @classmethod
    def empty(cls, n_rows: int, count: int, dtype: DTypeLike) -> Self:
        """Room for so many columns of each row."""
        return cls(np.empty((n_rows, count), np.intp), np.empty((n_rows, count), dtype))

    @property
    def first(self) -> "Nearest":
        """The very nearest alone, as flat arrays."""
        return Nearest(self.labels[:, 0], self.distances[:, 0])


def rank_columns(values: Floats, labels: Indices, distances: Floats) -> None:
    """Fill in each row's lowest values and their columns. This may overwrite `values`."""
    count = labels.shape[1]
    if count > WIDTH:
        _select(values, np.partition(values, count - 1)[:, :count], labels)
        picked = np.take_along_axis(values, labels, axis=1)
        order = np.argsort(picked, kind="stable")
        labels[:], distances[:] = (np.take_along_axis(each, order, 1) for each in (labels, picked))
    elif count > 2 and count * values.shape[1] >= _LEAST_SIFTED:
        _sift(values, labels, distances)
    else:
        _take_minima(values, labels, distances)


@inlined
def _chunk(values: Floats, row: int, start: int) -> SimdVector:
    """Sixteen of a row's values. Past its end they are infinite."""
    left = values.shape[1] - start
    chunk = simd.load(values, row * values.shape[1] + start, left)
    return simd.if_less(simd.numbered(values), left, chunk, np.inf)


@kernel
def _take_minima(values: Floats, labels: Indices, distances: Floats) -> None:
    """Take out each row's minimum, as often as there are ranks."""
    n_rows, n_columns = values.shape
    far, numbers = simd.filled(values, np.inf), simd.numbered(values)
    # Ranks go outermost: a load that follows a store to the same row would stall.
    for first in range(0, n_rows, 32):
        for rank in range(labels.shape[1]):
            for row in range(first, min(first + 32, n_rows)):
                best, best_start = far, simd.filled(values, 0)
                for start in range(0, n_columns, WIDTH):
                    chunk = _chunk(values, row, start)
                    best_start = simd.if_less(chunk, best, start, best_start)
                    best = simd.minimum(chunk, best)
                distance = simd.least(best)
                column = int(simd.least(simd.if_less(distance, best, far, best_start + numbers)))
                labels[row, rank], distances[row, rank] = column, distance
                values[row, column] = np.inf


@kernel
def _sift(values: Floats, labels: Indices, distances: Floats) -> None:
    """The lowest few of the lanes' minima set a limit, which few values pass."""
    n_columns, count = values.shape[1], labels.shape[1]
    for row in range(len(values)):
        minima = simd.filled(values, np.inf)
        for start in range(0, n_columns, WIDTH):
            minima = simd.minimum(_chunk(values, row, start), minima)
        for _ in range(count - 1):
            minima = simd.if_less(simd.least(minima), minima, minima, np.inf)
        limit, n_found = simd.least(minima), 0
        for start in range(0, n_columns, WIDTH):
            passed = simd.at_most(_chunk(values, row, start), limit)
            passed &= (1 << min(n_columns - start, WIDTH)) - 1
            while passed:
                column = start + simd.lowest_bit(passed)
                passed &= passed - 1
                insert(labels, distances, row, n_found, column, values[row, column])
                n_found = min(n_found + 1, count)
            if n_found == count:
                limit = distances[row, count - 1]


@kernel
def _select(values: Floats, lowest: Floats, labels: Indices) -> None:
    """The first columns that hold each row's `lowest` values, of which the highest comes last."""
    n_columns, count = values.shape[1], labels.shape[1]
    for row in range(len(values)):
        limit, n_ties, n_found = lowest[row, count - 1], 0, 0
        for rank in range(count):
            n_ties += lowest[row, rank] == limit
        for start in range(0, n_columns, WIDTH):
            passed = simd.at_most(_chunk(values, row, start), limit)
            passed &= (1 << min(n_columns - start, WIDTH)) - 1
            while passed and n_found < count:
                column = start + simd.lowest_bit(passed)
                passed &= passed - 1
                is_tie = values[row, column] == limit
                n_ties -= is_tie
                labels[row, n_found] = column
                n_found += not is_tie or n_ties >= 0


@inlined
def insert(
    labels: Indices, distances: Floats, row: int, n_listed: int, label: int, distance: float
) -> None:
    """Put a column in a row's sorted list, after its equals. A full list drops its last."""
    rank = n_listed
    while rank > 0 and distance < distances[row, rank - 1]:
        if rank < labels.shape[1]:
            labels[row, rank], distances[row, rank] = (
                labels[row, rank - 1],
                distances[row, rank - 1],
            )
        rank -= 1
    if rank < labels.shape[1]:
        labels[row, rank], distances[row, rank] = label, distance
