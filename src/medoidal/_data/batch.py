"""The rows that a pass sees at once, and the samples that it sends back."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from medoidal._data.items import join_rows, take_rows
from medoidal._runtime.arrays import NO_ROWS, Floats, Indices


class Batch(NamedTuple):
    """Some of the user's rows, with their weights and their numbers among all rows."""

    values: Any
    weights: Floats
    numbers: Indices
    share: float = 1.0  # The part of any sample that should come from these rows.

    @property
    def size(self) -> int:
        """The number of rows."""
        return len(self.numbers)

    def take(self, positions: Indices) -> "Batch":
        """Some of the rows."""
        values = take_rows(self.values, positions)
        return Batch(values, self.weights[positions], self.numbers[positions], self.share)

    def weighted(self) -> "Batch":
        """The rows of positive weight."""
        return self if self.weights.all() else self.take(np.flatnonzero(self.weights))

    def including(self, *others: "Batch") -> "Batch":
        """These rows and the others, once each and in order. Those added have no weight."""
        added = [other._replace(weights=np.zeros(other.size)) for other in others]
        return joined([self, *added]).in_order()

    def in_order(self) -> "Batch":
        """The rows by their numbers, with the first of any repeats."""
        return self.take(np.unique(self.numbers, return_index=True)[1])

    def generator(self, seed: int) -> np.random.Generator:
        """This partition's own chance in a pass."""
        return np.random.default_rng([seed, self.numbers[0]])

    def positions_of(self, numbers: Indices) -> Indices:
        """Where the rows with these numbers stand. The batch must be in order."""
        return np.searchsorted(self.numbers, numbers)


NO_BATCH = Batch(None, np.empty(0), NO_ROWS)


def joined(batches: Sequence[Batch]) -> Batch:
    """The rows of several batches, end to end."""
    values, weights, numbers, _ = zip(*[b for b in batches if b.size] or batches[:1], strict=True)
    return Batch(join_rows(values), np.concatenate(weights), np.concatenate(numbers))
