"""Everything that the summary and the page say about one clustering."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from medoidal._distances.blocks import Groups
from medoidal._distances.registry import make_metric
from medoidal._distances.space import Space
from medoidal._runtime.arrays import Floats, Indices, Mask
from medoidal._runtime.passes import run_pass
from medoidal._selection.silhouette.labelled import label_space
from medoidal._selection.silhouette.score import mean_width
from medoidal._tables.gaps import Gaps, gaps_by_row
from medoidal._tables.model import TableAssignment, TableModel
from medoidal._tables.parsing.text import cell_text, fold
from medoidal._tables.phrases import counted, shortened
from medoidal._tables.plan import TablePlan
from medoidal._tables.table import Table
from medoidal.report._summaries import Membership, Summary, summarise
from medoidal.report._traits import LEADING_TRAITS, Trait, find_traits

_LABEL_NAME = re.compile(r"name|title|label|description|^text$|id$")
_PRIVATE_NAME = re.compile(r"ssn|phone|fax|mail|iban|passport|national|tax")
SHOWN_ROWS = 3  # Of a cluster's typical rows, and of its outliers: what a card has room for.


@dataclass(frozen=True)
class Cluster:
    """One cluster. Rows are positions among those that were clustered."""

    number: int
    size: int
    share: float
    weight: float | None
    medoid: int
    mean_distance: float
    traits: list[Trait]
    typical: list[int]  # The rows nearest the centre, after the medoid and its copies.
    outliers: list[int]


@dataclass(frozen=True)
class ClusteredRows:
    """The rows at hand with their clusters, and exact sums over all rows."""

    table: Table
    plan: TablePlan
    X: Any
    assignment: TableAssignment
    indices: Indices  # Where each of the table's rows is among all.
    is_drawn: Mask  # Which clustered rows are a fair sample. The others are only quoted.
    medoids: Indices | None  # By cluster, unless the row nearest each centre stands in.
    totals: Floats  # From `cluster_totals`.
    gaps: Gaps

    @classmethod
    def of_table(
        cls,
        table: Table,
        plan: TablePlan,
        X: Any,
        assignment: TableAssignment,
        gaps: Gaps,
        model: TableModel,
    ) -> Self:
        """The case in which all rows are at hand."""
        indices, is_drawn = np.arange(len(table)), np.ones(len(X), bool)
        medoids = getattr(model.estimator, "medoid_indices_", None)
        totals = cluster_totals(assignment, plan.weights, len(model.numbers))
        return cls(table, plan, X, assignment, indices, is_drawn, medoids, totals, gaps)

    def renumbered(self, numbers: Indices) -> Self:
        """The same, with a new number for each cluster."""
        order = numbers.argsort()
        return replace(
            self,
            assignment=self.assignment._replace(labels=numbers[self.assignment.labels]),
            medoids=None if self.medoids is None else self.medoids[order],
            totals=self.totals[:, order],
        )


@dataclass(frozen=True)
class Findings:
    """A table, how it was clustered, and the result."""

    source: str
    n_rows: int
    rows: ClusteredRows
    model: TableModel
    method: str
    choice: Any  # What `choose_k` returned, if k was chosen.
    seed: int
    label: str | None  # The column that `--label` names.
    notes: list[str]

    @cached_property
    def positions(self) -> Indices:
        """Where each clustered row is in the table."""
        return np.flatnonzero(self.rows.assignment.usable)

    @cached_property
    def weights(self) -> Floats:
        """How much each clustered row counts in the silhouette."""
        weights = self.rows.plan.weights
        return self.rows.is_drawn * (1.0 if weights is None else weights[self.positions])

    @property
    def n_clustered(self) -> int:
        """How many rows have a cluster."""
        return int(self.rows.totals[0].sum())

    @cached_property
    def space(self) -> Space:
        """The clustered rows under the fit's own metric. The k-means family keeps none."""
        if metric := getattr(self.model.estimator, "_metric", None):
            items = metric.prepare_for_search(self.rows.X)
        else:
            metric = make_metric(self.rows.plan.metric, None, self.rows.X)
            items = metric.fit(self.rows.X)
        return Space(metric, items, items)

    @cached_property
    def silhouette(self) -> float | None:
        """The mean silhouette, where there is one."""
        labels = self.rows.assignment.labels
        if np.count_nonzero(np.bincount(labels, self.weights)) < 2:
            return None
        return float(mean_width(label_space(self.space, labels, self.weights), self.seed))

    @cached_property
    def clusters(self) -> list[Cluster]:
        """The clusters that have members, largest first."""
        sizes, weights, distance_sums = self.rows.totals.tolist()
        gaps = gaps_by_row(self.rows.plan.values)[self.positions]  # A central row should have few.
        traits, clusters = find_traits(self.summaries, len(sizes)), []
        for number, rows in enumerate(_members(self.rows.assignment.labels)):
            own = self.rows.assignment.distances[rows]
            others = np.flatnonzero(own > own.min())
            clusters.append(
                Cluster(
                    number,
                    int(sizes[number]),
                    share=sizes[number] / self.n_clustered,
                    weight=None if self.rows.plan.weights is None else weights[number],
                    medoid=int(
                        rows[np.lexsort((own, gaps[rows] > np.median(gaps[rows])))[0]]
                        if self.rows.medoids is None
                        else self.rows.medoids[number]
                    ),
                    mean_distance=distance_sums[number] / sizes[number],
                    traits=traits[number],
                    typical=_least(rows[others], own[others]),
                    outliers=_least(rows[others], -own[others]),
                )
            )
        return clusters

    @cached_property
    def summaries(self) -> list[Summary]:
        """By cluster, each column that was read, on the rows that are a fair sample."""
        plan, is_drawn = self.rows.plan, self.rows.is_drawn
        is_fair = self.rows.assignment.usable.copy()
        is_fair[self.positions] = is_drawn
        weights = None if plan.weights is None else plan.weights[is_fair]
        labels = self.rows.assignment.labels[is_drawn]
        membership = Membership(labels, weights, len(self.model.numbers))
        columns = [*zip(plan.recipe.columns, plan.values, strict=True), *plan.supplementary]
        if not is_fair.all():
            columns = [(column, values.filter(is_fair)) for column, values in columns]
        return list(filter(None, run_pass(lambda pair: summarise(*pair, membership), columns)))

    @property
    def headline(self) -> str:
        """Such as "344 rows in 3 clusters"."""
        return f"{counted(self.n_clustered, 'row')} in {counted(len(self.clusters), 'cluster')}"

    def one_line(self, cluster: Cluster) -> str:
        """A cluster's size and description."""
        traits = "; ".join(map(str, cluster.traits[:LEADING_TRAITS]))
        return f"{counted(cluster.size, 'row')}; {traits or self.caption(cluster.medoid)}"

    def medoid_rows(self) -> pl.DataFrame:
        """The medoids' cells, with the numbers that were read as numbers."""
        plan, rows = self.rows.plan, self.positions[[each.medoid for each in self.clusters]]
        columns = [*zip(plan.recipe.columns, plan.values, strict=True), *plan.supplementary]
        numbers = [values[rows] for column, values in columns if column.kind == "number"]
        return self.rows.table.cells[rows].with_columns(numbers)

    def medoid_names(self) -> pl.Series | None:
        """By cluster, the medoid's label, or else its own text if that is what was clustered."""
        first, table = self.rows.plan.recipe.columns[0], self.rows.table
        name = self.label or (first.kind == "text" and table.source != "sequences" and first.name)
        if not name:
            return None
        return table.cells[name][self.positions[[cluster.medoid for cluster in self.clusters]]]

    @property
    def centre_name(self) -> str:
        """What to call the row that stands for a cluster."""
        return "medoid" if hasattr(self.model.estimator, "medoid_indices_") else "central row"

    @cached_property
    def shown_columns(self) -> list[str]:
        """The columns that name a row, then those clustered. No other leaves the file."""
        clustered = [
            c.name for c in self.rows.plan.recipe.columns if c.kind not in ("vector", "series")
        ]
        return list(dict.fromkeys(self.naming_columns + clustered))

    @cached_property
    def naming_columns(self) -> list[str]:
        """At most two columns, not clustered, by which a reader can tell a row."""
        if self.label:
            return [self.label]
        left_out, first = self.rows.plan.left_out, self.rows.table.cells.columns[0]
        names = [
            name
            for name in self.rows.table.cells.columns
            if (_LABEL_NAME.search(fold(name)) or (name == first and name in left_out))
            and left_out.get(name, "identifier") in ("identifier", "free text", "not needed")
            and name not in self.rows.plan.values
            and not _PRIVATE_NAME.search(fold(name))
            and not self.rows.table.cells[name].dtype.is_nested()
        ]
        return names[:2]

    def row_name(self, row: int) -> str:
        """How the user finds a clustered row in the input."""
        return self.rows.table.row_name(self.positions[row])

    def address(self, row: int) -> dict[str, Any]:
        """Where a clustered row is: among all rows from 0, and in its file."""
        table, position = self.rows.table, self.positions[row]
        index = self.rows.indices[position]
        address: dict[str, Any] = {"index": int(index), "row": int(table.row_numbers[position])}
        return address if table.files is None else address | {"file": table.files[position]}

    def cells(self, row: int, names: list[str], most: int = 60) -> dict[str, str]:
        """Some of a clustered row's cells, as short text."""
        position = int(self.positions[row])
        return {
            name: shortened(cell_text(self.rows.table.cells[name], position), most)
            for name in names
        }

    def caption(self, row: int) -> str:
        """A few words that tell a clustered row: its name, or else its first values."""
        names = self.shown_columns[:8]
        if self.naming_columns and self.rows.plan.recipe.layout != "items":
            names = self.naming_columns
        return ", ".join(cell or "-" for cell in self.cells(row, names, 40).values())


def cluster_totals(assignment: TableAssignment, weights: Floats | None, k: int) -> Floats:
    """A line each of the clusters' sizes, weights and sums of distances. Two files' add up."""
    usable, labels, distances, _ = assignment
    addends = None, None if weights is None else weights[usable], distances
    return np.array([np.bincount(labels, each, k) for each in addends], np.float64)


def silhouette_verdict(silhouette: float) -> str:
    """A silhouette in words."""
    if silhouette > 0.5:
        return "the clusters are well separated"
    return "the clusters are fairly distinct" if silhouette > 0.25 else "the clusters overlap"


def _members(labels: Indices) -> list[Indices]:
    return Groups.by_label(labels, int(labels.max()) + 1).split()


def _least(rows: Indices, keys: Floats) -> list[int]:
    """The rows with the least keys, one row for each key."""
    found: list[int] = []
    while len(found) < SHOWN_ROWS and len(rows):
        best = keys.argmin()
        found.append(int(rows[best]))
        rows, keys = rows[keys > keys[best]], keys[keys > keys[best]]
    return found
