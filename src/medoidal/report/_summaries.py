"""One column's values by cluster: a number's means and medians, or its categories' shares."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from medoidal._distances.blocks import Groups
from medoidal._runtime.arrays import Floats, Indices
from medoidal._tables.phrases import shortened
from medoidal._tables.recipe import Column

_PROFILE_LEVELS = 100  # Of one column. With more, the profile would be mostly zeros.
_DAYS_IN_YEAR = 365.2425


@dataclass(frozen=True)
class Membership:
    """The rows' clusters, and their weights if they have any."""

    labels: Indices
    weights: Floats | None
    k: int

    @cached_property
    def members(self) -> list[Indices]:
        """The rows of each cluster."""
        return Groups.by_label(self.labels, self.k).split()

    def sums(self, values: Floats | None = None) -> Floats:
        """Each cluster's weighted sum of the values, or its weight."""
        if self.weights is not None:
            values = self.weights if values is None else values * self.weights
        return np.bincount(self.labels, values, self.k).astype(np.float64)

    def having(self, values: pl.Series) -> "Membership":
        """The same, for the rows that have a value."""
        if not values.null_count():
            return self
        present = values.is_not_null().to_numpy()
        weights = None if self.weights is None else self.weights[present]
        return Membership(self.labels[present], weights, self.k)


class Numbers:
    """A column of numbers or dates. In its methods, the cluster None stands for all rows."""

    def __init__(self, column: Column, values: pl.Series, membership: Membership) -> None:
        self.column, self.name = column, column.name
        self._values, self._membership = values.drop_nulls(), membership.having(values)
        self.sizes = self._membership.sums()

    @cached_property
    def means(self) -> Floats:
        """By cluster, or NaN where it has no value."""
        return _ratio(self._membership.sums(self._values.to_numpy()), self.sizes)

    def mean(self, cluster: int | None) -> float:
        """The mean of one cluster."""
        if cluster is None:
            return float(np.nansum(self.means * self.sizes) / self.sizes.sum())
        return float(self.means[cluster])

    @cached_property
    def shifts(self) -> Floats:
        """How far each cluster's mean lies from that of all rows, in deviations on its scale."""
        scaled = self.column.capped.scaled(self._values, filled=False)
        scaled = scaled - np.average(scaled, weights=self._membership.weights)
        deviation = np.sqrt(np.average(scaled * scaled, weights=self._membership.weights))
        return np.nan_to_num(_ratio(self._membership.sums(scaled), self.sizes)) / (deviation or 1)

    def quartiles(self, cluster: int | None) -> Floats:
        """The lower quartile, the median and the upper quartile."""
        if cluster is None:
            return self.overall[1:4]
        return self._quantiles(self._membership.members[cluster], [0.25, 0.5, 0.75])

    @cached_property
    def overall(self) -> Floats:
        """The quartiles of all rows, between the two ends of all but the farthest values."""
        return self._quantiles(slice(None), [0.02, 0.25, 0.5, 0.75, 0.98])

    def profile(self) -> dict[str, Floats]:
        """The means. A date is a year with a fraction."""
        is_date = self.column.kind == "date"
        return {self.name: 1970 + self.means / _DAYS_IN_YEAR if is_date else self.means}

    def _quantiles(self, rows: Indices | slice, shares: list[float]) -> Floats:
        """A whole weight counts as that many copies. Between two values, their mean is taken."""
        values, weights = self._values.to_numpy()[rows], self._membership.weights
        if weights is None:
            ordered, running = np.sort(values), np.arange(1, len(values) + 1)
        else:
            order = values.argsort()
            ordered, running = values[order], weights[rows][order].cumsum()
        marks = np.multiply(shares, running[-1])
        below, above = running.searchsorted(marks, "left"), running.searchsorted(marks, "right")
        return np.asarray((ordered[below] + ordered[above]) / 2)


@dataclass(frozen=True)
class Shares:
    """The weight of each category, or of the rows that have each word, in each cluster."""

    name: str
    levels: Sequence[str]
    totals: csr_array  # By cluster and level.
    sizes: Floats
    is_flag: bool = False  # Whether the levels are the numbers 0 and 1.

    @cached_property
    def overall(self) -> Floats:
        """Each level's share of all rows."""
        return np.asarray(self.totals.sum(axis=0) / self.sizes.sum()).ravel()

    def of(self, cluster: int | None) -> Floats:
        """Each level's share of one cluster, or with None of all rows."""
        if cluster is None:
            return self.overall
        own, shares = slice(*self.totals.indptr[cluster : cluster + 2]), np.zeros(len(self.levels))
        shares[self.totals.indices[own]] = self.totals.data[own] / (self.sizes[cluster] or 1)
        return shares

    def level_name(self, level: int) -> str:
        """A level as short text."""
        return shortened(self.levels[level], 40) or "(empty)"

    def by_cluster(self, level: int) -> Floats:
        """One level's share of each cluster, or NaN where that has no value."""
        return _ratio(self.totals[:, [level]].toarray()[:, 0], self.sizes)

    def profile(self) -> dict[str, Floats]:
        """The shares of the commonest levels. Of 0 and 1, that of 1, which is the mean."""
        if self.is_flag:
            return {self.name: self.by_cluster(1)}
        common = np.sort(np.argsort(-self.overall, kind="stable")[:_PROFILE_LEVELS])
        return {f"{self.name}={self.levels[level]}": self.by_cluster(level) for level in common}


Summary = Numbers | Shares


def summarise(column: Column, values: pl.Series, membership: Membership) -> Summary | None:
    """A column by cluster, if it holds numbers, dates or categories, in rows that have weight."""
    if not (column.levels or column.kind in ("number", "date")):
        return None
    having, filled = membership.having(values), values.drop_nulls()
    if not (sizes := having.sums()).any():
        return None
    is_flag = column.kind == "number" and _is_flag(filled)
    if not (column.levels or is_flag):
        return Numbers(column, values, membership)
    if is_flag:
        levels, codes = ["0", "1"], filled.cast(pl.UInt8)
    else:  # Many files may have a category that their sample lacked.
        levels = list(dict.fromkeys([*column.levels, *filled.unique().sort()]))
        codes = filled.cast(pl.Enum(levels)).to_physical()
    weights = np.ones(len(filled)) if having.weights is None else having.weights
    totals = csr_array((weights, (having.labels, codes.to_numpy())), (having.k, len(levels)))
    return Shares(column.name, levels, totals, sizes, is_flag)


def word_shares(column: Column, words: csr_array, membership: Membership) -> Shares:
    """How many of each cluster's rows have each word, from a matrix of rows by words."""
    labels, n_rows = membership.labels, len(membership.labels)
    weights = np.ones(n_rows) if membership.weights is None else membership.weights
    members = csr_array((weights, (labels, np.arange(n_rows))), (membership.k, n_rows))
    return Shares(column.name, list(column.words), members @ (words > 0), membership.sums())


def _is_flag(values: pl.Series) -> bool:
    return values.min() == 0 and values.max() == 1 and values.is_in([0.0, 1.0]).all()


def _ratio(sums: Floats, sizes: Floats) -> Floats:
    return np.asarray(sums / np.where(sizes > 0, sizes, np.nan))
