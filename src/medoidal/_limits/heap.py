"""Pairing heaps, any number of them in one array. An entry goes in in constant time."""

import numpy as np

from medoidal._runtime.arrays import Array
from medoidal._runtime.jit import inlined

NONE = -1

# An entry stands for a step from `source` to `target`. A heap is known by the place of its top.
ENTRY = np.dtype(
    [("cost", "f8")] + [(name, "i4") for name in ("source", "target", "child", "next")]
)


@inlined
def push(entries: Array, top: int, place: int, cost: float, source: int, target: int) -> int:
    """Write an entry to a free place, and add it to a heap. Return the new top."""
    entry = entries[place]
    entry.cost, entry.source, entry.target, entry.child = cost, source, target, NONE
    return _meld(entries, top, place)


@inlined
def pop(entries: Array, top: int) -> int:
    """Drop a heap's top. Its children meld in pairs, and then the pairs from last to first."""
    child, pairs = entries[top].child, NONE
    while child != NONE:
        pair, second = child, entries[child].next
        child = NONE if second == NONE else entries[second].next
        pair = _meld(entries, second, pair)
        entries[pair].next, pairs = pairs, pair
    top = NONE
    while pairs != NONE:
        pair, pairs = pairs, entries[pairs].next
        top = _meld(entries, top, pair)
    return top


@inlined
def _meld(entries: Array, a: int, b: int) -> int:
    """One heap from two, of which the first may be empty. The earlier place wins a tie."""
    if a == NONE:
        return b
    if entries[b].cost < entries[a].cost or (entries[b].cost == entries[a].cost and b < a):
        a, b = b, a
    entries[b].next, entries[a].child = entries[a].child, b
    return a
