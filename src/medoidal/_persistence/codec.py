"""Python values as JSON, with their arrays set aside. Only the kinds listed here can come back.

Saved models hold this encoding, so a tag may be added but never changed.
"""

import datetime as dt
import io
import math
from collections.abc import Callable, Mapping, MutableMapping
from decimal import Decimal
from importlib import import_module
from typing import Any

import numpy as np
import polars as pl
from narwhals import dependencies
from scipy import sparse

from medoidal._runtime.arrays import Array

_COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset}
# A datetime is also a date, so it comes first.
_MOMENTS: dict[str, Any] = {"datetime": dt.datetime, "date": dt.date, "time": dt.time}


class Codec:
    """Encodes any other value than JSON's own as `{tag: content}`."""

    def __init__(self, arrays: MutableMapping[str, Array]) -> None:
        self.arrays = arrays

    def encode(self, value: Any) -> Any:
        """The value as JSON data."""
        if isinstance(value, np.generic):
            is_time = value.dtype.kind in "mM"
            return (
                {"scalar": self._store(np.array(value))} if is_time else self.encode(value.item())
            )
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, list | range):
            return [self.encode(item) for item in value]
        if isinstance(value, Mapping):
            return {"dict": [[self.encode(key), self.encode(item)] for key, item in value.items()]}
        for tag, kind in _COLLECTIONS.items():
            if isinstance(value, kind):
                return {tag: self.encode(list(value))}
        return self._encode_table(value) or _encode_cell(value)

    def decode(self, data: Any) -> Any:
        """The value that `encode` was given."""
        if isinstance(data, list):
            return [self.decode(item) for item in data]
        if not isinstance(data, dict):
            return data
        ((tag, content),) = data.items()
        builders: dict[str, Callable[[Any], Any]] = {
            **_COLLECTIONS,
            **{tag: kind.fromisoformat for tag, kind in _MOMENTS.items()},
            "dict": dict,
            "float": float,
            "decimal": Decimal,
            "bytes": bytes.fromhex,
            "timedelta": lambda microseconds: dt.timedelta(microseconds=microseconds),
            "array": self.arrays.__getitem__,
            "masked": lambda parts: np.ma.masked_array(*parts),
            "scalar": lambda name: self.arrays[name][()],
            "objects": lambda parts: _object_array(*parts),
            "csr_array": lambda parts: _sparse_rows(sparse.csr_array, *parts),
            "csr_matrix": lambda parts: _sparse_rows(sparse.csr_matrix, *parts),
            "polars_frame": lambda name: pl.read_parquet(self.arrays[name].tobytes()),
            "polars_series": lambda frame: frame.to_series(),
            "pandas_frame": lambda parts: _pandas_frame(*parts),
            "pandas_series": lambda parts: _pandas_series(*parts),
            "pandas_interval": lambda parts: _pandas_interval(*parts),
            "pandas_period": lambda parts: import_module("pandas").Period(*parts),
        }
        return builders[tag](self.decode(content))

    def _store(self, array: Array) -> str:
        name = f"array_{len(self.arrays)}"
        self.arrays[name] = array
        return name

    def _encode_table(self, value: Any) -> dict[str, Any] | None:
        if np.ma.isMaskedArray(value):
            return {"masked": self.encode([value.data, np.ma.getmaskarray(value)])}
        if isinstance(value, np.ndarray):
            if value.dtype.kind not in "OUT":
                return {"array": self._store(value)}
            return {"objects": self.encode([value.ravel().tolist(), value.shape, value.dtype.kind])}
        if sparse.issparse(value):
            rows, tag = value.tocsr(), "csr_matrix" if sparse.isspmatrix(value) else "csr_array"
            return {tag: self.encode([rows.data, rows.indices, rows.indptr, rows.shape])}
        if dependencies.is_pyarrow_table(value) or dependencies.is_pyarrow_chunked_array(value):
            value = pl.from_arrow(value)
        if isinstance(value, pl.Series):
            return {"polars_series": self.encode(value.to_frame())}
        if isinstance(value, pl.DataFrame) and pl.Object not in value.dtypes:
            value.write_parquet(buffer := io.BytesIO())
            return {"polars_frame": self._store(np.frombuffer(buffer.getvalue(), np.uint8))}
        if dependencies.is_pandas_dataframe(value):
            return {"pandas_frame": self.encode([[cells for _, cells in value.items()]])}
        if dependencies.is_pandas_series(value):
            kind = _name_of(value.dtype)
            if kind == "category":
                kind = [value.cat.categories.tolist(), value.cat.ordered]  # type: ignore[assignment]
            cells = [None if gap else cell for cell, gap in zip(value, value.isna(), strict=True)]
            return {"pandas_series": self.encode([cells, kind, value.name, value.index.tolist()])}
        if pandas := dependencies.get_pandas():
            if isinstance(value, pandas.Interval):
                return {"pandas_interval": self.encode([value.left, value.right, value.closed])}
            if isinstance(value, pandas.Period):
                return {"pandas_period": [value.start_time.isoformat(), value.freqstr]}
        return None


def _encode_cell(value: Any) -> dict[str, Any] | None:
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    for tag, kind in _MOMENTS.items():
        if isinstance(value, kind):
            return {tag: value.isoformat()}
    if isinstance(value, dt.timedelta):
        return {"timedelta": value // dt.timedelta(microseconds=1)}
    if isinstance(value, Decimal):
        return {"decimal": str(value)}
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    raise TypeError(
        f"The model holds a {type(value).__name__}, which cannot be saved without pickle. Cluster "
        "numbers, strings, dates, arrays, frames or collections of those, or use pickle yourself."
    )


def _object_array(cells: list[Any], shape: tuple[int, ...], kind: str) -> Array:
    objects = np.fromiter(cells, object, len(cells)).reshape(shape)
    return objects if kind == "O" else objects.astype(kind)


def _sparse_rows(kind: Any, data: Array, indices: Array, starts: Array, shape: Any) -> Any:
    rows = kind((data, indices, starts), shape=shape)
    rows.check_format()
    return rows


def _name_of(dtype: Any) -> str:
    """A name that pandas reads back. It reads none for Arrow's dictionaries and decimals."""
    try:
        import_module("pandas").api.types.pandas_dtype(str(dtype))
    except (TypeError, ValueError, NotImplementedError):
        return "object"
    return str(dtype)


def _pandas_series(cells: list[Any], kind: Any, name: Any, index: list[Any]) -> Any:
    pandas = import_module("pandas")
    dtype = kind if isinstance(kind, str) else pandas.CategoricalDtype(*kind)
    return pandas.Series(cells, pandas.Index(index), object, name).astype(dtype)


def _pandas_interval(left: Any, right: Any, closed: str) -> Any:
    pandas = import_module("pandas")
    # Only an index turns Python's dates into pandas' own, which an interval needs.
    return pandas.IntervalIndex.from_tuples([(left, right)], closed).tolist()[0]


def _pandas_frame(columns: list[Any]) -> Any:
    pandas = import_module("pandas")
    return pandas.concat(columns, axis=1)
