"""Which candidates cover which rows. A candidate covers the rows within the radius of it."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, vstack

from medoidal._distances.queries import Pairs
from medoidal._runtime.arrays import Array, Floats, Indices
from medoidal._runtime.jit import inlined


class Edges(NamedTuple):
    """For each vertex of one side, its neighbours on the other and their distances, end to end."""

    starts: Indices
    neighbours: Array
    distances: Floats

    @classmethod
    def of(cls, matrix: Any) -> Self:
        """From a compressed sparse matrix."""
        # Kernels index faster with unsigned numbers, which need no check for a negative.
        neighbours = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
        return cls(matrix.indptr.astype(np.intp), neighbours, matrix.data)

    @property
    def degrees(self) -> Indices:
        """How many neighbours each vertex has."""
        return np.diff(self.starts)


class Graph(NamedTuple):
    """The same edges from both sides. Rows and candidates are numbered from 0."""

    by_row: Edges
    by_candidate: Edges

    @classmethod
    def from_batches(cls, batches: Iterable[tuple[Indices, Pairs]], n_candidates: int) -> Self:
        """From the pairs of batches that hold each row once."""
        numbers, parts = [], []
        for rows, pairs in batches:
            cells = pairs.rows.astype(np.int32), pairs.labels.astype(np.int32)
            numbers.append(rows)
            parts.append(csr_array((pairs.distances, cells), (len(rows), n_candidates), np.float64))
        matrix = vstack(parts, format="csr")
        del parts
        matrix = matrix[np.argsort(np.concatenate(numbers))]
        return cls(Edges.of(matrix), Edges.of(matrix.tocsc()))


@inlined
def edges_of(edges: Edges, vertex: int) -> range:
    """Where a vertex's edges lie in `neighbours` and `distances`."""
    return range(np.uintp(edges.starts[vertex]), np.uintp(edges.starts[vertex + 1]))
