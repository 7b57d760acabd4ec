"""Missing cells that a plain conversion to numbers would take for values."""

from typing import Any

import numpy as np

from medoidal._runtime.arrays import Array, Floats


def unmasked(X: Any) -> Any:
    """A masked array, or a list of masked rows, with NaN, NaT or None in its masked cells."""
    if isinstance(X, list | tuple) and X and isinstance(X[0], np.ma.MaskedArray):
        X = np.ma.array(X) if len(set(map(np.shape, X))) == 1 else list(map(unmasked, X))
    if not isinstance(X, np.ma.MaskedArray):
        return X
    if not np.ma.is_masked(X):
        return X.data
    if X.dtype.kind in "mM":
        return X.filled(X.dtype.type("NaT"))
    if X.dtype.kind in "biuf":
        return np.ma.filled(X.astype(np.promote_types(X.dtype, np.float32)), np.nan)
    return np.where(X.mask, np.array(None), X.data.astype(object))


def as_float64(cells: Array) -> Floats:
    """Cells of any type as numbers. NaT, which a cast would make -9.2e18, becomes NaN."""
    numbers = cells.astype(np.float64)
    if cells.dtype.kind in "mM":
        numbers[np.isnat(cells)] = np.nan
    return numbers
