"""Distances that the user has already computed. They are read where they lie, never copied."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils import check_array

from medoidal._data.frames import with_columns_as_rows
from medoidal._data.missing import unmasked
from medoidal._distances.base import Metric, fill_pairs
from medoidal._distances.blocks import Tiles
from medoidal._distances.inputs import check_feature_count
from medoidal._distances.metrics.matrix_checks import (
    as_lower_triangle,
    check_cells,
    check_condensed,
    check_costs,
    check_square,
)
from medoidal._distances.traits import NUMBER_COLUMNS
from medoidal._runtime.arrays import Array, Floats, Indices, read_only
from medoidal._runtime.jit import inlined, kernel

_MOST_CHARGE = 1e9  # Times the largest cost. Sums with more would round the real costs away.


@dataclass(frozen=True)
class MatrixRows:
    """Rows of a stored matrix, by number. In the training matrix each also numbers its column."""

    matrix: Array  # In one dimension if it is condensed.
    numbers: Indices
    training: bool
    is_triangle: bool = False  # Whether the cells below the diagonal stand for all.

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, indices: Indices) -> "MatrixRows":
        return replace(self, numbers=self.numbers[indices])

    def detached(self) -> "MatrixRows":
        """Their numbers alone, which is all that columns need."""
        return MatrixRows(np.empty((0, 0)), self.numbers, training=False)


class Precomputed(Metric):
    """`X[i, j]` is the cost from row i to training row j. It need not equal `X[j, i]`.

    A symmetric training matrix may have one triangle empty, or be condensed as by SciPy's `pdist`.
    """

    name = "precomputed"
    column_kinds = NUMBER_COLUMNS
    column_scale = "fixed"
    symmetric = False
    ceiling = np.inf  # What an unreachable pair costs.

    def fit(self, X: Any) -> MatrixRows:
        matrix = _as_array(with_columns_as_rows(X), ensure_2d=False)
        triangle = _triangle_rows(matrix)
        self.tabular = matrix.ndim == 2
        self.symmetric = triangle is not None or not self.tabular
        if triangle is not None:
            self.n_rows = len(triangle)
            return triangle
        self.n_rows = check_square(matrix) if self.tabular else check_condensed(matrix)
        return MatrixRows(matrix, np.arange(self.n_rows), training=True)

    def fit_costs(self, X: Any) -> tuple[MatrixRows, MatrixRows]:
        """As `fit`, where the columns may be candidates. Return the rows and the columns."""
        matrix = _as_array(with_columns_as_rows(X), ensure_2d=False)
        if matrix.ndim == 1 or _triangle_rows(matrix) is not None:
            rows = self.fit(matrix)
            return rows, rows
        self.n_rows = matrix.shape[1]
        rows = MatrixRows(matrix, np.arange(len(matrix)), training=check_costs(matrix))
        return rows, rows if rows.training else replace(rows, numbers=np.arange(self.n_rows))

    def charging_unreachable(self, items: MatrixRows, weights: Floats) -> "Precomputed":
        """The same for a search, in which one unreachable row costs more than all the others."""
        if items.training or items.matrix.max() < np.inf:
            return self
        charged = copy(self)
        largest = float(items.matrix.max(where=items.matrix < np.inf, initial=0)) or 1.0
        charged.ceiling = (
            2 * largest * min(weights.sum() / weights[weights > 0].min(), _MOST_CHARGE)
        )
        return charged

    def prepare(self, X: Any) -> MatrixRows:
        if not self.tabular and np.shape(X) == (self.n_rows * (self.n_rows - 1) // 2,):
            return Precomputed().fit(X)  # The condensed matrix again, as in `fit_transform`.
        matrix = _as_array(X, ensure_2d=True)
        if len(matrix) == self.n_rows and (triangle := _triangle_rows(matrix)) is not None:
            return triangle
        check_cells(matrix, allow_infinity=True)
        meaning = "the distances from each new row to all training rows, or candidates"
        check_feature_count(self.n_rows, matrix.shape[1], meaning)
        return MatrixRows(matrix, np.arange(len(matrix)), training=False)

    def fill(self, left: MatrixRows, right: MatrixRows, tiles: Tiles, out: Floats) -> None:
        # The kernel moves bare bits, so that it serves every type of number of one width.
        matrix = left.matrix
        cells = out if matrix.dtype == out.dtype else np.empty(len(out), matrix.dtype)
        bits = np.dtype(f"u{matrix.itemsize}")
        source, target = read_only(matrix.view(bits)), cells.view(bits)
        request = read_only(left.numbers), read_only(right.numbers), tuple(tiles), target
        if matrix.ndim == 1:
            _gather_condensed(*request, (source, self.n_rows))
        else:
            _gather_square(*request, (source, left.training, left.is_triangle))
        np.maximum(cells, 0, out=out)
        if self.ceiling < np.inf:
            np.minimum(out, self.ceiling, out=out)

    def nanoseconds(self, items: MatrixRows) -> float:
        return 4.0 if items.matrix.nbytes < 2**24 else 25.0  # Cells beyond the cache are slow.

    def dtype(self, left: MatrixRows, right: MatrixRows) -> np.dtype[Any]:
        return np.dtype(np.float32 if np.can_cast(left.matrix.dtype, np.float32) else np.float64)

    def originals(self, X: Any, indices: Indices) -> None:
        return None

    def copy_keys(self, items: MatrixRows) -> None:
        return None

    def state(self) -> dict[str, Any]:
        return {"training_rows": self.n_rows, "square": self.tabular}

    def restore(self, state: dict[str, Any], medoids: None, indices: Indices) -> MatrixRows:
        self.n_rows, self.tabular = state["training_rows"], state["square"]
        return MatrixRows(np.empty((0, 0)), np.arange(self.n_rows)[indices], training=False)

    def stored_matrix(self, items: MatrixRows) -> Floats | None:
        matrix = items.matrix
        is_ready = matrix.flags.c_contiguous and matrix.dtype == self.dtype(items, items)
        is_whole = matrix.ndim == 2 and np.array_equal(items.numbers, np.arange(len(matrix)))
        return matrix if is_ready and is_whole and not items.is_triangle else None


def _as_array(X: Any, ensure_2d: bool) -> Array:
    matrix = check_array(unmasked(X), ensure_2d=ensure_2d, ensure_all_finite=False, input_name="X")
    is_plain = matrix.dtype.kind in "biuf" and matrix.itemsize <= 8
    return np.asarray(matrix, None if is_plain else np.float64)


def _triangle_rows(matrix: Array) -> MatrixRows | None:
    if (lower := as_lower_triangle(matrix)) is None:
        return None
    return MatrixRows(lower, np.arange(len(lower)), training=True, is_triangle=True)


@inlined
def _square_cell(left: Indices, row: int, right: Indices, column: int, state: Any) -> Any:
    matrix, training, _ = state
    cell = matrix[left[row], right[column]]
    return cell ^ cell if training and left[row] == right[column] else cell


@inlined
def _triangle_cell(left: Indices, row: int, right: Indices, column: int, matrix: Array) -> Any:
    low, high = min(left[row], right[column]), max(left[row], right[column])
    cell = matrix[high, low]
    return cell ^ cell if low == high else cell


@inlined
def _condensed_cell(left: Indices, row: int, right: Indices, column: int, state: Any) -> Any:
    values, n_rows = state
    low, high = min(left[row], right[column]), max(left[row], right[column])
    cell = values[max(low * (2 * n_rows - low - 3) // 2 + high - 1, 0)]
    return cell ^ cell if low == high else cell


@kernel
def _gather_square(left: Indices, right: Indices, tiles: Any, out: Array, state: Any) -> None:
    matrix, _, is_triangle = state
    if is_triangle:
        fill_pairs(_triangle_cell, left, right, tiles, out, matrix)
    else:
        fill_pairs(_square_cell, left, right, tiles, out, state)


@kernel
def _gather_condensed(left: Indices, right: Indices, tiles: Any, out: Array, state: Any) -> None:
    fill_pairs(_condensed_cell, left, right, tiles, out, state)
