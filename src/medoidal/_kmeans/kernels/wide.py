"""Dense rows of many columns."""

from functools import partial

import numpy as np

from medoidal._distances.kernels.row_tiles import aligned
from medoidal._kmeans.kernels.blocks import in_blocks
from medoidal._kmeans.kernels.dense import MEMORY_WORK, DensePart
from medoidal._kmeans.kernels.elkan import Elkan
from medoidal._kmeans.kernels.int16_filter import Int16Centres, int16_centres
from medoidal._kmeans.kernels.narrow import LocalHamerly, scan_once
from medoidal._kmeans.kernels.part import Assignment
from medoidal._kmeans.kernels.wide_tiles import (
    HEIGHT,
    copy_row,
    measure_tile,
    nearest_in_line,
    padded,
    rank_tile,
)
from medoidal._runtime import simd
from medoidal._runtime.arrays import Array, Floats
from medoidal._runtime.jit import kernel
from medoidal._runtime.scratch import simd_padded
from medoidal._runtime.simd import WIDTH

# Here each distance ends in a sum across lanes, and each row in a list of rivals. On short rows
# with few centres the narrow kernels are faster: up to 256 centres of 64 features, or 64 of 128.
_NARROW_LIMIT, _LONGEST_TRANSPOSED = 2**20, 128


class WidePart(DensePart):
    """Rows that are long enough to fill a SIMD vector."""

    def squares(self, centres: Floats, root: bool = False) -> Floats:
        out = np.empty((self.n_rows, len(centres)), self.dtype)
        panel = padded(centres)

        def fill_block(start: int, stop: int) -> None:
            _fill(self.values, panel, start, out[start:stop])
            if root:
                np.sqrt(out[start:stop], out=out[start:stop])

        in_blocks(fill_block, self.n_rows, self.values.size * (len(centres) + MEMORY_WORK))
        return out

    def nearest(self, centres: Floats) -> Array:
        if self._narrow_is_faster(len(centres)):
            return scan_once(self, centres).labels
        labels, errors = np.empty(self.n_rows, np.int32), np.empty(self.n_rows, self.dtype)
        task = self.values, padded(centres), int16_centres(centres, self.n_rows), labels, errors
        work = self.values.size * (len(centres) + MEMORY_WORK)
        in_blocks(partial(_label, *task), self.n_rows, work)
        self.errors = errors
        return labels

    def bounded(self, n_clusters: int) -> Assignment:
        if self._narrow_is_faster(n_clusters):
            return LocalHamerly(self, n_clusters)
        is_tiny = self.values.size * n_clusters < 2**17  # Bounds cost more than they save.
        return (Assignment if is_tiny else Elkan)(self, n_clusters)

    def _narrow_is_faster(self, n_centres: int) -> bool:
        """The number of rows has no say, so that `predict` rounds as the fit did."""
        is_short = self.n_features <= _LONGEST_TRANSPOSED
        return is_short and n_centres * self.n_features**2 <= _NARROW_LIMIT


@kernel
def _fill(rows: Floats, panel: Floats, start: int, out: Floats) -> None:
    n_rows, n_centres = out.shape
    stride, pitch = simd_padded(rows.shape[1]), len(panel) // simd_padded(rows.shape[1])
    tile, squares = aligned(HEIGHT * stride, panel, 0.0), aligned(HEIGHT * pitch, panel, 0.0)
    for first in range(0, n_rows, HEIGHT):
        size = min(HEIGHT, n_rows - first)
        for slot in range(size):
            copy_row(rows, start + first + slot, tile, slot * stride)
        measure_tile(tile, size, panel, squares, rows, start + first + size)
        for slot in range(size):
            for centre in range(0, n_centres, WIDTH):
                left = n_centres - centre
                values = simd.load(squares, slot * pitch + centre, left)
                simd.store(out, (first + slot) * n_centres + centre, left, values)


@kernel
def _label(
    rows: Floats,
    panel: Floats,
    rounded: Int16Centres | None,
    labels: Array,
    errors: Floats,
    start: int,
    stop: int,
) -> None:
    stride = simd_padded(rows.shape[1])
    pitch = simd_padded(len(panel) // stride)
    tile, squares = aligned(HEIGHT * stride, panel, 0.0), aligned(HEIGHT * pitch, panel, np.inf)
    for first in range(start, stop, HEIGHT):
        size = min(HEIGHT, stop - first)
        for slot in range(size):
            copy_row(rows, first + slot, tile, slot * stride)
        rank_tile(tile, size, panel, rounded, squares, rows, first + size)
        for slot in range(size):
            labels[first + slot], errors[first + slot] = nearest_in_line(squares, slot * pitch)
