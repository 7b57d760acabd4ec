"""Checking the weights of rows."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

from medoidal._data.frames import with_rows_of
from medoidal._data.missing import unmasked
from medoidal._runtime.arrays import Floats


def check_weights(
    sample_weight: Any, n_rows: int, X: Any = None, name: str = "sample_weight"
) -> Floats:
    """One finite, non-negative float64 weight per row of X, not all of them zero; ones for None."""
    if sample_weight is None:
        return np.ones(n_rows)
    return check_some_weight(read_weights(with_rows_of(X, sample_weight, name), n_rows, name), name)


def read_weights(sample_weight: Any, n_rows: int, name: str = "sample_weight") -> Floats:
    """As `check_weights`, for a part of the rows, which may have no weight at all."""
    if sample_weight is None:
        return np.ones(n_rows)
    if isinstance(sample_weight, str):
        raise TypeError(f"{name} takes the weights, such as X[{sample_weight!r}], not a name.")
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(
        unmasked(sample_weight),
        ensure_2d=False,
        dtype=np.float64,
        copy=True,
        input_name=name,
    )
    if weights.shape != (n_rows,):
        raise ValueError(f"{name} has shape {weights.shape}, but there are {n_rows} rows.")
    if (lowest := weights.min()) < 0:
        raise ValueError(f"{name} is negative in row {weights.argmin()}: {lowest}.")
    return weights


def check_some_weight(weights: Floats, name: str = "sample_weight") -> Floats:
    """Refuse weights that are all zero."""
    if not weights.any():
        raise ValueError(f"{name} is zero in every row. At least one weight must be positive.")
    return weights
