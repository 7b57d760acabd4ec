"""The best members of every group at once."""

import numpy as np

from medoidal.distances.blocks import Groups
from medoidal.runtime.arrays import Floats, Indices


def first_lowest(groups: Groups, scores: Floats) -> Indices:
    """Where in `groups.members` each group's lowest score first stands. No group may be empty."""
    lowest = np.repeat(np.minimum.reduceat(scores, groups.starts[:-1]), groups.sizes)
    hits = np.flatnonzero(scores == lowest)
    return hits[np.searchsorted(hits, groups.starts[:-1])]


def best_first(groups: Groups, scores: Floats, keep: int | Indices) -> Groups:
    """Where in `groups.members` the `keep` lowest scores of each group lie, lowest first."""
    # Scores are not negative, so they order as their bits do, and one integer sort ranks all groups.
    bits = np.abs(scores, dtype=np.float64).view(np.int64)
    label_bits = len(groups.sizes).bit_length()
    order = np.argsort((groups.labels << (63 - label_bits)) | (bits >> label_bits))
    return groups.positions(0, keep).lookup(order)
