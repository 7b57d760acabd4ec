"""Distances that the user has already computed."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_array

from medoidal.distances.blocks import Tiles
from medoidal.distances.metric import Metric, fill_pairs
from medoidal.runtime.arrays import Floats, Indices, read_only
from medoidal.runtime.checks import finite_range
from medoidal.runtime.jit import inlined, kernel

_ROUNDING = 1e-5  # Of the largest entry. float32 `1 - E @ E.T` stays within it.


@dataclass(frozen=True)
class MatrixRows:
    """Rows of a stored matrix, by number. In the training matrix each also numbers its column."""

    matrix: Floats
    numbers: Indices
    training: bool

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, indices: Indices) -> "MatrixRows":
        return MatrixRows(self.matrix, self.numbers[indices], self.training)


class Precomputed(Metric):
    """`X[i, j]` is the cost from row i to training row j. It need not equal `X[j, i]`."""

    symmetric = False

    def fit(self, X: Any) -> MatrixRows:
        matrix, rounding = _checked_matrix(X)
        if matrix.shape[0] != matrix.shape[1]:
            raise ValueError(
                f"A precomputed distance matrix must be square, but its shape is {matrix.shape}."
            )
        row = int(matrix.diagonal().argmax())
        if matrix[row, row] > rounding:
            raise ValueError(
                f"A precomputed distance matrix must have a zero diagonal, but row {row}, column "
                f"{row} holds {matrix[row, row]:g}. Convert similarities to distances first."
            )
        return MatrixRows(matrix, np.arange(len(matrix)), training=True)

    def prepare(self, X: Any) -> MatrixRows:
        matrix, _ = _checked_matrix(X)
        return MatrixRows(matrix, np.arange(len(matrix)), training=False)

    def fill(self, left: MatrixRows, right: MatrixRows, tiles: Tiles, out: Floats) -> None:
        _gather(read_only(left.matrix), left.numbers, right.numbers, left.training, *tiles, out)

    def nanoseconds(self, items: MatrixRows) -> float:
        return 4.0

    def dtype(self, left: MatrixRows, right: MatrixRows) -> np.dtype[Any]:
        return left.matrix.dtype

    def originals(self, X: Any, indices: Indices) -> None:
        return None

    def keep(self, items: MatrixRows, indices: Indices) -> MatrixRows:
        return MatrixRows(np.empty((0, 0)), items.numbers[indices], training=False)

    def stored_matrix(self, items: MatrixRows) -> Floats | None:
        is_whole = np.array_equal(items.numbers, np.arange(len(items.matrix)))
        return items.matrix if is_whole else None


def _checked_matrix(X: Any) -> tuple[Floats, float]:
    """The matrix as contiguous floats, and the size of error that counts as rounding."""
    matrix = check_array(
        X, dtype=[np.float64, np.float32], order="C", ensure_all_finite=False, input_name="X"
    )
    low, high = finite_range(matrix, "The precomputed distance matrix")
    rounding = _ROUNDING * max(high, 0)
    if low < -rounding:
        row, column = np.unravel_index(matrix.argmin(), matrix.shape)
        raise ValueError(
            f"Negative values in data: the precomputed distance matrix holds {low:g} at row {row}, "
            f"column {column}."
        )
    return matrix, rounding


@inlined
def _entry(
    left: Indices, row: int, right: Indices, column: int, state: tuple[Floats, bool]
) -> float:
    matrix, training = state
    value = max(matrix[left[row], right[column]], 0)
    return 0.0 if training and left[row] == right[column] else value


@kernel
def _gather(
    matrix: Floats,
    left: Indices,
    right: Indices,
    training: bool,
    rows: Indices,
    columns: Indices,
    spans: Indices,
    out: Floats,
) -> None:
    fill_pairs(_entry, left, right, (rows, columns, spans), out, (matrix, training))
