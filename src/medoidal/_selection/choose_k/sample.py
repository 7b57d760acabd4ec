"""The rows that stand for the data in a scan. Only this and the final fit see all rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from medoidal._distances.space import Space
from medoidal._kmedoids.sampling import Population, order_by_pivots
from medoidal._runtime.arrays import NO_ROWS, Floats, Indices

SMALL = 2000  # Up to this many rows, a scan with a fast metric measures every pair.

_POOL_NANOSECONDS = 4e8
_ROWS = 600, 3000  # For the slowest metrics, and for the fastest.
_ROWS_PER_CLUSTER = 15, 40


@dataclass(frozen=True)
class ScanSample:
    """Rows of positive weight. If they are many, similar ones lie side by side.

    Each row is one observation, whatever its weight: copies of a row would be a perfect cluster.
    """

    space: Space
    weights: Floats
    rows: Indices  # Their numbers in the source.
    fixed: Indices  # Which of them must be medoids.
    table: Any = None  # The rows as numbers, if the data is a table of them.

    def __len__(self) -> int:
        return len(self.weights)

    def subset(self, rows: Indices) -> "ScanSample":
        """Some of the rows, of which none must be a medoid."""
        table = None if self.table is None else self.table[rows]
        return ScanSample(
            self.space.subset(rows), self.weights[rows], self.rows[rows], NO_ROWS, table
        )

    def thinned(self, size: int, rng: np.random.Generator) -> tuple[Indices, Floats]:
        """About `size` of the rows, the fixed ones among them, and weights that stand for all."""
        shares = self.weights + self.weights.mean()
        population = Population(self.space, self.weights, np.arange(len(self)))
        return population.sample(shares, size, rng, self.fixed)


def largest_size(largest_k: int) -> int:
    """The most rows that `affordable_size` can ask for."""
    return max(_ROWS[1], _ROWS_PER_CLUSTER[1] * largest_k)


def affordable_size(space: Space, largest_k: int) -> int:
    """Enough rows to judge this many clusters by: more where distances are cheap."""
    size = np.clip((_POOL_NANOSECONDS / space.nanoseconds) ** 0.5, *_ROWS)
    return int(max(size, np.interp(size, _ROWS, _ROWS_PER_CLUSTER) * largest_k))


def draw_sample(
    space: Space, weights: Floats, size: int, fixed: Indices, rng: np.random.Generator
) -> ScanSample:
    """About `size` rows, in one pass. Small far groups get more than their share."""
    weights = weights / weights.max()
    n_weighted = int(np.count_nonzero(weights))
    if n_weighted <= min(size, SMALL):
        rows = np.union1d(np.flatnonzero(weights), fixed)
        kept = weights[rows]
    else:
        size = min(size, n_weighted)
        population, nearest = order_by_pivots(space, weights, rng)
        rows, kept = population.sample(population.importance(nearest), size, rng, fixed)
    kept[kept == 0] = 1e-9 * kept[kept > 0].min()  # A fixed medoid may have no weight.
    return ScanSample(space.subset(rows), kept, rows, np.flatnonzero(np.isin(rows, fixed)))
