"""Which items are copies of one another. A distance of 0 does not show that under every metric."""

from collections.abc import Hashable, Iterable
from itertools import count

import numpy as np

from medoidal._distances.space import Space
from medoidal._runtime.arrays import Indices
from medoidal._runtime.passes import cached_blocks


def first_copies(space: Space) -> Indices:
    """For each row, the first that is identical to it."""
    return first_equals(space.metric.copy_keys(space.items) or _matrix_keys(space))


def first_equals(keys: Iterable[Hashable]) -> Indices:
    """For each key, the position of the first that equals it."""
    firsts: dict[Hashable, int] = {}
    return np.fromiter(map(firsts.setdefault, keys, count()), np.intp)


def _matrix_keys(space: Space) -> Iterable[Hashable]:
    """Copies have the same row and the same column, which sums with random factors stand for."""
    if space.has_candidates:  # Sums cannot tell rows with infinite costs apart.
        return range(len(space))
    everything = np.arange(len(space))
    factors = np.random.default_rng(0).random(len(space))
    across, down = np.empty(len(space)), np.zeros(len(space))
    for rows in cached_blocks(len(space), len(space)):
        block = space.matrix(everything[rows], everything)
        across[rows] = (block * factors).sum(axis=1)
        down += (block * factors[rows, None]).sum(axis=0)
    return zip(across.tolist(), down.tolist(), strict=True)
