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
from medoidal._runtime.arrays import Floats, Indices
from medoidal._tables.io.many.excerpts import Excerpt
from medoidal._tables.io.many.pieces import Piece
from medoidal._tables.io.many.remarks import Remarks, remark_notes
from medoidal._tables.judging import judge_table
from medoidal._tables.parsing.cells import Sheet, Spelling
from medoidal._tables.parsing.dates import as_datetimes
from medoidal._tables.recipe import Column
from medoidal._tables.survey import Moments, Survey, measured_columns
from medoidal._tables.wishes import Wishes

SAMPLE_ROWS = 100_000
_SAMPLE_BYTES = 2**25
_GLIMPSE_ROWS = 2_000
_MOST_LEVELS = 2_000  # Beyond this many in a column, a rare category may go unseen.


def part_weights(weight: Column | None, sheet: Sheet) -> Floats | None:
    """One part's weights. The plan has checked them, since its sample holds the worst."""
    return None if weight is None else weight.read(sheet[weight.name]).to_numpy()


def sample_files(dataset: Dataset, spelling: Spelling, wishes: Wishes) -> TableSample:
    """The files' sample."""
    glimpse = dataset.fold(_glimpse, _merge_glimpses)
    n_rows = sum(glimpse.counts)
    first = dataset.first
    if len(glimpse.separators) > 1:
        first = replace(first, separator=None)
    measured = measured_columns(
        Sheet(glimpse.rows.table(first, dataset.part_names), spelling), wishes
    )

    affordable = n_rows * _SAMPLE_BYTES / max(glimpse.n_bytes, 1)
    share = min(SAMPLE_ROWS, max(affordable, _GLIMPSE_ROWS)) / n_rows
    rows, moments = dataset.fold(
        partial(_draw, spelling, measured, share), partial(_merge_draws, measured, share)
    )
    survey = Survey(
        n_rows,
        {column.name: column for column in measured},
        {column.name: own for column, own in zip(measured, moments, strict=True)},
    )
    table = rows.table(first, dataset.part_names)
    judged = judge_table(Sheet(replace(table, cells=rows.values), spelling), wishes)
    notes = remark_notes(glimpse.remarks)
    return TableSample(
        table, judged, np.array(glimpse.counts), notes, share, survey, glimpse.layouts
    )


class _Glimpse(NamedTuple):
    rows: Excerpt
    counts: list[int]
    n_bytes: float
    separators: set[str | None]
    layouts: dict[frozenset[str], str]  # Each set of columns, with the first file that has it.
    remarks: Remarks


def _glimpse(piece: Piece) -> _Glimpse:
    table = piece.table
    return _Glimpse(
        _few_rows(Excerpt.of(piece)),
        [len(table)],
        table.cells.estimated_size(),
        {table.separator},
        {frozenset(table.cells.columns): piece.part.name} if len(table) else {},
        piece.remarks(table.notes),
    )


def _merge_glimpses(glimpses: Sequence[_Glimpse]) -> _Glimpse:
    layouts: dict[frozenset[str], str] = {}
    for glimpse in glimpses:
        layouts |= glimpse.layouts | layouts
    return _Glimpse(
        _few_rows(Excerpt.joined([each.rows for each in glimpses])),
        [count for each in glimpses for count in each.counts],
        sum(each.n_bytes for each in glimpses),
        {separator for each in glimpses for separator in each.separators},
        layouts,
        [remark for each in glimpses for remark in each.remarks],
    )


def _few_rows(rows: Excerpt) -> Excerpt:
    """A small fair sample, and a row of each part, since a small file may be in another unit."""
    lot = pl.col("lot")
    is_kept = (lot <= lot.bottom_k(_GLIMPSE_ROWS).max()) | (pl.col("position") == 0)
    return rows.where(rows.marks.select(is_kept).to_series().to_numpy())


def _draw(
    spelling: Spelling, measured: Sequence[Column], share: float, piece: Piece
) -> tuple[Excerpt, list[Moments]]:
    sheet, typed, moments = Sheet(piece.table, spelling), [], []
    for column in measured:
        if column.name in piece.table.cells:
            values = column.read(sheet[column.name])
            typed.append(as_datetimes(values) if column.kind == "date" else values)
            moments.append(Moments.of(values))
        else:
            moments.append(Moments())
    rows = replace(Excerpt.of(piece), values=piece.table.cells.with_columns(typed))
    if share < 1:  # Then a later pass fetches the cells that are quoted.
        rows = replace(rows, cells=pl.DataFrame())
    return _telling_rows(rows, measured, share), moments


def _merge_draws(
    measured: Sequence[Column], share: float, draws: Sequence[tuple[Excerpt, list[Moments]]]
) -> tuple[Excerpt, list[Moments]]:
    excerpts, moments = zip(*draws, strict=True)
    sums = [sum(own, Moments()) for own in zip(*moments, strict=True)]
    return _telling_rows(Excerpt.joined(excerpts), measured, share), sums


def _telling_rows(rows: Excerpt, measured: Sequence[Column], share: float) -> Excerpt:
    """The fair sample, and the few rows that show what it may lack."""
    lots, names = rows.marks["lot"], {column.name for column in measured}
    is_kept = lots.to_numpy() < share
    for cells in () if is_kept.all() else rows.values:
        if cells.null_count():
            is_kept[cells.is_null().arg_max()] = True
        if cells.name in names and cells.count():
            is_kept[cells.arg_min()] = is_kept[cells.arg_max()] = True
        elif cells.dtype == pl.List:
            is_kept[_one_of_each(cells.list.len(), lots)] = True
        elif not cells.dtype.is_nested():
            is_kept[_one_of_each(cells, lots)] = True
    return rows.where(is_kept)


def _one_of_each(cells: pl.Series, lots: pl.Series) -> Indices:
    """Each value's row of the lowest lot. A common value's is in the fair sample already."""
    lowest = pl.DataFrame({"cell": cells, "lot": lots}).group_by("cell").min()["lot"]
    return lots.is_in(lowest.bottom_k(_MOST_LEVELS).implode()).arg_true().to_numpy()
