"""Bringing a saved model's document up to today's format, so that it predicts as it did."""

from collections.abc import Callable
from typing import Any

from medoidal.files.recipe_migrations import keep_caps_and_hours

Document = dict[str, Any]


def _keep_settings_as_fitted(document: Document) -> None:
    """Format 1 predicts from these parameters, and later formats from the value that fit chose."""
    names = {"FuzzyCMeans": "m", "KHarmonicMeans": "p", "GaussianMixture": "reg_covar"}
    if name := names.get(document["estimator"]):
        document["fitted"][f"{name}_"] = document["params"][name]


# The steps that lead from each format to the next. Each changes the document in place.
_STEPS: dict[int, list[Callable[[Document], None]]] = {
    1: [_keep_settings_as_fitted, keep_caps_and_hours]
}

VERSION = max(_STEPS) + 1


def migrate(document: Document) -> None:
    """Apply every step from the document's own format on."""
    for version in range(document["version"], VERSION):
        for step in _STEPS[version]:
            step(document)
