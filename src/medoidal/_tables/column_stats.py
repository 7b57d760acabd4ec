"""What a plan must know of many files' columns, beyond a sample of their rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from medoidal._runtime.moments import Moments
from medoidal._tables.column_options import ColumnOptions
from medoidal._tables.inference import BOUNDS_NOTE, ColumnGuess, guess_column
from medoidal._tables.parsing.cells import Cells, TableParser
from medoidal._tables.parsing.dates import is_date
from medoidal._tables.parsing.numbers import is_number
from medoidal._tables.recipe import Column
from medoidal._tables.schema import guess_columns

_LEAST_STEPS = 20  # Fewer steps of 1 may be chance.


class ColumnSums(NamedTuple):
    """Sums over one column's values."""

    moments: Moments
    steps: int  # How often one row follows another in a file,
    unit_steps: int  # and how often its value is then greater by 1.
    has_bounds: bool

    @classmethod
    def of(cls, values: pl.Series, has_bounds: bool) -> Self:
        """The sums over one file, in which the column has some value."""
        filled = values.drop_nulls().to_numpy()
        moments = Moments.of(filled[:, None], np.ones(len(filled)))
        return cls(moments, len(values) - 1, int((values.diff() == 1).sum()), has_bounds)

    @classmethod
    def merged(cls, parts: Sequence[Self]) -> Self:
        """The sums over several files."""
        moments, steps, unit_steps, has_bounds = zip(*parts, strict=True)
        return cls(Moments.merged(moments), sum(steps), sum(unit_steps), any(has_bounds))


@dataclass(frozen=True)
class ColumnStats:
    """The number of rows, and the columns of numbers and dates with their sums."""

    n_rows: int
    columns: Mapping[str, Column] = field(default_factory=dict)
    sums: Mapping[str, ColumnSums] = field(default_factory=dict)

    def amended(self, guess: ColumnGuess, is_asked_for: bool) -> ColumnGuess:
        """A guess from the sample, with what only the files themselves can show."""
        column, objection = guess.column, guess.objection
        if column.name not in self.sums or guess.values is None:
            return guess
        is_candidate = column.kind == "number" and not is_asked_for and objection != "described"
        if is_candidate and self._numbers_rows(guess.values):
            objection = "identifier"
        measured = self.columns[column.name]
        column = replace(column, notation=measured.notation, unit=measured.unit)
        notes = guess.notes + ([BOUNDS_NOTE] if self.sums[column.name].has_bounds else [])
        return replace(guess, column=column, objection=objection, notes=notes)

    def _numbers_rows(self, sample: pl.Series) -> bool:
        """Whether a column counts the rows of each file, or those of all files in any order."""
        sums, values = self.sums[sample.name], sample.to_numpy()
        if sums.moments.weight < self.n_rows or (values % 1).any():
            return False
        is_run = values.max() - values.min() + 1 == self.n_rows > len(sample) == sample.n_unique()
        return is_run or sums.unit_steps == sums.steps >= _LEAST_STEPS


def measured_columns(sample: TableParser, column_options: ColumnOptions) -> Sequence[Column]:
    """The columns of numbers and dates, each with the notation that the files share, if any."""
    parser = _MixedParser(sample.table, sample.parse_options)
    weight = column_options.weight
    weight_name = weight and parser.table.resolve_single(weight, "--weight")
    guesses, _ = guess_columns(parser, column_options, weight_name)
    columns = [guess.column for guess in guesses if guess.column.kind in ("number", "date")]
    if weight_name and all(column.name != weight_name for column in columns):
        columns.append(guess_column(parser[weight_name], 0, "number", wanted=True).column)
    return columns


class _MixedParser(TableParser):
    """Rows from several files, each of which may have its own decimal mark and order of dates."""

    def __getitem__(self, name: str) -> Cells:
        return _MixedCells(self, self.table.cells[name])


class _MixedCells(Cells):
    """Where no one notation reads all cells, each file is left to show its own."""

    def numbers(
        self, usual_mark: str | None = None, unit: str | None = None
    ) -> tuple[pl.Series, str | None]:
        try:
            return super().numbers(usual_mark, unit)
        except ValueError:
            if self.clocks and not self.unit:
                raise
            self.refuse_strays(is_number(self.bare), "a number")
            return self.typed.clear(), None

    def dates(self, usual_order: str | None = None) -> tuple[pl.Series, str | None]:
        try:
            return super().dates(usual_order)
        except ValueError:
            self.refuse_strays(is_date(self.words), "a date")
            return self.typed.clear(), None
