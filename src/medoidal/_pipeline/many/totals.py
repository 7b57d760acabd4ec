"""One pass over many files with a fitted model: exact totals, and the rows to describe them by."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from medoidal._pipeline.dataset import Dataset
from medoidal._pipeline.sample import TableSample
from medoidal._runtime.arrays import Floats, Mask, running_starts
from medoidal._tables.gaps import Gaps, gaps_by_row
from medoidal._tables.io.many.fetched_rows import FetchedRows
from medoidal._tables.io.many.table_parts import TablePart
from medoidal._tables.model import TableAssignment, TableModel
from medoidal._tables.plan import TablePlan
from medoidal._tables.recipe import Column
from medoidal.report._clustered import ClusteredRows, cluster_totals
from medoidal.report._findings import SHOWN_ROWS

_FEWEST_DRAWN = 20  # From each cluster, however few of its rows have weight.


class _Totals(NamedTuple):
    """Sums over all rows, and some usable rows whose `meta` has their `label` and `distance`."""

    totals: Floats
    gaps: Gaps
    rows: FetchedRows


def label_parts(
    dataset: Dataset, sample: TableSample, plan: TablePlan, model: TableModel
) -> ClusteredRows:
    """Label every row, and keep a fair sample and the rows that are quoted."""
    supplementary = [column for column, _ in plan.supplementary]
    count = partial(_count, dataset.for_passes(model), supplementary, sample.weight, sample.share)
    totals, gaps, rows = dataset.fold(count, partial(_merge, sample.share))
    meta = {column.name: column.to_numpy() for column in rows.meta}
    plan = replace(
        plan,
        values=rows.values[plan.values.columns],
        weights=meta["weight"] if sample.weight else None,
        supplementary=[(column, rows.values[column.name]) for column in supplementary],
    )
    central = _ranked(rows.meta.with_row_index("number")).unique("label", keep="first")
    medoids = np.zeros(len(model.numbers), np.intp)
    medoids[central["label"].to_numpy()] = central["number"].to_numpy()
    usable = np.ones(len(rows.meta), bool)
    return ClusteredRows(
        table=rows.table(dataset.first, dataset.part_names),
        plan=plan,
        X=plan.recipe.encode(plan.values),
        assignment=TableAssignment(usable, meta["label"], meta["distance"], None),
        indices=running_starts(sample.part_sizes)[meta["part"]] + meta["position"],
        is_drawn=rows.meta.select(_is_drawn(sample.share)).to_series().to_numpy(),
        medoids=medoids,
        totals=totals,
        gaps=gaps,
    )


def _count(
    model: TableModel,
    supplementary: Sequence[Column],
    weight: Column | None,
    share: float,
    part: TablePart,
) -> _Totals:
    assignment, values, gaps = model.assign_table(part.table, part.parse_options)
    weights = part.weights(weight)
    totals = cluster_totals(assignment, weights, len(model.numbers))

    rows, usable = FetchedRows.of(part), assignment.usable
    meta = rows.meta.with_columns(
        weight=pl.Series(np.ones(len(usable)) if weights is None else weights),
        gaps=pl.Series(gaps_by_row(values)),
    )
    found = meta.filter(usable).with_columns(
        label=pl.Series(assignment.labels), distance=pl.Series(assignment.distances)
    )
    found = found.filter(_is_kept(found, share))
    values = values.with_columns(
        column.read(part.parser()[column.name]) for column in supplementary
    )
    kept = replace(rows, values=values).at(found["position"].to_numpy())
    return _Totals(totals, gaps, replace(kept, meta=found))


def _merge(share: float, totals: Sequence[_Totals]) -> _Totals:
    rows = FetchedRows.joined([each.rows for each in totals])
    return _Totals(
        np.sum([each.totals for each in totals], axis=0),
        sum((each.gaps for each in totals), Counter()),
        rows.where(_is_kept(rows.meta, share)),
    )


def _is_drawn(share: float) -> pl.Expr:
    key = pl.col("key")
    lowest = key.bottom_k(_FEWEST_DRAWN).max().over("label", pl.col("weight") > 0)
    return (key < share) | (key <= lowest)


def _is_kept(meta: pl.DataFrame, share: float) -> Mask:
    """The drawn rows, and each cluster's first, nearest and farthest ones."""
    distance = pl.col("distance")
    is_near = distance <= distance.unique().bottom_k(1 + SHOWN_ROWS).max().over("label")
    is_far = distance >= distance.unique().top_k(SHOWN_ROWS).min().over("label")
    ends = _ranked(meta.with_row_index("number").filter(is_near | is_far))
    quoted = ends.unique(["label", "distance"], keep="first")["number"].to_numpy()
    is_first = pl.col("label").is_first_distinct()
    is_kept = meta.select(_is_drawn(share) | is_first).to_series().to_numpy(writable=True)
    is_kept[quoted] = True
    return is_kept


def _ranked(meta: pl.DataFrame) -> pl.DataFrame:
    """Nearest first. Under Gower, a row with gaps may lie at 0 from a medoid without being it."""
    return meta.sort("distance", "gaps", pl.col("weight") == 0, maintain_order=True)
