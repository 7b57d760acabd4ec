"""Finding the rows under a header that are no data: totals, footnotes and repeated headers."""

import re

import numpy as np
import polars as pl

from medoidal._runtime.arrays import Floats, Indices, Mask
from medoidal._runtime.passes import run_pass
from medoidal._tables.parsing.clocks import CLOCK, Clocks
from medoidal._tables.parsing.numbers import bare_numbers, evident_mark, parse_numbers
from medoidal._tables.parsing.text import fold, tidy
from medoidal._tables.phrases import shortened

_TOTAL = (
    r"(?:sub-?)?totals?|sum|(?:gesamt|zwischen)?summe|gesamt|totaal|totale|suma|somme|итого|всего"
    r"|合計|合计|总计|小計|小计|합계"
)
# Spreadsheets label a group's total with its name, as in "North Total".
_TOTAL_LABEL = rf"(?i)(?:^|\s)(?:{_TOTAL}):?\s*$|^\s*(?:{_TOTAL})[\s:]"
_AVERAGE_LABEL = re.compile(r"(average|mean|median):?")
_FOOTNOTE = re.compile(
    r"(sources?|notes?) ?:|(generated|exported|printed)(:| (on|at|by|from)\b)|end of\b|©"
)
_LONE_FOOTNOTE = re.compile(r"```|[#*]|totals?\b.*[0-9:]")
_TELLING_ROWS = 300  # As many as a column's own reading takes its decimal mark from.
_LAST_ROWS = 5  # A total, an average and the like may follow one another.


def repeated_headers(grid: pl.DataFrame, header: int) -> Indices:
    """Files that were joined end to end repeat their header."""
    titles = grid.row(int(header))
    last = grid.to_series(max(i for i, title in enumerate(titles) if title))
    alike = (last == last[int(header)]).arg_true().to_list() if grid.width > 1 else []
    return np.array([row for row in alike if row > header and grid.row(row) == titles], np.intp)


def footnotes(grid: pl.DataFrame, body: Indices) -> Indices:
    """The last rows, where they are remarks that leave the table's columns empty."""
    start = end = len(body)
    while end > 2 and grid.width > 1:
        end -= 1
        words = _words(grid, body[end])
        is_apart = body[end] - body[end - 1] > 1
        if _FOOTNOTE.match(words[0]) and (is_apart or len(words) < grid.width):
            start = end
        elif len(words) > 1:
            break
        elif _LONE_FOOTNOTE.match(words[0]) or (is_apart and " " in words[0]):
            start = end
        elif start - end > _LAST_ROWS:  # A footnote may run on for a few lines.
            break
    return body[start:]


def totals(grid: pl.DataFrame, body: Indices, notes: list[str]) -> Indices:
    """The rows that say they sum up others, and whose numbers bear that out."""
    if grid.width == 1 or len(body) < 3:
        return body[:0]
    says_total, says_average = _labelled(grid, body)
    found, is_labelled = np.zeros(len(body), bool), says_total | says_average
    if not is_labelled.any():
        return body[:0]
    columns = [c for c in grid[body] if c.filter(is_labelled).str.contains("[0-9]").any()]
    numbers = np.reshape(run_pass(_numbers, columns), (-1, len(body))).T
    is_data = ~is_labelled & ~np.isnan(numbers).all(axis=1)
    numbers = numbers[:, ~np.isnan(numbers[is_data]).all(axis=0)]
    if says_total.any():
        found[says_total] = _add_up(numbers, is_data, np.flatnonzero(says_total))
    if says_average.any() and numbers.size:
        found[says_average] |= _are_averages(numbers[says_average], numbers[is_data])
    if is_labelled[-1] and not found[-1]:
        label = shortened(_words(grid, body[-1])[0], 30)
        notes.append(f"Row {body[-1] + 1} ({label!r}) is data: it does not sum up the rows above.")
    return body[found]


def _labelled(grid: pl.DataFrame, body: Indices) -> tuple[Mask, Mask]:
    """Which rows say that they are totals, and which that they are averages."""
    labelled = pl.any_horizontal(pl.nth(0, 1).str.contains(_TOTAL_LABEL).fill_null(False))
    says_total = grid.select(labelled).to_series().to_numpy()[body]
    says_average = np.zeros(len(body), bool)
    for position in range(len(body) - 1, max(len(body) - 1 - _LAST_ROWS, 1), -1):
        words = _words(grid, body[position])
        says_average[position] = bool(_AVERAGE_LABEL.fullmatch(words[0]))
        says_total[position] |= any(re.fullmatch(rf"(grand )?({_TOTAL}):?", w) for w in words)
        if not (says_average[position] or says_total[position]):
            break
    return says_total, says_average


def _words(grid: pl.DataFrame, row: int) -> list[str]:
    return [fold(cell) for cell in grid.row(int(row)) if cell and cell.strip()] or [""]


def _numbers(cells: pl.Series) -> Floats:
    """A column's finite numbers, and NaN for its other cells."""
    values = cells.cast(pl.Float64, strict=False)
    is_plain = evident_mark(cells.head(_TELLING_ROWS)) or not cells.str.contains(r"\.").any()
    if values.count() < cells.count() or not is_plain:
        words = tidy(cells).str.to_lowercase()
        bare = bare_numbers(words)
        # Where three digits follow each mark, the cells add up as thousands whichever is meant.
        mark = evident_mark(bare) or ("," if bare.str.contains(r"\.").any() else ".")
        values = parse_numbers(bare, mark)
        if words.str.contains(CLOCK).any():
            clocks = Clocks(words)
            values = clocks.values(values, clocks.form or "h:mm")
    numbers = values.to_numpy()
    return np.where(np.isinf(numbers), np.nan, numbers)


def _add_up(numbers: Floats, is_data: Mask, rows: Indices) -> Mask:
    """Whether each row holds the sums of all data, or of the group above or below it."""
    own, is_addend = numbers[rows], is_data[:, None] & ~np.isnan(numbers)
    low = numbers.min(axis=0, where=is_addend, initial=np.inf)
    high = numbers.max(axis=0, where=is_addend, initial=-np.inf)
    # A rate does not add up. Its total lies among the rows' values.
    is_rate = np.isnan(own) | ((low <= own) & (own <= high))
    addends = np.where(is_addend, numbers, 0)
    starts = np.r_[0, rows]
    sums, counts = (np.add.reduceat(each, starts, dtype=float) for each in (addends, addends != 0))
    rounding = _rounding(own)

    def match(sums: Floats, counts: Floats) -> Mask:
        is_sum = np.abs(own - sums) <= rounding * np.sqrt(counts) + 1e-9 * np.abs(sums)
        is_whole = (is_sum | np.isnan(own)).all(axis=1) & (is_sum & (own != 0)).any(axis=1)
        n_sums, n_misses = (is_sum & (counts > 1)).sum(axis=1), (~is_sum & ~is_rate).sum(axis=1)
        return is_whole | (n_sums > n_misses)

    of_all = match(sums.sum(axis=0), counts.sum(axis=0))
    above, below = match(sums[:-1], counts[:-1]), match(sums[1:], counts[1:])
    # Of the rows of a firm named Total, a few may add up by chance, or repeat one neighbour.
    is_several = (counts > 1).sum(axis=1) > 0
    has_groups = (above & is_several[:-1] | below & is_several[1:]).any()
    found = of_all | above | below
    return found if has_groups and found.mean() >= 0.5 else of_all


def _are_averages(own: Floats, data: Floats) -> Mask:
    """Whether all of each row's numbers are the data's means, or all are its medians."""
    found = np.zeros(len(own), bool)
    for average in np.nanmean, np.nanmedian:
        is_near = np.abs(own - average(data, axis=0)) <= _rounding(own) + 1e-9 * np.abs(own)
        found |= (is_near | np.isnan(own)).all(axis=1) & is_near.any(axis=1)
    return found


def _rounding(numbers: Floats) -> Floats:
    """Half of each number's last decimal place."""
    places = sum(np.round(numbers, n) != numbers for n in range(9))
    return 0.5 * np.power(10.0, -places)
