"""The kernel for distances that fold the differences between two dense rows.

Every distance is summed from the differences themselves. That runs as fast as the matrix product
which other libraries use, and unlike it stays accurate far from the origin and gives d(x, x) = 0.
"""

from typing import Any

from medoidal._distances.kernels.row_tiles import transpose_rows
from medoidal._runtime import simd
from medoidal._runtime.arrays import Floats
from medoidal._runtime.jit import inlined, kernel
from medoidal._runtime.scratch import aligned_empty, simd_padded
from medoidal._runtime.simd import WIDTH, SimdVector
from medoidal._runtime.simd.prefetch import prefetch

# How the kernel folds the differences of a pair into its distance.
ROOT_OF_SQUARES, SQUARES, HALF_SQUARES, ABSOLUTES, LARGEST = range(5)

_ROWS_AHEAD = 16  # A cluster's rows lie far apart, so each is a cache miss.
_PANEL_CELLS = 2**16  # Transposed columns stay in the processor's second-level cache.


@inlined
def _fold_in(total: SimdVector, difference: SimdVector, fold: int) -> SimdVector:
    if fold == ABSOLUTES:
        return total + abs(difference)
    if fold == LARGEST:
        return simd.maximum(total, abs(difference))
    return total + difference * difference


@inlined
def _finish(total: SimdVector, fold: int) -> SimdVector:
    if fold == ROOT_OF_SQUARES:
        return simd.sqrt(total)
    return total * 0.5 if fold == HALF_SQUARES else total


@kernel
def fill_folded(left: Floats, right: Floats, tiles: Any, out: Floats, fold: int) -> None:
    """Work on 4 rows by 16 columns at a time: four independent sums keep the processor busy."""
    rows, columns, spans = tiles
    n_features = left.shape[1]
    n_chunks = min(max(_PANEL_CELLS // (n_features * WIDTH), 1), 16)
    depth = simd_padded(n_features)
    panel = aligned_empty(n_chunks * depth * WIDTH, out)
    for span in range(len(spans)):
        row_start, row_stop = spans[span, 0], spans[span, 1]
        column_start, column_stop = spans[span, 2], spans[span, 3]
        stride, last = column_stop - column_start, row_stop - 1
        for first in range(column_start, column_stop, n_chunks * WIDTH):
            width = min(n_chunks * WIDTH, column_stop - first)
            for offset in range(0, width, WIDTH):
                count = min(WIDTH, width - offset)
                transpose_rows(right, columns, first + offset, count, panel, offset * depth, WIDTH)
            corner = spans[span, 4] + first - column_start - row_start * stride
            for a in range(row_start, row_stop, 4):
                # Past the end the last row repeats, which rewrites the same values.
                b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
                for ahead in range(a + _ROWS_AHEAD, min(a + _ROWS_AHEAD + 4, row_stop)):
                    prefetch(left, rows[ahead] * n_features)
                    prefetch(left, rows[ahead] * n_features + min(n_features, WIDTH) - 1)
                row_a, row_b, row_c, row_d = rows[a], rows[b], rows[c], rows[d]
                for offset in range(0, width, WIDTH):
                    sum_a = sum_b = sum_c = sum_d = simd.filled(out, 0)
                    for feature in range(n_features):
                        values = simd.load(panel, offset * depth + feature * WIDTH, WIDTH)
                        sum_a = _fold_in(sum_a, values - left[row_a, feature], fold)
                        sum_b = _fold_in(sum_b, values - left[row_b, feature], fold)
                        sum_c = _fold_in(sum_c, values - left[row_c, feature], fold)
                        sum_d = _fold_in(sum_d, values - left[row_d, feature], fold)
                    at, count = corner + offset, width - offset
                    simd.store(out, at + a * stride, count, _finish(sum_a, fold))
                    simd.store(out, at + b * stride, count, _finish(sum_b, fold))
                    simd.store(out, at + c * stride, count, _finish(sum_c, fold))
                    simd.store(out, at + d * stride, count, _finish(sum_d, fold))
