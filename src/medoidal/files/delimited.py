"""Splitting text into a grid of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np
import polars as pl

from medoidal.files.limits import check_shape

# Commas come last, so that they lose a tie: they also occur inside numbers and names.
_SEPARATORS = "\t;|,"
_HEAD_ROWS = 200
_HEAD_CHARACTERS = 2**22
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


def split_cells(text: str, separator: str | None) -> pl.DataFrame:
    """Every row of the text, empty ones included, as text cells."""
    if separator == " ":
        text = re.sub(r"(?m)^ +| +(?= |\r?$)", "", text)
    separator = separator or "\x1f"
    if hint := _EXCEL_HINT.match(text):
        text = "\n" + text[hint.end() :]
    head = _records(text[:_HEAD_CHARACTERS], separator)
    width = max(map(len, islice(head, _HEAD_ROWS)), default=0) or 1
    check_shape(text.count("\n"), width)
    if _is_regular(data := text.encode(), separator):
        try:
            return pl.read_csv(
                data,
                has_header=False,
                separator=separator,
                schema={str(i): pl.String for i in range(width)},
                missing_columns="insert",
            )
        except pl.exceptions.ComputeError:
            pass  # A later row is wider. The slow way keeps it, for a message to point at.
    return _split_slowly(text, separator)


def _records(text: str, separator: str, strict: bool = False) -> Iterator[list[str]]:
    csv.field_size_limit(2**31 - 1)
    # Polars keeps the spaces after a separator. Before a quote they must go.
    spaced = f'{separator} "' in text
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=spaced, strict=strict)


def _is_spaced_numbers(head: str) -> bool:
    rows = [line.split() for line in head.splitlines()[:_HEAD_ROWS] if line.strip()]
    body = rows[1:] or rows
    numbers = pl.Series([word for row in body for word in row], dtype=pl.String)
    widths = set(map(len, rows))
    return (
        len(widths) == 1
        and widths != {1}
        and numbers.cast(pl.Float64, strict=False).null_count() <= len(numbers) / 10
    )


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
    rows: list[list[str]] = []
    try:
        rows.extend(_records(text, separator, strict=True))
    except csv.Error:
        # Text after a closing quote is harmless, unless the quote has swallowed other rows.
        broken = len(rows)
        rows = list(_records(text, separator))
        for number, row in enumerate(rows[broken:], broken + 1):
            if any("\n" in cell and separator in cell for cell in row):
                raise ValueError(
                    f"Row {number} opens a quote that it does not close. Close it, or remove it."
                ) from None
    width = max(map(len, rows))
    check_shape(len(rows), width)
    columns = ([row[i] or None if i < len(row) else None for row in rows] for i in range(width))
    return pl.DataFrame([pl.Series(str(i), cells, pl.String) for i, cells in enumerate(columns)])
