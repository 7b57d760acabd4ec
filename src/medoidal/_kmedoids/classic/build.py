"""PAM's BUILD: each next medoid is the row that lowers the loss most."""

import numpy as np

from medoidal._distances.space import Space
from medoidal._kmedoids.problem import Problem
from medoidal._runtime import simd
from medoidal._runtime.arrays import Floats, Indices, read_only
from medoidal._runtime.jit import kernel
from medoidal._runtime.passes import row_blocks
from medoidal._runtime.simd import WIDTH

_STRIP_CELLS = 2**21
_TIE = 1e-12  # Running sums round differently for equally good rows.


def build(problem: Problem) -> Indices:
    """Each column's loss is kept up to date from the rows that have just got a nearer medoid."""
    space, medoids = problem.space, list(problem.fixed)
    stored, everyone = space.stored_matrix, np.arange(len(space))
    own = np.full(len(space), np.inf)
    if medoids:
        own[:] = space.assign(problem.fixed).distances
    losses, counted = np.zeros(len(space)), np.zeros(len(space))
    while True:
        moved = (own != counted).nonzero()[0]
        if 2 * len(moved) > len(space):  # Starting afresh also sheds the rounding of huge costs.
            moved, losses[:], counted[:] = everyone, 0, 0
        _recount(space, stored, moved, problem.weights, counted, own, losses)
        medoids.append(_last_lowest(losses, np.array(medoids, np.intp)))
        if len(medoids) == problem.n_clusters:
            return np.array(medoids)
        newest = medoids[-1:]
        column = space.matrix(everyone, np.array(newest)) if stored is None else stored[:, newest]
        counted, own = own, np.minimum(own, column[:, 0])


def _recount(
    space: Space,
    stored: Floats | None,
    rows: Indices,
    weights: Floats,
    before: Floats,
    after: Floats,
    losses: Floats,
) -> None:
    """Update each column's loss for these rows, whose own costs go from `before` to `after`."""

    def add(columns: slice) -> None:
        if stored is None:
            strip = space.matrix(rows, np.arange(columns.start, columns.stop))
            costs, starts = strip, np.arange(len(rows)) * strip.shape[1]
        else:
            costs, starts = stored, rows * len(losses) + columns.start
        _add_changes(read_only(costs), starts, rows, weights, before, after, losses[columns])

    width = max(_STRIP_CELLS // max(len(rows), 1), 1 if stored is None else 1024)
    space.run(add, row_blocks(len(losses), width))


@kernel
def _add_changes(
    costs: Floats,
    starts: Indices,
    rows: Indices,
    weights: Floats,
    before: Floats,
    after: Floats,
    losses: Floats,
) -> None:
    for position, row in enumerate(rows):
        start, weight, old, new = starts[position], weights[row], before[row], after[row]
        for at in range(0, len(losses), WIDTH):
            left = len(losses) - at
            cost = simd.widen(simd.load(costs, start + at, left))
            change = (simd.minimum(cost, new) - simd.minimum(cost, old)) * weight
            simd.store(losses, at, left, simd.load(losses, at, left) + change)


@kernel
def _last_lowest(losses: Floats, taken: Indices) -> int:
    """Of equally good rows, R takes the last."""
    for row in taken:
        losses[row] = np.inf
    least = np.inf
    for loss in losses:
        least = min(least, loss)
    row = len(losses) - 1
    while losses[row] > least + _TIE * abs(least):
        row -= 1
    return row
