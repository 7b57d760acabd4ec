"""Tidying typed text, the words for a missing value, and phrases for messages."""

import unicodedata
from collections.abc import Collection, Sequence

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
    return "" if cell is None else str(np.float32(cell) if column.dtype == pl.Float32 else cell)


def counted(count: int, noun: str, plural: str = "") -> str:
    """Such as "1 row" or "2,000 rows"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Sequence[str], most: int = 6) -> str:
    """Such as "a, b and c", or "a, b and 9 more"."""
    shown = list(names)
    if len(shown) > most:
        shown[most - 1 :] = [f"{len(shown) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def shortened(text: str, most: int) -> str:
    """One printable line of at most `most` characters."""
    line = "".join(c if c.isprintable() else " " for c in text.strip()[: most + 1])
    return line if len(line) <= most else line[: most - 1] + "\N{HORIZONTAL ELLIPSIS}"
