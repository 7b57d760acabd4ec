"""Counting a table's missing values and new categories."""

from collections import Counter

import polars as pl

from medoidal._runtime.arrays import Indices, Mask
from medoidal._tables.recipe import NUMERIC, Recipe

Gaps = Counter[str | tuple[str, str]]


def count_usable(usable: Mask) -> Gaps:
    """The rows that can be given a cluster, and the others."""
    return Counter({"usable": int(usable.sum()), "unusable": int((~usable).sum())})


def count_gaps(recipe: Recipe, values: pl.DataFrame, usable: Mask) -> Gaps:
    """The usable and other rows, missing values and new categories. Counts of two files add up."""
    gaps = count_usable(usable)
    if gaps["unusable"]:
        values = values.filter(usable)
    for column, cells in zip(recipe.columns, values, strict=True):
        if recipe.layout != "matrix" or column.kind in NUMERIC:
            gaps["missing"] += cells.null_count()
        if column.levels and recipe.layout != "rows":  # That one lists the medoids' levels only.
            gaps["new", column.name] = int((~cells.is_in(list(column.levels))).sum())
    return gaps


def gaps_by_row(values: pl.DataFrame) -> Indices:
    """How many values each row lacks."""
    return (
        values.select(pl.sum_horizontal(pl.all().is_null().cast(pl.UInt32))).to_series().to_numpy()
    )


def check_usable(gaps: Gaps) -> None:
    """Refuse input in which no row can be given a cluster."""
    if not gaps["usable"]:
        raise ValueError("No row has values in the columns to cluster.")
