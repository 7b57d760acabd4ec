"""Telling when a table's columns are the steps of a series."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from medoidal._runtime.arrays import Floats
from medoidal._tables.parsing.dates import is_date
from medoidal._tables.parsing.text import fold

_LEAST_STEPS = 7  # A week. Fewer columns read well enough as numbers.
_TIME_NAME = re.compile(
    r"\d\d?:\d\d(:\d\d)?( ?[ap]m)?|(\D*[\W_]|x)?(19|20)\d\d([\W_]?[qmw]\d\d?)?"
    r"|(t|h|hour|day|week|month|year)[\W_]?\d+"
    r"|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)"
    r"(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember|day|sday|nesday|rsday|urday)?([\W_]\d+)?"
)
_SMOOTH = 0.95  # The usual correlation of one step with the next. Pixels stay below it.
_SAMPLE_ROWS = 1_000


def timed_names(names: Sequence[str]) -> list[str]:
    """The names that are times, dates, months or years, if they are most of all."""
    folded = pl.Series(list(map(fold, names)), dtype=pl.String)
    is_timed = folded.str.contains(f"^(?:{_TIME_NAME.pattern})$") | is_date(folded)
    timed = [name for name, is_so in zip(names, is_timed, strict=True) if is_so]
    return timed if len(timed) >= max(_LEAST_STEPS, 0.8 * len(names)) else []


def smooth_steps(rows: Floats) -> range:
    """The columns that change little from one to the next, as a curve does, if most are so."""
    rows = rows[:: len(rows) // _SAMPLE_ROWS + 1]
    rows = rows[~np.isnan(rows).any(axis=1)]
    if rows.shape[1] < 2 * _LEAST_STEPS or len(rows) < 5:
        return range(0)
    scores = (rows - rows.mean(axis=0)) / np.maximum(rows.std(axis=0), 1e-300)
    correlations = (scores[:, 1:] * scores[:, :-1]).mean(axis=0)
    if np.median(correlations) < _SMOOTH:
        return range(0)
    linked = np.flatnonzero(correlations > 0.5)  # A class or a year may stand at either end.
    return range(linked[0], linked[-1] + 2)
