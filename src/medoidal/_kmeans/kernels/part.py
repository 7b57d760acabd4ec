"""A part: rows that are in memory together, and what a fit remembers about them."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist

from medoidal._runtime.arrays import Array, Floats, Indices


class Part(ABC):
    """Weighted rows, with the operations that depend on how they are stored.

    Centres are dense and have the part's dtype. Ties go to the lowest label.
    """

    first_row = 0  # The part's place among all rows,
    share = 1.0  # and how much of a sample it gives.
    assignment: "Assignment"  # Of the running k-means.
    errors: Floats  # Each row's squared distance from its centre, when last measured.

    def __init__(self, values: Any, weights: Floats) -> None:
        self.values = values
        self.weights = weights
        self.n_rows, self.n_features = values.shape
        self.dtype: np.dtype[Any] = values.dtype

    def subset(self, picked: Indices, weights: Floats) -> Self:
        """Some of the rows, with new weights."""
        return type(self)(self.values[picked], weights)

    @abstractmethod
    def distance_work(self) -> float:
        """The work of one distance."""

    @abstractmethod
    def points(self, picked: Indices) -> Floats:
        """Some of the rows, as centres."""

    @abstractmethod
    def squares(self, centres: Floats, root: bool = False) -> Floats:
        """The squared distance, or its root, from each row to each centre."""

    @abstractmethod
    def nearest(self, centres: Floats) -> Array:
        """The int32 label of each row."""

    @abstractmethod
    def measure(self, centres: Floats, labels: Array) -> float:
        """Set `errors`, and return their weighted sum."""

    @abstractmethod
    def move(
        self,
        moved: Indices,
        before: Array,
        after: Array,
        weights: Floats,
        sums: Floats,
        mass: Floats,
    ) -> None:
        """Take rows out of their clusters' float64 totals (none for -1), and add them to others."""

    @abstractmethod
    def correct_sums(self, labels: Array, weights: Floats, sums: Floats, mass: Floats) -> None:
        """Restore the digits that the clusters' sums lose far from the origin."""

    @abstractmethod
    def bounded(self, n_clusters: int) -> "Assignment":
        """The fastest exact assignment for these rows."""

    def measure_nearest(self, centres: Floats) -> tuple[Array, float]:
        """Set `errors` by the nearest centres. Return the labels, and the errors' weighted sum."""
        labels = self.nearest(centres)
        return labels, self.measure(centres, labels)

    def tally(self, centres: Floats) -> tuple[Floats, Floats, float]:
        """The totals and the error of a single round, which needs no bounds."""
        labels, error = self.measure_nearest(centres)
        return *self.totals(labels, self.weights, len(centres)), error

    def totals(self, labels: Array, weights: Floats, n_clusters: int) -> tuple[Floats, Floats]:
        """Each cluster's weighted sum of rows, and its weight."""
        sums, mass = np.zeros((n_clusters, self.n_features)), np.zeros(n_clusters)
        self.move(np.flatnonzero(weights), np.full_like(labels, -1), labels, weights, sums, mass)
        self.correct_sums(labels, weights, sums, mass)
        return sums, mass


class Assignment:
    """Each row's nearest centre and each cluster's totals, followed as the centres move.

    This one measures every distance. Its subclasses skip some, and give the same labels.
    """

    def __init__(self, part: Part, n_clusters: int) -> None:
        self.labels = np.zeros(part.n_rows, np.int32)
        self.sums: Floats = np.zeros((n_clusters, part.n_features))
        self.mass: Floats = np.zeros(n_clusters)
        self.started = False

    def relabel(self, part: Part, centres: Floats, drift: Floats) -> int:
        """Update the labels for centres that have each moved by `drift`; count the distances."""
        self.labels = part.nearest(centres)
        return part.n_rows * len(centres)

    def follow(self, part: Part, centres: Floats, drift: Floats) -> tuple[int, int]:
        """Update the labels and the totals. Count the rows that moved, and the distances."""
        before = self.labels.copy() if self.started else np.full(part.n_rows, -1, np.int32)
        n_distances = self.relabel(part, centres, drift)
        self.started = True
        (moved,) = (self.labels != before).nonzero()
        if len(moved):
            part.move(moved, before, self.labels, part.weights, self.sums, self.mass)
            part.correct_sums(self.labels, part.weights, self.sums, self.mass)
        return len(moved), n_distances


class HalfDistance(Assignment):
    """A row stays if it is nearer to its centre than half the way to the next centre."""

    def relabel(self, part: Part, centres: Floats, drift: Floats) -> int:
        gaps = cdist(centres, centres, "sqeuclidean")
        np.fill_diagonal(gaps, np.inf)
        safe = gaps.min(axis=1) / 4 * (1 - 4 * rounding_margin(centres))
        part.measure(centres, self.labels)
        unsure = np.flatnonzero(part.errors >= safe[self.labels])
        if len(unsure):
            self.labels[unsure] = part.subset(unsure, part.weights[unsure]).nearest(centres)
        return part.n_rows + len(unsure) * len(centres)


def rounding_margin(centres: Floats) -> float:
    """A relative error that a computed distance stays within, for bounds to allow for."""
    return (8 + centres.shape[1] ** 0.5) * (2.0**-23 if centres.itemsize == 4 else 2.0**-52)
