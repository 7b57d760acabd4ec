"""The columns within a radius of each row, exactly: by the metric's filter, or else by pivots."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from medoidal._distances.base import Items
from medoidal._distances.blocks import Groups
from medoidal._distances.filters import Filter
from medoidal._distances.kernels.nearest import Nearest
from medoidal._distances.queries import Pairs
from medoidal._distances.space import Space
from medoidal._runtime.arrays import Indices, running_starts
from medoidal._runtime.blas import one_blas_thread
from medoidal._runtime.passes import row_blocks

_BATCH_PAIRS = 2**21  # While they are gathered, they take about 150 MB.
# Samples take one row in so many. In the last, a clump with a batch's worth of pairs has about 20.
_SAMPLE_STEPS = (1024, 64)
_ENOUGH_PAIRS = 10_000  # Beside so many, a clump that a sample has missed would add little.
_LEAST_SAMPLE = 64

# Below either of these, building a filter costs more than it can save.
_FEWEST_ROWS, _FEWEST_NANOSECONDS = 256, 2e7
_N_PROBES = 32  # The rows that show whether a filter pays.
_LONE_PAIR_COST = 12  # In pairs of a block, where each instruction serves sixteen.
_PIVOT_RANK = 64  # A row's pivot is about as far as its column of this rank.
_PIVOT_OVERHEAD = 3  # Pairs that the pivot search measures for each that it cannot rule out.
_TASK_ROWS = 512  # They share a reading of the filter, and the overhead of Python.


@dataclass(frozen=True)
class Neighbours:
    """The pairs of these rows and columns that lie within a radius."""

    space: Space
    rows: Indices
    columns: Indices
    radius: float

    @property
    def n_possible(self) -> int:
        """How many pairs there are, near or not."""
        return len(self.rows) * len(self.columns)

    @cached_property
    def expected_count(self) -> float:
        """About how many pairs are near."""
        rng = np.random.default_rng(0)  # An estimate needs no share in a fit's random numbers.

        def sample(items: Indices, step: int) -> Indices:
            size = max(len(items) // step, _LEAST_SAMPLE)
            return items if size >= len(items) else rng.choice(items, size, replace=False)

        for step in _SAMPLE_STEPS:
            few = replace(self, rows=sample(self.rows, step), columns=sample(self.columns, step))
            count = sum(len(pairs.rows) for _, pairs in few.batches())
            if count >= _ENOUGH_PAIRS:
                break
        return count * self.n_possible / few.n_possible

    def batches(self) -> Iterator[tuple[Indices, Pairs]]:
        """Positions among the rows, and their pairs."""
        return self._batches(self._filter())

    def nearest(self) -> Nearest:
        """Each row's nearest column, or -1 at infinity. Ties go to the first."""
        if (found := self._filter()) is None:
            return self.space.nearest(self.columns, 1, self.rows, radius=self.radius).first
        labels = np.full(len(self.rows), len(self.columns))
        distances = np.full(len(self.rows), np.inf, self.space.dtype)
        for positions, pairs in self._batches(found):
            rows = positions[pairs.rows]
            np.minimum.at(distances, rows, pairs.distances)
            is_least = pairs.distances == distances[rows]
            np.minimum.at(labels, rows[is_least], pairs.labels[is_least])
        return Nearest(np.where(distances < np.inf, labels, -1), distances)

    def order(self) -> Indices:
        """Positions among the rows, with near ones side by side if a filter can tell them."""
        return self._order(self._filter())

    def _order(self, test: Filter | None) -> Indices:
        return np.arange(len(self.rows)) if test is None else test.order(self.rows)

    @property
    def _column_items(self) -> Items:
        targets = self.space.targets
        are_all = np.array_equal(self.columns, np.arange(len(targets)))
        return targets if are_all else targets[self.columns]

    def _batches(self, test: Filter | None) -> Iterator[tuple[Indices, Pairs]]:
        count = self.expected_count if self.n_possible > _BATCH_PAIRS else 0
        n_batches = min(int(count // _BATCH_PAIRS) + 1, len(self.rows))
        order = self._order(test)
        self.space.meter.expect(self.n_possible if test is None else count)
        for first in range(n_batches):
            positions = order[first::n_batches]  # A run of rows could be a dense clump.
            if test is None:
                yield positions, self.space.within(self.columns, self.radius, self.rows[positions])
            else:
                yield positions, self._filtered_pairs(test, self.rows[positions])

    def _filter(self) -> Filter | None:
        """The metric's filter, if it has one that beats measuring blocks."""
        space, rows = self.space, self.rows
        if len(rows) < _FEWEST_ROWS or self.n_possible * space.nanoseconds < _FEWEST_NANOSECONDS:
            return None
        if _LONE_PAIR_COST * self.expected_count >= self.n_possible:
            return None
        probes = rows[:: len(rows) // _N_PROBES]
        with one_blas_thread():
            found = space.metric.radius_filter(space.items, self._column_items, self.radius)
            if found is None:
                return None
            passed = len(found.survivors(probes)) / (len(probes) * len(self.columns))
        share = found.nanoseconds / space.nanoseconds
        if share + _LONE_PAIR_COST * passed >= 1:
            return None
        return found if share == 0 or share < self._share_left_by_pivots(probes) else None

    def _share_left_by_pivots(self, probes: Indices) -> float:
        """About what share of the pairs the pivot search would measure."""
        if (power := self.space.triangle_power) is None or len(self.columns) <= _PIVOT_RANK:
            return 1.0
        values = self.space.matrix(probes, self.columns) ** power
        to_pivots = np.partition(values, _PIVOT_RANK)[:, _PIVOT_RANK, None]
        return min(_PIVOT_OVERHEAD * float(np.mean(values <= to_pivots + self.radius**power)), 1.0)

    def _filtered_pairs(self, test: Filter, rows: Indices) -> Pairs:
        space, columns = self.space, self.columns

        def measure(block: slice) -> Pairs:
            own = rows[block]
            lines, labels = np.divmod(np.sort(test.survivors(own)), len(columns))
            starts = running_starts(np.bincount(lines, minlength=len(own)))
            singly = Groups(own, np.arange(len(own) + 1))
            distances = space.blocks(singly, Groups(columns[labels], starts))
            near = np.flatnonzero(distances <= self.radius)
            return Pairs(block.start + lines[near], labels[near], distances[near])

        blocks = row_blocks(len(rows), _TASK_ROWS)
        with one_blas_thread():
            return Pairs(*map(np.concatenate, zip(*space.run(measure, blocks), strict=True)))
