"""The limits on clusters' sizes, and what each row adds to a size."""

from typing import NamedTuple

import numpy as np

from medoidal._runtime.arrays import Array, Floats, Indices

ROUNDING = 1e-12  # Of the total demand: the error in a size that comes from adding up floats.
_LITTLE = 0.05  # Of the demand.
_LEAST_WEIGHT = 1e-6  # Of the typical weight. A row of none still prefers a near cluster.


class Limits(NamedTuple):
    """Cluster j's rows must have a total demand from `lower[j]` to `upper[j]`."""

    lower: Floats
    upper: Floats
    demand: Floats
    weights: Floats
    rates: Floats  # A row compares clusters by `cost + rate * price`.

    @property
    def tolerance(self) -> float:
        """By how much rounding may take a size past its limit."""
        return ROUNDING * float(self.demand.sum())

    @property
    def typical_rate(self) -> float:
        """The demand for a unit of weight, over all rows."""
        return float(self.demand.sum() / self.weights.sum())

    @property
    def slack(self) -> float:
        """The share by which the demand could grow or shrink within the limits, if that is less."""
        total = self.demand.sum()
        return float(min(self.upper.sum() - total, total - self.lower.sum()) / total)

    @property
    def differ(self) -> bool:
        """Whether some clusters have other limits than others."""
        return bool(np.ptp(self.lower) or np.ptp(self.upper))

    def sizes(self, labels: Array) -> Floats:
        """Each cluster's total demand."""
        return np.bincount(labels, self.demand, len(self.lower)).astype(np.float64)

    def breaches(self, labels: Array) -> Floats:
        """How far each cluster's size lies outside its limits."""
        sizes = self.sizes(labels)
        return np.abs(sizes - sizes.clip(self.lower, self.upper))

    def misplaced(self, labels: Array) -> float:
        """The breaches' sum, as a share of the demand."""
        return float(self.breaches(labels).sum() / self.demand.sum())

    def is_nearly_met(self, labels: Array) -> bool:
        """Whether the centres of these clusters have only a little way to go."""
        return self.misplaced(labels) < _LITTLE

    def allow(self, labels: Array) -> bool:
        """Whether every cluster is within its limits."""
        return bool(self.breaches(labels).max() <= self.tolerance)

    def admit_split_rows(self) -> bool:
        """Whether the limits can be met if rows may be split."""
        total = self.demand.sum()
        return bool(max(self.lower.sum() - total, total - self.upper.sum()) <= self.tolerance)

    def without(self, rows: Indices, labels: Array) -> "Limits":
        """The limits that are left for the other rows, once these have their labels."""
        taken = np.bincount(labels, self.demand[rows], len(self.lower))
        demand, rates = self.demand.copy(), self.rates.copy()
        demand[rows] = rates[rows] = 0
        lower, upper = np.maximum(self.lower - taken, 0), np.maximum(self.upper - taken, 0)
        return Limits(lower, upper, demand, self.weights, rates)

    def for_sample(self, rows: Indices, chances: Floats) -> "Limits":
        """The limits on a sample, whose rows were drawn with these chances."""
        demand = self.demand[rows] / chances
        scale = self.demand.sum() / demand.sum()
        weights = self.weights[rows] / chances * scale
        return Limits(self.lower, self.upper, demand * scale, weights, self.rates[rows])


def price_rates(demand: Floats, weights: Floats, typical: float) -> Floats:
    """Each row's demand for a unit of its weight, which is `typical` for a row with neither."""
    rates = np.divide(demand, weights, out=np.full(len(demand), typical), where=weights > 0)
    rates[(weights == 0) & (demand > 0)] = typical / _LEAST_WEIGHT
    return rates
