"""Series in long form, with a row for each item and time, gathered into a row for each item."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from medoidal._runtime.arrays import Indices
from medoidal._tables.column_options import ColumnOptions
from medoidal._tables.inference import ColumnGuess, guess_column
from medoidal._tables.parsing.cells import TableParser
from medoidal._tables.parsing.text import fold
from medoidal._tables.phrases import listed
from medoidal._tables.recipe import Column, Recipe
from medoidal._tables.scaling import Scaling
from medoidal._tables.schema import Schema, infer_schema
from medoidal._tables.table import Table

_TIME_NAMES = {"time", "t", "step", "period", "hour", "day", "week", "month", "quarter", "year"}
_LEAST_STEPS = 4  # For each item, on average, before the table is taken for series unasked.
_SAMPLE_ROWS = 20_000


class Items(NamedTuple):
    """A table with each item's first row, and with its series as a column of lists."""

    table: Table
    columns: Sequence[Column]  # Of the long form: the item, the time, and then the values.
    of_rows: Indices  # Each long row's item, or -1.
    times: pl.Series  # As typed, a list for each item.

    @property
    def series_name(self) -> str:
        """The column of lists, which hold all values of one step, and then those of the next."""
        return listed([column.name for column in self.columns[2:]])


def find_items(schema: Schema, options: ColumnOptions) -> Items | None:
    """The items, if `--item` names them, or if `--metric dtw` meets a table in long form."""
    parser, table = schema.parser, schema.parser.table
    if options.item is not None:
        item = table.resolve_single(options.item, "--item")
    elif options.time is not None:
        raise ValueError("--time goes with --item, the column that says whose series a row is in.")
    elif not (options.metric == "dtw" and (item := _likely_item(schema) or "")):
        return None
    time = _time_column(schema, options, item)
    values = [
        guess
        for guess in schema.guesses
        if guess.column.kind == "number"
        and guess.objection is None
        and guess.column.name not in (item, time.name)
    ]
    if not options.columns:  # What is the same all along a series is no part of it.
        values = [guess for guess in values if _varies(table, guess.column.name, item)]
    if not values:
        raise ValueError("No column of numbers is left for the series. Name one with --columns.")
    for_items = [*options.describe, *filter(None, [options.label, options.weight])]
    for name in table.resolve(for_items, "--item"):
        if _varies(table, name, item):
            raise ValueError(f"Column {name!r} needs one value for each {item}, and has several.")
    channels = [_standardised(guess) if len(values) > 1 else guess.column for guess in values]
    return gather(parser, [Column(item, "text", table.cells.columns.index(item)), time, *channels])


def items_schema(items: Items, long: Schema, options: ColumnOptions) -> Schema:
    """The items' own schema. Series of one length are vectors, which need no warping."""
    parser = TableParser(items.table, long.parser.parse_options)
    schema = infer_schema(parser, replace(options, columns=[items.series_name]))
    series, *described = schema.guesses
    is_even = items.times.list.len().n_unique() == 1
    column = replace(series.column, kind="vector" if is_even else "series")
    item, time = (column.name for column in items.columns[:2])
    note = f"Each {item} is one series, in the order of {time} (--item, --time)."
    note = note.replace("{", "{{").replace("}", "}}")
    return schema._replace(guesses=[ColumnGuess(column, notes=[note]), *described])


def long_form_notes(schema: Schema) -> list[str]:
    """A hint, if the rows that were clustered one by one look like the steps of series."""
    item = _likely_item(schema)
    hint = f"To cluster each {item} as one series, pass --item {shlex.quote(item or '')}."
    return [hint] if item else []


def gather(parser: TableParser, columns: Sequence[Column]) -> Items:
    """Join each item's rows in the order of time. A row that lacks a value is skipped."""
    table = parser.table
    names, times, *channels = Recipe(columns, "rows", named=table.named).read(parser)
    scaled = [c.scaled(v, filled=False) for c, v in zip(columns[2:], channels, strict=True)]
    steps = pl.DataFrame({"item": names, "time": times, "row": np.arange(len(table))})
    steps = steps.filter(~np.isnan(np.sum(scaled, axis=0))).drop_nulls()
    if steps.is_empty():
        raise ValueError(f"No row has all of {listed([column.name for column in columns])}.")
    if (
        is_repeat := ~steps.select(pl.struct("item", "time").is_first_distinct()).to_series()
    ).any():
        row = table.row_name(steps.filter(is_repeat)["row"][0])
        raise ValueError(
            f"The {names.name} and the {times.name} of {row} are those of an earlier row. A series "
            "takes one row for each time."
        )
    rows = steps["row"].to_numpy()
    typed = table.cells[table.find(times.name) or table.cells.columns[columns[1].position]]
    steps = steps.with_columns(values=np.column_stack(scaled)[rows], typed=typed[rows])
    series = steps.group_by("item", maintain_order=True).agg(
        pl.col("row").first(), pl.col("values", "typed").sort_by("time")
    )
    lists = series["values"].list.eval(pl.element().arr.explode())
    numbers = names.replace_strict(series["item"], pl.Series(range(len(series))), default=-1)
    items = Items(table.at(series["row"].to_numpy()), columns, numbers.to_numpy(), series["typed"])
    cells = items.table.cells.with_columns(lists.alias(items.series_name))
    return items._replace(table=replace(items.table, cells=cells, named=True))


def _time_column(schema: Schema, options: ColumnOptions, item: str) -> Column:
    table = schema.parser.table
    if options.time is not None:
        name = table.resolve_single(options.time, "--time")
    else:
        others = [name for name in table.cells.columns if name != item]
        times = [guess.column.name for guess in schema.guesses if _is_time(guess.column)]
        times = [name for name in others if name in times or _is_time_name(name)]
        if len(times) != 1:
            raise ValueError("Name the column that puts each series in order, with --time.")
        (name,) = times
    position = table.cells.columns.index(name)
    column = guess_column(schema.parser[name], position, None, wanted=True).column
    if column.kind not in ("number", "date"):
        raise ValueError(f"--time takes numbers, dates or times, and {name!r} holds text.")
    return column


def _is_time_name(name: str) -> bool:
    return fold(name) in {*_TIME_NAMES, "date", "timestamp", "datetime"}


def _is_time(column: Column) -> bool:
    return column.kind == "date" or (column.kind == "number" and _is_time_name(column.name))


def _likely_item(schema: Schema) -> str | None:
    """The first column of names that repeat, and never at one time, in a table with one time."""
    times = [guess.column.name for guess in schema.guesses if _is_time(guess.column)]
    if len(times) != 1:
        return None
    cells = schema.parser.table.cells.head(_SAMPLE_ROWS)
    if 2 * cells[times[0]].n_unique() > len(cells):
        return None
    for guess in schema.guesses:
        name = guess.column.name
        if guess.column.kind in ("text", "category") and guess.objection in (None, "identifier"):
            is_repeated = _LEAST_STEPS * cells[name].n_unique() <= len(cells)
            if is_repeated and cells[[name, times[0]]].n_unique() == len(cells):
                return name
    return None


def _varies(table: Table, name: str, item: str) -> bool:
    if name == item:
        return False
    pairs = table.cells[[name, item]].drop_nulls(item)
    return pairs.n_unique() > pairs[item].n_unique()


def _standardised(guess: ColumnGuess) -> Column:
    """Several values at each step come in units of their own."""
    assert guess.values is not None
    values = guess.values.drop_nulls().to_numpy()
    return replace(guess.column, scaling=Scaling(centre=values.mean(), spread=values.std()))
