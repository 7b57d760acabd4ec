"""Labelled rows, and the ways to their silhouettes: exact, from samples, or from medoids."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
from sklearn.utils import column_or_1d

from medoidal._data.frames import with_rows_of
from medoidal._data.missing import unmasked
from medoidal._distances.blocks import Groups
from medoidal._distances.inputs import is_missing
from medoidal._distances.registry import MetricChoice, fit_metric
from medoidal._distances.space import Space
from medoidal._kmedoids.arguments import row_indices
from medoidal._kmedoids.medoid import find_medoid
from medoidal._kmedoids.sampling import draw
from medoidal._runtime.arrays import Floats, Indices, Mask, running_starts
from medoidal._runtime.checks import check_choice, check_count
from medoidal._runtime.seeds import Seed, make_generator
from medoidal._selection.silhouette.widths import (
    References,
    group_sums,
    own_weights,
    strips,
    symmetric_widths,
    widths,
    widths_from_sums,
)

SilhouetteMethod = Literal["auto", "exact", "sampled", "medoid"]

_EXACT_NANOSECONDS = 1e9  # "auto" is exact while that takes about this long on one core.
_SAMPLED_NANOSECONDS = 2e8
_CLUSTER_NANOSECONDS = 3e5  # The overhead, for each cluster, of measuring each pair only once.
_FEWEST_REFERENCES, _MOST_REFERENCES = 256, 2048
_ROWS_PER_REFERENCE = 4  # Rows and references then add about equally to the error.
_N_FOLDS = 16


@dataclass(frozen=True)
class Clusters:
    """Weighted rows whose labels run from 0. `masses` holds each cluster's weight."""

    space: Space
    labels: Indices
    weights: Floats
    masses: Floats
    rng: np.random.Generator

    @cached_property
    def groups(self) -> Groups:
        """Each cluster's rows."""
        return Groups.by_label(self.labels, len(self.masses))

    @property
    def _exact_nanoseconds(self) -> float:
        return len(self.space) ** 2 / 2 * self.space.nanoseconds

    def plan(self, method: str, n_references: int | None, medoids: Any) -> tuple[str, int]:
        """The method that "auto" stands for, and the number of references to sample."""
        check_choice("method", method, get_args(SilhouetteMethod))
        if medoids is not None and method not in ("auto", "medoid"):
            raise ValueError(f'medoids are for method="medoid", not {method!r}.')
        if n_references is not None and method == "exact":
            raise ValueError('n_references is for method="sampled", not "exact".')
        n, cost = len(self.space), self.space.nanoseconds
        affordable = (_SAMPLED_NANOSECONDS / cost / _ROWS_PER_REFERENCE) ** 0.5
        count = int(np.clip(affordable, _FEWEST_REFERENCES, _MOST_REFERENCES))
        if n_references is not None:
            check_count("n_references", n_references)
            count = n_references
        if method != "auto":
            return method, count
        if medoids is not None:
            return "medoid", count
        is_quick = self._exact_nanoseconds <= _EXACT_NANOSECONDS and n_references is None
        saves_little = n <= 4 * max(count, 2 * _N_FOLDS * len(self.masses))
        return "exact" if is_quick or saves_little else "sampled", count

    def widths(self, method: str, n_references: int, medoids: Any) -> Floats:
        """Every row's silhouette."""
        if method == "medoid":
            return self._medoid_widths(self._medoids(medoids))
        references = self._everyone() if method == "exact" else self._references(n_references)[0]
        values = np.empty(len(self.space))
        halving_pays = self._exact_nanoseconds > _CLUSTER_NANOSECONDS * len(self.masses)
        if method == "exact" and self.space.metric.symmetric and halving_pays:
            values[self.groups.members] = symmetric_widths(self.space, references, self.masses)
            return values

        def measure(strip: slice) -> None:
            rows = np.arange(strip.start, strip.stop)
            values[strip] = self._from_sums(rows, group_sums(self.space, rows, references))

        self.space.run(measure, strips(len(values), len(self.masses)))
        return values

    def estimate(self, n_references: int) -> tuple[float, float]:
        """The mean width of sampled rows, and its error. A jackknife gives the references' part."""
        k = len(self.masses)
        ((members, starts), weights), is_sampled = self._references(n_references)
        fold_starts = starts[:-1, None] + np.diff(starts)[:, None] * np.arange(_N_FOLDS) // _N_FOLDS
        folds = References(Groups(members, np.append(fold_starts, len(members))), weights)
        rows = draw(self.weights, _ROWS_PER_REFERENCE * n_references + 1, self.rng)

        def measure(strip: slice) -> Floats:
            parts = group_sums(self.space, rows[strip], folds).reshape(-1, k, _N_FOLDS)
            sums = parts.sum(axis=2)
            changes = (sums[:, :, None] - _N_FOLDS * parts) * is_sampled[:, None] / (_N_FOLDS - 1)
            variants = [sums, *(sums + change for change in changes.transpose(2, 0, 1))]
            return np.column_stack([self._from_sums(rows[strip], each) for each in variants])

        values = np.concatenate(self.space.run(measure, strips(len(rows), k * _N_FOLDS)))
        from_rows = values[:, 0].var(ddof=1) / len(rows)
        from_references = values[:, 1:].mean(axis=0).var() * (_N_FOLDS - 1)
        return values[:, 0].mean(), np.sqrt(from_rows + from_references)

    def _from_sums(self, rows: Indices, sums: Floats) -> Floats:
        own = own_weights(self.weights[rows])
        return widths_from_sums(sums, self.labels[rows], self.masses, own)

    def _everyone(self) -> References:
        return References(self.groups, self.weights[self.groups.members])

    def _references(self, count: int) -> tuple[References, Mask]:
        """Small clusters whole, and a sample by weight of the others. Also which were sampled."""
        shares = (self.masses / self.masses.sum() + 1 / len(self.masses)) / 2
        quotas = _N_FOLDS * np.maximum(np.ceil(count * shares / _N_FOLDS), 2).astype(np.intp)
        is_sampled = (self.groups.sizes > quotas) & (self.masses > 0)
        members, weights = [], []
        for cluster, rows in enumerate(self.groups.split()):
            if is_sampled[cluster]:
                quota = quotas[cluster]
                members.append(rows[draw(self.weights[rows], quota, self.rng)])
                weights.append(np.full(quota, self.masses[cluster] / quota))
            else:
                members.append(rows[self.weights[rows] > 0])
                weights.append(self.weights[members[-1]])
        groups = Groups(np.concatenate(members), running_starts(np.array([*map(len, members)])))
        return References(groups, np.concatenate(weights)), is_sampled

    def _medoids(self, given: Any) -> Indices:
        """Each cluster's medoid, in the order of the labels."""
        if given is not None:
            rows = row_indices("medoids", given, len(self.space))
            if sorted(self.labels[rows]) != list(range(len(self.masses))):
                raise ValueError(
                    f"medoids must name one row of each of the {len(self.masses)} clusters."
                )
            return rows[np.argsort(self.labels[rows])]
        medoids = self.groups.members[self.groups.starts[:-1]]
        for cluster, members in enumerate(self.groups.split()):
            if len(rows := members[self.weights[members] > 0]):
                space = self.space.subset(rows)
                medoids[cluster] = rows[find_medoid(space, self.weights[rows], "auto", 1, self.rng)]
        return medoids

    def _medoid_widths(self, medoids: Indices) -> Floats:
        def measure(strip: slice) -> Floats:
            rows, labels = np.arange(strip.start, strip.stop), self.labels[strip, None]
            distances = self.space.matrix(rows, medoids).astype(np.float64)
            inside = np.take_along_axis(distances, labels, axis=1)[:, 0]
            np.put_along_axis(distances, labels, np.inf, axis=1)
            return widths(inside, distances[:, self.masses > 0].min(axis=1))

        return np.concatenate(self.space.run(measure, strips(len(self.space), len(medoids))))


def read_clusters(
    X: Any,
    labels: Any,
    metric: MetricChoice,
    metric_params: Mapping[str, Any] | None,
    sample_weight: Any,
    random_state: Seed,
) -> Clusters:
    """Check a user's rows, labels and weights."""
    distance, items, weights = fit_metric(metric, metric_params, X, sample_weight)
    numbers = _numbered(unmasked(with_rows_of(X, labels, "labels")), len(items))
    masses = np.bincount(numbers, weights).astype(float)
    if np.count_nonzero(masses) < 2:
        raise ValueError("A silhouette needs at least 2 clusters of positive weight. There is 1.")
    space = Space(distance, items, items)
    return Clusters(space, numbers, weights, masses, make_generator(random_state))


def _numbered(labels: Any, n_rows: int) -> Indices:
    """Labels of any kind, as numbers from 0 with none left out."""
    values = column_or_1d(labels, warn=False) if np.ndim(labels) == 2 else np.asarray(labels)
    if values.shape != (n_rows,):
        raise ValueError(f"labels has shape {values.shape}, but there are {n_rows} rows.")
    if values.dtype.kind in "iu" and 0 <= values.min() <= values.max() < n_rows:
        plain = values.astype(np.intp, copy=False)
        return (np.cumsum(np.bincount(plain) > 0) - 1)[plain]
    seen: dict[Any, int] = {}
    numbers = np.array([seen.setdefault(label, len(seen)) for label in values.tolist()])
    for label, number in seen.items():
        if is_missing(label):
            raise ValueError(f"The label of row {np.argmax(numbers == number)} is missing.")
    return numbers
