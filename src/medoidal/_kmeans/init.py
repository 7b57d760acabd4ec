"""Starting centres."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from medoidal._base.options import is_auto
from medoidal._data.rows import MemoryRows, Rows
from medoidal._kmeans.inputs import read_centres
from medoidal._kmeans.kernels.boxes import leaf_order, pruning_order
from medoidal._kmeans.kernels.narrow import NarrowPart
from medoidal._kmeans.kernels.part import Part
from medoidal._kmeans.kernels.seeding import draw_candidates, keep_best, seed_in_boxes
from medoidal._kmeans.lloyd import DEFAULT_TOL, Lloyd, Rules
from medoidal._kmeans.parts import affordable, gathered, held, sampled
from medoidal._runtime.arrays import Floats, Indices
from medoidal._runtime.checks import check_choice, check_count
from medoidal._runtime.seeds import seed_from
from medoidal._runtime.simd import WIDTH

Seeding = Callable[[Rows, int, Rules, np.random.Generator], Floats]
SeedingName = Literal["k-means++", "random", "random-partition", "partition", "refined"]
GivenCentres = ArrayLike | Callable[..., ArrayLike]

_N_REFINING_SAMPLES = 10  # As in Bradley and Fayyad's paper.
_N_RANDOM_STARTS = 10  # scikit-learn's.
_SQUARE_CAP = (
    9  # Times the upper quartile. At 16 dense noise wins seeds, and at 6 groups lose theirs.
)


def resolve_seeding(
    init: Any, n_init: Any, n_clusters: int, n_features: int
) -> tuple[Seeding | Floats, int]:
    """The seeding that an estimator's `init` names, and how many starts to take from it."""
    automatic = is_auto(n_init)
    if not automatic:
        check_count("n_init, unless it is 'auto',", n_init)
    if isinstance(init, str):
        check_choice("init", init, SEEDINGS)
        return SEEDINGS[init], (
            _N_RANDOM_STARTS if init == "random" else 1
        ) if automatic else n_init
    if not callable(init):
        return read_centres("init", init, n_clusters, n_features), 1

    def ask_user(rows: Rows, n_clusters: int, rules: Rules, rng: np.random.Generator) -> Floats:
        seed = np.random.RandomState(rng.integers(2**32))
        given = init(rows.source, n_clusters, random_state=seed)
        return read_centres("init", given, n_clusters, n_features)

    return ask_user, _N_RANDOM_STARTS if automatic else n_init


def _pilot_size(n_clusters: int) -> int:
    """Eight rows per cluster miss one of average weight with a chance of exp(-8), or 0.03%."""
    return max(8 * n_clusters, 512)


def summary(rows: Rows, size: int, n_clusters: int, rng: np.random.Generator) -> MemoryRows:
    """About `size` weighted rows, among them any small group that matters."""
    size = affordable(rows, size, n_clusters)
    if rows.n_rows <= 2 * size:
        return gathered(rows)
    pilot = greedy_seeds(sampled(rows, _pilot_size(n_clusters), rng), n_clusters, rng)
    return sampled(rows, size, rng, pilot)


def plus_plus(rows: Rows, n_clusters: int, rules: Rules, rng: np.random.Generator) -> Floats:
    """k-means++, on a summary if the rows are many."""
    size = 4 * _pilot_size(n_clusters)
    return greedy_seeds(summary(rows, size, n_clusters, rng), n_clusters, rng)


def robust_plus_plus(rows: Rows, n_clusters: int, rules: Rules, rng: np.random.Generator) -> Floats:
    """k-means++ for the updates that resist outliers, which could never leave a start on one."""
    size = affordable(rows, 4 * _pilot_size(n_clusters), n_clusters)
    return greedy_seeds(sampled(rows, size, rng), n_clusters, rng, robust=True)


def greedy_seeds(
    rows: MemoryRows, n_clusters: int, rng: np.random.Generator, robust: bool = False
) -> Floats:
    """Greedy k-means++.

    Each pass draws one candidate per lane, by its squared distance from the seeds so far, and
    keeps the few that lower the error most. Where boxes prune, each seed has its own candidates.
    If `robust`, the first seed is in a dense place, and no row counts for much more than most do.
    """
    part = rows.head
    shares = (part.weights / rows.weight).astype(part.dtype)
    if not robust and _boxes_prune(part, n_clusters):
        order, draws = leaf_order(part.values), rng.random((n_clusters, 2, WIDTH))
        return part.points(seed_in_boxes(part.values, order, shares[order], draws))
    closest = np.ones(part.n_rows, part.dtype)
    seeds, candidates = np.empty(n_clusters, np.intp), np.empty(WIDTH, np.intp)
    n_placed = 0
    while n_placed < n_clusters:
        draw_candidates(shares, closest, rng.random(WIDTH), candidates)
        if n_placed == 0:
            lane = _densest(part, candidates, n_clusters) if robust else rng.integers(WIDTH)
            candidates[:], closest[:] = candidates[lane], np.inf
        # The first seeds change the chances most, and the last must find the last gaps.
        count = min(max(min(n_placed, n_clusters - n_placed) // 3, 1), 4)
        squares = part.squares(part.points(candidates))
        keep_best(squares, shares, candidates, closest, seeds[n_placed : n_placed + count])
        rows.meter.count(squares.size)
        n_placed += count
        if robust and closest.any():
            np.minimum(closest, _SQUARE_CAP * np.quantile(closest[closest > 0], 0.75), out=closest)
    return part.points(seeds)


def _densest(part: Part, candidates: Indices, n_clusters: int) -> np.intp:
    """The position of the candidate that has half a cluster's rows within the least distance."""
    return np.quantile(part.squares(part.points(candidates)), 0.5 / n_clusters, axis=0).argmin()


def _boxes_prune(part: Part, n_clusters: int) -> bool:
    """Evenly spaced rows stand in for the seeds."""
    if not isinstance(part, NarrowPart):
        return False
    spaced = part.points(np.arange(n_clusters) * part.n_rows // n_clusters)
    return pruning_order(spaced, part.n_rows) is not None


def random_rows(rows: Rows, n_clusters: int, rules: Rules, rng: np.random.Generator) -> Floats:
    """Different rows, drawn by weight."""
    size = _pilot_size(n_clusters)
    part = (gathered(rows) if rows.n_rows <= size else sampled(rows, size, rng)).head
    count = min(n_clusters, int(np.count_nonzero(part.weights)))
    picked = rng.choice(part.n_rows, count, replace=False, p=part.weights / part.weights.sum())
    return part.points(np.resize(picked, n_clusters))


def random_partition(rows: Rows, n_clusters: int, rules: Rules, rng: np.random.Generator) -> Floats:
    """The means of a random partition into parts of equal size."""
    return _partition_means(rows, n_clusters, seed_from(rng))


def partition(rows: Rows, n_clusters: int, rules: Rules, rng: np.random.Generator) -> Floats:
    """The means of consecutive runs of equal length."""
    return _partition_means(rows, n_clusters, None)


def _partition_means(rows: Rows, n_clusters: int, seed: int | None) -> Floats:
    counts = rows.each(lambda part: (part.first_row, np.count_nonzero(part.weights)))
    first_rows, sizes = zip(*counts, strict=True)
    ranks = dict(zip(first_rows, np.cumsum(sizes) - sizes, strict=True))
    n_weighted = sum(sizes)

    def totals(part: Part) -> tuple[Floats, Floats]:
        weighted = part.weights > 0
        runs = (ranks[part.first_row] + np.arange(weighted.sum())) * n_clusters // n_weighted
        if seed is not None:
            np.random.default_rng([seed, part.first_row]).shuffle(runs)
        labels = np.zeros(part.n_rows, np.int32)
        labels[weighted] = runs
        return part.totals(labels, part.weights, n_clusters)

    sums, mass = rows.total(totals)
    return np.resize(sums[mass > 0] / mass[mass > 0, None], sums.shape)


def refined(rows: Rows, n_clusters: int, rules: Rules, rng: np.random.Generator) -> Floats:
    """Bradley and Fayyad: cluster small samples, then cluster their centres from each solution."""
    size = min(max(rows.n_rows // 100, 20 * n_clusters), max(rows.n_rows // 2, n_clusters))
    plain = Rules(spherical=rules.spherical, tol=DEFAULT_TOL)
    solutions = []
    for _ in range(_N_REFINING_SAMPLES):
        sample = sampled(rows, affordable(rows, size, n_clusters), rng)
        start = directions(random_rows(sample, n_clusters, rules, rng), rules)
        solutions.append(Lloyd(sample, start, plain).finish().centres)
    pooled = np.concatenate(solutions)
    pool = held(pooled, np.ones(len(pooled)), rows.meter)
    runs = (Lloyd(pool, solution, plain).finish() for solution in solutions)
    return min(runs, key=lambda run: run.error).centres


def directions(centres: Floats, rules: Rules) -> Floats:
    """The centres at length 1 if the rules ask for that. A centre of zeros takes the first axis."""
    if not rules.spherical:
        return centres
    lengths = np.linalg.norm(centres.astype(np.float64), axis=1, keepdims=True)
    first_axis = np.tile(np.eye(1, centres.shape[1]), (len(centres), 1))
    return np.divide(centres, lengths, out=first_axis, where=lengths > 0)


SEEDINGS: dict[str, Seeding] = {
    "k-means++": plus_plus,
    "random": random_rows,
    "random-partition": random_partition,
    "partition": partition,
    "refined": refined,
}
