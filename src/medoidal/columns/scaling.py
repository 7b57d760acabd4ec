"""Putting columns of numbers on one scale, on which no few values decide the clusters."""

from dataclasses import dataclass, replace

import numpy as np

from medoidal.runtime.arrays import Floats

_SAMPLE_ROWS = 50_000
_SKEWED = 1.5  # A normal column's skewness is 0, and an exponential one's is 2.
_MOST_DEVIATIONS = 5  # A rare 1 among 0s would otherwise lie dozens of deviations out.


@dataclass(frozen=True)
class Scaling:
    """What happens to a column's values, in order."""

    fill: float = 0.0  # Stands in for a missing value, under metrics that allow none.
    knee: float | None = None  # The scale is even below this size, and logarithmic above it.
    low: float | None = None
    high: float | None = None
    centre: float = 0.0
    spread: float = 1.0

    def apply(self, values: Floats) -> Floats:
        """The scaled values. NaN stays NaN."""
        if self.knee is not None:
            values = np.arcsinh(values / self.knee)
        if self.low is not None or self.high is not None:
            values = np.clip(values, self.low, self.high)
        if self.centre != 0 or self.spread != 1:
            values = values - self.centre
            values /= self.spread
        return values

    def count_capped(self, values: Floats) -> int:
        """How many of the values lie beyond the caps."""
        if self.low is None and self.high is None:
            return 0
        free = replace(self, low=None, high=None)
        return int((np.abs(free.apply(values) - self.apply(values)) > 0).sum())


def learn_scaling(values: Floats, method: str) -> Scaling:
    """A column's scaling, by `method`: auto, standard, range or none. No value is missing."""
    sample = _sorted_sample(values)
    scaling = Scaling(fill=float(sample[len(sample) // 2]))
    if method == "none":
        return scaling
    if method == "range":
        return replace(scaling, centre=float(values.min()), spread=float(np.ptp(values)) or 1.0)
    if method == "auto":
        scaling = replace(scaling, knee=_knee(sample))
        low, high = _fences(scaling.apply(sample))
        least, most = scaling.apply(np.array([values.min(), values.max()]))
        scaling = replace(
            scaling, low=low if least < low else None, high=high if most > high else None
        )
        values = scaling.apply(values)
    centre, spread = float(values.mean()), float(values.std())
    if method == "auto":
        reach = max(values.max() - centre, centre - values.min())
        spread = max(spread, float(reach) / _MOST_DEVIATIONS)
    return replace(scaling, centre=centre, spread=spread or 1.0)


def mean_gap(values: Floats) -> float:
    """The mean difference between two of the values, as a share of their range."""
    ordered = _sorted_sample(values)
    ranks = np.arange(1 - len(ordered), len(ordered), 2)
    return float(2 * ranks @ (ordered - ordered[0]) / len(ordered) ** 2 / (np.ptp(values) or 1))


def _sorted_sample(values: Floats) -> Floats:
    if len(values) > _SAMPLE_ROWS:
        values = values[np.random.default_rng(0).integers(len(values), size=_SAMPLE_ROWS)]
    return np.sort(values)


def _fences(ordered: Floats) -> tuple[float, float]:
    """The middle 90% of the values, widened each way by its width: 5 deviations, if normal."""
    if len(ordered) < 8:
        return -np.inf, np.inf
    tail = -(-len(ordered) // 20)
    low, high = float(ordered[tail]), float(ordered[-1 - tail])
    width = high - low
    if not width:  # Nearly all values are one, so the others set the scale.
        others = np.abs(ordered[ordered != low] - low)
        width = 3 * float(np.median(others)) if len(others) else np.inf
    return low - width, high + width


def _knee(ordered: Floats) -> float | None:
    """Where a logarithmic scale should start, if the bulk of the values is skewed and it helps."""
    sizes = np.abs(ordered[ordered != 0])
    before = _skewness(ordered)
    if before < _SKEWED or sizes.min() == sizes.max():
        return None
    knee = float(np.quantile(sizes, 0.1))
    return knee if _skewness(np.arcsinh(ordered / knee)) < 0.9 * before else None


def _skewness(ordered: Floats) -> float:
    capped = ordered.clip(*_fences(ordered))
    deviations = (capped - capped.mean()) / (capped.std() or 1.0)
    return abs(float((deviations * deviations * deviations).mean()))
