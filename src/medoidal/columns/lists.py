"""Columns whose cells are lists: vectors, series and sets."""

import polars as pl


def as_lists(typed: pl.Series) -> pl.Series | None:
    """The column as lists, if it holds lists, or numbers in square brackets."""
    if isinstance(typed.dtype, pl.Array):
        return typed.arr.to_list()
    if isinstance(typed.dtype, pl.List):
        return typed
    if typed.dtype != pl.String or not str(typed.first() or "[").lstrip().startswith("["):
        return None
    if not typed.count() or not typed.str.contains(r"^\s*\[[-+0-9.eE,\s]*\]\s*$").all():
        return None
    numbers = typed.str.extract_all(r"[-+0-9.eE]+")
    return numbers.cast(pl.List(pl.Float64), strict=False)


def holds_numbers(lists: pl.Series) -> bool:
    """Whether a column's lists hold numbers."""
    return isinstance(lists.dtype, pl.List) and lists.dtype.inner.is_numeric()
