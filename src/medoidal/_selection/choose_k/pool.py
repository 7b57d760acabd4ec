"""One pool of distances, from which every k in a scan is fitted and scored."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from medoidal._distances.blocks import Groups
from medoidal._distances.space import Space
from medoidal._runtime.arrays import Floats, Indices, read_only
from medoidal._runtime.jit import kernel
from medoidal._runtime.memory import check_memory
from medoidal._runtime.passes import row_blocks, run_pass
from medoidal._selection.choose_k.sample import SMALL, ScanSample
from medoidal._selection.silhouette.widths import means_from_sums, widths_from_sums

_FEWEST_COLUMNS, _COLUMNS_PER_CLUSTER = 1000, 10
_MOST_CELLS = 20_000_000  # A pass over more takes longer than the fit that it scores.
_BLOCK_CELLS = 2**22


class Measures(NamedTuple):
    """How good a clustering is."""

    silhouette: float  # 0 for one cluster.
    # Half the mean squared distance between rows of one cluster. Under the Euclidean distance,
    # that is the mean squared distance to the clusters' means.
    scatter: float
    overlap: float  # The mean of (a / b)^4, up to 1. It weighs the rows that lie near a border.


class Pool:
    """The distances from a sample's rows to some of them, its columns.

    The columns are the candidates for medoids, and the rows whose silhouettes are averaged. A thin
    pool has too few of them for each cluster to serve as candidates, or to measure its scatter.
    """

    def __init__(self, sample: ScanSample, largest_k: int, rng: np.random.Generator) -> None:
        self.sample = sample
        n, wanted = len(sample), _COLUMNS_PER_CLUSTER * largest_k
        count = max(_FEWEST_COLUMNS, min(wanted, _MOST_CELLS // n))
        self.is_thin = count < min(wanted, n)
        if n <= max(SMALL, count):
            self.columns, self.column_weights = np.arange(n), sample.weights
        else:
            self.columns, self.column_weights = sample.thinned(count, rng)
        self.fixed = np.flatnonzero(np.isin(self.columns, sample.fixed))
        check_memory(
            n * len(self.columns) * 4,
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
        """How many rows are no copies of earlier ones. Only the columns, if distances must tell."""
        space = self.sample.space
        keys = space.metric.copy_keys(space.items) if len(self.columns) < len(space) else None
        if keys is not None:
            return len(set(keys))
        is_zero = self.distances == 0
        if np.count_nonzero(is_zero) <= len(self.columns):
            return len(space)
        gaps = space.count_gaps(self.columns)  # With more, a row is at 0 from many.
        is_copy = is_zero[self.columns] & (gaps == gaps[:, None])
        return int(np.count_nonzero(~np.tril(is_copy, -1).any(axis=1)))

    def measure(self, labels: Indices) -> Measures:
        """Score a clustering of the sample, in one pass over the pool."""
        weights, homes = self.sample.weights, labels[self.columns]
        masses, sums, squares = self._sums(labels)
        widths: Floats = np.zeros(len(homes))
        if np.count_nonzero(masses) > 1:
            widths = widths_from_sums(sums.T, homes, masses, weights[self.columns])
        values = [widths, squares / masses[homes] / 2 * self.unit**2, (1 - widths.clip(0)) ** 4]
        return Measures(*np.average(values, axis=1, weights=self.column_weights).tolist())

    def border_share(self, labels: Indices) -> float:
        """The share of a cluster that is under a quarter as far from its border as is usual in it.

        This is the mean over the clusters. For slices of a continuum it is about an eighth.
        """
        homes = labels[self.columns]
        masses, sums, _ = self._sums(labels)
        inside, between = means_from_sums(sums.T, homes, masses, self.sample.weights[self.columns])
        depths = between**2 - np.nan_to_num(inside) ** 2  # It grows evenly from the border on.
        shares = []
        for members in Groups.by_label(homes, len(masses)).split():
            if len(members):
                is_near = depths[members] <= np.median(depths[members]) / 4
                shares.append(np.average(is_near, weights=self.column_weights[members]))
        return float(np.mean(shares))

    def _sums(self, labels: Indices) -> tuple[Floats, Floats, Floats]:
        """The clusters' weights, and what `_add_rows` adds up for all columns."""
        distances, weights, homes = self._from_columns, self.sample.weights, labels[self.columns]
        masses = np.bincount(labels, weights).astype(float)
        sums, squares = np.zeros((len(masses), len(homes))), np.zeros(len(homes))

        def add(block: slice) -> None:
            _add_rows(distances, labels, weights, homes, block.start, block.stop, sums, squares)

        run_pass(add, row_blocks(len(homes), 2**21 // len(labels) + 1024))
        return masses, sums, squares

    def _to_columns(self, space: Space) -> Floats:
        rows = np.arange(len(space))
        if np.array_equal(self.columns, rows):
            return self._narrowed(space.square())
        matrix = np.empty((len(rows), len(self.columns)), np.float32)
        for block in row_blocks(len(rows), _BLOCK_CELLS // len(self.columns)):
            np.divide(space.matrix(rows[block], self.columns), self.unit, out=matrix[block])
        return read_only(matrix)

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
