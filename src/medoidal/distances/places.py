"""Distances over the surface of the Earth."""

from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from medoidal.distances.blocks import Tiles
from medoidal.distances.inputs import as_frame
from medoidal.distances.metric import Metric
from medoidal.distances.panels import fill_table_panels, line
from medoidal.distances.vectors import as_vectors
from medoidal.runtime import lanes
from medoidal.runtime.arrays import Floats, read_only
from medoidal.runtime.jit import inlined, kernel
from medoidal.runtime.lane_math import polynomial
from medoidal.runtime.lanes import Lanes

EARTH_RADIUS = 6371.0088  # The mean radius, in kilometres.

# arcsin(x) / x as a polynomial in x², good to 14 digits for angles up to 45 degrees.
_ARCSINE_FIT = Chebyshev.interpolate(lambda x: np.arcsin(x**0.5) / x**0.5, 17, domain=[0, 0.5])
_ARCSINE_SERIES = tuple(map(float, _ARCSINE_FIT.convert(kind=Polynomial).coef))


class Haversine(Metric):
    """The great-circle distance in kilometres, from latitude and longitude in degrees."""

    def fit(self, X: Any) -> Floats:
        self.longitude_first = _is_longitude_first(X)
        return self.prepare(X)

    def prepare(self, X: Any) -> Floats:
        degrees = as_vectors(X).astype(np.float64)
        if degrees.shape[1] != 2:
            raise ValueError(
                f"haversine takes two columns, latitude and longitude, not {degrees.shape[1]}."
            )
        # Columns without names are in the order of those in fit.
        is_reversed = self.longitude_first if as_frame(X) is None else _is_longitude_first(X)
        latitudes, longitudes = degrees.T[::-1] if is_reversed else degrees.T
        for name, angles, limit in [("latitude", latitudes, 90), ("longitude", longitudes, 360)]:
            if abs(angles[row := np.abs(angles).argmax()]) > limit:
                raise ValueError(
                    f"The {name} in row {row} is {angles[row]:g}, beyond {limit} degrees. "
                    "haversine takes degrees, with latitude first."
                )
        north, east = np.radians(latitudes), np.radians(longitudes)
        from_axis = np.cos(north)
        return np.column_stack([from_axis * np.cos(east), from_axis * np.sin(east), np.sin(north)])

    def fill(self, left: Floats, right: Floats, tiles: Tiles, out: Floats) -> None:
        _fill_arcs(read_only(left), read_only(right), tuple(tiles), out)

    def nanoseconds(self, items: Floats) -> float:
        return 1.5


def _is_longitude_first(X: Any) -> bool:
    if (frame := as_frame(X)) is None or len(frame.columns) != 2:
        return False
    first, second = (str(name).lower() for name in frame.columns)
    return "lat" in second and "lat" not in first and ("lon" in first or "lng" in first)


@inlined
def _arc(points: Floats, row: int, panel: Floats, radius: float) -> Lanes:
    apart = together = lanes.filled(panel, 0)
    for axis in range(3):
        others, own = line(panel, axis), points[row, axis]
        apart = apart + (others - own) * (others - own)
        together = together + (others + own) * (others + own)
    # A far point is measured from its antipode, which keeps the half angle under 45 degrees.
    sine_squared = lanes.minimum(apart, together) * 0.25
    angle = 2.0 * lanes.sqrt(sine_squared) * polynomial(sine_squared, _ARCSINE_SERIES)
    return radius * lanes.if_less(apart, together, angle, np.pi - angle)


@kernel
def _fill_arcs(left: Floats, right: Floats, tiles: Any, out: Floats) -> None:
    fill_table_panels(_arc, left, right, tiles, out, EARTH_RADIUS)
