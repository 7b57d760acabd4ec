"""Many small distance matrices, described at once so that one kernel call computes them all."""

from typing import Any, NamedTuple, Self

import numpy as np

from medoidal._runtime.arrays import Array, Indices, joined_ranges, read_only, running_starts
from medoidal._runtime.jit import kernel
from medoidal._runtime.passes import gathered, row_blocks, run_pass
from medoidal._runtime.scratch import simd_padded
from medoidal._runtime.simd import WIDTH

_SORTED_PER_BLOCK = 2**16  # Members. Each block also keeps a count for every group.


class Groups(NamedTuple):
    """Lists of indices, end to end: group g is `members[starts[g] : starts[g + 1]]`."""

    members: Indices
    starts: Indices

    @classmethod
    def single(cls, members: Indices) -> Self:
        """One group."""
        return cls(members, np.array([0, len(members)], np.intp))

    @classmethod
    def by_label(cls, labels: Array, n_groups: int, members: Indices | None = None) -> Self:
        """Sort members (by default the positions in `labels`) into groups, keeping their order."""
        given = np.arange(len(labels)) if members is None else members
        keys, given = (read_only(np.ascontiguousarray(each, np.intp)) for each in (labels, given))
        ordered, starts = np.empty(len(keys), np.intp), np.zeros(n_groups + 1, np.intp)
        blocks = row_blocks(len(keys), max(_SORTED_PER_BLOCK, 16 * n_groups))
        if len(blocks) < 2:
            counting_sort(keys, given, ordered, starts)
            return cls(ordered, starts)
        ends = np.zeros((len(blocks), n_groups), np.intp)
        run_pass(lambda i: _count(keys[blocks[i]], ends[i]), range(len(blocks)))
        starts = running_starts(ends.sum(axis=0))
        ends = ends.cumsum(axis=0) + starts[:-1]
        run_pass(
            lambda i: _place(keys[blocks[i]], given[blocks[i]], ordered, ends[i]),
            range(len(blocks)),
        )
        return cls(ordered, starts)

    @property
    def sizes(self) -> Indices:
        """The size of each group."""
        return self.starts[1:] - self.starts[:-1]

    @property
    def labels(self) -> Indices:
        """The group of each member."""
        return np.repeat(np.arange(len(self.starts) - 1), self.sizes)

    def split(self) -> list[Indices]:
        """The members of each group, as an array of their own."""
        return np.split(self.members, self.starts[1:-1])

    def positions(self, first: Array | int, stop: Array | int) -> "Groups":
        """Where in `members` the slice `[first:stop]` of each group lies."""
        sizes = np.maximum(np.minimum(self.sizes, stop) - first, 0)
        return Groups(joined_ranges(self.starts[:-1] + first, sizes), running_starts(sizes))

    def lookup(self, table: Indices) -> "Groups":
        """The same groups with each member replaced by `table[member]`."""
        return Groups(gathered(table, self.members), self.starts)


class Tiles(NamedTuple):
    """Rectangles of pairs for a metric to compute.

    Each line of `spans` is `(row_start, row_stop, column_start, column_stop, out_start)`. It asks
    for the distances from the items `rows[row_start:row_stop]` to the items
    `columns[column_start:column_stop]`, written row by row from `out[out_start]` on.
    """

    rows: Indices
    columns: Indices
    spans: Indices

    @classmethod
    def single(cls, rows: Indices, columns: Indices) -> Self:
        """All of the rows by all of the columns."""
        return cls(rows, columns, np.array([[0, len(rows), 0, len(columns), 0]], np.intp))


def block_spans(rows: Groups, columns: Groups, max_pairs: int, cut_rows: bool) -> Indices:
    """The spans of each group's rows by its columns, cut one way into at most about `max_pairs`."""
    cut, whole = (rows, columns) if cut_rows else (columns, rows)
    steps = np.maximum(max_pairs // np.maximum(whole.sizes, 1), 1)
    # Kernels need whole vectors more than short calls.
    steps = -(-steps // 32) * 32 if max_pairs > 2**12 else whole_vectors(steps)
    n_pieces = np.where(whole.sizes > 0, -(-cut.sizes // steps), 0)
    group = np.repeat(np.arange(len(steps)), n_pieces)

    spans = np.empty((len(group), 5), np.intp)
    cut_at, whole_at = (0, 2) if cut_rows else (2, 0)
    spans[:, cut_at] = cut.starts[group] + joined_ranges(0, n_pieces) * steps[group]
    spans[:, cut_at + 1] = np.minimum(spans[:, cut_at] + steps[group], cut.starts[group + 1])
    spans[:, whole_at] = whole.starts[group]
    spans[:, whole_at + 1] = whole.starts[group + 1]
    spans[:, 4] = running_starts(span_sizes(spans))[:-1]
    return spans


def whole_vectors(counts: Any) -> Any:
    """Counts rounded up to fill SIMD vectors, unless that would more than quadruple them."""
    return np.where(4 * counts >= WIDTH, simd_padded(counts), counts)


def span_sizes(spans: Indices) -> Indices:
    """The number of pairs in each span."""
    return (spans[:, 1] - spans[:, 0]) * (spans[:, 3] - spans[:, 2])


@kernel
def _count(labels: Indices, counts: Indices) -> None:
    for label in labels:
        if not 0 <= label < len(counts):
            raise IndexError("A label is not among the groups.")
        counts[label] += 1


@kernel
def _place(labels: Indices, members: Indices, ordered: Indices, ends: Indices) -> None:
    for position in range(len(labels) - 1, -1, -1):
        ends[labels[position]] -= 1
        ordered[ends[labels[position]]] = members[position]


@kernel
def counting_sort(labels: Indices, members: Indices, ordered: Indices, starts: Indices) -> None:
    """`Groups.by_label` for kernels. `starts` must come as zeros."""
    _count(labels, starts)
    for group in range(1, len(starts)):
        starts[group] += starts[group - 1]
    _place(labels, members, ordered, starts)
