"""Dates as people write them, as days since 1970."""

from datetime import datetime, timedelta

import polars as pl

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*\.?"
_TIME = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|(?P<sign>[+-])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?"
)
# Each spelling is rewritten in turn, to year-month-day where the order is certain.
_REWRITES = [
    (r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", ""),
    (r"^((?:19|20)\d\d)([01]\d)([0-3]\d)$", "${1}-${2}-${3}"),
    (r"^((?:19|20)\d\d)[-/]([01]\d)$", "${1}-${2}-1"),
    (r"^(\d{4})[/.](\d\d?)[/.](\d\d?)\b", "${1}-${2}-${3}"),
    (r"^(\d\d?)\.(\d\d?)\.(\d{4})\b", "${3}-${2}-${1}"),
    (r"^(\d\d)\.(\d\d)\.(\d\d)\b", "y${3}-${2}-${1}"),
    (rf"^(\d\d?)(?:st|nd|rd|th|\.)?[- ]?({_MONTH})[-, ]*(\d{{4}}|\d\d)\b", "y${3}-${2}-${1}"),
    (rf"^({_MONTH})[- ](\d\d?)(?:st|nd|rd|th)?[-, ]+(\d{{4}}|\d\d)\b", "y${3}-${1}-${2}"),
    (rf"^({_MONTH})[- ](\d{{4}})$", "${2}-${1}-1"),
]
_EITHER_ORDER = r"^(\d\d?)[-/](\d\d?)[-/](\d{4}|\d\d)\b"
_ORDERS = {"day-first": "y${3}-${2}-${1}", "month-first": "y${3}-${1}-${2}"}
_PARTS = (
    rf"^(?:y?(?P<year>\d{{4}})|y(?P<short_year>\d\d))-(?P<month>\d\d?|{_MONTH})-(?P<day>\d\d?)"
    rf"(?:[ t,]+{_TIME})?$"
)
_ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[ T][0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?)?$"
DATE_ORDERS = tuple(_ORDERS)


def parse_dates(text: pl.Series, order: str) -> pl.Series:
    """Each tidy lower-case cell's date, or null. `order` settles dates like 01/02/2024."""
    cell = pl.col("cell")
    for spelling, rewritten in [*_REWRITES, (_EITHER_ORDER, _ORDERS[order])]:
        cell = cell.str.replace(spelling, rewritten)
    parts = text.to_frame("cell").select(cell.str.extract_groups(_PARTS)).unnest("cell")

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64, strict=False).fill_null(0)

    century = pl.when(number("short_year") < 50).then(pl.lit("20")).otherwise(pl.lit("19"))
    year = pl.coalesce("year", century + pl.col("short_year"))
    month = pl.col("month").str.head(3).replace({m: str(i) for i, m in enumerate(_MONTHS, 1)})
    date = pl.concat_str(year, month, "day", separator="-").str.to_date("%Y-%m-%d", strict=False)
    hour = (
        pl.when(pl.col("half").is_null())
        .then(number("hour"))
        .otherwise(number("hour") % 12 + 12 * (pl.col("half") == "pm"))
    )
    zone = 60 * number("zone_hours") + number("zone_minutes")
    minutes = 60 * hour + number("minute") - pl.when(sign="-").then(-zone).otherwise(zone)
    days = date.cast(pl.Float64) + (minutes + number("second") / 60) / 1440
    return parts.select(days.alias(text.name)).to_series()


def iso_dates(typed: pl.Series) -> pl.Series | None:
    """The dates, the fast way, if every cell is written as a program would write it."""
    if not typed.str.contains(_ISO).all():
        return None
    days = typed.str.head(10).str.to_date("%Y-%m-%d", strict=False).cast(pl.Float64)
    if days.null_count() > typed.null_count():
        return None
    hour, minute, second = (
        typed.str.slice(*span).cast(pl.Float64, strict=False).fill_null(0)
        for span in [(11, 2), (14, 2), (17, None)]
    )
    return days + (60 * hour + minute + second / 60) / 1440


def is_date(text: pl.Series) -> pl.Series:
    """Whether each tidy lower-case cell is a date in either order."""
    first, second = (parse_dates(text, order).is_not_null() for order in DATE_ORDERS)
    return first | second


def as_datetimes(days: pl.Series) -> pl.Series:
    """Days since 1970, as a typed column."""
    return (days * 86_400_000).round().cast(pl.Int64).cast(pl.Datetime("ms"))


def date_text(days: float) -> str:
    """Such as 2024-01-31."""
    return (datetime(1970, 1, 1) + timedelta(days=days)).date().isoformat()
