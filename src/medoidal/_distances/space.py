"""The one way that algorithms reach distances."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from medoidal._distances.base import Items, Metric
from medoidal._distances.blocks import Groups, Tiles, block_spans, span_sizes, whole_vectors
from medoidal._distances.kernels.nearest import Nearest, rank_columns
from medoidal._distances.pair_cache import LEAST_CACHED_NANOSECONDS, KnownPairs
from medoidal._distances.pruning import PivotSearch, may_prune
from medoidal._distances.queries import EXACT, PairQuery, Pairs, Query
from medoidal._runtime.arrays import Floats, Indices
from medoidal._runtime.jit import kernel
from medoidal._runtime.memory import check_memory
from medoidal._runtime.passes import Block, Result, gathered, row_blocks, run_pass, thread_count
from medoidal._runtime.progress import Meter
from medoidal._runtime.scratch import Workspace

# Long enough to hide Python's overhead, short enough to share among threads and to interrupt.
_TASK_NANOSECONDS = 1e6
_SHORTEST_TASK_NANOSECONDS = 1.5e5  # About three times what it takes to wake a thread.
_MAX_TASK_PAIRS = 2**18  # A task's distances stay in the processor's cache.
_MIN_TASK_PAIRS = 2**8  # Sixteen by sixteen: fewer would leave lanes idle.
_ROUNDING, _ROUNDING_PROBES = 1e-4, 48  # Relative to a distance; and the rows that are tried.
_MIRROR_NANOSECONDS = 5.0  # Above this, copying half of a symmetric matrix beats computing it.


@dataclass(frozen=True)
class Space:
    """Prepared rows under a metric. It returns float arrays and counts what it computes.

    A distance always runs from a row to a column. Columns index `targets`, which in a fit are the
    rows themselves and in `predict` are the medoids.
    """

    metric: Metric
    items: Items
    targets: Items
    meter: Meter = field(default_factory=Meter)
    squared: bool = False
    known: KnownPairs | None = None

    def __len__(self) -> int:
        return len(self.items)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the distances. Squares could overflow float32."""
        return np.dtype(np.float64) if self.squared else self.metric.dtype(self.items, self.targets)

    @property
    def nanoseconds(self) -> float:
        """Roughly what one distance costs."""
        return self.metric.nanoseconds(self.items)

    @property
    def stored_matrix(self) -> Floats | None:
        """The contiguous matrix of all distances, if it exists already."""
        return None if self.squared else self.metric.stored_matrix(self.items)

    @cached_property
    def triangle_power(self) -> float | None:
        """As `Metric.triangle_power`, for these very items."""
        power = self.metric.triangle_power
        if self.metric.skips_gaps and np.isnan(self.items.min() + self.targets.min()):
            return None
        return power / 2 if power and self.squared else power

    @property
    def among_targets(self) -> "Space":
        """The space whose rows are the targets."""
        return self if self.items is self.targets else replace(self, items=self.targets)

    @property
    def has_candidates(self) -> bool:
        """In a fit: whether the medoids come from other items than the rows."""
        return self.targets is not self.items

    def check_room(self, way_out: str) -> None:
        """Refuse, before any work, a matrix of all distances that would not fit in memory."""
        n_rows, n_columns = len(self), len(self.targets)
        if n_rows * n_columns > _MAX_TASK_PAIRS:  # Asking takes longer than a small matrix does.
            subject = f"The full matrix of {n_rows:,} x {n_columns:,} distances"
            check_memory(n_rows * n_columns * self.dtype.itemsize, subject, way_out)

    def count_gaps(self, rows: Indices | None = None) -> Indices:
        """How many cells the metric skips in each row (by default, of all)."""
        if not self.metric.skips_gaps:
            return np.zeros(len(self if rows is None else rows), np.intp)
        return np.isnan(self.items if rows is None else self.items[rows]).sum(axis=1)

    def charging_gaps(self, weights: Floats) -> "Space":
        """The space to search for medoids in, as in `Metric.charging_gaps`."""
        if not (self.metric.skips_gaps and np.isnan(self.items.min() + self.targets.min())):
            return self
        return replace(self, metric=self.metric.charging_gaps(self.items, weights))

    def caching_pairs(self) -> "Space":
        """The space that, with its subsets, computes a costly distance among the rows only once."""
        if not self.metric.caches_pairs or self.nanoseconds < LEAST_CACHED_NANOSECONDS:
            return self
        return replace(self, known=KnownPairs(self.items, np.arange(len(self))))

    def rounded(self) -> "Space":
        """The space to compare medoids in: of `Metric.rounded` rows, unless that blurs any pair.

        It does where rows differ little beside their magnitude, which a sample of pairs shows.
        """
        if (items := self.metric.rounded(self.items)) is self.items:
            return self
        rough = replace(self, items=items, targets=items, known=None)
        rows = np.unique(np.linspace(0, len(self) - 1, _ROUNDING_PROBES, dtype=np.intp))
        is_close = np.allclose(rough.matrix(rows, rows), self.matrix(rows, rows), _ROUNDING, 0)
        return rough.caching_pairs() if is_close else self

    def subset(self, rows: Indices) -> "Space":
        """The space of these rows alone, numbered from 0."""
        if len(rows) == len(self) and np.array_equal(rows, np.arange(len(self))):
            return self
        is_table = isinstance(self.items, np.ndarray) and self.items.flags.c_contiguous
        items = gathered(self.items, rows) if is_table else self.items[rows]
        known = self.known and self.known.subset(rows, items)
        return replace(self, items=items, targets=items, known=known)

    def matrix(self, rows: Indices, columns: Indices) -> Floats:
        """The distance from each row to each column."""
        if 0 < (size := len(rows) * len(columns)) <= self._task_pairs:
            return self._tile(rows, columns, np.empty(size, self.dtype))
        values = self.blocks(Groups.single(rows), Groups.single(columns))
        return values.reshape(len(rows), len(columns))

    def square(self) -> Floats:
        """The distances among all rows. The caller must not write to them."""
        if self.known:  # No pair comes twice.
            return replace(self, known=None).square()
        everything = np.arange(len(self))
        if (stored := self.stored_matrix) is not None:
            self.meter.count(stored.size)
            return stored
        saving = (self.nanoseconds - _MIRROR_NANOSECONDS) * len(self) ** 2 / 2
        if not self.metric.symmetric or saving < _TASK_NANOSECONDS / 4:
            return self.matrix(everything, everything)

        values = np.empty((len(self), len(self)), self.dtype)

        def fill_strip(rows: slice) -> None:
            strip = self.matrix(everything[: rows.stop], everything[rows])
            values[: rows.stop, rows] = strip
            values[rows, : rows.start] = strip[: rows.start].T

        self.run(fill_strip, row_blocks(len(self), 64 if self._task_pairs > 2**12 else 8))
        return values

    def blocks(self, rows: Groups, columns: Groups) -> Floats:
        """For each group, its rows' distances to its columns, row by row; all groups end to end."""
        spans, tasks = self._cut(rows, columns, cut_rows=True)
        values = np.empty(span_sizes(spans).sum(), self.dtype)

        def fill(task: Indices) -> None:
            place = values[task[0, 4] :]
            self._compute(Tiles(rows.members, columns.members, task), lambda size: place[:size])

        self.run(fill, tasks)
        return values

    def column_sums(
        self, rows: Groups, columns: Groups, weights: Floats, limits: Floats | None = None
    ) -> Floats:
        """Each column's weighted sum of distances from the rows of its group, in linear memory.

        With `limits`, each distance is first clipped to its row's `(low, high)`. Weights and limits
        line up with `rows.members`, and the sums with `columns.members`.
        """
        sums = np.zeros(len(columns.members))
        bounds = np.empty((0, 2)) if limits is None else limits
        workspace = Workspace(self.dtype)

        def add(task: Indices) -> None:
            values = self._compute(Tiles(rows.members, columns.members, task), workspace.borrow)
            _add_columns(values, task, weights, bounds, sums)

        self.run(add, self._cut(rows, columns, cut_rows=False)[1])
        return sums

    def scan(self, rows: Groups, columns: Indices, visit: Callable[[slice, Floats], None]) -> None:
        """Measure each group of rows against its own line of the table `columns`.

        `visit` gets a slice of `rows.members` and their matrix, which it may overwrite.
        """
        n_groups, width = columns.shape
        lines = Groups(columns.ravel(), width * np.arange(n_groups + 1))
        workspace = Workspace(self.dtype)

        def measure(task: Indices) -> None:
            values = self._compute(Tiles(rows.members, lines.members, task), workspace.borrow)
            visit(slice(task[0, 0], task[-1, 1]), values.reshape(-1, width))

        spans = block_spans(rows, lines, self._rows_per_task(width) * width, cut_rows=True)
        self.run(measure, _tasks(spans, self._task_pairs))

    def nearest(
        self,
        columns: Indices,
        count: int = 1,
        rows: Indices | None = None,
        *,
        radius: float = np.inf,
        guess: Indices | None = None,
        accuracy: float = EXACT,
    ) -> Nearest:
        """The `count` nearest columns of each row (by default, of all). Ties go to the first.

        Those beyond `radius` have the label -1, at infinity. `guess`, a label for each row, only
        saves time. At a lower `accuracy`, a column may stand in for a nearer one.
        """
        if may_prune(self, len(self if rows is None else rows), len(columns)):
            rows = np.arange(len(self)) if rows is None else rows
            query = Query(self, rows, columns, count, radius, accuracy)
            PivotSearch(query).run(np.arange(len(rows)), guess)
            found = query.found
        else:
            found = self.nearest_by_brute_force(columns, count, rows)
        if radius < np.inf:
            is_beyond = found.distances > float(radius)
            found.labels[is_beyond], found.distances[is_beyond] = -1, np.inf
        return found

    def nearest_by_brute_force(self, columns: Indices, count: int, rows: Indices | None) -> Nearest:
        """As `nearest`, from the distances to all the columns."""
        n_rows = len(self) if rows is None else len(rows)
        labels, distances = Nearest.empty(n_rows, count, self.dtype)
        space, workspace = self._for_ranking, Workspace(self.dtype)
        ranking, is_plain = space.metric, count == 1 and not self.squared

        def assign(block: slice) -> None:
            members = np.arange(block.start, block.stop) if rows is None else rows[block]
            if is_plain and (found := ranking.nearest(self.items, members, self.targets, columns)):
                labels[block, 0], distances[block, 0] = found
                self.meter.count(len(members) * len(columns))
                return
            values = workspace.borrow(len(members) * len(columns))
            rank_columns(space._tile(members, columns, values), labels[block], distances[block])

        self.run(assign, row_blocks(n_rows, self._rows_per_task(len(columns))))
        return Nearest(labels, distances)

    def assign(
        self, columns: Indices, *, radius: float = np.inf, guess: Indices | None = None
    ) -> Nearest:
        """The nearest column of every row, as flat arrays."""
        return self.nearest(columns, radius=radius, guess=guess).first

    def lengths_needed(self, columns: Indices) -> Indices:
        """How many columns `assign` would have to measure for a few rows, given a good guess."""
        if not may_prune(self, len(self), len(columns)):
            return np.array([len(columns)])
        rows = np.arange(len(self))
        return PivotSearch(Query(self, rows, columns, 1, np.inf, EXACT)).lengths_needed(rows)

    def within(self, columns: Indices, radius: float, rows: Indices | None = None) -> Pairs:
        """Every pair of a row (by default, of all) and a column that are at most `radius` apart."""
        rows = np.arange(len(self)) if rows is None else rows
        query = PairQuery(self._for_ranking, rows, columns, radius)
        PivotSearch(query).run(np.arange(len(rows)))
        return query.pairs()

    def nearest_rows(self, centres: Any) -> Indices:
        """The row nearest to each of some items, which are of the user's kind."""
        from_centres = replace(self, items=self.metric.prepare(centres))
        blocks = row_blocks(len(self), 2**16)
        found = [from_centres.assign(np.arange(block.start, block.stop)) for block in blocks]
        rows = np.array([at.start + each.labels for at, each in zip(blocks, found, strict=True)])
        best = np.argmin([each.distances for each in found], axis=0)
        return rows[best, np.arange(len(best))]

    def run(self, function: Callable[[Block], Result], blocks: Sequence[Block]) -> list[Result]:
        """A pass that computes distances: on threads, if the metric allows them."""
        return run_pass(function, blocks) if self.metric.threaded else list(map(function, blocks))

    @property
    def _for_ranking(self) -> "Space":
        ranking = self.metric.for_ranking()
        return self if ranking is self.metric else replace(self, metric=ranking)

    def _rows_per_task(self, n_columns: int) -> int:
        # Kernels rearrange the columns once per block, so a fast one needs many rows to share that.
        fewest = min(self._task_pairs // _MIN_TASK_PAIRS, 128 if n_columns < 2**12 else 32)
        return int(whole_vectors(max(self._task_pairs // n_columns, fewest)))

    @cached_property
    def _task_pairs(self) -> int:
        pairs = _TASK_NANOSECONDS / self.nanoseconds
        return int(min(max(pairs, _MIN_TASK_PAIRS), _MAX_TASK_PAIRS))

    def _cut(self, rows: Groups, columns: Groups, cut_rows: bool) -> tuple[Indices, list[Indices]]:
        """A request's spans and tasks. A small one is cut finer, so that each thread gets some."""
        n_pairs = self._task_pairs
        if (n_threads := thread_count()) > 1 and self.metric.threaded:
            share = int(rows.sizes @ columns.sizes) // (2 * n_threads)
            fewest = max(_SHORTEST_TASK_NANOSECONDS / self.nanoseconds, _MIN_TASK_PAIRS)
            n_pairs = int(min(n_pairs, max(share, fewest)))
        spans = block_spans(rows, columns, n_pairs, cut_rows)
        return spans, _tasks(spans, n_pairs)

    def _tile(self, rows: Indices, columns: Indices, out: Floats) -> Floats:
        """As `matrix`, in one task and in this room."""
        return self._compute(Tiles.single(rows, columns), lambda _: out).reshape(len(rows), -1)

    def _compute(self, tiles: Tiles, room_for: Callable[[int], Floats]) -> Floats:
        """The distances of consecutive tiles, in the array that is given for their number."""
        spans = tiles.spans.copy()
        spans[:, 4] -= spans[0, 4]
        row_start, row_stop, column_start, column_stop, out_start = spans[-1].tolist()
        size = out_start + (row_stop - row_start) * (column_stop - column_start)
        out = room_for(size)
        plain = np.empty(size, self.metric.dtype(self.items, self.targets)) if self.squared else out
        tiles = Tiles(tiles.rows, tiles.columns, spans)
        if self.known and self.known.items is self.items is self.targets:
            self.known.fill(self.metric, tiles, plain)
        else:
            self.metric.fill(self.items, self.targets, tiles, plain)
        if self.squared:
            np.square(plain, out=out, dtype=np.float64)
        self.meter.count(size)
        return out


def _tasks(spans: Indices, n_pairs: int) -> list[Indices]:
    """Runs of consecutive spans, each of about so many pairs."""
    if len(spans) and spans[-1, 4] < n_pairs:
        return [spans]
    firsts = np.flatnonzero(np.diff(spans[:, 4] // n_pairs, prepend=-1))
    return [spans[first:stop] for first, stop in pairwise([*firsts, len(spans)])]


@kernel
def _add_columns(
    values: Floats, spans: Indices, weights: Floats, limits: Floats, sums: Floats
) -> None:
    position = 0
    for span in range(len(spans)):
        span_sums = sums[spans[span, 2] : spans[span, 3]]
        for row in range(spans[span, 0], spans[span, 1]):
            line, weight = values[position:], weights[row]
            low, high = (limits[row, 0], limits[row, 1]) if len(limits) else (0.0, np.inf)
            for column in range(len(span_sums)):
                span_sums[column] += weight * min(max(line[column], low), high)
            position += len(span_sums)
