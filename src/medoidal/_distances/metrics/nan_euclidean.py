"""Rows with missing cells: their Euclidean distance, and what a gap costs in a search."""

from collections.abc import Iterator
from copy import copy
from typing import Any, Self

import numpy as np

from medoidal._distances.base import each_tile
from medoidal._distances.blocks import Tiles
from medoidal._distances.kernels.panels import fill_table_panels, line
from medoidal._distances.metrics.vectors import TableMetric, as_numbers, as_vectors
from medoidal._runtime import simd
from medoidal._runtime.arrays import Floats, read_only
from medoidal._runtime.jit import inlined, kernel
from medoidal._runtime.simd import SimdVector

_N_PAIRS = 4096  # They give a mean difference to within a few percent.
_BEYOND_ALL = 1e150  # More than any distance, and its square is finite.


def random_cell_pairs(table: Floats, weights: Floats) -> Iterator[tuple[Floats, Floats]]:
    """For each column, pairs of cells that are present. A column with none gives two zeros."""
    totals = np.cumsum(weights)
    rows = totals.searchsorted(np.random.default_rng(0).random(_N_PAIRS) * totals[-1])
    for column in table[rows].T:
        cells = column[~np.isnan(column)]
        yield (cells, np.roll(cells, 1)) if len(cells) else (np.zeros(1), np.zeros(1))


class NanEuclidean(TableMetric):
    """Euclidean over the columns that both rows have, scaled up as if they had all."""

    name = "nan-euclidean"
    triangle_power = 1
    skips_gaps = True
    _gap_squares: Floats | None = None
    _is_ranking = False

    def _read(self, X: Any) -> Floats:
        rows = np.ascontiguousarray(as_numbers(X), np.float64)
        is_missing = np.isnan(rows)
        as_vectors(np.where(is_missing, 0, rows))  # Refuses infinity and extreme sizes.
        if (is_empty := is_missing.all(axis=1)).any():
            raise ValueError(f"Every cell of row {is_empty.argmax()} is missing. Drop that row.")
        return rows

    def charging_gaps(self, items: Floats, weights: Floats) -> Self:
        charging, pairs = copy(self), random_cell_pairs(items, weights)
        charging._gap_squares = np.array([np.mean((one - other) ** 2) for one, other in pairs])
        return charging

    def for_ranking(self) -> Self:
        ranking = copy(self)
        ranking._is_ranking = True
        return ranking

    def fill(self, left: Floats, right: Floats, tiles: Tiles, out: Floats) -> None:
        if self._gap_squares is not None:
            charges = read_only(self._gap_squares)
            _fill_charging_gaps(read_only(left), read_only(right), tuple(tiles), out, charges)
            return
        _fill_with_gaps(read_only(left), read_only(right), tuple(tiles), out)
        if not np.isnan(out.min()):
            return
        hopeless = (np.isnan(block).all(axis=1).any() for *_, block in each_tile(tiles, out))
        if not self._is_ranking or any(hopeless):
            raise ValueError(
                "Two rows have no column in common, so nan-euclidean gives them no distance. "
                'Fill the missing cells, or use metric="gower".'
            )
        out[np.isnan(out)] = _BEYOND_ALL

    def nanoseconds(self, items: Floats) -> float:
        return 1 + items.shape[1] / 8


@inlined
def _over_shared_columns(table: Floats, row: int, panel: Floats, n_features: int) -> SimdVector:
    squares = n_shared = simd.filled(panel, 0)
    for feature in range(n_features):
        difference = line(panel, feature) - table[row, feature]
        square = difference * difference
        squares = squares + simd.maximum(square, 0.0)  # The maximum of NaN is 0.
        n_shared = n_shared + simd.if_less(-1.0, square, 1.0, 0.0)
    return simd.sqrt(squares * n_features / n_shared)


@kernel
def _fill_with_gaps(left: Floats, right: Floats, tiles: Any, out: Floats) -> None:
    fill_table_panels(_over_shared_columns, left, right, tiles, out, left.shape[1])


@inlined
def _over_all_columns(table: Floats, row: int, panel: Floats, gap_squares: Floats) -> SimdVector:
    squares = simd.filled(panel, 0)
    for feature in range(len(gap_squares)):
        difference = line(panel, feature) - table[row, feature]
        square = difference * difference
        squares = squares + simd.if_less(-1.0, square, square, gap_squares[feature])
    return simd.sqrt(squares)


@kernel
def _fill_charging_gaps(
    left: Floats, right: Floats, tiles: Any, out: Floats, gap_squares: Floats
) -> None:
    fill_table_panels(_over_all_columns, left, right, tiles, out, gap_squares)
