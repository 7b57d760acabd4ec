"""What a plan must know of many files' columns, beyond a sample of their rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from medoidal._tables.judging import judge_all, weight_column
from medoidal._tables.kinds import Verdict, judge
from medoidal._tables.parsing.cells import Cells, Sheet
from medoidal._tables.parsing.dates import is_date
from medoidal._tables.parsing.numbers import is_number
from medoidal._tables.recipe import Column
from medoidal._tables.wishes import Wishes

_LEAST_STEPS = 20  # Fewer steps of 1 may be chance.


@dataclass(frozen=True)
class Moments:
    """Sums over one column's values. Those of two files add up."""

    count: int = 0
    mean: float = 0.0
    squares: float = 0.0  # About the mean.
    steps: int = 0  # How often one row follows another in a file,
    unit_steps: int = 0  # and how often its value is then greater by 1.

    @classmethod
    def of(cls, values: pl.Series) -> "Moments":
        """The sums over one file."""
        filled = values.drop_nulls().to_numpy()
        if not len(filled):
            return cls()
        squares, unit_steps = float(filled.var()) * len(filled), int((values.diff() == 1).sum())
        return cls(len(filled), float(filled.mean()), squares, len(values) - 1, unit_steps)

    def __add__(self, other: "Moments") -> "Moments":
        count, shift = self.count + other.count, other.mean - self.mean
        share = other.count / max(count, 1)
        return Moments(
            count,
            self.mean + share * shift,
            self.squares + other.squares + self.count * share * shift * shift,
            self.steps + other.steps,
            self.unit_steps + other.unit_steps,
        )

    @property
    def deviation(self) -> float:
        """The standard deviation."""
        return (self.squares / self.count) ** 0.5


@dataclass(frozen=True)
class Survey:
    """The number of rows, and the columns of numbers and dates with their moments."""

    n_rows: int
    columns: Mapping[str, Column] = field(default_factory=dict)
    moments: Mapping[str, Moments] = field(default_factory=dict)

    def amended(self, verdict: Verdict, is_asked_for: bool) -> Verdict:
        """A verdict on the sample, with what only the files themselves can show."""
        column, objection = verdict.column, verdict.objection
        if column.name not in self.moments or verdict.values is None:
            return verdict
        if column.kind == "number" and not is_asked_for and self._numbers_rows(verdict.values):
            objection = "identifier"
        measured = self.columns[column.name]
        column = replace(column, notation=measured.notation, unit=measured.unit)
        return replace(verdict, column=column, objection=objection)

    def _numbers_rows(self, sample: pl.Series) -> bool:
        """Whether a column counts the rows of each file, or those of all files in any order."""
        moments, values = self.moments[sample.name], sample.to_numpy()
        if moments.count < self.n_rows or (values % 1).any():
            return False
        is_run = values.max() - values.min() + 1 == self.n_rows > len(sample) == sample.n_unique()
        return is_run or moments.unit_steps == moments.steps >= _LEAST_STEPS


def measured_columns(sample: Sheet, wishes: Wishes) -> Sequence[Column]:
    """The columns of numbers and dates, each with the notation that the files share, if any."""
    sheet = _MixedSheet(sample.table, sample.spelling)
    weight_name = wishes.weight and weight_column(sheet.table, wishes.weight)
    verdicts, _ = judge_all(sheet, wishes, weight_name)
    columns = [verdict.column for verdict in verdicts if verdict.column.kind in ("number", "date")]
    if weight_name and all(column.name != weight_name for column in columns):
        columns.append(judge(sheet[weight_name], 0, "number", wanted=True).column)
    return columns


class _MixedSheet(Sheet):
    """Rows from several files, each of which may have its own decimal mark and order of dates."""

    def __getitem__(self, name: str) -> Cells:
        cells = super().__getitem__(name)
        return _MixedCells(self, cells.typed, cells.holds_hours)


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
