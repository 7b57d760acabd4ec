"""A file's rows, with their cells as typed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from medoidal._runtime.arrays import Array, Indices, Mask
from medoidal._tables.parsing.text import fold
from medoidal._tables.phrases import listed, shortened


@dataclass(frozen=True)
class Table:
    """Data rows, and what their file says about how to read them."""

    cells: pl.DataFrame
    row_numbers: Indices  # Where each row is in its file, from 1, as a spreadsheet shows it.
    source: Literal["table", "array", "lines", "sequences"] = "table"
    named: bool = True  # Whether the column names come from the file.
    separator: str | None = None
    needs_bom: bool = False  # Whether it seems bound for Excel, which wants a mark on UTF-8.
    notes: tuple[str, ...] = ()  # What the reader decided.
    files: Array | None = None  # Each row's file, if the rows come from several.
    row_labels: Array | None = None  # pandas' index, which stands in for the rows' numbers.
    row_noun: str = "row"  # What the rows are in their file: a matrix lists candidates in columns.
    # All that is under the header, as it is to be written, where that is more than the data or
    # other than `cells`. Totals and footnotes are here.
    verbatim: "Table | None" = None

    @classmethod
    def of(cls, cells: pl.DataFrame) -> "Table":
        """A table whose rows are numbered from 1."""
        return cls(cells, np.arange(1, cells.height + 1))

    def __len__(self) -> int:
        return self.cells.height

    @property
    def written(self) -> "Table":
        """The rows that go to the output."""
        if self.verbatim is None:
            return self
        cells, row_numbers = self.verbatim.cells, self.verbatim.row_numbers
        return replace(self, cells=cells, row_numbers=row_numbers, verbatim=None)

    def at(self, rows: Indices) -> "Table":
        """Some of the data rows."""
        files, labels = (
            None if each is None else each[rows] for each in (self.files, self.row_labels)
        )
        cells, numbers = self.cells[rows], self.row_numbers[rows]
        return replace(
            self, cells=cells, row_numbers=numbers, files=files, row_labels=labels, verbatim=None
        )

    def with_cells(self, change: Callable[[pl.DataFrame], pl.DataFrame]) -> "Table":
        """The table with one change to the columns, both as clustered and as written."""
        verbatim = None if self.verbatim is None else self.verbatim.with_cells(change)
        return replace(self, cells=change(self.cells), verbatim=verbatim)

    def spread(self, frame: pl.DataFrame) -> pl.DataFrame:
        """A frame with a row for each data row, and an empty one for each other written row."""
        if len(written := self.written) == len(self):
            return frame
        return spread_rows(frame, np.isin(written.row_numbers, self.row_numbers))

    def place(self, name: str, position: int) -> str:
        """Where a cell is, for a message."""
        return f"Column {name!r}, {self.row_name(position)}"

    def row_name(self, position: int) -> str:
        """How the user finds a row, such as "row 7" or "row 7 of may.csv"."""
        if self.row_labels is not None:
            name = f"row {shortened(str(self.row_labels[position]), 60)}"
        else:
            name = f"{self.row_noun} {self.row_numbers[position]}"
        return name if self.files is None else f"{name} of {shortened(self.files[position], 200)}"

    def find(self, wanted: str) -> str | None:
        """The column with this name, in any letter case, and with spaces or underscores."""
        if wanted in self.cells:
            return wanted
        return self._by_loose_name.get(_loose(wanted))

    @cached_property
    def _by_loose_name(self) -> dict[str, str]:
        return {_loose(name): name for name in reversed(self.cells.columns)}

    def resolve(self, choices: Iterable[str], option: str) -> list[str]:
        """The columns that an option lists: by name, by number from 1 or by a range of numbers."""
        names = []
        for choice in choices:
            for part in [choice] if self.find(choice) else filter(str.strip, choice.split(",")):
                names += self._resolve_one(part.strip(), option)
        return list(dict.fromkeys(names))

    def resolve_single(self, wanted: str, option: str) -> str:
        """The column that an option names, if it takes just one."""
        names = self.resolve([wanted], option)
        if len(names) != 1:
            raise ValueError(f"{option} takes one column.")
        return names[0]

    def _resolve_one(self, wanted: str, option: str) -> list[str]:
        columns = self.cells.columns
        if name := self.find(wanted):
            return [name]
        first, _, last = wanted.partition("-")
        last = last or first
        if first.isdecimal() and last.isdecimal() and 1 <= int(first) <= int(last) <= len(columns):
            return columns[int(first) - 1 : int(last)]
        close = get_close_matches(wanted, columns, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"The columns are {listed(columns, 20)}."
        raise ValueError(f"{option}: there is no column {wanted!r}. {hint}")


def spread_rows(frame: pl.DataFrame, is_filled: Mask) -> pl.DataFrame:
    """The frame's rows where the mask is true, and empty rows between them."""
    if is_filled.all():
        return frame
    positions = pl.Series(np.cumsum(is_filled) - 1).set(pl.Series(~is_filled), None)
    return frame.select(pl.all().gather(positions))


def _loose(name: str) -> str:
    return fold(name.replace("_", " "))


def unique_name(wanted: str, taken: set[str]) -> str:
    """`wanted`, numbered if need be, and added to `taken`. That set holds lower-case names."""
    name, copies = wanted, 1
    while name.lower() in taken:
        copies += 1
        name = f"{wanted}_{copies}"
    taken.add(name.lower())
    return name
