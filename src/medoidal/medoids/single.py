"""`medoid`: the most central item of one set."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from medoidal.distances.blocks import Groups
from medoidal.distances.registry import MetricChoice, make_metric
from medoidal.distances.space import Space
from medoidal.medoids.fames import fames_medoids
from medoidal.medoids.halving import References, central_members
from medoidal.medoids.sampling import draw, survey
from medoidal.runtime.arrays import Floats, Indices
from medoidal.runtime.checks import Seed, check_choice, check_count, check_weights, make_generator
from medoidal.runtime.passes import threads

_EXACT_ROWS = 64  # Up to here the exact answer costs no more than the default's estimate.
_MAX_REFERENCES = 2**17
_N_PIVOTS, _N_FINALISTS, _FIRST_REFERENCES = 2, 6, 8


def medoid(
    X: Any,
    *,
    metric: MetricChoice = "auto",
    metric_params: Mapping[str, Any] | None = None,
    method: str = "auto",
    n_axes: int = 4,
    sample_weight: Any = None,
    random_state: Seed = None,
    n_jobs: int | None = None,
) -> int:
    """The index of the item with the smallest sum of distances from all items.

    Parameters
    ----------
    X : data of any kind that the metric takes
    method : {"auto", "exact", "fames"}
        "auto" is exact or very nearly so, at about 50 distances per item. "exact" takes n
        distances per item, in linear memory. "fames" takes `2 * n_axes + 1`, and is rougher.
    n_axes : int
        For "fames": 1 is FAMES, and more is M-FAMES.
    sample_weight : array-like of shape (n,), optional
        How much each item's distance counts. Items of weight 0 are left out.
    metric, metric_params, random_state, n_jobs
        As in `KMedoids`.
    """
    check_choice("method", method, ["auto", "exact", "fames"])
    check_count("n_axes", n_axes)
    rng = make_generator(random_state)
    with threads(n_jobs):
        distance = make_metric(metric, metric_params, X)
        items = distance.fit(X)
        weights = check_weights(sample_weight, len(items))
        rows = np.flatnonzero(weights)
        space = Space(distance, items, items).subset(rows)
        return int(rows[find_medoid(space, weights[rows], method, n_axes, rng)])


def find_medoid(
    space: Space, weights: Floats, method: str, n_axes: int, rng: np.random.Generator
) -> int:
    """The medoid of a space whose weights are all positive."""
    everything = Groups.single(np.arange(len(space)))
    if method == "fames":
        return fames_medoids(space, everything, weights, n_axes, rng)[0]
    is_exact = method == "exact" or len(space) <= _EXACT_ROWS
    finalists = everything.members if is_exact else _finalists(space, weights, rng)
    return finalists[space.column_sums(everything, Groups.single(finalists), weights).argmin()]


def _finalists(space: Space, weights: Floats, rng: np.random.Generator) -> Indices:
    _, importance = survey(space, weights, _N_PIVOTS, rng)
    # Drawn by importance, so that even the first few references stand for the weights.
    rows = draw(importance, min(len(space), _MAX_REFERENCES), rng)
    references = References(Groups.single(rows), weights[rows] / importance[rows])
    labels = np.zeros(len(space), np.intp)
    return np.sort(
        central_members(space, labels, references, _N_FINALISTS, first=_FIRST_REFERENCES)
    )
