"""Latitudes and longitudes, for methods and metrics that know nothing of the globe."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import polars as pl

from medoidal._runtime.arrays import Floats

_EARTH_KILOMETRES = 6371.0088  # The mean radius.
_WIDE_GAP = 90  # In degrees. Places with no such gap go round the world, and any cut parts some.


def are_degrees(places: pl.DataFrame) -> bool:
    """Whether two columns can be a latitude and a longitude."""
    latitudes, longitudes = places
    return (latitudes.abs() <= 90).all() and (longitudes.abs() <= 360).all()


def globe_points(places: pl.DataFrame) -> Floats:
    """Places as points in space, in kilometres. These have a mean, at 180 degrees and at a pole."""
    if not are_degrees(places):
        latitude, longitude = places.columns
        raise ValueError(
            f"{latitude!r} must lie within ±90 degrees, and {longitude!r} within ±360."
        )
    north, east = (np.radians(degrees.to_numpy()) for degrees in places)
    directions = [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    return _EARTH_KILOMETRES * np.column_stack(directions)


def map_centre(points: Floats) -> list[float]:
    """A direction from which none of these points is far, so that none lies on a map's rim."""
    candidates = np.array([points.mean(axis=0), *product([-1, 0, 1], repeat=3)])
    lengths = np.linalg.norm(candidates, axis=1, keepdims=True)
    directions = candidates[lengths[:, 0] > 0] / lengths[lengths[:, 0] > 0]
    return list(map(float, max(directions, key=lambda direction: (points @ direction).min())))


def map_points(points: Floats, centre: Sequence[float]) -> Floats:
    """Points of the globe on Lambert's equal-area map, which keeps their density.

    In space, a mixture would spend its components on following the globe's curve.
    """
    across = np.cross(centre, np.eye(3)[np.abs(centre).argmin()])
    across /= np.linalg.norm(across)
    axes = np.column_stack([across, np.cross(centre, across)])
    nearness = np.maximum(1 + points @ np.array(centre) / _EARTH_KILOMETRES, 1e-12)
    return np.asarray(points @ axes * np.sqrt(2 / nearness)[:, None])


def empty_meridian(longitudes: Floats) -> float | None:
    """Where to cut the circle, if the longitudes' own ends part places that lie together."""
    ordered = np.unique(longitudes)
    gaps = np.diff(ordered, append=ordered[0] + 360)
    widest = gaps.argmax()
    if gaps[widest] < _WIDE_GAP or gaps[widest] == gaps[-1]:
        return None
    return float(ordered[widest] + gaps[widest] / 2)
