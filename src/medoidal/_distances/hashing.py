"""Numbers that stand for labels, so that a fitted metric needs no list of those it has seen."""

from collections.abc import Callable, Hashable, Iterable
from functools import cache
from hashlib import blake2b
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np

from medoidal._runtime.arrays import Array
from medoidal._runtime.jit import inlined
from medoidal._runtime.passes import cached_blocks

HASH_BITS = 53  # As many as a float64 holds.
GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # Multiplying by it spreads keys over the high bits.


def plain(value: Any) -> Any:
    """The one form that stands for all equal values: 1 for 1.0, True and NumPy's 1."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, tuple):
        return tuple(map(plain, value))
    if isinstance(value, frozenset):
        return sorted(repr(plain(member)) for member in value)
    return int(value) if isinstance(value, Real) and value % 1 == 0 else value  # type: ignore[call-overload]


def text_hash(text: str) -> int:
    """A hash that, unlike Python's, is the same in every process."""
    digest = blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest) >> (64 - HASH_BITS)


def map_distinct(function: Callable[[Any], Any], values: Iterable[Hashable], dtype: type) -> Array:
    """The array of `function(value)`, from one call for each distinct value."""
    return np.fromiter(map(cache(function), values), dtype)


def item_keys(items: Array | list[Any]) -> Iterable[Hashable]:
    """Values that are equal only for identical items."""
    if isinstance(items, list) or items.dtype.hasobject:
        return map(_object_key, items)
    table = items.reshape(len(items), -1)
    whole_row = np.dtype((np.void, table[0].nbytes))
    return chain.from_iterable(
        np.ascontiguousarray(table[rows]).view(whole_row).ravel().tolist()
        for rows in cached_blocks(*table.shape)
    )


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


@inlined
def home_slot(slots: Array, key: int) -> int:
    """Where `find_slot` looks first."""
    last = np.uint64(len(slots) - 1)
    return (np.uint64(key) * GOLDEN_RATIO) >> np.uint64(32) & last  # type: ignore[return-value]


@inlined
def find_slot(slots: Array, key: int) -> int:
    """Where a positive key is, or belongs, in a table of 2^n slots whose free slots hold 0."""
    slot, last = np.uint64(home_slot(slots, key)), np.uint64(len(slots) - 1)
    # Hit or miss is unpredictable, so one test covers both.
    while min(slots[slot], slots[slot] ^ key) != 0:
        slot = (slot + np.uint64(1)) & last
    return slot  # type: ignore[return-value]
