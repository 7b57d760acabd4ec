"""A memory of the distances that a costly metric has given. A search repeats 40% of them."""

from dataclasses import dataclass, field, replace
from threading import Lock
from typing import Any, Self

import numpy as np

from medoidal._distances.base import Items, Metric, fill_pairs
from medoidal._distances.blocks import Tiles, counting_sort
from medoidal._distances.hashing import find_slot, home_slot
from medoidal._runtime.arrays import Array, Floats, Indices, Mask
from medoidal._runtime.jit import inlined, kernel
from medoidal._runtime.simd import WIDTH
from medoidal._runtime.simd.prefetch import prefetch

LEAST_CACHED_NANOSECONDS = 300  # Below this, the table costs a search as much as it saves.
_KEYS_AHEAD = 32  # Each key's slot is a miss in the processor's cache.
_MOST_SLOTS = 2**24  # 268 MB, for 11 million pairs.


class PairCache:
    """A hash table from positive keys to distances. It starts afresh when it is full.

    Threads may share it. A place in a table never changes its key, and holds 0 until it is filled.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._table, self._count = np.zeros((2**10, 2), np.int64), 0

    def claim(self, keys: Array) -> tuple[Floats, Indices, Mask]:
        """The table's values, each key's place in them, and whether it is new: once for each."""
        places, is_new = np.empty(len(keys), np.intp), np.empty(len(keys), np.bool_)
        with self._lock:
            if _slots_for(self._count + len(keys)) > len(self._table):
                self._make_room(len(keys))
            self._count += _insert_keys(self._table, keys, places, is_new)
            return self._table.view(np.float64)[:, 1], places, is_new

    def _make_room(self, n_keys: int) -> None:
        old = self._table
        if _slots_for(self._count + n_keys) > _MOST_SLOTS:
            old, self._count = old[:0], 0
        self._table = np.zeros(
            (max(_slots_for(self._count + n_keys), len(self._table)), 2), np.int64
        )
        _copy_entries(old, self._table)


def _slots_for(count: int) -> int:
    return 1 << (3 * count // 2).bit_length()


@dataclass(frozen=True)
class KnownPairs:
    """The distances among some items of one fit, under a metric that `caches_pairs`."""

    items: Items
    numbers: Indices  # Of the items, among all those of the fit.
    cache: PairCache = field(default_factory=PairCache)

    def subset(self, rows: Indices, items: Items) -> Self:
        """The same for these rows, whose items are given."""
        return replace(self, items=items, numbers=self.numbers[rows])

    def fill(self, metric: Metric, tiles: Tiles, out: Floats) -> None:
        """As `Metric.fill`, which gets only the parts of the tiles that are not known."""
        keys = np.empty(len(out), np.int64)
        _fill_keys(self.numbers, tuple(tiles), keys)
        values, places, _ = self.cache.claim(keys)
        out[:] = values[places]
        *rest, positions = _unknown_parts(tuple(tiles), out)
        if len(positions):
            fresh = np.empty(len(positions), out.dtype)
            metric.fill(self.items, self.items, Tiles(*rest), fresh)
            out[positions] = values[places[positions]] = fresh


@inlined
def _key(left: Indices, row: int, right: Indices, column: int, state: None) -> int:
    return (min(left[row], right[column]) << 32) + max(left[row], right[column]) + 1


@kernel
def _fill_keys(numbers: Indices, tiles: Any, keys: Array) -> None:
    fill_pairs(_key, numbers, numbers, tiles, keys, None)


@kernel
def _insert_keys(table: Array, keys: Array, places: Indices, is_new: Mask) -> int:
    slots, n_new = table[:, 0], 0
    for position in range(len(keys)):
        prefetch(table, 2 * home_slot(slots, keys[min(position + _KEYS_AHEAD, len(keys) - 1)]))
        place = find_slot(slots, keys[position])
        places[position], is_new[position] = place, slots[place] == 0
        slots[place] = keys[position]
        n_new += is_new[position]
    return n_new


@kernel
def _copy_entries(old: Array, new: Array) -> None:
    slots = new[:, 0]
    for entry in range(len(old)):
        if old[entry, 0] != 0:
            place = find_slot(slots, old[entry, 0])
            new[place, 0], new[place, 1] = old[entry, 0], old[entry, 1]


@kernel
def _unknown_parts(tiles: Any, known: Floats) -> tuple[Indices, Indices, Indices, Indices]:
    """Tiles that cover the zeros of `known`, and where in `known` each of their pairs lies.

    Kernels measure sixteen rows at once. So rows that lack equally many pairs, which are mostly
    with the same columns, go sixteen to a tile, against the columns that any of them lacks.
    """
    rows, columns, spans = tiles
    new_rows, new_columns = np.empty(len(known), np.intp), np.empty(len(known), np.intp)
    new_spans = np.empty((len(known) // WIDTH + len(spans), 5), np.intp)
    positions = np.empty(len(known), np.intp)
    n_rows = n_columns = n_spans = n_pairs = 0
    for span in range(len(spans)):
        top, bottom, left, right, corner = spans[span]
        width = right - left
        n_lacking = np.zeros(bottom - top, np.intp)
        for row in range(bottom - top):
            for column in range(width):
                n_lacking[row] += known[corner + row * width + column] == 0
        order = _lacking_rows(n_lacking, width)
        for first in range(0, len(order), WIDTH):
            panel, start = order[first : first + WIDTH], n_columns
            for column in range(width):
                new_columns[n_columns], is_lacking = column, False
                for row in panel:
                    is_lacking |= known[corner + row * width + column] == 0
                n_columns += is_lacking
            new_spans[n_spans] = n_rows, n_rows + len(panel), start, n_columns, n_pairs
            n_spans += 1
            for row in panel:
                new_rows[n_rows] = rows[top + row]
                n_rows += 1
                for entry in range(start, n_columns):
                    positions[n_pairs] = corner + row * width + new_columns[entry]
                    n_pairs += 1
            for entry in range(start, n_columns):
                new_columns[entry] = columns[left + new_columns[entry]]
    return new_rows[:n_rows], new_columns[:n_columns], new_spans[:n_spans], positions[:n_pairs]


@inlined
def _lacking_rows(n_lacking: Indices, width: int) -> Indices:
    """The rows that lack any pair, from those that lack the most."""
    order, starts = np.empty(len(n_lacking), np.intp), np.zeros(width + 2, np.intp)
    counting_sort(width - n_lacking, np.arange(len(n_lacking)), order, starts)
    return order[: starts[width]]
