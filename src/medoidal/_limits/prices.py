"""Labelling rows by the clusters' prices, as a fitted model does."""

import numpy as np

from medoidal._distances.kernels.nearest import Nearest
from medoidal._limits.limits import Limits
from medoidal._limits.options import TIE, CostPass, add_prices, place_of_lowest
from medoidal._limits.relaxed import PricedAssignment
from medoidal._runtime.arrays import Floats, Indices
from medoidal._runtime.jit import kernel
from medoidal._runtime.scratch import simd_padded


def assign_by_price(costs: CostPass, rates: Floats, prices: Floats) -> Nearest:
    """Each row's cluster of the lowest `cost + rate * price`, and its cost there."""
    labels, own = np.empty(len(rates), np.intp), np.empty(len(rates))
    costs(lambda rows, block: _label(block, rates[rows], prices, labels[rows], own[rows]))
    return Nearest(labels, own)


def untied_prices(assignment: PricedAssignment, limits: Limits) -> Floats:
    """The prices, changed by a hair so that rows prefer their own clusters where any prices can.

    The flow leaves each price at the very point where one more row would move.
    """
    prices, options, labels = assignment.prices, assignment.options, assignment.labels
    tie = TIE * np.abs(prices).max()
    others = options.take(np.flatnonzero(options.clusters != labels[options.rows]))
    own, rates = labels[others.rows], limits.rates[others.rows]
    gaps = (
        others.costs
        - assignment.costs[others.rows]
        + rates * (prices[others.clusters] - prices[own])
    )
    tied = np.abs(gaps) <= rates * tie
    homes, rivals = np.unique([own[tied], others.clusters[tied]], axis=1)
    steps = np.zeros(len(prices))
    for _ in prices:  # No chain of ties is longer, unless it is a cycle.
        if np.all(steps[rivals] > steps[homes]):
            break
        np.maximum.at(steps, rivals, steps[homes] + 1)
    return prices + 2 * tie * steps


@kernel
def _label(costs: Floats, rates: Floats, prices: Floats, labels: Indices, own: Floats) -> None:
    priced = np.empty(simd_padded(len(prices)))
    for row in range(len(costs)):
        add_prices(costs, row, rates[row], prices, priced)
        labels[row] = place_of_lowest(priced)
        own[row] = costs[row, labels[row]]
