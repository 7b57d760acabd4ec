"""A medoid near each row, kept from round to round, for the pruned search to start from."""

import numpy as np

from medoidal._distances.kernels.nearest import Nearest
from medoidal._distances.queries import CLOSE, ROUGH
from medoidal._distances.space import Space
from medoidal._kmedoids.sampling import Population, top_up
from medoidal._runtime.arrays import NO_ROWS, Floats, Indices

_LONGEST_SHARE = 1 / 10  # Of the medoids. Where a typical row needs more, guesses save nothing.


def guesses_pay(space: Space, n_clusters: int) -> bool:
    """Whether the triangle inequality leaves a typical row few medoids, judging by random ones."""
    # A generator of its own leaves the fit's random numbers as they are where they do not.
    medoids = np.random.default_rng(0).choice(len(space), n_clusters, replace=False)
    # Random medoids miss a third of k equal groups, whose rows then seem to need them all.
    return bool(np.quantile(space.lengths_needed(medoids), 1 / 3) < _LONGEST_SHARE * n_clusters)


class Guesses:
    """Remembers each row's nearest medoid, as last found."""

    def __init__(self, space: Space) -> None:
        self._space, self._medoids, self._labels = space, NO_ROWS, NO_ROWS

    def spread_start(
        self, rows: Population, importance: Floats, fixed: Indices, k: int, rng: np.random.Generator
    ) -> Indices:
        """Half of k medoids at random, and half by the distances that finding guesses yields.

        Alone, the first half would crowd into the dense places, and the second into the sparse.
        """
        half = rows.sample(importance, (k - len(fixed)) // 2, rng, fixed).rows
        self._labels, distances = self._space.nearest(half, accuracy=ROUGH).first
        shares = rows.weights * distances
        drawn = rows.sample(shares, k - len(half), rng, half).rows if shares.any() else half
        self._medoids = top_up(drawn, k, len(rows), rng)
        return self._medoids

    def labels(self, medoids: Indices) -> Indices:
        """For each row, one of these medoids that is near its last."""
        if len(self._medoids) == 0:
            self._labels = self._space.nearest(medoids, accuracy=ROUGH).first.labels
        elif not (stayed := medoids == self._medoids).all():
            slots, heirs = np.arange(len(medoids)), np.full(len(medoids), -1)
            heirs[self._labels[medoids]] = slots
            heirs[stayed] = slots[stayed]
            lost = np.flatnonzero(heirs < 0)  # Clusters in which no medoid is left.
            heirs[lost] = self._space.nearest(medoids, 1, self._medoids[lost]).first.labels
            self._labels = heirs[self._labels]
        self._medoids = medoids
        return self._labels

    def nearest(self, sample: Space, rows: Indices, medoids: Indices, count: int) -> Nearest:
        """About the nearest medoids, in the space of a sample of these rows and by its numbers."""
        labels = self.labels(rows[medoids])
        near = sample.nearest(medoids, count, guess=labels[rows], accuracy=CLOSE)
        labels[rows] = near.first.labels
        return near
