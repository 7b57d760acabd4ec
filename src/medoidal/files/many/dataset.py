"""Many files as one table: passes over their parts, each a Dask task."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import dask
import numpy as np
import polars as pl
from dask.delayed import Delayed, delayed

from medoidal.columns.phrases import counted, listed
from medoidal.columns.table import Table
from medoidal.files.layout import NoRowsError
from medoidal.files.many.parts import Inputs, Part
from medoidal.files.reading import Reading, read_table
from medoidal.partitions.base import FAN_IN
from medoidal.runtime.passes import threads

Result = TypeVar("Result")
Remarks = list[tuple[str, str]]  # Notes, each with the file that it is about.

_HEADING_ROWS = 10
_KEPT_BYTES = 2**25  # Files this small in all are read once, and not on each pass.
_MOST_REMARKS = 8


@dataclass(frozen=True)
class Piece:
    """A part, read. Its columns have the first file's spelling and order."""

    number: int
    part: Part
    table: Table
    path_columns: list[str]  # The columns that come from folder names.

    def remarks(self, notes: Iterable[str]) -> Remarks:
        """Notes on this piece."""
        return [(note, self.part.name) for note in notes]


class Dataset:
    """The input's parts. `first` holds the first few rows, which set the columns for all."""

    def __init__(self, inputs: Inputs, reading: Reading) -> None:
        self.parts = inputs.parts
        heading = _heading(self.parts, reading)
        self.first = heading.table
        self._pieces = [
            delayed(partial(_read_piece, number, part, reading, heading))()
            for number, part in enumerate(self.parts)
        ]
        if sum(path.stat().st_size for path in inputs.files) <= _KEPT_BYTES:
            self._pieces = list(dask.persist(*self._pieces))

    def map(self, function: Callable[[Piece], Any]) -> list[Delayed]:
        """The function's result on each piece, not yet computed. An error names its file."""
        return list(map(delayed(partial(_apply, function)), self._pieces))

    def gather(
        self, function: Callable[[Piece], Result], merge: Callable[[Sequence[Result]], Result]
    ) -> Result:
        """The function's results, merged in order and a few at a time, where they are made."""
        results = self.map(function)
        while True:
            groups = [results[i : i + FAN_IN] for i in range(0, len(results), FAN_IN)]
            results = list(map(delayed(merge), groups))
            if len(results) == 1:
                return results[0].compute()


def remark_notes(remarks: Remarks) -> list[str]:
    """One note for each different remark, with the files that it is about."""
    files: dict[str, dict[str, None]] = defaultdict(dict)
    for note, name in remarks:
        files[note][name] = None
    notes = [f"{listed(list(names), 3)}: {note}" for note, names in files.items()]
    if len(notes) > _MOST_REMARKS:
        notes[_MOST_REMARKS - 1 :] = [f"And {len(notes) - _MOST_REMARKS + 1:,} more such notes."]
    return notes


def _heading(parts: Sequence[Part], reading: Reading) -> Piece:
    for part in parts:
        if (piece := delayed(partial(_first_rows, part, reading))().compute()) is not None:
            return piece
    raise ValueError("The files have no rows.")


def _first_rows(part: Part, reading: Reading) -> Piece | None:
    if (
        table := _read(replace(part, rows=part.rows and part.rows[:_HEADING_ROWS]), reading)
    ) is None:
        return None
    return _with_keys(0, part, _head(table, _HEADING_ROWS))


def _read_piece(number: int, part: Part, reading: Reading, heading: Piece) -> Piece:
    first = replace(heading.table, cells=heading.table.cells.drop(heading.path_columns))
    if (table := _read(part, reading)) is None:
        table = replace(_head(first, 0), notes=("The file has no rows.",))
    with _naming(part):
        return _with_keys(number, part, _conformed(table, first, heading.part.name))


def _read(part: Part, reading: Reading) -> Table | None:
    with _naming(part):
        try:
            return read_table(part.path, reading, part.rows)
        except NoRowsError:
            return None
        except FileNotFoundError:
            raise ValueError(f"There is no {part.path}, where a worker looked for it.") from None


def _head(table: Table, n_rows: int) -> Table:
    rows = np.arange(min(n_rows, len(table)))  # A slice would keep the whole file in memory.
    return replace(table, cells=table.cells[rows], row_numbers=table.row_numbers[rows])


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
    by_name = {name: table.cells[found].alias(name) for found, name in names.items()}
    columns = [by_name[name] for name in wanted if name in by_name]
    columns += [table.cells[name] for name in own if name not in names]
    return replace(table, cells=pl.DataFrame(columns), named=first.named)


def _with_keys(number: int, part: Part, table: Table) -> Piece:
    keys = {key: value for key, value in part.keys.items() if table.find(key) is None}
    if table.source != "table":  # There, the last column is the one to cluster.
        keys = {}
    columns = [pl.lit(value, pl.String).alias(key) for key, value in keys.items()]
    return Piece(number, part, replace(table, cells=table.cells.with_columns(columns)), list(keys))


def _apply(function: Callable[[Piece], Result], piece: Piece) -> Result:
    with _naming(piece.part):
        return function(piece)


@contextmanager
def _naming(part: Part) -> Iterator[None]:
    """Errors inside name the file. Dask runs the parts side by side, so each gets one thread."""
    try:
        with threads(1):
            yield
    except ValueError as error:
        if str(part.path) in str(error):
            raise
        raise ValueError(f"{part.name}: {error}") from error
