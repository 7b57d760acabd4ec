"""One pass over many files with a fitted model: exact totals, and the rows to describe them by."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from medoidal._pipeline.dataset import Dataset
from medoidal._pipeline.many.sampling import part_weights
from medoidal._pipeline.sample import TableSample
from medoidal._runtime.arrays import Floats, Mask, running_starts
from medoidal._tables.gaps import Gaps, gaps_by_row
from medoidal._tables.io.many.excerpts import Excerpt
from medoidal._tables.io.many.pieces import Piece
from medoidal._tables.model import Assignment, TableModel
from medoidal._tables.parsing.cells import Sheet, Spelling
from medoidal._tables.plan import Plan
from medoidal._tables.recipe import Column
from medoidal.report._findings import SHOWN_ROWS, ClusteredRows, cluster_totals

_FEWEST_DRAWN = 20  # From each cluster, however few of its rows have weight.


class Census(NamedTuple):
    """Sums over all rows, and some usable rows whose marks have their `label` and `distance`."""

    totals: Floats
    gaps: Gaps
    rows: Excerpt


def label_parts(
    dataset: Dataset, sample: TableSample, plan: Plan, model: TableModel, spelling: Spelling
) -> ClusteredRows:
    """Label every row, and keep a fair sample and the rows that are quoted."""
    bystanders = [column for column, _ in plan.bystanders]
    count = _Count(dataset.for_passes(model), spelling, bystanders, sample.weight, sample.share)
    totals, gaps, rows = dataset.fold(count, partial(_merge, sample.share))
    marks = {column.name: column.to_numpy() for column in rows.marks}
    plan = replace(
        plan,
        values=rows.values[plan.values.columns],
        weights=marks["weight"] if sample.weight else None,
        bystanders=[(column, rows.values[column.name]) for column in bystanders],
    )
    central = _ranked(rows.marks.with_row_index("number")).unique("label", keep="first")
    medoids = np.zeros(len(model.numbers), np.intp)
    medoids[central["label"].to_numpy()] = central["number"].to_numpy()
    usable = np.ones(len(rows.marks), bool)
    return ClusteredRows(
        table=rows.table(dataset.first, dataset.part_names),
        plan=plan,
        X=plan.recipe.encode(plan.values),
        assignment=Assignment(usable, marks["label"], marks["distance"], None),
        indices=running_starts(sample.part_sizes)[marks["part"]] + marks["position"],
        is_drawn=rows.marks.select(_is_drawn(sample.share)).to_series().to_numpy(),
        medoids=medoids,
        totals=totals,
        gaps=gaps,
    )


@dataclass(frozen=True)
class _Count:
    model: TableModel
    spelling: Spelling
    bystanders: Sequence[Column]
    weight: Column | None
    share: float

    def __call__(self, piece: Piece) -> Census:
        assignment, values, gaps = self.model.assign_table(piece.table, self.spelling)
        sheet = Sheet(piece.table, self.spelling)
        weights = part_weights(self.weight, sheet)
        totals = cluster_totals(assignment, weights, len(self.model.numbers))

        rows, placed = Excerpt.of(piece), assignment.usable
        marks = rows.marks.with_columns(
            weight=pl.Series(np.ones(len(placed)) if weights is None else weights),
            gaps=pl.Series(gaps_by_row(values)),
        )
        found = marks.filter(placed).with_columns(
            label=pl.Series(assignment.labels), distance=pl.Series(assignment.distances)
        )
        found = found.filter(_is_kept(found, self.share))
        values = values.with_columns(column.read(sheet[column.name]) for column in self.bystanders)
        kept = replace(rows, values=values).at(found["position"].to_numpy())
        return Census(totals, gaps, replace(kept, marks=found))


def _merge(share: float, censuses: Sequence[Census]) -> Census:
    rows = Excerpt.joined([each.rows for each in censuses])
    return Census(
        np.sum([each.totals for each in censuses], axis=0),
        sum((each.gaps for each in censuses), Counter()),
        rows.where(_is_kept(rows.marks, share)),
    )


def _is_drawn(share: float) -> pl.Expr:
    lot = pl.col("lot")
    lowest = lot.bottom_k(_FEWEST_DRAWN).max().over("label", pl.col("weight") > 0)
    return (lot < share) | (lot <= lowest)


def _is_kept(marks: pl.DataFrame, share: float) -> Mask:
    """The drawn rows, and each cluster's first, nearest and farthest ones."""
    distance = pl.col("distance")
    is_near = distance <= distance.unique().bottom_k(1 + SHOWN_ROWS).max().over("label")
    is_far = distance >= distance.unique().top_k(SHOWN_ROWS).min().over("label")
    ends = _ranked(marks.with_row_index("number").filter(is_near | is_far))
    quoted = ends.unique(["label", "distance"], keep="first")["number"].to_numpy()
    is_first = pl.col("label").is_first_distinct()
    is_kept = marks.select(_is_drawn(share) | is_first).to_series().to_numpy(writable=True)
    is_kept[quoted] = True
    return is_kept


def _ranked(marks: pl.DataFrame) -> pl.DataFrame:
    """Nearest first. Under Gower, a row with gaps may lie at 0 from a medoid without being it."""
    return marks.sort("distance", "gaps", pl.col("weight") == 0, maintain_order=True)
