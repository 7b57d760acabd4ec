"""The few clusters that each row may join, which stand in for all n x k costs."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from medoidal._limits.limits import Limits
from medoidal._runtime import simd
from medoidal._runtime.arrays import Array, Floats, Indices
from medoidal._runtime.borrowing import borrowed
from medoidal._runtime.jit import inlined, kernel
from medoidal._runtime.passes import row_blocks, run_pass
from medoidal._runtime.scratch import simd_padded
from medoidal._runtime.simd import WIDTH

TIE = 1e-11  # Of the largest price. Prices gather rounding errors over many small changes.
_BLOCK_COSTS = 2**19  # About what the processor's cache holds,
_LEAST_BLOCK_ROWS = 256  # but kernels rearrange the centres for each block.

CostPass = Callable[[Callable[[slice, Floats], Any]], list[Any]]
"""Calls `function(rows, costs)` on blocks of rows with their costs to every cluster, in order."""


def cost_pass(
    measure: Callable[[slice], Floats], n_rows: int, n_clusters: int, run: Any = run_pass
) -> CostPass:
    """A pass that measures blocks of rows as it goes. Costs that fit in one block are kept."""
    blocks = row_blocks(n_rows, max(_BLOCK_COSTS // n_clusters, _LEAST_BLOCK_ROWS))
    if len(blocks) == 1:
        costs = measure(blocks[0])
        return lambda function: [function(blocks[0], costs)]
    return lambda function: run(lambda rows: function(rows, measure(rows)), blocks)


class RowOptions(NamedTuple):
    """Pairs of a row and a cluster, sorted by row, and the share of the row that each holds."""

    rows: Array  # As int32, like the clusters.
    clusters: Array
    costs: Floats
    shares: Floats
    gaps: Floats  # By how much a price had to change, when listed, for this to be the row's best.

    @classmethod
    def empty(cls, size: int = 0) -> "RowOptions":
        """Room for this many."""
        return cls(*np.empty((2, size), np.int32), *np.empty((3, size)))

    @classmethod
    def joined(cls, parts: Sequence["RowOptions"]) -> "RowOptions":
        """Several lists, end to end."""
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, which: Indices | slice) -> "RowOptions":
        """Some of the options."""
        return RowOptions(*(field[which] for field in self))

    def chosen(self, labels: Indices) -> Indices:
        """The positions of those that are their row's label."""
        return np.flatnonzero(self.clusters == labels[self.rows])

    def held(self) -> "RowOptions":
        """Those that hold a share of their row."""
        return self.take(np.flatnonzero(self.shares > 0))


def list_options(
    costs: CostPass, limits: Limits, prices: Floats, margins: Floats, width: int, kept: RowOptions
) -> tuple[RowOptions, int]:
    """List each row's options, and put the row in its best at these prices.

    They are those that are `kept`, and the best `width` that lie within the margin of the row's
    best cluster. Also count the rows that have moved to an option that was not kept.
    """
    tie = TIE * np.abs(prices).max()

    def list_block(rows: slice, block: Floats) -> tuple[RowOptions, int]:
        old = kept.take(slice(*kept.rows.searchsorted(np.array([rows.start, rows.stop], np.int32))))
        new = RowOptions.empty(len(old.rows) + len(block) * width)
        task = block, rows.start, limits.demand, limits.rates, prices, margins, width, tie
        count, n_moved = _list(*task, tuple(old), tuple(new))
        return RowOptions(*(field[:count].copy() for field in new)), n_moved

    parts, n_moved = zip(*costs(list_block), strict=True)
    return RowOptions.joined(parts), sum(n_moved)


@inlined
def add_prices(costs: Floats, row: int, rate: float, prices: Floats, priced: Floats) -> None:
    """Set `priced` to a row's costs with the prices, padded with infinity to whole vectors."""
    n_clusters = len(prices)
    for start in range(0, n_clusters, WIDTH):
        left = n_clusters - start
        values = simd.widen(simd.load(costs, row * n_clusters + start, left))
        values = values + simd.load(prices, start, left) * rate
        simd.store(priced, start, WIDTH, simd.if_less(simd.numbered(priced), left, values, np.inf))


@inlined
def place_of_lowest(priced: Floats) -> int:
    """The place of the lowest value, or of the first among equals."""
    best, places = simd.filled(priced, np.inf), simd.numbered(priced)
    for start in range(0, len(priced), WIDTH):
        values, here = simd.load(priced, start, WIDTH), simd.numbered(priced) + start
        best, places = simd.minimum(values, best), simd.if_less(values, best, here, places)
    return int(simd.least(simd.if_less(simd.least(best), best, np.inf, places)))


@kernel
def _list(
    costs: Floats,
    first_row: int,
    demand: Floats,
    rates: Floats,
    prices: Floats,
    margins: Floats,
    width: int,
    tie: float,
    old: Any,
    new: Any,
) -> tuple[int, int]:
    old_rows, old_clusters, _, old_shares, _ = borrowed(old)
    rows, clusters, new_costs, shares, gaps = borrowed(new)
    n_clusters = len(prices)
    priced = np.empty(simd_padded(n_clusters))
    places = np.full(n_clusters, -1)  # Of the last option listed for each cluster.
    count = at = n_moved = 0
    for line in range(len(costs)):
        row, first = first_row + line, count
        rate = rates[row]
        add_prices(costs, line, rate, prices, priced)
        cluster = best = place_of_lowest(priced)
        lowest = costs[line, best] + rate * prices[best]
        while True:
            clusters[count], shares[count], places[cluster] = cluster, 0.0, count
            count += 1
            if count - first == width or demand[row] == 0:
                break
            priced[cluster] = np.inf
            cluster = place_of_lowest(priced)
            if priced[cluster] == np.inf or priced[cluster] - lowest > rate * margins[best]:
                break

        # A tied row stays where it was, or every listing would undo the sharing out of duplicates.
        stays, knew_best = 0.0, False
        while at < len(old_rows) and old_rows[at] == row:
            cluster, share = old_clusters[at], old_shares[at]
            at += 1
            knew_best |= cluster == best
            if demand[row] == 0 or costs[line, cluster] == np.inf:
                continue
            if places[cluster] < first:
                clusters[count], shares[count], places[cluster] = cluster, 0.0, count
                count += 1
            if costs[line, cluster] + rate * prices[cluster] - lowest <= rate * tie:
                shares[places[cluster]] += share
                stays += share
        if stays < 1 - 1e-9:
            shares[first] += 1 - stays
            n_moved += not knew_best
        for option in range(first, count):
            cluster = clusters[option]
            rows[option], new_costs[option] = row, costs[line, cluster]
            gap = new_costs[option] + rate * prices[cluster] - lowest
            gaps[option] = max(gap, 0.0) / rate if option > first else 0.0
    return count, n_moved
