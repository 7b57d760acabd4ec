"""Which items are copies of one another. A distance of 0 does not show that under every metric."""

from collections.abc import Hashable, Iterable, Iterator
from itertools import chain, count
from typing import Any

import numpy as np

from medoidal._distances.base import Items
from medoidal._distances.inputs import Objects
from medoidal._distances.metrics.functions import NumberedItems
from medoidal._distances.metrics.precomputed import MatrixRows
from medoidal._distances.metrics.sparse import Entries
from medoidal._distances.ragged import Ragged
from medoidal._distances.space import Space
from medoidal._runtime.arrays import Array, Indices
from medoidal._runtime.passes import row_blocks

_BLOCK_CELLS = 2**18


def first_copies(space: Space) -> Indices:
    """For each row, the first that is identical to it."""
    is_matrix = isinstance(space.items, MatrixRows)
    keys = _matrix_keys(space) if is_matrix else _keys(space.items)
    firsts: dict[Hashable, int] = {}
    return np.fromiter(map(firsts.setdefault, keys, count()), np.intp, len(space))


def _keys(items: Items) -> Iterable[Hashable]:
    """Values that are equal only for identical items. Items of an unknown form all differ."""
    match items:
        case np.ndarray() if not items.dtype.hasobject:
            return _row_bytes(items.reshape(len(items), -1))
        case np.ndarray() | list():
            return map(_object_key, items)
        case Objects(values) | NumberedItems(values) if isinstance(values, np.ndarray | list):
            return _keys(values)
        case Entries(rows):
            return _keys(rows)
        case Ragged(bounds, arrays):
            return zip(*(_slice_bytes(array, bounds) for array in arrays), strict=True)
    return range(len(items))


def _row_bytes(table: Array) -> Iterator[Hashable]:
    whole_row = np.dtype((np.void, table[0].nbytes))
    blocks = row_blocks(len(table), _BLOCK_CELLS // table.shape[1] + 1)
    return chain.from_iterable(
        np.ascontiguousarray(table[rows]).view(whole_row).ravel().tolist() for rows in blocks
    )


def _slice_bytes(array: Array, bounds: Indices) -> Iterator[bytes]:
    return (array[start:stop].tobytes() for start, stop in bounds.tolist())


def _object_key(item: Any) -> Hashable:
    """A user's class may call two objects equal that the user's function tells apart."""
    kind: Any = type(item)
    if kind in (str, bytes, int, float, bool) or isinstance(item, np.generic):
        return kind, item
    if kind is np.ndarray and not item.dtype.hasobject:
        return item.dtype, item.shape, item.tobytes()
    if kind in (list, tuple, set, frozenset):
        return kind, *map(_object_key, item)
    if kind is dict:
        return kind, *map(_object_key, item), *map(_object_key, item.values())
    return id(item)


def _matrix_keys(space: Space) -> Iterable[Hashable]:
    """Copies have the same row and the same column, which sums with random factors stand for."""
    everything = np.arange(len(space))
    factors = np.random.default_rng(0).random(len(space))
    across, down = np.empty(len(space)), np.zeros(len(space))
    for rows in row_blocks(len(space), _BLOCK_CELLS // len(space) + 1):
        block = space.matrix(everything[rows], everything)
        across[rows] = (block * factors).sum(axis=1)
        down += (block * factors[rows, None]).sum(axis=0)
    return zip(across.tolist(), down.tolist(), strict=True)
