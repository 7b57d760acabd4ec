"""The Jensen-Shannon distance between rows of probabilities or counts."""

import math
from typing import Any

import numpy as np
from scipy.special import xlogy

from medoidal._distances.blocks import Tiles
from medoidal._distances.kernels.panels import fill_table_panels, line
from medoidal._distances.metrics.vectors import WideVectorMetric
from medoidal._distances.traits import NUMBER_COLUMNS
from medoidal._runtime import simd
from medoidal._runtime.arrays import Floats, read_only
from medoidal._runtime.checks import check_number
from medoidal._runtime.jit import inlined, kernel
from medoidal._runtime.simd import SimdVector, elementary


class JensenShannon(WideVectorMetric):
    """The root of the Jensen-Shannon divergence, after each row is scaled to sum to 1."""

    name = "jensenshannon"
    column_kinds = NUMBER_COLUMNS
    column_scale = "raw"
    triangle_power = 1
    absolute_error = 1e-6  # It is the root of a difference between sums of about 1.

    def __init__(self, base: float = math.e) -> None:
        check_number("The base of the logarithm", base, least=1, strict=True)
        self.base = float(base)

    def _embed(self, rows: Floats) -> Floats:
        """Each row's shares p, followed by its p log2(p)."""
        if rows.min() < 0:
            row, column = np.unravel_index(rows.argmin(), rows.shape)
            raise ValueError(
                f"Negative values in data: jensenshannon takes probabilities or counts, and row "
                f"{row}, column {column} holds {rows[row, column]:g}."
            )
        totals = rows.sum(axis=1, dtype=np.float64, keepdims=True)
        if not totals.all():
            raise ValueError(f"Row {totals.argmin()} is all zeros, so it is no distribution.")
        embedded = np.empty((len(rows), 2 * self.n_features))
        shares = np.divide(rows, totals, out=embedded[:, : self.n_features])
        xlogy(shares, shares, out=embedded[:, self.n_features :])
        embedded[:, self.n_features :] /= math.log(2)
        return embedded

    def fill(self, left: Floats, right: Floats, tiles: Tiles, out: Floats) -> None:
        unit = math.log2(self.base)
        _fill_jensen_shannon(read_only(left), read_only(right), tuple(tiles), out, unit)

    def nanoseconds(self, items: Floats) -> float:
        return 1 + 0.8 * self.n_features


@inlined
def _jensen_shannon(table: Floats, row: int, panel: Floats, unit: float) -> SimdVector:
    n_bins = table.shape[1] // 2
    divergence = simd.filled(panel, 0)
    for feature in range(n_bins):
        own, others = table[row, feature], line(panel, feature)
        middle = (others + own) * 0.5
        ends = line(panel, n_bins + feature) + table[row, n_bins + feature]
        excess = ends * 0.5 - middle * elementary.log2(middle)
        # Equal shares add exactly nothing, whatever the logarithms' rounding.
        divergence = divergence + simd.if_less(0.0, abs(others - own), excess, 0.0)
    return simd.sqrt(simd.maximum(divergence, 0.0) / unit)


@kernel
def _fill_jensen_shannon(left: Floats, right: Floats, tiles: Any, out: Floats, unit: float) -> None:
    fill_table_panels(_jensen_shannon, left, right, tiles, out, unit)
