"""What the estimators that take size limits share: reading them, and labelling rows by price."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from medoidal._base.centres import CentreEstimator
from medoidal._data.items import is_dask
from medoidal._data.rows import MemoryRows, Rows
from medoidal._data.weights import check_weights
from medoidal._distances.kernels.nearest import Nearest
from medoidal._limits.checks import read_limits
from medoidal._limits.limits import Limits, price_rates
from medoidal._limits.options import CostPass
from medoidal._limits.prices import assign_by_price
from medoidal._limits.search import LimitedClustering
from medoidal._runtime.arrays import Array, Floats
from medoidal._runtime.passes import threads

Chooser = Callable[[CostPass, int], Nearest]
"""From the costs of so many rows to each row's label, and its cost there."""

_ATTRIBUTES = ("prices_", "cluster_sizes_", "demand_per_weight_")


class LimitedEstimator(CentreEstimator):
    """A clusterer with `size_min` and `size_max`. It comes first among the bases."""

    size_min: ArrayLike | None
    size_max: ArrayLike | None
    _loss: Callable[[Floats, Floats], float]  # From rows' weights and distances to their inertia.

    def predict(self, X: Any, *, sample_weight: Any = None, demand: Any = None) -> Array:
        """Label each row with its cluster.

        After a fit with size limits that is the cluster of the lowest cost plus price. So rows like
        those of the fit share out as they did, though no limit is enforced on them.

        Parameters
        ----------
        X : data of the kind that `fit` was given
            A frame's columns are matched by their labels.
        sample_weight : array-like of shape (n_samples,), default=None
            With `demand`: each row's weight, as in `fit`.
        demand : array-like of shape (n_samples,), default=None
            If `fit` was given a demand, that of these rows. None takes every row as typical.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            Without limits, the nearest centre. Ties go to the lowest label. For a Dask collection
            the result is lazy.
        """
        if demand is None or not self._has_prices:
            return super().predict(X)
        if is_dask(X):
            raise ValueError("demand needs the rows in memory. Pass X.compute(), or leave it out.")
        with threads(self.n_jobs):
            return self._assign_by_price(X, sample_weight, demand).labels

    @abstractmethod
    def _assign_with(self, X: Any, choose: Chooser) -> Nearest:
        """As `_assign`, with labels that are chosen from the costs in the units of `inertia_`."""

    def _inertia(self, X: Any, sample_weight: Any) -> tuple[float]:
        if not self._has_prices:
            return super()._inertia(X, sample_weight)  # type: ignore[safe-super]
        distances = self._assign(X).distances
        return (self._loss(check_weights(sample_weight, len(distances), X), distances),)

    def _assign(self, X: Any) -> Nearest:
        return self._assign_by_price(X) if self._has_prices else super()._assign(X)  # type: ignore[safe-super]

    def _labels(self, X: Any) -> Array:
        return self._assign(X).labels if self._has_prices else super()._labels(X)

    def _assign_by_price(self, X: Any, sample_weight: Any = None, demand: Any = None) -> Nearest:
        def choose(costs: CostPass, n_rows: int) -> Nearest:
            rates = np.full(n_rows, self.demand_per_weight_)
            if demand is not None:
                given = (
                    check_weights(demand, n_rows, X, "demand"),
                    check_weights(sample_weight, n_rows, X),
                )
                rates = price_rates(*given, self.demand_per_weight_)
            return assign_by_price(costs, rates, self.prices_)

        return self._assign_with(X, choose)

    @property
    def _has_limits(self) -> bool:
        return self.size_min is not None or self.size_max is not None

    @property
    def _has_prices(self) -> bool:
        return hasattr(self, "prices_") and bool(self.prices_.any())

    def _fitting(self, X: Any, sample_weight: Any) -> Any:
        for name in _ATTRIBUTES:  # Only a fit with limits sets them anew.
            self.__dict__.pop(name, None)
        return super()._fitting(X, sample_weight)

    def _counts_sizes(self, demand: Any) -> bool:
        return self._has_limits or demand is not None

    def _read_limits(self, X: Any, n_clusters: int, weights: Floats, demand: Any) -> Limits:
        demand = weights if demand is None else check_weights(demand, len(weights), X, "demand")
        return read_limits(self.size_min, self.size_max, n_clusters, demand, weights)

    def _keep_prices(self, result: LimitedClustering, limits: Limits) -> None:
        self.prices_, self.cluster_sizes_ = result.prices, limits.sizes(result.labels)
        self.demand_per_weight_ = limits.typical_rate


def held_whole(rows: Rows, subject: str) -> Rows:
    """The rows in memory, for a feature that needs them there. A memory map is read as an array."""
    if is_dask(rows.source):
        raise ValueError(
            f"{subject} the rows in memory, and cannot run on Dask. Fit on a sample; predict "
            "then labels the whole collection."
        )
    return rows if rows.in_memory else MemoryRows(rows.source, rows.sample_weight, rows.meter)
