"""Deciding which columns to cluster, under which metric and on what scale, and saying so."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from medoidal.columns.cells import Sheet
from medoidal.columns.kinds import NO, YES, Verdict, judge
from medoidal.columns.recipe import NUMERIC, Column, Kind, Layout, Recipe, each
from medoidal.columns.scaling import learn_scaling, mean_gap
from medoidal.columns.text import counted, fold, listed
from medoidal.runtime.arrays import Floats

_KMER_METRIC = "kmer-jaccard"
_LONG_SEQUENCE = 500  # From about here, one edit distance takes microseconds.
_TEXT_METRICS = {"levenshtein", "damerau-levenshtein", "indel", "jaro-winkler", _KMER_METRIC}
_SET_METRICS = {"jaccard", "hamming", "dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule"}
# Under these a column's place and raw values matter, so nothing is scaled or left out as constant.
_RAW_METRICS = {"cosine", "correlation", "jensenshannon", "haversine", "dtw", "precomputed"}
_RAW_METRICS |= {"braycurtis", "canberra"}
_LATITUDE = re.compile(r"(^|[\W_])lat(itude)?($|[\W_])")
_LONGITUDE = re.compile(r"(^|[\W_])(lon|long|lng|longitude)($|[\W_])")
_EMBEDDING_COLUMNS = 32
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


@dataclass(frozen=True)
class Plan:
    """A recipe with its values on one table, and the decisions behind it."""

    recipe: Recipe
    metric: str
    metric_params: dict[str, Any]
    values: pl.DataFrame
    weights: Floats | None
    left_out: dict[str, str]
    bystanders: list[tuple[Column, pl.Series]]  # Not clustered, yet fit to describe the clusters.
    notes: list[str]


def make_plan(sheet: Sheet, wishes: Wishes) -> Plan:
    """Decide how to cluster a table."""
    weight_name, weights = _read_weights(sheet, wishes.weight)
    verdicts, left_out = _judge_all(sheet, wishes, weight_name)
    chosen = _choose(sheet, verdicts, wishes)
    names = {verdict.column.name for verdict in chosen}
    others = [verdict for verdict in verdicts if verdict.column.name not in names]
    left_out |= {verdict.column.name: verdict.objection or "not needed" for verdict in others}
    bystanders = [
        (_scaled(verdict.column, verdict.values, "auto"), verdict.values)
        for verdict in others
        if verdict.values is not None and not verdict.objection
    ]
    notes = _grouped((note, verdict.column.name) for verdict in chosen for note in verdict.notes)
    columns = [verdict.column for verdict in chosen]
    values = pl.DataFrame(
        [v.column.read(sheet[v.column.name]) if v.values is None else v.values for v in chosen]
    )

    metric = _choose_metric(columns, values, wishes, notes)
    if metric in _SET_METRICS:
        columns = list(map(_as_flag, columns))
    layout = _layout(columns, metric, wishes)
    scale = _choose_scale(sheet, columns, values, metric, wishes.scale, notes)
    columns = each(lambda column: _scaled(column, values[column.name], scale), columns)
    spelling = sheet.spelling
    recipe = Recipe(
        columns,
        layout,
        dtype=_narrowest_type(columns, values, scale) if metric != "haversine" else "float64",
        complete=metric in ("haversine", "precomputed"),
        named=sheet.table.named,
        missing=list(spelling.missing),
        not_missing=list(spelling.not_missing),
        keep_case=spelling.keep_case,
    )
    notes = [*_left_out_notes(left_out), *_reading_notes(columns), *notes]
    notes += _skew_notes(columns, values)
    params = {}
    if (
        layout == "frame"
        and wishes.scale == "auto"
        and (lighter := category_weights(columns, values))
    ):
        params["column_weights"] = lighter
        notes.append("Categories are weighted to count no more than numbers do (--scale).")
    return Plan(recipe, metric, params, values, weights, left_out, bystanders, notes)


def _read_weights(sheet: Sheet, wanted: str | None) -> tuple[str | None, Floats | None]:
    if wanted is None:
        return None, None
    names = sheet.table.resolve([wanted], "--weight")
    if len(names) != 1:
        raise ValueError("--weight takes one column.")
    cells = sheet[names[0]]
    weights, _ = cells.numbers()
    if (is_wrong := weights.is_null() | (weights < 0)).any():
        cells.refuse(is_wrong, "is no weight. Each row needs a number of 0 or more.")
    if not weights.sum():
        raise ValueError(f"Every weight in column {names[0]!r} is 0.")
    return names[0], weights.to_numpy()


def _judge_all(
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

    return each(judge_column, names), left_out


def _parse_order(sheet: Sheet, order: str) -> tuple[str, list[str]]:
    name, _, levels = order.partition("=")
    if "," not in levels:
        raise ValueError(
            "--ordered takes a column and its levels, such as size=small,medium,large."
        )
    return sheet.table.resolve([name], "--ordered")[0], [part.strip() for part in levels.split(",")]


def _choose(sheet: Sheet, verdicts: list[Verdict], wishes: Wishes) -> list[Verdict]:
    """The columns to cluster. Text, and a column of lists, is clustered on its own."""
    metric, is_listed = wishes.metric, bool(wishes.columns)
    excused = {"identifier", "free text", "lists"} if is_listed else set()
    if metric in _RAW_METRICS | _SET_METRICS or sheet.table.source == "array":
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
        is_for_lists = metric == "dtw" or metric in _SET_METRICS
        alone = (lists if is_for_lists else []) or of_kind(chosen, "vector", "text")
        chosen = _places(chosen) if metric == "haversine" else alone or chosen
        if metric in _TEXT_METRICS or not chosen:
            texts = [v for v in of_kind(verdicts, "text", "category") if _could_be_text(v)]
            chosen = alone or texts or of_kind(verdicts, "series", "set")
            chosen = chosen or (
                verdicts if len(verdicts) == 1 and not verdicts[0].objection else []
            )
    if not chosen:
        reasons = [f"{v.column.name} ({v.objection or v.column.kind})" for v in verdicts]
        detail = f", of {listed(reasons)}" if reasons else ""
        raise ValueError(f"No column is left to cluster{detail}. Name some with --columns.")

    is_text = metric in _TEXT_METRICS or (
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
    are_places = len(chosen) == 2 and _named_places([verdict.column for verdict in chosen])
    return _places(chosen) if metric == "haversine" or are_places else chosen


def _could_be_text(verdict: Verdict) -> bool:
    is_named_id = verdict.objection == "identifier" and fold(verdict.column.name).endswith("id")
    return verdict.objection in (None, "identifier", "free text") and not is_named_id


def _named_places(columns: list[Column]) -> list[Column] | None:
    """The latitude and the longitude, if just one column of numbers has each name."""
    latitudes, longitudes = (
        [c for c in columns if c.kind == "number" and pattern.search(fold(c.name))]
        for pattern in (_LATITUDE, _LONGITUDE)
    )
    return latitudes + longitudes if len(latitudes) == len(longitudes) == 1 else None


def _places(chosen: list[Verdict]) -> list[Verdict]:
    by_name = {verdict.column.name: verdict for verdict in chosen}
    numbers = [verdict.column for verdict in chosen if verdict.column.kind == "number"]
    places = _named_places(numbers) or numbers
    if len(places) != 2:
        raise ValueError("--metric haversine needs two columns: pass --columns LATITUDE,LONGITUDE.")
    return [by_name[column.name] for column in places]


def _choose_metric(
    columns: list[Column], values: pl.DataFrame, wishes: Wishes, notes: list[str]
) -> str:
    if wishes.metric != "auto":
        return wishes.metric
    kinds = {column.kind for column in columns}
    places = _named_places(columns) if len(columns) == 2 else None
    if wishes.needs_means:
        return "euclidean"
    if "text" in kinds:
        is_long = values.to_series().str.len_chars().drop_nulls().to_numpy().mean() > _LONG_SEQUENCE
        metric, reason = (_KMER_METRIC, "long text") if is_long else ("levenshtein", "text")
    elif kinds & {"series", "set"}:
        metric, reason = ("dtw", "series") if "series" in kinds else ("jaccard", "sets")
    elif places == columns and (values.to_series().abs() <= 90).all():
        metric, reason = "haversine", "places, in kilometres"
    elif "category" in kinds:
        metric, reason = "gower", "a table with categories"
    elif "vector" not in kinds and any(column.null_count() for column in values):
        metric, reason = "gower", "a table with missing values"
    else:
        return "euclidean"
    notes.append(f"The distance is {metric}, which suits {reason} (--metric).")
    return metric


def _as_flag(column: Column) -> Column:
    """A column of yes and no as 1 and 0, since only a shared yes makes sets alike."""
    if column.kind == "category" and set(map(fold, column.levels)) <= YES | NO:
        levels = sorted(column.levels, key=lambda level: fold(level) in YES)
        return replace(column, kind="ordered", levels=levels) if len(levels) == 2 else column
    return column


def _layout(columns: list[Column], metric: str, wishes: Wishes) -> Layout:
    first = columns[0]
    if first.kind in ("text", "series", "set"):
        suitable = {"text": _TEXT_METRICS | {"hamming"}, "series": {"dtw"}, "set": {"jaccard"}}
        if wishes.needs_means:
            raise ValueError(f"Column {first.name!r} has no mean. Use --method kmedoids.")
        if metric not in suitable[first.kind]:
            choices = ", ".join(sorted(suitable[first.kind]))
            raise ValueError(f"--metric {metric} does not suit {first.name!r}. Use: {choices}.")
        return "items"
    if metric in _TEXT_METRICS:
        raise ValueError(f"--metric {metric} is for text, and {first.name!r} holds none.")
    if metric in ("dtw", "precomputed", "jensenshannon"):
        for column in columns:
            if column.kind == "category":
                raise ValueError(f"--metric {metric} takes numbers only: --ignore {column.name}.")
    if first.kind == "vector":
        return "matrix"
    return "frame" if metric == "gower" else "series" if metric == "dtw" else "matrix"


def _choose_scale(
    sheet: Sheet,
    columns: list[Column],
    values: pl.DataFrame,
    metric: str,
    scale: str,
    notes: list[str],
) -> str:
    n_numeric = sum(column.kind in NUMERIC for column in columns)
    if columns[0].kind == "vector":
        if scale not in ("auto", "none"):
            raise ValueError(f"--scale does not apply to the lists in {columns[0].name!r}.")
        notes.append(f"{columns[0].name} holds vectors, which are clustered as they are.")
    if not n_numeric or (scale == "auto" and metric in _RAW_METRICS | _SET_METRICS):
        return "none"
    if scale != "auto":
        if metric in ("haversine", "precomputed") and scale != "none":
            raise ValueError(f"--scale {scale} would spoil the distances of --metric {metric}.")
        return scale
    if sheet.table.source == "array" or _share_a_unit(columns, values):
        if metric != "gower":
            notes.append("The columns seem to share one unit, so they are not scaled (--scale).")
        return "none"
    if metric != "gower":
        notes.append(f"Standardised {counted(n_numeric, 'column')} of numbers (--scale).")
    return scale


def _share_a_unit(columns: list[Column], values: pl.DataFrame) -> bool:
    """Embeddings and pixels come as many numbered columns with like ranges."""
    stems = {re.sub(r"\d+", "", fold(column.name)) for column in columns}
    if len(columns) < _EMBEDDING_COLUMNS or len(stems) > 1:
        return False
    if any(column.kind != "number" for column in columns):
        return False
    ranges = (values.max() - values.min()).to_numpy()
    return bool(ranges.max() <= 10 * np.median(ranges))


def _scaled(column: Column, values: pl.Series, scale: str) -> Column:
    if column.kind not in NUMERIC:
        return column
    numbers = column.scaled(values.drop_nulls(), filled=False)
    method = "standard" if scale == "auto" and column.kind != "number" else scale
    return replace(column, scaling=learn_scaling(numbers, method)) if len(numbers) else column


def category_weights(columns: list[Column], values: pl.DataFrame) -> dict[str, float]:
    """Gower weights with which categories set two rows no farther apart than numbers do.

    Unweighted, any two categories differ by as much as the two ends of a range, and the clusters
    are merely the combinations of the categories.
    """
    gaps, mismatches = [], {}
    for column, cells in zip(columns, values, strict=True):
        filled = cells.drop_nulls()
        if column.kind == "category":
            shares = np.sort(filled.unique_counts().to_numpy()) / len(filled)
            mismatches[column.name] = 1 - float(shares @ shares)
        else:
            gaps.append(mean_gap(column.scaled(filled, filled=False)))
    usual = float(np.mean(gaps)) if gaps else 1.0
    return {name: round(usual / own, 6) for name, own in mismatches.items() if own > usual > 0}


def _narrowest_type(columns: list[Column], values: pl.DataFrame, scale: str) -> str:
    """float32, which is twice as fast, unless its seven digits would blur the rows' differences."""
    names = [column.name for column in columns if column.kind in ("number", "date", "vector")]
    if scale != "none" or not names:
        return "float32"
    numbers = values.select(names)
    if columns[0].kind == "vector":
        numbers = numbers.to_series().head(10_000).explode().to_frame()
    size = max(np.abs(numbers.max().to_numpy()).max(), np.abs(numbers.min().to_numpy()).max())
    spread = np.nan_to_num(numbers.std().to_numpy()).max()
    return "float32" if 1e-9 < size < min(1e3 * spread, 1e12) else "float64"


def _grouped(remarks: Iterable[tuple[str, str]]) -> list[str]:
    """One note for each phrase, with the names of all its columns in place of {}."""
    names = defaultdict(list)
    for phrase, name in remarks:
        names[phrase].append(name)
    return [phrase.format(listed(names[phrase])) for phrase in names]


def _left_out_notes(left_out: dict[str, str]) -> list[str]:
    phrases = {
        "identifier": "Left out as identifiers: {} (--columns, --numeric or --categorical).",
        "free text": "Left out as free text: {} (--columns clusters one such column).",
        "constant": "Left out, with one value only: {}.",
        "empty": "Left out, with no values: {}.",
        "nested": "Left out, with nested values: {}.",
        "lists": "Left out as lists: {} (--columns clusters one such column).",
        "not needed": "Left out: {} (--columns).",
        "earlier result": "Left out as the results of an earlier run: {} (--columns).",
        "weight": "Rows are weighted by {}.",
    }
    return _grouped((phrases[why], name) for name, why in left_out.items() if why in phrases)


def _reading_notes(columns: list[Column]) -> list[str]:
    phrases = {
        ",": "Read with decimal commas: {} (--decimal).",
        "day-first": "Read with the day first: {} (--dates).",
        "month-first": "Read with the month first: {} (--dates).",
        "lower": "Compared without regard to letter case: {} (--keep-case).",
    }
    return _grouped((phrases[c.notation], c.name) for c in columns if c.notation in phrases)


def _skew_notes(columns: list[Column], values: pl.DataFrame) -> list[str]:
    notes = []
    if skewed := [column.name for column in columns if column.scaling.knee is not None]:
        notes.append(f"Skewed, so on a logarithmic scale: {listed(skewed)} (--scale).")
    capped = {
        column.name: column.scaling.count_capped(values[column.name].to_numpy())
        for column in columns
        if column.kind == "number"
    }
    if names := [name for name, count in capped.items() if count]:
        extremes = counted(sum(capped.values()), "extreme value")
        notes.append(f"Capped {extremes} in {listed(names)} (--scale).")
    return notes
