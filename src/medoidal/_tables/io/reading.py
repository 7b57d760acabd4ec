"""Reading a table from any kind of file that the command takes."""

import codecs
import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from medoidal._tables.io.decoding import decode, find_encoding, read_bytes
from medoidal._tables.io.delimited import find_separator, split_cells
from medoidal._tables.io.layout import NoRowsError, find_table
from medoidal._tables.io.limits import check_shape
from medoidal._tables.io.parquet import read_parquet, scan_parquet
from medoidal._tables.io.sheets import read_workbook
from medoidal._tables.io.triangles import mirrored
from medoidal._tables.table import Table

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
class ReadOptions:
    """The options that settle how to read a file. None leaves the choice to the reader."""

    format: str | None = None
    sheet: str | None = None
    separator: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    is_matrix: bool = False  # Whether it holds distances, of which half may be left out.


def read_table(path: Path, options: ReadOptions | None = None, rows: range | None = None) -> Table:
    """The table in a file, or on standard input for `-`. Of Parquet, some `rows` may be read."""
    with _polars_errors(path):
        table = (
            _read_whole(path, options or ReadOptions())
            if rows is None
            else read_parquet(path, rows)
        )
    if table.cells.is_empty():
        raise NoRowsError("The file has no rows.")
    return checked(table, bool(options and options.is_matrix))


def checked(table: Table, is_matrix: bool) -> Table:
    """A table that is within the limits, has usable names, and as a matrix has both halves."""
    check_shape(*table.cells.shape)
    # Polars takes these names for patterns, unless a space follows.
    for cells in table.cells, table.written.cells:
        cells.columns = [re.sub(r"^(\*|\^.*\$)$", r"\1 ", name) for name in cells.columns]
    return mirrored(table) if is_matrix else table


def format_by_name(path: Path) -> str | None:
    """The format that a file's suffix stands for."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    return next((kind for kind, known in _SUFFIXES.items() if suffix in known.split()), None)


def is_parquet(path: Path) -> bool:
    """Whether a file is Parquet, whatever its name."""
    with path.open("rb") as stream:
        return _SIGNATURES.get(stream.read(4)) == "parquet"


def parquet_shape(path: Path) -> tuple[int, int]:
    """A Parquet file's numbers of rows and columns, from its footer."""
    with _polars_errors(path):
        frame = scan_parquet(path)
        return frame.select(pl.len()).collect().item(), frame.collect_schema().len()


@contextmanager
def _polars_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise ValueError(f"Cannot read {path}: {str(error).splitlines()[0]}") from error


def _read_whole(path: Path, options: ReadOptions) -> Table:
    data = read_bytes(path)
    kind = options.format or _SIGNATURES.get(data[:4]) or format_by_name(path)
    if options.sheet is not None and kind != "xlsx":
        raise ValueError(f"--sheet is for workbooks, and {path} is not one.")
    if kind == "xlsx":
        return read_workbook(data, options.sheet, options.header, options.skip_rows)
    if kind in ("parquet", "npy"):
        return read_parquet(data) if kind == "parquet" else _read_array(data)
    encoding = options.encoding or find_encoding(data)
    text = decode(data, encoding)
    needs_bom = data.startswith(codecs.BOM_UTF8) or not (encoding == "utf-8" or data.isascii())
    is_guess = not (options.encoding or data.isascii() or str(encoding).lower().startswith("utf"))
    notes = [f"Read the text as {encoding} (--encoding)."] if is_guess else []
    del data
    table = _TEXT_READERS[kind or _format_by_content(text, options)](text, options)
    return replace(table, needs_bom=needs_bom, notes=(*notes, *table.notes))


def _format_by_content(text: str, options: ReadOptions) -> str:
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


def _read_delimited(text: str, options: ReadOptions) -> Table:
    if options.separator is None:
        separator, _ = find_separator(text)
    else:
        separator = _SEPARATOR_NAMES.get(options.separator, options.separator)
        if separator is not None and len(separator.encode()) != 1:
            raise ValueError("--separator takes one ASCII character, or tab, space or none.")
    grid, short_row, notes = split_cells(text, separator)
    table = find_table(grid, options.header, options.skip_rows, short_row)
    return replace(table, separator=separator, notes=(*notes, *table.notes))


def _read_lines(text: str, options: ReadOptions) -> Table:
    check_shape(text.count("\n"), 1)
    lines = pl.Series("text", io.StringIO(text, newline=None).read().split("\n"))
    rows = lines.str.contains(r"\S").arg_true().to_numpy().astype(np.intp)
    rows = rows[rows >= (options.skip_rows or 0)]
    return Table(lines[rows].to_frame(), rows + 1, "lines", named=False)


def _read_fasta(text: str, options: ReadOptions) -> Table:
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


def _read_json(text: str, options: ReadOptions) -> Table:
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


def _read_array(data: bytes) -> Table:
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
    check_shape(*array.shape)
    native = np.float32 if array.dtype == np.float16 else array.dtype.newbyteorder("=")
    names = [f"column_{i + 1}" for i in range(array.shape[1])]
    cells = pl.from_numpy(array.astype(native, copy=False), names, orient="row")
    return replace(Table.of(cells), source="array", named=False)


_TEXT_READERS: dict[str, Callable[[str, ReadOptions], Table]] = {
    "csv": _read_delimited,
    "lines": _read_lines,
    "fasta": _read_fasta,
    "jsonl": _read_json,
}
