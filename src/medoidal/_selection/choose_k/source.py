"""The rows in memory that a scan's sample is drawn from: all of them, or a larger sample."""

from typing import Any, NamedTuple

import numpy as np

from medoidal._data.rows import Rows
from medoidal._distances.registry import fit_metric
from medoidal._distances.space import Space
from medoidal._kmedoids.arguments import row_indices
from medoidal._kmedoids.partitioned.space import PartitionedSpace
from medoidal._runtime.arrays import Floats, Indices
from medoidal._runtime.checks import check_count
from medoidal._selection.choose_k.estimators import metric_of
from medoidal._selection.choose_k.sample import largest_size

_SURPLUS = 4  # Partitions are sampled apart. A second draw, from all, evens out their sum.


class Source(NamedTuple):
    """Rows as the user gave them, their space and weights, and which must be medoids."""

    values: Any
    space: Space
    weights: Floats
    fixed: Indices


def draw_source(
    given: Rows, estimator: Any, sample_size: int | None, largest_k: int, rng: np.random.Generator
) -> Source:
    """All rows if they are in memory, and otherwise some that stand for them."""
    if given.in_memory:
        X = given.source
        metric, items, weights = fit_metric(*metric_of(estimator), X, given.sample_weight)
        return Source(X, Space(metric, items, items), weights, _fixed_rows(estimator, len(items)))
    if sample_size is not None:
        check_count("sample_size", sample_size)
    whole = PartitionedSpace.fitted(*metric_of(estimator), given)
    fixed = _fixed_rows(estimator, len(whole))
    rows = whole.sample(_SURPLUS * (sample_size or largest_size(largest_k)), rng, fixed)
    return Source(rows.values, whole.space_of(rows), rows.weights, rows.positions_of(fixed))


def _fixed_rows(estimator: Any, n_rows: int) -> Indices:
    return row_indices("fixed_medoids", getattr(estimator, "fixed_medoids", None), n_rows)
