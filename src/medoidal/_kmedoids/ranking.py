"""The best members of every group at once."""

import numpy as np

from medoidal._distances.blocks import Groups
from medoidal._runtime.arrays import Floats, Indices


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
    keys = np.abs(scores, dtype=np.float64).view(np.int64) >> (label_bits + position_bits)
    keys <<= position_bits
    keys |= groups.labels << (63 - label_bits) | np.arange(len(scores))
    keys.sort()
    kept = groups.positions(0, keep)
    return Groups(keys[kept.members] & (2**position_bits - 1), kept.starts)
