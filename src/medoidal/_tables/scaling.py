"""Putting columns of numbers on one scale, on which no few values decide the clusters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from medoidal._runtime.arrays import Floats

_SAMPLE_ROWS = 50_000  # Quick to sort, and a group of one row in a thousand has 50 here.
_SKEWED = 1.5  # A normal column's skewness is 0, and an exponential one's is 2.
_MOST_DEVIATIONS = 5  # A rare 1 among 0s would otherwise lie dozens of deviations out.
_TAIL = 0.002  # A range that leaves out this share at each end does not grow with the rows.
_SOFTNESS = 1 / 30  # Of the span between the fences: a value of 1e9 ends a deviation beyond them.
_LEAST_GROUP = 4  # Fewer far values, or fewer than one in a thousand, are strays.
# A far group's gap times its share of the rows, in spans. At this, a medoid gains more from the
# group than from halving a normal column, and less than from parting two clear groups.
_GROUP_PULL = 1 / 15


@dataclass(frozen=True)
class Scaling:
    """What happens to a column's values, in order."""

    fill: float = 0.0  # Stands in for a missing value, under metrics that allow none.
    seam: float | None = None  # Longitudes run from here, once round.
    knee: float | None = None  # The scale is even below this size, and logarithmic above it.
    low: float | None = None  # Values beyond these fences are drawn in,
    high: float | None = None
    knots: Sequence[Sequence[float]] = ()  # along a line through these points, if there are any,
    softness: float = 0.0  # and past its ends by this much times a logarithm's logarithm.
    centre: float = 0.0
    spread: float = 1.0

    @property
    def capped(self) -> "Scaling":
        """The same, with far values on the fences. It shows the spread of the others."""
        return replace(self, knots=())

    def apply(self, values: Floats) -> Floats:
        """The scaled values. NaN stays NaN."""
        values = self._unfenced(values)
        if self.low is not None or self.high is not None:
            free, values = values, np.clip(values, self.low, self.high)
            if self.knots:
                far = np.flatnonzero(free != values)
                values[far] = self._drawn_in(free[far])
        if self.centre != 0 or self.spread != 1:
            values = values - self.centre
            values /= self.spread
        return values

    def count_far(self, values: Floats) -> int:
        """How many of the values lie beyond the fences."""
        if self.low is None and self.high is None:
            return 0
        free = self._unfenced(values)
        return int((np.abs(free - np.clip(free, self.low, self.high)) > 0).sum())

    def _unfenced(self, values: Floats) -> Floats:
        if self.seam is not None:
            values = self.seam + (values - self.seam) % 360
        return values if self.knee is None else np.arcsinh(values / self.knee)

    def _drawn_in(self, values: Floats) -> Floats:
        places, images = np.transpose(self.knots)
        excess = (values - values.clip(places[0], places[-1])) / self.softness
        rest = self.softness * np.sign(excess) * np.log1p(np.log1p(np.abs(excess)))
        return np.asarray(np.interp(values, places, images) + rest)


def learn_scaling(values: Floats, method: str, seam: float | None = None) -> Scaling:
    """A column's scaling, by `method`: auto, standard, range or none. No value is missing.

    The method "fenced" is "auto" without the logarithm, for values whose zero means nothing.
    """
    scaling = Scaling(seam=seam)
    values = scaling.apply(values)
    sample = _sorted_sample(values)
    scaling = replace(scaling, fill=float(sample[len(sample) // 2]))
    if method == "none":
        return scaling
    if method == "range":
        return replace(scaling, centre=float(values.min()), spread=float(np.ptp(values)) or 1.0)
    if method == "standard":
        return replace(scaling, centre=float(values.mean()), spread=float(values.std()) or 1.0)
    knee = _knee(sample) if method == "auto" else None
    scaling = _fenced(replace(scaling, knee=knee), sample, values)
    values = scaling.capped.apply(values)
    centre = float(values.mean())
    reach = float(max(values.max() - centre, centre - values.min()))
    spread = max(float(values.std()), reach / _MOST_DEVIATIONS)
    return replace(scaling, centre=centre, spread=spread or 1.0)


def for_means(scaling: Scaling, values: Floats) -> Scaling:
    """A wider spread for a column with far values, whose squares would drown the other columns.

    Far groups count towards the deviation. Where the tails are long, the spread is the geometric
    mean of the deviation and a quarter of the range.
    """
    sample = _sorted_sample(values)
    low, high = np.quantile(scaling.capped.apply(sample), [_TAIL, 1 - _TAIL])
    factor = max(float(scaling.apply(sample).std()), 1) * max(float(high - low) / 4, 1) ** 0.5
    return replace(scaling, spread=scaling.spread * factor)


def _fenced(scaling: Scaling, sample: Floats, values: Floats) -> Scaling:
    """The scaling, with a fence on each side that has far values."""
    ordered = scaling.apply(sample)
    low, high = _fences(ordered)
    least, most = scaling.apply(np.array([values.min(), values.max()]))
    if low <= least and most <= high:
        return scaling
    below = [[-place, -image] for place, image in _knots(-ordered[::-1], -low, high - low)]
    return replace(
        scaling,
        low=low if least < low else None,
        high=high if most > high else None,
        knots=below[::-1] + _knots(ordered, high, high - low),
        softness=_SOFTNESS * (high - low),
    )


def _knots(ordered: Floats, fence: float, span: float) -> list[list[float]]:
    """From the upper fence on, points that shorten the gap before each far group and keep it whole.

    A group starts after a gap that is wide beside both the bulk and the group's first values. A
    sole group of one value is more likely a code such as 9999, and stays by the fence.
    """
    knots = [[fence, fence]]
    least = max(_LEAST_GROUP, len(ordered) // 1000)
    rows = np.arange(np.searchsorted(ordered, fence, "right"), len(ordered) - least + 1)
    gaps, extents = ordered[rows] - ordered[rows - 1], ordered[rows + least - 1] - ordered[rows]
    starts = rows[gaps > np.maximum(span / 3, 2 * extents)]
    if len(starts) == 1 and ordered[starts[0]] == ordered[-1]:
        return knots
    for group in np.split(ordered, starts)[1:]:
        (place, image), first = knots[-1], float(group[0])
        image += min(first - place, _GROUP_PULL * span * len(ordered) / len(group))
        extent = min(float(group[-1]) - first, span)
        knots += [[first, image], [first + extent, image + extent]]
    return knots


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
    if _skewness(_bulk(ordered)) < _SKEWED:  # Far groups skew it, and a logarithm would blur them.
        return None
    knee = float(np.quantile(sizes, 0.1))
    return knee if _skewness(np.arcsinh(ordered / knee)) < 0.9 * before else None


def _bulk(ordered: Floats) -> Floats:
    """The middle values, out to a gap on either side that is twice as wide as they are."""
    middle = len(ordered) // 2
    for _ in range(2):
        extents = ordered[middle:-1] - ordered[len(ordered) // 20]
        ends = np.flatnonzero((np.diff(ordered[middle:]) > 2 * extents) & (extents > 0))
        kept = ordered[: middle + ends[0] + 1] if len(ends) else ordered
        ordered, middle = -kept[::-1], len(kept) // 2
    return ordered


def _skewness(ordered: Floats) -> float:
    capped = ordered.clip(*_fences(ordered))
    deviations = (capped - capped.mean()) / (capped.std() or 1.0)
    return abs(float((deviations * deviations * deviations).mean()))
