"""FAMES on partitions."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from medoidal._data.batch import Batch
from medoidal._distances.base import Items
from medoidal._distances.blocks import Groups
from medoidal._distances.space import Space
from medoidal._kmedoids.classic.alternate import FAMES_MAX_ROUNDS, best_of_rounds
from medoidal._kmedoids.classic.fames import Axis, find_axes, most_central
from medoidal._kmedoids.init import starting_medoids
from medoidal._kmedoids.partitioned.space import (
    PartitionedSpace,
    PassResult,
    assign_to,
    loss_of,
)
from medoidal._kmedoids.problem import Problem
from medoidal._runtime.arrays import Indices, Mask


def fames_on_partitions(
    problem: Problem, sample: Batch, whole: PartitionedSpace
) -> tuple[Batch, int]:
    """A pass per round. The sample gives the axes, on which every row is then placed."""
    k, n_fixed = problem.n_clusters, len(problem.fixed)
    max_iter = FAMES_MAX_ROUNDS if problem.max_iter is None else problem.max_iter
    seen = sample.take(starting_medoids(problem, default="k-medoids++"))
    start, seen = seen.numbers, seen.in_order()
    whole.rows.meter.expect((max_iter + 2) * len(whole) * (k + 2 * problem.n_axes))

    def take_round(numbers: Indices, is_last: bool) -> tuple[float, Indices]:
        nonlocal seen
        medoids = seen.take(seen.positions_of(numbers))
        if is_last:
            return whole.loss(medoids), numbers
        axes = _Axes.of(problem, whole.items_of(medoids))
        candidates, _, loss, _ = whole.visit(axes.collect, axes.select)
        seen, chosen = seen.including(candidates), numbers.copy()
        labels = assign_to(axes.medoids, whole.space_of(candidates)).labels
        # A cluster that the sample missed has no axes, and keeps its medoid.
        moves = (labels >= n_fixed) & axes.is_known[labels] & ~np.isin(candidates.numbers, numbers)
        chosen[labels[moves]] = candidates.numbers[moves]
        return loss, chosen

    numbers, n_iter, _ = best_of_rounds(take_round, start, max_iter)
    return seen.take(seen.positions_of(numbers)), n_iter


class _Axes(NamedTuple):
    """What a partition needs to find its least off-centre rows: the medoids, and FAMES's pivots."""

    medoids: Items
    pivots: Items
    axes: list[Axis]  # They number `pivots`.
    is_known: Mask

    @classmethod
    def of(cls, problem: Problem, medoids: Items) -> "_Axes":
        space, k = problem.space, len(medoids)
        present, labels = np.unique(assign_to(medoids, space).labels, return_inverse=True)
        clusters = Groups.by_label(labels, len(present))
        found, _ = find_axes(space, clusters, problem.weights, problem.n_axes, problem.rng)
        rows = np.unique([(axis.first, axis.second) for axis in found])
        slots = np.searchsorted(present, np.arange(k)).clip(max=len(present) - 1)
        axes = [
            Axis(
                rows.searchsorted(a[slots]),
                rows.searchsorted(b[slots]),
                length[slots],
                median[slots],
            )
            for a, b, length, median in found
        ]
        return cls(medoids, space.metric.keep(space.items, rows), axes, np.isin(range(k), present))

    def collect(self, space: Space, batch: Batch) -> PassResult:
        own = assign_to(self.medoids, space)
        candidates = batch.take(self._most_central(space, own.labels))
        return PassResult(candidates, loss=loss_of(batch, own))

    def select(self, space: Space) -> Indices:
        return self._most_central(space, assign_to(self.medoids, space).labels)

    def _most_central(self, space: Space, labels: Indices) -> Indices:
        clusters = Groups.by_label(labels, len(self.medoids))
        return most_central(replace(space, targets=self.pivots), clusters, self.axes)
