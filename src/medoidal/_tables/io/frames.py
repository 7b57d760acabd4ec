"""A table from a pandas or Polars frame."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from narwhals.dependencies import is_into_dataframe, is_into_series, is_pandas_dataframe

from medoidal._tables.io.reading import checked
from medoidal._tables.table import Table, unique_name


def as_eager_frame(data: Any) -> Any:
    """A pandas frame as it is, and any other frame or column in Polars."""
    if hasattr(data, "map_partitions"):
        raise TypeError(
            "This takes a frame in memory, not a Dask frame. To predict, call "
            "frame.map_partitions(model.predict). To cluster, pass the path of its files."
        )
    if isinstance(data, pl.LazyFrame):
        return data.collect()
    if is_into_series(data) and hasattr(data, "to_frame"):
        return data.to_frame()
    if is_into_dataframe(data) or isinstance(data, dict | list | np.ndarray):
        return data if is_pandas_dataframe(data) else pl.DataFrame(data, strict=False)
    raise TypeError(f"Pass a pandas or Polars frame, or a path, not {type(data).__name__}.")


def frame_table(frame: Any, is_matrix: bool = False) -> Table:
    """The frame's cells. Messages name a row by pandas' index, or else by its position from 0."""
    if isinstance(frame, pl.DataFrame):
        table = Table(frame.clone(), np.arange(len(frame)))
    else:
        names = list(map(str, frame.columns))
        if len(set(names)) < len(names):
            taken: set[str] = set()
            names = [unique_name(name, taken) for name in names]
        columns = {name: _polars_column(frame.iloc[:, i]) for i, name in enumerate(names)}
        table = Table(pl.DataFrame(columns), np.arange(len(frame)))
        table = replace(table, row_labels=frame.index.to_numpy())
    return checked(table, is_matrix) if len(table) else table


def _polars_column(cells: Any) -> pl.Series:
    """Polars' own conversion needs PyArrow, and refuses a column of mixed Python objects."""
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biuf":
        return pl.Series(cells.to_numpy(), nan_to_null=True)
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "mM":
        return pl.Series(cells.dt.as_unit("us").to_numpy())
    if cells.dtype.name == "category":
        levels = pl.Series(list(map(str, cells.cat.categories)), dtype=pl.String)
        codes = pl.Series(cells.cat.codes.to_numpy()).replace(-1, None)
        return levels.gather(codes).cast(pl.Categorical)
    objects = cells.astype(object).where(cells.notna(), None).tolist()
    return pl.Series(list(map(_plain, objects)), strict=False)


def _plain(cell: Any) -> Any:
    if isinstance(cell, np.ndarray | np.generic):
        return cell.tolist()
    if isinstance(cell, set | frozenset):
        return sorted(cell, key=str)
    return str(cell) if type(cell).__name__ in ("Period", "Interval", "UUID") else cell
