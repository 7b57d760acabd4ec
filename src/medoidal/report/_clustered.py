"""A table's rows with their clusters, from which the findings are drawn."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from medoidal._runtime.arrays import Floats, Indices, Mask
from medoidal._tables.gaps import Gaps
from medoidal._tables.long_form import Items
from medoidal._tables.model import TableAssignment, TableModel
from medoidal._tables.plan import TablePlan
from medoidal._tables.table import Table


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
    items: Items | None = None  # If the table's rows were gathered from a long form.

    @classmethod
    def of_table(
        cls,
        table: Table,
        plan: TablePlan,
        X: Any,
        assignment: TableAssignment,
        gaps: Gaps,
        model: TableModel,
        items: Items | None,
    ) -> Self:
        """The case in which all rows are at hand."""
        table = items.table if items else table
        indices, is_drawn = np.arange(len(table)), np.ones(len(assignment.labels), bool)
        medoids = getattr(model.estimator, "medoid_indices_", None)
        totals = cluster_totals(assignment, plan.weights, len(model.numbers))
        return cls(table, plan, X, assignment, indices, is_drawn, medoids, totals, gaps, items)

    def renumbered(self, numbers: Indices) -> Self:
        """The same, with a new number for each cluster."""
        order = numbers.argsort()
        return replace(
            self,
            assignment=self.assignment._replace(labels=numbers[self.assignment.labels]),
            medoids=None if self.medoids is None else self.medoids[order],
            totals=self.totals[:, order],
        )


def cluster_totals(assignment: TableAssignment, weights: Floats | None, k: int) -> Floats:
    """A line each of the clusters' sizes, weights and weighted distances. Two files' add up."""
    usable, labels, distances, _ = assignment
    own = None if weights is None else weights[usable]
    addends = None, own, distances if own is None else own * distances
    return np.array([np.bincount(labels, each, k) for each in addends], np.float64)
