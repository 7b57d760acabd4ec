"""Partitions under a metric: passes that measure every row, and send back a few."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from typing import Any, NamedTuple, Self

import numpy as np

from medoidal._data.batch import NO_BATCH, Batch, joined
from medoidal._data.rows import Rows
from medoidal._distances.base import Items, Metric
from medoidal._distances.kernels.nearest import Nearest
from medoidal._distances.registry import MetricChoice, fit_metric_to_partitions
from medoidal._distances.space import Space
from medoidal._kmedoids.sampling import Population, order_by_pivots
from medoidal._kmedoids.search.plan import is_most
from medoidal._runtime.arrays import Indices
from medoidal._runtime.passes import thread_count, threads
from medoidal._runtime.seeds import seed_from

_SAMPLE_BYTES = 2**26  # A search holds several samples, each as given and as prepared.


class PassResult(NamedTuple):
    """What a pass brings back."""

    candidates: Batch = NO_BATCH  # Rows that stand out. Each merge keeps only the best.
    sample: Batch = NO_BATCH  # Rows whose weights stand for all.
    loss: float = 0.0
    n_distances: int = 0


Collect = Callable[[Space, Batch], PassResult]
Select = Callable[[Space], Indices]


@dataclass(frozen=True)
class PartitionedSpace:
    """The counterpart of `Space` for rows that are not in memory together."""

    metric: Metric
    rows: Rows
    squared: bool = False

    @classmethod
    def fitted(cls, metric: MetricChoice, params: Mapping[str, Any] | None, rows: Rows) -> Self:
        """Under the user's metric, which learns from all rows of positive weight."""
        return cls(fit_metric_to_partitions(metric, params, rows.hold()), rows)

    def __len__(self) -> int:
        return self.rows.n_rows

    def charging_gaps(self, sample: Batch) -> Self:
        """As `Space.charging_gaps`. Other rows may have gaps though the sample has none."""
        if not self.metric.skips_gaps:
            return self
        return replace(
            self, metric=self.metric.charging_gaps(self.items_of(sample), sample.weights)
        )

    def space_of(self, batch: Batch) -> Space:
        """The space of some rows that have been brought here."""
        items = self.metric.prepare_for_search(batch.values)
        return Space(self.metric, items, items, self.rows.meter, self.squared)

    def items_of(self, batch: Batch) -> Items:
        """Some rows, for a pass to measure against."""
        return self.metric.prepare(batch.values)

    def affordable(self, size: int, n_clusters: int) -> int:
        """The size of a sample, lowered if so many rows would take too much memory."""
        return self.rows.affordable(size, n_clusters, _SAMPLE_BYTES)

    def visit(self, collect: Collect, select: Select | None = None) -> PassResult:
        """One pass. `collect` sees each partition's rows of positive weight."""
        local = partial(_local_space, self.metric, self.squared)
        with threads(thread_count() if self.metric.threaded else 1):
            result = self.rows.fold(
                partial(_collect, local, collect), partial(_merge, local, select)
            )
        self.rows.meter.count(result.n_distances)
        return result

    def sample(self, size: int, rng: np.random.Generator, named: Indices) -> Batch:
        """The named rows and about `size` others, in order. Few rows come whole."""
        if is_most(size, len(self)):
            drawn = self.rows.fold(Batch.weighted, joined)
        else:
            drawn = self.visit(partial(_draw_by_pivots, size, seed_from(rng))).sample
        return drawn.including(self.rows.take(named))

    def loss(self, medoids: Batch) -> float:
        """The weighted sum of all rows' distances to the nearest of these."""
        return self.visit(partial(_loss, self.items_of(medoids))).loss

    def nearest_rows(self, centres: Any) -> Indices:
        """The row nearest to each of some items."""
        select = partial(Space.nearest_rows, centres=centres)
        return self.visit(partial(_collect_selected, select), select).candidates.numbers


def assign_to(medoids: Items, space: Space) -> Nearest:
    """Each row's nearest among medoids from elsewhere."""
    return replace(space, targets=medoids).assign(np.arange(len(medoids)))


def loss_of(batch: Batch, nearest: Nearest) -> float:
    """A partition's part of the loss."""
    return float(np.sum(batch.weights * nearest.distances))


def draw_share(
    batch: Batch, size: int, population: Population, nearest: Nearest, rng: np.random.Generator
) -> Batch:
    """A partition's share of a sample of `size` rows."""
    rows, weights = population.sample(population.importance(nearest), ceil(size * batch.share), rng)
    return batch.take(rows)._replace(weights=weights)


def _local_space(metric: Metric, squared: bool, batch: Batch) -> Space:
    items = metric.prepare(batch.values)
    return Space(metric, items, items, squared=squared)


def _collect(local_space: Callable[[Batch], Space], collect: Collect, batch: Batch) -> PassResult:
    space, weighted = local_space(batch), batch.weighted()
    if weighted is not batch:  # All were prepared, so that errors name the right row.
        space = space.subset(np.flatnonzero(batch.weights))
    return collect(space, weighted)._replace(n_distances=space.meter.n_distances)


def _merge(
    local_space: Callable[[Batch], Space], select: Select | None, results: list[PassResult]
) -> PassResult:
    candidates, samples, losses, counts = zip(*results, strict=True)
    result = PassResult(joined(candidates), joined(samples), sum(losses), sum(counts))
    if select is None or len(results) == 1 or not result.candidates.size:
        return result
    space = local_space(result.candidates)
    kept = result.candidates.take(select(space))
    return result._replace(
        candidates=kept, n_distances=result.n_distances + space.meter.n_distances
    )


def _draw_by_pivots(size: int, seed: int, space: Space, batch: Batch) -> PassResult:
    rng = batch.generator(seed)
    drawn = draw_share(batch, size, *order_by_pivots(space, batch.weights, rng), rng)
    return PassResult(sample=drawn)


def _loss(medoids: Items, space: Space, batch: Batch) -> PassResult:
    return PassResult(loss=loss_of(batch, assign_to(medoids, space)))


def _collect_selected(select: Select, space: Space, batch: Batch) -> PassResult:
    return PassResult(batch.take(select(space)))
