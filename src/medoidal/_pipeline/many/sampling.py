"""A sample of many files, from two passes over them.

The first finds the columns of numbers and dates. The second reads those, each file in its own
notation, and draws the sample. That also holds every row that a plan must not miss: each column's
extremes, a gap in it, and each of its categories.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from medoidal._pipeline.dataset import Dataset
from medoidal._pipeline.sample import TableSample
from medoidal._runtime.arrays import Indices
from medoidal._tables.column_options import ColumnOptions
from medoidal._tables.column_stats import ColumnStats, ColumnSums, measured_columns
from medoidal._tables.io.many.fetched_rows import FetchedRows
from medoidal._tables.io.many.table_parts import FileNotes, TablePart, summarise_file_notes
from medoidal._tables.parsing.cells import ParseOptions, TableParser
from medoidal._tables.parsing.dates import as_datetimes
from medoidal._tables.recipe import Column
from medoidal._tables.schema import infer_schema

SAMPLE_ROWS = 100_000  # Enough for a mean to within 1% of a deviation.
_SAMPLE_BYTES = 2**25  # Wide rows give a smaller sample, as large as one part.
_PREVIEW_ROWS = 2_000  # As many as a column's type is inferred from.
_MOST_LEVELS = 2_000  # Beyond this many in a column, a rare category may go unseen.


def sample_files(
    dataset: Dataset, parse_options: ParseOptions, column_options: ColumnOptions
) -> TableSample:
    """The files' sample."""
    preview = dataset.fold(_preview, _merge_previews)
    n_rows = sum(preview.counts)
    first = dataset.first
    if len(preview.separators) > 1:
        first = replace(first, separator=None)
    measured = measured_columns(
        TableParser(preview.rows.table(first, dataset.part_names), parse_options), column_options
    )

    affordable = n_rows * _SAMPLE_BYTES / max(preview.n_bytes, 1)
    share = min(SAMPLE_ROWS, max(affordable, _PREVIEW_ROWS)) / n_rows
    rows, sums = dataset.fold(
        partial(_draw, measured, share), partial(_merge_draws, measured, share)
    )
    stats = ColumnStats(n_rows, {column.name: column for column in measured}, sums)
    table = rows.table(first, dataset.part_names)
    schema = infer_schema(
        TableParser(replace(table, cells=rows.values), parse_options), column_options
    )
    notes = summarise_file_notes(preview.file_notes)
    return TableSample(
        table, schema, np.array(preview.counts), notes, share, stats, preview.layouts
    )


class _Preview(NamedTuple):
    rows: FetchedRows
    counts: list[int]
    n_bytes: float
    separators: set[str | None]
    layouts: dict[frozenset[str], str]  # Each set of columns, with the first file that has it.
    file_notes: FileNotes


def _preview(part: TablePart) -> _Preview:
    table = part.table
    return _Preview(
        _few_rows(FetchedRows.of(part)),
        [len(table)],
        table.cells.estimated_size(),
        {table.separator},
        {frozenset(table.cells.columns): part.source.name} if len(table) else {},
        part.file_notes(table.notes),
    )


def _merge_previews(previews: Sequence[_Preview]) -> _Preview:
    layouts: dict[frozenset[str], str] = {}
    for preview in previews:
        layouts |= preview.layouts | layouts
    return _Preview(
        _few_rows(FetchedRows.joined([each.rows for each in previews])),
        [count for each in previews for count in each.counts],
        sum(each.n_bytes for each in previews),
        {separator for each in previews for separator in each.separators},
        layouts,
        [note for each in previews for note in each.file_notes],
    )


def _few_rows(rows: FetchedRows) -> FetchedRows:
    """A small fair sample, and a row of each part, since a small file may be in another unit."""
    key = pl.col("key")
    is_kept = (key <= key.bottom_k(_PREVIEW_ROWS).max()) | (pl.col("position") == 0)
    return rows.where(rows.meta.select(is_kept).to_series().to_numpy())


_Draw = tuple[FetchedRows, dict[str, ColumnSums]]


def _draw(measured: Sequence[Column], share: float, part: TablePart) -> _Draw:
    cells, parser, typed, sums = part.table.cells, part.parser(), [], {}
    for column in measured:
        if column.name in cells:
            values = column.read(own := parser[column.name])
            typed.append(as_datetimes(values) if column.kind == "date" else values)
            if values.count():
                sums[column.name] = ColumnSums.of(
                    values, column.kind == "number" and own.has_bounds
                )
    rows = replace(FetchedRows.of(part), values=cells.with_columns(typed))
    if share < 1:  # Then a later pass fetches the cells that are quoted.
        rows = replace(rows, cells=pl.DataFrame())
    return _telling_rows(rows, measured, share), sums


def _merge_draws(measured: Sequence[Column], share: float, draws: Sequence[_Draw]) -> _Draw:
    fetched, sums = zip(*draws, strict=True)
    merged = {
        name: ColumnSums.merged([own[name] for own in sums if name in own])
        for name in set().union(*sums)
    }
    return _telling_rows(FetchedRows.joined(fetched), measured, share), merged


def _telling_rows(rows: FetchedRows, measured: Sequence[Column], share: float) -> FetchedRows:
    """The fair sample, and the few rows that show what it may lack."""
    keys, names = rows.meta["key"], {column.name for column in measured}
    is_kept = keys.to_numpy() < share
    for cells in () if is_kept.all() else rows.values:
        if cells.null_count():
            is_kept[cells.is_null().arg_max()] = True
        if cells.name in names and cells.count():
            is_kept[cells.arg_min()] = is_kept[cells.arg_max()] = True
        elif cells.dtype == pl.List:
            is_kept[_one_of_each(cells.list.len(), keys)] = True
        elif not cells.dtype.is_nested():
            is_kept[_one_of_each(cells, keys)] = True
    return rows.where(is_kept)


def _one_of_each(cells: pl.Series, keys: pl.Series) -> Indices:
    """Each value's row of the lowest key. A common value's is in the fair sample already."""
    lowest = pl.DataFrame({"cell": cells, "key": keys}).group_by("cell").min()["key"]
    return keys.is_in(lowest.bottom_k(_MOST_LEVELS).implode()).arg_true().to_numpy()
