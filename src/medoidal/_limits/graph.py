"""The graph of clusters. The arc from a to b is a heap of the rows in a that may move to b."""

from typing import NamedTuple

import numpy as np

from medoidal._limits.heap import ENTRY, NONE, pop, push
from medoidal._limits.options import RowOptions
from medoidal._runtime.arrays import Array, Floats, Indices
from medoidal._runtime.jit import inlined

# `top` is the arc's cheapest move, `cost` a copy of its cost, and `next` an arc from the same node.
ARC = np.dtype([("cost", "f8")] + [(name, "i4") for name in ("source", "target", "top", "next")])


class ClusterGraph(NamedTuple):
    """Arcs and moves, in arrays with room for more."""

    first_arcs: Indices  # From each cluster.
    arcs: Array
    table: Array  # Finds an arc by a hash of its ends. Its length is a power of two.
    moves: Array  # Between two options of a row, at a cost for a unit of demand, without prices.
    counts: Indices  # Of the arcs and of the moves in use.

    @classmethod
    def empty(cls, n_clusters: int, n_moves: int) -> "ClusterGraph":
        """A graph that can take this many moves."""
        n_arcs = min(n_clusters**2, n_moves)
        return cls(
            first_arcs=np.full(n_clusters, NONE),
            arcs=np.empty(n_arcs, ARC),
            table=np.full(2 << n_arcs.bit_length(), NONE, np.int32),
            moves=np.empty(n_moves, ENTRY),
            counts=np.zeros(2, np.intp),
        )


@inlined
def has_room(graph: ClusterGraph, n_moves: int) -> bool:
    """Whether the graph can take this many more moves."""
    return graph.counts[1] + n_moves <= len(graph.moves)


@inlined
def offer_moves(graph: ClusterGraph, options: RowOptions, rates: Floats, option: int) -> None:
    """A row has come to an option, and may go on to its others."""
    for other in _options_of_row(options.rows, option):
        if other != option:
            arc = graph.arcs[_arc_between(graph, options.clusters[option], options.clusters[other])]
            cost = (options.costs[other] - options.costs[option]) / rates[options.rows[option]]
            arc.top = push(graph.moves, arc.top, graph.counts[1], cost, option, other)
            arc.cost = graph.moves[arc.top].cost
            graph.counts[1] += 1


@inlined
def withdraw_moves(graph: ClusterGraph, options: RowOptions, option: int) -> None:
    """A row has left an option. Its moves are dropped when they come to the top."""
    for other in _options_of_row(options.rows, option):
        if other != option:
            arc = graph.arcs[_arc_between(graph, options.clusters[option], options.clusters[other])]
            while arc.top != NONE and options.shares[graph.moves[arc.top].source] == 0:
                arc.top = pop(graph.moves, arc.top)
            arc.cost = np.inf if arc.top == NONE else graph.moves[arc.top].cost


@inlined
def _options_of_row(rows: Indices, option: int) -> range:
    first, stop = option, option + 1
    while first > 0 and rows[first - 1] == rows[option]:
        first -= 1
    while stop < len(rows) and rows[stop] == rows[option]:
        stop += 1
    return range(first, stop)


@inlined
def _arc_between(graph: ClusterGraph, source: int, target: int) -> int:
    """The arc from one cluster to another, which is made if there is none."""
    arcs, table = graph.arcs, graph.table
    slot = ((source * len(graph.first_arcs) + target) * 2654435761) & (len(table) - 1)
    while table[slot] != NONE:
        arc = table[slot]
        if arcs[arc].source == source and arcs[arc].target == target:
            return arc
        slot = (slot + 1) & (len(table) - 1)
    arc = graph.counts[0]
    graph.counts[0] += 1
    table[slot] = arc
    arcs[arc].source, arcs[arc].target, arcs[arc].top = source, target, NONE
    arcs[arc].next, graph.first_arcs[source] = graph.first_arcs[source], arc
    return arc
