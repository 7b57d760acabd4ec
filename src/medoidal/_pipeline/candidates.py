"""The items that may be medoids in place of the rows: another table, or a matrix's columns."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from medoidal._distances.metrics.precomputed import Precomputed
from medoidal._distances.places import find_place
from medoidal._distances.registry import looks_like_distances
from medoidal._tables.io.frames import as_eager_frame, frame_table
from medoidal._tables.io.reading import read_table
from medoidal._tables.parsing.cells import ParseOptions, TableParser
from medoidal._tables.plan import TablePlan
from medoidal._tables.table import Table
from medoidal.report._quotes import Quotes


def read_candidates(
    source: Any, plan: TablePlan, parse_options: ParseOptions, label: str | None
) -> Quotes:
    """A file's or a frame's rows, with the values of the plan's columns."""
    if plan.recipe.long_columns:
        raise ValueError("--candidates does not take series in long form. Give each series a row.")
    try:
        if isinstance(source, str | PathLike):
            table, name = read_table(Path(source)), Path(source).name
        else:
            table, name = frame_table(as_eager_frame(source)), "the candidates"
        table = replace(_with_place_names(table, plan), files=np.full(len(table), name, object))
        values = plan.recipe.read(TableParser(table, parse_options, has_model=True))
        if not (usable := plan.recipe.usable(values)).all():
            raise ValueError(f"{table.row_name(int(usable.argmin()))} has no value to measure by.")
    except ValueError as error:
        raise ValueError(f"--candidates: {error}") from error
    ignored = {name: why for name, why in plan.left_out.items() if why == "ignored"}
    left_out = dict.fromkeys(table.cells.columns, "identifier") | ignored
    plan = replace(plan, values=values, left_out=left_out)
    fields = [column for column in plan.recipe.columns if column.kind not in ("vector", "series")]
    names = {plan.recipe.find(column, table): column.name for column in fields}
    table = table.with_cells(lambda cells: cells.rename(names))
    return Quotes(table, plan, np.arange(len(table)), label and table.find(label), fields)


def matrix_candidates(plan: TablePlan, X: Any) -> Quotes | None:
    """A matrix's columns, unless they are its rows again."""
    if looks_like_distances(X[:, 1:]):
        raise ValueError(
            f"The matrix is square without its first column: --ignore {plan.values.columns[0]}."
        )
    rows, columns = Precomputed().fit_costs(X)
    if rows is columns:
        return None
    numbers = np.array([column.position + 1 for column in plan.recipe.columns])
    table = Table(pl.DataFrame({"candidate": plan.values.columns}), numbers, row_noun="column")
    return Quotes(table, plan, np.arange(len(table)), "candidate", [])


def _with_place_names(table: Table, plan: TablePlan) -> Table:
    """The table with its `lat` and `lon`, say, named as the rows' latitude and longitude are."""
    theirs = table.cells.columns
    if plan.metric != "haversine" or not (place := find_place(theirs)):
        return table
    names = dict(zip((theirs[position] for position in place), plan.values.columns, strict=True))
    return table.with_cells(lambda cells: cells.rename(names))
