"""A scan: one sample, clustered and measured at many k."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from medoidal._runtime.arrays import Indices
from medoidal._selection.choose_k.estimators import stand_in
from medoidal._selection.choose_k.fitters import Fit, fitter_for
from medoidal._selection.choose_k.pool import Measures, Pool
from medoidal._selection.choose_k.sample import ScanSample

# From a fit with more clusters to spare than both of these, a fresh start does as well.
_MOST_SPARE, _MOST_SPARE_SHARE = 4, 0.5


class Scan:
    """Each k is fitted once, from the fit just above it if there is one.

    Going down finds better clusterings than going up: a spare centre is easy to spot, and a
    missing one is not.
    """

    def __init__(
        self, estimator: Any, sample: ScanSample, largest_k: int, rng: np.random.Generator
    ) -> None:
        self.estimator, self.sample, self.largest_k, self.rng = estimator, sample, largest_k, rng
        self.pool = Pool(sample, largest_k, rng)
        self.fitter = fitter_for(stand_in(estimator), self.pool, rng)
        self.references: list[Scan] = []  # Scans of noise, for a criterion that compares with them.
        self._fits: dict[int, Fit] = {}
        self._measures: dict[int, Measures] = {}

    @property
    def possible(self) -> range:
        """The numbers of clusters that the sample can be split into and scored at."""
        most = min(self.pool.n_distinct, len(self.sample) - 1)
        return range(max(len(self.sample.fixed), 1), max(most, 1) + 1)

    def descend(self, ks: Iterable[int]) -> None:
        """Fit at these k, so that each can start from the one before."""
        for k in sorted(ks, reverse=True):
            self.fit(k)

    def fit(self, k: int) -> Fit:
        """The clustering at this k."""
        if k not in self._fits:
            reach = k + max(_MOST_SPARE, _MOST_SPARE_SHARE * k)
            above = min((other for other in self._fits if k < other <= reach), default=0)
            self._fits[k] = self.fitter.fit(k, self.sample.weights, self._fits.get(above))
        return self._fits[k]

    def of_rows(self, rows: Indices) -> "Scan":
        """A scan of some of the sample's rows."""
        return Scan(self.estimator, self.sample.subset(rows), self.largest_k, self.rng)

    def measures(self, k: int) -> Measures:
        """How good the clustering at this k is."""
        if k not in self._measures:
            labels = self.fit(k).labels if k > 1 else np.zeros(len(self.sample), np.intp)
            self._measures[k] = self.pool.measure(labels)
            if self.pool.is_thin:
                squares = self.fitter.radii(self.fit(k)) ** 2
                scatter = float(np.average(squares, weights=self.sample.weights))
                self._measures[k] = self._measures[k]._replace(scatter=scatter)
        return self._measures[k]
