"""Splitting text into a grid of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from statistics import mode
from typing import NamedTuple

import numpy as np
import polars as pl

from medoidal._tables.io.limits import check_shape
from medoidal._tables.parsing.text import MISSING, fold

# Commas come last, so that they lose a tie: they also occur inside numbers and names.
_SEPARATORS = "\t;|,"
_NO_SEPARATOR = "\x1f"
_LINE_END = r"\r\n?|\n"
_FIGURES = r"^\W*[0-9][\W0-9eE]*$"
_HEAD_ROWS = 200  # Well past any titles, so that rows of data are the most.
_HEAD_CHARACTERS = 2**22  # It bounds the search where rows are very long.
_QUOTED_NAMES = re.compile(r'"[^" ]*"\r?\n"')
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\r?\n')


def find_separator(text: str) -> tuple[str | None, float]:
    """The separator that splits the most rows into equally many cells, and their share.

    It is a space for numbers set apart by blanks, and None for a single column.
    """
    if hint := _EXCEL_HINT.match(text):
        return hint[1], 1.0
    head = text[:_HEAD_CHARACTERS]
    shares: dict[str | None, float] = {}
    for separator in _SEPARATORS:
        widths = Counter(len(row) for row in islice(_records(head, separator), _HEAD_ROWS) if row)
        n_rows = widths.total()
        widths.pop(1, None)
        # A short table may have more rows of titles than of data.
        if widths.total() >= n_rows / 2 or (n_rows < 10 and max(widths.values(), default=0) > 1):
            shares[separator] = max(widths.values(), default=0) / max(n_rows, 1)
    if shares:
        return max(shares.items(), key=lambda item: item[1])
    return (" " if _is_spaced_numbers(head) else None), 1.0


class Split(NamedTuple):
    """Every row of a text, empty ones included, as text cells."""

    grid: pl.DataFrame
    short_row: int | None  # The row that has one cell fewer than all below it.
    notes: list[str]


def split_cells(text: str, separator: str | None) -> Split:
    """The text's cells."""
    if separator == " ":
        text = re.sub(r'(?m)("[^"\n]*")|^ +| +(?= |\r?$)', r"\1", text)
    separator = separator or _NO_SEPARATOR
    if hint := _EXCEL_HINT.match(text):
        text = "\n" + text[hint.end() :]
    widths = list(map(len, islice(_records(text[:_HEAD_CHARACTERS], separator), _HEAD_ROWS)))
    n_lines, width = text.count("\n"), max(widths, default=0) or 1
    check_shape(n_lines, width)
    grid = _split_quickly(text.encode(), separator, width)
    if grid is None:
        grid = _split_slowly(text, separator)
    notes = []
    if (n_lines + (text[-1:] != "\n") > grid.height or not n_lines) and '"' in text:
        notes = _check_no_rows_quoted(grid, separator, mode(filter(None, widths)), text.count('"'))
    return Split(grid, _short_row(widths, is_quoted=bool(_QUOTED_NAMES.match(text))), notes)


def _short_row(widths: list[int], is_quoted: bool) -> int | None:
    """Over two columns, one bare cell is as likely a title, or the name of numbers such as 1,5."""
    width = max(widths, default=0)
    if width < (2 if is_quoted else 3) or (first := widths.index(width)) == 0:
        return None
    # The last of these rows may have been cut off.
    is_even = set(widths[first:-1]) <= {0, width} and widths.count(width) > 1
    return first - 1 if is_even and widths[first - 1] == width - 1 else None


def _split_quickly(data: bytes, separator: str, width: int) -> pl.DataFrame | None:
    if not _is_regular(data, separator):
        return None
    # A header of our own sets the width, whatever the first row has.
    header = separator.join(map(str, range(width))).encode() + b"\n"
    try:
        return pl.read_csv(header + data, separator=separator, infer_schema=False)
    except pl.exceptions.ComputeError:
        return None  # A later row is wider. The slow way keeps it, for a message to point at.


def _records(text: str, separator: str, strict: bool = False) -> Iterator[list[str]]:
    csv.field_size_limit(2**31 - 1)
    # Polars keeps the spaces after a separator. Before a quote they must go.
    spaced = f'{separator} "' in text
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=spaced, strict=strict)


def _is_spaced_numbers(head: str) -> bool:
    """Whether blanks set apart numbers, and text in quotes as R writes it."""
    lines = filter(str.strip, head.splitlines()[:_HEAD_ROWS])
    rows = [re.findall(r'"[^"]*"(?!\S)|\S+', line) for line in lines]
    body = rows[1:] or rows
    words = [word for row in body for word in row if word[0] != '"' and word != "NA"]
    numbers = pl.Series(words, dtype=pl.String).cast(pl.Float64, strict=False)
    widths = list(map(len, rows))
    first, *steps = np.diff(widths).tolist() or [0]
    # The header may be one cell short, and in half a matrix each row is one longer.
    is_even = first in (0, 1) and set(steps) in (set(), {0}, {1})
    return is_even and max(widths, default=0) > 1 and numbers.null_count() <= len(numbers) / 10


def _is_regular(data: bytes, separator: str) -> bool:
    """Whether quotes and line ends follow RFC 4180. Polars misreads text where they do not."""
    codes = np.frombuffer(data, np.uint8)
    quotes, returns = (
        np.flatnonzero(codes == mark) if mark in data else np.empty(0, np.intp) for mark in b'"\r'
    )
    # A doubled quote counts as one that closes and one that opens. At the text's ends, clipping
    # makes a quote its own neighbour.
    edges = list(f'"\r\n{separator}'.encode())
    line_ends = returns[np.searchsorted(quotes, returns) % 2 == 0]
    return bool(
        len(quotes) % 2 == 0
        and np.isin(codes.take(quotes[::2] - 1, mode="clip"), edges).all()
        and np.isin(codes.take(quotes[1::2] + 1, mode="clip"), edges).all()
        and (codes.take(line_ends + 1, mode="clip") == ord("\n")).all()
    )


def _split_slowly(text: str, separator: str) -> pl.DataFrame:
    try:
        rows = list(_records(text, separator, strict=True))
    except csv.Error:
        rows = list(_loose_records(text, separator))
    width = max(map(len, rows))
    check_shape(len(rows), width)
    columns = ([row[i] or None if i < len(row) else None for row in rows] for i in range(width))
    return pl.DataFrame([pl.Series(str(i), cells, pl.String) for i, cells in enumerate(columns)])


def _loose_records(text: str, separator: str) -> Iterator[list[str]]:
    """Quotes that do not enclose a whole cell are part of its text, as in `"Big" pipe`."""
    mark = re.escape(separator)
    cells = rf'(?: *"((?:[^"]|"")*+)" *?|([^{mark}\r\n]*))({mark}|\r\n?|\n|\Z)'
    row, number = [], 1
    for quoted, plain, end in map(re.Match.groups, re.finditer(cells, text)):
        if plain and plain.lstrip().startswith('"') and plain.count('"') % 2:
            raise ValueError(
                f"Row {number} opens a quote that it does not close. Close it, or remove it."
            )
        row.append(plain if quoted is None else quoted.replace('""', '"'))
        if end != separator:
            yield row
            row, number = [], number + 1


def _check_no_rows_quoted(
    grid: pl.DataFrame, separator: str, width: int, n_quotes: int
) -> list[str]:
    """Refuse a cell whose lines are rows that two stray quotes enclose. In doubt, give a note."""
    numeric = [
        i
        for i, cells in enumerate(grid.head(_HEAD_ROWS)[:, :width])
        if cells.str.contains(_FIGURES).sum() > cells.count() / 2
    ]

    def is_row(line: str) -> bool:
        cells = line.split(separator)
        if len(cells) < width or any(cells[width:]):
            return False
        words = [cells[i] for i in numeric if not re.match(_FIGURES, cells[i])]
        is_filled = len(words) < len(numeric) if numeric else any(cells[1:] or cells)
        return is_filled and MISSING.issuperset(map(fold, words))

    def looks_like_rows(row: int) -> bool:
        cells = [cell or "" for cell in grid.row(row)]
        cells = [c if re.search(_LINE_END, c) else c.replace(separator, "") for c in cells]
        lines = list(filter(None, re.split(_LINE_END, separator.join(cells))))
        return sum(map(is_row, lines)) > max(1, 2 / 3 * len(lines))

    breaks = grid.select(pl.sum_horizontal(pl.all().str.count_matches(_LINE_END))).to_series()
    marks = pl.sum_horizontal(pl.all().str.count_matches(separator, literal=True))
    has_marks = (breaks > 0) & (grid.select(marks).to_series() >= breaks * (width - 1) / 2)
    suspects = list(filter(looks_like_rows, has_marks.arg_true()))
    if not suspects:
        return []
    row = max(suspects, key=breaks.__getitem__)
    first = row + 1 + int(breaks[:row].sum())
    finding = f"A quote opens on line {first} and closes on line {first + breaks[row]}"
    # Prose may look like rows by chance, but then most of the file's long cells do not.
    is_usual = len(suspects) >= (breaks > 0).sum() / 2 if width > 1 else n_quotes <= 4
    if (is_usual and (numeric or breaks[row] > 1)) or (numeric and breaks[row] > 2):
        raise ValueError(
            f"{finding}, which makes one cell of what look like rows. Remove the quotes or, if it "
            "is one cell, save the table as a workbook."
        )
    return [f"{finding}, so those lines are one row."]
