"""A filter for items that must share keys to be near: it lists the columns that have each key."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from medoidal._distances.filters import Filter
from medoidal._distances.hashing import GOLDEN_RATIO
from medoidal._distances.ragged import Ragged
from medoidal._runtime.arrays import Array, Floats, Indices
from medoidal._runtime.jit import helper, inlined, kernel

_ROUNDING = 1e-9
# A row's commonest keys are taken as shared, unread, up to this part of what it needs. A greater
# part reads shorter lists, and passes more columns.
_UNREAD_SHARE = 0.5


class Probes(NamedTuple):
    """Rows' keys. A near column has keys whose masses add up to what the row needs."""

    keys: Ragged  # Its arrays are the keys and their masses.
    needed: Floats

    @classmethod
    def counting(cls, keys: Ragged, needed: Array) -> "Probes":
        """For rows that need so many of their keys."""
        masses = np.ones(len(keys.arrays[0]))
        return cls(keys.with_values(masses), needed.astype(np.float64))


class _Index(NamedTuple):
    """Keys are hashed to buckets. Two that share one only let more pairs pass."""

    starts: Indices
    columns: Array
    n_columns: int


def shared_keys_filter(column_keys: Ragged, probes_of: Callable[[Indices], Probes]) -> Filter:
    """Passes the columns that have enough of a row's keys."""
    n_keys = int(column_keys.lengths.sum())
    starts = np.zeros(2 ** n_keys.bit_length() + 1, np.intp)
    index = _Index(starts, np.empty(n_keys, np.uint32), len(column_keys))
    _fill_index(column_keys.bounds, column_keys.arrays[0], index)

    def survivors(rows: Indices) -> Indices:
        keys, needed = probes_of(rows)
        return _look_up(keys.for_kernel(), needed, index)

    return Filter(survivors, 0)


@inlined
def _bucket(key: int, starts: Indices) -> int:
    return np.intp((np.uint64(key) * GOLDEN_RATIO) >> np.uint64(31)) & (len(starts) - 2)  # type: ignore[return-value]


@kernel
def _fill_index(bounds: Indices, keys: Array, index: _Index) -> None:
    starts, columns, n_columns = index
    for column in range(n_columns):
        for entry in range(bounds[column, 0], bounds[column, 1]):
            starts[_bucket(keys[entry], starts)] += 1
    for bucket in range(1, len(starts)):
        starts[bucket] += starts[bucket - 1]
    for column in range(n_columns):
        for entry in range(bounds[column, 0], bounds[column, 1]):
            bucket = _bucket(keys[entry], starts)
            starts[bucket] -= 1
            columns[starts[bucket]] = column


@helper
def _skip_commonest(firsts: Indices, stops: Indices, masses: Floats, needed: float) -> float:
    """Empty a row's longest lists, and return what it still needs."""
    least = (1 - _UNREAD_SHARE) * needed
    if len(masses) and needed - masses.min() >= least:
        for entry in np.argsort((firsts - stops) / masses, kind="mergesort"):
            if needed - masses[entry] >= least:
                needed -= masses[entry]
                stops[entry] = firsts[entry]
    return needed


@kernel
def _look_up(probes: tuple[Indices, Array, Floats], needed: Floats, index: _Index) -> Indices:
    bounds, keys, masses = probes
    starts, columns, n_columns = index
    shared, found = np.zeros(n_columns), []
    for row in range(len(needed)):
        own = masses[bounds[row, 0] : bounds[row, 1]]
        least = needed[row] - _ROUNDING * own.sum()
        if least <= 0:
            for column in range(n_columns):
                found.append(row * n_columns + column)
            continue
        firsts, stops = np.empty(len(own), np.intp), np.empty(len(own), np.intp)
        for entry in range(len(own)):
            bucket = _bucket(keys[bounds[row, 0] + entry], starts)
            firsts[entry], stops[entry] = starts[bucket], starts[bucket + 1]
        least = _skip_commonest(firsts, stops, own, least)
        for entry in range(len(own)):
            for place in range(np.uintp(firsts[entry]), np.uintp(stops[entry])):
                shared[columns[place]] += own[entry]
        for entry in range(len(own)):
            for place in range(np.uintp(firsts[entry]), np.uintp(stops[entry])):
                if shared[columns[place]] >= least:
                    found.append(row * n_columns + columns[place])
                shared[columns[place]] = 0
    return np.array(found, np.intp)
