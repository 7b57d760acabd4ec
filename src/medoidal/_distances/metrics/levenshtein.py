"""Levenshtein's distance between strings, sixteen pairs at a time.

This is Myers' bit-vector algorithm (1999). It holds a column of the table of edit distances as two
sets of bits, which mark where the column rises and where it falls, so that one character costs a
dozen instructions for a word of 32 or 64 cells. RapidFuzz does the same, but converts every string
in every call, which on the narrow tiles of a search costs more than the distances.
"""

from typing import Any

import numpy as np

from medoidal._distances.base import Metric, tile_pairs
from medoidal._distances.blocks import Tiles
from medoidal._distances.filters import Filter
from medoidal._distances.filters.edits import edit_filter
from medoidal._distances.kernels.panels import fill_panels, line, set_line, zeroed_lines
from medoidal._distances.metrics.strings import code_points
from medoidal._distances.ragged import Ragged
from medoidal._distances.traits import TEXT_COLUMNS
from medoidal._runtime import simd
from medoidal._runtime.arrays import Array, Floats, Indices
from medoidal._runtime.jit import helper, inlined, kernel
from medoidal._runtime.simd import WIDTH, SimdVector, bits

MAX_LENGTH = 100_000  # Beyond this, one kernel call would hold up Ctrl-C for seconds.

# A character is three digits in base 128, and matches where all three do. So a table of a few
# hundred lines serves all of Unicode. Its last line marks the places that each string has.
_BASE = 128
_PLACES_LINE = 3 * _BASE
_TABLE_LINES = _PLACES_LINE + 1
_STAGING_COST = 12  # Clearing and filling a table takes as long as so many streamed strings.
_SHORT = 48  # Most such strings fit two words of 32 bits, whose tables are half the size.
_LONG = 1000  # Converting such strings costs nothing beside their distance.

Slopes = tuple[SimdVector, SimdVector]  # The bits where the distances rise, and where they fall.


def _strings(items: Ragged, indices: Indices) -> list[str]:
    pieces = (items.arrays[0][start:stop] for start, stop in items.bounds[indices])
    return [piece.tobytes().decode("utf-32-le", "surrogatepass") for piece in pieces]


class Levenshtein(Metric):
    """The fewest insertions, deletions and substitutions of characters.

    `normalized` divides that by the longer string's length.
    """

    name = "levenshtein"
    tabular = False
    takes = ("strings",)
    column_kinds = TEXT_COLUMNS
    caches_pairs = True

    def __init__(self, normalized: bool = False) -> None:
        self.normalized = bool(normalized)
        self.triangle_power = None if normalized else 1

    def prepare(self, X: Any) -> Ragged:
        strings = code_points(X)
        if strings.longest > MAX_LENGTH:
            raise ValueError(
                f"A string has {strings.longest:,} characters, and levenshtein takes at most "
                f'{MAX_LENGTH:,}. Use metric="kmer-jaccard" for long sequences.'
            )
        return strings

    def fill(self, left: Ragged, right: Ragged, tiles: Tiles, out: Floats) -> None:
        is_long = min(left.mean_length, right.mean_length) > _LONG
        if is_long and np.diff(tiles.spans[:, :4])[:, ::2].max() < WIDTH // 2:
            self._fill_by_pairs(left, right, tiles, out)  # Most lanes would stand idle.
            return
        word = np.uint32 if max(left.mean_length, right.mean_length) <= _SHORT else np.uint64
        state = np.empty(2 * max(left.longest, right.longest) * WIDTH, word), self.normalized
        _fill_levenshtein(left.for_kernel(), right.for_kernel(), tuple(tiles), out, state)

    def _fill_by_pairs(self, left: Ragged, right: Ragged, tiles: Tiles, out: Floats) -> None:
        from rapidfuzz.distance.Levenshtein import distance
        from rapidfuzz.process import cpdist

        ones, others = map(_strings, (left, right), tile_pairs(tiles))
        out[:] = cpdist(ones, others, scorer=distance)
        if self.normalized:
            out /= np.maximum([*map(len, ones)], [*map(len, others)]).clip(1).astype(out.dtype)

    def radius_filter(self, left: Ragged, right: Ragged, radius: float) -> Filter | None:
        return edit_filter(left, right, radius, self.normalized)

    def nanoseconds(self, items: Ragged) -> float:
        return 1 + items.mean_length * (1 + items.mean_length // 128) / 2.5

    def dtype(self, left: Ragged, right: Ragged) -> np.dtype[Any]:
        return np.dtype(np.float32)


@inlined
def _digit_lines(code: int) -> tuple[int, int, int]:
    return code & (_BASE - 1), _BASE + (code >> 7 & (_BASE - 1)), 2 * _BASE + (code >> 14)


@helper
def _match_tables(strings: tuple[Indices, Array], indices: Indices, state: Any) -> Array:
    """For each word's run of places and each digit, the places where each string has that digit."""
    bounds, codes = strings
    longest, n_bits = 0, 8 * state[0].itemsize
    for index in indices:
        longest = max(longest, bounds[index, 1] - bounds[index, 0])
    n_words = (longest + n_bits - 1) // n_bits
    tables = zeroed_lines(n_words * _TABLE_LINES, state[0]).reshape(n_words, _TABLE_LINES, WIDTH)
    for lane in range(len(indices)):
        start = bounds[indices[lane], 0]
        for place in range(bounds[indices[lane], 1] - start):
            low, middle, high = _digit_lines(codes[start + place])
            for number in (low, middle, high, _PLACES_LINE):
                tables[place // n_bits, number, lane] |= np.uint64(1) << np.uint64(place % n_bits)
    return tables


@inlined
def _advance(tables: Array, word: int, code: int, column: Slopes, above: Slopes) -> Any:
    """A word's column after one more character, and the slopes along its last row."""
    (rises, falls), (rise_above, fall_above) = column, above
    table, last_bit = word * _TABLE_LINES, 8 * tables.itemsize - 1
    low, middle, high = _digit_lines(code)
    matches = line(tables, table + low) & line(tables, table + middle)
    matches = matches & line(tables, table + high) | fall_above

    as_diagonal = bits.add(matches & rises, rises) ^ rises | matches | falls
    row_rises, row_falls = falls | ~(as_diagonal | rises), as_diagonal & rises
    below = row_rises >> last_bit, row_falls >> last_bit
    row_rises, row_falls = row_rises << 1 | rise_above, row_falls << 1 | fall_above
    return (row_falls | ~(as_diagonal | row_rises), row_rises & as_diagonal), below


@inlined
def _levenshtein(
    strings: tuple[Indices, Array], index: int, tables: Array, state: tuple[Array, bool]
) -> SimdVector:
    bounds, codes = strings
    carries, normalized = state
    start, length = bounds[index, 0], bounds[index, 1] - bounds[index, 0]
    zeros = simd.filled(tables, 0)
    n_rises = n_falls = lengths = zeros
    # A character must wait for the one before it, so two words advance together.
    for word in range(0, len(tables), 2):
        upper = lower = ~zeros, zeros
        for place in range(length):
            code, carry = codes[np.uintp(start + place)], (zeros | 1, zeros)
            if word > 0:
                carry = line(carries, 2 * place), line(carries, 2 * place + 1)
            upper, carry = _advance(tables, word, code, upper, carry)
            if word + 1 < len(tables):
                lower, carry = _advance(tables, word + 1, code, lower, carry)
            if word + 2 < len(tables):
                set_line(carries, 2 * place, carry[0])
                set_line(carries, 2 * place + 1, carry[1])

        for finished in range(word, min(word + 2, len(tables))):
            rises, falls = upper if finished == word else lower
            places = line(tables, finished * _TABLE_LINES + _PLACES_LINE)
            n_rises = bits.add(n_rises, bits.count_ones(rises & places))
            n_falls = bits.add(n_falls, bits.count_ones(falls & places))
            lengths = bits.add(lengths, bits.count_ones(places))

    edits = bits.as_floats(bits.add(n_rises, length), np.float32)
    edits = edits - bits.as_floats(n_falls, np.float32)
    if normalized:
        return edits / simd.maximum(bits.as_floats(lengths, np.float32), max(length, 1))
    return edits


@kernel
def _fill_levenshtein(left: Any, right: Any, tiles: Any, out: Floats, state: Any) -> None:
    fill_panels(_match_tables, _STAGING_COST, _levenshtein, left, right, tiles, out, state)
