"""Reading Parquet, with each column in a type that the rest of the command can handle."""

import json
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import polars as pl

from medoidal._tables.table import Table

_MOST_DECIMAL_DIGITS = 38  # Polars' decimals have 128 bits.
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896  # Of the years 1 to 9999, from 1970.
_PERIOD_UNITS = {"Y-DEC": "Y", "A-DEC": "Y", "M": "M", "D": "D", "h": "m", "min": "m", "s": "s"}


def scan_parquet(source: Path | bytes) -> pl.LazyFrame:
    """A file or its bytes, not yet read."""
    # Polars has no other switch. Without it, a zone such as +05:30 makes it refuse the whole file.
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
    with suppress(pl.exceptions.ComputeError):  # It is registered already.
        pl.register_extension_type("pandas.period", pl.Extension)  # Or Polars 1 gives bare counts.
    source = source.absolute() if isinstance(source, Path) else source
    return pl.scan_parquet(source, glob=False, hive_partitioning=False)


def read_parquet(source: Path | bytes, rows: range | None = None) -> Table:
    """All of a file's rows, or some."""
    frame = scan_parquet(source)
    notes = []
    for name, dtype in frame.collect_schema().items():
        if isinstance(dtype, pl.Decimal) and dtype.precision > _MOST_DECIMAL_DIGITS:
            frame = frame.with_columns(pl.lit(None, pl.String).alias(name))
            notes.append(f"{name} is empty, in -o too: it has room for too many digits to read.")
    stored = (frame if rows is None else frame.slice(rows.start, len(rows))).collect()
    cells = pl.DataFrame([_plain(column, notes) for column in stored])
    table = Table(cells, np.arange(cells.height) + (rows.start if rows else 0) + 1)

    # Databases store "infinity" as the last day that the type can hold.
    dates = [column for column in cells if column.dtype in (pl.Date, pl.Datetime)]
    if beyond := [(column, mask) for column in dates if (mask := _is_beyond(column)).any()]:
        notes += [f"Dates in {c.name} outside the years 1 to 9999 are missing." for c, _ in beyond]
        verbatim = replace(table, cells=cells.with_columns(_date_text(c) for c, _ in beyond))
        within = [column.clone().scatter(mask.arg_true(), None) for column, mask in beyond]
        table = replace(table, cells=cells.with_columns(within), verbatim=verbatim)
    return replace(table, notes=tuple(notes))


def _plain(column: pl.Series, notes: list[str]) -> pl.Series:
    """The column without extension types, and without time zones that have no name."""
    dtype = column.dtype
    if dtype.is_nested() and _holds_far_dates(column):  # Python has no such dates to list.
        notes.append(f"The dates in {column.name} are given as counts since 1970.")
        return column.to_physical()
    if isinstance(dtype, pl.BaseExtension):
        column = _plain(column.ext.storage(), notes)
        if dtype.ext_name() == "pandas.period":
            return _periods(column, json.loads(dtype.ext_metadata() or "{}").get("freq"), notes)
        return column.cast(pl.Boolean) if dtype.ext_name() == "arrow.bool8" else column
    if (plain := _plain_type(dtype)) == dtype:
        return column
    if not dtype.is_nested():
        notes.append(f"The times in {column.name} are given in UTC.")
    return column.to_physical().cast(plain)


def _plain_type(dtype: Any) -> Any:
    match dtype:
        case pl.BaseExtension():
            return _plain_type(dtype.ext_storage())
        case pl.List():
            return pl.List(_plain_type(dtype.inner))
        case pl.Array():
            return pl.Array(_plain_type(dtype.inner), dtype.size)
        case pl.Struct():
            return pl.Struct({field.name: _plain_type(field.dtype) for field in dtype.fields})
        case pl.Datetime(time_zone=str(zone)):
            try:
                ZoneInfo(zone)
            except (ZoneInfoNotFoundError, ValueError):
                return pl.Datetime(dtype.time_unit, "UTC")
    return dtype


def _periods(counts: pl.Series, frequency: str, notes: list[str]) -> pl.Series:
    """Periods as pandas shows them. It stores how many have passed since 1970."""
    if frequency.startswith("Q-"):
        return (counts // 4 + 1970).cast(pl.String) + "Q" + (counts % 4 + 1).cast(pl.String)
    if frequency not in _PERIOD_UNITS:
        notes.append(f"{counts.name} counts periods of {frequency} since 1970.")
        return counts
    return _iso_text(counts * 60 if frequency == "h" else counts, _PERIOD_UNITS[frequency])


def _holds_far_dates(column: pl.Series) -> bool:
    if column.dtype == pl.Struct:
        return any(map(_holds_far_dates, column.struct.unnest()))
    if isinstance(column.dtype, pl.List | pl.Array) and not column.dtype.inner.is_numeric():
        return _holds_far_dates(column.explode())
    return column.dtype in (pl.Date, pl.Datetime) and _is_beyond(column).any()


def _is_beyond(dates: pl.Series) -> pl.Series:
    day = np.timedelta64(1, "D") // np.timedelta64(1, _unit(dates))  # type: ignore[call-overload]
    return ~(dates.to_physical() // int(day)).is_between(_FIRST_DAY, _LAST_DAY)


def _date_text(dates: pl.Series) -> pl.Series:
    text = _iso_text(dates.to_physical(), _unit(dates))
    return text + "Z" if getattr(dates.dtype, "time_zone", None) else text


def _unit(dates: pl.Series) -> str:
    return getattr(dates.dtype, "time_unit", "D")


def _iso_text(counts: pl.Series, unit: str) -> pl.Series:
    moments = counts.fill_null(0).to_numpy().astype(f"datetime64[{unit}]")
    return pl.Series(counts.name, np.datetime_as_string(moments)).set(counts.is_null(), None)
