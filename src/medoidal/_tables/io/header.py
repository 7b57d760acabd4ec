"""Telling a table's titles and header from its first rows of data."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NoReturn

import numpy as np
import polars as pl

from medoidal._runtime.arrays import Array, Indices, Mask
from medoidal._tables.parsing.clocks import CLOCK
from medoidal._tables.parsing.dates import is_date
from medoidal._tables.parsing.numbers import bare_numbers, is_number
from medoidal._tables.parsing.text import MISSING, MISSING_NUMBER, tidy
from medoidal._tables.phrases import shortened

_HEAD_ROWS = 100  # The second half of these, which sets the columns' kinds, is past any header.
_LAST_HEADER_ROW = 30  # Under a longer preamble, the user passes --skip-rows.
_MOST_SUBHEADERS = 3  # Such as a question, a unit and a code.
_YEARS = range(1800, 2101)
_EMPTY, _GAP, _NUMBER, _DATE, _WORD = range(5)


class Head:
    """The first filled rows of a grid, with the kind of each cell and of each column."""

    def __init__(self, grid: pl.DataFrame, rows: Indices) -> None:
        self.rows = rows[:_HEAD_ROWS]
        text = tidy(pl.concat(grid[self.rows].get_columns()).fill_null("")).str.to_lowercase()
        self.text = text.to_numpy().reshape(grid.width, -1).T
        self.kinds = _kinds(text).reshape(grid.width, -1).T
        self.distinct = [len(set(row) - {""}) for row in self.text]
        self.counts = (self.kinds != _EMPTY).sum(axis=1)
        self.width = np.median(self.counts[len(self.rows) // 2 :])

        body = self.kinds[len(self.rows) // 2 :]
        numbers, dates, words = ((body == kind).sum(axis=0) for kind in (_NUMBER, _DATE, _WORD))
        self.has_values = numbers + dates > words
        self.has_words = (words > 0) & ~self.has_values
        self.fits = self.has_values & (self.kinds == np.where(numbers >= dates, _NUMBER, _DATE))
        self.misfits = self.has_values & (self.kinds >= _NUMBER) & ~self.fits

    def locate(self, header: bool | None, may_skip: bool) -> tuple[int, bool]:
        """The table's first row, and whether that is a header."""
        top = self._first_wide_row() if may_skip else 0
        best = self._best_header(top) if may_skip and header is not False else None
        if header is None:
            named = self._is_header(top) if best is None else True
            if named:
                self._check_unlike_data(top if best is None else best)
        else:
            named = header
        if not named:
            return self._title_rows(top, settled=header is False), False
        return (top if best is None else best), True

    def is_doubtful_header(self, row: int) -> bool:
        """Whether a row of data with one stray word could look like this one."""
        n_words = self.misfits[row].sum()
        return bool(self.fits[row].any() or n_words < min(2, self.kinds.shape[1]))

    def subheaders(self, top: int, may_guess: bool) -> int:
        """How many rows under the header describe the columns too, as units and questions do."""
        rows = range(top + 1, min(top + 1 + _MOST_SUBHEADERS, len(self.rows)))
        for row in rows:
            if self.text[row, 0].startswith('{"importid":'):  # The last of Qualtrics' three.
                return row - top
        count = 0
        while may_guess and count < len(rows) and self._is_subheader(rows[count]):
            count += 1
        return count

    def _is_subheader(self, row: int) -> bool:
        if row == len(self.rows) - 1 or self.fits[row].any() or not self.misfits[row].any():
            return False
        words = self.text[row, self.has_words & (self.kinds[row] > _GAP)]
        # One word alone may be a stray in the first row of data.
        is_evident = self.misfits[row].sum() > 1 or (
            self.has_words.any() and all(word[0] in "([" for word in words)
        )
        recurs = self._recurs(row, self.text[row + 1 :])
        return bool(is_evident and not recurs[self.misfits[row]].any())

    def _first_wide_row(self) -> int:
        """The first row that fills most of the table's width. Titles do not."""
        if len(self.rows) > 2 and (np.diff(self.counts) == 1).all():  # Half a matrix.
            return 0
        # A header's first cell is often empty, above the names of the rows.
        lacks_corner = (self.counts == self.width - 1) & (self.kinds[:, 0] == _EMPTY)
        return int(((self.counts > self.width / 2) | lacks_corner).argmax())

    def _best_header(self, top: int) -> int | None:
        """The fullest row that has a name over each column of values, and no data above it."""
        n_values = self.has_values.sum()
        is_data = (self.fits.sum(axis=1) > n_values / 2) & (self.counts >= self.width)
        candidates = []
        for row in range(top, min(len(self.rows), _LAST_HEADER_ROW)):
            is_apart = row > top and self.rows[row] - self.rows[row - 1] > 1
            # Settings, as names and values, look just like a table of two columns.
            is_first = not is_data[top:row].any() or (is_apart and self.width == 2)
            is_new = is_apart or self.distinct[row] > max(self.distinct[top:row], default=0)
            n_needed = max(1, n_values - (self.kinds[row, 0] == _EMPTY))
            if is_first and is_new and self.misfits[row].sum() >= n_needed:
                candidates.append(row)
        return max(candidates, key=self.distinct.__getitem__, default=None)

    def _is_header(self, row: int) -> bool:
        """Whether the row names the columns, as opposed to being their first values."""
        values = self.text[row, self.fits[row]].tolist()
        if self.misfits[row].any():
            if len(values) >= self.misfits[row].sum() and not _could_be_names(values):
                word = shortened(self.text[row, self.misfits[row]][0], 30)
                self._ask(row, f"has {word!r} among values")
            return True
        if self.has_values.any():
            if (counts_up := _counts_up(values)) and self._is_like_the_rest(row):
                self._ask(row, f"counts from {values[0]} to {values[-1]} above like numbers")
            return counts_up
        # In a column of categories, a first cell that is data turns up again.
        columns = [(first, rest) for first, *rest in self.text[row:].T.tolist() if first]
        recurs = [first in rest for first, rest in columns if len({first, *rest}) <= len(rest)]
        return sum(recurs) <= len(recurs) / 2

    def _is_like_the_rest(self, row: int) -> bool:
        """Whether the rows below could hold this row's whole numbers, as ratings and ranks do."""
        if self.kinds[row, 0] == _EMPTY:  # The corner above the names of the rows.
            return False
        own = [int(cell) for cell in self.text[row, self.fits[row]]]
        cells = self.text[row + 1 :][self.fits[row + 1 :]]
        below = [float(cell) for cell in cells if cell.isdecimal()]
        if len(below) <= len(cells) / 2:
            return False
        if min(own) > 1:
            return bool(np.mean([year in _YEARS for year in below]) > 0.5)
        return max(own) <= max(below) + 1

    def _check_unlike_data(self, row: int) -> None:
        """Refuse a header whose names turn up again as values."""
        is_category = [2 <= len(set(cells) - {""}) <= len(cells) / 2 for cells in self.text[row:].T]
        # Joined files repeat the header, and a survey's questions repeat some of its names.
        below = self.text[row + 1 + self.subheaders(row, may_guess=True) :]
        recurs = self._recurs(row, below[(below != self.text[row]).any(axis=1)])
        for columns in self.misfits[row], self.has_words & is_category:
            if recurs[columns].sum() >= max(columns.sum() / 2, 1):
                word = shortened(self.text[row, columns & recurs][0], 30)
                self._ask(row, f"has {word!r}, as rows below it do")

    def _recurs(self, row: int, others: Array) -> Mask:
        """Which of the row's cells one of the other rows has too."""
        return (others == self.text[row]).any(axis=0) & (self.kinds[row] > _GAP)

    def _ask(self, row: int, finding: str) -> NoReturn:
        raise ValueError(
            f"Row {self.rows[row] + 1} {finding}, so it may be the header or data. Pass --header "
            "or --no-header."
        )

    def _title_rows(self, top: int, settled: bool) -> int:
        """How many narrow rows above a table without a header are titles, not sparse data."""
        is_title = (self.kinds[:top] == _WORD).any(axis=1) & (self.kinds[:top, 0] == _WORD)
        count = int(is_title.cumprod().sum())
        is_attached = count and self.rows[count] - self.rows[count - 1] == 1
        if is_attached and not settled and not self.text[count - 1, 0].startswith(("#", "```")):
            number = self.rows[count - 1] + 1
            raise ValueError(
                f"Row {number} has fewer cells than the rows below it. If it is a title, pass "
                f"--skip-rows {number}. If it is the header of one column, pass --separator none."
            )
        return count


def _kinds(text: pl.Series) -> Array:
    """What each tidy lower-case cell looks like."""
    distinct = text.unique()
    digits = distinct.str.replace_all(r"^[<>≤≥~]=?|[a-z]{0,2}\p{Sc}|%|^\(|\)$| [\p{L}°/]{1,4}$", "")
    numbers = is_number(bare_numbers(digits.str.strip_chars()))
    others = distinct.filter(~numbers)
    members = {
        _EMPTY: [""],
        _GAP: list(MISSING | MISSING_NUMBER),
        _NUMBER: distinct.filter(numbers).implode(),
        _DATE: others.filter(is_date(others) | others.str.contains(CLOCK)).implode(),
    }
    matches = [text.is_in(cells).to_numpy() for cells in members.values()]  # type: ignore[arg-type]
    return np.select(matches, list(members), _WORD)


def _could_be_names(cells: list[str]) -> bool:
    """Numbers that name columns, such as years or wavelengths, are in order."""
    steps = np.diff(pl.Series(cells).cast(pl.Float64, strict=False).to_numpy())
    is_ordered = (steps > 0).all() or (steps < 0).all()
    return bool(is_ordered) and (len(cells) > 2 or all(map(str.isdigit, cells)))


def _counts_up(cells: Sequence[str]) -> bool:
    """Whether the cells are years at even steps, or the numbers that pandas gives to columns."""
    if len(cells) < 2 or not all(cell.isascii() and cell.isdigit() for cell in cells):
        return False
    numbers = list(map(int, cells))
    steps = {after - before for before, after in pairwise(numbers)}
    are_years = numbers[0] in _YEARS and steps in ({1}, {-1}, {5}, {10})
    return are_years or (steps == {1} and len(numbers) > 2 + 2 * numbers[0] and numbers[0] <= 1)
