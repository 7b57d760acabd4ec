"""One pool of distances, from which every k in a scan is fitted and scored."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from medoidal._distances.space import Space
from medoidal._runtime.arrays import Floats, Indices, read_only
from medoidal._runtime.jit import kernel
from medoidal._runtime.memory import check_memory
from medoidal._runtime.passes import row_blocks, run_pass
from medoidal._selection.choose_k.sample import SMALL, Sample
from medoidal._selection.silhouette.widths import widths_from_sums

_FEWEST_COLUMNS, _COLUMNS_PER_CLUSTER = 1000, 10


class Measures(NamedTuple):
    """How good a clustering is."""

    silhouette: float  # 0 for one cluster.
    # Half the mean squared distance between rows of one cluster. Under the Euclidean distance,
    # that is the mean squared distance to the clusters' means.
    scatter: float
    overlap: float  # The mean of (a / b)^4, up to 1. It weighs the rows that lie near a border.


class Pool:
    """The distances from a sample's rows to some of them, its columns.

    The columns are the candidates for medoids, and the rows whose silhouettes are averaged.
    """

    def __init__(self, sample: Sample, largest_k: int, rng: np.random.Generator) -> None:
        self.sample = sample
        n, count = len(sample), max(_FEWEST_COLUMNS, _COLUMNS_PER_CLUSTER * largest_k)
        if n <= max(SMALL, count):
            self.columns, self.column_weights = np.arange(n), sample.weights
        else:
            self.columns, self.column_weights = sample.thinned(count, rng)
        self.fixed = np.flatnonzero(np.isin(self.columns, sample.fixed))
        check_memory(
            n * len(self.columns) * (sample.space.dtype.itemsize + 4),
            f"A scan up to k={largest_k:,}",
            "Lower the end of k_range, or sample_size.",
        )

    @cached_property
    def unit(self) -> float:
        """A distance of typical size. Measured in it, the others and their squares fit float32."""
        largest = float(
            self.sample.space.matrix(np.arange(len(self.sample)), self.columns[:1]).max()
        )
        return 2.0 ** np.frexp(largest)[1]

    @cached_property
    def distances(self) -> Floats:
        """From each row to each column, in units of `unit`."""
        return self._to_columns(self.sample.space)

    @cached_property
    def medoid_costs(self) -> Floats:
        """As `distances`, in the space that `KMedoids` searches."""
        searched = self.sample.space.charging_gaps(self.sample.weights)
        return self.distances if searched is self.sample.space else self._to_columns(searched)

    @cached_property
    def _from_columns(self) -> Floats:
        """To each row from each column, in the layout of `distances`."""
        space = self.sample.space
        if space.metric.symmetric:
            return self.distances
        return self._narrowed(space.matrix(self.columns, np.arange(len(space))).T)

    @cached_property
    def n_distinct(self) -> int:
        """How many of the columns are at some distance from all earlier ones."""
        is_zero = self.distances == 0
        if np.count_nonzero(is_zero) <= len(self.columns):
            return len(self.columns)
        gaps = self.sample.space.count_gaps(self.columns)  # With more, a row is at 0 from many.
        is_copy = is_zero[self.columns] & (gaps == gaps[:, None])
        return int(np.count_nonzero(~np.tril(is_copy, -1).any(axis=1)))

    def measure(self, labels: Indices) -> Measures:
        """Score a clustering of the sample, in one pass over the pool."""
        distances, weights = self._from_columns, self.sample.weights
        masses, homes = np.bincount(labels, weights).astype(float), labels[self.columns]
        sums, squares = np.zeros((len(masses), len(homes))), np.zeros(len(homes))

        def add(block: slice) -> None:
            _add_rows(distances, labels, weights, homes, block.start, block.stop, sums, squares)

        run_pass(add, row_blocks(len(homes), 2**21 // len(labels) + 1024))
        widths: Floats = np.zeros(len(homes))
        if np.count_nonzero(masses) > 1:
            widths = widths_from_sums(sums.T, homes, masses, weights[self.columns])
        values = [widths, squares / masses[homes] / 2 * self.unit**2, (1 - widths.clip(0)) ** 4]
        return Measures(*np.average(values, axis=1, weights=self.column_weights).tolist())

    def _to_columns(self, space: Space) -> Floats:
        if np.array_equal(self.columns, np.arange(len(space))):
            return self._narrowed(space.square())
        return self._narrowed(space.matrix(np.arange(len(space)), self.columns))

    def _narrowed(self, matrix: Floats) -> Floats:
        return read_only(np.divide(matrix, self.unit, out=np.empty(matrix.shape, np.float32)))


@kernel
def _add_rows(
    distances: Floats,
    labels: Indices,
    weights: Floats,
    homes: Indices,
    start: int,
    stop: int,
    sums: Floats,
    squares: Floats,
) -> None:
    """For some columns, sum the distances to each cluster, and their squares within its own."""
    block_homes, block_squares = homes[start:stop], squares[start:stop]
    for row in range(len(labels)):
        label, weight = labels[row], weights[row]
        line, totals = distances[row, start:stop], sums[label, start:stop]
        for column in range(len(line)):
            weighted = weight * line[column]
            totals[column] += weighted
            block_squares[column] += weighted * line[column] * (block_homes[column] == label)
