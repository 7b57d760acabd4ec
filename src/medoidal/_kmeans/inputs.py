"""Users' tables and numbers, checked and put in the form that the kernels take."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from medoidal._data.frames import fitted_columns, record_columns
from medoidal._data.magnitude import is_float_table, magnitude_of
from medoidal._data.missing import unmasked
from medoidal._distances.inputs import check_feature_count
from medoidal._distances.metrics.vectors import as_vectors, normalise
from medoidal._runtime.arrays import Floats, Mask
from medoidal._runtime.checks import check_count

_PLAIN_SIZES = (1e-9, 1e14)  # Well within what either dtype can square.
_FEWEST_STEPS = 1000  # Across the data. With so many, rounding moves a row by under 0.1% of that.


def read_table(estimator: Any, X: Any, reset: bool, accept_sparse: bool = False) -> Any:
    """Finite float rows, dense or CSR. The estimator records their columns, or checks them."""
    values = as_floats(X if reset else fitted_columns(estimator, X), accept_sparse)
    if reset:
        _check_integers_kept(X, values)
        record_columns(estimator, X, values.shape[1])
    check_feature_count(estimator.n_features_in_, values.shape[1])
    return values


def as_floats(X: Any, accept_sparse: bool) -> Any:
    """The same rows, with no regard to an estimator's columns."""
    if _is_plain(X):
        return X
    return _as_csr(X) if accept_sparse and sparse.issparse(X) else as_vectors(X)


def _check_integers_kept(X: Any, values: Any) -> None:
    """Centres are floats, which past 2**53 cannot tell neighbouring integers apart."""
    if values is X or sparse.issparse(values) or values.dtype != np.float64:
        return
    step = np.spacing(magnitude_of(values))
    if step <= 1 or np.ptp(values, axis=0).max() >= _FEWEST_STEPS * step:
        return
    given = np.asarray(X)
    if given.dtype.kind in "iu" and (given != given[0]).any() and (given % int(step)).any():
        raise ValueError(
            f"X holds integers so large that floats round them to multiples of {step:.0f}, which "
            "blurs their differences. Subtract a constant first, as in X - X.min(axis=0)."
        )


def _is_plain(X: Any) -> bool:
    """Whether X is ready for use as it is. scikit-learn's checks take longer than a small fit."""
    return is_float_table(X) and _PLAIN_SIZES[0] < magnitude_of(X) < _PLAIN_SIZES[1]


def _as_csr(X: Any) -> Any:
    if X.ndim != 2 or 0 in X.shape:
        raise ValueError(f"X must be a table with rows and columns, but its shape is {X.shape}.")
    table = sparse.csr_array(X)
    if not table.has_canonical_format:
        table = table.copy()
        table.sum_duplicates()
    if _is_plain(table.data[None]):
        return table
    table = check_array(table, accept_sparse=True, input_name="X")
    cells = as_vectors(table.data[None])[0] if table.nnz else np.zeros(0)
    return sparse.csr_array((cells, table.indices, table.indptr), table.shape)


def unit_rows(values: Any) -> tuple[Any, Mask]:
    """A copy with rows of length 1, and which rows are all zeros and so have no direction."""
    if not sparse.issparse(values):
        unit = np.empty_like(values)
        return unit, normalise(values, unit)
    squares = values.astype(np.float64).power(2).sum(axis=1)
    blank = squares == 0
    scales = np.repeat(1 / np.sqrt(np.where(blank, 1, squares)), np.diff(values.indptr))
    cells = (values.data * scales).astype(values.dtype)
    return sparse.csr_array((cells, values.indices, values.indptr), values.shape), blank


def read_centres(name: str, given: Any, n_clusters: int, n_features: int) -> Floats:
    """Starting centres from the user, checked."""
    centres = given
    if not _is_plain(given):
        centres = check_array(
            unmasked(given), accept_sparse=True, dtype=np.float64, input_name=name
        )
    if centres.shape != (n_clusters, n_features):
        raise ValueError(
            f"{name} has shape {centres.shape}, but there are {n_clusters} clusters "
            f"and {n_features} features."
        )
    return centres.toarray() if sparse.issparse(centres) else centres


def check_width(values: Any, centres: Floats) -> None:
    """Kernels trust that rows and centres match, which a failed refit or an edit could undo."""
    if values.shape[1:] != centres.shape[1:]:
        raise ValueError(f"X has {values.shape[1]} features, but the centres are {centres.shape}.")


def check_cluster_count(name: str, count: Any, n_rows: int) -> None:
    """Refuse a number of clusters that the rows cannot fill."""
    check_count(name, count)
    if count > n_rows:
        raise ValueError(f"{name}={count} is more than the number of rows, n_samples={n_rows}.")
