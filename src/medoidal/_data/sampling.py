"""The importance sampler."""

from functools import partial

import numpy as np

from medoidal._runtime.arrays import Floats, Indices
from medoidal._runtime.jit import kernel
from medoidal._runtime.passes import row_blocks, run_pass

ROWS_PER_BLOCK = 2**16  # Of a pass that spends a few nanoseconds on a row: a quarter millisecond.


@kernel
def draw_by_importance(
    shares: Floats,
    scale: float,
    offsets: Floats,
    order: Indices | None,
    errors: Floats | None,
    error_scale: float,
) -> tuple[Indices, Floats]:
    """Rows, and what to divide their weights by so that they stand for all.

    A row's chance is `share * (scale + error_scale * error)`. The chances are laid end to end, in
    the given order if any, and unit length i gives the row at `offsets[i]`. So independent offsets
    make a stratified sample, and equal ones a systematic sample. There must be two offsets more
    than the chances add up to.
    """
    rows, divisors = np.empty(len(offsets), np.intp), np.empty(len(offsets))
    count = stratum = 0
    position = 0.0
    for step in range(len(shares) if order is None else len(order)):
        row = step if order is None else order[step]
        chance = shares[row] * (scale if errors is None else scale + error_scale * errors[row])
        hits = 0
        if chance >= 1:
            hits, chance = 1, 1.0
        else:
            position += chance
            while stratum < len(offsets) and position > stratum + offsets[stratum]:
                stratum += 1
                hits += 1
        if hits and count < len(rows):
            rows[count], divisors[count] = row, chance / hits
            count += 1
    return rows[:count], divisors[:count]


def draw_systematically(
    shares: Floats, order: Indices, size: int, rng: np.random.Generator
) -> tuple[Indices, Floats]:
    """About `size` rows by their shares, and their chances.

    Stepping evenly through an order with similar rows side by side gives every region its due,
    where independent draws would add noise as large as the differences between good solutions.
    """
    blocks = row_blocks(len(order), ROWS_PER_BLOCK)
    starts = list(zip(blocks, 1 - rng.random(len(blocks)), strict=True))

    def step_through(scale: float, start: tuple[slice, float]) -> tuple[Indices, Floats]:
        rows = order[start[0]]
        offsets = np.full(min(size, len(rows)) + 2, start[1])
        return draw_by_importance(shares, scale, offsets, rows, None, 0.0)

    drawn = run_pass(partial(step_through, size / shares.sum()), starts)
    if sum(len(rows) for rows, _ in drawn) < 0.9 * size:  # Certain rows took too much chance.
        drawn = run_pass(partial(step_through, _scale_for(shares, size)), starts)
    rows, chances = map(np.concatenate, zip(*drawn, strict=True))
    return rows, chances


def _scale_for(shares: Floats, size: int) -> float:
    """The factor that makes shares into chances which, capped at 1, add up to `size`."""
    shares = shares[shares > 0]
    if size >= len(shares):
        return min(2 / shares.min(), 1e300)
    split = np.partition(shares, -size)
    largest = np.sort(split[-size:])
    levels = (split[:-size].sum() + np.cumsum(largest)) / np.arange(1, size + 1)
    return 1 / levels[largest <= levels][-1]
