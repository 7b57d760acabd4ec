"""Finding the table in a grid of text cells: its header, its data, and any other rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from medoidal._runtime.arrays import Indices, Mask
from medoidal._tables.io.header import Head
from medoidal._tables.io.non_data_rows import footnotes, repeated_headers, totals
from medoidal._tables.phrases import counted, listed, shortened
from medoidal._tables.table import Table, unique_name


class NoRowsError(ValueError):
    """A file holds no data. Among several files, that is no fault."""


def find_table(
    grid: pl.DataFrame,
    header: bool | None,
    skip_rows: int | None,
    short_row: int | None = None,
    typed: Callable[[Indices, Sequence[int]], pl.DataFrame] | None = None,
) -> Table:
    """The grid's data rows under their column names.

    `header` and `skip_rows` settle what is otherwise judged from the cells. `short_row` has one
    cell fewer than all below it. `typed` gives some rows and columns, if there is more to them
    than the grid's text.
    """
    rows = np.flatnonzero(_filled_rows(grid))
    rows = rows[rows >= (skip_rows or 0)]
    if not len(rows):
        raise NoRowsError("The file has no rows.")
    grid, head, top, named, notes = _find_header(grid, rows, header, skip_rows is None, short_row)
    under = rows[top + named :]
    body = under
    if named:
        count = head.subheaders(top, may_guess=skip_rows is None)
        body = _set_aside(body, body[:count], "more of the header (--skip-rows)", notes)
        repeats = repeated_headers(grid, rows[top])
        body = _set_aside(body, repeats, "the header again", notes)
    body = _set_aside(body, footnotes(grid, body), "text below the table", notes)
    body = _set_aside(body, totals(grid, body, notes), "totals or averages of other rows", notes)
    if not len(body):
        raise NoRowsError(
            "The file has a header but no rows of data (--no-header says it has none)."
        )

    titles = [(title or "").strip() if named else "" for title in grid.row(int(rows[top]))]
    cells = _at(grid, body)
    kept = [i for i, title in enumerate(titles) if title or _filled(cells.to_series(i)).any()]
    _check_width(cells, body, titles, kept)
    if kept == [0, 1] and titles[0] and not titles[1] and header is None and not typed:
        raise ValueError(  # As when one column has decimal commas in some rows.
            "The header has one name, and some rows have two cells. If it is one column, pass "
            "--separator none. If not, pass --header."
        )
    taken: set[str] = set()
    names = [unique_name(titles[i] or f"column_{i + 1}", taken) for i in kept]

    def table_of(rows: Indices, columns: list[int], names: list[str]) -> Table:
        cells = typed(rows, columns) if typed else _at(grid, rows)[:, columns]
        cells.columns = names
        return Table(cells, rows + 1, named=named, notes=tuple(notes))

    table = table_of(body, kept, names)
    if len(body) == len(under):
        return table
    # A footnote may stand beside the table, in a column of its own.
    others = sorted(set(range(grid.width)) - set(kept))
    others = [i for i in others if _filled(grid.to_series(i)[under]).any()]
    names += [unique_name(f"column_{i + 1}", taken) for i in others]
    return replace(table, verbatim=table_of(under, kept + others, names))


def _find_header(
    grid: pl.DataFrame, rows: Indices, header: bool | None, may_skip: bool, short_row: int | None
) -> tuple[pl.DataFrame, Head, int, bool, list[str]]:
    """The grid with its header aligned, its head, the first row, whether that names, and notes."""
    shifted = None if short_row is None or header is False else _over_row_names(grid, short_row)
    head = Head(grid if shifted is None else shifted, rows)
    top, named = head.locate(header, may_skip)
    if shifted is not None and not (named and rows[top] == short_row):
        return _find_header(grid, rows, header, may_skip, None)

    notes = [f"Skipped {counted(top, 'row')} above the table (--skip-rows)."] if top else []
    if not named:
        notes.append("There is no header, so columns go by their numbers (--header).")
    elif header is None and head.is_doubtful_header(top):
        notes.append(f"Took row {rows[top] + 1} for the header (--no-header).")
    if shifted is not None:
        notes.append(
            "The header is one cell short, as R writes it, so the first column names the rows. "
            "If another column lacks its name, add that."
        )
        grid = shifted.with_columns(shifted.to_series().scatter(rows[top], "row"))
    return grid, head, top, named, notes


def _over_row_names(grid: pl.DataFrame, row: int) -> pl.DataFrame | None:
    """The grid with this row one cell to the right, if the first column could name the rows."""
    below = grid.slice(row + 1)
    if not below.to_series().drop_nulls().is_unique().all() or not _filled(below[:, -1]).any():
        return None
    moved = pl.DataFrame([(None, *grid.row(row)[:-1])], grid.schema, orient="row")
    return pl.concat([grid.head(row), moved, below])


def _set_aside(body: Indices, rows: Indices, what: str, notes: list[str]) -> Indices:
    if not len(rows):
        return body
    numbers = listed([str(row + 1) for row in rows])
    notes.append(f"No cluster for {'row' if len(rows) == 1 else 'rows'} {numbers}: {what}.")
    return body[~np.isin(body, rows)]


def _at(grid: pl.DataFrame, rows: Indices) -> pl.DataFrame:
    is_run = rows[-1] - rows[0] == len(rows) - 1
    return grid.slice(int(rows[0]), len(rows)) if is_run else grid[rows]


def _filled(column: pl.Series) -> pl.Series:
    return column.str.contains(r"\S").fill_null(False)


def _filled_rows(grid: pl.DataFrame) -> Mask:
    filled = np.zeros(grid.height, bool)
    for column in grid:
        filled |= _filled(column).to_numpy()
        if filled.all():
            break
    return filled


def _check_width(cells: pl.DataFrame, body: Indices, titles: list[str], kept: list[int]) -> None:
    """Refuse a few rows that run past the others: a separator in a cell has shifted them."""
    last = kept[-1]
    filled = _filled(cells.to_series(last))
    if last and not titles[last] and filled.sum() <= max(1, len(body) / 10) < len(body):
        position = filled.arg_true()[0]
        if len(kept) >= len(body) == position + 1 and _filled(cells[:, kept[-2]]).sum() == 2:
            return  # The tip of half a matrix.
        raise ValueError(
            f"Row {body[position] + 1} has more cells than the others, ending in "
            f"{shortened(cells[position, last], 30)!r}. Put quotes around a cell that holds the "
            "separator, or give the last column a name."
        )
