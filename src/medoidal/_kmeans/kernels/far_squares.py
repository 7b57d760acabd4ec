"""The squared distance from a sparse row to a centre that is long, and close to it.

The usual expansion cancels there. This takes differences in the stored cells, and finds the rest of
the centre's squared length from sums that carry their own rounding errors.
"""

import numpy as np

from medoidal._runtime import simd
from medoidal._runtime.arrays import Array, Floats, Indices
from medoidal._runtime.jit import helper, inlined
from medoidal._runtime.simd import WIDTH

# An expanded square below this share of the centre's squared length has under nine digits left.
CANCELLED = 2.0**-22

Cells = tuple[Floats, Array, Indices]  # A CSR matrix's values, columns and row starts.


@inlined
def _add_square(total: float, error: float, cell: float) -> tuple[float, float]:
    """Knuth's two-sum."""
    square = max(cell * cell, 0.0)  # The comparison keeps the product from fusing with the sum.
    larger = total + square
    added = larger - total
    return larger, error + ((total - (larger - added)) + (square - added))


@helper
def far_square(cells: Cells, row: int, centres: Floats, label: int, known: Floats) -> float:
    """`known` starts as zeros, and keeps each centre's squared length with its rounding error."""
    values, columns, starts = cells
    n_features = centres.shape[1]
    if known[label, 0] == 0:
        length = error = 0.0
        for first in range(0, n_features, WIDTH):
            chunk = simd.load(centres, label * n_features + first, n_features - first)
            if simd.total(abs(chunk)):  # Most often the centre is a seed, and nearly all zeros.
                for feature in range(first, min(first + WIDTH, n_features)):
                    length, error = _add_square(length, error, np.float64(centres[label, feature]))
        known[label, 0], known[label, 1] = length, error
    square = covered = error = 0.0
    for cell in range(starts[row], starts[row + 1]):
        centre = np.float64(centres[label, columns[cell]])
        square += (values[cell] - centre) ** 2
        covered, error = _add_square(covered, error, centre)
    return square + max((known[label, 0] - covered) + (known[label, 1] - error), 0.0)
