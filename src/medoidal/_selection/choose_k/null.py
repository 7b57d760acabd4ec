"""The null reference: scans of noise that has the data's shape and no clusters."""

import numpy as np

from medoidal._distances.base import Metric
from medoidal._distances.metrics.gower import Gower
from medoidal._distances.metrics.minkowski import Minkowski
from medoidal._distances.metrics.vectors import Euclidean, SquaredEuclidean, VectorMetric
from medoidal._distances.space import Space
from medoidal._runtime.arrays import NO_ROWS, Floats, Indices, Mask
from medoidal._selection.choose_k.embedding import embed
from medoidal._selection.choose_k.sample import ScanSample
from medoidal._selection.choose_k.scan import Scan

_WIDEST_TABLE = 128  # Wider rows are cheaper to embed than to imitate.
_MOST_ROWS = 2000
_FEW_VALUES = 8  # A column with no more is taken for categories.


class Null:
    """A box with the sample's mean and covariance. Of all convex shapes, it looks most clustered.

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
            rows, weights, is_squared = embed(scan.pool, scan.rng)
            self._rows = rows[_by_weight(weights)]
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

    def scan(self, size: int, largest_k: int) -> Scan:
        """A scan of `size` rows of noise."""
        rows = uniform_like(self._rows, size, self._rng)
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
        sample = ScanSample(space, weights, np.arange(len(rows)), NO_ROWS, rows)
        return Scan(self._scan.estimator, sample, largest_k, self._rng)


def uniform_like(rows: Floats, size: int, rng: np.random.Generator) -> Floats:
    """`size` rows from a box with these rows' mean and covariance."""
    mean = rows[0] + (rows - rows[0]).mean(axis=0)  # Offsets keep their digits far from the origin.
    centred = rows - mean
    variances, axes = np.linalg.eigh(centred.T @ centred / len(rows))
    return mean + rng.uniform(-1, 1, (size, len(axes))) @ (axes * np.sqrt(3 * variances.clip(0))).T


def _by_weight(weights: Floats) -> Indices:
    """Rows at even steps through the total weight, which then stand for all with equal weights."""
    size, totals = min(len(weights), _MOST_ROWS), np.cumsum(weights)
    return np.searchsorted(totals, (np.arange(size) + 0.5) / size * totals[-1])


def _categorical(metric: Gower, items: Floats) -> Mask:
    pairs = zip(metric.codings, items.T, strict=True)
    return np.array([c.type == "nominal" or len(np.unique(x)) <= _FEW_VALUES for c, x in pairs])


def _known_means(rows: Floats) -> Floats:
    return np.nansum(rows, axis=0) / np.maximum(np.sum(~np.isnan(rows), axis=0), 1)
