"""Fitting whole rows within the limits at any cost, by the greedy rules of bin packing."""

import numpy as np

from medoidal._limits.limits import Limits
from medoidal._runtime.arrays import Floats, Indices
from medoidal._runtime.jit import kernel


def pack(limits: Limits, preferred: Indices) -> Indices | None:
    """Labels within the limits, if found. Ever fewer large rows keep their preferred one."""
    order = np.argsort(-limits.demand, kind="stable")
    labels, n_placed = preferred.copy(), len(limits.lower) // 2 + 1
    while True:
        n_placed *= 2
        kept, placed = order[:-n_placed], order[-n_placed:]
        rest = limits.without(kept, preferred[kept])
        for fills_tightest in (False, True):
            needs, rooms = rest.lower.copy(), rest.upper + limits.tolerance
            labels[placed] = _place(limits.demand[placed], needs, rooms, fills_tightest)
            if limits.allow(labels):
                return labels
        if len(kept) == 0:
            return None


@kernel
def _place(demand: Floats, needs: Floats, rooms: Floats, fills_tightest: bool) -> Indices:
    """Put each row where it fits and is needed most, and among equals by the room that is left."""
    labels = np.zeros(len(demand), np.intp)
    for row, amount in enumerate(demand):
        best = (-np.inf, -np.inf)
        for cluster, room in enumerate(rooms):
            merit = (max(needs[cluster], 0.0), -room if fills_tightest else room)
            if amount <= room and merit > best:
                best, labels[row] = merit, cluster
        needs[labels[row]] -= amount
        rooms[labels[row]] -= amount
    return labels
