"""The best members of every group at once."""

import numpy as np

from medoidal._distances.blocks import Groups
from medoidal._runtime.arrays import Array, Floats, Indices, running_starts
from medoidal._runtime.jit import kernel


def first_lowest(groups: Groups, scores: Floats) -> Indices:
    """Where in `groups.members` each group's lowest score first stands. No group may be empty."""
    lowest = np.repeat(np.minimum.reduceat(scores, groups.starts[:-1]), groups.sizes)
    hits = np.flatnonzero(scores == lowest)
    return hits[np.searchsorted(hits, groups.starts[:-1])]


def best_first(groups: Groups, scores: Floats, keep: int | Indices) -> Groups:
    """Where in `groups.members` the `keep` lowest scores of each group lie, up to near ties."""
    # One integer sort, several times faster than an argsort, ranks all groups. Its keys hold the
    # group, the score's leading bits (non-negative floats order as their bits do) and the position.
    label_bits, position_bits = len(groups.sizes).bit_length(), len(scores).bit_length()
    keys = np.abs(scores, dtype=np.float64).view(np.int64)
    _complete_keys(keys, groups.starts, label_bits, position_bits)
    keys.sort()
    kept = running_starts(np.minimum(groups.sizes, keep))
    return Groups(_leading_positions(keys, groups.starts, kept, position_bits), kept)


@kernel
def _complete_keys(keys: Array, starts: Indices, label_bits: int, position_bits: int) -> None:
    for group in range(len(starts) - 1):
        own = keys[starts[group] : starts[group + 1]]
        first = (group << (63 - label_bits)) + starts[group]
        for i in range(len(own)):
            own[i] = (own[i] >> (label_bits + position_bits) << position_bits) + first + i


@kernel
def _leading_positions(keys: Array, starts: Indices, kept: Indices, position_bits: int) -> Indices:
    positions = np.empty(kept[-1], np.intp)
    for group in range(len(starts) - 1):
        for i in range(kept[group + 1] - kept[group]):
            positions[kept[group] + i] = keys[starts[group] + i] & ((1 << position_bits) - 1)
    return positions
