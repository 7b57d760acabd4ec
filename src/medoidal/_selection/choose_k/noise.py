"""Rows without clusters, shaped like given ones."""

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import ndtri
from scipy.stats import rankdata

from medoidal._runtime.arrays import Floats


class UniformNoise:
    """A box with the rows' mean and covariance. Of all convex shapes, it looks most clustered."""

    def __init__(self, rows: Floats) -> None:
        self._mean = _mean(rows)
        self._axes = _principal_axes(rows)

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        """`size` new rows."""
        return self._mean + rng.uniform(-(3**0.5), 3**0.5, (size, len(self._axes))) @ self._axes


class OnePeakNoise:
    """The rows' rank correlations, and each column's own distribution with its valleys filled.

    Skewed or heavy-tailed rows have a higher silhouette than any box, and no clusters either.
    """

    def __init__(self, rows: Floats) -> None:
        self._quantiles = [_one_peak(column) for column in np.sort(rows, axis=0).T]
        self._axes = _principal_axes(ndtri(rankdata(rows, axis=0) / (len(rows) + 1)))

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        """`size` new rows."""
        scores = rng.standard_normal((size, len(self._axes))) @ self._axes
        # Evenly spaced quantiles give every draw the data's own tails, outliers included.
        shares = scores.argsort(axis=0).argsort(axis=0) / (size - 1)
        levels = np.linspace(0, 1, len(self._quantiles[0]))
        pairs = zip(shares.T, self._quantiles, strict=True)
        return np.column_stack([np.interp(share, levels, values) for share, values in pairs])


def _mean(rows: Floats) -> Floats:
    """From offsets, whose sum keeps its digits far from the origin."""
    return rows[0] + (rows - rows[0]).mean(axis=0)


def _principal_axes(rows: Floats) -> Floats:
    """The principal axes as rows, each as long as the standard deviation along it."""
    centred = rows - _mean(rows)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(rows))
    return (axes * np.sqrt(variances.clip(0))).T


def _one_peak(ordered: Floats) -> Floats:
    """Grenander's estimate: steps between the values that shrink to the mode, then grow."""
    window = max(len(ordered) // 8, 1)
    mode = int(np.argmin(ordered[window:] - ordered[:-window])) + window // 2
    steps = np.diff(ordered)
    steps[:mode] = isotonic_regression(steps[:mode], increasing=False).x
    steps[mode:] = isotonic_regression(steps[mode:]).x
    return ordered[0] + np.cumsum(np.append(0, steps))
