"""The cheapest way to bring the clusters within their limits, by successive shortest paths.

The paths run among the k clusters, not the n rows. Every row is always in its best option at the
clusters' prices, which are the potentials of the flow. So once the limits hold, the shares are
the best that the options allow.

Where many paths cost the same, those of fewest arcs go first, as in Edmonds and Karp's method. Any
other order can pass a tiny share of a row back and forth, and send no more than that each time.
"""

from typing import Any

import numpy as np

from medoidal._limits.graph import ClusterGraph, has_room, offer_moves
from medoidal._limits.heap import ENTRY, NONE
from medoidal._limits.limits import Limits
from medoidal._limits.options import TIE, RowOptions
from medoidal._limits.paths import NODE, send, shortest_path
from medoidal._runtime.arrays import Array, Floats
from medoidal._runtime.borrowing import borrowed
from medoidal._runtime.jit import kernel

_SPARE_MOVES = 2**14
_ARC_TIE = TIE / 100  # Above the rounding in one flow, and well within a tie of the next listing.


def balance(options: RowOptions, limits: Limits, prices: Floats, step: float) -> bool:
    """Change the shares, and the prices by up to a step, in place. Return if the limits hold."""
    n_clusters, tolerance = len(prices), limits.tolerance
    nodes = np.zeros(n_clusters + 1, NODE)
    _set_up(tuple(options), limits.demand, limits.lower, limits.upper, prices, step, nodes)
    # A graph that runs out of room is built anew, which also lets Ctrl-C through.
    n_moves, is_done = 2 * (len(options.rows) - len(limits.demand)) + _SPARE_MOVES, False
    while not is_done:
        graph = ClusterGraph.empty(n_clusters, n_moves)
        queue = np.empty(len(graph.arcs) + 2 * len(nodes), ENTRY)
        arrays = limits.demand, limits.rates, nodes, queue, np.empty(len(nodes), np.intp)
        is_done = _send_excess(tuple(options), tuple(graph), arrays, tolerance / len(nodes))
        n_moves += n_moves // 2
    return _read_prices(nodes, tolerance, prices)


@kernel
def _set_up(
    options: Any,
    demand: Floats,
    lower: Floats,
    upper: Floats,
    prices: Floats,
    step: float,
    nodes: Array,
) -> None:
    """A price above 0 is only for a full cluster, and one below 0 for one at its lower limit."""
    rows, clusters, _, shares, _ = options
    for option in range(len(rows)):
        nodes[clusters[option]].excess += shares[option] * demand[rows[option]]
    for cluster in range(len(prices)):
        node = nodes[cluster]
        node.price, node.lower, node.upper = prices[cluster], lower[cluster], upper[cluster]
        node.target = min(max(node.excess, node.lower), node.upper)
        if node.price:
            node.target = node.upper if node.price > 0 else node.lower
        node.excess -= node.target
        nodes[-1].excess -= node.excess
    for node in nodes:
        node.ceiling, node.distance = node.price + step, np.inf


@kernel
def _send_excess(fields: Any, room: Any, arrays: Any, least: float) -> bool:
    """Send all that can be sent. Return False if the graph ran out of room first."""
    options, graph = RowOptions(*borrowed(fields)), ClusterGraph(*borrowed(room))
    demand, rates, nodes, queue, reached = borrowed(arrays)
    rows, first, longest = options.rows, 0, 1
    for stop in range(1, len(rows) + 1):
        if stop == len(rows) or rows[stop] != rows[first]:
            longest = max(longest, stop - first)
            for option in range(first, stop if stop - first > 1 else first):
                if options.shares[option]:
                    if not has_room(graph, longest):
                        return False
                    offer_moves(graph, options, rates, option)
            first = stop

    largest_price = 0.0
    for node in nodes:
        largest_price = max(largest_price, abs(node.price))
    for source in range(len(nodes)):
        tie = 0.0
        while nodes[source].excess > least:
            if not has_room(graph, longest * len(nodes)):
                return False
            price = nodes[source].price
            sink = shortest_path(graph, nodes, source, least, tie, queue, reached)
            if sink != NONE:
                send(graph, options, demand, rates, nodes, source, sink)
            elif not tie:
                break
            # After a path that was free, rounding must not choose among the others that are.
            largest_price = max(largest_price, abs(price))
            tie = _ARC_TIE * largest_price
            if sink == NONE or nodes[source].price - price > tie:
                tie = 0.0
    return True


@kernel
def _read_prices(nodes: Array, tolerance: float, prices: Floats) -> bool:
    """Prices count from the pool's, which a cluster with room shares but for rounding."""
    is_met = True
    for cluster in range(len(prices)):
        node, price = nodes[cluster], nodes[cluster].price - nodes[-1].price
        room = node.upper - node.target if price > 0 else node.target - node.lower
        prices[cluster] = price if room <= tolerance else 0.0
        is_met &= abs(node.excess) <= tolerance
    return is_met
