"""Distances between sparse rows, which are never made dense.

Each distance is the two rows' own sizes less what their shared entries overlap. The entries of
sixteen rows go into a hash table, so that one look-up for each entry of another row serves all
sixteen, however many columns there are.
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils import check_array

from medoidal.distances.blocks import Tiles
from medoidal.distances.hashing import find_slot
from medoidal.distances.panels import fill_panels, line, set_line
from medoidal.distances.ragged import Ragged, RaggedMetric
from medoidal.distances.vectors import check_feature_count, check_magnitude
from medoidal.runtime import lanes
from medoidal.runtime.arrays import Array, Floats, Indices
from medoidal.runtime.jit import helper, inlined, kernel
from medoidal.runtime.lanes import WIDTH, Lanes

# What is summed over the columns. JACCARD needs no values, only their keys.
_ROOT_OF_SQUARES, _SQUARES, _ABSOLUTES, _UNEQUAL, JACCARD = range(5)

_CANCELLED = 1e-6  # A distance under this share of the rows' sizes has lost too many digits.
_STAGING_COST = 40

Entries = tuple[Indices, Array, Floats]  # Bounds, ascending positive keys, and their values.


class KeyedMetric(RaggedMetric):
    """A distance between items that are prepared as `Entries`."""

    fold: int
    scale = 1.0
    triangle = True

    def fill(self, left: Ragged, right: Ragged, tiles: Tiles, out: Floats) -> None:
        state = self.fold, self.scale
        _fill_keyed(left.for_kernel(), right.for_kernel(), tuple(tiles), out, state)

    def nanoseconds(self, items: Ragged) -> float:
        return 2 + items.mean_length / 4


class SparseMetric(KeyedMetric):
    """A distance between the rows of a SciPy sparse matrix."""

    tabular = True

    def fit(self, X: Any) -> Ragged:
        self.n_features = X.shape[-1]
        return self.prepare(X)

    def prepare(self, X: Any) -> Ragged:
        checked = check_array(X, accept_sparse="csr", ensure_all_finite=False, input_name="X")
        check_feature_count(self.n_features, checked.shape[1])
        matrix = csr_array(checked, dtype=np.float64, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        if not (finite := np.isfinite(matrix.data)).all():
            row, column = (axis[finite.argmin()] for axis in matrix.tocoo().coords)
            raise ValueError(f"X contains NaN or infinity at row {row}, column {column}.")
        check_magnitude(np.abs(matrix.data).max(initial=0))
        matrix = self._embed(matrix)
        keys = np.add(matrix.indices, 1, dtype=np.int64)
        return Ragged.from_lengths(np.diff(matrix.indptr), keys, matrix.data)

    def _embed(self, matrix: csr_array) -> csr_array:
        return matrix


class SparseEuclidean(SparseMetric):
    """The straight-line distance."""

    fold = _ROOT_OF_SQUARES


class SparseSquaredEuclidean(SparseMetric):
    """The sum of squared differences."""

    fold = _SQUARES
    triangle = False


class SparseManhattan(SparseMetric):
    """The sum of absolute differences."""

    fold = _ABSOLUTES


class SparseJaccard(SparseMetric):
    """Of the columns where either row is not zero, the share where just one is."""

    fold = JACCARD


class SparseHamming(SparseMetric):
    """The share of columns that differ."""

    fold = _UNEQUAL

    def fit(self, X: Any) -> Ragged:
        items = super().fit(X)
        self.scale = 1 / self.n_features
        return items


class SparseCosine(SparseSquaredEuclidean):
    """One minus the cosine. A row of zeros is at 0 from its like and at 1 from all other rows."""

    scale = 0.5

    def _embed(self, matrix: csr_array) -> csr_array:
        """Unit rows. Those with no direction point along an extra last axis."""
        counts = np.diff(matrix.indptr)
        lengths = np.sqrt(matrix.power(2).sum(axis=1))
        matrix.data /= np.repeat(np.where(lengths > 0, lengths, 1), counts)
        matrix.resize(len(counts), self.n_features + 1)
        empty = np.flatnonzero(lengths == 0)
        extra = np.ones(len(empty)), (empty, np.full(len(empty), self.n_features))
        return matrix + csr_array(extra, shape=matrix.shape) if len(empty) else matrix


@inlined
def _size(value: float, fold: int) -> float:
    """What a difference adds to a distance."""
    if fold <= _SQUARES:
        return value * value
    return abs(value) if fold == _ABSOLUTES else np.float64(value != 0)


@inlined
def _overlap(own: float, others: Lanes, fold: int) -> Lanes:
    """`_size(own) + _size(other) - _size(own - other)`, which is 0 where the other is."""
    if fold == JACCARD:
        return others + others
    if fold <= _SQUARES:
        return others * (own + own)
    if fold == _ABSOLUTES:
        return (abs(others) + abs(own)) - abs(others - own)
    return lanes.if_less(0.0, abs(others), lanes.if_less(0.0, abs(others - own), 1.0, 2.0), 0.0)


@helper
def _stage(entries: Entries, indices: Indices, state: tuple[int, float]) -> tuple[Any, ...]:
    """A hash table from each key to a line of sixteen values. Free slots lead to zeros."""
    bounds, keys, values = entries
    fold = state[0]
    n_entries, n_slots = 0, 1
    for index in indices:
        n_entries += bounds[index, 1] - bounds[index, 0]
    while n_slots <= 4 * n_entries:
        n_slots *= 2
    slots, line_numbers = np.zeros(n_slots, np.int64), np.zeros(n_slots, np.uint32)
    lines, sizes = np.empty((n_entries + 1, WIDTH)), np.zeros(WIDTH)
    set_line(lines, 0, lanes.filled(lines, 0))
    n_lines = 1
    for lane in range(len(indices)):
        size = 0.0
        for entry in range(bounds[indices[lane], 0], bounds[indices[lane], 1]):
            slot = find_slot(slots, keys[entry])
            if slots[slot] == 0:
                slots[slot], line_numbers[slot] = keys[entry], n_lines
                set_line(lines, n_lines, lanes.filled(lines, 0))
                n_lines += 1
            value = 1.0 if fold == JACCARD else values[entry]
            lines[line_numbers[slot], lane] = value
            size += _size(value, fold)
        sizes[lane] = size
    return slots, line_numbers, lines, sizes, entries, indices, np.empty(WIDTH)


@helper
def _merged_sum(left: Entries, row: int, right: Entries, column: int, fold: int) -> float:
    """The sum over the differences themselves: slow, but accurate for the closest pairs."""
    (left_bounds, left_keys, left_values), (right_bounds, right_keys, right_values) = left, right
    a, a_stop = left_bounds[row, 0], left_bounds[row, 1]
    b, b_stop = right_bounds[column, 0], right_bounds[column, 1]
    total = 0.0
    while a < a_stop or b < b_stop:
        in_left = a < a_stop and (b == b_stop or left_keys[a] <= right_keys[b])
        in_right = b < b_stop and (a == a_stop or right_keys[b] <= left_keys[a])
        difference = (left_values[a] if in_left else 0.0) - (right_values[b] if in_right else 0.0)
        total += _size(difference, fold)
        a, b = a + in_left, b + in_right
    return total


@inlined
def _keyed(entries: Entries, index: int, panel: tuple[Any, ...], state: tuple[int, float]) -> Lanes:
    bounds, keys, values = entries
    slots, line_numbers, lines, sizes, staged_entries, staged, totals = panel
    fold, scale = state
    size, overlap = 0.0, lanes.filled(lines, 0)
    for entry in range(np.uintp(bounds[index, 0]), np.uintp(bounds[index, 1])):
        value = 1.0 if fold == JACCARD else values[entry]
        size += _size(value, fold)
        others = line(lines, line_numbers[find_slot(slots, keys[entry])])
        overlap = overlap + _overlap(value, others, fold)
    both = line(sizes, 0) + size
    total = both - overlap
    if fold == JACCARD:
        return total / lanes.maximum(both - overlap * 0.5, 1.0)

    if lanes.least(total - both * _CANCELLED) < 0:
        set_line(totals, 0, total)
        for lane in range(len(staged)):
            if totals[lane] < (sizes[lane] + size) * _CANCELLED:
                totals[lane] = _merged_sum(entries, index, staged_entries, staged[lane], fold)
        total = line(totals, 0)
    return lanes.sqrt(total) if fold == _ROOT_OF_SQUARES else total * scale


@kernel
def _fill_keyed(left: Entries, right: Entries, tiles: Any, out: Floats, state: Any) -> None:
    fill_panels(_stage, _STAGING_COST, _keyed, left, right, tiles, out, state)
