"""Writing rows back as they were typed, with the new columns beside them."""

import gzip
import io
import json
import re
import sys
from collections.abc import Callable, Collection
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from medoidal._runtime.passes import run_pass
from medoidal._tables.io.atomic import errors_naming
from medoidal._tables.io.formulas import guarded
from medoidal._tables.io.workbook_writing import check_sheet, write_workbook
from medoidal._tables.parsing.numbers import PLAIN_NUMBER
from medoidal._tables.table import Table, unique_name

FORMATS = ("csv", "tsv", "xlsx", "parquet")
_MOST_ADDED_COLUMNS = 5  # cluster, distance, is_medoid, membership and medoid.
_BLOCK_CELLS = 2**21  # Some 20 MB of text: enough for all of Polars' threads.
_DOUBLE_DIGITS = 17  # No double needs more to be written exactly.


@dataclass(frozen=True)
class Output:
    """Where the rows go, and how. The path `-` is standard output."""

    path: Path
    labels_only: bool = False
    keep_formulas: bool = False

    @property
    def file(self) -> Path | None:
        """The path, unless the rows go to standard output."""
        return None if str(self.path) == "-" else self.path

    @property
    def format(self) -> str:
        """The format that the path's suffix asks for."""
        return named_format(self.path) if self.file else "csv"

    def check_fits(self, table: Table) -> None:
        """Refuse, before any work, an unknown format or a table that it cannot hold."""
        if self.format not in FORMATS:
            raise ValueError(f"Cannot write {self.path}: end its name in .{', .'.join(FORMATS)}.")
        if self.format == "xlsx":
            table = table.written
            check_sheet(
                len(table), _MOST_ADDED_COLUMNS + (0 if self.labels_only else table.cells.width)
            )

    def write(
        self,
        draft_for: Callable[[Path], Path],
        table: Table,
        added: pl.DataFrame,
        numeric: Collection[str],
    ) -> list[str]:
        """Write the table with the added columns, and return notes on what had to change.

        `numeric` names the columns that were read as numbers with a decimal point.
        """
        table, added = table.written, table.spread(added)
        cells = pl.DataFrame() if self.labels_only else table.cells
        taken = {name.strip().lower() for name in cells.columns}
        names = {name: unique_name(name, taken) for name in added.columns}
        notes = [
            f"The file has a column {name!r} already, so the new one is {new!r}."
            for name, new in names.items()
            if new != name
        ]
        rows = pl.DataFrame([*cells, *added.rename(names)])
        draft = draft_for(self.file) if self.file else None
        with errors_naming(self.file or "Standard output"), ExitStack() as files:
            stream: Any = files.enter_context(draft.open("wb")) if draft else sys.stdout.buffer
            if self.path.suffix.lower() == ".gz":
                stream = files.enter_context(gzip.GzipFile("", "wb", 3, stream, mtime=0))
            if self.format == "parquet":
                types = parquet_types(replace(table, cells=cells), numeric)
                _write_through_memory(stream, rows.cast(dict(types.items())).write_parquet)
            elif self.format == "xlsx":
                numeric = () if table.separator == ";" else numeric  # 1.234 may be 1234 there.
                write_workbook(stream, pl.DataFrame(list(map(flat, rows))), table, numeric)
            else:
                notes += self._write_text(stream, rows, table)
        return notes

    def _write_text(self, stream: Any, rows: pl.DataFrame, table: Table) -> list[str]:
        rows = pl.DataFrame(list(map(flat, rows)))
        header = pl.Series("header", rows.columns)
        separator = "\t" if self.format == "tsv" else ";" if table.separator == ";" else ","
        n_guarded = 0
        if not self.keep_formulas:
            text = [header, *(column for column in rows if column.dtype == pl.String)]
            columns, counts = zip(
                *run_pass(partial(guarded, separator=separator), text), strict=True
            )
            header, rows, n_guarded = columns[0], rows.with_columns(columns[1:]), sum(counts)
        titles = pl.DataFrame([header.to_list()], orient="row")
        has_bom = table.needs_bom and bool(self.file)
        # Where semicolons separate cells, a spreadsheet expects decimal commas.
        write_csv = partial(
            pl.DataFrame.write_csv,
            include_header=False,
            separator=separator,
            decimal_comma=separator == ";",
        )
        _write_through_memory(stream, partial(write_csv, titles, include_bom=has_bom))
        for block in rows.iter_slices(max(_BLOCK_CELLS // rows.width, 1)):
            _write_through_memory(stream, partial(write_csv, block))
        if not n_guarded:
            return []
        return [
            f"Put an apostrophe before the formula in {n_guarded:,} of the cells, so that no "
            "spreadsheet runs it (--keep-formulas)."
        ]


def _write_through_memory(stream: Any, write: Callable[[io.BytesIO], object]) -> None:
    """Given the stream, Polars would hide the system's error, such as a closed pipe, in its own."""
    write(content := io.BytesIO())
    stream.write(content.getbuffer())
    stream.flush()


def named_format(path: Path) -> str:
    """A path's suffix, as a format. Only CSV and TSV may be gzipped."""
    return Path(re.sub(r"(?<=\.[ct]sv)\.gz$", "", path.name.lower())).suffix[1:]


def flat(column: pl.Series) -> pl.Series:
    """The column in a type that a cell can hold. Lists and records become JSON."""
    if column.dtype.is_nested():
        cells = column.to_list()
        text = [c if c is None else json.dumps(c, default=str, ensure_ascii=False) for c in cells]
        return pl.Series(column.name, text, pl.String)
    if column.dtype == pl.Binary:
        return column.bin.encode("hex")
    if column.dtype == pl.Duration:
        return column.dt.to_string("iso")
    return column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column


def parquet_types(table: Table, numeric: Collection[str]) -> dict[str, pl.DataType]:
    """How to store each of these columns of numbers. It stays text if a cell would change."""
    columns = (table.cells[name] for name in numeric if name in table.cells)
    return {cells.name: _number_type(cells, table.separator) for cells in columns if cells.count()}


def _number_type(cells: pl.Series, separator: str | None) -> pl.DataType:
    if cells.dtype != pl.String or not cells.str.contains(f"^{PLAIN_NUMBER.pattern}$").all():
        return cells.dtype
    if not cells.str.contains(".", literal=True).any():
        return pl.Int64()
    long = cells.filter(cells.str.len_bytes() > _DOUBLE_DIGITS + 1)
    digits = long.str.strip_chars("-0.").str.replace(".", "", literal=True)
    # Beside semicolons, 1.234 may be 1234.
    is_exact = separator != ";" and (digits.str.len_bytes() <= _DOUBLE_DIGITS).all()
    return pl.Float64() if is_exact else pl.String()
