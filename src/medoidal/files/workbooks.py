"""Reading and writing a spreadsheet's workbook."""

import logging
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import IO, Any

import polars as pl

from medoidal.columns.numbers import PLAIN_NUMBER
from medoidal.columns.phrases import listed
from medoidal.columns.table import Table
from medoidal.files.layout import find_table

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_575, 16_384, 32_767


def read_workbook(
    data: bytes, wanted: str | None, header: bool | None, skip_rows: int | None
) -> Table:
    """The table on the `wanted` sheet, or on the likeliest one."""
    import fastexcel

    logging.getLogger("fastexcel").setLevel(logging.ERROR)  # It warns of each empty column.
    try:
        book = fastexcel.read_excel(data)
        names = book.sheet_names
        sheet = _choose_sheet(book, wanted)
        name = sheet.name
        table, kept = find_table(sheet.to_polars(), header, skip_rows)
        # As text, numbers are cut to nine decimals, so the data rows are read again with types.
        first, last = table.row_numbers[[0, -1]].tolist()
        typed = book.load_sheet(
            name,
            header_row=None,
            skip_rows=first - 1,
            n_rows=last - first + 1,
            schema_sample_rows=None,
        ).to_polars()[table.row_numbers - first, kept]
    except fastexcel.FastExcelError as error:
        raise ValueError(
            "Cannot read the workbook. It is damaged, has a password, or is another kind of "
            "archive, such as a saved model."
        ) from error
    cells = pl.DataFrame(list(map(_most_exact, table.cells, typed)))
    notes = [f"Read sheet {name!r}, of {listed(names)} (--sheet)."] if len(names) > 1 else []
    return replace(table, cells=cells, needs_bom=True, notes=(*notes, *table.notes))


def _choose_sheet(book: Any, wanted: str | None) -> Any:
    """The wanted sheet, or else the first with a table on it: a cover or notes may come before."""
    names = book.sheet_names
    load = partial(book.load_sheet, header_row=None, skip_rows=0, dtypes="string")
    if wanted is not None:
        known = {str(number): name for number, name in enumerate(names, 1)}
        known |= {name.lower(): name for name in names}
        if wanted.lower() not in known:
            raise ValueError(f"--sheet: there is no sheet {wanted!r}, only {listed(names, 20)}.")
        return load(known[wanted.lower()])
    small = []
    for sheet in map(load, names):
        if sheet.visible == "visible":
            if sheet.height >= 10 and sheet.width > 1:
                return sheet
            small.append(sheet)
    return max(small, key=lambda sheet: sheet.height * sheet.width)


def _most_exact(text: pl.Series, typed: pl.Series) -> pl.Series:
    """A workbook's column with its type, or as text if the type would lose a cell, such as NA."""
    if typed.dtype in (pl.String, pl.Null):
        return text
    if typed.dtype.is_float() and ((typed == typed.round()) & (typed.abs() < 2**53)).all():
        typed = typed.cast(pl.Int64)
    elif typed.dtype == pl.Datetime and (typed == typed.dt.truncate("1d")).all():
        typed = typed.dt.date()
    elif typed.dtype == pl.Datetime and (typed.dt.year() < 1900).all():  # Excel's day zero.
        typed = typed.dt.time()
    if typed.null_count() > text.null_count():
        is_exact = typed.is_not_null() & (typed.dtype != pl.Duration)
        typed = typed.cast(pl.String).zip_with(is_exact, text) if is_exact.any() else text
    return typed.alias(text.name)


def check_sheet(n_rows: int, n_columns: int) -> None:
    """Refuse a table that one sheet cannot hold under its header."""
    if n_rows > _SHEET_ROWS or n_columns > _SHEET_COLUMNS:
        raise ValueError(
            f"A workbook holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns, which is too "
            "few. Write .csv or .parquet."
        )


def write_workbook(
    stream: IO[bytes], rows: pl.DataFrame, table: Table, numeric: Collection[str]
) -> None:
    """Write one sheet. `numeric` names the columns of text whose point is a decimal mark."""
    import xlsxwriter

    for column in rows:
        if column.dtype == pl.String and (long := column.str.len_chars() > _CELL_CHARACTERS).any():
            place = table.place(column.name, long.arg_true()[0])
            raise ValueError(f"{place} is too long for a workbook's cell. Write .csv or .parquet.")

    options = {"constant_memory": True, "nan_inf_to_errors": True, "use_zip64": len(rows) > 10**5}
    with xlsxwriter.Workbook(stream, options) as book:
        sheet = book.add_worksheet("clusters")
        decimals = [book.add_format({"num_format": "0." + "0" * n}) for n in range(1, 16)]
        styles = {
            pl.Date: book.add_format({"num_format": "yyyy-mm-dd"}),
            pl.Datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
            pl.Time: book.add_format({"num_format": "hh:mm:ss"}),
        }

        has_point = [name in numeric for name in rows.columns]

        def write_text(sheet: Any, row: int, column: int, text: str, style: Any = None) -> Any:
            """Never a formula or a link. A plain number keeps the decimals that it showed."""
            number = PLAIN_NUMBER.fullmatch(text)
            if number and len(text) <= 15 + ("." in text) and (has_point[column] or not number[1]):
                style = decimals[len(number[1]) - 1] if number[1] else None
                return sheet.write_number(row, column, float(text), style)
            if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter's own markup.
                return sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
            return sheet.write_string(row, column, text)

        sheet.add_write_handler(str, write_text)
        rows = pl.DataFrame(list(map(_for_workbook, rows)))
        bold = book.add_format({"bold": True})
        for number, column in enumerate(rows):
            width = 19 if column.dtype == pl.Datetime else min(max(len(column.name) + 3, 11), 40)
            sheet.set_column(number, number, width)
        sheet.set_row(0, None, bold)
        sheet.write_row(0, 0, rows.columns)
        column_styles = [styles.get(dtype.base_type()) for dtype in rows.dtypes]
        for row, cells in enumerate(rows.iter_rows(), 1):
            for number, cell in enumerate(cells):
                if cell is not None:
                    sheet.write(row, number, cell, column_styles[number])
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(rows), rows.width - 1)


def _for_workbook(column: pl.Series) -> pl.Series:
    """As text, whatever a workbook's numbers and dates would change."""
    dtype = column.dtype
    if dtype.is_integer() and (column.cast(pl.Float64).abs() >= 1e15).any():
        return column.cast(pl.String)
    if dtype == pl.Decimal or (isinstance(dtype, pl.Datetime) and dtype.time_zone):
        return column.cast(pl.String)
    if dtype in (pl.Date, pl.Datetime) and (column.dt.year() < 1900).any():
        return column.cast(pl.String)
    return column.fill_nan(None) if dtype.is_float() else column
