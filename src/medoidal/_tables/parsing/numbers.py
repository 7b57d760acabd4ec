"""Numbers as people write them: 1,234.5, 1.234,5, 1 234, $12, 15%, (300), 300- and 70 kg."""

import re

import polars as pl

# As a number, such text loses nothing: no zero in front, and no more digits than Excel keeps.
PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.([0-9]+))?")

BOUND = r"^[<>≤≥]=? ?"  # As a laboratory reports what lies beyond its range.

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
_CURRENCY = r"(?:[a-z]{0,2}\p{Sc}|usd|eur|gbp|chf|^(?:rs\.?|kr\.?|sek|nok|dkk|inr|jpy) )"
_TELLING_PRICES = 2_000  # Plenty to find the commonest currency.
_NEGATIVE = r"^\((.*)\)$|^([0-9].*[0-9]|[0-9])-$"  # As accountants and SAP write it.
_UNIT = r"[0-9] ?([\p{L}°][\p{L}°/]{0,7}[23.]?)$"
_SYMBOLS = {"usd": "$", "eur": "€", "gbp": "£"}
# A number with a bound, a currency or units, such as <0.5, €12, 11 lb, 1h 30m or 5'11".
_FIGURE = r"[0-9]{1,3}/[0-9]{1,3}|[0-9]+(?:[., '][0-9]+|:[0-9]{2})*"
_QUANTITY = (
    rf"^[<>≤≥~≈]?=? ?[-+(]?(?:{_CURRENCY}|[a-z]{{3}} |pt)? ?-?"
    rf"""(?:(?:{_FIGURE}) ?(?:[\p{{L}}\p{{Sc}}°%'"+][\p{{L}}°/]{{0,7}}[23.]?)? ?){{1,3}}\)?$"""
)
# Labels that look alike: a seat (12a), a rank (2nd), a part (3b7) or a period (2020q1, 2020 w05).
_LABEL = r"^[0-9]+(?:[^0-9kmbglhs%+\p{Sc}]|st|nd|rd|th|(?:[a-z]+[0-9]+)+)$|^[0-9]{4} [qhw][0-9]+$"


def bare_numbers(text: pl.Series) -> pl.Series:
    """Tidy lower-case cells, without the column's currency or unit, and with plain signs.

    A cell in another currency keeps its symbol, and so does a unit that some cells lack (5k among
    plain numbers). Neither then reads as a number.
    """
    if not text.str.contains(r"[^0-9.,+-]|[0-9]-$").any():
        return text
    text = text.str.replace_many({"\N{MINUS SIGN}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'"})
    text = text.str.strip_prefix("'")  # An export puts it before a sign, lest that start a formula.
    if unit := _written_unit(text):
        is_currency = pl.Series([unit]).str.contains(_CURRENCY).item()
        before, after = ("()", " ?") if is_currency else ("([0-9])", "$")
        text = text.str.replace(f"{before} ?{pl.escape_regex(unit)}{after}", "${1}")
    return text.str.replace(_NEGATIVE, "-${1}${2}").str.replace(" ?%$", "e-2")


def shared_unit(text: pl.Series) -> str | None:
    """The currency or unit that `bare_numbers` takes off, in one spelling."""
    unit = _written_unit(text)
    return unit and _SYMBOLS.get(unit, unit.strip())


def _written_unit(text: pl.Series) -> str | None:
    prices = text.filter(text.str.contains(_CURRENCY)).head(_TELLING_PRICES)
    if len(prices):
        return str(prices.str.extract(_CURRENCY, 0).mode().sort()[0])
    figures = text.filter(text.str.contains("[0-9]"))
    unit = figures.head(1).str.extract(_UNIT).item() if len(figures) else None
    is_shared = unit and figures.str.contains(f"[0-9] ?{pl.escape_regex(unit)}$").all()
    return unit if is_shared else None


def is_quantity(text: pl.Series) -> pl.Series:
    """Whether each tidy lower-case cell is an amount of something, in whatever unit."""
    return text.str.contains(_QUANTITY) & ~text.str.contains(_LABEL)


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
