"""A file's rows, with their cells as typed."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

import numpy as np
import polars as pl

from medoidal.columns.text import fold, listed
from medoidal.runtime.arrays import Indices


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

    @classmethod
    def of(cls, cells: pl.DataFrame) -> "Table":
        """A table whose rows are numbered from 1."""
        return cls(cells, np.arange(1, cells.height + 1))

    def __len__(self) -> int:
        return self.cells.height

    def place(self, name: str, position: int) -> str:
        """Where a cell is, for a message."""
        return f"Column {name!r}, row {self.row_numbers[position]}"

    def find(self, wanted: str) -> str | None:
        """The column with this name, in any letter case."""
        if wanted in self.cells:
            return wanted
        return next((name for name in self.cells.columns if fold(name) == fold(wanted)), None)

    def resolve(self, choices: Iterable[str], option: str) -> list[str]:
        """The columns that an option lists: by name, by number from 1 or by a range of numbers."""
        names = []
        for choice in choices:
            for part in [choice] if self.find(choice) else filter(str.strip, choice.split(",")):
                names += self._resolve_one(part.strip(), option)
        return list(dict.fromkeys(names))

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


def unique_name(wanted: str, taken: set[str]) -> str:
    """`wanted`, numbered if need be, and added to `taken`. That set holds lower-case names."""
    name, copies = wanted, 1
    while name.lower() in taken:
        copies += 1
        name = f"{wanted}_{copies}"
    taken.add(name.lower())
    return name
