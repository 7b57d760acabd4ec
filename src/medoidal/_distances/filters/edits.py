"""Filters for edit distances. An edit inserts, deletes or changes a character, or swaps two."""

from itertools import combinations

import numpy as np

from medoidal._distances.filters import Filter
from medoidal._distances.filters.inverted_index import Probes, shared_keys_filter
from medoidal._distances.kmers import hashed, kmer_sets
from medoidal._distances.ragged import Ragged
from medoidal._runtime.arrays import Array, Indices
from medoidal._runtime.jit import kernel

_SHORT = 20  # Strings of this mean length have too few k-mers, and their starts tell them apart.
# By the edits: a length of start that has at most 56 variants. They take about 1.5 kB.
_START_LENGTHS = (_SHORT, _SHORT, 11, 8)
_K_RANGE = (2, 12)  # From names to DNA.
_ROUNDING = 1e-6  # Of a normalised distance in float32.


def edit_filter(left: Ragged, right: Ragged, radius: float, normalized: bool) -> Filter | None:
    """Passes the strings that may be within `radius` edits, or that share of the longer one."""
    if normalized and radius >= 1 / 2:
        return None
    if not normalized and left.mean_length < _SHORT and radius < len(_START_LENGTHS):
        return _deletion_filter(left, right, int(radius))
    # A near column is longer than the row by no more than the edits.
    share = radius + _ROUNDING
    edits = left.lengths * share / (1 - share) if normalized else np.full(len(left), radius)
    edits = np.minimum(edits, max(left.longest, right.longest)).astype(np.intp)
    # At this length the edits spoil about half of a string's k-mers.
    k = left.mean_length / (2 * max(edits.mean(), 1)) - 1
    return _kmer_filter(left, right, edits, int(np.clip(k, *_K_RANGE)))


def _kmer_filter(left: Ragged, right: Ragged, edits: Indices, k: int) -> Filter:
    """An edit spoils at most k + 1 of a string's k-mers, and a near string has all the others."""

    def probes(rows: Indices) -> Probes:
        kmers = kmer_sets(left[rows], k)
        return Probes.counting(kmers, kmers.lengths - (k + 1) * edits[rows])

    return shared_keys_filter(kmer_sets(right, k), probes)


def _deletion_filter(left: Ragged, right: Ragged, n_edits: int) -> Filter:
    """Near strings become equal when each loses that many characters, and so do their starts.

    Strings are cut or padded to one length, so that every variant loses the same number.
    """
    length = _START_LENGTHS[n_edits]
    places = np.array(list(combinations(range(length), length - n_edits)), np.intp)

    def variants(strings: Ragged) -> Ragged:
        keys = np.empty((len(strings), len(places)), np.int64)
        _hash_variants(strings.for_kernel(), places, keys)
        keys.sort()
        is_new = np.ones(keys.shape, bool)
        is_new[:, 1:] = keys[:, 1:] != keys[:, :-1]
        return Ragged.from_lengths(is_new.sum(axis=1), keys[is_new])

    def probes(rows: Indices) -> Probes:
        return Probes.counting(variants(left[rows]), np.ones(len(rows)))

    return shared_keys_filter(variants(right), probes)


@kernel
def _hash_variants(strings: tuple[Array, ...], places: Indices, keys: Array) -> None:
    bounds, codes = strings
    kept = np.empty(places.shape[1], codes.dtype)
    for item in range(len(bounds)):
        for variant in range(len(places)):
            for number in range(len(kept)):
                at = bounds[item, 0] + places[variant, number]
                kept[number] = codes[at] if at < bounds[item, 1] else 0
            keys[item, variant] = hashed(kept)
