"""FAMES and M-FAMES: a central member of each cluster, from its distances to a few pivots.

Algorithms 1 and 2 of Paterlini, Nascimento and Traina, "Using Pivots to Speed-Up k-Medoids
Clustering" (2011), run on all clusters at once. f axes cost 2f + 1 distances per member.
"""

from typing import NamedTuple

import numpy as np

from medoidal._distances.blocks import Groups
from medoidal._distances.space import Space
from medoidal._kmedoids.ranking import first_lowest
from medoidal._runtime.arrays import Floats, Indices
from medoidal._runtime.jit import kernel


class Axis(NamedTuple):
    """For each cluster: two pivots, their distance, and the members' median place between them."""

    first: Indices
    second: Indices
    length: Floats
    median: Floats

    def off_centre(self, cluster: Indices, to_first: Floats, to_second: Floats) -> Floats:
        """Equation 3, for members of these clusters at these distances from the pivots."""
        median, length = self.median[cluster], self.length[cluster]
        return np.abs(to_first - median) + np.abs(to_second - (length - median))


def fames_medoids(
    space: Space, clusters: Groups, weights: Floats, n_axes: int, rng: np.random.Generator
) -> Indices:
    """One row from each cluster, none of which may be empty. One axis is plain FAMES."""
    _, off_centre = find_axes(space, clusters, weights, n_axes, rng)
    return clusters.members[first_lowest(clusters, off_centre)]


def find_axes(
    space: Space, clusters: Groups, weights: Floats, n_axes: int, rng: np.random.Generator
) -> tuple[list[Axis], Floats]:
    """Axes through the clusters, and how far off centre each member lies on them all."""
    members, cluster = clusters.members, clusters.labels

    # Each next pivot is the member with the lowest penalty. The first two are the farthest ones.
    anyone = members[rng.integers(clusters.starts[:-1], clusters.starts[1:])]
    penalty = -_to_pivots(space, clusters, anyone)
    off_chord, off_centre = np.zeros(len(members)), np.zeros(len(members))
    axes: list[Axis] = []
    while len(axes) < n_axes:
        first = first_lowest(clusters, penalty)
        to_first = _to_pivots(space, clusters, members[first])
        if not axes:
            chord = np.maximum.reduceat(to_first, clusters.starts[:-1])[cluster]
        off_chord += np.abs(chord - to_first)
        second = first_lowest(clusters, off_chord if axes else -to_first)  # Equation 5
        to_second = _to_pivots(space, clusters, members[second])
        off_chord += np.abs(chord - to_second)
        penalty = off_chord  # Equation 4

        length = to_first[second][cluster]
        along = np.divide(  # Equation 2. Pivots that coincide span no axis.
            to_first**2 + length**2 - to_second**2, 2 * length, where=length > 0, out=length * 0
        )
        median = np.empty(len(first))
        _find_medians(clusters.starts, along, weights[members], median)
        axes.append(Axis(members[first], members[second], to_first[second], median))
        off_centre += axes[-1].off_centre(cluster, to_first, to_second)
    return axes, off_centre


def most_central(space: Space, clusters: Groups, axes: list[Axis]) -> Indices:
    """The least off-centre member of each cluster that has any, on axes found among other rows."""
    off_centre, cluster = np.zeros(len(clusters.members)), clusters.labels
    for axis in axes:
        to_ends = (_to_pivots(space, clusters, pivots) for pivots in (axis.first, axis.second))
        off_centre += axis.off_centre(cluster, *to_ends)
    occupied = Groups(clusters.members, np.unique(clusters.starts))
    return clusters.members[first_lowest(occupied, off_centre)]


def _to_pivots(space: Space, clusters: Groups, pivots: Indices) -> Floats:
    return space.blocks(clusters, Groups(pivots, np.arange(len(pivots) + 1))).astype(np.float64)


@kernel
def _find_medians(starts: Indices, values: Floats, weights: Floats, medians: Floats) -> None:
    """In each group, the lowest value that has half the weight at or below it.

    This is quickselect, which overwrites the values and the weights.
    """
    for group in range(len(medians)):
        start, stop, wanted = starts[group], starts[group + 1], 0.0
        for member in range(start, stop):
            wanted += weights[member] / 2
        while start < stop:
            pivot = medians[group] = values[start + 5 * (stop - start) // 13]
            below = equal = 0.0
            for member in range(start, stop):
                below += weights[member] * (values[member] < pivot)
                equal += weights[member] * (values[member] == pivot)
            if below < wanted <= below + equal:
                break
            side = -1.0 if wanted <= below else 1.0
            wanted -= (below + equal) * (side > 0)
            kept = start
            for member in range(start, stop):
                value = values[member]
                values[kept], weights[kept] = value, weights[member]
                kept += side * value > side * pivot
            stop = kept
