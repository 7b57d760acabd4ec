"""Telling when a soft method's centres have fallen together.

In many dimensions all distances are alike, so every row pulls on every centre about equally. Two
centres then end far closer to each other than the means of the rows that each is nearest to.
"""

from functools import partial

import numpy as np

from medoidal._data.rows import Rows, Statistics
from medoidal._kmeans.kernels.part import Part
from medoidal._kmeans.lloyd import Clustering, label_part
from medoidal._runtime import simd
from medoidal._runtime.arrays import Floats
from medoidal._runtime.jit import inlined, kernel
from medoidal._runtime.simd import WIDTH

# Of the gap between their members' means. On real tables, centres that stay apart keep 0.6 of it
# or more, and those that merge keep under 0.01.
_LEAST_GAP = 1 / 3
_ROUNDING = 1e-12  # Of the total scatter.


def label_and_inspect(rows: Rows, centres: Floats, spread: float) -> tuple[Clustering, bool]:
    """The clustering that these centres give, and whether any of them have collapsed.

    `spread` is the features' mean variance.
    """
    centres = np.array(centres, rows.head.dtype, order="C")
    rows.meter.count(rows.n_rows * len(centres))
    sums, mass, error = rows.total(partial(_sum_nearest, centres))
    if mass.all():
        collapsed = _any_too_close(centres.astype(np.float64), sums / mass[:, None])
    else:  # With no error left, the cause is too few distinct rows.
        collapsed = error > _ROUNDING * spread * rows.head.n_features * mass.sum()
    return Clustering(centres, error, mass, 0).with_rows(rows), bool(collapsed)


def _sum_nearest(centres: Floats, part: Part) -> Statistics:
    error = label_part(part, centres)
    return *part.totals(part.assignment.labels, part.weights, len(centres)), error


@inlined
def _square_between(points: Floats, one: int, other: int) -> float:
    n_features = points.shape[1]
    squares = simd.filled(points, 0)
    for feature in range(0, n_features, WIDTH):
        left = n_features - feature
        values = simd.load(points, one * n_features + feature, left)
        gap = values - simd.load(points, other * n_features + feature, left)
        squares = squares + gap * gap
    return simd.total(squares)


@kernel
def _any_too_close(centres: Floats, means: Floats) -> bool:
    for one in range(len(centres)):
        for other in range(one):
            least = _LEAST_GAP**2 * _square_between(means, one, other)
            if _square_between(centres, one, other) < least:
                return True
    return False
