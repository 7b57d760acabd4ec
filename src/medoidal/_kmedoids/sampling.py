"""Weighted samples of rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from medoidal._data.sampling import draw_systematically
from medoidal._distances.kernels.nearest import Nearest
from medoidal._distances.space import Space
from medoidal._runtime.arrays import NO_ROWS, Floats, Indices

N_PIVOTS = 16  # One vector of distances. A row's three nearest then number its cell in 12 bits.

# Shares of a sample that go by distance to the medoid, and equally to each cluster. A sample by
# weight alone misses small far groups, which can hold much of the loss.
_BY_DISTANCE, _BY_CLUSTER = 0.3, 0.15


class Sample(NamedTuple):
    """Rows, with weights that make their loss an unbiased estimate of the whole."""

    rows: Indices
    weights: Floats

    def take(self, positions: Indices) -> "Sample":
        """A part of the sample."""
        return Sample(self.rows[positions], self.weights[positions])


@dataclass(frozen=True)
class Population:
    """Weighted rows to sample from. `order` lists them with similar rows side by side."""

    space: Space
    weights: Floats
    order: Indices

    def __len__(self) -> int:
        return len(self.weights)

    def importance(self, nearest: Nearest) -> Floats:
        """Each row's share of a sample that must measure the loss of medoids like these."""
        totals = np.bincount(nearest.labels, self.weights)
        evenly = np.divide(_BY_CLUSTER / len(totals), totals, where=totals > 0, out=totals * 0)
        shares = (evenly + (1 - _BY_DISTANCE - _BY_CLUSTER) / totals.sum())[nearest.labels]
        if (loss := np.sum(self.weights * nearest.distances)) > 0:
            shares += nearest.distances * np.float64(_BY_DISTANCE / loss)
        shares *= self.weights
        return shares

    def sample(
        self, shares: Floats, size: int, rng: np.random.Generator, certain: Indices = NO_ROWS
    ) -> Sample:
        """The rows `certain`, then about `size` others in the population's order."""
        rows, chances = draw_systematically(shares, self.order, size, rng)
        others = ~np.isin(rows, certain)
        rows = rows[others]
        weights = np.concatenate([self.weights[certain], self.weights[rows] / chances[others]])
        return Sample(np.concatenate([certain, rows]), weights)

    def restricted(self, sample: Sample) -> "Population":
        """A sample as a population of its own, numbered from 0."""
        return Population(
            self.space.subset(sample.rows), sample.weights, np.arange(len(sample.rows))
        )


def order_by_pivots(
    space: Space, weights: Floats, rng: np.random.Generator, n_pivots: int = N_PIVOTS
) -> tuple[Population, Nearest]:
    """The rows ordered by their nearest few of some random pivots, and each row's nearest pivot."""
    pivots = np.unique(draw(weights, n_pivots, rng))
    nearest = space.nearest(pivots, min(len(pivots), 3))
    cells = np.zeros(len(space), np.uint16)
    for labels in nearest.labels.T:
        cells = cells * len(pivots) + labels.astype(np.uint16)
    return Population(space, weights, np.argsort(cells, kind="stable")), nearest.first


def draw(shares: Floats, size: int, rng: np.random.Generator) -> Indices:
    """`size` rows, with repeats, in proportion to their shares. None if all shares are zero."""
    totals = np.cumsum(shares)
    if totals[-1] == 0:
        return NO_ROWS
    positions = np.minimum(rng.random(size) * totals[-1], np.nextafter(totals[-1], 0))
    return np.searchsorted(totals, positions, side="right")


def top_up(chosen: Indices, size: int, n_rows: int, rng: np.random.Generator) -> Indices:
    """Distinct rows: those chosen, then random others up to `size`."""
    drawn = rng.choice(n_rows, size, replace=False)
    return np.concatenate([chosen, drawn[~np.isin(drawn, chosen)]])[:size]
