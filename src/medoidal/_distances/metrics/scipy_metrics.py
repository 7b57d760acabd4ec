"""SciPy's other distances, computed by SciPy."""

from typing import Any, NamedTuple

import numpy as np

from medoidal._distances.base import LearningMetric, each_tile
from medoidal._distances.blocks import Tiles
from medoidal._distances.inputs import check_feature_count
from medoidal._distances.metrics.vectors import WideVectorMetric
from medoidal._runtime.arrays import Array, Floats
from medoidal._runtime.moments import Moments


class SciPyMetric(WideVectorMetric):
    """A distance from `scipy.spatial.distance.cdist`, with an optional weight for each column."""

    def __init__(self, w: Any = None) -> None:
        self.options = {} if w is None else {"w": np.array(w, np.float64)}

    def fill(self, left: Array, right: Array, tiles: Tiles, out: Floats) -> None:
        from scipy.spatial.distance import cdist

        for rows, columns, block in each_tile(tiles, out):
            cdist(left[rows], right[columns], self.name, out=block, **self.options)
            if np.isfinite(block).all():
                continue
            for row, column in np.argwhere(~np.isfinite(block)):
                a, b = left[rows[row]], right[columns[column]]
                if not np.array_equal(a, b):
                    raise ValueError(f"{self.name} is {block[row, column]} between {a} and {b}.")
                block[row, column] = 0  # SciPy divides 0 by 0 for two rows of zeros.

    def nanoseconds(self, items: Array) -> float:
        return 3.0 + items.shape[1]

    def state(self) -> dict[str, Any]:
        return {"params": self.options}


class BrayCurtis(SciPyMetric):
    """The summed absolute differences over the summed absolute sums."""

    name = "braycurtis"
    column_scale = "raw"


class Canberra(SciPyMetric):
    """The sum of each absolute difference over the two cells' sizes."""

    name = "canberra"
    column_scale = "raw"
    triangle_power = 1


class _Spread(NamedTuple):
    """What a spread is learnt from."""

    moments: Moments
    row_weight: float  # What one observation weighs: 1, or the least weight if that is less.
    low: Floats
    high: Floats

    @property
    def covariances(self) -> Floats:
        """Their matrix, or only its diagonal."""
        return self.moments.scatter / max(self.moments.weight - self.row_weight, self.row_weight)


class _Whitening(SciPyMetric, LearningMetric):
    """Euclidean, after dividing out a spread that is given or learnt."""

    full: bool  # Whether it takes the covariances between columns too.

    def fit(self, X: Any) -> Floats:
        rows = super().fit(X)
        self.learn(self._spread(rows, np.ones(len(rows))))
        return rows

    def fit_both(self, X: Any, Y: Any) -> tuple[Floats, Floats]:
        left, right = self._read(X), self._read(Y)
        check_feature_count(left.shape[1], right.shape[1])
        self.fit(np.vstack([left, right]))
        return self.prepare(left), self.prepare(right)

    def summarise(self, X: Any, weights: Floats) -> _Spread:
        return self._spread(self._read(X), weights)

    def combine(self, summaries: list[_Spread]) -> _Spread:
        moments, row_weights, lows, highs = zip(*summaries, strict=True)
        return _Spread(Moments.merged(moments), min(row_weights), np.min(lows, 0), np.max(highs, 0))

    def _spread(self, rows: Floats, weights: Floats) -> _Spread:
        moments = Moments.of(rows, weights, self.full)
        return _Spread(moments, weights.min(initial=1), rows.min(0), rows.max(0))


class StandardisedEuclidean(_Whitening):
    """Euclidean, with each column's variance `V` divided out. By default it is learnt in fit."""

    name = "seuclidean"
    full = False

    def __init__(self, V: Any = None) -> None:
        self.options = {} if V is None else {"V": np.array(V, np.float64)}

    def learn(self, summary: _Spread) -> None:
        self.n_features = len(summary.low)
        self.options.setdefault("V", np.where(summary.high > summary.low, summary.covariances, 1))
        self.triangle_power = 1 if (self.options["V"] > 0).all() else None


class Mahalanobis(_Whitening):
    """Euclidean under the inverse covariance `VI`. By default it is learnt in fit."""

    name = "mahalanobis"
    full = True

    def __init__(self, VI: Any = None) -> None:
        self.options = {} if VI is None else {"VI": np.array(VI, np.float64)}

    def learn(self, summary: _Spread) -> None:
        covariances, self.n_features = summary.covariances, len(summary.low)
        shape = covariances.shape
        if not self.options:
            # Standardising first keeps columns of small numbers from passing for redundant ones.
            scales = np.where(summary.high > summary.low, covariances.diagonal() ** 0.5, np.inf)
            products = np.outer(scales, scales)
            inverse = np.linalg.pinv(covariances / products, rcond=1e-12, hermitian=True)
            self.options["VI"] = inverse / products
        if self.options["VI"].shape != shape:
            raise ValueError(f"VI must have shape {shape}, not {self.options['VI'].shape}.")
        self.triangle_power = 1 if _is_semidefinite(self.options["VI"]) else None

    def nanoseconds(self, items: Array) -> float:
        return 5 + items.shape[1] ** 2 / 2


def _is_semidefinite(matrix: Floats) -> bool:
    """Whether no direction has a negative square, beyond rounding."""
    if not np.isfinite(matrix).all():
        return False
    eigenvalues = np.linalg.eigvalsh(matrix + matrix.T)
    return bool(eigenvalues[0] >= -1e-12 * eigenvalues[-1])


class BooleanSciPyMetric(SciPyMetric):
    """A distance between rows of truth values. Any number but zero is true."""

    column_scale = "flags"

    def _embed(self, rows: Array) -> Array:
        return rows != 0


class Dice(BooleanSciPyMetric):
    """The cells that are true in one row, over the true cells of both."""

    name = "dice"
    greatest_distance = 1


class RogersTanimoto(BooleanSciPyMetric):
    """The share of cells that differ, with those counted twice."""

    name = "rogerstanimoto"
    greatest_distance = 1
    triangle_power = 1


class RussellRao(BooleanSciPyMetric):
    """The share of cells that are not true in both. A row is not at 0 from itself."""

    name = "russellrao"
    greatest_distance = 1


class SokalSneath(BooleanSciPyMetric):
    """Jaccard's distance with the cells that differ counted twice."""

    name = "sokalsneath"
    greatest_distance = 1
    triangle_power = 1


class Yule(BooleanSciPyMetric):
    """One minus Yule's Q."""

    name = "yule"
