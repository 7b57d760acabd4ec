"""Steps that bring the recipe of a model from `medoidal cluster --save` up to the next format."""

from typing import Any


def keep_caps_and_hours(document: dict[str, Any]) -> None:
    """Format 1 capped far values, read every time as hours, and kept places as two columns."""
    if "table" not in document:
        return
    recipe = document["table"]["recipe"]
    recipe |= {"on_globe": False, "map_centre": []}
    for column in recipe["columns"]:
        column["unit"] = "any"
        column["scaling"] |= {"seam": None, "knots": [], "softness": 0.0}
