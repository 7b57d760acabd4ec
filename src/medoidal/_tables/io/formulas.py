"""Keeping a spreadsheet from running the text of a CSV file as formulas.

A spreadsheet splits lines at its own separator, which need not be the file's. It then honours no
quotes, as they are not where it expects them. So any part of a cell can become a cell.
"""

import numpy as np
import polars as pl

_SEPARATORS = ",;\t|\r\n"
_BLANK = r"\s\x00\x{FEFF}"
_SIGN = r"[=+@\-\x{FF1D}\x{FF0B}\x{FF20}\x{FF0D}]"  # In East Asia, the full-width forms too.
_NUMBER = r"[+-]\p{Sc}?[.,]?[0-9][0-9.,'\s]*(?:[eE][+-]?[0-9]+)?\s*[%\p{Sc}]?"
_HARMLESS = rf"(?:{_NUMBER}|[+-]+)"


def guarded(text: pl.Series, separator: str) -> tuple[pl.Series, int]:
    """The cells with an apostrophe before each formula, and how many cells that changed."""
    others = _SEPARATORS.replace(separator, "")
    split = rf'[{others}][{_BLANK}"]*'
    # Setting the numbers aside is much quicker than matching them.
    rows = np.flatnonzero(~np.isfinite(text.cast(pl.Float64, strict=False).to_numpy()))
    cells = text if len(rows) == len(text) else text.gather(rows)
    has_sign = cells.str.contains(rf"(?:^[{_BLANK}]*|{split}){_SIGN}").fill_null(False)
    if not has_sign.any():
        return text, 0
    rows, cells = rows[has_sign.to_numpy()], cells.filter(has_sign)

    part = pl.element()
    parts = cells.str.extract_all(f"[{others}][^{others}]*|[^{others}]+").list.eval(
        pl.when(part.str.contains(rf'^{split}{_HARMLESS}[\s"\])}}]*$'))
        .then(part)
        .otherwise(part.str.replace(f"^({split})({_SIGN})", "${1}'${2}"))
    )
    safe = parts.list.join("")
    is_formula = cells.str.contains(f"^[{_BLANK}]*{_SIGN}")
    is_formula &= ~cells.str.contains(rf"^\s*{_HARMLESS}\s*$")
    safe = ("'" + safe).zip_with(is_formula, safe)
    n_changed = int((safe != cells).sum())
    return text.clone().scatter(rows, safe) if n_changed else text, n_changed
