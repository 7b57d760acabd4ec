"""Reading one part of many, with the columns of the first."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from medoidal._runtime.arrays import Floats
from medoidal._runtime.passes import threads
from medoidal._tables.io.layout import NoRowsError
from medoidal._tables.io.many.parts import FilePart
from medoidal._tables.io.reading import ReadOptions, read_table
from medoidal._tables.parsing.cells import ParseOptions, TableParser
from medoidal._tables.phrases import counted, listed
from medoidal._tables.recipe import Column
from medoidal._tables.table import Table

FileNotes = list[tuple[str, str]]  # Notes, each with the file that it is about.

_MOST_NOTES = 8  # More would push the clusters off the screen.
_HEADING_ROWS = 10  # They travel with every task, and only show names and types.


@dataclass(frozen=True)
class TablePart:
    """A part, read. Its columns have the first file's spelling and order."""

    number: int
    source: FilePart
    table: Table
    path_columns: list[str]  # The columns that come from folder names.
    parse_options: ParseOptions = field(default_factory=ParseOptions)

    def parser(self) -> TableParser:
        """What reads this part's cells."""
        return TableParser(self.table, self.parse_options)

    def weights(self, column: Column | None) -> Floats | None:
        """The rows' weights. The plan has checked them, since its sample holds the worst."""
        return None if column is None else column.read(self.parser()[column.name]).to_numpy()

    def file_notes(self, notes: Iterable[str]) -> FileNotes:
        """Notes on this part."""
        return [(note, self.source.name) for note in notes]


def summarise_file_notes(file_notes: FileNotes) -> list[str]:
    """One note for each different one, with the files that it is about."""
    files: dict[str, dict[str, None]] = defaultdict(dict)
    for note, name in file_notes:
        files[note][name] = None
    notes = [f"{listed(list(names), 3)}: {note}" for note, names in files.items()]
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES - 1 :] = [f"And {len(notes) - _MOST_NOTES + 1:,} more such notes."]
    return notes


def first_rows(source: FilePart, read_options: ReadOptions) -> TablePart | None:
    """A few rows that can set the columns for all parts, or None if the part has no rows."""
    table = _read(replace(source, rows=source.rows and source.rows[:_HEADING_ROWS]), read_options)
    return None if table is None else _with_keys(0, source, _head(table, _HEADING_ROWS))


def read_part(
    number: int, source: FilePart, read_options: ReadOptions, heading: TablePart
) -> TablePart:
    """All of a part's rows, under the columns of `heading`."""
    first = replace(heading.table, cells=heading.table.cells.drop(heading.path_columns))
    if (table := _read(source, read_options)) is None:
        table = replace(_head(first, 0), notes=("The file has no rows.",))
    with naming_errors(source):
        return _with_keys(number, source, _conformed(table, first, heading.source.name))


def _read(source: FilePart, read_options: ReadOptions) -> Table | None:
    with naming_errors(source):
        try:
            return read_table(source.path, read_options, source.rows)
        except NoRowsError:
            return None
        except FileNotFoundError:
            raise ValueError(f"There is no {source.path}, where a worker looked for it.") from None


def _head(table: Table, n_rows: int) -> Table:
    rows = np.arange(min(n_rows, len(table)))  # A slice would keep the whole file in memory.
    return replace(
        table, cells=table.cells[rows], row_numbers=table.row_numbers[rows], verbatim=None
    )


def _conformed(table: Table, first: Table, first_file: str) -> Table:
    """The table with the first one's names and order, followed by any columns of its own."""
    wanted, own = first.cells.columns, table.cells.columns
    if table.named and not first.named:
        raise ValueError(
            f"It seems to have a header, and {first_file} has none. Leave out one of the files, "
            "or pass --header or --no-header."
        )
    if first.named and not table.named:  # As when `split` has cut one file into many.
        if len(own) != len(wanted):
            raise ValueError(
                f"It has no header, and {counted(len(own), 'column')} where {first_file} has "
                f"{len(wanted)}."
            )
        names = dict(zip(own, wanted, strict=True))
    else:
        names = {name: name for name in wanted if name in table.cells}
        for name in wanted:
            if (found := table.find(name)) is not None:
                names.setdefault(found, name)

    def arranged(cells: pl.DataFrame) -> pl.DataFrame:
        by_name = {name: cells[found].alias(name) for found, name in names.items()}
        columns = [by_name[name] for name in wanted if name in by_name]
        return pl.DataFrame(columns + [column for column in cells if column.name not in names])

    return replace(table.with_cells(arranged), named=first.named)


def _with_keys(number: int, source: FilePart, table: Table) -> TablePart:
    keys = {key: value for key, value in source.keys.items() if table.find(key) is None}
    if table.source != "table":  # There, the last column is the one to cluster.
        keys = {}
    columns = [pl.lit(value, pl.String).alias(key) for key, value in keys.items()]
    return TablePart(
        number, source, table.with_cells(lambda cells: cells.with_columns(columns)), list(keys)
    )


@contextmanager
def naming_errors(source: FilePart) -> Iterator[None]:
    """Errors inside name the file. Dask runs the parts side by side, so each gets one thread."""
    try:
        with threads(1):
            yield
    except ValueError as error:
        raise ValueError(f"{source.name}: {error}") from error
