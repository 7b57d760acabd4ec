"""Jaccard's, Tanimoto's and Hamming's distances. Rows of bits are packed 32 to a word."""

from abc import abstractmethod
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from medoidal._distances.base import Items
from medoidal._distances.blocks import Tiles
from medoidal._distances.filters import Filter
from medoidal._distances.filters.bit_slices import jaccard_filter, shared_bits_filter
from medoidal._distances.kernels.panels import fill_table_panels, line
from medoidal._distances.metrics.sparse import Entries, SparseTanimoto
from medoidal._distances.metrics.vectors import TableMetric, as_table
from medoidal._runtime import simd
from medoidal._runtime.arrays import Array, Floats, read_only
from medoidal._runtime.jit import inlined, kernel
from medoidal._runtime.passes import cached_blocks
from medoidal._runtime.simd import SimdVector, bits


def _are_bits(cells: Array) -> bool:
    if cells.dtype.kind == "f":
        return np.array_equal(cells != 0, cells == 1)
    return cells.dtype.kind == "b" or np.bitwise_or.reduce(cells, axis=None) in (0, 1)


def _packed(table: Array, only_bits: bool = False) -> Array | None:
    """Whether each cell is not zero, as bits. With `only_bits`, None if one is neither 0 nor 1."""
    words = np.zeros((len(table), -(-table.shape[1] // 32)), np.uint32)
    for rows in cached_blocks(*table.shape):
        block = table[rows]
        if only_bits and not _are_bits(block):
            return None
        # NumPy packs single bytes far faster than wider cells.
        octets = np.packbits(block if block.itemsize == 1 else block != 0, axis=1)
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


class Jaccard(BitMetric):
    """Of the columns where either row is not zero, the share where just one is."""

    name = "jaccard"
    greatest_distance = 1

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

    def radius_filter(self, left: Array, right: Array, radius: float) -> Filter | None:
        return jaccard_filter(left, right, radius)


class PackingMetric(BitMetric):
    """A distance that packs rows of zeros and ones, and holds other rows in a general form."""

    packs = True

    def fit(self, X: Any) -> Items:
        items = super().fit(X)
        self.packs = _is_packed(items)  # New rows follow these if they can.
        return items

    def fit_both(self, X: Any, Y: Any) -> tuple[Items, Items]:
        return self._in_one_form(*super().fit_both(X, Y))  # Once, rather than in every task.

    def _embed(self, rows: Array) -> Items:
        words = _packed(rows, only_bits=True) if self.packs else None
        return self._general(rows) if words is None else words

    @abstractmethod
    def _general(self, rows: Array) -> Items:
        """Any rows, in the general form."""

    def _in_one_form(self, left: Items, right: Items) -> tuple[Items, Items]:
        if _is_packed(left) == _is_packed(right):
            return left, right
        words = left if _is_packed(left) else right
        rows = self._general(np.unpackbits(words.view(np.uint8), axis=1, count=self.n_features))
        return (rows, right) if words is left else (left, rows)


def _is_packed(items: Items) -> bool:
    return isinstance(items, np.ndarray) and items.dtype == np.uint32


class Tanimoto(PackingMetric):
    """One minus the sum of the lesser counts over the sum of the greater: Jaccard's, on bits.

    Counts become sparse rows, since most of a fingerprint's are zero.
    """

    name = "tanimoto"
    greatest_distance = 1

    def _general(self, rows: Array) -> Entries:
        return self._sparse.prepare(csr_array(rows))

    def fill(self, left: Items, right: Items, tiles: Tiles, out: Floats) -> None:
        left, right = self._in_one_form(left, right)
        if _is_packed(left):
            _fill_bits(read_only(left), read_only(right), tuple(tiles), out, 0)
        else:
            self._sparse.fill(left, right, tiles, out)

    def radius_filter(self, left: Items, right: Items, radius: float) -> Filter | None:
        left, right = self._in_one_form(left, right)
        make_filter = jaccard_filter if _is_packed(left) else self._sparse.radius_filter
        return make_filter(left, right, radius)

    def nanoseconds(self, items: Items) -> float:
        return super().nanoseconds(items) if _is_packed(items) else self._sparse.nanoseconds(items)

    @property
    def _sparse(self) -> SparseTanimoto:
        return SparseTanimoto().set_width(self.n_features)


class Hamming(PackingMetric):
    """The share of columns that differ."""

    name = "hamming"
    aliases = ("matching",)

    def _general(self, rows: Array) -> Floats:
        if rows.dtype.kind in "iu" and max(-int(rows.min()), int(rows.max())) > 2**53:
            raise ValueError("hamming cannot tell integers beyond 2**53 apart. Recode them.")
        return np.ascontiguousarray(rows, np.float64)

    def fill(self, left: Array, right: Array, tiles: Tiles, out: Floats) -> None:
        left, right = map(read_only, self._in_one_form(left, right))
        fill = _fill_bits if _is_packed(left) else _fill_unequal
        fill(left, right, tuple(tiles), out, self.n_features)

    def radius_filter(self, left: Array, right: Array, radius: float) -> Filter | None:
        if not (_is_packed(left) and _is_packed(right)):
            return None
        return shared_bits_filter(left, right, 1 / 2, radius * self.n_features / 2)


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
def _fill_unequal(left: Floats, right: Floats, tiles: Any, out: Floats, n_features: int) -> None:
    fill_table_panels(_unequal_cells, left, right, tiles, out, n_features)
