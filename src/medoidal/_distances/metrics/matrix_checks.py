"""Checking a matrix of distances that the user has computed: whole, half or condensed."""

from math import isqrt

import numpy as np

from medoidal._runtime.arrays import Array, Mask, running_starts
from medoidal._runtime.checks import finite_range
from medoidal._runtime.passes import cached_blocks

_ROUNDING = 1e-5  # Of the entries' size. float32 `1 - E @ E.T` stays within it.
_OUTLYING = 10  # An entry over this many times the median says nothing of the others' precision.
_SAMPLED_CELLS = 2**14  # They give a median to about a percent.
_SAMPLED_ROWS = 200
# A row is more similar to itself than to most others, so its own cell is in its upper half. That
# holds in half of the rows if the columns are unrelated candidates, and in none for travel times.
_SIMILAR = 0.9
_FEW_ROWS = 16  # In so few it could hold by chance, so only a symmetric matrix is refused.
_NAME = "The precomputed distance matrix"


def check_cells(matrix: Array, allow_infinity: bool = False) -> float:
    """Refuse NaN, infinity and negative cells. Return the largest cell."""
    low, high = finite_range(matrix, _NAME, allow_infinity)
    if low == -np.inf or not _is_rounding(-low, matrix, high):
        row = int(matrix.min(axis=1).argmin())
        raise _bad_cell(low, row, int(matrix[row].argmin()))
    return high


def check_square(matrix: Array) -> int:
    """Check a training matrix, and return its number of rows."""
    high = check_cells(matrix)
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"{_NAME} must be square, but its shape is {matrix.shape}.")
    _check_diagonal(matrix, high)
    return len(matrix)


def check_costs(matrix: Array) -> bool:
    """Check the costs from rows to candidates. Return whether they are distances among the rows."""
    high = check_cells(matrix, allow_infinity=True)
    if matrix.shape[0] != matrix.shape[1]:
        return False
    if _is_rounding(float(matrix.diagonal().max()), matrix, high):
        return high < np.inf
    rows = np.arange(0, len(matrix), -(-len(matrix) // _SAMPLED_ROWS))
    n_lower = np.sum(matrix[rows] < matrix[rows, rows][:, None], axis=1)
    is_telling = len(matrix) > _FEW_ROWS or np.allclose(matrix, matrix.T)
    if is_telling and np.mean(2 * n_lower >= len(matrix) - 1) >= _SIMILAR:
        _check_diagonal(matrix, high)
    return False


def check_condensed(values: Array) -> int:
    """Check a condensed training matrix, and return the number of rows that it stands for."""
    n_rows = (1 + isqrt(1 + 8 * len(values))) // 2
    if n_rows * (n_rows - 1) // 2 != len(values):
        raise ValueError(
            f"{_NAME} must be square, or condensed to n(n - 1)/2 values. It has {len(values)} "
            "values in one dimension, which fits no n."
        )
    low, high = float(values.min()), float(values.max())
    if np.isfinite(high) and _is_rounding(-low, values, high):
        return n_rows

    culprit = int(values.argmin() if np.isfinite(high) else values.argmax())  # Or the first NaN.
    starts = running_starts(np.arange(n_rows - 1, 0, -1))
    row = int(np.searchsorted(starts, culprit, side="right")) - 1
    raise _bad_cell(float(values[culprit]), row, row + 1 + culprit - int(starts[row]))


def as_lower_triangle(matrix: Array) -> Array | None:
    """If one half holds only zeros or NaN, a checked view that has the other below the diagonal.

    Read as one-way costs, such a matrix would have a medoid that serves every row for nothing.
    """
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        return None
    halves = [view for view in (matrix, matrix.T) if _is_empty_above(view)]
    if len(halves) != 1:
        return None
    lower, low, high, culprit = halves[0], 0.0, 0.0, (0, 0)
    order = 1 if lower is matrix else -1  # Errors name a cell as the user has it.
    for rows in cached_blocks(*lower.shape):
        block = np.tril(lower[rows, : rows.stop], rows.start - 1)
        is_finite = np.isfinite(block)
        worst = block.argmin() if is_finite.all() else is_finite.argmin()
        row, column = divmod(int(worst), rows.stop)
        value, cell = float(block[row, column]), (rows.start + row, column)
        if not np.isfinite(value):
            raise _bad_cell(value, *cell[::order])
        if value < low:
            low, culprit = value, cell
        high = max(high, float(block.max()))
    if not _is_rounding(-low, lower, high):
        raise _bad_cell(low, *culprit[::order])
    _check_diagonal(lower, high)
    return lower


def _is_blank(cells: Array) -> Mask:
    return (cells == 0) | np.isnan(cells)


def _is_empty_above(matrix: Array) -> bool:
    if not _is_blank(matrix[0, 1:]).all():  # Nearly every whole matrix ends here.
        return False
    blocks = cached_blocks(*matrix.shape)
    filled = (np.triu(~_is_blank(matrix[rows]), rows.start + 1) for rows in blocks)
    return not any(block.any() for block in filled)


def _check_diagonal(matrix: Array, high: float) -> None:
    sizes = np.fmax(np.abs(matrix.diagonal().astype(np.float64)), 0)  # A half may leave it NaN.
    row = int(sizes.argmax())
    if not _is_rounding(sizes[row], matrix, high):
        raise ValueError(
            f"{_NAME} must have a zero diagonal, but row {row}, column {row} holds "
            f"{matrix[row, row]:g}. Convert similarities to distances first."
        )


def _is_rounding(error: float, cells: Array, high: float) -> bool:
    """Whether an error is tiny beside the largest entry, not counting those that stand far out."""
    if error <= _ROUNDING * min(max(high, 0), 1):  # One minus a similarity has errors of this size.
        return True
    if error > _ROUNDING * high:
        return False
    if cells.size > _SAMPLED_CELLS:
        cells = cells.flat[np.random.default_rng(0).integers(cells.size, size=_SAMPLED_CELLS)]
    # A number that stands for "unreachable" counts once, however many cells hold it.
    sizes = np.unique(cells[cells > 0])
    return len(sizes) > 0 and error <= _ROUNDING * _OUTLYING * float(sizes[(len(sizes) - 1) // 2])


def _bad_cell(value: float, row: int, column: int) -> ValueError:
    place = f"at row {row}, column {column}"
    if np.isfinite(value):
        return ValueError(f"Negative values in data: {_NAME.lower()} holds {value:g} {place}.")
    return ValueError(f"{_NAME} contains {'NaN' if np.isnan(value) else 'infinity'} {place}.")
