"""Jaccard's distance between sets of labels or of k-mers, and Tanimoto's between counted labels."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np

from medoidal._distances.hashing import map_distinct, plain, text_hash
from medoidal._distances.inputs import is_text, item_list, single_column
from medoidal._distances.kmers import kmer_sets
from medoidal._distances.metrics.sparse import JACCARD, TANIMOTO, Entries, KeyedMetric
from medoidal._distances.metrics.strings import code_points
from medoidal._distances.metrics.vectors import check_magnitude
from medoidal._distances.ragged import Ragged
from medoidal._distances.traits import SET_COLUMNS, TEXT_COLUMNS
from medoidal._runtime.arrays import Floats
from medoidal._runtime.checks import check_count


class SetJaccard(KeyedMetric):
    """Of the members that either set has, the share that just one has."""

    name = "jaccard"
    greatest_distance = 1
    takes = ("sets", "tokens", "strings")  # Strings get advice that suits them.
    column_kinds = SET_COLUMNS
    fold = JACCARD

    def prepare(self, X: Any) -> Entries:
        return _as_entries(_member_keys(_collections(X)).as_sets())


class MemberTanimoto(KeyedMetric):
    """Tanimoto's distance between dicts from members to their counts. In a set, each counts 1."""

    name = "tanimoto"
    greatest_distance = 1
    takes = (*SetJaccard.takes, "records")
    column_kinds = SET_COLUMNS
    fold = TANIMOTO

    def prepare(self, X: Any) -> Entries:
        items = _collections(X)
        if not any(isinstance(item, Mapping) for item in items):
            sets = _member_keys(items).as_sets()
            return self._measured(sets.with_values(np.ones(len(sets.arrays[0]))))
        counted = [item if isinstance(item, Mapping) else dict.fromkeys(item, 1) for item in items]
        members = _member_keys(counted)
        counts = np.concatenate([_counts(row, item) for row, item in enumerate(counted)])
        check_magnitude(counts.max(initial=0))
        owners = np.repeat(np.arange(len(items)), members.lengths)
        order = np.lexsort([members.arrays[0], owners])
        return self._measured(replace(members, arrays=[members.arrays[0][order], counts[order]]))


def _collections(X: Any) -> list[Any]:
    items = item_list(single_column(X))
    for row, members in enumerate(items):
        if is_text(members) or not isinstance(members, Collection):
            raise ValueError(
                f"Item {row} of X is {members!r}, which is no set. For strings, split them "
                'into words or use metric="kmer-jaccard".'
            )
    return items


def _member_keys(items: list[Any]) -> Ragged:
    keys = map_distinct(_member_key, chain.from_iterable(items), np.int64)
    return Ragged.from_lengths(np.array([len(members) for members in items]), keys)


def _counts(row: int, item: Mapping[Any, Any]) -> Floats:
    for member, count in item.items():
        if not (isinstance(count, (int, float, Real, np.bool_)) and 0 <= float(count) < np.inf):
            raise ValueError(
                f"tanimoto takes counts of 0 or more, and item {row} of X has {count!r} for "
                f"{member!r}."
            )
    return np.fromiter(item.values(), np.float64, len(item))


class KmerJaccard(KeyedMetric):
    """Jaccard's distance between the sets of substrings of length k.

    A string shorter than k is its own single k-mer. By default k is 8, or more where unrelated
    strings would share many k-mers by chance, as long DNA does.
    """

    name = "kmer-jaccard"
    greatest_distance = 1
    takes = ("strings",)
    column_kinds = TEXT_COLUMNS
    fold = JACCARD

    def __init__(self, k: int | None = None) -> None:
        if k is not None:
            check_count("k", k)
        self.k = int(k or 0)

    def prepare(self, X: Any) -> Entries:
        return self._kmers(code_points(X))

    def fit(self, X: Any) -> Entries:
        strings = code_points(X)
        self.k = self.k or _telling_length(strings)
        return self._kmers(strings)

    def state(self) -> dict[str, Any]:
        return {"params": {"k": self.k}}

    def _kmers(self, strings: Ragged) -> Entries:
        return _as_entries(kmer_sets(strings, self.k))


def _telling_length(strings: Ragged) -> int:
    """The least k, from 8 to 32, at which a string holds under 5% of the likely k-mers."""
    (codes,) = strings.arrays
    shares = np.bincount(codes) / max(len(codes), 1)
    chance_of_match = float(np.clip(shares @ shares, 1e-9, 0.99))
    needed = np.log(20 * strings.mean_length + 1) / -np.log(chance_of_match)
    return int(np.clip(np.ceil(needed), 8, 32))


def _member_key(member: Any) -> int:
    text = repr(plain(member))
    if text == object.__repr__(member):  # It gives an address, which says nothing about equality.
        raise TypeError(f"The members of a set must be strings, numbers or the like, not {member}.")
    return text_hash(text) + 1


def _as_entries(sets: Ragged) -> Entries:
    return Entries(sets, sets.lengths.astype(np.float64))
