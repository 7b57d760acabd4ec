"""The medoid silhouette, in which a cluster's medoid stands for all of its rows."""

from typing import Any

import numpy as np

from medoidal._distances.blocks import Groups
from medoidal._kmedoids.arguments import row_indices
from medoidal._kmedoids.medoid import find_medoid
from medoidal._runtime.arrays import Floats, Indices
from medoidal._selection.silhouette.labelled import LabelledRows
from medoidal._selection.silhouette.widths import widths_from_means


def medoid_widths(data: LabelledRows, given: Any, rng: np.random.Generator) -> Floats:
    """Every row's width. The medoids are found if none are given."""
    medoids = _find_medoids(data, rng) if given is None else _check_medoids(data, given)
    space, clusters = data.space, np.flatnonzero(data.cluster_weights)
    inside = np.empty(len(space))
    own_medoids = Groups(medoids, np.arange(len(medoids) + 1))
    inside[data.groups.members] = space.blocks(data.groups, own_medoids)
    guess = clusters.searchsorted(data.labels).clip(max=len(clusters) - 1)
    labels, distances = space.nearest(medoids[clusters], 2, guess=guess)
    outside = np.where(clusters[labels[:, 0]] == data.labels, distances[:, 1], distances[:, 0])
    return widths_from_means(inside, outside.astype(np.float64))


def _check_medoids(data: LabelledRows, given: Any) -> Indices:
    """A user's medoids, in the order of the labels."""
    rows = row_indices("medoids", given, len(data.space))
    if sorted(data.labels[rows]) != list(range(data.n_clusters)):
        raise ValueError(f"medoids must name one row of each of the {data.n_clusters} clusters.")
    return rows[np.argsort(data.labels[rows])]


def _find_medoids(data: LabelledRows, rng: np.random.Generator) -> Indices:
    """Each cluster's medoid, or its first row if it has no weight."""
    medoids = data.groups.members[data.groups.starts[:-1]]
    for cluster, members in enumerate(data.groups.split()):
        if len(rows := members[data.weights[members] > 0]):
            space = data.space.subset(rows)
            medoids[cluster] = rows[find_medoid(space, data.weights[rows], "auto", 1, rng)]
    return medoids
