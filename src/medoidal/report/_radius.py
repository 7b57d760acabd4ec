"""What helps to adjust a radius: the spread of the clusters' sizes, and pairs near its edge."""

from typing import NamedTuple

import numpy as np

from medoidal._distances.space import Space
from medoidal._runtime.arrays import Floats, Indices
from medoidal._runtime.passes import row_blocks

_SHOWN_PAIRS = 5  # On each side of the radius.
_BAND_ENDS = np.array([0, 1, 2, 5, *10 ** np.arange(1, 12)])
_SEARCH_NANOSECONDS = 3e8  # For pairs beyond the radius. More would find nearer ones.
_MOST_PROBES = 2_000
_BLOCK_PAIRS = 2**21


class SizeBand(NamedTuple):
    """The clusters whose sizes lie from `least` to `most`."""

    least: int
    most: int
    n_clusters: int
    n_rows: int

    @property
    def title(self) -> str:
        """Such as "3 to 5"."""
        return " to ".join(f"{size:,}" for size in sorted({self.least, self.most}))


class Pair(NamedTuple):
    """A row, and the medoid of a cluster."""

    row: int
    cluster: int
    distance: float


def size_bands(sizes: Indices) -> list[SizeBand]:
    """The bands that have clusters, from the smallest sizes."""
    bands = _BAND_ENDS.searchsorted(sizes)
    groups = (sizes[bands == band] for band in np.unique(bands))
    return [SizeBand(int(own.min()), int(own.max()), len(own), int(own.sum())) for own in groups]


def pairs_inside(labels: Indices, distances: Floats) -> list[Pair]:
    """The rows that lie farthest from their medoids, each from another cluster."""
    farthest = np.zeros(labels.max() + 1)
    np.maximum.at(farthest, labels, distances)
    clusters = np.argsort(-farthest, kind="stable")[:_SHOWN_PAIRS]
    return [
        Pair(int(np.where(labels == own, distances, -1).argmax()), int(own), float(farthest[own]))
        for own in clusters[farthest[clusters] > 0]
    ]


def pairs_outside(space: Space, rows: Indices, numbers: Indices, radius: float) -> list[Pair]:
    """Of the first rows that time allows, those that most narrowly miss another cluster's medoid.

    `rows` has one row of each cluster, in their order. The space's columns are the medoids, whose
    clusters are `numbers`.
    """
    affordable = _SEARCH_NANOSECONDS / (space.nanoseconds * len(numbers))
    rows = rows[: int(np.clip(affordable, _SHOWN_PAIRS, _MOST_PROBES))]
    found: list[tuple[float, int, int]] = []
    for block in row_blocks(len(rows), max(_BLOCK_PAIRS // len(numbers), 1)):
        distances = space.matrix(rows[block], numbers.argsort())
        distances[distances <= radius] = np.inf
        own = range(block.start, block.start + len(distances))
        found += zip(distances.min(1).tolist(), own, distances.argmin(1).tolist(), strict=True)
    pairs: dict[frozenset[int], Pair] = {}
    for distance, cluster, other in sorted(found):
        if distance < np.inf:
            pairs.setdefault(frozenset((cluster, other)), Pair(int(rows[cluster]), other, distance))
    return list(pairs.values())[:_SHOWN_PAIRS]
