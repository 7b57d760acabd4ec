"""Rows whose partitions are parts: making them, measuring their spread, and sampling them."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
from scipy import sparse

from medoidal._data.items import join_rows
from medoidal._data.rows import MemoryRows, Rows, Statistics
from medoidal._data.sampling import draw_by_importance
from medoidal._distances.kernels.narrow_rows import WIDEST_NARROW
from medoidal._kmeans.kernels.narrow import NarrowPart
from medoidal._kmeans.kernels.part import Part
from medoidal._kmeans.kernels.sparse import SparsePart
from medoidal._kmeans.kernels.wide import WidePart
from medoidal._runtime.arrays import Floats
from medoidal._runtime.jit import kernel
from medoidal._runtime.progress import Meter
from medoidal._runtime.seeds import seed_from

_SAMPLE_BYTES = 2**27  # A sample and the bounds on it stay within a few hundred MB.
_FIRST_ROW = np.zeros(1, np.intp)


def as_part(values: Any, weights: Floats) -> Part:
    """The kind of part that is fastest for these checked values."""
    if sparse.issparse(values):
        return SparsePart(values, weights)
    return (NarrowPart if values.shape[1] <= WIDEST_NARROW else WidePart)(values, weights)


def held(values: Any, weights: Floats, meter: Meter) -> MemoryRows:
    """Checked values, as one part in memory."""
    return MemoryRows.of(as_part(values, weights), meter)


def transformed(rows: Rows, function: Callable[[Floats], Floats]) -> Rows:
    """The rows after a function that keeps their shape and dtype."""
    return rows.map(partial(_transformed, function))


def variance(rows: Rows, totals: Statistics | None = None) -> float:
    """The mean over the features of their weighted variance. Clusters' totals save a pass."""
    sums, mass = totals or rows.total(_grand_totals)
    mean = (sums.sum(axis=0, keepdims=True) / mass.sum()).astype(rows.head.dtype)
    return float(sum(rows.each(partial(_scatter, mean))) / mass.sum() / sums.shape[1])


def affordable(rows: Rows, size: int, n_clusters: int) -> int:
    """The size of a sample, lowered if so many rows would take too much memory."""
    return rows.affordable(size, n_clusters, _SAMPLE_BYTES)


def sampled(
    rows: Rows, size: int, rng: np.random.Generator, centres: Floats | None = None
) -> MemoryRows:
    """About `size` rows, weighted to stand for all.

    They are drawn by weight. Given centres, half are drawn by their squared distance from those,
    so that a small group far from every one is not missed.
    """
    if centres is not None:
        rows.meter.count(rows.n_rows * len(centres))
    return gathered(rows, partial(_draw_part, size, centres, seed_from(rng)))


def gathered(
    rows: Rows, pick: Callable[[Part], tuple[Any, Floats]] = attrgetter("values", "weights")
) -> MemoryRows:
    """Rows in a part of their own, for work that takes many passes. By default, all."""
    values, weights = zip(*rows.each(pick), strict=True)
    return held(join_rows(values), join_rows(weights), rows.meter)


def _transformed(function: Callable[[Floats], Floats], part: Part) -> Part:
    changed = as_part(function(part.values), part.weights)
    changed.first_row, changed.share = part.first_row, part.share
    return changed


def _grand_totals(part: Part) -> tuple[Floats, Floats]:
    return part.totals(np.zeros(part.n_rows, np.int32), part.weights, 1)


def _scatter(mean: Floats, part: Part) -> float:
    # The mean of a constant column can miss it by a rounding error, which counts if it is huge.
    centre = part.points(_FIRST_ROW)
    _move_unless_rounding(centre, mean)
    return part.measure(centre, np.zeros(part.n_rows, np.int32))


@kernel
def _move_unless_rounding(point: Floats, target: Floats) -> None:
    for feature in range(point.shape[1]):
        if abs(point[0, feature] - target[0, feature]) > 2.0**-50 * abs(point[0, feature]):
            point[0, feature] = target[0, feature]


def _draw_part(size: int, centres: Floats | None, seed: int, part: Part) -> tuple[Any, Floats]:
    quota, weight = size * part.share, float(part.weights.sum())
    error = 0.0 if centres is None else part.measure_nearest(centres)[1]
    by_error = quota / (2 * error) if error > 0 else 0.0
    by_weight = quota / (weight or np.inf) / (2 if error > 0 else 1)
    errors = part.errors if by_error else None
    offsets = np.random.default_rng([seed, part.first_row]).random(int(quota) + 2)
    picked, divisors = draw_by_importance(part.weights, by_weight, offsets, None, errors, by_error)
    return part.values[picked], part.weights[picked] / divisors
