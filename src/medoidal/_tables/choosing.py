"""Choosing the columns to cluster, from the options and the verdict on each column."""

import re
from dataclasses import replace

from medoidal._distances.registry import table_traits
from medoidal._distances.traits import TEXT_COLUMNS, ColumnKind
from medoidal._tables.kinds import Verdict, are_whole
from medoidal._tables.parsing.cells import Sheet
from medoidal._tables.parsing.text import fold
from medoidal._tables.phrases import listed
from medoidal._tables.recipe import Column
from medoidal._tables.wishes import Wishes

_CALENDAR = {"year", "quarter", "month", "week", "weekday", "day", "date", "time", "timestamp"}
_LEAST_STEPS = 5  # Fewer numbered columns show no pattern.
_LATITUDE = re.compile(r"(^|[\W_])lat(itude)?($|[\W_])")
_LONGITUDE = re.compile(r"(^|[\W_])(lon|long|lng|longitude)($|[\W_])")


def choose_columns(sheet: Sheet, verdicts: list[Verdict], wishes: Wishes) -> list[Verdict]:
    """The columns to cluster. Text, and a column of lists, is clustered on its own."""
    metric, is_listed = wishes.metric, bool(wishes.columns)
    kinds, scale = table_traits(metric)
    excused = {"identifier", "free text", "lists"} if is_listed else set()
    if scale != "scaled" or sheet.table.source == "array":
        excused |= {"constant"}  # Unscaled, a column's place and its raw values matter.
    chosen = [
        verdict
        for verdict in verdicts
        if verdict.objection is None
        or (verdict.objection in excused and (is_listed or verdict.column.kind == "number"))
    ]

    if not is_listed:
        if scale != "scaled" and "text" not in kinds:
            chosen = _without_row_names(chosen, metric, sheet.table.named)
        lists = _of_kind(verdicts, "series" if "series" in kinds else "set")
        is_for_lists = "series" in kinds or scale == "flags"
        alone = (lists if is_for_lists else []) or _of_kind(chosen, "vector", "text")
        chosen = _places(chosen) if metric == "haversine" else alone or chosen
        if kinds == TEXT_COLUMNS or not chosen:
            texts = [v for v in _of_kind(verdicts, "text", "category") if _could_be_text(v)]
            chosen = alone or texts or _of_kind(verdicts, "series", "set")
            chosen = chosen or (
                verdicts if len(verdicts) == 1 and not verdicts[0].objection else []
            )
    if not chosen:
        reasons = [f"{v.column.name} ({v.objection or v.column.kind})" for v in verdicts]
        detail = f", of {listed(reasons)}" if reasons else ""
        raise ValueError(f"No column is left to cluster{detail}. Name some with --columns.")

    is_text = kinds == TEXT_COLUMNS or (
        len(chosen) == 1
        and chosen[0].column.kind in ("text", "category")
        and not wishes.categorical
        and metric != "gower"
    )
    if len(chosen) > 1 and (is_text or _of_kind(chosen, "text", "vector", "series", "set")):
        alone = chosen if is_text else _of_kind(chosen, "text", "vector", "series", "set")
        raise ValueError(
            f"Text and lists are clustered one column at a time: name one of "
            f"{listed([v.column.name for v in alone])} with --columns. To count text as "
            "categories beside other columns, pass --categorical."
        )
    first = chosen[0].column
    if is_text and first.kind not in ("vector", "series", "set"):
        case = "upper" if sheet.table.source == "sequences" else "lower"
        notation = None if sheet.spelling.keep_case else case
        return [Verdict(Column(first.name, "text", first.position, notation))]
    if "series" in kinds and first.kind == "vector":
        return [Verdict(replace(first, kind="series"))]
    are_places = len(chosen) == 2 and named_places([verdict.column for verdict in chosen])
    return _places(chosen) if metric == "haversine" or are_places else chosen


def _of_kind(verdicts: list[Verdict], *kinds: ColumnKind) -> list[Verdict]:
    return [verdict for verdict in verdicts if verdict.column.kind in kinds]


def _without_row_names(chosen: list[Verdict], metric: str, named: bool) -> list[Verdict]:
    """Unscaled, a date or a year would outweigh the measurements that it only names."""
    numbers = [verdict.column.name for verdict in chosen if verdict.column.kind == "number"]
    names = {verdict.column.name for verdict in chosen if verdict.column.kind == "date"}
    if metric != "precomputed":
        names |= {name for name in numbers if fold(name) in _CALENDAR}
    if "series" in table_traits(metric).column_kinds:
        names |= _odd_ends([verdict for verdict in chosen if verdict.column.name in numbers], named)
    if names.issuperset(numbers):
        return chosen
    return [verdict for verdict in chosen if verdict.column.name not in names]


def _odd_ends(numbers: list[Verdict], named: bool) -> set[str]:
    """The columns around a series that lack its steps' numbered names, or their fractions."""
    names = [verdict.column.name for verdict in numbers]
    are_numbered = [named and any(map(str.isdigit, name)) for name in names]
    # A constant may be the value from which every series starts.
    are_fine = [
        is_numbered or v.values is None or bool(v.objection) or not are_whole(v.values)
        for is_numbered, v in zip(are_numbered, numbers, strict=True)
    ]
    odd: set[str] = set()
    for are_steps, least in ((are_numbered, 0.8 * len(names)), (are_fine, len(names) - 1)):
        steps = [position for position, is_step in enumerate(are_steps) if is_step]
        if len(steps) >= max(_LEAST_STEPS, least):
            odd |= {*names[: steps[0]], *names[steps[-1] + 1 :]}
    return odd


def _could_be_text(verdict: Verdict) -> bool:
    is_named_id = verdict.objection == "identifier" and fold(verdict.column.name).endswith("id")
    return verdict.objection in (None, "identifier", "free text") and not is_named_id


def named_places(columns: list[Column]) -> list[Column] | None:
    """The latitude and the longitude, if just one column of numbers has each name."""
    latitudes, longitudes = (
        [c for c in columns if c.kind == "number" and pattern.search(fold(c.name))]
        for pattern in (_LATITUDE, _LONGITUDE)
    )
    return latitudes + longitudes if len(latitudes) == len(longitudes) == 1 else None


def _places(chosen: list[Verdict]) -> list[Verdict]:
    by_name = {verdict.column.name: verdict for verdict in chosen}
    numbers = [verdict.column for verdict in chosen if verdict.column.kind == "number"]
    places = named_places(numbers) or numbers
    if len(places) != 2:
        raise ValueError("--metric haversine needs two columns: pass --columns LATITUDE,LONGITUDE.")
    return [by_name[column.name] for column in places]
