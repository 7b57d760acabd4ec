"""What every k-medoids algorithm is given, and what it returns."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from medoidal._distances.space import Space
from medoidal._runtime.arrays import Floats, Indices


@dataclass(frozen=True)
class Problem:
    """Find `n_clusters` distinct rows, starting with `fixed`, that minimise the weighted loss."""

    space: Space
    weights: Floats
    n_clusters: int
    fixed: Indices
    init: str | Indices  # A way to start, or all starting medoids with the fixed ones first.
    effort: str
    max_iter: int | None  # None leaves the limit to the method.
    n_axes: int
    rng: np.random.Generator

    def loss(self, distances: Floats) -> float:
        """The loss, given each row's distance to its medoid."""
        return float(np.sum(self.weights * distances))

    def loss_of(self, medoids: Indices) -> float:
        """The loss of these medoids, from one pass over all rows."""
        return self.loss(self.space.assign(medoids).distances)


class Solution(NamedTuple):
    """The medoids' rows, and the number of rounds that found them."""

    medoids: Indices
    n_iter: int
    guess: Indices | None = None  # For each row, the row of a medoid near it, if that is known.
