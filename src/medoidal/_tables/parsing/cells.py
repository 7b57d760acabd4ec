"""Reading one column's cells as numbers, dates or labels. A cell that does not fit is refused."""

import math
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn

import polars as pl

from medoidal._tables.parsing.clocks import CLOCK, FORMS, Clocks, zeroed_clocks
from medoidal._tables.parsing.dates import DATE_ORDERS, iso_dates, parse_dates
from medoidal._tables.parsing.lists import may_be_answers, rise_like_answers
from medoidal._tables.parsing.numbers import (
    BOUND,
    bare_numbers,
    evident_mark,
    is_number,
    is_quantity,
    parse_numbers,
    shared_unit,
)
from medoidal._tables.parsing.text import MISSING, MISSING_NUMBER, blanked, cell_text, fold, tidy
from medoidal._tables.phrases import shortened
from medoidal._tables.table import Table

# The unit of a column whose model did not record one: no unit is refused, and times are in hours.
ANY_UNIT = "any"

_HEAD_ROWS = 300  # These nearly always show the decimal mark, which spares the rest.
_CUSTOMARY_MARKS: dict[str | None, str] = {",": ".", ";": ","}  # By the separator of cells.
_LARGEST = 1e100  # The cube of this, as in a skewness, still fits a double.
_TRUTHS = {"true": "1", "false": "0"}


@dataclass(frozen=True)
class ParseOptions:
    """The options that settle how cells are written."""

    decimal: str | None = None
    dates: str | None = None
    missing: Sequence[str] = ()
    not_missing: Sequence[str] = ()
    keep_case: bool = False
    is_matrix: bool = False  # Whether the cells are costs, where inf is a pair out of reach.


class TableParser:
    """A table, with the options for reading its cells. A model settles the kinds of columns."""

    def __init__(self, table: Table, parse_options: ParseOptions, has_model: bool = False) -> None:
        self.table, self.parse_options, self.has_model = table, parse_options, has_model
        self.kept = set(map(fold, parse_options.not_missing))
        self.gaps = (MISSING | set(map(fold, parse_options.missing))) - self.kept

    def __getitem__(self, name: str) -> "Cells":
        return Cells(self, self.table.cells[name])

    @cached_property
    def evident_mark(self) -> str | None:
        """The decimal mark on which the columns of numbers agree, where they show one."""
        marks = set()
        for column in self.table.cells.head(_HEAD_ROWS):
            if column.dtype == pl.String:
                words = Cells(self, column).words.drop_nulls()
                bare = bare_numbers(words)
                is_telling = self.table.separator == ";" or not may_be_answers(words)
                if is_telling and is_number(bare).sum() > 0.9 * len(bare):
                    marks.add(evident_mark(bare))
        marks.discard(None)
        return marks.pop() if len(marks) == 1 else None


class Cells:
    """One column. Each reading is made when it is first needed."""

    def __init__(self, parser: TableParser, typed: pl.Series) -> None:
        self._holds_hours = typed.dtype in (pl.Time, pl.Duration)
        if self._holds_hours:  # As 9:30 is read.
            typed = typed.cast(pl.Duration("us")).cast(pl.Int64) / 3.6e9
        self.parser, self.typed, self.name = parser, typed, typed.name

    @cached_property
    def text(self) -> pl.Series:
        """The tidy cells in their own letter case. Only an empty one is null."""
        return blanked(tidy(self.typed.cast(pl.String)), [""])

    @cached_property
    def words(self) -> pl.Series:
        """The tidy cells in lower case, with null for whatever stands for a missing number."""
        return blanked(self.text.str.to_lowercase(), self.parser.gaps | MISSING_NUMBER)

    @cached_property
    def bare(self) -> pl.Series:
        """The words without unit or bound, to be read as numbers. `clocks` has the times."""
        words = self.words.str.replace(BOUND, "") if self.has_bounds else self.words
        return bare_numbers(zeroed_clocks(words))

    @cached_property
    def has_bounds(self) -> bool:
        """Whether a cell is such as <0.01, which as a number is 0.01."""
        return self.plain_numbers is None and self.words.str.contains(BOUND).any()

    @cached_property
    def plain_numbers(self) -> pl.Series | None:
        """The column's values, the fast way, if it is written as a program would write it."""
        typed = self.typed
        if typed.dtype.is_numeric() or typed.dtype == pl.Boolean:
            return _nan_as_null(typed.cast(pl.Float64))
        if typed.dtype != pl.String:
            return None
        values = typed.cast(pl.Float64, strict=False)
        if values.null_count() > typed.null_count():
            values = typed.str.strip_chars().cast(pl.Float64, strict=False)
            others = Cells(self.parser, typed.filter(values.is_null()).unique())
            if others.words.count():
                return None
        return _nan_as_null(values)

    @cached_property
    def clocks(self) -> Clocks | None:
        """The column's times and durations, if it has any as text."""
        if self.plain_numbers is None and self.words.str.contains(CLOCK).any():
            return Clocks(self.words)
        return None

    @cached_property
    def unit(self) -> str | None:
        """The currency or unit that a column of numbers shows, or the form of its times."""
        if self._holds_hours:
            return "h:mm" if ((self.typed * 3600).round() % 60 == 0).all() else "h:mm:ss"
        if self.plain_numbers is not None:
            return None
        return self.clocks.form if self.clocks else shared_unit(self.words)

    def numbers(
        self, usual_mark: str | None = None, unit: str | None = None
    ) -> tuple[pl.Series, str | None]:
        """The values, and the decimal mark if one was needed. `unit` is the one to give them in."""
        values, mark = self.plain_numbers, None
        if values is None or self.typed.dtype == pl.String:
            mark = self.parser.parse_options.decimal or self._decimal_mark(usual_mark)
        if values is None or mark == ",":
            values = parse_numbers(self.bare, mark or ".")
            self.refuse_strays(values.is_not_null(), "a number")
        values = self._in_unit(values, unit)
        for word in self.parser.parse_options.missing:  # Such as -999, which may be written -999.0.
            code = pl.Series([word]).cast(pl.Float64, strict=False).item()
            if code is not None:
                values = values.set((values == code).fill_null(False), None)
        if values.count() and max(values.max(), -values.min()) > _LARGEST:  # type: ignore[operator, type-var]
            is_unreachable = (values == math.inf) & self.parser.parse_options.is_matrix
            if (is_large := (values.abs() > _LARGEST) & ~is_unreachable).any():
                self.refuse(
                    is_large, "is too large to cluster. Pass --missing {} to skip such cells."
                )
        return values, mark

    def refuse_percents_among_numbers(self) -> None:
        """Raise an error for 15 beside 20%, which may mean 15% or be 75 times as much."""
        if self.plain_numbers is None and (is_percent := self.words.str.ends_with("%")).any():
            is_large = ~is_percent & self.words.str.contains(r"^-?[1-9]") & (self.words != "1")
            if is_large.any():
                self.refuse(is_large, "lacks the % of other cells. Write it in all, or in none.")

    def refuse_answers(self) -> None:
        """Raise an error if the commas that pass for decimal marks may as well separate answers."""
        if self.parser.parse_options.decimal or not may_be_answers(self.words):
            return
        is_customary = self.parser.table.separator == ";" or self.parser.evident_mark == ","
        if not is_customary or rise_like_answers(self.words):
            advice = "Correct it, or pass --decimal comma if it is a number."
            if not self.parser.has_model:
                advice = "Name the column in --categorical or in --numeric."
            is_list = self.words.str.contains(",", literal=True)
            self.refuse(is_list, f"may be a list of answers or a number. {advice}")

    def dates(self, usual_order: str | None = None) -> tuple[pl.Series, str | None]:
        """The days since 1970, and the order of day and month if the cells need one."""
        if self.typed.dtype in (pl.Date, pl.Datetime):
            return self.typed.dt.epoch("ms") / 86_400_000, None
        is_plain = self.typed.dtype == pl.String and not self.parser.parse_options.missing
        if is_plain and (values := iso_dates(self.typed)) is not None:
            return values, None
        distinct = self.words.drop_nulls().unique()
        readings = {order: parse_dates(distinct, order) for order in DATE_ORDERS}
        first, second = readings.values()
        order = None
        if not first.equals(second):
            evident = max(readings, key=lambda order: readings[order].count())
            is_evident = first.count() != second.count()
            order = self.parser.parse_options.dates or (evident if is_evident else usual_order)
            if order is None:
                self.refuse(
                    self.words.is_in(distinct.filter(first.ne_missing(second)).implode()),
                    "may have its day or its month first. Pass --dates day-first or --dates "
                    "month-first.",
                )
        days = readings[order] if order else first
        values = self.words.replace_strict(distinct, days, default=None, return_dtype=pl.Float64)
        self.refuse_strays(values.is_not_null(), "a date")
        return values, order

    def labels(self, levels: Sequence[str]) -> pl.Series:
        """The cells in their levels' own spelling. A level may be a word for a missing value."""
        known = {self.key(level): level for level in levels}
        labels = {}
        for label in self.text.drop_nulls().unique():
            unknown = None if fold(label) in self.parser.gaps else self.key(label)
            labels[label] = known.get(self.key(label), unknown)
        values = self.text.replace_strict(labels, default=None, return_dtype=pl.String)
        return values.fill_null("") if "" in known else values

    def key(self, label: str) -> str:
        """What two spellings of one category have in common."""
        label = label.removesuffix(".0") if label[:-2].lstrip("-").isdigit() else label
        label = _TRUTHS.get(label.lower(), label)
        return label if self.parser.parse_options.keep_case else fold(label).removesuffix(".")

    def refuse(self, is_wrong: pl.Series, complaint: str) -> NoReturn:
        """Raise an error about the first of these cells. `{}` stands for it in an option."""
        position = is_wrong.fill_null(False).arg_true()[0]
        cell = shortened(cell_text(self.typed, position), 40)
        place = self.parser.table.place(self.name, position)
        raise ValueError(f"{place}: {cell!r} {complaint.replace('{}', shlex.quote(cell))}")

    def refuse_strays(self, fits: pl.Series, noun: str) -> None:
        """Raise an error if a cell neither fits nor stands for a missing value."""
        strays = ~fits & self.words.is_not_null()
        if strays.any():
            others = " like the column's other values" if fits.any() else ""
            advice = "Correct it, or pass --missing {} to count it as missing."
            if noun == "a number" and is_quantity(self.words.filter(strays).head(1)).all():
                advice = f"A column takes one unit or currency. {advice}"
            if not self.parser.has_model:
                advice += " If the column holds labels, name it in --categorical or --ignore."
            self.refuse(strays, f"is not {noun}{others}. {advice}")

    def _in_unit(self, values: pl.Series, unit: str | None) -> pl.Series:
        form = "h:mm" if unit == ANY_UNIT else unit if unit in FORMS else None
        if self._holds_hours:
            return values * (3600 / (FORMS[form or "h:mm"][0] or 3600))
        if clocks := self.clocks:
            settled = form if unit == ANY_UNIT else clocks.settled_form(form)
            if settled is None:
                odd = (clocks.is_bare, clocks.is_short, clocks.is_clock)
                self.refuse(
                    next(cells for cells in odd if cells.any()),
                    "is written unlike the column's other times, so its unit is unclear. Write "
                    "them all as h:mm:ss.",
                )
            return clocks.values(values, settled, form)
        if unit not in (None, ANY_UNIT) and self.unit not in (None, unit):
            self.refuse(
                values.is_not_null(), f"is in another unit than {unit}. Convert the column."
            )
        return values

    def _decimal_mark(self, usual: str | None) -> str | None:
        """The mark that the column shows, or else the file, or else the file's separator."""
        head = self.typed.head(_HEAD_ROWS)
        if self.plain_numbers is None:
            head = Cells(self.parser, head).bare
        if mark := evident_mark(head):
            return mark
        if not self.typed.str.contains("[.,]").any():
            return None
        bare = self.bare
        if mark := evident_mark(bare) or self.parser.evident_mark:
            return mark
        # Three digits follow each mark, so only custom can tell.
        is_marked = bare.str.contains("[.,]") & is_number(bare)
        has_commas = bare.filter(is_marked).str.contains(",", literal=True).any()
        customary = _CUSTOMARY_MARKS.get(self.parser.table.separator)
        if not is_marked.any():
            return usual or "."
        if usual is not None:
            mark = usual if customary in (None, usual) else None
        elif customary == "." or (customary is None and not has_commas):
            mark = "."
        elif customary == "," and is_marked.all():  # Among thousands, some value would lack one.
            mark = "," if has_commas else "."
        if mark is None:
            self.refuse(
                is_marked,
                "may have a decimal mark or a thousands separator. Pass --decimal point or "
                "--decimal comma.",
            )
        return mark


def _nan_as_null(values: pl.Series) -> pl.Series:
    """A sum finds a NaN much sooner than an expression does, which counts in a wide table."""
    return values.fill_nan(None) if math.isnan(values.sum()) else values
