"""The importance sampler."""

import numpy as np

from medoidal._runtime.arrays import Floats, Indices
from medoidal._runtime.jit import kernel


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
    offsets = np.full(size + 2, 1 - rng.random())
    rows, chances = draw_by_importance(shares, size / shares.sum(), offsets, order, None, 0.0)
    if len(rows) < 0.9 * size:  # Rows that are certain anyway took too much of the chance.
        return draw_by_importance(shares, _scale_for(shares, size), offsets, order, None, 0.0)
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
