"""Bringing a saved model's document up to today's format, so that it predicts as it did."""

from collections.abc import Callable
from typing import Any

from medoidal._persistence.codec import Codec

Document = dict[str, Any]


def _name_tanimoto_jaccard(document: Document) -> None:
    """In format 1, "tanimoto" is another name for "jaccard", and takes counts as bits."""
    if document["params"].get("metric") == "tanimoto":
        document["params"]["metric"] = "jaccard"


def _state_axes_and_units(document: Document) -> None:
    """Format 1 takes steps before channels, and degrees with latitude first, without asking."""
    assumed = {
        "dtw": {"channels_first": False},
        "haversine": {"longitude_first": False, "radians": False},
    }.get(document["fitted"].get("metric_"))
    if assumed:
        codec = Codec({})
        params = dict(codec.decode(document["params"]["metric_params"]) or {}) | assumed
        document["metric"]["params"] = codec.encode(params)


def _keep_settings_as_fitted(document: Document) -> None:
    """Format 1 predicts from these parameters, and later formats from the value that fit chose."""
    names = {"FuzzyCMeans": "m", "KHarmonicMeans": "p", "GaussianMixture": "reg_covar"}
    if name := names.get(document["estimator"]):
        document["fitted"][f"{name}_"] = document["params"][name]


def _name_column_kinds(document: Document) -> None:
    """Format 1 has words of its own for what Gower's columns hold."""
    kinds = {"numbers": "number", "dates": "date", "labels": "category", "nothing": None}
    for column in document.get("metric", {}).get("columns", []):
        column["dict"] = [[key, kinds[it] if key == "holds" else it] for key, it in column["dict"]]


def _clip_to_ranges(document: Document) -> None:
    """In format 1, Gower always takes a value beyond a column's range as its nearer end."""
    if document["fitted"].get("metric_") == "gower":
        document["metric"]["clips"] = True


def _keep_caps_and_hours(document: Document) -> None:
    """Format 1 capped far values, read every time as hours, and kept places as two columns."""
    if "table" not in document:
        return
    recipe = document["table"]["recipe"]
    recipe |= {"on_globe": False, "map_centre": []}
    for column in recipe["columns"]:
        column["unit"] = "any"
        column["scaling"] |= {"seam": None, "knots": [], "softness": 0.0}


# The steps that lead from each format to the next. Each changes the document in place.
_STEPS: dict[int, list[Callable[[Document], None]]] = {
    1: [
        _name_tanimoto_jaccard,
        _state_axes_and_units,
        _keep_settings_as_fitted,
        _name_column_kinds,
        _clip_to_ranges,
        _keep_caps_and_hours,
    ]
}

VERSION = max(_STEPS) + 1


def migrate(document: Document) -> None:
    """Apply every step from the document's own format on."""
    for version in range(document["version"], VERSION):
        for step in _STEPS[version]:
            step(document)
