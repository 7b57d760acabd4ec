"""A memory of the distances that a slow function has already given."""

import numpy as np

from medoidal._distances.hashing import find_slot
from medoidal._runtime.arrays import Array, Floats, Indices, Mask
from medoidal._runtime.jit import kernel

_MOST_SLOTS = 2**24  # 268 MB, for 11 million pairs.


class PairCache:
    """A hash table from positive keys to distances. It starts afresh when it is full."""

    def __init__(self) -> None:
        self._empty(2**10)

    def claim(self, keys: Array) -> tuple[Indices, Mask]:
        """Each key's place in `values`, and whether the caller must fill it: once per new key."""
        if not self._has_room(len(self._keys), self._count + len(keys)):
            if not self._has_room(_MOST_SLOTS, self._count + len(keys)):
                self._empty(0)
            used = self._keys > 0
            old_keys, old_values = self._keys[used], self.values[used]
            self._empty(2 ** (3 * (self._count + len(keys)) // 2).bit_length())
            self.values[self._insert(old_keys)[0]] = old_values
        return self._insert(keys)

    def _insert(self, keys: Array) -> tuple[Indices, Mask]:
        places, is_new = np.empty(len(keys), np.intp), np.empty(len(keys), np.bool_)
        _insert_keys(self._keys, keys, places, is_new)
        self._count += int(is_new.sum())
        return places, is_new

    def _empty(self, n_slots: int) -> None:
        self._keys, self._count = np.zeros(n_slots, np.int64), 0
        self.values: Floats = np.zeros(n_slots)

    @staticmethod
    def _has_room(n_slots: int, count: int) -> bool:
        return 3 * count // 2 < n_slots


@kernel
def _insert_keys(slots: Array, keys: Array, places: Indices, is_new: Mask) -> None:
    for position in range(len(keys)):
        place = find_slot(slots, keys[position])
        places[position], is_new[position] = place, slots[place] == 0
        slots[place] = keys[position]
