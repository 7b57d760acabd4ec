"""Choosing the columns to cluster, from the options and the verdict on each column."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from medoidal.columns.cells import Sheet
from medoidal.columns.kinds import Verdict, judge
from medoidal.columns.recipe import Column, Kind
from medoidal.columns.table import Table
from medoidal.columns.text import fold, listed
from medoidal.runtime.arrays import Floats
from medoidal.runtime.passes import run_pass

KMER_METRIC = "kmer-jaccard"
TEXT_METRICS = {"levenshtein", "damerau-levenshtein", "indel", "jaro-winkler", KMER_METRIC}
SET_METRICS = {"jaccard", "hamming", "dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule"}
# Under these a column's place and raw values matter, so nothing is scaled or left out as constant.
RAW_METRICS = {"cosine", "correlation", "jensenshannon", "haversine", "dtw", "precomputed"}
RAW_METRICS |= {"braycurtis", "canberra"}
_LATITUDE = re.compile(r"(^|[\W_])lat(itude)?($|[\W_])")
_LONGITUDE = re.compile(r"(^|[\W_])(lon|long|lng|longitude)($|[\W_])")
_OWN_OUTPUT = re.compile(r"(cluster|distance|is_medoid|membership)(_\d+)?")


@dataclass(frozen=True)
class Wishes:
    """The options that override the decisions."""

    columns: Sequence[str] = ()
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    ordered: Sequence[str] = ()
    weight: str | None = None
    scale: str = "auto"
    metric: str = "auto"
    needs_means: bool = False  # Whether the method averages rows, so that all must be numbers.


class Judged(NamedTuple):
    """A table with its weights, the verdicts on its columns, and why others have none."""

    sheet: Sheet
    weight_name: str | None
    weights: Floats | None
    verdicts: list[Verdict]
    left_out: dict[str, str]


def weight_column(table: Table, wanted: str) -> str:
    """The column that `--weight` names."""
    names = table.resolve([wanted], "--weight")
    if len(names) != 1:
        raise ValueError("--weight takes one column.")
    return names[0]


def judge_table(sheet: Sheet, wishes: Wishes) -> Judged:
    """Read all columns. Neither the metric nor the method bears on this."""
    weight_name, weights = _read_weights(sheet, wishes.weight)
    return Judged(sheet, weight_name, weights, *judge_all(sheet, wishes, weight_name))


def _read_weights(sheet: Sheet, wanted: str | None) -> tuple[str | None, Floats | None]:
    """The name and the values of the column of weights, if one is wanted."""
    if wanted is None:
        return None, None
    cells = sheet[weight_column(sheet.table, wanted)]
    weights, _ = cells.numbers()
    if (is_wrong := weights.is_null() | (weights < 0)).any():
        cells.refuse(is_wrong, "is no weight. Each row needs a number of 0 or more.")
    if not weights.sum():
        raise ValueError(f"Every weight in column {cells.name!r} is 0.")
    return cells.name, weights.to_numpy()


def judge_all(
    sheet: Sheet, wishes: Wishes, weight_name: str | None
) -> tuple[list[Verdict], dict[str, str]]:
    """A verdict on each column that the options allow, and why the others are left out."""
    table = sheet.table
    kinds: dict[str, Kind] = dict.fromkeys(table.resolve(wishes.numeric, "--numeric"), "number")
    kinds |= dict.fromkeys(table.resolve(wishes.categorical, "--categorical"), "category")
    orders = dict(_parse_order(sheet, order) for order in wishes.ordered)
    wanted = table.resolve(wishes.columns, "--columns")
    left_out = dict.fromkeys(table.resolve(wishes.ignore, "--ignore"), "ignored")
    if weight_name and weight_name not in wanted:
        left_out[weight_name] = "weight"
    positions = {name: position for position, name in enumerate(table.cells.columns)}
    if not wanted and {"cluster", "distance", "is_medoid"} <= positions.keys():
        left_out |= dict.fromkeys(filter(_OWN_OUTPUT.fullmatch, positions), "earlier result")
    names = [name for name in wanted or positions if name not in left_out]

    def judge_column(name: str) -> Verdict:
        if name in orders:
            return Verdict(Column(name, "ordered", positions[name], levels=orders[name]))
        if table.source in ("lines", "sequences") and name == table.cells.columns[-1]:
            return Verdict(Column(name, "text", positions[name]))
        kind = kinds.get(name, "number" if table.source == "array" else None)
        return judge(sheet[name], positions[name], kind, wanted=bool(wanted))

    return run_pass(judge_column, names), left_out


def _parse_order(sheet: Sheet, order: str) -> tuple[str, list[str]]:
    name, _, levels = order.partition("=")
    if "," not in levels:
        raise ValueError(
            "--ordered takes a column and its levels, such as size=small,medium,large."
        )
    return sheet.table.resolve([name], "--ordered")[0], [part.strip() for part in levels.split(",")]


def choose_columns(sheet: Sheet, verdicts: list[Verdict], wishes: Wishes) -> list[Verdict]:
    """The columns to cluster. Text, and a column of lists, is clustered on its own."""
    metric, is_listed = wishes.metric, bool(wishes.columns)
    excused = {"identifier", "free text", "lists"} if is_listed else set()
    if metric in RAW_METRICS | SET_METRICS or sheet.table.source == "array":
        excused |= {"constant"}
    chosen = [
        verdict
        for verdict in verdicts
        if verdict.objection is None
        or (verdict.objection in excused and (is_listed or verdict.column.kind == "number"))
    ]

    def of_kind(among: list[Verdict], *kinds: Kind) -> list[Verdict]:
        return [verdict for verdict in among if verdict.column.kind in kinds]

    if not is_listed:
        lists = of_kind(verdicts, "series" if metric == "dtw" else "set")
        is_for_lists = metric == "dtw" or metric in SET_METRICS
        alone = (lists if is_for_lists else []) or of_kind(chosen, "vector", "text")
        chosen = _places(chosen) if metric == "haversine" else alone or chosen
        if metric in TEXT_METRICS or not chosen:
            texts = [v for v in of_kind(verdicts, "text", "category") if _could_be_text(v)]
            chosen = alone or texts or of_kind(verdicts, "series", "set")
            chosen = chosen or (
                verdicts if len(verdicts) == 1 and not verdicts[0].objection else []
            )
    if not chosen:
        reasons = [f"{v.column.name} ({v.objection or v.column.kind})" for v in verdicts]
        detail = f", of {listed(reasons)}" if reasons else ""
        raise ValueError(f"No column is left to cluster{detail}. Name some with --columns.")

    is_text = metric in TEXT_METRICS or (
        len(chosen) == 1
        and chosen[0].column.kind in ("text", "category")
        and not wishes.categorical
        and metric != "gower"
    )
    if len(chosen) > 1 and (is_text or of_kind(chosen, "text", "vector", "series", "set")):
        alone = chosen if is_text else of_kind(chosen, "text", "vector", "series", "set")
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
    if metric == "dtw" and first.kind == "vector":
        return [Verdict(replace(first, kind="series"))]
    are_places = len(chosen) == 2 and named_places([verdict.column for verdict in chosen])
    return _places(chosen) if metric == "haversine" or are_places else chosen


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
