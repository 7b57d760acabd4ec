"""Jaccard's, Tanimoto's and Hamming's distances. Rows of bits are packed 32 to a word."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from medoidal._distances.blocks import Tiles
from medoidal._distances.kernels.panels import fill_table_panels, line
from medoidal._distances.metrics.sparse import Entries, SparseTanimoto
from medoidal._distances.metrics.vectors import TableMetric, as_table
from medoidal._runtime import simd
from medoidal._runtime.arrays import Array, Floats, Indices, read_only
from medoidal._runtime.jit import inlined, kernel
from medoidal._runtime.passes import row_blocks
from medoidal._runtime.simd import SimdVector, bits

_CACHED_CELLS = 2**17  # A block this small stays in the processor's cache between two readings.


def _packed(table: Array, only_bits: bool = False) -> Array | None:
    """Whether each cell is not zero, as bits. With `only_bits`, None if one is neither 0 nor 1."""
    words = np.zeros((len(table), -(-table.shape[1] // 32)), np.uint32)
    for rows in row_blocks(len(table), _CACHED_CELLS // table.shape[1]):
        block = table[rows]
        present = block if block.dtype.kind == "b" else block != 0
        if only_bits and present is not block and not np.array_equal(present, block == 1):
            return None
        octets = np.packbits(present, axis=1)
        words.view(np.uint8)[rows, : octets.shape[1]] = octets
    return words


class BitMetric(TableMetric):
    """A distance between tables that need not be widened to floats."""

    column_scale = "flags"
    triangle_power = 1

    def _read(self, X: Any) -> Array:
        return as_table(X)[0]

    def nanoseconds(self, items: Array) -> float:
        return 1 + items.shape[1] * items.itemsize / 100

    def _unpacked(self, words: Array) -> Array:
        return np.unpackbits(words.view(np.uint8), axis=1, count=self.n_features)


class Jaccard(BitMetric):
    """Of the columns where either row is not zero, the share where just one is."""

    name = "jaccard"

    def fit(self, X: Any) -> Array:
        if isinstance(X, list) and all(map(np.all, X)):
            raise ValueError(
                "X holds lists of numbers without a zero. As rows of bits they would all be alike: "
                "if they list members, pass Python sets."
            )
        return super().fit(X)

    def _embed(self, rows: Array) -> Any:
        return _packed(rows)

    def fill(self, left: Array, right: Array, tiles: Tiles, out: Floats) -> None:
        _fill_bits(read_only(left), read_only(right), tuple(tiles), out, 0)


class Tanimoto(BitMetric):
    """One minus the sum of the lesser counts over the sum of the greater: Jaccard's, on bits.

    Bits are packed. Counts become sparse rows, since most of a fingerprint's are zero.
    """

    name = "tanimoto"

    def fit(self, X: Any) -> Any:
        self.packs = True
        items = super().fit(X)
        self.packs = not isinstance(items, Entries)  # New rows follow these if they can.
        return items

    def _embed(self, rows: Array) -> Any:
        words = _packed(rows, only_bits=True) if self.packs else None
        return self._as_counts(rows) if words is None else words

    def fill(self, left: Any, right: Any, tiles: Tiles, out: Floats) -> None:
        if isinstance(left, Entries) or isinstance(right, Entries):
            self.counts.fill(self._entries(left), self._entries(right), tiles, out)
        else:
            _fill_bits(read_only(left), read_only(right), tuple(tiles), out, 0)

    def nanoseconds(self, items: Any) -> float:
        return (
            self.counts.nanoseconds(items)
            if isinstance(items, Entries)
            else super().nanoseconds(items)
        )

    def keep(self, items: Any, indices: Indices) -> Any:
        return self.counts.keep(items, indices) if isinstance(items, Entries) else items[indices]

    @property
    def counts(self) -> SparseTanimoto:
        """The same distance, between sparse rows."""
        return SparseTanimoto().set_width(self.n_features)

    def _entries(self, items: Any) -> Entries:
        return items if isinstance(items, Entries) else self._as_counts(self._unpacked(items))

    def _as_counts(self, rows: Array) -> Entries:
        return self.counts.prepare(csr_array(rows))


class Hamming(BitMetric):
    """The share of columns that differ. Rows of zeros and ones are packed, and others are not."""

    name = "hamming"
    aliases = ("matching",)
    packs = True

    def fit(self, X: Any) -> Array:
        rows = super().fit(X)
        self.packs = bool(rows.dtype == np.uint32)  # New rows follow these if they can.
        return rows

    def _embed(self, rows: Array) -> Array:
        if self.packs and (words := _packed(rows, only_bits=True)) is not None:
            return words
        if rows.dtype.kind in "iu" and max(-int(rows.min()), int(rows.max())) > 2**53:
            raise ValueError("hamming cannot tell integers beyond 2**53 apart. Recode them.")
        return np.ascontiguousarray(rows, np.float64)

    def fill(self, left: Array, right: Array, tiles: Tiles, out: Floats) -> None:
        if left.dtype == right.dtype == np.uint32:
            _fill_bits(read_only(left), read_only(right), tuple(tiles), out, self.n_features)
        else:
            _fill_unequal(self._cells(left), self._cells(right), tuple(tiles), out)

    def _cells(self, rows: Array) -> Floats:
        cells = self._unpacked(rows) if rows.dtype == np.uint32 else rows
        return read_only(cells.astype(np.float64, copy=False))


@inlined
def _differing_bits(words: Array, row: int, panel: Array, n_bits: int) -> SimdVector:
    """Their share of `n_bits`, or if that is 0, of the bits that either row has."""
    differing = either = simd.filled(panel, 0)
    for word in range(words.shape[1]):
        own, others = words[row, word], line(panel, word)
        differing = bits.add(differing, bits.count_ones(others ^ own))
        if n_bits == 0:
            either = bits.add(either, bits.count_ones(others | own))
    whole = simd.maximum(bits.as_floats(either, np.float64), max(n_bits, 1))
    return bits.as_floats(differing, np.float64) / whole


@kernel
def _fill_bits(left: Array, right: Array, tiles: Any, out: Floats, n_bits: int) -> None:
    fill_table_panels(_differing_bits, left, right, tiles, out, n_bits)


@inlined
def _unequal_cells(table: Floats, row: int, panel: Floats, n_features: int) -> SimdVector:
    count = simd.filled(panel, 0)
    for feature in range(n_features):
        difference = abs(line(panel, feature) - table[row, feature])
        count = count + simd.if_less(0.0, difference, 1.0, 0.0)
    return count / n_features


@kernel
def _fill_unequal(left: Floats, right: Floats, tiles: Any, out: Floats) -> None:
    fill_table_panels(_unequal_cells, left, right, tiles, out, left.shape[1])
