"""Coordinates for data that has only distances."""

from typing import NamedTuple

import numpy as np

from medoidal._distances.classical_scaling import principal_axes
from medoidal._runtime.arrays import Floats
from medoidal._selection.choose_k.pool import Pool

_N_LANDMARKS = 300  # The eigenvectors of this many take about 10 ms.
_N_TRIANGLES = 4096


class Embedding(NamedTuple):
    """Some of a sample's rows as points, centred and in the pool's unit."""

    rows: Floats
    weights: Floats
    is_squared: bool  # Whether the data's distances act as the points' squared distances.


def embed(pool: Pool, rng: np.random.Generator) -> Embedding:
    """Classical scaling of some of the pool's columns."""
    landmarks = rng.permutation(len(pool.columns))[:_N_LANDMARKS]
    distances = pool.distances[np.ix_(pool.columns[landmarks], landmarks)].astype(np.float64)
    distances = (distances + distances.T) / 2
    one, two, three = rng.integers(len(landmarks), size=(3, _N_TRIANGLES))
    detours = distances[one, two] + distances[two, three]
    is_squared = bool(np.mean(distances[one, three] > 1.05 * detours) > 0.01)
    rows = _leading_coordinates(distances if is_squared else distances**2)
    return Embedding(rows, pool.column_weights[landmarks], is_squared)


def _leading_coordinates(squares: Floats) -> Floats:
    """The leading axes, up to the true total variance, which all positive ones could exceed."""
    variances, axes = principal_axes(squares)
    count = 1 + int(np.argmax(np.cumsum(variances) >= 0.99 * variances.sum()))
    return axes[:, :count] * np.sqrt(variances[:count].clip(0))
