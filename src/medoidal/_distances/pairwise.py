"""`pairwise_distances`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from medoidal._data.frames import with_columns_of
from medoidal._distances.inputs import check_indexable
from medoidal._distances.registry import MetricChoice, make_metric
from medoidal._distances.space import Space
from medoidal._runtime.arrays import Floats
from medoidal._runtime.passes import threads


def pairwise_distances(
    X: Any,
    Y: Any = None,
    *,
    metric: MetricChoice = "auto",
    metric_params: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
) -> Floats:
    """The distance from each item of X to each item of Y, or of X if Y is None.

    Parameters
    ----------
    X, Y : data of any kind that the metric takes
    metric, metric_params, n_jobs
        As in `KMedoids`.

    Returns
    -------
    ndarray of shape (len(X), len(Y))
    """
    if metric == "precomputed" and Y is not None:
        raise ValueError('With metric="precomputed", X holds the distances and Y must be None.')
    check_indexable(Y)
    with threads(n_jobs):
        distance = make_metric(metric, metric_params, X)
        if Y is None:
            items = targets = distance.fit(X)
        else:
            items, targets = distance.fit_both(
                X, with_columns_of(X, Y, "Y") if distance.tabular else Y
            )
        space = Space(distance, items, targets)
        space.check_room("KMedoids, medoid and silhouette_score need no matrix.")
        if Y is None and metric != "precomputed":  # Its square would be the caller's own array.
            return space.square()
        return space.matrix(np.arange(len(items)), np.arange(len(targets)))
