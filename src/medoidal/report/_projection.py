"""A flat map of any space, from each row's distances to a few pivots (landmark scaling)."""

from typing import NamedTuple

import numpy as np

from medoidal._distances.classical_scaling import principal_axes
from medoidal._distances.space import Space
from medoidal._runtime.arrays import Floats, Indices

_PIVOTS = 150  # Many times the three that fix a plane, at a cost of this many distances a row.


class Projection(NamedTuple):
    """Two coordinates for each row, and the share of the pivots' spread that they show."""

    points: Floats
    share: float


def project(space: Space, rows: Indices, generator: np.random.Generator) -> Projection:
    """Scale some of the rows classically, and place the others by their distances to those."""
    chosen = generator.permutation(len(rows))[:_PIVOTS]
    distances = space.matrix(rows, rows[chosen]).astype(np.float64)
    unit = distances.max() or 1.0
    squares = np.square(distances / unit)
    among = (squares[chosen] + squares[chosen].T) / 2
    means = among.mean(axis=0)
    spreads, axes = principal_axes(among)

    points = np.zeros((len(rows), 2))
    kept = np.flatnonzero(spreads > max(1e-9 * spreads[0], 0))[:2]
    points[:, : len(kept)] = unit * (means - squares) @ (axes[:, kept] / np.sqrt(spreads[kept])) / 2
    share = spreads[kept].sum() / spreads[spreads > 0].sum() if len(kept) else 1.0
    return Projection(points, float(share))


def sample_rows(labels: Indices, size: int, generator: np.random.Generator) -> Indices:
    """About `size` rows in random order, with enough of each small cluster for it to be seen."""
    counts = np.bincount(labels)
    quotas = np.maximum(counts * size / len(labels), min(20, size / len(counts)))
    chances = (quotas / np.maximum(counts, 1))[labels]
    return generator.permutation(np.flatnonzero(generator.random(len(labels)) < chances))
