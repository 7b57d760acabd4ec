"""Each row's nearest medoids from round to round. Most stay put, and need no new distances."""

import numpy as np

from medoidal._distances.kernels.nearest import Nearest, insert
from medoidal._distances.space import Space
from medoidal._runtime.arrays import NO_ROWS, Floats, Indices, Mask
from medoidal._runtime.jit import kernel
from medoidal._runtime.simd import WIDTH

_RENEWAL_NANOSECONDS = 100  # What it costs to renew a row's list, beyond the distances.
_SPARE_RANKS = 4  # A renewed list is least sure at its end. With these, the loss does not suffer.


class Tracker:
    """Remembers the lists that it gave last. `depth` is the longest that will be asked for.

    The first of a list is a nearest medoid. A later one may stand in for a medoid that is a little
    nearer, but was not listed before and has not moved.
    """

    def __init__(self, space: Space, depth: int = 1) -> None:
        self._space = space
        self._depth = min(depth + _SPARE_RANKS, WIDTH) if depth > 1 else 1  # More would be slow.
        self._medoids, self._lists = NO_ROWS, Nearest(np.empty((0, 0), np.intp), np.empty((0, 0)))

    def nearest(self, medoids: Indices, count: int) -> Nearest:
        """At least `count` of the medoids for each row."""
        space = self._space
        if len(medoids) * space.nanoseconds < 2 * _RENEWAL_NANOSECONDS:
            return space.nearest(medoids, count)
        can_renew = len(self._medoids) == len(medoids) and count <= self._lists.labels.shape[1]
        if can_renew and np.mean(moved := medoids != self._medoids) < 0.7:
            self._renew(medoids, moved)
        else:
            self._lists = space.nearest(medoids, min(max(count, self._depth), len(medoids)))
        self._medoids = medoids
        return self._lists

    def _renew(self, medoids: Indices, moved: Mask) -> None:
        if not moved.any():
            return
        slots, depth = np.flatnonzero(moved), self._lists.labels.shape[1]
        fresh = self._space.nearest(medoids[slots], min(depth, len(slots)))
        labels, distances = self._lists.labels.copy(), self._lists.distances.copy()
        _merge(labels, distances, moved, slots[fresh.labels], fresh.distances)
        # Past the end of its old list, a row could have a nearer medoid that was never listed.
        unsure = np.flatnonzero(distances[:, 0] > self._lists.distances[:, -1])
        labels[unsure], distances[unsure] = self._space.nearest(medoids, depth, unsure)
        self._lists = Nearest(labels, distances)


@kernel
def _merge(
    labels: Indices, distances: Floats, moved: Mask, new_labels: Indices, new_distances: Floats
) -> None:
    for row in range(len(labels)):
        n_listed = 0
        for rank in range(labels.shape[1]):
            label = labels[row, n_listed] = labels[row, rank]
            distances[row, n_listed] = distances[row, rank]
            n_listed += not moved[label]
        for rank in range(new_labels.shape[1]):
            insert(
                labels, distances, row, n_listed, new_labels[row, rank], new_distances[row, rank]
            )
            n_listed = min(n_listed + 1, labels.shape[1])
