"""The null reference: scans of noise that has the data's shape and no clusters."""

from functools import cached_property

import numpy as np

from medoidal._distances.base import Metric
from medoidal._distances.metrics.gower import Gower
from medoidal._distances.metrics.minkowski import Minkowski
from medoidal._distances.metrics.vectors import Euclidean, SquaredEuclidean, VectorMetric
from medoidal._distances.space import Space
from medoidal._runtime.arrays import NO_ROWS, Floats, Indices, Mask
from medoidal._selection.choose_k.noise import OnePeakNoise, UniformNoise
from medoidal._selection.choose_k.sample import Sample
from medoidal._selection.choose_k.scan import Scan

_WIDEST_TABLE = 128  # Wider rows are cheaper to embed than to imitate.
_MOST_ROWS, _N_LANDMARKS = 2000, 300
_FEW_VALUES = 8  # A column with no more is taken for categories.


class Null:
    """Noise like a scan's sample.

    Rows of numbers are imitated as they are, and a mixed table's categories are shuffled. Any
    other data is first given coordinates by classical scaling.
    """

    def __init__(self, scan: Scan) -> None:
        self._scan, self._rng = scan, scan.rng
        sample = scan.sample
        metric, items = sample.space.metric, sample.space.items
        self._metric: Metric = metric
        self._dtype: type = np.float64
        self._categories = np.empty((len(sample), 0))
        if isinstance(metric, Gower) and items.shape[1] > 1:
            self._is_category = _categorical(metric, items)
            rows = items[_by_weight(sample.weights)]
            self._categories, self._rows = rows[:, self._is_category], rows[:, ~self._is_category]
            self._rows = np.where(np.isnan(self._rows), _known_means(self._rows), self._rows)
        elif isinstance(metric, VectorMetric | Minkowski) and metric.n_features <= _WIDEST_TABLE:
            rows = items[_by_weight(sample.weights), : metric.n_features]
            self._rows = rows.astype(np.float64)
        else:
            self._rows, is_squared = self._embedded()
            self._metric = SquaredEuclidean() if is_squared else Euclidean()
            self._metric.fit(self._rows)
            self._dtype = np.float32  # They are centred, and in the pool's unit.

    @property
    def dimension(self) -> float:
        """The number of columns that vary or, after scaling, the effective number of axes."""
        if self._metric is self._scan.sample.space.metric:
            columns = np.hstack([self._rows, self._categories[: len(self._rows)]])
            return max(int(np.count_nonzero(np.ptp(columns, axis=0))), 1)
        variances = self._rows.var(axis=0) / self._rows.var(axis=0).max()
        return float(variances.sum() ** 2 / np.sum(variances**2))

    def uniform(self, size: int) -> Scan:
        """A scan of `size` rows from a box."""
        return self._scan_of(self._uniform.draw(size, self._rng))

    def one_peak(self, size: int) -> Scan:
        """A scan of `size` rows that keep the data's skew and tails."""
        if self._rows.shape[1] == 0:
            return self.uniform(size)
        return self._scan_of(self._one_peak.draw(size, self._rng))

    @cached_property
    def _uniform(self) -> UniformNoise:
        return UniformNoise(self._rows)

    @cached_property
    def _one_peak(self) -> OnePeakNoise:
        return OnePeakNoise(self._rows)

    def _scan_of(self, rows: Floats) -> Scan:
        if isinstance(self._metric, Gower):
            items = np.empty((len(rows), len(self._is_category)))
            picks = self._rng.integers(len(self._rows), size=(len(rows), self._categories.shape[1]))
            items[:, self._is_category] = np.take_along_axis(self._categories, picks, axis=0)
            items[:, ~self._is_category] = rows.clip(0, 1)
        else:
            rows = rows.astype(self._dtype)
            items = self._metric.prepare(rows)
        # Uneven weights make noise look lumpy, so it gets the same ones.
        weights = self._rng.permutation(self._scan.sample.weights)[: len(rows)]
        space = Space(self._metric, items, items)
        sample = Sample(space, weights, np.arange(len(rows)), NO_ROWS, rows)
        return Scan(self._scan.estimator, sample, self._scan.largest_k, self._rng)

    def _embedded(self) -> tuple[Floats, bool]:
        """Coordinates for some rows, and whether the distances act as their squared distances."""
        pool = self._scan.pool
        order = self._rng.permutation(len(pool.columns))
        landmarks = order[_by_weight(pool.column_weights[order], _N_LANDMARKS)]
        distances = pool.distances[np.ix_(pool.columns[landmarks], landmarks)].astype(np.float64)
        distances = (distances + distances.T) / 2
        one, two, three = self._rng.integers(len(landmarks), size=(3, 4096))
        detours = distances[one, two] + distances[two, three]
        is_squared = np.mean(distances[one, three] > 1.05 * detours) > 0.01
        return _classical_scaling(distances if is_squared else distances**2), bool(is_squared)


def _by_weight(weights: Floats, most: int = _MOST_ROWS) -> Indices:
    """Rows at even steps through the total weight, which then stand for all with equal weights."""
    size, totals = min(len(weights), most), np.cumsum(weights)
    return np.searchsorted(totals, (np.arange(size) + 0.5) / size * totals[-1])


def _classical_scaling(squares: Floats) -> Floats:
    """The leading axes, up to the true total variance, which all positive ones could exceed."""
    centred = squares - squares.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(centred / 2)
    variances = -variances
    count = 1 + int(np.argmax(np.cumsum(variances) >= 0.99 * variances.sum()))
    return axes[:, :count] * np.sqrt(variances[:count].clip(0))


def _categorical(metric: Gower, items: Floats) -> Mask:
    pairs = zip(metric.codings, items.T, strict=True)
    return np.array([c.type == "nominal" or len(np.unique(x)) <= _FEW_VALUES for c, x in pairs])


def _known_means(rows: Floats) -> Floats:
    return np.nansum(rows, axis=0) / np.maximum(np.sum(~np.isnan(rows), axis=0), 1)
