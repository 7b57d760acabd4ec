"""Writing a spreadsheet's workbook."""

from collections.abc import Collection
from typing import IO, Any

import polars as pl

from medoidal.columns.numbers import PLAIN_NUMBER
from medoidal.columns.table import Table

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_575, 16_384, 32_767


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
