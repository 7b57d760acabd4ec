"""Silhouette widths against a sample of each cluster, and the standard error of their mean."""

import numpy as np

from medoidal._distances.blocks import Groups
from medoidal._distances.space import Space
from medoidal._kmedoids.sampling import draw
from medoidal._runtime.arrays import Floats, Mask, running_starts
from medoidal._selection.silhouette.exact import widths_against
from medoidal._selection.silhouette.labelled import LabelledRows
from medoidal._selection.silhouette.sums import WeightedGroups, group_sums, sum_blocks

_NANOSECONDS = 2e8  # The default sample of references keeps an estimate to about this long.
# A mean over m references errs by 1 / sqrt(m) of the distances' spread: 6% and 2% at these limits.
_FEWEST_REFERENCES, _MOST_REFERENCES = 256, 2048
_ROWS_PER_REFERENCE = 4  # Rows and references then add about equally to the error.
_N_FOLDS = 16  # The jackknife's error is then itself right to about a fifth.
_LEAST_FOLD_SIZE = 2  # So that a small cluster's mean distance rests on 32 references or more.
_LEAST_SAVING = 4  # A sample must be this many times smaller than the data to be worth its error.


def default_references(space: Space) -> int:
    """How many references the metric can afford."""
    affordable = (_NANOSECONDS / space.nanoseconds / _ROWS_PER_REFERENCE) ** 0.5
    return int(np.clip(affordable, _FEWEST_REFERENCES, _MOST_REFERENCES))


def sampling_pays(data: LabelledRows, n_references: int) -> bool:
    """Whether the references would be far fewer than the rows."""
    fewest = _LEAST_FOLD_SIZE * _N_FOLDS * data.n_clusters
    return len(data.space) > _LEAST_SAVING * max(n_references, fewest)


def sampled_widths(data: LabelledRows, n_references: int, rng: np.random.Generator) -> Floats:
    """Every row's width, against about this many references."""
    references, _ = _sample_references(data, n_references, rng)
    return widths_against(data, references)


def estimate_mean(
    data: LabelledRows, n_references: int, rng: np.random.Generator
) -> tuple[float, float]:
    """The mean width of sampled rows, and its error. A jackknife gives the references' part."""
    k = data.n_clusters
    ((members, starts), weights), is_sampled = _sample_references(data, n_references, rng)
    fold_starts = starts[:-1, None] + np.diff(starts)[:, None] * np.arange(_N_FOLDS) // _N_FOLDS
    folds = WeightedGroups(Groups(members, np.append(fold_starts, len(members))), weights)
    rows = draw(data.weights, _ROWS_PER_REFERENCE * n_references + 1, rng)

    def measure(block: slice) -> Floats:
        """A column of widths from all references, then one without each fold."""
        by_fold = group_sums(data.space, rows[block], folds).reshape(-1, k, _N_FOLDS)
        sums = by_fold.sum(axis=2)
        changes = (sums[:, :, None] - _N_FOLDS * by_fold) * is_sampled[:, None] / (_N_FOLDS - 1)
        variants = [sums, *(sums + change for change in changes.transpose(2, 0, 1))]
        return np.column_stack([data.widths(rows[block], each) for each in variants])

    values = np.concatenate(data.space.run(measure, sum_blocks(len(rows), k * _N_FOLDS)))
    row_variance = values[:, 0].var(ddof=1) / len(rows)
    reference_variance = values[:, 1:].mean(axis=0).var() * (_N_FOLDS - 1)
    return values[:, 0].mean(), np.sqrt(row_variance + reference_variance)


def _sample_references(
    data: LabelledRows, count: int, rng: np.random.Generator
) -> tuple[WeightedGroups, Mask]:
    """Small clusters whole, and a sample by weight of the others. Also which were sampled."""
    totals = data.cluster_weights
    # Half by weight and half evenly: a light cluster can still be the nearest one to many rows.
    shares = (totals / totals.sum() + 1 / data.n_clusters) / 2
    fold_sizes = np.maximum(np.ceil(count * shares / _N_FOLDS), _LEAST_FOLD_SIZE)
    quotas = _N_FOLDS * fold_sizes.astype(np.intp)
    is_sampled = (data.groups.sizes > quotas) & (totals > 0)
    members, weights = [], []
    for cluster, rows in enumerate(data.groups.split()):
        if is_sampled[cluster]:
            quota = quotas[cluster]
            members.append(rows[draw(data.weights[rows], quota, rng)])
            weights.append(np.full(quota, totals[cluster] / quota))
        else:
            members.append(rows[data.weights[rows] > 0])
            weights.append(data.weights[members[-1]])
    groups = Groups(np.concatenate(members), running_starts(np.array([*map(len, members)])))
    return WeightedGroups(groups, np.concatenate(weights)), is_sampled
