"""Jaccard's and Hamming's distances between rows of bits, packed 32 to a word."""

from typing import Any

import numpy as np

from medoidal.distances.blocks import Tiles
from medoidal.distances.panels import fill_table_panels, line
from medoidal.distances.vectors import TableMetric, as_table
from medoidal.runtime import lane_bits, lanes
from medoidal.runtime.arrays import Array, Floats, read_only
from medoidal.runtime.jit import inlined, kernel
from medoidal.runtime.lanes import Lanes


def _packed(table: Array) -> Array:
    """Whether each cell is not zero, as bits."""
    words = np.zeros((len(table), -(-table.shape[1] // 32)), np.uint32)
    octets = np.packbits(table != 0 if table.dtype.kind == "f" else table, axis=1)
    words.view(np.uint8)[:, : octets.shape[1]] = octets
    return words


class BitMetric(TableMetric):
    """A distance between tables that need not be widened to floats."""

    def _read(self, X: Any) -> Array:
        return as_table(X)[0]

    def nanoseconds(self, items: Array) -> float:
        return 1 + items.shape[1] * items.itemsize / 100


class Jaccard(BitMetric):
    """Of the columns where either row is not zero, the share where just one is."""

    def fit(self, X: Any) -> Array:
        if isinstance(X, list) and all(map(np.all, X)):
            raise ValueError(
                "X holds lists of numbers without a zero. As rows of bits they would all be alike: "
                "if they list members, pass Python sets."
            )
        return super().fit(X)

    def _embed(self, rows: Array) -> Array:
        return _packed(rows)

    def fill(self, left: Array, right: Array, tiles: Tiles, out: Floats) -> None:
        _fill_bits(read_only(left), read_only(right), tuple(tiles), out, 0)


class Hamming(BitMetric):
    """The share of columns that differ. Rows of zeros and ones are packed, and others are not."""

    packs = True

    def fit(self, X: Any) -> Array:
        rows = super().fit(X)
        self.packs = bool(rows.dtype == np.uint32)  # New rows follow the training rows if they can.
        return rows

    def _embed(self, rows: Array) -> Array:
        if self.packs and (rows.dtype.kind == "b" or ((rows == 0) | (rows == 1)).all()):
            return _packed(rows)
        if rows.dtype.kind in "iu" and max(-int(rows.min()), int(rows.max())) > 2**53:
            raise ValueError("hamming cannot tell integers beyond 2**53 apart. Recode them.")
        return np.ascontiguousarray(rows, np.float64)

    def fill(self, left: Array, right: Array, tiles: Tiles, out: Floats) -> None:
        if left.dtype == right.dtype == np.uint32:
            _fill_bits(read_only(left), read_only(right), tuple(tiles), out, self.n_features)
        else:
            _fill_unequal(self._unpacked(left), self._unpacked(right), tuple(tiles), out)

    def _unpacked(self, rows: Array) -> Floats:
        if rows.dtype == np.uint32:
            rows = np.unpackbits(rows.view(np.uint8), axis=1, count=self.n_features)
        return read_only(rows.astype(np.float64, copy=False))


@inlined
def _differing_bits(words: Array, row: int, panel: Array, n_bits: int) -> Lanes:
    """Their share of `n_bits`, or if that is 0, of the bits that either row has."""
    differing = either = lanes.filled(panel, 0)
    for word in range(words.shape[1]):
        own, others = words[row, word], line(panel, word)
        differing = lane_bits.add(differing, lane_bits.count_ones(others ^ own))
        if n_bits == 0:
            either = lane_bits.add(either, lane_bits.count_ones(others | own))
    whole = lanes.maximum(lane_bits.as_floats(either, np.float64), max(n_bits, 1))
    return lane_bits.as_floats(differing, np.float64) / whole


@kernel
def _fill_bits(left: Array, right: Array, tiles: Any, out: Floats, n_bits: int) -> None:
    fill_table_panels(_differing_bits, left, right, tiles, out, n_bits)


@inlined
def _unequal_cells(table: Floats, row: int, panel: Floats, n_features: int) -> Lanes:
    count = lanes.filled(panel, 0)
    for feature in range(n_features):
        difference = abs(line(panel, feature) - table[row, feature])
        count = count + lanes.if_less(0.0, difference, 1.0, 0.0)
    return count / n_features


@kernel
def _fill_unequal(left: Floats, right: Floats, tiles: Any, out: Floats) -> None:
    fill_table_panels(_unequal_cells, left, right, tiles, out, left.shape[1])
