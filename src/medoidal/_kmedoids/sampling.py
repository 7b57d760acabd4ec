"""Weighted samples of rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from medoidal._data.sampling import ROWS_PER_BLOCK, draw_systematically
from medoidal._distances.kernels.nearest import Nearest
from medoidal._distances.space import Space
from medoidal._runtime.arrays import NO_ROWS, Floats, Indices, read_only
from medoidal._runtime.jit import kernel
from medoidal._runtime.passes import row_blocks, run_pass

N_PIVOTS = 16  # One vector of distances. A row's three nearest then number its cell in 12 bits.

# Shares of a sample that go by distance to the medoid, and equally to each cluster. A sample by
# weight alone misses small far groups, which can hold much of the loss.
_BY_DISTANCE, _BY_CLUSTER = 0.3, 0.15
_RUN = 128  # Rows whose shares are summed at once, several times faster than a running sum.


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
        blocks, shares = row_blocks(len(self), ROWS_PER_BLOCK), np.empty(len(self))

        def columns(block: slice) -> tuple[Indices, Floats, Floats]:
            labels, distances, weights = (
                read_only(np.ascontiguousarray(each[block])) for each in (*nearest, self.weights)
            )
            return labels, distances, weights

        sums = run_pass(lambda block: _cluster_sums(*columns(block)), blocks)
        totals, loss = np.zeros(max(len(each) for each, _ in sums)), sum(each for _, each in sums)
        for each, _ in sums:
            totals[: len(each)] += each
        evenly = np.divide(_BY_CLUSTER / len(totals), totals, where=totals > 0, out=totals * 0)
        rates = (
            evenly + (1 - _BY_DISTANCE - _BY_CLUSTER) / totals.sum(),
            _BY_DISTANCE / (loss or np.inf),
        )
        run_pass(lambda block: _fill_shares(*columns(block), *rates, shares[block]), blocks)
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


@kernel
def _cluster_sums(labels: Indices, distances: Floats, weights: Floats) -> tuple[Floats, float]:
    """Each cluster's weight, and the loss."""
    totals, loss = np.zeros(labels.max() + 1), 0.0
    for row in range(len(labels)):
        totals[labels[row]] += weights[row]
        loss += weights[row] * distances[row]
    return totals, loss


@kernel
def _fill_shares(
    labels: Indices,
    distances: Floats,
    weights: Floats,
    by_cluster: Floats,
    by_distance: float,
    shares: Floats,
) -> None:
    for row in range(len(labels)):
        shares[row] = weights[row] * (by_cluster[labels[row]] + by_distance * distances[row])


def order_by_pivots(
    space: Space, weights: Floats, rng: np.random.Generator, n_pivots: int = N_PIVOTS
) -> tuple[Population, Nearest]:
    """The rows ordered by their nearest few of some random pivots, and each row's nearest pivot."""
    pivots = np.unique(draw(weights, n_pivots, rng))
    nearest = space.nearest(pivots, min(len(pivots), 3))
    cells = np.zeros(len(space), np.uint16)

    def number_cells(block: slice) -> None:
        for labels in nearest.labels[block].T:
            cells[block] = cells[block] * len(pivots) + labels.astype(np.uint16)

    run_pass(number_cells, row_blocks(len(space), ROWS_PER_BLOCK))
    return Population(space, weights, np.argsort(cells, kind="stable")), nearest.first


def draw(shares: Floats, size: int, rng: np.random.Generator) -> Indices:
    """`size` rows, with repeats, in proportion to their shares. None if all shares are zero."""
    totals = np.cumsum(np.add.reduceat(shares, np.arange(0, len(shares), _RUN), dtype=np.float64))
    if totals[-1] == 0:
        return NO_ROWS
    positions = np.minimum(rng.random(size) * totals[-1], np.nextafter(totals[-1], 0))
    runs = np.searchsorted(totals, positions, side="right")
    positions -= np.where(runs > 0, totals[runs - 1], 0)
    return _rows_at(read_only(np.ascontiguousarray(shares, np.float64)), runs, positions)


@kernel
def _rows_at(shares: Floats, runs: Indices, positions: Floats) -> Indices:
    """The row at each position in its run. Past the end, by rounding, is the last with a share."""
    rows = np.empty(len(runs), np.intp)
    for entry in range(len(runs)):
        rest = positions[entry]
        for row in range(runs[entry] * _RUN, min((runs[entry] + 1) * _RUN, len(shares))):
            if shares[row] > 0 and rest >= 0:
                rows[entry], rest = row, rest - shares[row]
    return rows


def top_up(chosen: Indices, size: int, n_rows: int, rng: np.random.Generator) -> Indices:
    """Distinct rows: those chosen, then random others up to `size`."""
    drawn = rng.choice(n_rows, size, replace=False)
    return np.concatenate([chosen, drawn[~np.isin(drawn, chosen)]])[:size]
