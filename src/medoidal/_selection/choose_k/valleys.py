"""Whether the values of one column have two peaks."""

import numpy as np
from scipy.special import kl_div

from medoidal._runtime.arrays import Floats, Indices, running_starts

_N_EVEN_CUTS, _N_TAIL_CUTS, _N_WIDEST_GAPS = 12, 6, 3
_FEWEST_IN_PEAK = 4  # Fewer rows can lie close together in a long tail.


def has_valley(values: Floats, weights: Floats, risk: float) -> bool:
    """Whether some stretch of values is sparser than a stretch on each side, beyond chance.

    With one peak, none is. `risk` is about the chance that such values pass all the same.
    """
    distinct, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(distinct) < 3:
        return False
    edges = _value_edges(distinct)
    cuts = _cuts(edges, counts)
    places = edges[cuts]
    n_rows, masses, squares = (
        np.append(0, np.cumsum(np.bincount(inverse, terms)))[(cuts + 1) // 2]
        for terms in (np.ones(len(weights)), weights, weights**2)
    )

    # Each pair of adjacent stretches, and the deviance of their having one density.
    order = np.arange(len(cuts))
    start, middle, end = np.nonzero((order[:, None] < order)[:, :, None] & (order[:, None] < order))
    total, left = masses[end] - masses[start], masses[middle] - masses[start]
    even = total * (places[middle] - places[start]) / (places[end] - places[start])
    deviances = 2 * (kl_div(left, even) + kl_div(total - left, total - even)) * total
    deviances /= np.maximum(squares[end] - squares[start], np.finfo(float).tiny)

    is_fall = (left > even) & (n_rows[middle] - n_rows[start] >= _FEWEST_IN_PEAK)
    is_rise = (left < even) & (n_rows[end] - n_rows[middle] >= _FEWEST_IN_PEAK)
    falls, rises = np.zeros((2, len(cuts), len(cuts)))
    np.fmax.at(falls, (middle, end), deviances * is_fall)
    np.fmax.at(rises, (start, middle), deviances * is_rise)
    # A short stretch had more places in which to be sparse by chance.
    inside = np.abs(n_rows - n_rows[:, None])
    beside = np.minimum(n_rows[:, None], len(values) - n_rows)
    return bool((np.minimum(falls, rises) > 2 * np.log((1 + beside / (1 + inside)) / risk)).any())


def _value_edges(distinct: Floats) -> Floats:
    """Both ends of the stretch that each value stands for, on a scale near 1.

    Counts and rounded values reach halfway to their neighbours, so their steps are no valleys.
    A gap stays open only if it is over twice as wide as the next one.
    """
    values = distinct / 2 - distinct[0] / 2
    values /= values[-1]
    gaps = np.diff(values)
    before, after = np.append(gaps[0], gaps), np.append(gaps, gaps[-1])
    ends = values - np.minimum(before / 2, after), values + np.minimum(after / 2, before)
    return np.maximum.accumulate(np.column_stack(ends).ravel())


def _cuts(edges: Floats, counts: Indices) -> Indices:
    """The edges at which stretches start and end.

    They lie at even ranks and at even values. More lie in the tails and round the widest gaps,
    where small groups are.
    """
    n_rows = counts.sum()
    tail = np.geomspace(1, n_rows / 4, _N_TAIL_CUTS)
    ranks = np.concatenate([np.linspace(0, n_rows, _N_EVEN_CUTS + 1), tail, n_rows - tail])
    starts = 2 * np.searchsorted(running_starts(counts), ranks)
    widest = 2 * np.argsort(-np.diff(edges)[1::2], kind="stable")[:_N_WIDEST_GAPS] + 1
    even = np.searchsorted(edges, np.linspace(0, 1, _N_EVEN_CUTS + 1))
    cuts = np.unique(np.concatenate([starts, even, widest, widest + 1]).clip(max=len(edges) - 1))
    return cuts[np.append(np.diff(edges[cuts]) > 0, True)]
