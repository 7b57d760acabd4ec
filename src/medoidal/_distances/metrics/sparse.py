"""Distances between sparse rows, which are never made dense.

Each distance is the two rows' own sizes less what their shared entries overlap. The entries of
sixteen rows go into one table, so that one look-up for each entry of another row serves all
sixteen, however many columns there are.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils import check_array

from medoidal._distances.base import Metric
from medoidal._distances.blocks import Tiles
from medoidal._distances.filters import Filter
from medoidal._distances.filters.inverted_index import Probes, shared_keys_filter
from medoidal._distances.hashing import find_slot
from medoidal._distances.inputs import check_feature_count
from medoidal._distances.kernels.panels import fill_panels, line, zeroed_lines
from medoidal._distances.metrics.vectors import check_magnitude
from medoidal._distances.ragged import Ragged
from medoidal._runtime import simd
from medoidal._runtime.arrays import Array, Floats, Indices, read_only
from medoidal._runtime.jit import helper, inlined, kernel
from medoidal._runtime.simd import WIDTH, SimdVector

# What is summed over the columns. JACCARD needs no values, only their keys.
_ROOT_OF_SQUARES, _SQUARES, _UNEQUAL, _ABSOLUTES, TANIMOTO, JACCARD = range(6)

_CANCELLED = 1e-6  # A distance under this share of the rows' sizes has lost too many digits.
_STAGING_COST = 50  # Sixteen rows' entries are each written three times, at scattered places.
_MOST_LISTED_KEYS = 2**20 + 2  # scikit-learn's hashed text fits. Beyond it, keys are hashed.

_Arrays = tuple[Indices, Array, Floats, Floats]  # Bounds, keys, values and sizes.
_State = tuple[int, float, Array]  # The fold, the scale, and a directory of all keys if few.


@dataclass(frozen=True)
class Entries:
    """Each item's ascending positive keys, their values unless it is a set, and its size."""

    rows: Ragged
    sizes: Floats
    all_ones: bool = False  # Whether the values are known to be 1, so that the keys say it all.

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, indices: Indices) -> "Entries":
        return Entries(self.rows[indices], self.sizes[indices], self.all_ones)

    def detached(self) -> Self:
        """A copy that holds these items and nothing else."""
        return replace(self, rows=self.rows.detached())

    def copy_keys(self) -> Iterable[Hashable]:
        """As `Metric.copy_keys`."""
        return self.rows.copy_keys()

    def for_kernel(self) -> _Arrays:
        """The arrays, as the kernel takes them."""
        bounds, keys, *values = self.rows.for_kernel()
        return bounds, keys, values[0] if values else read_only(np.empty(0)), read_only(self.sizes)


class KeyedMetric(Metric):
    """A distance between items that are prepared as `Entries`."""

    triangle_power: float = 1
    fold: int
    scale = 1.0
    n_keys = 2**63
    tabular = False

    def fill(self, left: Entries, right: Entries, tiles: Tiles, out: Floats) -> None:
        directory = np.zeros(self.n_keys if self.n_keys <= _MOST_LISTED_KEYS else 0, np.uint32)
        are_sets = self.fold == TANIMOTO and left.all_ones and right.all_ones
        state = JACCARD if are_sets else self.fold, self.scale, directory
        _fill_keyed(left.for_kernel(), right.for_kernel(), tuple(tiles), out, state)

    def radius_filter(self, left: Entries, right: Entries, radius: float) -> Filter | None:
        def probes(rows: Indices) -> Probes:
            own = left[rows].detached()
            keys, *values = own.rows.arrays
            masses = np.empty(len(keys))
            _measure_entries(values[0] if values else np.ones(len(keys)), self.fold, masses)
            return Probes(own.rows.with_values(masses), self._least_shared(own.sizes, radius))

        return shared_keys_filter(right.rows, probes)

    def _least_shared(self, sizes: Floats, radius: float) -> Floats:
        """How much of a row's size lies on keys that a near row has too. The rest is distance."""
        if self.fold >= TANIMOTO:
            return sizes * (1 - radius)
        return sizes - (radius * radius if self.fold == _ROOT_OF_SQUARES else radius / self.scale)

    def nanoseconds(self, items: Entries) -> float:
        return 2 + items.rows.mean_length / (14 if self.n_keys <= _MOST_LISTED_KEYS else 3)

    def _measured(self, rows: Ragged) -> Entries:
        """Rows of keys and values, with their sizes."""
        values, sizes = rows.arrays[1], np.empty(len(rows))
        _measure(rows.bounds, values, self.fold, sizes)
        return Entries(rows, sizes, self.fold == TANIMOTO and bool((values == 1).all()))


class KeyedCosine(KeyedMetric):
    """One minus the cosine, between items that are prepared with a length of 1."""

    triangle_power = 0.5
    fold = _SQUARES
    scale = 0.5  # Half the squared distance is accurate for small angles, unlike 1 - a.b

    def _least_shared(self, sizes: Floats, radius: float) -> Floats:
        return sizes * max(1 - radius, 0) ** 2


class SparseMetric(KeyedMetric):
    """A distance between the rows of a SciPy sparse matrix."""

    takes = ("sparse",)
    column_kinds = frozenset()
    tabular = True

    def fit(self, X: Any) -> Entries:
        self.set_width(X.shape[-1])
        return self.prepare(X)

    def set_width(self, n_features: int) -> Self:
        """Expect rows of this many columns."""
        self.n_features = n_features
        self.n_keys = n_features + 2  # Keys start at 1, and cosine adds an axis.
        return self

    def prepare(self, X: Any) -> Entries:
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
        return self._measured(Ragged.from_lengths(np.diff(matrix.indptr), keys, matrix.data))

    def _embed(self, matrix: csr_array) -> csr_array:
        return matrix


class SparseEuclidean(SparseMetric):
    """The straight-line distance."""

    name = "euclidean"
    fold = _ROOT_OF_SQUARES


class SparseSquaredEuclidean(SparseMetric):
    """The sum of squared differences."""

    name = "sqeuclidean"
    triangle_power = 0.5
    fold = _SQUARES


class SparseManhattan(SparseMetric):
    """The sum of absolute differences."""

    name = "manhattan"
    fold = _ABSOLUTES


class SparseJaccard(SparseMetric):
    """Of the columns where either row is not zero, the share where just one is."""

    name = "jaccard"
    fold = JACCARD


class SparseTanimoto(SparseMetric):
    """One minus the sum of the lesser counts over the sum of the greater."""

    name = "tanimoto"
    fold = TANIMOTO

    def _embed(self, matrix: csr_array) -> csr_array:
        if matrix.data.min(initial=0) < 0:
            row, column = (axis[matrix.data.argmin()] for axis in matrix.tocoo().coords)
            raise ValueError(
                f"Negative values in data: tanimoto takes bits or counts, and row {row}, column "
                f'{column} holds {matrix.data.min():g}. metric="jaccard" takes any number but 0 as '
                "present."
            )
        return matrix


class SparseHamming(SparseMetric):
    """The share of columns that differ."""

    name = "hamming"
    fold = _UNEQUAL

    def fit(self, X: Any) -> Entries:
        items = super().fit(X)
        self.scale = 1 / self.n_features
        return items


class SparseCosine(KeyedCosine, SparseMetric):
    """One minus the cosine. A row of zeros is at 0 from its like and at 1 from all other rows."""

    name = "cosine"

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
    return abs(value) if fold in (_ABSOLUTES, TANIMOTO) else np.float64(value != 0)


@kernel
def _measure_entries(values: Floats, fold: int, sizes: Floats) -> None:
    for entry in range(len(sizes)):
        sizes[entry] = _size(values[entry], fold)


@kernel
def _measure(bounds: Indices, values: Floats, fold: int, sizes: Floats) -> None:
    for item in range(len(sizes)):
        sizes[item] = 0
        for entry in range(bounds[item, 0], bounds[item, 1]):
            sizes[item] += _size(values[entry], fold)


@inlined
def _overlap(own: float, others: SimdVector, fold: int) -> SimdVector:
    """`_size(own) + _size(other) - _size(own - other)`, which is 0 where the other is."""
    if fold == JACCARD:
        return others + others
    if fold <= _SQUARES:
        return others * (own + own)
    if fold != _UNEQUAL:
        return (abs(others) + abs(own)) - abs(others - own)
    return simd.if_less(0.0, abs(others), simd.if_less(0.0, abs(others - own), 1.0, 2.0), 0.0)


@inlined
def _slot(slots: Array, key: int) -> int:
    return find_slot(slots, key) if len(slots) > 0 else np.uint64(key)  # type: ignore[return-value]


@helper
def _stage(entries: _Arrays, indices: Indices, state: _State) -> tuple[Any, ...]:
    """A line of sixteen values for each key, and a directory from keys' slots to those lines.

    Line 0 is zeros. A directory with a slot for every key is too long to clear for each panel, so
    its line numbers run on from `base`, and the older ones lead to line 0.
    """
    bounds, keys, values, item_sizes = entries
    fold, _, directory = state
    n_entries, n_slots = 0, 0
    for index in indices:
        n_entries += bounds[index, 1] - bounds[index, 0]
    if len(directory) == 0:
        n_slots = 2
        while n_slots <= 4 * n_entries:
            n_slots *= 2
        directory = np.zeros(n_slots, np.uint32)
    slots, base = np.zeros(n_slots, np.int64), np.intp(directory[0])

    # Each entry offers a line to its key, and the last offer stands. Asking whether the key has one
    # already would make each entry wait for the one before.
    number = base
    for index in indices:
        for entry in range(np.uintp(bounds[index, 0]), np.uintp(bounds[index, 1])):
            slot, number = _slot(slots, keys[entry]), number + 1
            directory[slot] = number
            if n_slots > 0:
                slots[slot] = keys[entry]
    if n_slots == 0:
        directory[0] = number  # No key is 0.

    lines, sizes = zeroed_lines(n_entries + 1, values), np.zeros(WIDTH)
    for lane, index in enumerate(indices):
        sizes[lane] = item_sizes[index]
        for entry in range(np.uintp(bounds[index, 0]), np.uintp(bounds[index, 1])):
            number = directory[_slot(slots, keys[entry])] - base
            lines[np.uintp(number * WIDTH + lane)] = 1.0 if fold == JACCARD else values[entry]
    return slots, directory, base, lines, sizes


@helper
def _merged_sum(left: _Arrays, row: int, right: _Arrays, column: int, fold: int) -> float:
    """The sum over the differences themselves: slow, but accurate for the closest pairs."""
    left_bounds, left_keys, left_values, _ = left
    right_bounds, right_keys, right_values, _ = right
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
def _finish(total: SimdVector, state: _State) -> SimdVector:
    fold, scale, _ = state
    return simd.sqrt(total) if fold == _ROOT_OF_SQUARES else total * scale


@inlined
def _keyed(entries: _Arrays, index: int, panel: tuple[Any, ...], state: _State) -> SimdVector:
    """The distances, with -1 for those that have lost too many digits."""
    bounds, keys, values, item_sizes = entries
    slots, directory, base, lines, sizes = panel
    fold = state[0]
    both, overlap = line(sizes, 0) + item_sizes[index], simd.filled(lines, 0)
    for entry in range(np.uintp(bounds[index, 0]), np.uintp(bounds[index, 1])):
        value = 1.0 if fold == JACCARD else values[entry]
        others = line(lines, max(directory[_slot(slots, keys[entry])] - base, 0))
        overlap = overlap + _overlap(value, others, fold)
    total = both - overlap
    if fold >= TANIMOTO:  # The overlap is twice the sum of the minima.
        return simd.maximum(total, 0.0) / simd.maximum(both - overlap * 0.5, 1e-300)
    return simd.if_less(total, both * _CANCELLED, -1.0, _finish(total, state))


@kernel
def _fill_keyed(left: _Arrays, right: _Arrays, tiles: Any, out: Floats, state: Any) -> None:
    fill_panels(_stage, _STAGING_COST, _keyed, left, right, tiles, out, state)
    # Inside `_keyed`, this rare branch would make Numba count references in every call.
    rows, columns, spans = tiles
    for span in range(len(spans)):
        position = spans[span, 4]
        for row in rows[spans[span, 0] : spans[span, 1]]:
            for column in columns[spans[span, 2] : spans[span, 3]]:
                if out[position] < 0:
                    total = _merged_sum(left, row, right, column, state[0])
                    simd.store(out, position, 1, _finish(simd.filled(out, total), state))
                position += 1
