"""Classical multidimensional scaling: axes for items that have only distances."""

import numpy as np

from medoidal._runtime.arrays import Floats


def principal_axes(squares: Floats) -> tuple[Floats, Floats]:
    """The variances, largest first, and the unit axes of a symmetric matrix of squared distances.

    A variance is negative where no points could have these distances.
    """
    centred = squares - squares.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    negated, axes = np.linalg.eigh(centred / 2)
    return -negated, axes
