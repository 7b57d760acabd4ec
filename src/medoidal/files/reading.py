"""Reading a table from any kind of file that the command takes."""

import codecs
import gzip
import io
import json
import logging
import re
import sys
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import chardet
import numpy as np
import polars as pl
import psutil

from medoidal.columns.table import Table
from medoidal.columns.text import listed
from medoidal.files.delimited import find_separator, split_cells
from medoidal.files.layout import NoRowsError, find_table

MAX_BYTES = 4 * 10**9
MAX_COLUMNS = 50_000
_MEMORY_PER_BYTE = 8  # The peak of a whole run on a CSV of numbers.

_SUFFIXES = {
    "csv": ".csv .tsv .tab .psv",
    "xlsx": ".xlsx .xlsm .xlsb .xls .ods",
    "parquet": ".parquet .pq",
    "jsonl": ".jsonl .ndjson .json",
    "npy": ".npy",
    "fasta": ".fasta .fa .fna .faa .fas .ffn",
}
_SIGNATURES = {
    b"PK\3\4": "xlsx",
    b"\xd0\xcf\x11\xe0": "xlsx",
    b"PAR1": "parquet",
    b"\x93NUM": "npy",
}
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "none": None}


@dataclass(frozen=True)
class Reading:
    """The options that settle how to read a file. None leaves the choice to the reader."""

    format: str | None = None
    sheet: str | None = None
    separator: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_rows: int | None = None


def read_table(path: Path, options: Reading | None = None, rows: range | None = None) -> Table:
    """The table in a file, or on standard input for `-`. Of Parquet, some `rows` may be read."""
    try:
        table = _read_whole(path, options or Reading()) if rows is None else _read_rows(path, rows)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise ValueError(f"Cannot read {path}: {str(error).splitlines()[0]}") from error
    if table.cells.is_empty():
        raise NoRowsError("The file has no rows.")
    _check_width(table.cells.width)
    # Polars takes these names for patterns, unless a space follows.
    names = [re.sub(r"^(\*|\^.*\$)$", r"\1 ", name) for name in table.cells.columns]
    table.cells.columns = names
    return table


def size_limit() -> int:
    """The most bytes that are read as one table."""
    return min(MAX_BYTES, psutil.virtual_memory().total // _MEMORY_PER_BYTE)


def format_by_name(path: Path) -> str | None:
    """The format that a file's suffix stands for."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    return next((kind for kind, known in _SUFFIXES.items() if suffix in known.split()), None)


def is_parquet(path: Path) -> bool:
    """Whether a file is Parquet, whatever its name."""
    with path.open("rb") as stream:
        return _SIGNATURES.get(stream.read(4)) == "parquet"


def _read_whole(path: Path, options: Reading) -> Table:
    data = _read_bytes(path)
    kind = options.format or _SIGNATURES.get(data[:4]) or format_by_name(path)
    if options.sheet is not None and kind != "xlsx":
        raise ValueError(f"--sheet is for workbooks, and {path} is not one.")
    if kind in _BINARY_READERS:
        return _BINARY_READERS[kind](data, options)
    encoding = options.encoding or _find_encoding(data)
    text = _decode(data, encoding)
    needs_bom = data.startswith(codecs.BOM_UTF8) or not (encoding == "utf-8" or data.isascii())
    del data
    table = _TEXT_READERS[kind or _format_by_content(text, options)](text, options)
    return replace(table, needs_bom=needs_bom)


def _read_rows(path: Path, rows: range) -> Table:
    cells = pl.scan_parquet(path, glob=False).slice(rows.start, len(rows)).collect()
    return Table(cells, np.arange(rows.start + 1, rows.stop + 1))


def _read_bytes(path: Path) -> bytes:
    if str(path) == "-":
        data = _read_within_limit(sys.stdin.buffer)
    else:
        _check_size(path.stat().st_size)
        data = path.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        try:
            data = _read_within_limit(gzip.open(io.BytesIO(data)))  # noqa: SIM115
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{path} is a damaged gzip file: {error}") from error
    if not data:
        raise NoRowsError("The file is empty.")
    return data


def _read_within_limit(stream: IO[bytes] | gzip.GzipFile) -> bytes:
    buffer = io.BytesIO()
    while buffer.write(stream.read(2**24)):
        _check_size(buffer.tell())
    return buffer.getvalue()


def _check_size(n_bytes: int) -> None:
    if n_bytes > (limit := size_limit()):
        raise ValueError(
            f"The input is over {limit / 1e9:.1f} GB, the limit for one file on this machine. "
            "Split it into a folder of smaller files, or convert it to Parquet."
        )


def _check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise ValueError(
            f"The file has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. Each row "
            "should be one item to cluster."
        )


def _format_by_content(text: str, options: Reading) -> str:
    start = text[:1000].lstrip()
    if start.startswith(">"):
        return "fasta"
    if start.startswith('{"'):
        return "jsonl"
    if options.separator or options.header:
        return "csv"
    separator, share = find_separator(text)
    # "Smith, John" on every line is a list of names. A table has no space after its commas, or
    # has numbers.
    is_prose = start.count(",") == start.count(", ") and not any(map(str.isdigit, start))
    if separator and share >= 0.8 and not (separator == "," and is_prose):
        return "csv"
    lines = pl.Series(start.splitlines()[1:-1] or start.splitlines(), dtype=pl.String)
    numbers = lines.str.strip_chars().cast(pl.Float64, strict=False)
    return "csv" if numbers.count() > 0.9 * len(lines) else "lines"


def _find_encoding(data: bytes) -> str | None:
    era = chardet.EncodingEra.MODERN_WEB
    n_bytes = 2**16 if data.isascii() else len(data)  # A file's one accent may be at its end.
    found = chardet.detect(data, encoding_era=era, max_bytes=n_bytes, prefer_superset=True)
    return found["encoding"]


def _decode(data: bytes, encoding: str | None) -> str:
    if encoding is None:
        raise ValueError(
            "The file is not a workbook, Parquet or .npy, and it has bytes that text does not. If "
            "it is text, name its encoding, such as --encoding utf-8."
        )
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise ValueError(f"--encoding: there is no encoding {encoding!r}.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"Line {line} is not {encoding} text. Pass --encoding.") from None


def _read_delimited(text: str, options: Reading) -> Table:
    if options.separator is None:
        separator, _ = find_separator(text)
    else:
        separator = _SEPARATOR_NAMES.get(options.separator, options.separator)
        if separator is not None and len(separator.encode()) != 1:
            raise ValueError("--separator takes one ASCII character, or tab, space or none.")
    grid = split_cells(text, separator)
    _check_width(grid.width)
    table, _ = find_table(grid, options.header, options.skip_rows)
    return replace(table, separator=separator)


def _read_lines(text: str, options: Reading) -> Table:
    lines = pl.Series("text", io.StringIO(text, newline=None).read().split("\n"))
    rows = lines.str.contains(r"\S").arg_true().to_numpy().astype(np.intp)
    rows = rows[rows >= (options.skip_rows or 0)]
    return Table(lines[rows].to_frame(), rows + 1, "lines", named=False)


def _read_fasta(text: str, options: Reading) -> Table:
    titles, numbers = [], []
    pieces: list[list[str]] = []
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if line.startswith(">"):
            titles.append([*line[1:].split(maxsplit=1), None, None][:2])
            numbers.append(number)
            pieces.append([])
        elif line and not line.startswith(";"):
            if not pieces:
                raise ValueError(f"Line {number} comes before the first '>', so this is not FASTA.")
            pieces[-1] += line.split()
    cells = pl.DataFrame(titles, {"id": pl.String, "description": pl.String}, orient="row")
    if not cells["description"].count():
        cells = cells.drop("description")
    cells = cells.with_columns(pl.Series("sequence", list(map("".join, pieces)), pl.String))
    return Table(cells, np.array(numbers), "sequences")


def _read_json(text: str, options: Reading) -> Table:
    if text.lstrip().startswith("["):
        records = _strict_json(text, line_number=1)
        return Table.of(pl.read_json(records.encode(), infer_schema_length=None))
    table = _read_lines(text, options)
    lines = table.cells["text"].to_list()
    try:
        cells = pl.read_ndjson("\n".join(lines).encode(), infer_schema_length=None)
    except pl.exceptions.ComputeError:
        lines = list(map(_strict_json, lines, table.row_numbers))
        cells = pl.read_ndjson("\n".join(lines).encode(), infer_schema_length=None)
    return Table(cells, table.row_numbers)


def _strict_json(text: str, line_number: int) -> str:
    """Python writes NaN and Infinity, which Polars refuses. NaN becomes null."""
    try:
        records = json.loads(text, parse_constant=lambda word: None if word == "NaN" else word)
    except json.JSONDecodeError as error:
        number = line_number + error.lineno - 1
        raise ValueError(f"Line {number} is not JSON: {error.msg}.") from None
    if not all(
        isinstance(record, dict) for record in (records if isinstance(records, list) else [records])
    ):
        raise ValueError('Each row of JSON must be an object, such as {"size": 3}.')
    return json.dumps(records)


def _read_workbook(data: bytes, options: Reading) -> Table:
    import fastexcel

    logging.getLogger("fastexcel").setLevel(logging.ERROR)  # It warns of each empty column.
    try:
        book = fastexcel.read_excel(data)
        names = book.sheet_names
        sheet = _choose_sheet(book, options.sheet)
        name = sheet.name
        table, kept = find_table(sheet.to_polars(), options.header, options.skip_rows)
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


def _read_parquet(data: bytes, options: Reading) -> Table:
    return Table.of(pl.read_parquet(data))


def _read_array(data: bytes, options: Reading) -> Table:
    try:
        array = np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
    except ValueError as error:
        raise ValueError(f"Cannot read the .npy file: {error}") from error
    if array.ndim == 1 and array.dtype.kind == "U":
        return replace(Table.of(pl.DataFrame({"text": array})), source="lines", named=False)
    if array.ndim == 1 and array.dtype.names:
        return Table.of(pl.DataFrame(array))
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf":
        raise ValueError(
            f"The array has shape {array.shape} and type {array.dtype}. It must be a table of real "
            "numbers, or a list of strings."
        )
    array = array[:, None] if array.ndim == 1 else array
    _check_width(array.shape[1])
    native = np.float32 if array.dtype == np.float16 else array.dtype.newbyteorder("=")
    names = [f"column_{i + 1}" for i in range(array.shape[1])]
    cells = pl.from_numpy(array.astype(native, copy=False), names, orient="row")
    return replace(Table.of(cells), source="array", named=False)


_BINARY_READERS: dict[str | None, Callable[[bytes, Reading], Table]] = {
    "xlsx": _read_workbook,
    "parquet": _read_parquet,
    "npy": _read_array,
}
_TEXT_READERS: dict[str, Callable[[str, Reading], Table]] = {
    "csv": _read_delimited,
    "lines": _read_lines,
    "fasta": _read_fasta,
    "jsonl": _read_json,
}
