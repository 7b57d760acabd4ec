"""A distance between names of several words, such as those of companies and places."""

import heapq
import re
import unicodedata
from typing import Any

import numpy as np

from medoidal._distances.base import LearningMetric
from medoidal._distances.blocks import Tiles
from medoidal._distances.hashing import text_hash
from medoidal._distances.metrics.sparse import Entries, KeyedCosine
from medoidal._distances.metrics.strings import as_strings, code_points
from medoidal._distances.ragged import Ragged
from medoidal._distances.traits import TEXT_COLUMNS
from medoidal._runtime.arrays import Floats, Indices

_MOST_NAMES = 100_000  # To learn from. More would hardly change a weight.
_SPACE = ord(" ")
_CODE_BITS = 21  # Of a character.
# Accents, apostrophes and the dots of initials lie within a word.
_WITHIN_WORDS = re.compile(r"[\u0300-\u036f'\u2019]|(?<!\w\w)\.")


class _Separators(dict[int, int]):
    """For `str.translate`: punctuation and control characters become spaces."""

    def __missing__(self, code: int) -> int:
        is_separator = unicodedata.category(chr(code)).startswith(("P", "Cc"))
        return self.setdefault(code, _SPACE if is_separator else code)


def _folded(X: Any) -> list[str]:
    """Each name's words in lower case, with a space around each."""
    separators = _Separators()

    def fold(name: str) -> str:
        plain = _WITHIN_WORDS.sub("", unicodedata.normalize("NFKD", name).casefold())
        return f" {' '.join(plain.translate(separators).split()) or chr(0)} "

    return list(map(fold, as_strings(X)))


def _trigram_sets(names: list[str]) -> Ragged:
    """The runs of three characters that have no space in the middle."""
    strings = code_points(names)
    codes = strings.arrays[0].astype(np.int64)
    middles = np.flatnonzero(codes != _SPACE)
    keys = (codes[middles - 1] << _CODE_BITS | codes[middles]) << _CODE_BITS | codes[middles + 1]
    return Ragged.from_lengths(np.diff(middles.searchsorted(strings.bounds))[:, 0], keys).as_sets()


class TrigramCosine(KeyedCosine, LearningMetric):
    """One minus the cosine between the sets of the words' trigrams, in which rare ones count most.

    Case, accents, punctuation and the order of the words play no part. A trigram's weight is its
    inverse frequency among the distinct training names, so that "Ltd" or "School" counts little.
    """

    name = "trigram-cosine"
    greatest_distance = 1
    takes = ("strings",)
    column_kinds = TEXT_COLUMNS

    def fit(self, X: Any) -> Entries:
        names = _folded(X)
        self.learn(self.combine([names]))
        return self._vectors(names)

    def summarise(self, X: Any, weights: Floats) -> list[str]:
        return self.combine([_folded(X)])

    def combine(self, summaries: list[list[str]]) -> list[str]:
        # Choosing by hash gives one sample, however the names are split or repeated.
        names = set[str]().union(*summaries)
        if len(names) <= _MOST_NAMES:
            return list(names)
        return heapq.nsmallest(_MOST_NAMES, names, text_hash)

    def learn(self, summary: list[str]) -> None:
        self.n_names = len(summary)
        keys = _trigram_sets(summary).arrays[0]
        self.trigrams, self.counts = np.unique(keys, return_counts=True)

    def state(self) -> dict[str, Any]:
        return {"n_names": self.n_names, "trigrams": self.trigrams, "counts": self.counts}

    def restore(self, state: dict[str, Any], medoids: Any, indices: Indices) -> Entries:
        self.n_names = state["n_names"]
        self.trigrams, self.counts = state["trigrams"], state["counts"]
        return self.prepare(medoids)

    def prepare(self, X: Any) -> Entries:
        return self._vectors(_folded(X))

    def fill(self, left: Entries, right: Entries, tiles: Tiles, out: Floats) -> None:
        super().fill(left, right, tiles, out)
        out[out > 1 - 1e-12] = 1  # Names that share nothing tie, whatever the rounding.

    def _vectors(self, names: list[str]) -> Entries:
        sets = _trigram_sets(names)
        (keys,) = sets.arrays
        places = self.trigrams.searchsorted(keys).clip(max=len(self.trigrams) - 1)
        counts = np.where(self.trigrams[places] == keys, self.counts[places], 0)
        weights = 1 + np.log((1 + self.n_names) / (1 + counts))
        lengths = np.sqrt(np.add.reduceat(weights**2, sets.bounds[:, 0]))
        return self._measured(sets.with_values(weights / lengths.repeat(sets.lengths)))
