"""Minkowski's distance for a power other than 1, 2 and infinity."""

from typing import Any

from medoidal._distances.blocks import Tiles
from medoidal._distances.kernels.panels import fill_table_panels, line
from medoidal._distances.metrics.vectors import WideVectorMetric
from medoidal._runtime import simd
from medoidal._runtime.arrays import Floats, read_only
from medoidal._runtime.checks import check_number
from medoidal._runtime.jit import inlined, kernel
from medoidal._runtime.simd import SimdVector, elementary

_MOST_MULTIPLICATIONS = 8  # So few are surely cheaper than the series for a logarithm and a power.


class Minkowski(WideVectorMetric):
    """The p-th root of the summed p-th powers of the absolute differences."""

    name = "minkowski"

    def __init__(self, p: float = 2) -> None:
        check_number("Minkowski's p", p, least=0.1)
        self.p = float(p)
        self.triangle_power = min(self.p, 1)

    def fill(self, left: Floats, right: Floats, tiles: Tiles, out: Floats) -> None:
        _fill_minkowski(read_only(left), read_only(right), tuple(tiles), out, self.p)

    def nanoseconds(self, items: Floats) -> float:
        return 2 + items.shape[1] * (0.4 if self.p.is_integer() else 2.0)


@inlined
def _power(base: SimdVector, exponent: float) -> SimdVector:
    if exponent > _MOST_MULTIPLICATIONS or exponent != int(exponent):
        return elementary.exp2(elementary.log2(base) * exponent)
    power = base
    for _ in range(1, int(exponent)):
        power = power * base
    return power


@inlined
def _minkowski(table: Floats, row: int, panel: Floats, p: float) -> SimdVector:
    # Dividing by the largest difference keeps high powers from overflowing.
    largest = total = simd.filled(panel, 0)
    for feature in range(table.shape[1]):
        largest = simd.maximum(largest, abs(line(panel, feature) - table[row, feature]))
    scale = 1.0 / simd.maximum(largest, 1e-300)
    for feature in range(table.shape[1]):
        share = abs(line(panel, feature) - table[row, feature]) * scale
        total = total + _power(simd.minimum(share, 1.0), p)
    return largest * _power(simd.maximum(total, 1.0), 1 / p)


@kernel
def _fill_minkowski(left: Floats, right: Floats, tiles: Any, out: Floats, p: float) -> None:
    fill_table_panels(_minkowski, left, right, tiles, out, p)
