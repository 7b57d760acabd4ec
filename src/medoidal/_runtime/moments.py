"""Weighted means and spreads, which merge exactly from those of parts."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from medoidal._runtime.arrays import Floats


class Moments(NamedTuple):
    """The rows' total weight, their mean, and their weighted sums of products about it."""

    weight: float
    mean: Floats
    scatter: Floats  # Each column's sum of squares, or the full matrix.

    @classmethod
    def of(cls, rows: Floats, weights: Floats, full: bool = False) -> Self:
        """The moments of a table's rows, whose weights must not all be 0."""
        mean = np.average(rows, axis=0, weights=weights)
        offsets = (rows - mean) * np.sqrt(weights)[:, None]
        scatter = offsets.T @ offsets if full else np.einsum("rc,rc->c", offsets, offsets)
        return cls(weights.sum(), mean, scatter)

    @classmethod
    def merged(cls, parts: Sequence[Self]) -> Self:
        """The scatter of all rows is that within the parts plus that between their means."""
        weights, means, scatters = map(np.array, zip(*parts, strict=True))
        between = cls.of(means, weights, full=scatters.ndim == 3)
        return between._replace(scatter=scatters.sum(axis=0) + between.scatter)
