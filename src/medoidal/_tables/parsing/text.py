"""Tidying typed text, and the words for a missing value."""

import unicodedata
from collections.abc import Collection

import numpy as np
import polars as pl

MISSING = frozenset(
    {"", "?", "-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "\\n"}
    | {"na", "n/a", "n.a.", "n.a", "<na>", "nan", "nat", "null"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
# Among categories these are answers ("insurance: none"). Among numbers they are gaps.
MISSING_NUMBER = frozenset({"none", "nil", "missing"})


def fold(text: str) -> str:
    """The text without the differences that people do not mean: case, spacing, Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())


def tidy(text: pl.Series) -> pl.Series:
    """The cells in one Unicode form and with single spaces. Lower-cased, this equals `fold`."""
    # Finding the few cells that may change is much quicker than rewriting all.
    rows = text.str.contains(r"[^ -~]|^ | $|  ").arg_true()
    if rows.is_empty():
        return text
    odd = text[rows].str.normalize("NFKC").str.strip_chars()
    return text.clone().scatter(rows, odd.str.replace_all(r"\s{2,}|[^\S ]", " "))


def blanked(text: pl.Series, words: Collection[str]) -> pl.Series:
    """The cells, with null for each of these lower-case words."""
    return text.set(text.is_in(list(words)).fill_null(False), None)


def cell_text(column: pl.Series, position: int) -> str:
    """One cell, to be quoted. Python would give a float32 digits that it does not have."""
    cell = column[position]
    if isinstance(cell, pl.Series):
        return ", ".join(map(str, cell))
    return "" if cell is None else str(np.float32(cell) if column.dtype == pl.Float32 else cell)
