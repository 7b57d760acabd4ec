"""The steps of greedy k-means++: drawing candidates, and keeping those that gain most."""

import numpy as np

from medoidal._distances.kernels.row_tiles import aligned
from medoidal._kmeans.kernels.boxes import Boxes, box_squares, boxed, point_squares
from medoidal._runtime import simd
from medoidal._runtime.arrays import Floats, Indices
from medoidal._runtime.jit import helper, kernel
from medoidal._runtime.simd import WIDTH


@kernel
def draw_candidates(shares: Floats, closest: Floats, offsets: Floats, candidates: Indices) -> None:
    """Draw a row from each sixteenth of the total error. If that is zero, keep the last draw."""
    n_rows = len(shares)
    running = np.empty(-(-n_rows // WIDTH))
    total = 0.0
    for first in range(0, n_rows, WIDTH):
        left = n_rows - first
        total += simd.total(simd.load(shares, first, left) * simd.load(closest, first, left))
        running[first // WIDTH] = total
    chunk = 0
    for lane in range(WIDTH if total > 0 else 0):
        target = (lane + offsets[lane]) / WIDTH * total
        while running[chunk] <= target and running[chunk] < total:
            chunk += 1
        first, passed = chunk * WIDTH, running[chunk - 1] if chunk else 0.0
        candidates[lane] = _row_at(
            shares, closest, first, min(first + WIDTH, n_rows), target - passed
        )


@kernel
def keep_best(
    squares: Floats, shares: Floats, candidates: Indices, closest: Floats, seeds: Indices
) -> None:
    """Fill `seeds` one by one with the candidate that leaves the least error."""
    n_rows = len(shares)
    for seed in range(len(seeds)):
        errors = simd.widen(simd.filled(squares, 0))
        for first in range(0, n_rows, 64):
            recent = simd.filled(squares, 0)
            for row in range(np.uintp(first), np.uintp(min(first + 64, n_rows))):
                options = simd.load(squares, np.intp(row) * WIDTH, WIDTH)
                recent = recent + simd.minimum(options, closest[row]) * shares[row]
            errors = errors + simd.widen(recent)
        lane = np.uintp(simd.lowest_bit(simd.at_most(errors, simd.least(errors))))
        seeds[seed] = candidates[lane]
        for row in range(np.uintp(n_rows)):
            closest[row] = min(closest[row], squares[row, lane])


@kernel
def seed_in_boxes(rows: Floats, order: Indices, shares: Floats, draws: Floats) -> Indices:
    """A seed for each line of random `draws`. A candidate meets only the leaves that it may serve.

    The shares are in leaf order. Of each leaf, `errors` has the sum and `worst` the largest square.
    """
    boxes, seeds = boxed(rows, order), np.empty(len(draws), np.intp)
    size, n_leaves = boxes.leaf_size, boxes.n_leaves
    closest = aligned(n_leaves * size, rows, 0.0)
    errors, worst = aligned(n_leaves, rows, 0.0), aligned(n_leaves, rows, np.inf)
    ones, leaves = aligned(n_leaves, rows, 1.0), np.zeros(WIDTH, np.intp)
    state = shares, closest, errors, worst
    closest[: len(rows)] = 1
    chosen = order[_row_at(shares, closest, 0, len(rows), draws[0, 0, 0])]
    closest[: len(rows)] = np.inf
    for seed in range(len(seeds)):
        draw_candidates(errors, ones, draws[seed, 0], leaves)
        most = 0.0
        for lane in range(WIDTH if seed else 0):
            first, target = leaves[lane] * size, draws[seed, 1, lane] * errors[leaves[lane]]
            row = order[_row_at(shares, closest, first, min(first + size, len(rows)), target)]
            gain = _gain(boxes, rows, row, state, False)
            if gain > most:
                most, chosen = gain, row
        _gain(boxes, rows, chosen, state, True)
        seeds[seed] = chosen
    return seeds


@helper
def _row_at(shares: Floats, closest: Floats, start: int, stop: int, target: float) -> int:
    """The row at which the errors from `start` on add up to the target, or the last with any."""
    found = start
    for row in range(start, stop):
        error = shares[np.uintp(row)] * closest[np.uintp(row)]
        found = row if error > 0 else found
        target -= error
        if target < 0:
            break
    return found


@helper
def _gain(
    boxes: Boxes, rows: Floats, row: int, state: tuple[Floats, Floats, Floats, Floats], keep: bool
) -> float:
    """The error that a seed at this row saves. If it is kept, the state follows."""
    shares, closest, errors, worst = state
    gain, size = 0.0, boxes.leaf_size
    for first in range(0, boxes.n_leaves, WIDTH):
        excess = box_squares(boxes, first, rows, row) - simd.load(worst, first, WIDTH)
        near = simd.at_most(excess, 0.0)
        while near:
            leaf, near = first + simd.lowest_bit(near), near & (near - 1)
            saved = error = largest = simd.filled(rows, 0)
            for at in range(leaf * size, min((leaf + 1) * size, len(rows)), WIDTH):
                old, share = simd.load(closest, at, WIDTH), simd.load(shares, at, len(rows) - at)
                new = simd.minimum(point_squares(boxes, at, rows, row), old)
                saved = saved + share * (old - new)
                if keep:
                    simd.store(closest, at, WIDTH, new)
                    error, largest = error + share * new, simd.maximum(largest, new)
            gain += simd.total(saved)
            if keep:
                errors[leaf], worst[leaf] = simd.total(error), -simd.least(0.0 - largest)
    return gain
