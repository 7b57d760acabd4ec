"""Many files' rows in the form that an estimator takes."""

from typing import Any

import numpy as np

from medoidal._data.items import DelayedParts
from medoidal._pipeline.dataset import Dataset
from medoidal._pipeline.many.dataset import ManyFiles
from medoidal._pipeline.sample import TableSample
from medoidal._runtime.arrays import Floats
from medoidal._tables.io.many.table_parts import TablePart
from medoidal._tables.plan import TablePlan


def lazy_rows(
    dataset: Dataset, sample: TableSample, plan: TablePlan, encoded: Any
) -> tuple[Any, Any]:
    """The usable rows, in the form of the `encoded` sample, and their weights if they have any."""
    assert isinstance(dataset, ManyFiles)
    recipe, weight = plan.recipe, sample.weight
    no_rows = encoded.clear() if recipe.layout == "frame" else encoded[:0]

    def encode(part: TablePart) -> tuple[Any, Floats | None]:
        values = recipe.read(part.parser())
        if not (usable := recipe.usable(values)).any():
            return no_rows, np.empty(0)
        X, weights = recipe.encode(values.filter(usable)), part.weights(weight)
        return X, None if weights is None else weights[usable]

    pairs = dataset.map(encode)
    sizes = sample.part_sizes.tolist() if _are_all_usable(plan) else None
    rows, weights = (DelayedParts([pair[side] for pair in pairs], sizes) for side in (0, 1))
    return rows, weights if weight else None


def _are_all_usable(plan: TablePlan) -> bool:
    """Whether the sample proves it: that has a gap in each column of numbers that has any."""
    is_full = [
        column.kind in ("number", "date", "vector") and not values.null_count()
        for column, values in zip(plan.recipe.columns, plan.values, strict=True)
    ]
    return (all if plan.recipe.complete else any)(is_full)
