"""Local search that brings whole rows within the limits, at a low cost.

A size beyond its limit is penalised, not forbidden. At each local optimum, the penalties of the
clusters in breach rise, which pushes the breach on to their neighbours and at last to where there
is room. When none is in breach all penalties fall, so the search keeps crossing the boundary.
"""

from typing import Any

import numpy as np

from medoidal._distances.blocks import Groups
from medoidal._limits.limits import Limits
from medoidal._limits.options import RowOptions
from medoidal._runtime.arrays import Array, Floats, Indices
from medoidal._runtime.borrowing import borrowed
from medoidal._runtime.jit import inlined, kernel

_ROUNDS_UNSHAKEN = 100  # Then random moves start: penalties that all rise together change nothing.
_RISE, _FALL = 0.25, 0.6  # The most by which a penalty changes in one round.

CLUSTER = np.dtype(
    [(name, "f8") for name in ("lower", "upper", "size", "penalty", "breach")] + [("is_due", "?")],
    align=True,
)
# A row that comes to or leaves the cluster in hand. `change` counts its cost and the other cluster.
SHIFT = np.dtype(
    [("option", "i8"), ("other", "i8")] + [(name, "f8") for name in ("demand", "cost", "change")]
)


def repair(
    options: RowOptions,
    limits: Limits,
    labels: Indices,
    penalty: float,
    n_rounds: int,
    rng: np.random.Generator,
) -> Indices | None:
    """The cheapest labels found within the limits, if any. A row's options include its label."""
    n_clusters = len(limits.lower)
    movable, rows = np.unique(options.rows, return_inverse=True)
    clusters = np.zeros(n_clusters, CLUSTER)
    clusters["lower"], clusters["upper"] = (
        limits.lower - limits.tolerance,
        limits.upper + limits.tolerance,
    )
    clusters["size"], clusters["penalty"] = limits.sizes(labels), penalty
    chosen = options.chosen(labels)
    costs = options.costs * limits.weights[options.rows]
    starts = np.searchsorted(rows, np.arange(len(movable) + 1))
    table = rows, options.clusters, costs, starts, limits.demand[movable]
    by_cluster = tuple(Groups.by_label(options.clusters, n_clusters))
    shifts = np.empty((2, len(rows) + 1), SHIFT)
    if not _oscillate(
        table, by_cluster, clusters, chosen, shifts, rng.random((n_rounds, n_clusters))
    ):
        return None
    labels = labels.copy()
    labels[movable] = options.clusters[chosen]
    return labels


@kernel
def _oscillate(
    arrays: Any,
    by_cluster: Any,
    clusters: Array,
    best: Indices,
    shifts: Array,
    draws: Floats,
) -> bool:
    """Leave in `best` the option of each row. Return whether those are within the limits."""
    table = borrowed(arrays)
    costs, chosen, lowest = table[2], best.copy(), np.inf
    for cluster in clusters:
        cluster.breach, cluster.is_due = _breach(cluster, 0.0), True
    for n_done, draw in enumerate(draws):
        if lowest == np.inf and n_done >= _ROUNDS_UNSHAKEN:
            _shift(table, clusters, chosen, int(draw[0] * len(costs)))
        is_moving = True
        while is_moving:
            is_moving = False
            for here in range(len(clusters)):
                if clusters[here].is_due:
                    clusters[here].is_due = False
                    is_moving |= _improve(table, by_cluster, clusters, chosen, shifts, here)
        is_met = True
        for here, cluster in enumerate(clusters):
            if cluster.breach:
                cluster.penalty *= 1 + _RISE * draw[here]
                cluster.is_due, is_met = True, False
        if is_met:
            cost = 0.0
            for option in chosen:
                cost += costs[option]
            if cost < lowest:
                lowest = cost
                for row in range(len(best)):
                    best[row] = chosen[row]
            for here, cluster in enumerate(clusters):
                cluster.penalty *= 1 - _FALL * draw[here]
                cluster.is_due = True
    return lowest < np.inf


@inlined
def _breach(cluster: Any, added: float) -> float:
    size = cluster.size + added
    return max(size - cluster.upper, cluster.lower - size, 0.0)


@inlined
def _penalty_change(cluster: Any, added: float) -> float:
    return cluster.penalty * (_breach(cluster, added) - cluster.breach)


@inlined
def _improve(
    table: Any, by_cluster: Any, clusters: Array, chosen: Indices, shifts: Array, here: int
) -> bool:
    """Make the best move that brings a row to a cluster, or takes one from it, or both."""
    rows, targets, costs, starts, demand = table
    members, member_starts = by_cluster
    for side in range(2):  # The first of each side moves no row.
        _note(shifts[side, 0], -1, -1 - side, 0.0, 0.0, 0.0)
    n_in = n_out = 1
    for position in range(member_starts[here], member_starts[here + 1]):
        option = members[position]
        row = rows[option]
        if chosen[row] != option:
            other, cost = targets[chosen[row]], costs[option] - costs[chosen[row]]
            change = cost + _penalty_change(clusters[other], -demand[row])
            _note(shifts[0, n_in], option, other, demand[row], cost, change)
            n_in += 1
            continue
        for goal in range(starts[row], starts[row + 1]):
            if goal != option:
                other, cost = targets[goal], costs[goal] - costs[option]
                change = cost + _penalty_change(clusters[other], demand[row])
                _note(shifts[1, n_out], goal, other, demand[row], cost, change)
                n_out += 1

    cluster = clusters[here]
    lowest, best_in, best_out = 0.0, 0, 0
    for i in range(n_in):
        comes = shifts[0, i]
        for j in range(n_out):
            goes = shifts[1, j]
            added, change = comes.demand - goes.demand, comes.change + goes.change
            if comes.other == goes.other:
                change = comes.cost + goes.cost + _penalty_change(clusters[goes.other], -added)
            if change - cluster.penalty * cluster.breach < lowest:
                change += _penalty_change(cluster, added)
                # A gain that is only rounding could be undone for another, without end.
                scale = abs(comes.change) + abs(goes.change) + cluster.penalty * cluster.upper
                if change < min(lowest, -1e-10 * scale):
                    lowest, best_in, best_out = change, i, j
    for option in (shifts[0, best_in].option, shifts[1, best_out].option):
        if option >= 0:
            _shift(table, clusters, chosen, option)
    return lowest < 0


@inlined
def _note(shift: Any, option: int, other: int, demand: float, cost: float, change: float) -> None:
    shift.option, shift.other = option, other
    shift.demand, shift.cost, shift.change = demand, cost, change


@inlined
def _shift(table: Any, clusters: Array, chosen: Indices, option: int) -> None:
    """Move a row to one of its options."""
    rows, targets, _, _, demand = table
    row = rows[option]
    for here, added in ((targets[chosen[row]], -demand[row]), (targets[option], demand[row])):
        cluster = clusters[here]
        cluster.size += added
        cluster.breach, cluster.is_due = _breach(cluster, 0.0), True
    chosen[row] = option
