"""A scan: one sample, clustered and measured at many k."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from medoidal._selection.choose_k.estimators import stand_in
from medoidal._selection.choose_k.fitters import Fit, fitter_for
from medoidal._selection.choose_k.pool import Measures, Pool
from medoidal._selection.choose_k.sample import Sample

_NEARLY_ALL = 0.99
_WARM_REACH = 4  # From a fit with more clusters to spare than this, a fresh start does as well.


class Scan:
    """Each k is fitted once, from the fit just above it if there is one.

    Going down finds better clusterings than going up: a spare centre is easy to spot, and a
    missing one is not.
    """

    def __init__(
        self, estimator: Any, sample: Sample, largest_k: int, rng: np.random.Generator
    ) -> None:
        self.estimator, self.sample, self.largest_k, self.rng = estimator, sample, largest_k, rng
        self.pool = Pool(sample, largest_k, rng)
        self.fitter = fitter_for(stand_in(estimator), self.pool, rng)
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
            above = (self._fits.get(k + step) for step in range(1, _WARM_REACH + 1))
            self._fits[k] = self.fitter.fit(k, self.sample.weights, next(filter(None, above), None))
        return self._fits[k]

    def is_lopsided(self, k: int) -> bool:
        """Whether one cluster holds nearly all the weight."""
        masses = np.bincount(self.fit(k).labels, self.sample.weights)
        return bool(masses.max() > _NEARLY_ALL * masses.sum())

    def measures(self, k: int) -> Measures:
        """How good the clustering at this k is."""
        if k not in self._measures:
            labels = self.fit(k).labels if k > 1 else np.zeros(len(self.sample), np.intp)
            self._measures[k] = self.pool.measure(labels)
        return self._measures[k]
