"""Many files' rows as the Dask collection that an estimator takes."""

from functools import partial
from typing import Any

import numpy as np
import polars as pl
from dask import array, bag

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
    no_rows = encoded.clear().to_pandas() if recipe.layout == "frame" else encoded[:0]

    def encode(part: TablePart) -> tuple[Any, Floats | None]:
        values = recipe.read(part.parser())
        if not (usable := recipe.usable(values)).any():
            return no_rows, np.empty(0)
        X, weights = recipe.encode(values.filter(usable)), part.weights(weight)
        X = X.to_pandas() if isinstance(X, pl.DataFrame) else X
        return X, None if weights is None else weights[usable]

    pairs = dataset.map(encode)
    heights = sample.part_sizes.tolist() if _are_all_usable(plan) else [np.nan] * len(pairs)

    def joined(blocks: list[Any], like: Floats) -> Any:
        shapes = [(height, *like.shape[1:]) for height in heights]
        chunks = map(partial(array.from_delayed, dtype=like.dtype), blocks, shapes)
        return array.concatenate(list(chunks), allow_unknown_chunksizes=True)

    blocks = [pair[0] for pair in pairs]
    weights = joined([pair[1] for pair in pairs], np.empty(0)) if weight else None
    if recipe.layout == "matrix":
        return joined(blocks, no_rows), weights
    if recipe.layout == "frame":
        from dask import dataframe

        return dataframe.from_delayed(blocks, no_rows, verify_meta=False), weights
    return bag.from_delayed(blocks), weights


def _are_all_usable(plan: TablePlan) -> bool:
    """Whether the sample proves it: that has a gap in each column of numbers that has any."""
    is_full = [
        column.kind in ("number", "date", "vector") and not values.null_count()
        for column, values in zip(plan.recipe.columns, plan.values, strict=True)
    ]
    return (all if plan.recipe.complete else any)(is_full)
