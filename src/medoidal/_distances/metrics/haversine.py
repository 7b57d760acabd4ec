"""Distances over the surface of the Earth."""

from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from medoidal._distances.base import Metric
from medoidal._distances.blocks import Tiles
from medoidal._distances.filters import Filter
from medoidal._distances.filters.kd_tree import kd_tree_filter
from medoidal._distances.inputs import as_frame, check_flag
from medoidal._distances.kernels.panels import fill_table_panels, line
from medoidal._distances.metrics.vectors import as_vectors
from medoidal._distances.places import find_place
from medoidal._runtime import simd
from medoidal._runtime.arrays import Floats, read_only
from medoidal._runtime.jit import inlined, kernel
from medoidal._runtime.passes import cached_blocks, run_pass
from medoidal._runtime.simd import SimdVector
from medoidal._runtime.simd.elementary import polynomial

EARTH_RADIUS = 6371.0088  # The mean radius, in kilometres.

# arcsin(x) / x as a polynomial in x², good to 14 digits for angles up to 45 degrees.
_ARCSINE_FIT = Chebyshev.interpolate(lambda x: np.arcsin(x**0.5) / x**0.5, 17, domain=[0, 0.5])
_ARCSINE_SERIES = tuple(map(float, _ARCSINE_FIT.convert(kind=Polynomial).coef))


class Haversine(Metric):
    """The great-circle distance in kilometres, from latitude and longitude in degrees.

    Columns named as a latitude and a longitude may come in either order. Columns without telling
    names are in the order of those in fit.
    """

    name = "haversine"
    column_scale = "fixed"
    triangle_power = 1

    def __init__(self, longitude_first: bool | None = None, radians: bool | None = None) -> None:
        check_flag("longitude_first", longitude_first)
        check_flag("radians", radians)
        self.given_order, self.radians = longitude_first, radians

    def fit(self, X: Any) -> Floats:
        self.longitude_first = self._is_longitude_first(X, otherwise=bool(self.given_order))
        coordinates = self._read(X)
        if self.radians is None and _look_like_radians(coordinates):
            raise ValueError(
                "X seems to be in radians, as scikit-learn takes it: in degrees, every place would "
                "be at sea near 0 N, 0 E. Convert it to degrees, or pass "
                'metric_params={"radians": True}. If it is in degrees, pass False.'
            )
        return self._on_unit_sphere(coordinates)

    def prepare(self, X: Any) -> Floats:
        return self._on_unit_sphere(self._read(X))

    def _is_longitude_first(self, X: Any, otherwise: bool) -> bool:
        """Whether the longitude comes first, by the columns' names if they tell."""
        if (frame := as_frame(X)) is None or len(frame.columns) != 2:
            return otherwise
        names = [str(name).lower() for name in frame.columns]
        if place := find_place(names, are_coordinates=True):
            return place == (1, 0)
        if self.given_order is None and set(names) == {"x", "y"}:  # As in GeoPandas.
            return names[0] == "x"
        return otherwise

    def _read(self, X: Any) -> Floats:
        """The latitudes and the longitudes, as two rows."""
        places = as_vectors(X).astype(np.float64)
        if places.shape[1] != 2:
            raise ValueError(
                f"haversine takes two columns, latitude and longitude, not {places.shape[1]}."
            )
        is_turned = self._is_longitude_first(X, otherwise=self.longitude_first)
        return places.T[::-1] if is_turned else places.T

    def _on_unit_sphere(self, coordinates: Floats) -> Floats:
        latitudes, longitudes = np.degrees(coordinates) if self.radians else coordinates
        for name, angles, limit in [("latitude", latitudes, 90), ("longitude", longitudes, 360)]:
            if abs(angles[row := np.abs(angles).argmax()]) > limit:
                raise ValueError(
                    f"The {name} in row {row} is {angles[row]:g}, beyond {limit} degrees. "
                    "haversine takes degrees, with latitude first. For the other order, pass "
                    'metric_params={"longitude_first": True}.'
                )
        points = np.empty((len(latitudes), 3))

        def convert(block: slice) -> None:
            north, east = np.radians(latitudes[block]), np.radians(longitudes[block])
            from_axis = np.cos(north)
            points[block].T[:] = from_axis * np.cos(east), from_axis * np.sin(east), np.sin(north)

        run_pass(convert, cached_blocks(*points.shape))
        return points

    def fill(self, left: Floats, right: Floats, tiles: Tiles, out: Floats) -> None:
        _fill_arcs(read_only(left), read_only(right), tuple(tiles), out)

    def radius_filter(self, left: Floats, right: Floats, radius: float) -> Filter | None:
        chord = 2 * np.sin(min(radius / EARTH_RADIUS, np.pi) / 2)
        return kd_tree_filter(left, right, chord)

    def nanoseconds(self, items: Floats) -> float:
        return 1.5

    def state(self) -> dict[str, Any]:
        # The medoids alone may look like radians where the training rows did not.
        return {"params": {"longitude_first": self.given_order, "radians": bool(self.radians)}}


def _look_like_radians(coordinates: Floats) -> bool:
    """Whether they are within the range of radians, and not the round numbers of an example."""
    north, east = np.abs(coordinates).max(axis=1)
    if north > np.pi / 2 or east > np.pi:
        return False
    return bool(np.mean(np.abs(coordinates - coordinates.round(3)) > 1e-6) > 0.5)


@inlined
def _arc(points: Floats, row: int, panel: Floats, radius: float) -> SimdVector:
    apart = together = simd.filled(panel, 0)
    for axis in range(3):
        others, own = line(panel, axis), points[row, axis]
        apart = apart + (others - own) * (others - own)
        together = together + (others + own) * (others + own)
    # A far point is measured from its antipode, which keeps the half angle under 45 degrees.
    sine_squared = simd.minimum(apart, together) * 0.25
    angle = 2.0 * simd.sqrt(sine_squared) * polynomial(sine_squared, _ARCSINE_SERIES)
    return radius * simd.if_less(apart, together, angle, np.pi - angle)


@kernel
def _fill_arcs(left: Floats, right: Floats, tiles: Any, out: Floats) -> None:
    fill_table_panels(_arc, left, right, tiles, out, EARTH_RADIUS)
