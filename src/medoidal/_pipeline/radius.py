"""What a radius means on a table, which radius to try, and which spelling stands for a cluster."""

import shlex
from dataclasses import replace

import numpy as np
import polars as pl

from medoidal._distances.registry import string_metric
from medoidal._tables.column_options import ColumnOptions
from medoidal._tables.gaps import gaps_by_row
from medoidal._tables.phrases import listed, number_text, shortened
from medoidal._tables.plan import TablePlan
from medoidal._tables.scaling import Scaling
from medoidal._tables.table import Table
from medoidal.report._clustered import ClusteredRows

_NAMES_RADIUS = 0.2  # Near the best on the names of schools and of companies.
_LONG_WORD = 8  # In letters. Two edits turn a shorter word into many others.
_ROUNDING = 1e-6  # Of a distance between two spellings that the metric does not tell apart.
_MEANINGS = {
    "haversine": "is in kilometres",
    "levenshtein": "counts the letters to add, drop or change",
    "trigram-cosine": "runs from 0, the same words in any order, to 1, nothing in common",
    "gower": "runs from 0 to 1: the mean over the columns of a difference's share of the range, "
    "where another category counts as 1",
    "precomputed": "is in the matrix's own units",
}
_ADDITIVE = ("euclidean", "manhattan", "chebyshev", "minkowski")  # In a lone column's units.


def options_for_radius(plan: TablePlan, options: ColumnOptions) -> ColumnOptions | None:
    """Options that give a radius on numbers a plainer unit than the plan does, if there are any.

    A lone column has no other to match, so it keeps its units. Rows without any value get no
    cluster, and so are no reason for Gower's distance.
    """
    if any(column.kind != "number" for column in plan.recipe.columns):
        return None
    better = options
    if options.metric == "auto" and plan.metric == "gower":
        has_gaps = (gaps_by_row(plan.values) % plan.values.width).any()
        better = options if has_gaps else replace(options, metric="euclidean")
    if options.scale == "auto" and plan.values.width == 1:
        better = replace(better, scale="none")
    return None if better is options else better


def radius_notes(plan: TablePlan, radius: float) -> list[str]:
    """What the radius measures."""
    if plan.metric in _MEANINGS:
        return [f"The radius {_MEANINGS[plan.metric]} (--metric)."]
    numbers = [column for column in plan.recipe.columns if column.kind == "number"]
    if plan.metric not in _ADDITIVE or not numbers:
        return []
    if all(column.scaling == Scaling(column.scaling.fill) for column in numbers):
        return ["The radius is in the columns' own units (--scale)."]
    steps = [
        f"{number_text(_width(column.scaling, radius), 3)} in {shortened(column.name, 40)}"
        for column in numbers
    ]
    return [
        f"The radius is on the scaled columns. Around the median, it is used up by any one of "
        f"{listed(steps)} (--scale none keeps their units)."
    ]


def names_hint(plan: TablePlan, table: Table, radius: float) -> list[str]:
    """A hint, if the radius would suit a column of names that was left out."""
    if plan.recipe.layout not in ("matrix", "frame") or plan.metric == "haversine":
        return []
    texts = [name for name, why in plan.left_out.items() if why in ("identifier", "free text")]
    return [
        f"To match the names in {name} instead, pass --columns {shlex.quote(name)}."
        for name in texts
        if 0 < radius < 1 and string_metric(table.cells[name], False, None) == "trigram-cosine"
    ]


def _width(scaling: Scaling, radius: float) -> float:
    """How far above its median a column's value lies, if the scaled one lies a radius above."""
    step = radius * scaling.spread
    if scaling.knee is None:
        return step
    with np.errstate(over="ignore"):
        above = scaling.knee * np.sinh(np.arcsinh(scaling.fill / scaling.knee) + step)
    return float(above - scaling.fill)


def suggested_radius(plan: TablePlan) -> float | None:
    """A radius at which to start merging spellings, if the rows are names or words."""
    if plan.metric == "levenshtein" and plan.recipe.columns[0].notation != "upper":  # Sequences.
        lengths = plan.values.to_series().str.len_chars().drop_nulls().to_numpy()
        return 1 if lengths.mean() < _LONG_WORD else 2
    return _NAMES_RADIUS if plan.metric == "trigram-cosine" else None


def with_commonest_spellings(clustered: ClusteredRows) -> ClusteredRows:
    """Make each medoid the first row that is typed as most of its copies are.

    To the metric, ACME LTD. and Acme Ltd are one name, so the fit would keep whichever came first.
    """
    assert clustered.medoids is not None
    assignment, medoids = clustered.assignment, clustered.medoids.copy()
    typed = clustered.table.cells[clustered.plan.recipe.columns[0].name].filter(assignment.usable)
    given = clustered.plan.weights
    weights = np.ones(len(typed)) if given is None else given[assignment.usable]
    is_copy = assignment.distances <= _ROUNDING
    rows = np.flatnonzero(is_copy)
    copies = pl.DataFrame(
        {"row": rows, "cluster": assignment.labels[rows], "typed": typed.filter(is_copy)}
    )
    spellings = copies.with_columns(weight=weights[rows]).group_by("cluster", "typed")
    counts = spellings.agg(pl.col("weight").sum(), pl.col("row").min())
    best = counts.sort("weight", "row", descending=[True, False]).unique("cluster", keep="first")
    medoids[best["cluster"].to_numpy()] = best["row"].to_numpy()
    return replace(clustered, medoids=medoids)
