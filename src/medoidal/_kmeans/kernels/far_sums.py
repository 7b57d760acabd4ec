"""Sums of rows that lie far from the origin, as timestamps do.

A plain sum drops the low digits in which such rows differ. So a few rows are compared with their
clusters' means, and if any is that close, the means are corrected by the rows' offsets from them.
Rows of float32 need none of this, as their float64 sums have digits to spare.
"""

import numpy as np

from medoidal._kmeans.kernels.far_squares import Cells
from medoidal._runtime.arrays import Array, Floats
from medoidal._runtime.jit import helper, inlined, kernel

# A squared offset below this share of a squared length lies in the lower half of the digits.
FAR = 2.0**-48

_GOLDEN = (5**0.5 - 1) / 2


@inlined
def _probe_count(n_rows: int) -> int:
    """A cluster that so many probes miss has too few rows to lose much."""
    return 4 + int(n_rows**0.5 / 2)


@inlined
def _probed_row(probe: int, n_rows: int) -> int:
    """Steps of the golden ratio fall in with no period of the rows."""
    position = probe * _GOLDEN
    return int((position - int(position)) * n_rows)


@helper
def _means(sums: Floats, mass: Floats) -> Floats:
    means = np.zeros(sums.shape)
    for label in range(len(mass)):
        for feature in range(sums.shape[1] if mass[label] > 0 else 0):
            means[label, feature] = sums[label, feature] / mass[label]
    return means


@helper
def _set_sums(means: Floats, offsets: Floats, mass: Floats, sums: Floats) -> None:
    for label in range(len(mass)):
        for feature in range(sums.shape[1] if mass[label] > 0 else 0):
            sums[label, feature] = means[label, feature] * mass[label] + offsets[label, feature]


@kernel
def correct_dense(rows: Floats, weights: Floats, labels: Array, sums: Floats, mass: Floats) -> None:
    """Restore the digits that the clusters' sums have lost, if they matter."""
    n_rows, n_features = rows.shape
    for probe in range(_probe_count(n_rows)):
        row = _probed_row(probe, n_rows)
        square = length = 0.0
        for feature in range(n_features):
            total = sums[labels[row], feature]
            square += (rows[row, feature] * mass[labels[row]] - total) ** 2
            length += total**2
        if 0 < square < FAR * length:
            break
    else:
        return
    means, offsets = _means(sums, mass), np.zeros(sums.shape)
    for row in range(np.uintp(n_rows)):
        label = np.uint32(labels[row])
        for feature in range(np.uintp(n_features)):
            offsets[label, feature] += weights[row] * (rows[row, feature] - means[label, feature])
    _set_sums(means, offsets, mass, sums)


@kernel
def correct_sparse(
    cells: Cells, weights: Floats, labels: Array, sums: Floats, mass: Floats
) -> None:
    """The same for a CSR matrix."""
    values, columns, starts = cells
    n_rows = len(labels)
    for probe in range(_probe_count(n_rows)):
        row = _probed_row(probe, n_rows)
        square = length = 0.0
        for cell in range(starts[row], starts[row + 1]):
            total = sums[labels[row], columns[cell]]
            square += (values[cell] * mass[labels[row]] - total) ** 2
            length += total**2
        if 0 < square < FAR * length:
            break
    else:
        return
    means, offsets = _means(sums, mass), np.zeros(sums.shape)
    # Summed in the same order, these two are equal for a column that every member stores.
    members, stored = np.zeros(len(mass)), np.zeros(sums.shape)
    for row in range(n_rows):
        label = labels[row]
        members[label] += weights[row]
        for cell in range(starts[row], starts[row + 1]):
            column = columns[cell]
            offsets[label, column] += weights[row] * (values[cell] - means[label, column])
            stored[label, column] += weights[row]
    for label in range(len(mass)):
        for column in range(sums.shape[1]):
            zeros = members[label] - stored[label, column]
            offsets[label, column] -= zeros * means[label, column]
    _set_sums(means, offsets, mass, sums)
