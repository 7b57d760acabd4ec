"""Edit distances between strings, or between lists of tokens, through RapidFuzz."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np

from medoidal._distances.base import Metric, each_tile
from medoidal._distances.blocks import Tiles
from medoidal._distances.filters import Filter
from medoidal._distances.filters.edits import edit_filter
from medoidal._distances.inputs import Objects, as_frame, is_missing, item_list, single_column
from medoidal._distances.ragged import Ragged
from medoidal._distances.traits import TEXT_COLUMNS, DataKind
from medoidal._runtime.arrays import Floats


def as_sequences(X: Any) -> list[Any]:
    """The items as strings, or as lists of tokens. Bytes become strings of the same length."""
    if (frame := as_frame(X)) is not None and len(frame.columns) != 1:
        raise ValueError(
            f"A distance between strings takes one column, and X has {len(frame.columns)}. Pick "
            'one, or use metric="gower" for a mixed table.'
        )
    items = item_list(single_column(X))
    if set(map(type, items)) == {str}:
        return items
    items = [_as_sequence(row, item) for row, item in enumerate(items)]
    for row, item in enumerate(items):
        if type(item) is not type(items[0]):
            raise ValueError(f"X mixes strings and token lists: compare items 0 and {row}.")
    return items


def as_strings(X: Any) -> list[str]:
    """The items, which must be strings."""
    strings = as_sequences(X)
    if not isinstance(strings[0], str):
        raise ValueError(f"Expected strings, not {strings[0]!r}.")
    return strings


def code_points(X: Any) -> Ragged:
    """The characters of each string, as numbers."""
    strings = as_strings(X)
    codes = np.frombuffer("".join(strings).encode("utf-32-le", "surrogatepass"), "<u4")
    return Ragged.from_lengths(np.fromiter(map(len, strings), np.intp, len(strings)), codes)


def _as_sequence(row: int, item: Any) -> str | list[Any]:
    if isinstance(item, bytes):
        return item.decode("latin-1")
    if isinstance(item, str):
        return str.__str__(item)
    if isinstance(item, Sequence | np.ndarray):
        return item.tolist() if isinstance(item, np.ndarray) else list(item)
    if is_missing(item):
        raise ValueError(
            f"Item {row} of X is missing. Drop it, or replace it with an empty string."
        )
    raise ValueError(
        f"Item {row} of X is {item!r}, which is neither a string nor a list of tokens."
    )


class SequenceMetric(Metric):
    """One of RapidFuzz's distances. `normalized` divides it by the most that it could be."""

    takes: tuple[DataKind, ...] = ("strings", "tokens")
    column_kinds = TEXT_COLUMNS
    scorer: str
    tabular = False
    caches_pairs = True

    def __init__(self, normalized: bool = False) -> None:
        self.normalized = bool(normalized)
        self.triangle_power = None if normalized else 1

    def fit(self, X: Any) -> Objects:
        items = as_sequences(X)
        self.takes_strings = isinstance(items[0], str)
        self.mean_length = sum(map(len, items)) / len(items)
        return Objects(items)

    def prepare(self, X: Any) -> Objects:
        items = as_sequences(X)
        if isinstance(items[0], str) != self.takes_strings:
            expected = "strings" if self.takes_strings else "lists of tokens"
            raise ValueError(f"Expected {expected}, as in fit, not {items[0]!r}.")
        return Objects(items)

    def fill(self, left: Objects, right: Objects, tiles: Tiles, out: Floats) -> None:
        from rapidfuzz.process import cdist

        module = import_module(f"rapidfuzz.distance.{self.scorer}")
        scorer = module.normalized_distance if self.normalized else module.distance
        for rows, columns, block in each_tile(tiles, out):
            # RapidFuzz indexes its first list, which pays for a transposed copy if that is short.
            sides = [left[rows].values, right[columns].values]
            if len(rows) > 8 * len(columns):
                block, sides = block.T, sides[::-1]
            block[:] = cdist(*sides, scorer=scorer, dtype=np.float32)

    def radius_filter(self, left: Objects, right: Objects, radius: float) -> Filter | None:
        if self.normalized or not self.takes_strings:
            return None
        return edit_filter(code_points(left.values), code_points(right.values), radius, False)

    def nanoseconds(self, items: Objects) -> float:
        return 3 + self.mean_length**2 / 64

    def dtype(self, left: Objects, right: Objects) -> np.dtype[Any]:
        return np.dtype(np.float32)


class TokenLevenshtein(SequenceMetric):
    """The fewest insertions, deletions and substitutions of tokens."""

    name = "levenshtein"
    takes = ("tokens", "numbers")
    scorer = "Levenshtein"


class DamerauLevenshtein(SequenceMetric):
    """The fewest insertions, deletions, substitutions and swaps of neighbours."""

    name = "damerau-levenshtein"
    scorer = "DamerauLevenshtein"


class Indel(SequenceMetric):
    """The fewest insertions and deletions."""

    name = "indel"
    scorer = "Indel"


class SequenceHamming(SequenceMetric):
    """The number of places that differ. Each place past the shorter item's end differs."""

    name = "hamming"
    scorer = "Hamming"

    def nanoseconds(self, items: Objects) -> float:
        return 7 + self.mean_length / 8


class JaroWinkler(SequenceMetric):
    """One minus the Jaro-Winkler similarity, which favours a common start."""

    name = "jaro-winkler"
    greatest_distance = 1
    scorer = "JaroWinkler"

    def __init__(self) -> None:
        super().__init__(normalized=True)

    def nanoseconds(self, items: Objects) -> float:
        return 4 * super().nanoseconds(items)
