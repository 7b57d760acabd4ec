"""Writing a workbook whose cells show what the table's do. What it would change becomes text."""

import datetime as dt
import io
from collections.abc import Callable, Collection
from functools import cache, partial
from tempfile import TemporaryDirectory
from typing import IO, Any

import polars as pl

from medoidal._tables.parsing.numbers import PLAIN_NUMBER
from medoidal._tables.table import Table

# Excel's published limits.
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_UTF16_UNITS = 1_048_575, 16_384, 32_767
_DIGITS, _SMALLEST, _LARGEST = 15, 2.3e-308, 9.9e307
_SHOWN_IN_FULL = 1e11  # From here on, the General format shows an exponent.
# Excel counts a 29 February 1900 and other spreadsheets do not, so they agree only after it.
_FIRST_DAY, _LAST_DAY = dt.date(1900, 3, 1), dt.date.max
_NUMBER_FORMATS = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Time: "hh:mm:ss"}

_CellWriter = Callable[[int, int, Any], Any]  # Takes a row, a column and a value.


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
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    _check_lengths(rows, table)
    # After a failure, XlsxWriter leaves its temporary files behind and its archive open.
    archive, is_large = io.BytesIO(), len(rows) > 10**5
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        book = Workbook(
            archive, {"constant_memory": True, "tmpdir": scratch, "use_zip64": is_large}
        )
        _Sheet(book).fill(rows, numeric)
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None
    stream.write(archive.getbuffer())


class _Sheet:
    def __init__(self, book: Any) -> None:
        self._sheet = book.add_worksheet("clusters")
        self._bold = book.add_format({"bold": True})
        self._style = cache(lambda pattern: book.add_format({"num_format": pattern}))

    def fill(self, rows: pl.DataFrame, numeric: Collection[str]) -> None:
        self._sheet.set_row(0, None, self._bold)
        columns, writers = zip(*(self._stored(c, c.name in numeric) for c in rows), strict=True)
        for number, column in enumerate(columns):
            self._sheet.set_column(number, number, _width(column))
            self._write_text(0, number, column.name)
        for row, cells in enumerate(pl.DataFrame(columns).iter_rows(), 1):
            for number, cell in enumerate(cells):
                if cell is not None:
                    writers[number](row, number, cell)
        self._sheet.freeze_panes(1, 0)
        self._sheet.autofilter(0, 0, len(rows), rows.width - 1)

    def _stored(self, column: pl.Series, has_point: bool) -> tuple[pl.Series, _CellWriter]:
        """The column in a type that a workbook holds, and what writes its cells."""
        dtype = column.dtype
        if dtype.is_float():  # Through its digits, a single-precision 0.1 stays 0.1.
            digits = column if dtype == pl.Float64 else column.cast(pl.String)
            return digits.cast(pl.Float64).fill_nan(None), self._write_float
        if dtype == pl.Boolean:
            return column, self._sheet.write_boolean
        if pattern := _NUMBER_FORMATS.get(dtype.base_type()):
            if not _holds_moments(column):
                return column.dt.to_string("iso"), self._write_text
            if dtype != pl.Date and (column.dt.nanosecond() > 0).any():
                pattern += ".000"
            return column, partial(self._sheet.write_datetime, cell_format=self._style(pattern))
        return column.cast(pl.String), partial(self._write_as_typed, has_point)

    def _write_float(self, row: int, column: int, number: float) -> None:
        if _SMALLEST < abs(number) < _LARGEST or number == 0:
            self._sheet.write_number(row, column, number)
        else:
            self._write_text(row, column, str(number))

    def _write_as_typed(self, has_point: bool, row: int, column: int, text: str) -> None:
        """A plain number keeps the digits that it showed."""
        match = PLAIN_NUMBER.fullmatch(text)
        is_plain = match and len(text) <= _DIGITS + ("." in text) and (has_point or not match[1])
        if not (match and is_plain) or (text.startswith("-") and float(text) == 0):
            self._write_text(row, column, text)
            return
        number, pattern = float(text), "0." + "0" * len(match[1]) if match[1] else "0"
        style = self._style(pattern) if match[1] or abs(number) >= _SHOWN_IN_FULL else None
        self._sheet.write_number(row, column, number, style)

    def _write_text(self, row: int, column: int, text: str) -> None:
        """Never a formula or a link."""
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter's own markup.
            self._sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
        else:
            self._sheet.write_string(row, column, text)


def _check_lengths(rows: pl.DataFrame, table: Table) -> None:
    header = pl.Series(rows.columns)
    for text in header, *rows.select(pl.col(pl.String)):
        for i in (text.str.len_bytes() > _CELL_UTF16_UNITS).arg_true():
            if len(text[i].encode("utf-16-le")) > 2 * _CELL_UTF16_UNITS:
                at = f"The name of column {i + 1}" if text is header else table.place(text.name, i)
                raise ValueError(f"{at} is too long for a workbook. Write .csv or .parquet.")


def _holds_moments(column: pl.Series) -> bool:
    """A workbook has no time zones, and nothing finer than a millisecond."""
    dtype = column.dtype
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        return False
    if dtype != pl.Date and (column.dt.nanosecond() % 10**6 > 0).any():
        return False
    return dtype == pl.Time or column.cast(pl.Date).is_between(_FIRST_DAY, _LAST_DAY).all()


def _width(column: pl.Series) -> int:
    """In characters. A number or date that does not fit is shown as ####."""
    needed = 23 if column.dtype == pl.Datetime else 12
    if column.dtype == pl.String and (column.str.len_bytes() > needed).any():
        needed = _DIGITS + 2
    return min(max(len(column.name) + 3, needed), 40)
