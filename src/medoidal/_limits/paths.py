"""Shortest paths in the graph of clusters, and sending demand along them.

One more node, the pool, comes last. It takes from and gives to the clusters that have room between
their limits, for nothing.
"""

import numpy as np

from medoidal._limits.graph import ClusterGraph, offer_moves, withdraw_moves
from medoidal._limits.heap import NONE, pop, push
from medoidal._limits.options import RowOptions
from medoidal._runtime.arrays import Array, Floats, Indices
from medoidal._runtime.jit import inlined

# A cluster is to reach `target`, between `lower` and `upper`, and holds `excess` more than that.
# Its price may rise to `ceiling`. A search reached it at `distance`, from `previous`, by `arc`.
NODE = np.dtype(
    [
        (name, "f8")
        for name in ("price", "distance", "ceiling", "lower", "upper", "target", "excess")
    ]
    + [("previous", "i4"), ("arc", "i4")]
)


@inlined
def shortest_path(
    graph: ClusterGraph,
    nodes: Array,
    source: int,
    least: float,
    tie: float,
    queue: Array,
    reached: Indices,
) -> int:
    """Dijkstra's search for the nearest node that lacks demand. Prices rise to make the path free.

    There is NONE if a price would reach its ceiling first. Amounts under `least` count as 0.
    With a `tie`, prices stay, and the path is the one of fewest arcs that each cost at most that.
    """
    pool, sink, horizon = len(nodes) - 1, NONE, 0.0 if tie else np.inf
    reached[0], nodes[source].distance = source, 0.0
    frontier = push(queue, NONE, 0, 0.0, NONE, source), 1, 1
    while frontier[0] != NONE and queue[frontier[0]].cost <= horizon:
        here, distance = queue[frontier[0]].target, queue[frontier[0]].cost
        node = nodes[here]
        if node.excess < -least:
            sink, horizon = here, distance
            break
        frontier = pop(queue, frontier[0]), frontier[1], frontier[2]
        if distance > node.distance:
            continue
        horizon = min(horizon, distance + max(node.ceiling - node.price, 0.0))
        if here == pool:
            for cluster in range(pool):
                if nodes[cluster].target > nodes[cluster].lower + least:
                    frontier = _relax(nodes, here, cluster, NONE, -tie, queue, reached, frontier)
            continue
        if node.target < node.upper - least:
            frontier = _relax(nodes, here, pool, NONE, -tie, queue, reached, frontier)
        arc = graph.first_arcs[here]
        while arc != NONE:
            there, cost = graph.arcs[arc].target, graph.arcs[arc].cost
            frontier = _relax(nodes, here, there, arc, cost - tie, queue, reached, frontier)
            arc = graph.arcs[arc].next
    for position in range(frontier[2]):
        node = nodes[reached[position]]
        node.price += max(horizon - node.distance, 0.0)
        node.distance = np.inf
    return sink


@inlined
def _relax(
    nodes: Array,
    here: int,
    there: int,
    arc: int,
    cost: float,
    queue: Array,
    reached: Indices,
    frontier: tuple[int, int, int],
) -> tuple[int, int, int]:
    """The frontier is the queue's top, and the counts of its entries and of the nodes reached."""
    node = nodes[there]
    distance = nodes[here].distance + max(cost + node.price - nodes[here].price, 0.0)
    if distance >= node.distance:
        return frontier
    top, n_entries, n_reached = frontier
    if node.distance == np.inf:
        reached[n_reached] = there
        n_reached += 1
    node.distance, node.previous, node.arc = distance, here, arc
    return push(queue, top, n_entries, distance, here, there), n_entries + 1, n_reached


@inlined
def send(
    graph: ClusterGraph,
    options: RowOptions,
    demand: Floats,
    rates: Floats,
    nodes: Array,
    source: int,
    sink: int,
) -> None:
    """Send as much along the path as its narrowest step takes."""
    pool, shares = len(nodes) - 1, options.shares
    amount, there = min(nodes[source].excess, -nodes[sink].excess), sink
    while there != source:
        here = nodes[there].previous
        if there == pool:
            amount = min(amount, nodes[here].upper - nodes[here].target)
        elif here == pool:
            amount = min(amount, nodes[there].target - nodes[there].lower)
        else:
            here, origin, _ = _move_into(graph, nodes, source, there)
            amount = min(amount, shares[origin] * demand[options.rows[origin]])
        there = here

    nodes[source].excess -= amount
    nodes[sink].excess += amount
    there = sink  # Backwards, since a row that arrives may change the top of the next arc.
    while there != source:
        here = nodes[there].previous
        if there == pool:
            nodes[here].target += amount
        elif here == pool:
            nodes[there].target -= amount
        else:
            here, origin, goal = _move_into(graph, nodes, source, there)
            share = amount / demand[options.rows[origin]]
            if share > shares[origin] - 1e-13:
                share = shares[origin]
            if shares[goal] == 0:
                offer_moves(graph, options, rates, goal)
            shares[goal] += share
            shares[origin] -= share
            if shares[origin] == 0:
                withdraw_moves(graph, options, origin)
        there = here


@inlined
def _move_into(graph: ClusterGraph, nodes: Array, source: int, there: int) -> tuple[int, int, int]:
    """The node from which a row comes to this one, and the options that it leaves and joins.

    A row on several arcs in turn moves in one step, so its shares on the way limit nothing.
    """
    move = graph.moves[graph.arcs[nodes[there].arc].top]
    here, origin, goal = nodes[there].previous, move.source, move.target
    while here != source and nodes[here].arc != NONE:
        move = graph.moves[graph.arcs[nodes[here].arc].top]
        if move.target != origin:
            break
        here, origin = nodes[here].previous, move.source
    return here, origin, goal
