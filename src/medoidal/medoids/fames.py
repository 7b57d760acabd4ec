"""FAMES and M-FAMES: a central member of each cluster, from its distances to a few pivots.

Algorithms 1 and 2 of Paterlini, Nascimento and Traina, "Using Pivots to Speed-Up k-Medoids
Clustering" (2011), run on all clusters at once. f axes cost 2f + 1 distances per member.
"""

import numpy as np

from medoidal.distances.blocks import Groups
from medoidal.distances.space import Space
from medoidal.medoids.ranking import first_lowest
from medoidal.runtime.arrays import Floats, Indices


def fames_medoids(
    space: Space, clusters: Groups, weights: Floats, n_axes: int, rng: np.random.Generator
) -> Indices:
    """One row from each cluster, none of which may be empty. One axis is plain FAMES."""
    members, cluster = clusters.members, clusters.labels

    def distances_to(pivots: Indices) -> Floats:
        columns = Groups(members[pivots], np.arange(len(pivots) + 1))
        return space.blocks(clusters, columns).astype(np.float64)

    # Each next pivot is the member with the lowest penalty. The first two are the farthest ones.
    penalty = -distances_to(rng.integers(clusters.starts[:-1], clusters.starts[1:]))
    off_chord, off_centre = np.zeros(len(members)), np.zeros(len(members))
    for axis in range(n_axes):
        to_first = distances_to(first_lowest(clusters, penalty))
        if axis == 0:
            chord = np.maximum.reduceat(to_first, clusters.starts[:-1])[cluster]
        off_chord += np.abs(chord - to_first)
        second = first_lowest(clusters, off_chord if axis else -to_first)  # Equation 5
        to_second = distances_to(second)
        off_chord += np.abs(chord - to_second)
        penalty = off_chord  # Equation 4

        length = to_first[second][cluster]
        along = np.divide(  # Equation 2. Pivots that coincide span no axis.
            to_first**2 + length**2 - to_second**2, 2 * length, where=length > 0, out=length * 0
        )
        median = _weighted_medians(clusters, along, weights[members])[cluster]
        off_centre += np.abs(to_first - median) + np.abs(
            to_second - (length - median)
        )  # Equation 3
    return members[first_lowest(clusters, off_centre)]


def _weighted_medians(groups: Groups, values: Floats, weights: Floats) -> Floats:
    """In each group, the lowest value that has half the weight at or below it."""
    by_value = np.argsort(values)
    order = Groups.by_label(groups.labels[by_value], len(groups.sizes), by_value).members
    below = np.concatenate([[0], np.cumsum(weights[order])])
    halfway = (below[groups.starts[:-1]] + below[groups.starts[1:]]) / 2
    middle = np.searchsorted(below[1:], halfway)
    return values[order[np.clip(middle, groups.starts[:-1], groups.starts[1:] - 1)]]
