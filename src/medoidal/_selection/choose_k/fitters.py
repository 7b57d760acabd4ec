"""Clustering a sample at one k after another, in the way that suits each kind of estimator."""

import warnings
from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning

from medoidal._data.rows import MemoryRows
from medoidal._distances.metrics.vectors import as_vectors
from medoidal._distances.pairwise import pairwise_distances
from medoidal._distances.space import Space
from medoidal._kmeans.estimator import KMeans
from medoidal._kmeans.inputs import unit_rows
from medoidal._kmeans.parts import as_part
from medoidal._kmedoids.problem import Problem
from medoidal._kmedoids.sampling import top_up
from medoidal._kmedoids.search.stages import search
from medoidal._kmedoids.swap.swapper import Swapper
from medoidal._mixture.units import Units
from medoidal._runtime.arrays import Array, Floats, Indices
from medoidal._runtime.progress import Meter
from medoidal._selection.choose_k.estimators import (
    configured,
    fit_weighted,
    has_medoids,
    is_kmeans,
    is_mixture,
    mean_metric,
)
from medoidal._selection.choose_k.pool import Pool

# Up to this k, the best clustering can be unlike any that a finer one leads to, so each k also gets
# a fresh start.
_MOST_REFITTED = 20


class Fit(NamedTuple):
    """A clustering of the sample."""

    labels: Indices
    centres: Array  # Points, columns of the pool, or rows of the sample.
    model: Any = None  # The fitted estimator, if the fitter used one.
    radii: Floats | None = None  # If the fit measured them anyway.


class Fitter(ABC):
    """Clusters one pool's sample as `estimator` would."""

    def __init__(self, estimator: Any, pool: Pool, rng: np.random.Generator) -> None:
        self.estimator, self.pool, self.sample, self.rng = estimator, pool, pool.sample, rng

    @abstractmethod
    def fit(self, k: int, weights: Floats, finer: Fit | None = None) -> Fit:
        """`k` clusters, starting from a fit with a few more if there is one."""

    @abstractmethod
    def gaps(self, centres: Array) -> Floats:
        """The distances among these centres."""

    @abstractmethod
    def radii(self, fit: Fit) -> Floats:
        """The distance from each row to its centre."""

    def _survivors(self, finer: Fit, k: int, power: int) -> Array:
        """The `k` centres that are left when those whose rows are cheapest to move have gone."""
        costs = self.gaps(finer.centres) ** power
        np.fill_diagonal(costs, np.inf)
        masses = np.bincount(finer.labels, self.sample.weights, len(costs))
        is_kept, n_fixed = np.ones(len(costs), bool), len(self.sample.fixed)
        numbers, heirs = np.arange(len(costs)), costs.argmin(axis=1)
        for _ in range(len(costs) - k):
            losses = masses * np.where(is_kept, costs[numbers, heirs], 0)
            gone = n_fixed + np.where(is_kept, losses, np.inf)[n_fixed:].argmin()
            masses[heirs[gone]] += masses[gone]
            is_kept[gone], costs[:, gone] = False, np.inf
            orphans = np.flatnonzero(is_kept & (heirs == gone))
            heirs[orphans] = costs[orphans].argmin(axis=1)
        return finer.centres[is_kept]


class MedoidFitter(Fitter):
    """PAM's swaps on the pool. Every method of `KMedoids` aims at the loss that these lower."""

    @cached_property
    def _costs(self) -> Floats:
        costs = self.pool.medoid_costs
        return np.square(costs) if self.estimator.squared else costs

    def fit(self, k: int, weights: Floats, finer: Fit | None = None) -> Fit:
        pool, costs = self.pool, self._costs
        candidates = np.union1d(np.flatnonzero(weights[pool.columns]), pool.fixed)
        if k <= len(candidates) < len(pool.columns):
            costs = costs.take(candidates, axis=1)
        else:
            candidates = np.arange(len(pool.columns))
        if finer is None:
            start = top_up(np.searchsorted(candidates, pool.fixed), k, len(candidates), self.rng)
        else:
            kept = self._survivors(finer, k, 2 if self.estimator.squared else 1)
            start = np.searchsorted(candidates, kept)
        swapper = Swapper.on_matrix(costs, weights, start, len(pool.fixed), self.sample.space.meter)
        if k > len(pool.fixed):
            swapper.swap_eagerly()
        medoids = candidates[swapper.medoids]
        return Fit(pool.medoid_costs.take(medoids, axis=1).argmin(axis=1), medoids)

    def gaps(self, centres: Array) -> Floats:
        among = self.pool.distances[np.ix_(self.pool.columns[centres], centres)]
        return among * np.float64(self.pool.unit)

    def radii(self, fit: Fit) -> Floats:
        distances = self.pool.distances[np.arange(len(fit.labels)), fit.centres[fit.labels]]
        return distances * np.float64(self.pool.unit)


class SearchFitter(Fitter):
    """The default search of `KMedoids`, for more medoids than the pool has candidates for."""

    @cached_property
    def _space(self) -> Space:
        space = self.sample.space.charging_gaps(self.sample.weights)
        return replace(space, squared=bool(self.estimator.squared))

    def fit(self, k: int, weights: Floats, finer: Fit | None = None) -> Fit:
        power, fixed = 2 if self.estimator.squared else 1, self.sample.fixed
        problem = Problem(
            space=self._space,
            weights=weights / weights.max(),
            n_clusters=k,
            fixed=fixed,
            init="auto" if finer is None else self._survivors(finer, k, power),
            effort="fast",
            max_iter=None,
            n_axes=self.estimator.n_axes,
            rng=self.rng,
        )
        medoids = search(problem).medoids if k > len(fixed) else fixed
        labels, costs = self._space.assign(medoids)
        return Fit(labels, medoids, radii=costs.astype(np.float64) ** (1 / power))

    def gaps(self, centres: Array) -> Floats:
        return self.sample.space.matrix(centres, centres).astype(np.float64)

    def radii(self, fit: Fit) -> Floats:
        return np.asarray(fit.radii)


class MeanFitter(Fitter):
    """k-means, whose centres then start any other estimator that works on numbers."""

    def fit(self, k: int, weights: Floats, finer: Fit | None = None) -> Fit:
        table = self._table
        metric: Any = mean_metric(self.estimator)
        means = partial(KMeans, k, metric=metric, random_state=self.rng, n_jobs=1)
        start = None if finer is None else self._survivors(finer, k, 2)
        if start is None:
            rivals = [means()]
        elif k <= _MOST_REFITTED:
            rivals = [means(init=start), means()]
        else:
            # A short breath escapes poor optima, but works on a subsample that may miss light rows.
            rivals = [means(init=start), means(init=start, breathing=True, effort="fast")]
        # A k that suits the data badly is part of any scan, and no cause for a warning.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fitted = (rival.fit(table, sample_weight=weights) for rival in rivals)
            model = min(fitted, key=lambda rival: rival.inertia_)
            centres, labels = model.cluster_centers_, model.labels_
            if not is_kmeans(self.estimator):
                seed = int(self.rng.integers(2**31))
                start = self._in_given_units(centres)
                model = configured(self.estimator, k, start, random_state=seed, verbose=False)
                labels = fit_weighted(model, self.sample.table, weights)
        return Fit(labels.astype(np.intp), centres, model)

    def gaps(self, centres: Array) -> Floats:
        return cdist(centres, centres)

    def radii(self, fit: Fit) -> Floats:
        table = self._table
        if mean_metric(self.estimator) == "cosine":
            table, _ = unit_rows(table.astype(np.float64))
        if issparse(table):
            distances = pairwise_distances(table, fit.centres, metric="euclidean")
            return distances[np.arange(len(distances)), fit.labels]
        return np.linalg.norm(table - fit.centres[fit.labels].astype(np.float64), axis=1)

    @cached_property
    def _table(self) -> Any:
        """The rows that k-means sees."""
        return self.sample.table

    def _in_given_units(self, centres: Floats) -> Floats:
        return centres


class MixtureFitter(MeanFitter):
    """Starts a mixture as it starts itself: from k-means on standardised columns."""

    @cached_property
    def _units(self) -> Units:
        part = as_part(as_vectors(self.sample.table), self.sample.weights)
        shared = getattr(self.estimator, "covariance_type", None) == "spherical"
        return Units.of(MemoryRows.of(part, Meter()), shared)

    @cached_property
    def _table(self) -> Any:
        return self._units.standardised(as_vectors(self.sample.table))

    def _in_given_units(self, centres: Floats) -> Floats:
        return self._units.restored(centres)


def fitter_for(estimator: Any, pool: Pool, rng: np.random.Generator) -> Fitter:
    """The fitter that suits an estimator."""
    if has_medoids(estimator):
        return (SearchFitter if pool.is_thin else MedoidFitter)(estimator, pool, rng)
    return (MixtureFitter if is_mixture(estimator) else MeanFitter)(estimator, pool, rng)
