"""Times and durations, such as 9:30, 1:00:11 and 1:02.50, in one unit for their column.

Two fields may be hours and minutes, or minutes and seconds. A column's form is what its cells show
of that, and it fixes the unit of the values.
"""

import polars as pl

CLOCK = (
    r"^'?(?P<sign>[-\x{2212}])?(?:(?P<days>[0-9]+) days?,? )?"
    r"(?P<first>[0-9]+):(?P<second>[0-5][0-9])(?::(?P<third>[0-5][0-9]))?"
    r"(?:[.,](?P<fraction>[0-9]+))?(?: ?(?P<half>[ap])\.?m\.?)?$"
)
UNSETTLED = "x:yy"  # Two fields throughout. The values are in the unit of the first.
# The seconds in one unit of a form's values, and in the first of two fields if the form tells.
FORMS = {
    "h:mm": (3600, 3600),
    "h:mm:ss": (3600, None),
    "m:ss": (60, 60),
    "s.ff": (1, 60),
    UNSETTLED: (None, None),
}
_FEW_HOURS = 3  # Times of day would not have seconds in the small hours alone.


def zeroed_clocks(words: pl.Series) -> pl.Series:
    """The cells with 0 for each time, which then passes for a number and shows no decimal mark."""
    return words.str.replace(CLOCK, "0") if words.str.contains(":", literal=True).any() else words


class Clocks:
    """The cells of a tidy lower-case column that are written with colons."""

    def __init__(self, words: pl.Series) -> None:
        parts = words.str.extract_groups(CLOCK).struct.unnest()

        def number(name: str) -> pl.Series:
            return parts[name].cast(pl.Float64).fill_null(0)

        half, first = parts["half"], parts["first"].cast(pl.Float64)
        first = (first % 12 + 12 * (half == "p").cast(pl.Float64)).fill_null(first) + 24 * number(
            "days"
        )
        fraction = ("0." + parts["fraction"]).cast(pl.Float64).fill_null(0)
        has_hours = parts["third"].is_not_null() | half.is_not_null() | parts["days"].is_not_null()

        self.is_clock = first.is_not_null()
        self.is_short = self.is_clock & ~has_hours
        self.is_bare = ~self.is_clock & words.str.contains("[1-9]").fill_null(False)
        self._has_fractions = parts["fraction"].filter(self.is_short).count() > 0
        self._first, self._seconds = first, number("third") + fraction
        self._sixtieths = number("second") + fraction.zip_with(self.is_short, self._seconds / 60)
        self._signs = 1 - 2 * parts["sign"].is_not_null().cast(pl.Float64)

    @property
    def form(self) -> str | None:
        """What the cells show, unless they can be read in two ways."""
        if self._has_fractions:
            return "s.ff"
        if self.is_bare.any():
            return None
        leads = self._first.filter(self.is_short).to_numpy()
        hours = self._first.filter(self.is_clock & ~self.is_short).to_numpy()
        if not len(hours):
            return UNSETTLED
        if len(leads) and any(hours.max() <= most < leads.max() for most in (_FEW_HOURS, 23)):
            return "m:ss"
        if not self._seconds.sum():
            return "h:mm"
        return None if len(leads) else "h:mm:ss"

    def settled_form(self, known: str | None) -> str | None:
        """The form by which to read the cells, given that of the column's earlier rows, if any."""
        own = self.form
        if self.is_bare.any():
            return "s.ff" if "s.ff" in (own, known) else None
        for form in (own, known) if own in ("m:ss", "s.ff") else (known, own):
            if form and FORMS[form][1]:
                return form
        return own if known in (None, own) else None

    def values(self, bare: pl.Series, form: str, known: str | None = None) -> pl.Series:
        """The cells, read by `form`, in the unit of the `known` form or else of that one.

        `bare` has the numbers in the cells that are no times.
        """
        short = FORMS[form][1] or 3600
        own_unit = FORMS[form][0] or short
        unit = (FORMS[known][0] or short) if known else own_unit
        leads = (3600 + self.is_short.cast(pl.Float64) * (short - 3600)) / unit
        values = self._signs * (self._first + self._sixtieths / 60) * leads
        return values.fill_null(bare * (own_unit / unit)).alias(bare.name)
