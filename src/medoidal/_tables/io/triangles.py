"""Completing a table of distances in which only one triangle is filled."""

from dataclasses import replace

import numpy as np
import polars as pl

from medoidal._runtime.arrays import Mask
from medoidal._tables.parsing.text import MISSING
from medoidal._tables.table import Table


def mirrored(table: Table) -> Table:
    """The table with both triangles, if its last columns are half a matrix. Else it is itself."""
    n = len(table)
    if not 2 < n <= table.cells.width:
        return table
    square = table.cells[:, -n:]
    if any(dtype.is_nested() for dtype in square.dtypes):
        return table
    # The first row or the first column shows a whole matrix, without a look at the rest.
    if not (_is_void(_flat(square[0, 1:])).all() or _is_void(_flat(square[1:, :1])).all()):
        return table
    cells = _flat(square)
    is_void = _is_void(cells).reshape(n, n)
    is_lower = np.tri(n, k=-1, dtype=bool)
    if is_void[is_lower].all() == is_void[is_lower.T].all():
        return table
    if not is_void.diagonal().all():
        raise ValueError(
            "The table is half a matrix without its diagonal. Add each row's distance to itself, 0."
        )
    places = np.arange(n * n).reshape(n, n)
    places = np.where(is_lower if is_void[is_lower].all() else is_lower.T, places.T, places)
    cells = cells.scatter(places.diagonal(), "0")
    columns = [cells[own].alias(name) for own, name in zip(places, square.columns, strict=True)]
    return replace(
        table,
        cells=table.cells.with_columns(columns),
        notes=(*table.notes, "Half of the matrix is filled in, so the other half mirrors it."),
        verbatim=table.written,
    )


def _flat(cells: pl.DataFrame) -> pl.Series:
    return pl.concat(cells.cast(pl.String).get_columns(), rechunk=True)


def _is_void(cells: pl.Series) -> Mask:
    text = cells.fill_null("").str.strip_chars().str.to_lowercase()
    return (text.is_in(list(MISSING)) | text.str.contains(r"^0([.,]0*)?(e[+-]0+)?$")).to_numpy()
