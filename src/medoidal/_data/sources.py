"""Telling where a user's rows lie."""

from typing import Any

from medoidal._data.items import is_dask
from medoidal._data.memmap import MappedRows, is_large_map
from medoidal._data.rows import MemoryRows, Rows
from medoidal._runtime.progress import Meter


def rows_of(X: Any, sample_weight: Any = None, meter: Meter | None = None) -> Rows:
    """The holder that suits X. It reads no row until asked to."""
    holder: type[Rows] = MappedRows if is_large_map(X) else MemoryRows
    if is_dask(X):
        from medoidal._data.on_dask import DaskRows

        holder = DaskRows
    return holder(X, sample_weight, meter or Meter())
