"""Telling a latitude and a longitude by their columns' names."""

import re
from collections.abc import Sequence

_WORDS = (r"(^|[\W_])lat(itude)?($|[\W_])", r"(^|[\W_])(lon|long|lng|longitude)($|[\W_])")
_FRAGMENTS = ("lat", "lon|lng")


def find_place(names: Sequence[str], are_coordinates: bool = False) -> tuple[int, int] | None:
    """The positions of the latitude and the longitude, if just one column has each name.

    Where the columns are known to be coordinates, part of a word is enough, as in `pickupLat`.
    """
    latitudes, longitudes = (
        {position for position, name in enumerate(names) if re.search(pattern, name.lower())}
        for pattern in (_FRAGMENTS if are_coordinates else _WORDS)
    )
    longitudes -= latitudes
    return (latitudes.pop(), longitudes.pop()) if len(latitudes) == len(longitudes) == 1 else None
