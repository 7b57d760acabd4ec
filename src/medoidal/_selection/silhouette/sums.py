"""Weighted sums of distances from rows to groups of rows, a tile at a time."""

from typing import NamedTuple

import numpy as np

from medoidal._distances.blocks import Groups
from medoidal._distances.space import Space
from medoidal._runtime import simd
from medoidal._runtime.arrays import Floats, Indices, read_only
from medoidal._runtime.jit import kernel
from medoidal._runtime.passes import row_blocks
from medoidal._runtime.simd import WIDTH

_TILE_SIDE = 512  # A square tile of float32 takes 1 MB, and so is summed from the cache.
_TILE_NANOSECONDS = 9e5  # Short tasks keep the threads even, and Ctrl-C prompt, on a slow metric.
_BLOCK_SUMS = 2**20  # 8 MB of sums for each block of rows, however many groups there are.


class WeightedGroups(NamedTuple):
    """The rows that distances are measured to, in groups. `weights` lines up with the members."""

    groups: Groups
    weights: Floats

    def after(self, start: int) -> "WeightedGroups":
        """The members from this position on, in the same groups."""
        members, starts = self.groups
        return WeightedGroups(
            Groups(members[start:], np.maximum(starts - start, 0)), self.weights[start:]
        )


def sum_blocks(n_rows: int, n_groups: int) -> list[slice]:
    """Blocks of rows whose sums to every group take little memory."""
    return row_blocks(n_rows, min(_TILE_SIDE, max(_BLOCK_SUMS // n_groups, WIDTH)))


def group_sums(
    space: Space,
    rows: Indices,
    references: WeightedGroups,
    transposed: tuple[Floats, Floats] | None = None,
) -> Floats:
    """Each row's weighted sum of distances to each group of references.

    `transposed` is the rows' weights, and an array that gains each reference's sum from them.
    """
    (members, starts), weights = references
    row_weights, column_sums = transposed or (np.empty(0), np.empty(0))

    def add_tile(tile: slice) -> tuple[int, Floats]:
        first = int(np.searchsorted(starts, tile.start, side="right")) - 1
        stop = int(np.searchsorted(starts, tile.stop))
        runs = starts[first : stop + 1].clip(tile.start, tile.stop) - tile.start
        sums = np.empty((len(rows), stop - first))
        values = read_only(space.matrix(rows, members[tile]))
        _sum_tile(values, runs, weights[tile], sums, row_weights, column_sums[tile])
        return first, sums

    total = np.zeros((len(rows), len(starts) - 1))
    # Kernels rearrange a tile's columns once for all its rows, so tiles are tall and narrow.
    pairs = min(_TILE_NANOSECONDS / space.nanoseconds, _TILE_SIDE**2)
    width = max(int(pairs) // len(rows) // WIDTH, 1) * WIDTH
    tiles = [slice(at, min(at + width, len(members))) for at in range(0, len(members), width)]
    for first, sums in space.run(add_tile, tiles):
        total[:, first : first + sums.shape[1]] += sums
    return total


@kernel
def _sum_tile(
    values: Floats,
    runs: Indices,
    weights: Floats,
    sums: Floats,
    row_weights: Floats,
    column_sums: Floats,
) -> None:
    """Sum each row's runs of columns and, if there are row weights, each column too."""
    n_rows, n_columns = values.shape
    for row in range(n_rows):
        for run in range(len(runs) - 1):
            total = simd.filled(sums, 0)
            for column in range(runs[run], runs[run + 1], WIDTH):
                count = runs[run + 1] - column
                cells = simd.widen(simd.load(values, row * n_columns + column, count))
                total = total + cells * simd.load(weights, column, count)
            sums[row, run] = simd.total(total)
        if len(row_weights):
            weight = row_weights[row]
            for column in range(n_columns):
                column_sums[column] += weight * values[row, column]
