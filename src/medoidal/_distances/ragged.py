"""Items of unequal length, stored end to end for kernels."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from medoidal._runtime.arrays import Array, Indices, joined_ranges, read_only, running_starts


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

    def detached(self) -> Self:
        """A copy that holds these items and nothing else."""
        lengths = self.bounds[:, 1] - self.bounds[:, 0]
        positions = joined_ranges(self.bounds[:, 0], lengths)
        return self.from_lengths(lengths, *(array[positions] for array in self.arrays))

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
