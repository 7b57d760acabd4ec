"""Kernels that measure one item against sixteen others at once."""

from collections.abc import Callable
from typing import Any

import numpy as np

from medoidal._distances.base import Items
from medoidal._distances.blocks import Tiles
from medoidal._runtime import simd
from medoidal._runtime.arrays import Array, Floats, Indices
from medoidal._runtime.jit import helper, inlined, template
from medoidal._runtime.scratch import aligned_empty
from medoidal._runtime.simd import WIDTH, SimdVector
from medoidal._runtime.simd.prefetch import prefetch

_SCATTER_COST = 1.15  # Of writing results down a column, relative to along a row.
_TRANSPOSE_COST = 8  # Sixteen rows, copied cell by cell, cost as much as so many streamed ones.


@inlined
def _cost(n_staged: int, n_streamed: int, staging_cost: int) -> int:
    return (n_staged + WIDTH - 1) // WIDTH * (n_streamed + staging_cost)


@template
def fill_panels(
    stage: Callable[..., Any],
    staging_cost: int,
    distances: Callable[..., SimdVector],
    left: Items,
    right: Items,
    tiles: Tiles,
    out: Floats,
    state: Any,
) -> None:
    """The body of a `fill` kernel for a distance that is symmetric to the last bit.

    `stage(items, indices, state)` lays up to sixteen items out as a panel, at the cost of about
    `staging_cost` calls of `distances(items, index, panel, state)`. Each tile stages its rows or
    its columns, whichever is less work.
    """
    rows, columns, spans = tiles
    scattered = np.empty(WIDTH, out.dtype)
    for span in range(len(spans)):
        streamed = rows[spans[span, 0] : spans[span, 1]]
        staged = columns[spans[span, 2] : spans[span, 3]]
        streamed_items, staged_items, step, lane_step = left, right, len(staged), 1
        swapped_cost = _SCATTER_COST * _cost(len(streamed), len(staged), staging_cost)
        if swapped_cost < _cost(len(staged), len(streamed), staging_cost):
            streamed_items, staged_items, step, lane_step = right, left, 1, len(staged)
            streamed, staged = staged, streamed
        for first in range(0, len(staged), WIDTH):
            count = min(WIDTH, len(staged) - first)
            panel = stage(staged_items, staged[first : first + count], state)
            corner = spans[span, 4] + first * lane_step
            for position in range(len(streamed)):
                values = distances(streamed_items, streamed[position], panel, state)
                at = corner + position * step
                if lane_step == 1:
                    simd.store(out, at, count, values)
                else:
                    simd.store(scattered, 0, WIDTH, values)
                    for lane in range(count):
                        out[at + lane * lane_step] = scattered[lane]


@helper
def _transposed(table: Array, indices: Indices, state: Any) -> Array:
    panel = zeroed_lines(table.shape[1], table)
    for lane in range(WIDTH):
        row = indices[min(lane, len(indices) - 1)]
        for feature in range(table.shape[1]):
            panel[np.uintp(feature * WIDTH + lane)] = table[row, feature]
    return panel


@template
def fill_table_panels(
    distances: Callable[..., SimdVector],
    left: Array,
    right: Array,
    tiles: Tiles,
    out: Floats,
    state: Any,
) -> None:
    """`fill_panels` for items that are rows of a table. Line i of a panel is their feature i."""
    rows, _, spans = tiles
    for row in rows[spans[0, 0] : spans[-1, 1]]:  # A cluster's rows lie far apart in memory.
        prefetch(left, row * left.shape[1])
        prefetch(left, row * left.shape[1] + min(left.shape[1], 8) - 1)
    fill_panels(_transposed, _TRANSPOSE_COST, distances, left, right, tiles, out, state)


@helper
def zeroed_lines(count: int, like: Array) -> Array:
    """Runs of sixteen zeros, placed so that no load straddles two of the cache's lines."""
    lines = aligned_empty(count * WIDTH, like)
    lines[:] = 0
    return lines


@inlined
def line(panel: Array, number: int) -> SimdVector:
    """One run of sixteen values from an array of such runs."""
    return simd.load(panel, number * WIDTH, WIDTH)


@inlined
def set_line(panel: Array, number: int, values: SimdVector) -> None:
    """Overwrite one run of sixteen values."""
    simd.store(panel, number * WIDTH, WIDTH, values)
