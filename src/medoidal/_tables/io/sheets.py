"""Reading the table on a workbook's sheet."""

import datetime as dt
import io
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from zipfile import BadZipFile

import polars as pl
import python_calamine as calamine

from medoidal._runtime.arrays import Indices
from medoidal._tables.io.layout import find_table
from medoidal._tables.io.limits import check_shape
from medoidal._tables.io.sheet_formatting import apply_formatting, is_ods
from medoidal._tables.phrases import counted, listed
from medoidal._tables.table import Table


def read_workbook(
    data: bytes, wanted: str | None, header: bool | None, skip_rows: int | None
) -> Table:
    """The table on the `wanted` sheet, or on the likeliest one."""
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheet = _choose_sheet(book, wanted, with_merged=not is_ods(data))
    except (calamine.CalamineError, BadZipFile) as error:
        raise ValueError(
            "Cannot read the workbook. It is damaged, has a password, or is another kind of "
            "archive, such as a saved model."
        ) from error
    check_shape(*(last + 1 for last in sheet.end or (0, 0)))
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    names = book.sheet_names
    notes = [f"Read sheet {sheet.name!r}, of {listed(names)} (--sheet)."] if len(names) > 1 else []
    if count := apply_formatting(rows, data, sheet):
        notes.append(f"Gave the value of {counted(count, 'merged cell')} to all that it covers.")
    columns = list(zip(*rows, strict=True))[sheet.start[1] if sheet.start else 0 :]
    grid = pl.DataFrame(
        [pl.Series(str(i), list(map(_text, cells)), pl.String) for i, cells in enumerate(columns)]
    )

    def typed(rows: Indices, kept: Sequence[int]) -> pl.DataFrame:
        numbers = rows.tolist()
        return pl.DataFrame(
            _typed([columns[i][row] for row in numbers], grid.to_series(i)[rows]) for i in kept
        )

    table = find_table(grid, header, skip_rows, typed=typed)
    return replace(table, needs_bom=True, notes=(*notes, *table.notes))


def _choose_sheet(
    book: calamine.CalamineWorkbook, wanted: str | None, with_merged: bool
) -> calamine.CalamineSheet:
    """The wanted sheet, or else the first with a table on it: a cover or notes may come before."""
    names = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.visible == calamine.SheetVisibleEnum.Visible
    ]
    if wanted is not None:
        names = book.sheet_names
        known = {str(number): name for number, name in enumerate(names, 1)}
        known |= {name.lower(): name for name in names}
        if wanted.lower() not in known:
            raise ValueError(f"--sheet: there is no sheet {wanted!r}, only {listed(names, 20)}.")
        names = [known[wanted.lower()]]
    small = []
    for name in names or book.sheet_names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=with_merged)
        if sheet.height >= 10 and sheet.width > 1:
            return sheet
        small.append(sheet)
    return max(small, key=lambda sheet: sheet.height * sheet.width)


def _text(cell: Any) -> str | None:
    """A cell as a spreadsheet shows it, but with all of a number's digits."""
    match cell:
        case float():
            return repr(cell).removesuffix(".0")
        case str() | None:
            return cell or None
        case bool():
            return str(cell).upper()
        case calamine.CellError():
            return cell.value
        case dt.timedelta():
            minutes, seconds = divmod(abs(cell).total_seconds(), 60)
            sign = "-" if cell.days < 0 else ""
            clock = f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
            return clock.removesuffix(".000")
        case _:
            return str(cell)


def _typed(cells: list[Any], text: pl.Series) -> pl.Series:
    """A column with its type, or as text if its cells differ in type."""
    cells = [None if cell == "" else cell for cell in cells]
    types = set(map(type, cells)) - {type(None)}
    if types and types <= {int, float}:
        numbers = pl.Series(text.name, cells, pl.Float64)
        are_whole = ((numbers == numbers.round()) & (numbers.abs() < 2**53)).all()
        return numbers.cast(pl.Int64) if are_whole else numbers
    if types == {dt.date, dt.datetime}:  # Midnight comes as a date.
        cells = [dt.datetime.combine(c, dt.time()) if type(c) is dt.date else c for c in cells]
    elif types not in ({bool}, {dt.date}, {dt.datetime}, {dt.time}):
        return text
    return pl.Series(text.name, cells)
