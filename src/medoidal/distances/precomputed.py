"""Distances that the user has already computed. They are read where they lie, never copied."""

from dataclasses import dataclass, replace
from math import isqrt
from typing import Any

import numpy as np
from sklearn.utils import check_array

from medoidal.distances.blocks import Tiles
from medoidal.distances.inputs import check_feature_count
from medoidal.distances.metric import Metric, fill_pairs
from medoidal.runtime.arrays import Array, Floats, Indices, read_only, running_starts
from medoidal.runtime.checks import finite_range
from medoidal.runtime.jit import inlined, kernel

_ROUNDING = 1e-5  # Of the largest entry. float32 `1 - E @ E.T` stays within it.
_NAME = "The precomputed distance matrix"


@dataclass(frozen=True)
class MatrixRows:
    """Rows of a stored matrix, by number. In the training matrix each also numbers its column."""

    matrix: Array  # In one dimension if it is condensed.
    numbers: Indices
    training: bool

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, indices: Indices) -> "MatrixRows":
        return replace(self, numbers=self.numbers[indices])


class Precomputed(Metric):
    """`X[i, j]` is the cost from row i to training row j. It need not equal `X[j, i]`.

    A symmetric training matrix may be condensed to its upper triangle, as by SciPy's `pdist`.
    """

    symmetric = False

    def fit(self, X: Any) -> MatrixRows:
        matrix = _as_array(X, ensure_2d=False)
        self.symmetric, self.tabular = matrix.ndim == 1, matrix.ndim == 2
        self.n_rows = _check_condensed(matrix) if matrix.ndim == 1 else _check_square(matrix)
        return MatrixRows(matrix, np.arange(self.n_rows), training=True)

    def prepare(self, X: Any) -> MatrixRows:
        if not self.tabular and np.shape(X) == (self.n_rows * (self.n_rows - 1) // 2,):
            return Precomputed().fit(X)  # The condensed matrix again, as in `fit_transform`.
        matrix = _as_array(X, ensure_2d=True)
        _check_cells(matrix)
        meaning = "the distances from each new row to all training rows"
        check_feature_count(self.n_rows, matrix.shape[1], meaning)
        return MatrixRows(matrix, np.arange(len(matrix)), training=False)

    def fill(self, left: MatrixRows, right: MatrixRows, tiles: Tiles, out: Floats) -> None:
        # The kernel moves bare bits, so that it serves every type of number of one width.
        matrix = left.matrix
        cells = out if matrix.dtype == out.dtype else np.empty(len(out), matrix.dtype)
        bits = np.dtype(f"u{matrix.itemsize}")
        source, target = read_only(matrix.view(bits)), cells.view(bits)
        gather, state = _gather_square, left.training
        if matrix.ndim == 1:
            gather, state = _gather_condensed, self.n_rows  # type: ignore[assignment]
        gather(
            read_only(left.numbers), read_only(right.numbers), tuple(tiles), target, source, state
        )
        np.maximum(cells, 0, out=out)

    def nanoseconds(self, items: MatrixRows) -> float:
        return 4.0 if items.matrix.nbytes < 2**24 else 25.0  # Cells beyond the cache are slow.

    def dtype(self, left: MatrixRows, right: MatrixRows) -> np.dtype[Any]:
        return np.dtype(np.float32 if np.can_cast(left.matrix.dtype, np.float32) else np.float64)

    def originals(self, X: Any, indices: Indices) -> None:
        return None

    def keep(self, items: MatrixRows, indices: Indices) -> MatrixRows:
        return MatrixRows(np.empty((0, 0)), items.numbers[indices], training=False)

    def stored_matrix(self, items: MatrixRows) -> Floats | None:
        matrix = items.matrix
        is_ready = matrix.flags.c_contiguous and matrix.dtype == self.dtype(items, items)
        is_whole = matrix.ndim == 2 and np.array_equal(items.numbers, np.arange(len(matrix)))
        return matrix if is_ready and is_whole else None


def _as_array(X: Any, ensure_2d: bool) -> Array:
    matrix = check_array(X, ensure_2d=ensure_2d, ensure_all_finite=False, input_name="X")
    is_plain = matrix.dtype.kind in "biuf" and matrix.itemsize <= 8
    return np.asarray(matrix, None if is_plain else np.float64)


def _check_cells(matrix: Array) -> float:
    """Refuse NaN, infinity and negative cells. Return the size of error that counts as rounding."""
    low, high = finite_range(matrix, _NAME)
    rounding = _ROUNDING * max(high, 0)
    if low < -rounding:
        row = int(matrix.min(axis=1).argmin())
        raise _negative(low, row, int(matrix[row].argmin()))
    return rounding


def _negative(value: float, row: int, column: int) -> ValueError:
    return ValueError(
        f"Negative values in data: {_NAME.lower()} holds {value:g} at row {row}, column {column}."
    )


def _check_square(matrix: Array) -> int:
    """Check a training matrix, and return its number of rows."""
    rounding = _check_cells(matrix)
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"{_NAME} must be square, but its shape is {matrix.shape}.")
    row = int(matrix.diagonal().argmax())
    if matrix[row, row] > rounding:
        raise ValueError(
            f"{_NAME} must have a zero diagonal, but row {row}, column {row} holds "
            f"{matrix[row, row]:g}. Convert similarities to distances first."
        )
    return len(matrix)


def _check_condensed(values: Array) -> int:
    """Check a condensed training matrix, and return the number of rows that it stands for."""
    n_rows = (1 + isqrt(1 + 8 * len(values))) // 2
    if n_rows * (n_rows - 1) // 2 != len(values):
        raise ValueError(
            f"{_NAME} must be square, or condensed to n(n - 1)/2 values. It has {len(values)} "
            "values in one dimension, which fits no n."
        )
    low, high = float(values.min()), float(values.max())
    if np.isfinite(high) and low >= -_ROUNDING * max(high, 0):
        return n_rows

    culprit = int(values.argmin() if np.isfinite(high) else values.argmax())  # Or the first NaN.
    value = float(values[culprit])
    starts = running_starts(np.arange(n_rows - 1, 0, -1))
    row = int(np.searchsorted(starts, culprit, side="right")) - 1
    column = row + 1 + culprit - int(starts[row])
    if np.isfinite(value):
        raise _negative(value, row, column)
    cause = "NaN" if np.isnan(value) else "infinity"
    raise ValueError(f"{_NAME} contains {cause} at row {row}, column {column}.")


@inlined
def _square_cell(left: Indices, row: int, right: Indices, column: int, state: Any) -> Any:
    matrix, training = state
    cell = matrix[left[row], right[column]]
    return cell ^ cell if training and left[row] == right[column] else cell


@inlined
def _condensed_cell(left: Indices, row: int, right: Indices, column: int, state: Any) -> Any:
    values, n_rows = state
    low, high = min(left[row], right[column]), max(left[row], right[column])
    cell = values[max(low * (2 * n_rows - low - 3) // 2 + high - 1, 0)]
    return cell ^ cell if low == high else cell


@kernel
def _gather_square(
    left: Indices, right: Indices, tiles: Any, out: Array, matrix: Array, training: bool
) -> None:
    fill_pairs(_square_cell, left, right, tiles, out, (matrix, training))


@kernel
def _gather_condensed(
    left: Indices, right: Indices, tiles: Any, out: Array, values: Array, n_rows: int
) -> None:
    fill_pairs(_condensed_cell, left, right, tiles, out, (values, n_rows))
