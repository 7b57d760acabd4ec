"""Columns whose cells are lists: vectors, series, sets and answers to a question."""

import polars as pl

_MOST_OPTIONS = 30  # That one question offers.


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


def may_be_answers(words: pl.Series) -> bool:
    """Whether cells such as 1, 2 and 1,3 may list the options that were ticked.

    Among decimals, some cell soon shows otherwise: 3,0 or 2,05 or 4,4 or 12,99.
    """
    distinct = words.drop_nulls().unique()
    if not distinct.str.contains(r"^[0-9]{1,3}(?:, ?[1-9][0-9]{0,2})*$").all():
        return False
    options = _options(distinct)
    sizes, listed = options.list.len(), options.explode()
    if (sizes == 1).all() or (options.list.n_unique() < sizes).any():
        return False
    alone = options.filter(sizes == 1).list.first()
    # A program writes 10,30 beside 20,00, or 10,3 beside 20.
    are_tens = len(alone) > 0 and (listed % 10 == 0).all()
    return are_tens or (listed <= _MOST_OPTIONS).all() or listed.is_in(alone.implode()).all()


def rise_like_answers(words: pl.Series) -> bool:
    """Whether many such lists all ascend, as decimals would by a rare chance, or as halves."""
    options = _options(words.filter(words.str.contains(",", literal=True)))
    is_sorted = (options == options.list.sort()).all()
    return len(options) >= 10 and is_sorted and options.list.last().n_unique() > 1


def _options(words: pl.Series) -> pl.Series:
    return words.str.extract_all("[0-9]+").cast(pl.List(pl.Int64))
