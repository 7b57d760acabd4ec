"""Numbers as people write them: 1,234.5, 1.234,5, 1 234, $12, 15%, (300), 300-, 70 kg and 9:30."""

import re

import polars as pl

# As a number, such text loses nothing: no zero in front, and no more digits than Excel keeps.
PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.([0-9]+))?")

_EXPONENT = r"(?:e[+-]?[0-9]+)?"
_WHOLE_PART = {
    # The last form is India's: 12,34,567.
    ".": r"[0-9]+|[1-9][0-9]{0,2}(?:[, '][0-9]{3})+|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}",
    ",": r"[0-9]+|[1-9][0-9]{0,2}(?:[. '][0-9]{3})+",
}
_PATTERNS = {
    mark: rf"^[+-]?(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+){_EXPONENT}$"
    for mark, whole in _WHOLE_PART.items()
}
_COUNTS = [pl.col("cell").str.contains(form).sum().alias(mark) for mark, form in _PATTERNS.items()]
_CURRENCY = r"(?:[a-z]{0,2}\p{Sc}|usd|eur|gbp|chf)"
_PRICES_TO_JUDGE = 2_000
_NEGATIVE = r"^\((.*)\)$|^([0-9].*[0-9]|[0-9])-$"  # As accountants and SAP write it.
_CLOCK = r"^([0-9]{1,3}):([0-5][0-9])(?::([0-5][0-9]))?$"
_UNIT = r"[0-9] ?([\p{L}°][\p{L}°/]{0,7}[23.]?)$"


def bare_numbers(text: pl.Series) -> pl.Series:
    """Tidy lower-case cells, without the column's currency or unit, and with plain signs.

    A cell in another currency keeps its symbol, and so does a unit that some cells lack (5k among
    plain numbers). Neither then reads as a number.
    """
    if not text.str.contains(r"[^0-9.,+-]|[0-9]-$").any():
        return text
    if (is_clock := text.str.contains(_CLOCK)).any() and is_clock.sum() > text.count() / 2:
        parts = text.str.extract_groups(_CLOCK).struct.unnest().cast(pl.Float64).fill_null(0)
        hours = parts["1"] + parts["2"] / 60 + parts["3"] / 3600
        return hours.cast(pl.String).zip_with(is_clock.fill_null(False), text).alias(text.name)
    text = text.str.replace_many({"\N{MINUS SIGN}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'"})
    return _without_unit(text).str.replace(_NEGATIVE, "-${1}${2}").str.replace(" ?%$", "e-2")


def _without_unit(text: pl.Series) -> pl.Series:
    prices = text.filter(text.str.contains(_CURRENCY)).head(_PRICES_TO_JUDGE)
    if len(prices):
        currency = prices.str.extract(_CURRENCY, 0).mode().sort()[0]
        return text.str.replace(f" ?{pl.escape_regex(currency)} ?", "")
    figures = text.filter(text.str.contains("[0-9]"))
    if len(figures) and (unit := figures.head(1).str.extract(_UNIT).item()):
        ending = f"([0-9]) ?{pl.escape_regex(unit)}$"
        if figures.str.contains(ending).all():
            return text.str.replace(ending, "${1}")
    return text


def is_number(bare: pl.Series) -> pl.Series:
    """Whether each cell is a number with either decimal mark."""
    return bare.str.contains("|".join(_PATTERNS.values()))


def evident_mark(bare: pl.Series) -> str | None:
    """The decimal mark that more of the cells need, unless either would do."""
    points, commas = bare.to_frame("cell").select_seq(_COUNTS).row(0)
    return None if points == commas else "." if points > commas else ","


def parse_numbers(bare: pl.Series, mark: str) -> pl.Series:
    """Each cell's value with this decimal mark, or null."""
    plain = {" ": "", "'": "", ",": "", ".": "", mark: "."}
    values = bare.str.replace_many(plain).cast(pl.Float64, strict=False)
    return values.set(~bare.str.contains(_PATTERNS[mark]).fill_null(True), None)
