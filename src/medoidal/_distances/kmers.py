"""The substrings of one length, as numbers."""

import numpy as np

from medoidal._distances.hashing import GOLDEN_RATIO
from medoidal._distances.ragged import Ragged
from medoidal._runtime.arrays import Array
from medoidal._runtime.jit import inlined, kernel


def kmer_sets(strings: Ragged, k: int) -> Ragged:
    """Each string's distinct k-mers, ascending. One shorter than k is its own single k-mer."""
    counts = np.maximum(strings.lengths - k + 1, 1)
    keys = np.empty(counts.sum(), np.int64)
    _hash_kmers(strings.for_kernel(), k, keys)
    return Ragged.from_lengths(counts, keys).as_sets()


@inlined
def hashed(codes: Array) -> int:
    """A positive key for some characters."""
    key = GOLDEN_RATIO
    for code in codes:
        key = (key ^ code) * GOLDEN_RATIO
        key ^= key >> np.uint64(29)
    return (key >> np.uint64(2)) + np.uint64(1)  # type: ignore[return-value]


@kernel
def _hash_kmers(strings: tuple[Array, ...], k: int, keys: Array) -> None:
    bounds, codes = strings
    position = 0
    for item in range(len(bounds)):
        start, stop = bounds[item, 0], bounds[item, 1]
        for first in range(start, max(stop - k, start) + 1):
            keys[position] = hashed(codes[first : min(first + k, stop)])
            position += 1
