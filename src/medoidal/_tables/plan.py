"""Deciding under which metric and on what scale to cluster a table's columns."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from medoidal._distances.registry import METRICS, string_metric, table_traits
from medoidal._distances.traits import TEXT_COLUMNS
from medoidal._runtime.arrays import Floats, Mask
from medoidal._runtime.passes import run_pass
from medoidal._tables.choosing import choose_columns, named_places
from medoidal._tables.column_options import ColumnOptions
from medoidal._tables.column_stats import ColumnStats
from medoidal._tables.inference import NO, YES
from medoidal._tables.notes import grouped, left_out_notes, reading_notes, skew_notes
from medoidal._tables.parsing.cells import TableParser
from medoidal._tables.parsing.text import fold
from medoidal._tables.phrases import counted
from medoidal._tables.places import are_degrees, empty_meridian, globe_points, map_centre
from medoidal._tables.recipe import NUMERIC, Column, Layout, Recipe
from medoidal._tables.scaling import for_means, learn_scaling, mean_gap
from medoidal._tables.schema import Schema

_MOST_LEVELS = 100  # Each takes a column of the matrix, where Gower's distance needs one for all.
_MOST_FILLED = 0.1  # Of the numbers. With more missing, rows would gather at the medians.
_LONG_SEQUENCE = 500  # From about here, one edit distance takes microseconds.
_EMBEDDING_COLUMNS = 32  # Fewer numbered columns are as likely a form's questions.


@dataclass(frozen=True)
class TablePlan:
    """A recipe with its values on one table, and the decisions behind it."""

    recipe: Recipe
    metric: str
    metric_params: dict[str, Any]
    values: pl.DataFrame
    weight_name: str | None
    weights: Floats | None
    left_out: dict[str, str]
    supplementary: list[
        tuple[Column, pl.Series]
    ]  # Not clustered, yet fit to describe the clusters.
    notes: list[str]
    has_means: bool  # Whether the recipe gives rows for a method that averages them.

    def encoded(self, usable: Mask) -> tuple[Any, Floats | None]:
        """These rows as the estimator takes them, and their weights."""
        X = self.recipe.encode(self.values if usable.all() else self.values.filter(usable))
        return X, None if self.weights is None else self.weights[usable]


def make_plan(
    schema: Schema, column_options: ColumnOptions, stats: ColumnStats | None = None
) -> TablePlan:
    """Decide how to cluster a table. If it is a sample, `stats` is what all rows showed."""
    parser, weight_name, weights, guesses, left_out = schema
    stats = stats or ColumnStats(len(parser.table))
    asked_for = parser.table.resolve(column_options.numeric, "--numeric")
    guesses = [stats.amended(v, is_asked_for=v.column.name in asked_for) for v in guesses]
    chosen = choose_columns(parser, guesses, column_options)
    names = {guess.column.name for guess in chosen}
    others = [guess for guess in guesses if guess.column.name not in names]
    left_out = left_out | {v.column.name: v.objection or "not needed" for v in others}
    supplementary = [
        (_scaled(guess.column, guess.values, "auto", stats), guess.values)
        for guess in others
        if guess.values is not None and guess.objection in (None, "described")
    ]
    notes = grouped((note, guess.column.name) for guess in chosen for note in guess.notes)
    columns = [guess.column for guess in chosen]
    values = pl.DataFrame(
        [v.column.read(parser[v.column.name]) if v.values is None else v.values for v in chosen]
    )

    is_kmeans = column_options.prefers_means and _suits_means(columns, values)
    has_means = is_kmeans or column_options.needs_means
    column_options = replace(column_options, needs_means=has_means)
    metric = _choose_metric(columns, values, column_options, notes)
    column_scale = table_traits(metric).column_scale
    if column_scale == "flags":
        columns = list(map(_as_flag, columns))
    layout = _layout(columns, metric, column_options)
    scale = _choose_scale(parser, columns, values, metric, column_options.scale, notes)
    places = named_places(columns)
    if places and scale == "auto" and are_degrees(values[[place.name for place in places]]):
        seams = {places[1].name: empty_meridian(values[places[1].name].drop_nulls().to_numpy())}
    else:
        seams = {}
    columns = run_pass(
        lambda c: _scaled(c, values[c.name], scale, stats, seams.get(c.name)), columns
    )
    if has_means and scale == "auto":
        columns = run_pass(lambda c: _scaled_for_means(c, values[c.name]), columns)
    parse_options = parser.parse_options
    recipe = Recipe(
        columns,
        layout,
        dtype=_narrowest_type(columns, values, scale) if metric != "haversine" else "float64",
        complete=column_scale == "fixed",
        named=parser.table.named,
        missing=list(parse_options.missing),
        not_missing=list(parse_options.not_missing),
        keep_case=parse_options.keep_case,
        skips_gaps=is_kmeans and columns[0].kind != "vector",
        on_globe=metric == "haversine" and column_options.needs_means,
    )
    if recipe.on_globe:
        metric = "euclidean"
        if column_options.fits_densities and len(whole := values.drop_nulls()):
            recipe = replace(recipe, map_centre=map_centre(globe_points(whole)))
        where = "an equal-area map" if recipe.map_centre else "the globe"
        notes.append(f"Places are points on {where}, and distances are kilometres (--metric).")
    notes = [*left_out_notes(left_out), *reading_notes(columns), *notes]
    notes += skew_notes(columns, values, is_sample=stats.n_rows > len(values))
    params = {}
    if layout == "frame" and column_options.scale == "auto":
        if lighter := _category_weights(columns, values):
            notes.append("Categories are weighted to count no more than numbers do (--scale).")
        if column_weights := lighter | _range_weights(columns, values):
            params["column_weights"] = column_weights
    return TablePlan(
        recipe,
        metric,
        params,
        values,
        weight_name,
        weights,
        left_out,
        supplementary,
        notes,
        has_means,
    )


def _suits_means(columns: list[Column], values: pl.DataFrame) -> bool:
    """Whether the columns are numbers and categories that one full, narrow matrix can stand for.

    On those, k-means finds known classes better than one medoid for each cluster does.
    """
    numeric = [column.name for column in columns if column.kind in NUMERIC]
    n_missing = sum(values[name].null_count() for name in numeric)
    return (
        all(column.kind in (*NUMERIC, "category", "vector") for column in columns)
        and not (named_places(columns) == columns and are_degrees(values))
        and all(len(column.levels) <= _MOST_LEVELS for column in columns)
        and n_missing <= _MOST_FILLED * len(numeric) * len(values)
    )


def _choose_metric(
    columns: list[Column], values: pl.DataFrame, column_options: ColumnOptions, notes: list[str]
) -> str:
    if column_options.metric != "auto":
        return column_options.metric
    kinds = {column.kind for column in columns}
    if "sentences" in kinds:
        notes.append("Sentences are compared by their words, weighted by TF-IDF (--metric).")
        return "cosine"
    are_places = named_places(columns) == columns and are_degrees(values)
    if column_options.needs_means:
        return "haversine" if are_places and column_options.scale == "auto" else "euclidean"
    if "text" in kinds:
        is_long = values.to_series().str.len_chars().drop_nulls().to_numpy().mean() > _LONG_SEQUENCE
        has_params = bool(column_options.metric_param)
        metric = string_metric(values.to_series(), has_params, column_options.radius)
        reason = "text" if metric == "levenshtein" else "names"
        metric, reason = ("kmer-jaccard", "long text") if is_long else (metric, reason)
    elif kinds & {"series", "set"}:
        metric, reason = ("dtw", "series") if "series" in kinds else ("jaccard", "sets")
    elif are_places:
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


def _layout(columns: list[Column], metric: str, column_options: ColumnOptions) -> Layout:
    first, kinds = columns[0], {column.kind for column in columns}
    taken = table_traits(metric).column_kinds
    if first.kind == "sentences":
        return "words"
    if first.kind in ("text", "series", "set"):
        if column_options.needs_means:
            raise ValueError(f"Column {first.name!r} has no mean. Use --method kmedoids.")
        if first.kind not in taken:
            suitable = [name for name in METRICS if first.kind in table_traits(name).column_kinds]
            choices = ", ".join(sorted(suitable))
            raise ValueError(f"--metric {metric} does not suit {first.name!r}. Use: {choices}.")
        return "items"
    if taken == TEXT_COLUMNS:
        raise ValueError(f"--metric {metric} is for text, and {first.name!r} holds none.")
    if "category" not in taken:
        for column in columns:
            if column.kind == "category" or (column.kind == "date" and "number" in kinds):
                raise ValueError(f"--metric {metric} takes numbers only: --ignore {column.name}.")
    if first.kind == "vector":
        return "matrix"
    return "frame" if metric == "gower" else "series" if "series" in taken else "matrix"


def _choose_scale(
    parser: TableParser,
    columns: list[Column],
    values: pl.DataFrame,
    metric: str,
    scale: str,
    notes: list[str],
) -> str:
    column_scale = table_traits(metric).column_scale
    n_numeric = sum(column.kind in NUMERIC for column in columns)
    if columns[0].kind == "vector":
        if scale not in ("auto", "none"):
            raise ValueError(f"--scale does not apply to the lists in {columns[0].name!r}.")
        notes.append(f"{columns[0].name} holds vectors, which are clustered as they are.")
    if not n_numeric or (scale == "auto" and column_scale != "scaled"):
        return "none"
    if scale != "auto":
        if column_scale == "fixed" and scale != "none":
            raise ValueError(f"--scale {scale} would spoil the distances of --metric {metric}.")
        return scale
    if parser.table.source == "array" or _share_a_unit(columns, values):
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


def _scaled(
    column: Column, values: pl.Series, scale: str, stats: ColumnStats, seam: float | None = None
) -> Column:
    if column.kind not in NUMERIC:
        return column
    numbers = column.scaled(values.drop_nulls(), filled=False)
    if not len(numbers):
        return column
    method = "standard" if scale == "auto" and column.kind != "number" else scale
    if scale == "auto" and column.kind == "date":  # Such as 9999-12-31, for "no end".
        fenced = learn_scaling(numbers, "fenced")
        if fenced.knots:
            return replace(column, scaling=fenced)
    scaling = learn_scaling(numbers, method, seam)
    # Nothing draws these values in, so a few rows that a sample lacks can decide their spread.
    if method == "standard" and (sums := stats.sums.get(column.name)):
        count, mean, scatter = sums.moments
        spread = float(np.sqrt(scatter.item() / count))
        scaling = replace(scaling, centre=mean.item(), spread=spread or 1.0)
    return replace(column, scaling=scaling)


def _scaled_for_means(column: Column, values: pl.Series) -> Column:
    if column.kind != "number" or values.null_count() == len(values):
        return column
    return replace(column, scaling=for_means(column.scaling, values.drop_nulls().to_numpy()))


def _category_weights(columns: list[Column], values: pl.DataFrame) -> dict[str, float]:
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
            gaps.append(mean_gap(column.capped.scaled(filled, filled=False)))
    usual = float(np.mean(gaps)) if gaps else 1.0
    return {name: round(usual / own, 6) for name, own in mismatches.items() if own > usual > 0}


def _range_weights(columns: list[Column], values: pl.DataFrame) -> dict[str, float]:
    """Gower weights that make up for far values, which widen the range that Gower divides by."""
    weights = {}
    for column, cells in zip(columns, values, strict=True):
        if column.scaling.knots:
            filled = cells.drop_nulls().to_numpy()
            whole, capped = (np.ptp(c.scaling.apply(filled)) for c in (column, column.capped))
            weights[column.name] = round(float(whole / capped), 6)
    return weights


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
