"""Finding the table in a grid of text cells: titles, the header, units, totals and footnotes."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from medoidal.columns.dates import is_date
from medoidal.columns.numbers import bare_numbers, evident_mark, is_number, parse_numbers
from medoidal.columns.phrases import counted, listed, shortened
from medoidal.columns.table import Table, unique_name
from medoidal.columns.text import MISSING, MISSING_NUMBER, fold, tidy
from medoidal.runtime.arrays import Array, Indices, Mask

_HEAD_ROWS = 100
_LAST_HEADER_ROW = 30
_SUMMARY = re.compile(
    r"((grand |sub-?)?totals?|sum|average|mean|median|(gesamt)?summe|gesamt|totaal|totale|suma"
    r"|somme|итого|всего|合計|合计|总计|합계):?"
)
_FOOTNOTE = re.compile(r"```|[#*©]|(sources?|notes?|generated|exported|printed|end of)\b")
_EMPTY, _GAP, _NUMBER, _DATE, _WORD = range(5)


class NoRowsError(ValueError):
    """A file holds no data. Among several files, that is no fault."""


def find_table(
    grid: pl.DataFrame, header: bool | None, skip_rows: int | None
) -> tuple[Table, list[str]]:
    """The grid's data rows under their column names, and the grid's own names for those columns.

    `header` and `skip_rows` settle what is otherwise judged from the cells.
    """
    rows = np.flatnonzero(_filled_rows(grid))
    rows = rows[rows >= (skip_rows or 0)]
    if not len(rows):
        raise NoRowsError("The file has no rows.")
    head = _Head(grid, rows[:_HEAD_ROWS])
    top = 0 if skip_rows is not None else head.first_wide_row()
    named = header
    if skip_rows is None and header is not False and (best := head.best_header(top)) is not None:
        top, named = best, True
    if named is None:
        named = head.is_header(top)
    if not named:
        top = head.title_rows(top, settled=header is False)

    notes = []
    if top:
        notes.append(f"Skipped {counted(top, 'row')} above the table (--skip-rows).")
    if not named:
        notes.append("There is no header, so columns go by their numbers (--header).")
    elif header is None and not head.has_values.any():
        notes.append(f"Took row {rows[top] + 1} for the header (--no-header).")
    body = rows[top + named :]
    if named and skip_rows is None and head.is_units(top + 1):
        notes.append(f"Skipped row {body[0] + 1}, which holds units (--skip-rows keeps it).")
        body = body[1:]
    if named:
        body = _without_repeated_header(grid, rows[top], body, notes)
    body = _without_footer(grid, _without_subtotals(grid, body, notes), notes)
    if not len(body):
        raise NoRowsError(
            "The file has a header but no rows of data (--no-header says it has none)."
        )

    is_run = body[-1] - body[0] == len(body) - 1
    cells = grid.slice(int(body[0]), len(body)) if is_run else grid[body]
    titles = [(title or "").strip() if named else "" for title in grid.row(int(rows[top]))]
    kept = [i for i, title in enumerate(titles) if title or _filled(cells.to_series(i)).any()]
    _check_width(cells, body, titles, kept)
    taken: set[str] = set()
    own = grid.columns
    names = {own[i]: unique_name(titles[i] or f"column_{i + 1}", taken) for i in kept}
    cells = cells[list(names)].rename(names)
    return Table(cells, body + 1, named=named, notes=tuple(notes)), list(names)


class _Head:
    """The first filled rows of a grid, with the kind of each cell and of each column."""

    def __init__(self, grid: pl.DataFrame, rows: Indices) -> None:
        self.rows = rows
        text = tidy(pl.concat(grid[rows].get_columns()).fill_null("")).str.to_lowercase()
        self.text = text.to_numpy().reshape(grid.width, -1).T
        self.kinds = _kinds(text).reshape(grid.width, -1).T
        self.distinct = [len(set(row) - {""}) for row in self.text]

        body = self.kinds[len(rows) // 2 :]
        numbers, dates, words = ((body == kind).sum(axis=0) for kind in (_NUMBER, _DATE, _WORD))
        self.has_values = numbers + dates > words
        self.has_words = (words > 0) & ~self.has_values
        usual = np.where(numbers >= dates, _NUMBER, _DATE)
        self.misfits = self.has_values & (self.kinds >= _NUMBER) & (self.kinds != usual)

    def first_wide_row(self) -> int:
        """The first row that fills most of the table's width. Titles do not."""
        counts = (self.kinds != _EMPTY).sum(axis=1)
        width = np.median(counts[len(counts) // 2 :])
        # A header's first cell is often empty, above the names of the rows.
        is_wide = (counts > width / 2) | ((counts == width - 1) & (self.kinds[:, 0] == _EMPTY))
        return int(is_wide.argmax())

    def best_header(self, top: int) -> int | None:
        """The fullest row that has a name over each column of values, and no data above it."""
        n_values = self.has_values.sum()
        candidates = [
            row
            for row in range(top, min(len(self.rows), _LAST_HEADER_ROW))
            if self.misfits[row].sum() >= max(1, n_values - (self.kinds[row, 0] == _EMPTY))
            and (
                row == top
                or self.rows[row] - self.rows[row - 1] > 1
                or self.distinct[row] > max(self.distinct[top:row])
            )
        ]
        return max(candidates, key=self.distinct.__getitem__, default=None)

    def is_header(self, row: int) -> bool:
        """Whether the row names the columns, as opposed to being their first values."""
        if self.misfits[row].any():
            self._check_no_stray(row)
            return True
        if self.has_values.any():
            return _counts_up([cell for cell in self.text[row, self.has_values] if cell])
        # In a column of categories, a first cell that is data turns up again.
        columns = [(first, rest) for first, *rest in self.text[row:].T.tolist()]
        recurs = [first in rest for first, rest in columns if len({first, *rest}) <= len(rest)]
        return sum(recurs) <= len(recurs) / 2

    def _check_no_stray(self, row: int) -> None:
        """Refuse a row whose few words among values may be names, or faults in the data."""
        values = self.text[row, self.has_values & (self.kinds[row] >= _NUMBER) & ~self.misfits[row]]
        if len(values) >= self.misfits[row].sum() and not _could_be_names(values.tolist()):
            word = shortened(self.text[row, self.misfits[row]][0], 30)
            raise ValueError(
                f"Row {self.rows[row] + 1} has {word!r} among values, so it may be the header or "
                "data. Pass --header or --no-header."
            )

    def title_rows(self, top: int, settled: bool) -> int:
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

    def is_units(self, row: int) -> bool:
        """Whether the row has words over the columns of values, and over no others."""
        if row >= len(self.rows) - 1 or not self.misfits[row].any():
            return False
        fits = self.has_values & (self.kinds[row] >= _NUMBER) & ~self.misfits[row]
        words = self.text[row, self.has_words & (self.kinds[row] > _GAP)]
        # One word alone may be a stray in the first row of data.
        is_evident = self.misfits[row].sum() > 1 or self.has_words.any()
        return is_evident and not fits.any() and all(word[0] in "([" for word in words)


def _kinds(text: pl.Series) -> Array:
    """What each tidy lower-case cell looks like."""
    distinct = text.unique()
    digits = distinct.str.replace_all(r"[a-z]{0,2}\p{Sc}|%|^\(|\)$| [\p{L}°/]{1,4}$", "")
    numbers = is_number(bare_numbers(digits.str.strip_chars()))
    others = distinct.filter(~numbers)
    looks = {
        _EMPTY: [""],
        _GAP: list(MISSING | MISSING_NUMBER),
        _NUMBER: distinct.filter(numbers).implode(),
        _DATE: others.filter(is_date(others)).implode(),
    }
    matches = [text.is_in(cells).to_numpy() for cells in looks.values()]  # type: ignore[arg-type]
    return np.select(matches, list(looks), _WORD)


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
    are_years = 1800 <= numbers[0] <= 2100 and steps in ({1}, {-1}, {5}, {10})
    return are_years or (steps == {1} and len(numbers) > 2 + 2 * numbers[0] and numbers[0] <= 1)


def _filled(column: pl.Series) -> pl.Series:
    return column.str.contains(r"\S").fill_null(False)


def _filled_rows(grid: pl.DataFrame) -> Mask:
    filled = np.zeros(grid.height, bool)
    for column in grid:
        filled |= _filled(column).to_numpy()
        if filled.all():
            break
    return filled


def _without_repeated_header(
    grid: pl.DataFrame, header: int, body: Indices, notes: list[str]
) -> Indices:
    """Files that were joined end to end repeat their header."""
    titles = grid.row(int(header))
    if grid.width == 1:
        return body
    last = grid.to_series(max(i for i, title in enumerate(titles) if title))
    alike = (last == last[int(header)]).arg_true().to_numpy()
    repeats = [row for row in alike if row > header and grid.row(int(row)) == titles]
    if repeats:
        notes.append(f"Skipped {counted(len(repeats), 'repeat')} of the header.")
        return np.setdiff1d(body, repeats)
    return body


def _without_subtotals(grid: pl.DataFrame, body: Indices, notes: list[str]) -> Indices:
    """Drop the rows that a spreadsheet puts after each group. Many such rows are a category."""
    if grid.width == 1:
        return body
    says_so = pl.nth(0, 1).str.contains(r"(?i)^\s*sub-?total:?\s*$").fill_null(False)
    is_subtotal = grid.select(pl.any_horizontal(says_so)).to_series().to_numpy()[body]
    if not 0 < is_subtotal.sum() < len(body) / 3:
        return body
    notes.append(f"Skipped {counted(int(is_subtotal.sum()), 'row')} of subtotals.")
    return body[~is_subtotal]


def _without_footer(grid: pl.DataFrame, body: Indices, notes: list[str]) -> Indices:
    """Drop the totals and footnotes that follow the data."""
    skipped = []
    while len(body) > 2 and grid.width > 1:
        typed = [cell for cell in grid.row(int(body[-1])) if cell and cell.strip()]
        words = list(map(fold, typed))
        if len(words) == 1:
            is_apart = body[-1] - body[-2] > 1 and " " in words[0]
            is_footer = bool(is_apart or _FOOTNOTE.match(words[0]))
        else:
            is_footer = any(map(_SUMMARY.fullmatch, words)) and _is_summary(grid, body)
        if not is_footer:
            break
        skipped.append(f"row {body[-1] + 1} ({shortened(typed[0], 30)!r})")
        body = body[:-1]
    if skipped:
        notes.append(f"Skipped {listed(skipped[::-1])} below the table.")
    return body


def _is_summary(grid: pl.DataFrame, body: Indices) -> bool:
    """Whether a last row that says "Total" is one, and not the oil company."""
    # "Average" may follow "Total", and then describes only the rows above that.
    end = len(body) - 1
    while end > max(len(body) - 5, 2) and _names_other_summary(grid, body[end - 1], body[-1]):
        end -= 1
    body = np.append(body[:end], body[-1])
    for column in grid[body]:
        text = tidy(column.fill_null("")).str.to_lowercase()
        if _SUMMARY.fullmatch(text[-1]):
            if (text == text[-1]).sum() > 1:
                return False
            if not (_kinds(text.head(_HEAD_ROWS).head(-1)) == _WORD).any():
                return True
            continue
        bare = bare_numbers(text)
        values = parse_numbers(bare, evident_mark(bare) or ".").to_numpy()
        above = values[:-1][np.isfinite(values[:-1])]
        if above.any() and np.isclose(values[-1], [above.sum(), above.mean()], rtol=1e-3).any():
            return True
    last, before = grid.row(int(body[-1])), grid.row(int(body[-2]))
    return sum(map(bool, last)) < sum(map(bool, before))


def _names_other_summary(grid: pl.DataFrame, row: int, last: int) -> bool:
    words, last_words = ({fold(cell) for cell in grid.row(int(i)) if cell} for i in (row, last))
    return any(map(_SUMMARY.fullmatch, words - last_words))


def _check_width(cells: pl.DataFrame, body: Indices, titles: list[str], kept: list[int]) -> None:
    """Refuse a few rows that run past the others: a separator in a cell has shifted them."""
    last = kept[-1]
    filled = _filled(cells.to_series(last))
    if last and not titles[last] and filled.sum() <= max(1, len(body) / 10) < len(body):
        position = filled.arg_true()[0]
        raise ValueError(
            f"Row {body[position] + 1} has more cells than the others, ending in "
            f"{shortened(cells[position, last], 30)!r}. Put quotes around a cell that holds the "
            "separator, or give the last column a name."
        )
