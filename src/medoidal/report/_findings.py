"""Everything that the summary and the page say about one clustering."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl

from medoidal._distances.blocks import Groups
from medoidal._distances.registry import make_metric
from medoidal._distances.space import Space
from medoidal._runtime.arrays import Floats, Indices
from medoidal._runtime.passes import run_pass
from medoidal._selection.silhouette.labelled import label_space
from medoidal._selection.silhouette.score import mean_width
from medoidal._tables.choosing import named_places
from medoidal._tables.gaps import gaps_by_row
from medoidal._tables.model import TableModel
from medoidal._tables.phrases import counted, listed, number_text, shortened
from medoidal._tables.places import are_degrees
from medoidal._tables.recipe import Column
from medoidal.report._clustered import ClusteredRows
from medoidal.report._curves import Curves, calendar_columns, find_curves
from medoidal.report._described import Described, describe
from medoidal.report._loads import Loads
from medoidal.report._quotes import Quotes
from medoidal.report._radius import Pair, SizeBand, pairs_inside, pairs_outside, size_bands
from medoidal.report._summaries import Membership, Shares, Summary, summarise, word_shares
from medoidal.report._traits import LEADING_TRAITS, Trait, find_traits, typical_words

SHOWN_ROWS = 3  # Of a cluster's typical rows, and of its outliers: what a card has room for.
MOST_DETAILED = 100  # Of clusters. Nobody reads more, and a radius may give a million.

Subject = Literal["table", "series", "places", "matrix", "sentences", "items"]
"""What the rows are, which decides how their clusters are shown."""


@dataclass(frozen=True)
class Cluster:
    """One cluster. Rows are positions among those that were clustered."""

    number: int
    size: int
    share: float  # Of the weight, if the rows have weights. So are all other figures.
    weight: float | None
    medoid: int  # Or the row nearest to the centre or the candidate.
    mean_distance: float
    members: Indices  # Those at hand.
    traits: Sequence[Trait] = ()
    words: Sequence[Trait] = ()  # Of sentences.
    typical: Sequence[int] = ()  # The rows nearest the centre, after the medoid and its copies.
    outliers: Sequence[int] = ()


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
    candidates: Quotes | None = None  # By cluster, the medoids if they are none of the rows.
    loads: Loads | None = None

    @property
    def radius(self) -> float | None:
        """The radius, if that decided the clusters."""
        return getattr(self.model.estimator, "radius", None)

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

    @property
    def has_row_distances(self) -> bool:
        """Whether rows can be measured against each other, as those of a matrix of costs cannot."""
        return not (self.candidates and self.subject == "matrix")

    @cached_property
    def silhouette(self) -> float | None:
        """The mean silhouette, where there is one. It would say little of a radius' lone rows."""
        labels = self.rows.assignment.labels
        if self.radius is not None or not self.has_row_distances:
            return None
        if np.count_nonzero(np.bincount(labels, self.weights)) < 2:
            return None
        return float(mean_width(label_space(self.space, labels, self.weights), self.seed))

    @cached_property
    def subject(self) -> Subject:
        """What the rows are."""
        plan, kind = self.rows.plan, self.rows.plan.recipe.columns[0].kind
        if plan.metric == "precomputed":
            return "matrix"
        if plan.metric == "haversine" or plan.recipe.on_globe:
            return "places"
        if self.curves:
            return "series"
        if kind == "sentences":
            return "sentences"
        return "items" if kind in ("text", "set", "vector") else "table"

    @cached_property
    def curves(self) -> Curves | None:
        """The rows as curves, if they are series."""
        return find_curves(self.rows.plan, self.rows.items)

    @cached_property
    def places(self) -> pl.DataFrame | None:
        """The clustered rows' latitudes and longitudes, if those are among the columns."""
        plan = self.rows.plan
        columns = list(plan.recipe.columns)
        found = columns if self.subject == "places" and columns[1:] else named_places(columns)
        places = found and plan.values[[column.name for column in found]][self.positions]
        return places if isinstance(places, pl.DataFrame) and are_degrees(places) else None

    @cached_property
    def clusters(self) -> list[Cluster]:
        """The clusters that have members, by number."""
        sizes, weights, distance_sums = self.rows.totals.tolist()
        labels, k, total = self.rows.assignment.labels, len(sizes), sum(weights)
        n_detailed = k if self.radius is None else min(k, MOST_DETAILED)
        traits = find_traits(self._telling_summaries(), n_detailed)
        words = self.summaries[0] if self.subject == "sentences" else None
        gaps = gaps_by_row(self.rows.plan.values)[self.positions]  # A central row should have few.
        clusters = []
        for number, rows in enumerate(Groups.by_label(labels, k).split()):
            if not len(rows):
                continue
            own = self.rows.assignment.distances[rows]
            if self.rows.medoids is None:
                medoid = int(rows[np.lexsort((own, gaps[rows] > np.median(gaps[rows])))[0]])
            else:
                medoid = int(self.rows.medoids[number])
            cluster = Cluster(
                number,
                int(sizes[number]),
                share=weights[number] / total,
                weight=None if self.rows.plan.weights is None else weights[number],
                medoid=medoid,
                mean_distance=distance_sums[number] / (weights[number] or 1),
                members=rows,
            )
            if number < n_detailed:
                is_other = (own > own.min()) & (rows != medoid)
                others = np.flatnonzero(is_other | bool(self.candidates))
                cluster = replace(
                    cluster,
                    traits=traits[number],
                    words=typical_words(words, number) if isinstance(words, Shares) else [],
                    typical=_least(rows[others], own[others]),
                    outliers=_least(rows[others], -own[others]),
                )
            clusters.append(cluster)
        return clusters

    @cached_property
    def summaries(self) -> list[Summary]:
        """By cluster, each column that was read. Sentences come first, by their words."""
        plan = self.rows.plan
        clustered = [] if self.subject == "matrix" else self._clustered_columns
        summaries = self._summarise([*clustered, *plan.supplementary])
        if self.subject == "sentences":
            words = self.rows.X[np.flatnonzero(self.rows.is_drawn)]
            summaries.insert(0, word_shares(plan.recipe.columns[0], words, self._membership))
        return summaries

    @cached_property
    def described(self) -> list[Described]:
        """The columns of `--describe`."""
        left_out = self.rows.plan.left_out
        return [describe(each) for each in self.summaries if left_out.get(each.name) == "described"]

    @property
    def figures(self) -> list[Loads | Described]:
        """What the table of clusters shows beside their sizes."""
        return [self.loads, *self.described] if self.loads else [*self.described]

    @cached_property
    def size_bands(self) -> list[SizeBand]:
        """The spread of the clusters' sizes."""
        return size_bands(self.rows.totals[0].astype(np.intp))

    @cached_property
    def edge_pairs(self) -> dict[str, list[Pair]]:
        """Rows and medoids that lie just "inside" and just "outside" the radius."""
        assert self.radius is not None
        space = self.model.estimator._space_to_medoids(self.rows.X)
        central = np.array([cluster.medoid for cluster in self.clusters])
        return {
            "inside": pairs_inside(self.rows.assignment.labels, self.rows.assignment.distances),
            "outside": pairs_outside(space, central, self.model.numbers, self.radius),
        }

    @cached_property
    def medoid_quotes(self) -> Quotes:
        """The medoids in words. Its rows are the clusters' numbers."""
        if self.candidates:
            return self.candidates
        rows = np.zeros(len(self.model.numbers), np.intp)
        rows[[each.number for each in self.clusters]] = [each.medoid for each in self.clusters]
        return replace(self.quotes, positions=self.positions[rows])

    @cached_property
    def quotes(self) -> Quotes:
        """The rows in words. Their fields are first those that most often set a cluster apart."""
        plan = self.rows.plan
        steps = set(self.curves.columns if self.curves else ())
        fields = [
            column
            for column in plan.recipe.columns
            if column.kind not in ("vector", "series") and column.name not in steps
        ]
        uses = Counter(
            trait.column for each in self.clusters for trait in each.traits[:LEADING_TRAITS]
        )
        fields.sort(key=lambda column: -uses[column.name])
        fields = [] if self.subject == "matrix" else fields
        return Quotes(self.rows.table, plan, self.positions, self.label, fields)

    @property
    def noun(self) -> str:
        """What is counted: in long form, a series is many rows."""
        return "item" if self.rows.items else "row"

    @property
    def headline(self) -> str:
        """Such as "344 rows in 3 clusters"."""
        clusters = counted(len(self.clusters), "cluster")
        return f"{counted(self.n_clustered, self.noun)} in {clusters}{self.radius_clause}"

    @property
    def radius_clause(self) -> str:
        """Such as ", each within 100 km of its medoid"."""
        return (
            ""
            if self.radius is None
            else f", each within {self.distance_text(self.radius, 12)} of its medoid"
        )

    @property
    def how(self) -> str:
        """The method, the distance and the columns, in a sentence."""
        plan, steps = self.rows.plan, self.curves.columns if self.curves else ()
        names = [shortened(name, 40) for name in plan.values.columns if name not in steps]
        if steps:
            names.insert(
                0, f"the series from {shortened(steps[0], 40)} to {shortened(steps[-1], 40)}"
            )
        if self.subject == "matrix":
            return f"By {self.method}, with the distances that the table gives."
        return f"By {self.method} with {plan.metric} distance on {listed(names, 20)}."

    @property
    def share_title(self) -> str:
        """What the clusters' shares are of."""
        weight = self.rows.plan.weight_name
        return f"share of {shortened(weight, 30)}" if weight else "share"

    @property
    def description_title(self) -> str:
        """What `description` gives."""
        titles = {"places": "reach", "matrix": "members", "sentences": "typical words"}
        if self.subject not in titles and any(cluster.traits for cluster in self.clusters):
            return "what sets it apart"
        return titles.get(self.subject, f"other typical {self.noun}s")

    def description(self, cluster: Cluster) -> list[str]:
        """A few lines on a cluster, in the terms that suit the data."""
        match self.description_title:
            case "reach":
                return [self.reach(cluster)]
            case "members":
                return [listed(self.member_names(cluster), 10)]
            case "typical words":
                return [", ".join(word.verdict for word in cluster.words)]
            case "what sets it apart":
                lines = list(map(str, cluster.traits[:LEADING_TRAITS]))
                return lines or ["close to the average in every column"]
        return list(map(self.quotes.line, cluster.typical))

    def distance_text(self, distance: float, digits: int = 3) -> str:
        """A distance, with its unit if it has one."""
        return number_text(distance, digits) + " km" * (self.subject == "places")

    def reach(self, cluster: Cluster) -> str:
        """How far a cluster's rows lie from its centre."""
        mean, farthest = (
            cluster.mean_distance,
            self.rows.assignment.distances[cluster.members].max(),
        )
        return f"{self.distance_text(mean)} on average, {self.distance_text(farthest)} at most"

    def member_names(self, cluster: Cluster) -> list[str]:
        """The names of a cluster's rows, from its centre outward."""
        order = self.rows.assignment.distances[cluster.members].argsort(kind="stable")
        return [shortened(self.quotes.title(row), 40) for row in cluster.members[order]]

    def labels(self) -> list[int | None]:
        """The cluster of each row of one table."""
        assignment, items = self.rows.assignment, self.rows.items
        assignment = assignment.of_rows(items.of_rows) if items else assignment
        return assignment.columns()["cluster"].to_list()

    def medoid_rows(self) -> pl.DataFrame:
        """The medoids' cells, with the numbers that were read as numbers."""
        if self.candidates:
            used = [cluster.number for cluster in self.clusters]
            return self.candidates.table.cells[self.candidates.positions[used]]
        plan, rows = self.rows.plan, self.positions[[each.medoid for each in self.clusters]]
        columns = [*self._clustered_columns, *plan.supplementary]
        numbers = [values[rows] for column, values in columns if column.kind == "number"]
        return self.rows.table.cells[rows].with_columns(numbers)

    def medoid_names(self) -> pl.Series | None:
        """By cluster, the medoid's label, its text if that was clustered, or a candidate's name."""
        quotes, first = self.medoid_quotes, self.rows.plan.recipe.columns[0]
        is_text = first.kind == "text" or (first.kind == "sentences" and self.radius is not None)
        if name := quotes.label or (is_text and quotes.table.source != "sequences" and first.name):
            return quotes.table.cells[name][quotes.positions]
        if self.candidates:
            return pl.Series(list(map(quotes.title, range(len(quotes.positions)))))
        return None

    @property
    def centre_name(self) -> str:
        """What to call the row that stands for a cluster."""
        return "medoid" if hasattr(self.model.estimator, "medoid_indices_") else "central row"

    def medoid_address(self, cluster: int) -> dict[str, Any]:
        """Where a medoid is: among all rows or candidates from 0, and in its file."""
        table, position = self.medoid_quotes.table, self.medoid_quotes.positions[cluster]
        index = position if self.candidates else self.rows.indices[position]
        address: dict[str, Any] = {
            "index": int(index),
            table.row_noun: int(table.row_numbers[position]),
        }
        return address if table.files is None else address | {"file": table.files[position]}

    @property
    def _clustered_columns(self) -> list[tuple[Column, pl.Series]]:
        return list(zip(self.rows.plan.recipe.columns, self.rows.plan.values, strict=True))

    @cached_property
    def _membership(self) -> Membership:
        """Of the rows that are a fair sample."""
        is_drawn, is_weighted = self.rows.is_drawn, self.rows.plan.weights is not None
        weights = self.weights[is_drawn] if is_weighted else None
        return Membership(self.rows.assignment.labels[is_drawn], weights, len(self.model.numbers))

    def _summarise(self, columns: list[tuple[Column, pl.Series]]) -> list[Summary]:
        fair, membership = self.positions[self.rows.is_drawn], self._membership
        if len(fair) < len(self.rows.table):
            columns = [(column, values[fair]) for column, values in columns]
        return list(filter(None, run_pass(lambda pair: summarise(*pair, membership), columns)))

    def _telling_summaries(self) -> list[Summary]:
        """Those that traits come from. A curve's steps give way to figures on the whole curve."""
        plan, derived = self.rows.plan, []
        hidden = {name for name, why in plan.left_out.items() if why == "described"}
        if self.subject in ("places", "sentences"):
            hidden |= set(plan.values.columns)
        if self.curves:
            hidden |= set(self.curves.columns)
            derived = self.curves.figures()
            for column, values in plan.supplementary:
                if column.kind == "date" and column.name not in hidden:
                    hidden.add(column.name)
                    derived += calendar_columns(column, values)
        return [each for each in self.summaries if each.name not in hidden] + self._summarise(
            derived
        )


def silhouette_verdict(silhouette: float) -> str:
    """A silhouette in words."""
    if silhouette > 0.5:
        return "the clusters are well separated"
    return "the clusters are fairly distinct" if silhouette > 0.25 else "the clusters overlap"


def _least(rows: Indices, keys: Floats) -> list[int]:
    """The rows with the least keys, one row for each key."""
    found: list[int] = []
    while len(found) < SHOWN_ROWS and len(rows):
        best = keys.argmin()
        found.append(int(rows[best]))
        rows, keys = rows[keys > keys[best]], keys[keys > keys[best]]
    return found
