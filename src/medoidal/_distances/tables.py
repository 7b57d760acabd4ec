"""The columns of a mixed table, whichever library holds it."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np
from scipy.sparse import issparse

from medoidal._data.missing import unmasked
from medoidal._distances.hashing import map_distinct
from medoidal._distances.inputs import as_frame, is_missing, is_text
from medoidal._distances.traits import ColumnKind
from medoidal._runtime.arrays import Floats

_LONG = 5000  # From this many rows on, a frame recodes its text faster than Python does.
_TEXT_TYPES = (nw.String, nw.Categorical, nw.Enum)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True)
class FrameColumn:
    """One column: a typed series, or a list of Python objects."""

    name: Any
    source: nw.Series[Any] | list[Any]
    is_typed: bool = True  # False where text may be all that the container could hold.

    def cells(self) -> list[Any]:
        """The cells as Python objects."""
        return self.source if isinstance(self.source, list) else self.source.to_list()

    def recode(self, code: Callable[[Any], float]) -> Floats:
        """`code(cell)` for each cell, from one call per distinct value. A missing cell is NaN."""
        source = self.source
        if not isinstance(source, list) and len(source) > _LONG and source.dtype in _TEXT_TYPES:
            distinct = source.drop_nulls().unique().to_list()
            if 0 < len(distinct) < len(source) // 4:
                codes = [float(code(cell)) for cell in distinct]
                coded = source.replace_strict(
                    distinct, codes, default=np.nan, return_dtype=nw.Float64
                )
                return coded.to_numpy().astype(np.float64)
        try:
            return map_distinct(
                lambda cell: np.nan if is_missing(cell) else code(cell), self.cells(), np.float64
            )
        except TypeError as error:
            raise TypeError(
                f"Column {self.name!r} holds cells that are no labels: {error}."
            ) from None

    def levels(self) -> list[Any]:
        """The categories in order, if the column's type gives them one."""
        dtype = getattr(self.source, "dtype", None)
        return list(dtype.categories) if isinstance(dtype, nw.Enum) else []

    def holds(self) -> ColumnKind | None:
        """Number, date (a time or a duration too) or category; None if every cell is missing."""
        if isinstance(self.source, list):
            kinds = {_kind(cell) for cell in self.source if not is_missing(cell)}
            return "category" if len(kinds) > 1 else next(iter(kinds), None)
        if self.source.null_count() == len(self.source):
            return None
        if self.source.dtype.is_numeric():
            return "number"
        return "date" if self.source.dtype.is_temporal() else "category"

    def spells_numbers(self) -> bool:
        """Whether most cells of an array or a list of rows are numbers, and some of them text."""
        if self.is_typed:
            return False
        counts: Counter[Any] = Counter(
            cell for cell in self.cells() if isinstance(cell, str | bytes | Real)
        )
        numbers = [cell for cell in counts if _is_number(cell)]
        words = [cell for cell in counts if is_text(cell) and _is_word(cell)]
        n_numbers, n_words = (sum(counts[cell] for cell in cells) for cells in (numbers, words))
        return any(map(is_text, numbers)) and n_numbers > n_words

    def stray_word(self) -> str | None:
        """The first text in a column whose cells are mostly numbers."""
        cells = self.source if isinstance(self.source, list) else []
        words = [cell for cell in cells if isinstance(cell, str)]
        n_numbers = sum(_kind(cell) == "number" for cell in cells if not is_missing(cell))
        return words[0] if 0 < len(words) < n_numbers else None

    def numbers(self) -> Floats:
        """The cells as floats, with times in microseconds and NaN where a cell is missing."""
        if (series := _numeric_series(self.source)) is not None:
            numbers = series.cast(nw.Float64).to_numpy().astype(np.float64)
        else:
            numbers = np.array([self._number(cell) for cell in self.cells()], np.float64)
        if np.isinf(numbers).any():
            raise ValueError(
                f"Column {self.name!r} is infinite in row {np.isinf(numbers).argmax()}."
            )
        return numbers

    def _number(self, cell: Any) -> float:
        if is_missing(cell) or (is_text(cell) and not cell.strip()):
            return np.nan
        if isinstance(cell, np.datetime64 | np.timedelta64):
            cell = cell.astype(f"{cell.dtype.kind}8[us]").item()
        if isinstance(cell, time):
            cell = datetime.combine(_EPOCH, cell)
        if isinstance(cell, date):
            moment = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
            cell = moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH
        try:
            return cell / _MICROSECOND if isinstance(cell, timedelta) else float(cell)
        except (TypeError, ValueError):
            raise ValueError(
                f"Column {self.name!r} holds {cell!r}, which is no number or date."
            ) from None


def _numeric_series(source: nw.Series[Any] | list[Any]) -> nw.Series[Any] | None:
    """A series of numbers, or of times as microseconds, if its library can give one."""
    if isinstance(source, list):
        return None
    if source.dtype in (nw.Datetime, nw.Date):
        return source.dt.timestamp("us")
    if source.dtype == nw.Duration:
        return source.dt.total_microseconds()
    return source if source.dtype.is_numeric() else None


def _is_number(cell: Any) -> bool:
    try:
        return math.isfinite(float(cell))
    except ValueError:
        return False


def _is_word(text: str | bytes) -> bool:
    """NumPy writes a gap as "nan" or "None" in an array of text."""
    return text.strip() not in ("", b"", "nan", b"nan", "None", b"None") and not _is_number(text)


def _kind(cell: Any) -> ColumnKind:
    if isinstance(cell, date | time | timedelta | np.datetime64 | np.timedelta64):
        return "date"
    is_number = not isinstance(cell, bool) and isinstance(cell, Real | Decimal)
    return "number" if is_number else "category"


def table_columns(X: Any) -> list[FrameColumn]:
    """The columns of a frame, or of a 2-D array or list of rows, whose names are 0, 1, 2..."""
    if issparse(X):
        raise TypeError("A mixed table must be dense, and X is sparse.")
    frame = as_frame(X := unmasked(X))
    table = frame if frame is not None else X if isinstance(X, np.ndarray) else np.array(X, object)
    if len(table.shape) != 2 or 0 in table.shape:
        raise ValueError(f"Expected a table with rows and columns, not shape {table.shape}.")
    if frame is None:
        return [
            FrameColumn(name, list(cells), False) for name, cells in enumerate(np.asarray(table).T)
        ]
    columns = []
    for series in frame.iter_columns():
        if series.dtype.is_nested():
            raise ValueError(f"Column {series.name!r} holds lists or records. Drop or unpack it.")
        is_untyped = series.dtype in (nw.Object, nw.Unknown)
        columns.append(FrameColumn(series.name, series.to_list() if is_untyped else series))
    return columns
