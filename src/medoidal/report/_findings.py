"""Everything that the summary and the page say about one clustering."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from medoidal._distances.blocks import Groups
from medoidal._runtime.arrays import Floats, Indices, Mask
from medoidal._selection.silhouette.score import silhouette_score
from medoidal._tables.model import Assignment, TableModel
from medoidal._tables.parsing.text import cell_text, fold
from medoidal._tables.phrases import shortened
from medoidal._tables.plan import Plan
from medoidal._tables.table import Table
from medoidal.report._traits import Trait, find_traits

_LABEL_NAME = re.compile(r"name|title|label|description|^text$|id$")
_PRIVATE_NAME = re.compile(r"ssn|phone|fax|mail|iban|passport|national|tax")
SHOWN_ROWS = 3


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


class Whole(NamedTuple):
    """What is known of all rows, where a table holds only some of them."""

    n_rows: int
    totals: Floats  # From `cluster_totals`.
    indices: Indices  # Where each of the table's rows is among all.
    is_drawn: Mask  # Which of the table's rows are a fair sample. The others are only quoted.


@dataclass(frozen=True)
class Findings:
    """A table, how it was clustered, and the result."""

    source: str
    table: Table
    plan: Plan
    X: Any
    model: TableModel
    assignment: Assignment
    medoids: Indices | None  # By cluster number, if the method names them.
    method: str
    choice: Any  # What `choose_k` returned, if k was chosen.
    seed: int
    notes: list[str]
    whole: Whole | None = None

    @cached_property
    def positions(self) -> Indices:
        """Where each clustered row is in the table."""
        return np.flatnonzero(self.assignment.usable)

    @cached_property
    def weights(self) -> Floats | None:
        """How much each clustered row counts in the silhouette, unless all count alike."""
        weights = None if self.plan.weights is None else self.plan.weights[self.positions]
        if self.whole is None or self.whole.is_drawn.all():
            return weights
        return self.whole.is_drawn * (1.0 if weights is None else weights)

    @cached_property
    def totals(self) -> Floats:
        """Each cluster's size, weight and sum of distances."""
        if self.whole:
            return self.whole.totals
        return cluster_totals(self.assignment, self.plan.weights, len(self.model.numbers))

    @property
    def n_clustered(self) -> int:
        """How many rows have a cluster."""
        return int(self.totals[0].sum())

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords that give the estimator's distance and the seed."""
        params = getattr(self.model.estimator, "metric_params", None)
        return {"metric": self.plan.metric, "metric_params": params, "random_state": self.seed}

    @cached_property
    def silhouette(self) -> float | None:
        """The mean silhouette, where there is one."""
        labels = self.assignment.labels
        if np.count_nonzero(np.bincount(labels, self.weights)) < 2:
            return None
        return float(silhouette_score(self.X, labels, sample_weight=self.weights, **self.settings))

    @cached_property
    def clusters(self) -> list[Cluster]:
        """The clusters that have members, largest first."""
        sizes, weights, distance_sums = self.totals.tolist()
        traits, clusters = self._traits(), []
        for number, rows in enumerate(_members(self.assignment.labels)):
            own = self.assignment.distances[rows]
            others = np.flatnonzero(own > own.min())
            clusters.append(
                Cluster(
                    number,
                    int(sizes[number]),
                    share=sizes[number] / self.n_clustered,
                    weight=None if self.plan.weights is None else weights[number],
                    medoid=int(
                        rows[own.argmin()] if self.medoids is None else self.medoids[number]
                    ),
                    mean_distance=distance_sums[number] / sizes[number],
                    traits=traits[number],
                    typical=_least(rows[others], own[others]),
                    outliers=_least(rows[others], -own[others]),
                )
            )
        return clusters

    def _traits(self) -> list[list[Trait]]:
        described, labels = self.assignment.usable, self.assignment.labels
        if self.whole:
            described, labels = self.whole.is_drawn, labels[self.whole.is_drawn]
        columns = [*zip(self.plan.recipe.columns, self.plan.values, strict=True)]
        columns += self.plan.bystanders
        if not described.all():
            columns = [(column, values.filter(described)) for column, values in columns]
        return find_traits(columns, labels, _members(labels))

    @property
    def centre_name(self) -> str:
        """What to call the row that stands for a cluster."""
        return "medoid" if hasattr(self.model.estimator, "medoid_indices_") else "central row"

    @cached_property
    def shown_columns(self) -> list[str]:
        """The columns that name a row, then those clustered. No other leaves the file."""
        clustered = [c.name for c in self.plan.recipe.columns if c.kind not in ("vector", "series")]
        return self.naming_columns + clustered

    @cached_property
    def naming_columns(self) -> list[str]:
        """At most two columns, not clustered, by which a reader can tell a row."""
        left_out, first = self.plan.left_out, self.table.cells.columns[0]
        names = [
            name
            for name in self.table.cells.columns
            if (_LABEL_NAME.search(fold(name)) or (name == first and name in left_out))
            and left_out.get(name, "identifier") in ("identifier", "free text", "not needed")
            and name not in self.plan.values
            and not _PRIVATE_NAME.search(fold(name))
            and not self.table.cells[name].dtype.is_nested()
        ]
        return names[:2]

    def row_name(self, row: int) -> str:
        """How the user finds a clustered row in the input."""
        return self.table.row_name(self.positions[row])

    def address(self, row: int) -> dict[str, Any]:
        """Where a clustered row is: among all rows from 0, and in its file."""
        table, position = self.table, self.positions[row]
        index = self.whole.indices[position] if self.whole else position
        address: dict[str, Any] = {"index": int(index), "row": int(table.row_numbers[position])}
        return address if table.files is None else address | {"file": table.files[position]}

    def cells(self, row: int, names: list[str], most: int = 60) -> dict[str, str]:
        """Some of a clustered row's cells, as short text."""
        position = int(self.positions[row])
        return {
            name: shortened(cell_text(self.table.cells[name], position), most) for name in names
        }

    def caption(self, row: int) -> str:
        """A few words that tell a clustered row: its name, or else its first values."""
        names = self.shown_columns[:8]
        if self.naming_columns and self.plan.recipe.layout != "items":
            names = self.naming_columns
        return ", ".join(cell or "-" for cell in self.cells(row, names, 40).values())


def cluster_totals(assignment: Assignment, weights: Floats | None, k: int) -> Floats:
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
