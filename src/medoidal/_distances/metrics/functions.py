"""The user's own distance: a function of two items, of two batches, or compiled by Numba."""

from collections.abc import Callable, Hashable, Iterable
from copy import copy
from dataclasses import dataclass, replace
from functools import cache, partial
from inspect import signature
from typing import Any, Self

import numba
import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array

from medoidal._data.items import count_rows, take_rows
from medoidal._data.missing import unmasked
from medoidal._distances.base import Metric, each_tile, fill_pairs, tile_pairs
from medoidal._distances.blocks import Tiles
from medoidal._distances.hashing import item_keys
from medoidal._distances.inputs import (
    as_frame,
    check_feature_count,
    data_kind,
    is_number_array,
    is_numeric,
    item_list,
)
from medoidal._distances.pair_cache import PairCache
from medoidal._runtime.arrays import Array, Floats, Indices, read_only
from medoidal._runtime.jit import inlined

_ROUNDING = 1e-6  # A result this far below zero counts as zero, as float32's `1 - a @ a` needs.
_SELF_SHARE = 1e-2  # An item this far from itself, next to its distance from others, is no error.
_PROBED_PAIRS = 64  # Enough for a typical distance, and few calls beside those of a fit.


@dataclass(frozen=True)
class NumberedItems:
    """Items, with their row numbers in the user's data. Those of one fit share a cache."""

    values: Any
    numbers: Indices
    cache: PairCache | None = None

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, indices: Indices) -> Self:
        return replace(self, values=take_rows(self.values, indices), numbers=self.numbers[indices])

    def detached(self) -> Self:
        """The same without the cache. A row is a view, which would keep its whole array alive."""
        values = self.values
        if isinstance(values, np.ndarray) and values.dtype == object and values.ndim == 1:
            rows = (copy(item) if isinstance(item, np.ndarray) else item for item in values)
            values = np.fromiter(rows, object, len(values))
        return replace(self, values=values, cache=None)

    def copy_keys(self) -> Iterable[Hashable]:
        """As `Metric.copy_keys`. The rows of a frame or a sparse matrix all count as different."""
        is_listed = isinstance(self.values, np.ndarray | list)
        return item_keys(self.values) if is_listed else range(len(self))


class FunctionMetric(Metric):
    """A distance that somebody else's code computes, and that is therefore checked."""

    n_features: int | None = None

    def __init__(
        self, function: Callable[..., Any], options: dict[str, Any], symmetric: bool = False
    ) -> None:
        self.function, self.options, self.symmetric = function, options, symmetric

    def fit(self, X: Any) -> NumberedItems:
        self.n_features = None
        items = self.prepare_for_search(X)
        self.tabular = len(getattr(X, "shape", ())) == 2
        self.n_features = X.shape[1] if self.tabular else None
        self._refuse_similarity(items)
        return items

    def prepare(self, X: Any) -> NumberedItems:
        if self.n_features is not None and data_kind(X) != "records":
            if len(shape := np.shape(X)) != 2:
                raise ValueError(f"Expected a table, not shape {shape}. Reshape your data.")
            check_feature_count(self.n_features, shape[1])
        values = self._convert(_numeric_table(X))
        return NumberedItems(values, np.arange(count_rows(values)))

    def prepare_for_search(self, X: Any) -> NumberedItems:
        return replace(self.prepare(X), cache=PairCache())

    def _convert(self, X: Any) -> Any:
        return X

    def _refuse_similarity(self, items: NumberedItems) -> None:
        count = min(len(items), _PROBED_PAIRS)
        rows = np.arange(count) * len(items) // count
        columns = np.roll(rows, max(count // 2 - 1, 1))
        distinct = np.unique(self._paired(items, rows, columns))
        usual = distinct[len(distinct) // 2]  # The largest could stand for "unreachable".
        to_itself = self._paired(replace(items, cache=None), rows[:1], rows[:1])[0]
        if to_itself > _SELF_SHARE * usual + _ROUNDING and count > 1:
            raise ValueError(
                f"The metric gives {to_itself:g} from item 0 to itself, where a distance is 0. "
                "Convert similarities to distances first."
            )

    def _paired(self, items: NumberedItems, rows: Indices, columns: Indices) -> Floats:
        """The distance from each row to the column in the same position."""
        positions, distances = np.arange(len(rows)), np.empty(len(rows))
        spans = np.column_stack([positions, positions + 1, positions, positions + 1, positions])
        self.fill(items, items, Tiles(rows, columns, spans), distances)
        return distances


def check_results(left: NumberedItems, right: NumberedItems, tiles: Tiles, out: Floats) -> None:
    """Refuse results that are no distances, with the pair that gave the first."""
    lowest = out.min()
    if not (lowest >= -_ROUNDING and out.max() < np.inf):
        position = ((out >= -_ROUNDING) & (out < np.inf)).argmin()
        row, column = (indices[position : position + 1] for indices in tile_pairs(tiles))
        raise ValueError(
            f"The metric gave {out[position]:g} from {_describe(left[row])} to "
            f"{_describe(right[column])}. A distance must be finite and not negative."
        )
    if lowest < 0:
        np.maximum(out, 0, out=out)


def _describe(item: NumberedItems) -> str:
    value = item.values[0] if isinstance(item.values, list | np.ndarray) else item.values
    text = " ".join(repr(value).split())
    return f"item {item.numbers[0]} ({text if len(text) <= 60 else text[:57] + '...'})"


def _numeric_table(X: Any) -> Any:
    """A frame of numbers as an array, and sparse rows as CSR. Other data comes back as it is."""
    if issparse(X):
        return X.tocsr()
    frame = as_frame(X := unmasked(X))
    if frame is not None and is_numeric(frame):
        X = check_array(X, ensure_all_finite=False)
    if is_number_array(X) and X.ndim > 1:
        if X.size == 0:
            raise ValueError(
                f"X holds no items, or they have 0 feature(s): its shape is {X.shape}."
            )
        # In a narrow or unsigned type, a difference would silently wrap around.
        fits_int64 = X.dtype.kind in "iu" and X.max() < 2**63
        return read_only(np.ascontiguousarray(X, np.int64 if fits_int64 else None))
    return X


class PairFunction(FunctionMetric):
    """A Python function of two items. A fit calls it at most once for each ordered pair."""

    threaded = False

    def _convert(self, X: Any) -> Array:
        if issparse(X):
            items = [X[row : row + 1] for row in range(X.shape[0])]
        else:
            frame = as_frame(X)
            items = item_list(X if frame is None else frame.rows(named=True))
        return np.fromiter(items, object, len(items))

    def fill(self, left: NumberedItems, right: NumberedItems, tiles: Tiles, out: Floats) -> None:
        rows, columns = tile_pairs(tiles)
        if left.cache is None or left.cache is not right.cache:
            out[:] = self._call(left.values[rows], right.values[columns])
        else:
            sources, targets = left.numbers[rows], right.numbers[columns]
            # Turning pairs round before the call keeps each entry true to its key's direction.
            turned = (sources > targets) & self.symmetric
            sources, targets = np.where(turned, [targets, sources], [sources, targets])
            known, places, is_new = left.cache.claim((sources.astype(np.int64) << 32) + targets + 1)
            new = np.flatnonzero(is_new & (sources != targets))
            pairs = np.array([left.values[rows[new]], right.values[columns[new]]])
            known[places[new]] = self._call(*np.where(turned[new], pairs[::-1], pairs))
            out[:] = known[places]
        check_results(left, right, tiles, out)

    def _call(self, lefts: Array, rights: Array) -> Floats:
        function = partial(self.function, **self.options) if self.options else self.function
        results = list(map(function, lefts.tolist(), rights.tolist()))
        try:
            return np.array(results, np.float64).reshape(len(results))
        except (TypeError, ValueError):
            raise TypeError(
                f"The metric must return one number for two items, not {results[0]!r}. For a "
                'function of two batches, pass metric_params={"batched": True}.'
            ) from None

    def nanoseconds(self, items: NumberedItems) -> float:
        return 3000.0


class BatchFunction(FunctionMetric):
    """A function from two batches of the user's items to the matrix of their distances."""

    threaded = False

    def _convert(self, X: Any) -> Any:
        is_table = issparse(X) or as_frame(X) is not None or getattr(X, "ndim", 1) > 1
        return X if is_table else item_list(X)

    def fill(self, left: NumberedItems, right: NumberedItems, tiles: Tiles, out: Floats) -> None:
        for rows, columns, block in each_tile(tiles, out):
            batches = take_rows(left.values, rows), take_rows(right.values, columns)
            matrix = np.asarray(self.function(*batches, **self.options))
            if matrix.shape != block.shape:
                raise ValueError(
                    f"For batches of {len(rows)} and {len(columns)} items the metric must return "
                    f"shape {block.shape}, not {matrix.shape}."
                )
            block[:] = matrix
            if left.cache is not None and left.cache is right.cache:
                block[left.numbers[rows, None] == right.numbers[columns]] = 0
        check_results(left, right, tiles, out)

    def nanoseconds(self, items: NumberedItems) -> float:
        return 50.0


class CompiledFunction(FunctionMetric):
    """A Numba function of two rows of an array, called from a kernel."""

    def _convert(self, X: Any) -> Array:
        # A function that was compiled for stated types takes only writable arrays.
        return np.array(_numeric_table(np.asarray(X)), order="C")

    def fill(self, left: NumberedItems, right: NumberedItems, tiles: Tiles, out: Floats) -> None:
        arguments = signature(self.function).bind(None, None, **self.options)
        arguments.apply_defaults()
        fill = _kernel_for(self.function)
        fill(left.values, right.values, tuple(tiles), out, arguments.args[2:])
        check_results(left, right, tiles, out)

    def nanoseconds(self, items: NumberedItems) -> float:
        return 10.0 + items.values[0].size


@cache
def _kernel_for(function: Callable[..., float]) -> Callable[..., None]:
    """A kernel around the user's function. It cannot be cached on disk."""

    @inlined
    def distance(left: Array, row: int, right: Array, column: int, extra: Any) -> float:
        return function(left[row], right[column], *extra)

    @numba.njit(nogil=True)
    def fill(left: Array, right: Array, tiles: Any, out: Floats, extra: Any) -> None:
        fill_pairs(distance, left, right, tiles, out, extra)

    return fill


def function_metric(function: Callable[..., Any], params: dict[str, Any], X: Any) -> Metric:
    """The metric for a user's function. Parameters other than ours are passed on to it."""
    symmetric = bool(params.pop("symmetric", False))
    if params.pop("batched", False):
        return BatchFunction(function, params, symmetric)
    if numba.extending.is_jitted(function) and is_number_array(_numeric_table(X)):
        return CompiledFunction(function, params, symmetric)
    return PairFunction(function, params, symmetric)
