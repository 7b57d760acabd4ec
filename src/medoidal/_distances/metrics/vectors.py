"""Distances between dense rows of numbers."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array

from medoidal._data.magnitude import is_float_table, magnitude_of
from medoidal._data.missing import as_float64, unmasked
from medoidal._distances.base import Metric
from medoidal._distances.blocks import Tiles
from medoidal._distances.filters import Filter
from medoidal._distances.filters.kd_tree import MOST_FEATURES, kd_tree_filter
from medoidal._distances.filters.projection import projection_filter
from medoidal._distances.inputs import (
    METRIC_FOR_KIND,
    as_frame,
    check_feature_count,
    data_kind,
    is_number_array,
    stacked,
)
from medoidal._distances.kernels import folding
from medoidal._distances.kernels.narrow_rows import WIDEST_NARROW, rank_centres
from medoidal._distances.kernels.nearest import Nearest
from medoidal._distances.kernels.row_tiles import TILE
from medoidal._runtime import simd
from medoidal._runtime.arrays import Array, Floats, Indices, Mask, read_only
from medoidal._runtime.checks import finite_range
from medoidal._runtime.jit import inlined, kernel
from medoidal._runtime.memory import check_memory
from medoidal._runtime.passes import row_blocks, run_pass
from medoidal._runtime.simd import WIDTH, SimdVector
from medoidal._runtime.simd.float16 import widened

# Magnitudes whose squares neither overflow nor vanish. float64's allow for squaring twice.
_FLOAT32_RANGE = (1e-10, 1e15)
_FLOAT64_RANGE = (1e-60, 1e60)

_LEAST_NARROW_PAIRS = 2**16  # Fewer take microseconds, and are not worth a kernel's compiling.
_BLOCK_CELLS = 2**20  # About a millisecond's work, which is worth a thread.


def as_numbers(X: Any) -> Array:
    """A table of numbers, which may be NaN or infinite."""
    if type(X) is np.ndarray and is_number_array(X) and X.ndim == 2 and X.size:
        return X  # scikit-learn's check takes longer than the distances of a hundred rows.
    table = check_array(
        unmasked(stacked(X)), dtype="numeric", ensure_all_finite=False, input_name="X"
    )
    return table if is_number_array(table) else as_float64(table)


def as_table(X: Any) -> tuple[Array, float]:
    """Finite numbers in their own type, or float32 for float16, and the size of the largest."""
    table = as_numbers(X)
    if table.dtype == np.float16:
        table = widened(table)
    if is_float_table(table) and (magnitude := magnitude_of(table)) < np.inf:
        return table, magnitude
    low, high = finite_range(table, "X")
    return table, max(-low, high)


def as_vectors(X: Any) -> Floats:
    """Finite, contiguous rows: float32 where that holds the data exactly, otherwise float64."""
    table, magnitude = as_table(X)
    check_magnitude(magnitude)
    narrow = np.can_cast(table.dtype, np.float32) and (
        magnitude == 0 or _FLOAT32_RANGE[0] < magnitude < _FLOAT32_RANGE[1]
    )
    return np.ascontiguousarray(table, np.float32 if narrow else np.float64)


def check_magnitude(magnitude: float) -> None:
    """Refuse data whose largest value would overflow or vanish in a distance."""
    if magnitude > _FLOAT64_RANGE[1] or 0 < magnitude < _FLOAT64_RANGE[0]:
        raise ValueError(
            f"The largest value in X has size {magnitude:.3g}. Rescale X to bring that between "
            f"{_FLOAT64_RANGE[0]:g} and {_FLOAT64_RANGE[1]:g}."
        )


class TableMetric(Metric):
    """A distance between dense rows of numbers."""

    def fit(self, X: Any) -> Array:
        try:
            rows = self._read(X)
        except (TypeError, ValueError) as error:
            if data_kind(X) == "numbers" and _count_axes(X) == 1 and len(X):
                raise ValueError(
                    "X is a flat list of numbers, and this metric takes rows. Reshape your data: "
                    "np.reshape(X, (-1, 1)) makes each number a row."
                ) from None
            if hint := _better_metric(X, str(error)):
                raise ValueError(f"{str(error).rstrip('.')}. {hint}") from None
            raise
        self.n_features = rows.shape[1]
        return self._embed(rows)

    def prepare(self, X: Any) -> Array:
        if issparse(X):
            check_feature_count(self.n_features, X.shape[-1])
            check_memory(8 * X.shape[0] * self.n_features, "X in dense form", "Pass fewer rows.")
            X = X.toarray()
        rows = self._read(X)
        check_feature_count(self.n_features, rows.shape[1])
        return self._embed(rows)

    def _read(self, X: Any) -> Array:
        return as_vectors(X)

    def _embed(self, rows: Array) -> Array:
        return rows

    def originals(self, X: Any, indices: Indices) -> Array:
        return as_numbers(
            super().originals(X if hasattr(X, "shape") else np.asarray(unmasked(X)), indices)
        )


def _better_metric(X: Any, complaint: str) -> str:
    """Advice for data that is not a table of numbers, if another metric would take it."""
    if "contains NaN" in complaint:  # The words of `finite_range`.
        return 'Fill the missing cells, or skip them with metric="nan-euclidean" or "gower".'
    if (frame := as_frame(X)) is not None:
        others = [name for name, dtype in frame.schema.items() if not dtype.is_numeric()]
        return f'Columns {others} are not numeric: use metric="gower".' if others else ""
    if (kind := data_kind(X)) in METRIC_FOR_KIND:
        return f'X holds {kind}: use metric="{METRIC_FOR_KIND[kind]}", or "gower" for a table.'
    if kind == "numbers" and _count_axes(X) in (None, 3):
        return 'For time series use metric="dtw", and for sets pass Python sets.'
    return ""


def _count_axes(X: Any) -> int | None:
    """The axes that X has as an array, or None if its rows differ in length."""
    try:
        rows = stacked(X)
        is_of_objects = isinstance(rows, np.ndarray) and rows.dtype == object
        return np.ndim(rows.tolist() if is_of_objects else rows)
    except ValueError:
        return None


class WideVectorMetric(TableMetric):
    """A distance that is computed in float64, whatever the type of the data."""

    def _read(self, X: Any) -> Floats:
        return as_vectors(X).astype(np.float64, copy=False)


class VectorMetric(TableMetric):
    """A distance that folds the differences between two rows."""

    fold: int

    def fill(self, left: Floats, right: Floats, tiles: Tiles, out: Floats) -> None:
        folding.fill_folded(read_only(left), read_only(right), tuple(tiles), out, self.fold)

    def nearest(
        self, left: Floats, rows: Indices, right: Floats, columns: Indices
    ) -> Nearest | None:
        is_narrow = left.shape[1] <= WIDEST_NARROW and left.dtype == right.dtype
        pays = len(rows) >= max(TILE // 2, _LEAST_NARROW_PAIRS // len(columns))
        if self.fold in (folding.ABSOLUTES, folding.LARGEST) or not (is_narrow and pays):
            return None
        ranks = rank_centres(read_only(left), read_only(rows), right[columns])
        if self.fold == folding.ROOT_OF_SQUARES:
            np.sqrt(ranks[:2], out=ranks[:2])
        elif self.fold == folding.HALF_SQUARES:
            ranks[:2] *= 0.5
        # Unequal squares can round to one distance, and the earlier column must then win.
        if len(tied := np.flatnonzero(ranks[0] == ranks[1])):
            values = np.empty((len(tied), len(columns)), left.dtype)
            self.fill(left, right, Tiles.single(rows[tied], columns), values.reshape(-1))
            ranks[2, tied] = values.argmin(axis=1)
        return Nearest(ranks[2].astype(np.intp), ranks[0])

    def radius_filter(self, left: Floats, right: Floats, radius: float) -> Filter | None:
        p = {folding.ABSOLUTES: 1, folding.LARGEST: np.inf}.get(self.fold, 2)
        squares = {folding.SQUARES: radius, folding.HALF_SQUARES: 2 * radius}
        length = squares[self.fold] ** 0.5 if self.fold in squares else radius
        if right.shape[1] <= MOST_FEATURES:
            return kd_tree_filter(left, right, length, p)
        return projection_filter(left, right, length) if p == 2 else None

    def nanoseconds(self, items: Floats) -> float:
        return 0.5 + items.shape[1] * items.itemsize / 200

    def dtype(self, left: Floats, right: Floats) -> np.dtype[Any]:
        return np.promote_types(left.dtype, right.dtype)


class Euclidean(VectorMetric):
    """The straight-line distance."""

    name = "euclidean"
    aliases = ("l2",)
    triangle_power = 1
    fold = folding.ROOT_OF_SQUARES


class SquaredEuclidean(VectorMetric):
    """The sum of squared differences."""

    name = "sqeuclidean"
    triangle_power = 0.5
    fold = folding.SQUARES


class Manhattan(VectorMetric):
    """The sum of absolute differences."""

    name = "manhattan"
    aliases = ("l1", "cityblock")
    triangle_power = 1
    fold = folding.ABSOLUTES


class Chebyshev(VectorMetric):
    """The largest absolute difference."""

    name = "chebyshev"
    triangle_power = 1
    fold = folding.LARGEST


class Cosine(VectorMetric):
    """One minus the cosine. A row of zeros is at 0 from its like and at 1 from all other rows."""

    name = "cosine"
    greatest_distance = 2
    column_scale = "raw"
    triangle_power = 0.5
    fold = folding.HALF_SQUARES  # Of unit vectors; accurate for small angles, unlike 1 - a.b
    centred = False

    def _embed(self, rows: Floats) -> Floats:
        unit = np.empty((len(rows), rows.shape[1] + 1), rows.dtype)
        unit[:, -1] = normalise(rows, unit, self.centred)  # Blank rows point along an extra axis.
        return unit


class Correlation(Cosine):
    """One minus Pearson's correlation. A constant row counts as a row of zeros."""

    name = "correlation"
    centred = True


def normalise(rows: Floats, unit: Floats, centred: bool = False) -> Mask:
    """Fill the first columns of `unit` with rows of length 1. Say which have no direction."""
    rows, blank = read_only(rows), np.empty(len(rows), bool)
    blocks = row_blocks(len(rows), _BLOCK_CELLS // rows.shape[1])
    run_pass(lambda block: _normalise(rows[block], centred, unit[block], blank[block]), blocks)
    return blank


@inlined
def _deviations(rows: Floats, row: int, feature: int, origin: float, mean: float) -> SimdVector:
    left = rows.shape[1] - feature
    values = simd.widen(simd.load(rows, row * rows.shape[1] + feature, left)) - origin - mean
    return simd.if_less(simd.numbered(values), np.float64(left), values, 0.0)


@kernel
def _normalise(rows: Floats, centred: bool, unit: Floats, blank: Mask) -> None:
    n_features = rows.shape[1]
    zero = simd.widen(simd.filled(rows, 0))
    for row in range(len(rows)):
        origin = mean = 0.0
        if centred:  # Measuring from the first cell makes a constant row exactly zero.
            origin, sums = np.float64(rows[row, 0]), zero
            for feature in range(0, n_features, WIDTH):
                sums = sums + _deviations(rows, row, feature, origin, 0.0)
            mean = simd.total(sums) / n_features
        squares = zero
        for feature in range(0, n_features, WIDTH):
            values = _deviations(rows, row, feature, origin, mean)
            squares = squares + values * values
        length = np.sqrt(simd.total(squares))
        blank[row] = length == 0
        scale = 1 / length if length else 0.0
        for feature in range(0, n_features, WIDTH):
            values = simd.convert(unit, _deviations(rows, row, feature, origin, mean) * scale)
            simd.store(unit, row * unit.shape[1] + feature, n_features - feature, values)
