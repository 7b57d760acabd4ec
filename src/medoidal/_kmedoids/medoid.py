"""`medoid`: the most central item of one set."""

from collections.abc import Mapping
from typing import Any, Literal, get_args

import numpy as np

from medoidal._distances.blocks import Groups
from medoidal._distances.registry import MetricChoice, fit_metric
from medoidal._distances.space import Space
from medoidal._kmedoids.classic.fames import fames_medoids
from medoidal._kmedoids.fullness import is_full_enough, with_fuller_medoids
from medoidal._kmedoids.repeats import has_many_repeats, merge_repeats
from medoidal._kmedoids.sampling import order_by_pivots
from medoidal._kmedoids.search.halving import References, central_members, shortlist
from medoidal._kmedoids.search.outsiders import heaviest_rows
from medoidal._runtime.arrays import Floats, Indices
from medoidal._runtime.checks import check_choice, check_count
from medoidal._runtime.passes import threads
from medoidal._runtime.seeds import Seed, make_generator

MedoidMethod = Literal["auto", "exact", "fames"]

_EXACT_ROWS = 64  # Up to here the exact answer costs no more than the default's estimate.
_EXACT_NANOSECONDS = 1e6  # Nor does it take longer, if its distances take no more than this.
_MAX_REFERENCES = 2**16  # A mean over this many errs by 0.4% of the distances' spread.
_N_PIVOTS = 6  # Enough to part a few groups, for an eighth of the 50 distances per item.
_FIRST_ROUND_COST = 5  # Distances per item for the first round of each later halving.


def medoid(
    X: Any,
    *,
    metric: MetricChoice = "auto",
    metric_params: Mapping[str, Any] | None = None,
    method: MedoidMethod = "auto",
    n_axes: int = 4,
    sample_weight: Any = None,
    random_state: Seed = None,
    n_jobs: int | None = None,
) -> int:
    """The index of the item with the smallest sum of distances from all items.

    Under a metric that skips missing cells, it has at most the median number of them.

    Parameters
    ----------
    X : array-like, sparse matrix, frame or list of n items
        Data of any kind that the metric takes.
    metric : str or callable, default="auto"
        The distance: a name that `pairwise_distances` lists, such as "euclidean", "manhattan",
        "cosine", "gower", "levenshtein", "dtw" or "precomputed", or a function of two items.
        "auto" follows the kind of data.
    metric_params : dict, default=None
        The metric's options, such as `{"p": 3}` for "minkowski".
    method : {"auto", "exact", "fames"}, default="auto"
        "auto" is exact or very nearly so, at about 50 distances per item. "exact" takes n
        distances per item, in linear memory. "fames" takes `2 * n_axes + 1`, and is rougher.
    n_axes : int, default=4
        For "fames": 1 is FAMES, and more is M-FAMES.
    sample_weight : array-like of shape (n,), default=None
        How much each item's distance counts. Items of weight 0 are left out. None weighs each 1.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the samples and pivots. One seed gives one result, on any number of threads.
    n_jobs : int, default=None
        The number of threads. None is every core within OpenMP's limit, and -1 every core.

    Returns
    -------
    int
        The medoid's position in X.

    References
    ----------
    Paterlini, Nascimento and Traina, "Using Pivots to Speed-Up k-Medoids Clustering", Journal of
    Information and Data Management 2(2), 2011.

    Examples
    --------
    >>> from medoidal import medoid
    >>> medoid(["Jon", "John", "Johnny", "Johan"])
    1
    >>> medoid([[0], [1], [10]], sample_weight=[1, 1, 5])
    2
    """
    check_choice("method", method, get_args(MedoidMethod))
    check_count("n_axes", n_axes)
    rng = make_generator(random_state)
    with threads(n_jobs):
        distance, items, weights = fit_metric(metric, metric_params, X, sample_weight)
        rows = np.flatnonzero(weights)
        space = Space(distance, items, items).subset(rows)
        weights = weights[rows]
        if method != "fames" and has_many_repeats(space):
            distinct, weights = merge_repeats(space, weights)
            space, rows = space.subset(distinct), rows[distinct]
        return int(rows[find_medoid(space, weights, method, n_axes, rng)])


def find_medoid(
    space: Space, weights: Floats, method: MedoidMethod, n_axes: int, rng: np.random.Generator
) -> int:
    """The medoid of a space whose weights are all positive."""
    everything, searched = Groups.single(np.arange(len(space))), space.charging_gaps(weights)
    is_small = len(space) <= max(_EXACT_ROWS, (_EXACT_NANOSECONDS / space.nanoseconds) ** 0.5)
    if method == "fames":
        found = fames_medoids(searched, everything, weights, n_axes, rng)
    else:
        if method == "exact" or is_small:
            candidates = np.flatnonzero(is_full_enough(space.count_gaps(), weights))
        else:
            candidates = np.union1d(
                _central_candidates(searched, weights, rng), heaviest_rows(weights, 1)
            )
        sums = space.column_sums(everything, Groups.single(candidates), weights)
        found = candidates[[sums.argmin()]]
    return with_fuller_medoids(space, weights, found, rng)[0]


def _central_candidates(space: Space, weights: Floats, rng: np.random.Generator) -> Indices:
    n = len(space)
    population, to_pivots = order_by_pivots(space, weights, rng, _N_PIVOTS)
    sample = population.sample(population.importance(to_pivots), min(n, _MAX_REFERENCES), rng)
    references = References.shuffled(sample, np.zeros(len(sample.rows), np.intp), 1, rng)

    def best_of(rows: Indices, keep: int) -> Indices:
        first = _FIRST_ROUND_COST * n // len(rows)
        return shortlist(space, Groups.single(rows), references, keep, first).members

    # Each pivot's rows are halved apart. A few references can favour the wrong one of two
    # groups, and a single halving would then drop every row of the right one.
    central = central_members(space, to_pivots.labels, references.repeated(_N_PIVOTS), keep=4)
    # In few dimensions the early cuts can miss the very centre, so its neighbours get another go.
    to_best = space.assign(best_of(central, keep=1)).distances
    neighbours = np.argpartition(to_best, n // 16)[: n // 16]
    return best_of(np.union1d(central, neighbours), keep=3)
