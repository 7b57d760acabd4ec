"""Many files' rows as the Dask collection that an estimator takes."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from dask import array, bag

from medoidal._pipeline.dataset import Dataset
from medoidal._pipeline.many.dataset import ManyFiles
from medoidal._pipeline.many.sampling import part_weights
from medoidal._pipeline.sample import TableSample
from medoidal._runtime.arrays import Floats
from medoidal._tables.io.many.table_parts import TablePart
from medoidal._tables.parsing.cells import ParseOptions, TableParser
from medoidal._tables.plan import TablePlan
from medoidal._tables.recipe import Column, Recipe


@dataclass(frozen=True)
class _Encoder:
    recipe: Recipe
    parse_options: ParseOptions
    weight: Column | None
    no_rows: Any  # What a part without usable rows gives.

    def __call__(self, part: TablePart) -> tuple[Any, Floats | None]:
        parser = TableParser(part.table, self.parse_options)
        values = self.recipe.read(parser)
        if not (usable := self.recipe.usable(values)).any():
            return self.no_rows, np.empty(0)
        X = self.recipe.encode(values.filter(usable))
        weights = part_weights(self.weight, parser)
        weights = None if weights is None else weights[usable]
        return X.to_pandas() if isinstance(X, pl.DataFrame) else X, weights


def lazy_rows(
    dataset: Dataset,
    sample: TableSample,
    plan: TablePlan,
    parse_options: ParseOptions,
    encoded: Any,
) -> tuple[Any, Any]:
    """The usable rows, in the form of the `encoded` sample, and their weights if they have any."""
    assert isinstance(dataset, ManyFiles)
    recipe, weight = plan.recipe, sample.weight
    no_rows = encoded.clear().to_pandas() if recipe.layout == "frame" else encoded[:0]
    pairs = dataset.map(_Encoder(recipe, parse_options, weight, no_rows))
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
