"""Items of unequal length, stored end to end for kernels."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from medoidal._runtime.arrays import Array, Indices, joined_ranges, read_only, running_starts
from medoidal._runtime.jit import kernel


@dataclass(frozen=True)
class Ragged:
    """Item i is the slice `bounds[i, 0] : bounds[i, 1]` of each array. Subsets share the arrays."""

    bounds: Indices
    arrays: list[Array]
    mean_length: float
    longest: int

    @classmethod
    def from_lengths(cls, lengths: Array, *arrays: Array) -> Self:
        """Items that lie one after another."""
        starts = running_starts(lengths)
        bounds = np.column_stack([starts[:-1], starts[1:]])
        return cls(bounds, list(arrays), float(lengths.mean()), int(lengths.max()))

    @classmethod
    def joined(cls, items: list[Array]) -> Self:
        """Each array as one item."""
        lengths = np.fromiter(map(len, items), np.intp, len(items))
        return cls.from_lengths(lengths, np.ascontiguousarray(np.concatenate(items)))

    def __len__(self) -> int:
        return len(self.bounds)

    def __getitem__(self, indices: Indices) -> Self:
        return replace(self, bounds=self.bounds[indices])

    @property
    def lengths(self) -> Indices:
        """Of each item."""
        return self.bounds[:, 1] - self.bounds[:, 0]

    def with_values(self, values: Array) -> Self:
        """The same keys, which are the first array, with a value for each."""
        return replace(self, arrays=[self.arrays[0], values])

    def as_sets(self) -> Self:
        """Sort each item's positive keys in place and drop the repeats."""
        (keys,) = self.arrays
        for start, stop in self.bounds.tolist():
            keys[start:stop].sort()
        counts = np.empty(len(self), np.intp)
        _drop_repeats(self.bounds, keys, counts)
        return self.from_lengths(counts, keys[: counts.sum()])

    def detached(self) -> Self:
        """A copy that holds these items and nothing else."""
        positions = joined_ranges(self.bounds[:, 0], self.lengths)
        return self.from_lengths(self.lengths, *(array[positions] for array in self.arrays))

    def copy_keys(self) -> Iterable[Hashable]:
        """As `Metric.copy_keys`."""

        def slices(array: Array) -> Iterable[bytes]:
            return (array[start:stop].tobytes() for start, stop in self.bounds.tolist())

        return zip(*map(slices, self.arrays), strict=True)

    def locate(self, position: int) -> tuple[int, int]:
        """The item that a position in the arrays belongs to, and the place within that item."""
        item = int(np.searchsorted(self.bounds[:, 1], position, side="right"))
        return item, position - int(self.bounds[item, 0])

    def for_kernel(self) -> tuple[Any, ...]:
        """`(bounds, *arrays)`, as kernels take them."""
        return read_only(self.bounds), *map(read_only, self.arrays)


@kernel
def _drop_repeats(bounds: Indices, keys: Array, counts: Indices) -> None:
    n_kept = 0
    for item in range(len(bounds)):
        first, previous = n_kept, 0
        for key in keys[bounds[item, 0] : bounds[item, 1]]:
            keys[n_kept] = key
            n_kept += key != previous
            previous = key
        counts[item] = n_kept - first
