"""What the summary says about the decisions on columns, and about the rows' gaps."""

from collections import defaultdict
from collections.abc import Iterable

import polars as pl

from medoidal._tables.gaps import Gaps
from medoidal._tables.phrases import counted, listed
from medoidal._tables.recipe import Column, Recipe


def grouped(phrases: Iterable[tuple[str, str]]) -> list[str]:
    """One note for each phrase, with the names of all its columns in place of {}."""
    names = defaultdict(list)
    for phrase, name in phrases:
        names[phrase].append(name)
    return [phrase.format(listed(names[phrase])) for phrase in names]


def left_out_notes(left_out: dict[str, str]) -> list[str]:
    """Which columns are not clustered, by reason."""
    phrases = {
        "identifier": "Left out as identifiers: {} (--columns, --numeric or --categorical).",
        "free text": "Left out as free text: {} (--columns clusters one such column).",
        "constant": "Left out, with one value only: {}.",
        "empty": "Left out, with no values: {}.",
        "nested": "Left out, with nested values: {}.",
        "lists": "Left out as lists: {} (--columns clusters one such column).",
        "not needed": "Left out: {} (--columns).",
        "earlier result": "Left out as the results of an earlier run: {} (--columns).",
        "described": "Described, and not clustered: {}.",
        "weight": "Rows are weighted by {}.",
    }
    return grouped((phrases[why], name) for name, why in left_out.items() if why in phrases)


def reading_notes(columns: list[Column]) -> list[str]:
    """Which columns were read in a way that may surprise."""
    phrases = {
        ",": "Read with decimal commas: {} (--decimal).",
        "day-first": "Read with the day first: {} (--dates).",
        "month-first": "Read with the month first: {} (--dates).",
        "lower": "Compared without regard to letter case: {} (--keep-case).",
        "m:ss": "Read in minutes, with 25:12 as minutes and seconds: {}.",
        "s.ff": "Read in seconds, with 1:02.5 as minutes and seconds: {}.",
    }
    ways = [(way, column.name) for column in columns for way in (column.notation, column.unit)]
    return grouped((phrases[way], name) for way, name in ways if way in phrases)


def skew_notes(columns: list[Column], values: pl.DataFrame, is_sample: bool) -> list[str]:
    """Which columns were put on a logarithmic scale, or changed otherwise."""
    notes = []
    if skewed := [column.name for column in columns if column.scaling.knee is not None]:
        notes.append(f"Skewed, so on a logarithmic scale: {listed(skewed)} (--scale).")
    far = {
        column.name: column.scaling.count_far(values[column.name].to_numpy())
        for column in columns
        if column.kind in ("number", "date")
    }
    if names := [name for name, count in far.items() if count]:
        extremes = "extreme values" if is_sample else counted(sum(far.values()), "extreme value")
        notes.append(f"Drew {extremes} nearer to the others in {listed(names)} (--scale).")
    if turned := [column.name for column in columns if column.scaling.seam is not None]:
        notes.append(f"Joined the two ends of the longitudes in {listed(turned)} (--scale).")
    return notes


def gap_notes(recipe: Recipe, gaps: Gaps) -> list[str]:
    """What became of the missing values."""
    notes = []
    if count := gaps["unusable"]:
        notes.append(f"Left {counted(count, 'row')} without a cluster, for lack of values.")
    if count := gaps["beyond"]:
        notes.append(f"Left {counted(count, 'row')} without a cluster, beyond the radius.")
    if count := gaps["missing"]:
        fate = "Filled {} with medians" if recipe.layout == "matrix" else "Distances skip {}"
        fate += ", and placed their rows by the other cells" * recipe.skips_gaps
        notes.append(fate.format(counted(count, "missing value")) + " (--not-missing).")
    return notes


def new_category_notes(recipe: Recipe, gaps: Gaps) -> list[str]:
    """Which columns hold categories that the model has not seen."""
    return [
        f"{column.name} has a new category in {counted(count, 'row')}."
        for column in recipe.columns
        if (count := gaps["new", column.name])
    ]
