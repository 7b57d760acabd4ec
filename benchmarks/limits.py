"""Size limits beside k-means-constrained and SciPy's milp, at scale, and with candidates."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations
from pathlib import Path
from statistics import geometric_mean, mean
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.spatial.distance import cdist

from benchmarks import data
from benchmarks.measure import Table, argument_parser, excess, measure, run_parts, timed, verdict
from medoidal import KMeans, KMedoids, pairwise_distances

MILP_SECONDS = 60  # For each instance. The last takes far longer, so the speed-up is a lower bound.


class Instance(NamedTuple):
    """A capacitated p-median problem."""

    optimum: int
    n_clusters: int
    capacity: int
    costs: np.ndarray
    demand: np.ndarray


def balanced(options: Any) -> None:
    """KMeans against one start of k-means-constrained."""
    pendigits, cities = data.pendigits(options.data), data.cities(options.data)[:, :2]
    cases = [("Pendigits", pendigits, 10), ("Pendigits", pendigits, 50)]
    cases += [("cities", cities, 20), ("cities", cities, 100)]
    cases += [("Fashion-MNIST", data.fashion_mnist()[:20_000], 10)]
    table = Table(data="", k="", sizes="", ours_s=".3f", peer_s=".1f", speed_up=".0f", SSE="+.2f")
    speed_ups, excesses = [], []
    for name, rows, k in cases:
        X, size = rows.astype(np.float64), len(rows) / k
        for sizes, low, high in [
            ("equal", np.floor(size), np.ceil(size)),
            ("within 10%", np.ceil(0.9 * size), np.floor(1.1 * size)),
        ]:
            given = {"n_clusters": k, "size_min": int(low), "size_max": int(high)}
            ours, peer = (
                np.mean([run(X, random_state=s, **given) for s in range(options.seeds)], axis=0)
                for run in (partial(_error_and_seconds, KMeans), _k_means_constrained)
            )
            speed_ups.append(peer[1] / ours[1])
            excesses.append(excess(ours[0], peer[0]))
            table.row(name, k, sizes, ours[1], peer[1], speed_ups[-1], excesses[-1])
    verdict("speed-up, geometric mean", geometric_mean(speed_ups), at_least=50)
    verdict("% SSE above the peer's, mean", mean(excesses), at_most=0)
    verdict("% SSE above the peer's, worst", max(excesses), at_most=0.5)


def _k_means_constrained(X: np.ndarray, **parameters: Any) -> tuple[float, float]:
    from k_means_constrained import KMeansConstrained

    return _error_and_seconds(KMeansConstrained, X, n_init=1, **parameters)


def _error_and_seconds(kind: Any, X: np.ndarray, **parameters: Any) -> tuple[float, float]:
    model, seconds, _ = measure(partial(kind(**parameters).fit, X))
    sizes = np.bincount(model.labels_)
    assert model.size_min <= sizes.min() <= sizes.max() <= model.size_max
    return np.sum((X - model.cluster_centers_[model.labels_]) ** 2), seconds


def scale(options: Any) -> None:
    """Equal sizes on 1,000,000 x 16 at k = 100, against the same fit without limits."""
    X = data.blobs(1_000_000)
    for kind in (KMeans, KMedoids):
        ratios, peaks = [], []
        for seed in range(options.seeds):
            free = measure(partial(kind(100, random_state=seed).fit, X))
            limited = measure(partial(kind(100, size_max=10_000, random_state=seed).fit, X))
            print(f"{kind.__name__}: {limited.seconds:.2f} s against {free.seconds:.2f} s")
            ratios.append(limited.seconds / free.seconds)
            peaks.append(limited.megabytes)
        verdict(f"{kind.__name__}'s time over that without", geometric_mean(ratios), at_most=10)
        verdict(f"{kind.__name__}'s peak MB", max(peaks), at_most=1000)


def capacities(options: Any) -> None:
    """OR-Library's 20 capacitated p-median problems, against their optima and SciPy's milp."""
    instances = list(_capacitated(options.data))
    seconds = {}
    for effort in ("normal", "thorough"):
        runs = [
            [measure(partial(_solve, each, effort, seed)) for each in instances]
            for seed in range(options.seeds)
        ]
        gaps = np.array([[run.result for run in line] for line in runs])
        seconds[effort] = mean(sum(run.seconds for run in line) for line in runs)
        print(f"{effort}: {seconds[effort]:.1f} s, optima by seed {np.sum(gaps == 0, axis=1)}")
        if effort == "normal":
            verdict("% above the optimum, mean", gaps.mean(), at_most=2)
        else:
            verdict("optima found, in the worst seed", np.sum(gaps == 0, axis=1).min(), at_least=17)
            verdict("% above the optimum, worst", gaps.max(), at_most=1)
    exact = sum(map(_milp_seconds, instances))
    verdict(f"speed-up over milp's {exact:.0f} s", exact / seconds["thorough"], at_least=20)


def _capacitated(folder: Path) -> Iterator[Instance]:
    numbers = map(int, (folder / "orlib" / "pmedcap1.txt").read_text().split())
    for _ in range(next(numbers)):
        _, optimum, n, k, capacity = np.fromiter(numbers, int, 5)
        table = np.fromiter(numbers, int, 4 * n).reshape(n, 4)
        costs = np.floor(cdist(table[:, 1:3], table[:, 1:3]))
        yield Instance(optimum, k, capacity, costs, table[:, 3])


def _solve(instance: Instance, effort: str, seed: int) -> float:
    optimum, k, capacity, costs, demand = instance
    model = KMedoids(k, "precomputed", size_max=capacity, effort=effort, random_state=seed)
    labels = model.fit_predict(costs, demand=demand)
    assert np.bincount(labels, demand).max() <= capacity
    return excess(costs[np.arange(len(costs)), model.medoid_indices_[labels]].sum(), optimum)


def _milp_seconds(instance: Instance) -> float:
    """The usual strong formulation: x[i, j] assigns row i to site j, and y[j] opens that site."""
    _, k, capacity, costs, demand = instance
    n = len(costs)
    eye, ones = sparse.eye(n), np.ones((1, n))
    constraints = [
        LinearConstraint(sparse.hstack([sparse.kron(eye, ones), 0 * eye]), 1, 1),
        LinearConstraint(sparse.hstack([sparse.kron(demand[None], eye), -capacity * eye]), ub=0),
        LinearConstraint(sparse.hstack([sparse.eye(n * n), -sparse.kron(ones.T, eye)]), ub=0),
        LinearConstraint(np.r_[np.zeros(n * n), np.ones(n)], k, k),
    ]
    given = {"integrality": 1, "bounds": Bounds(0, 1), "options": {"time_limit": MILP_SECONDS}}
    objective = np.r_[costs.ravel(), np.zeros(n)]
    return measure(partial(milp, objective, constraints=constraints, **given)).seconds


def candidates(options: Any) -> None:
    """1,000,000 places with and without 5,000 candidates at k = 100; small cases by brute force."""
    X, rng = data.places(options.data, 1_000_000), np.random.default_rng(0)
    sites = data.random_rows(data.cities(options.data)[:, :2], 5000)
    model = KMedoids(100, "haversine", random_state=0)
    seconds = {}
    for name, given in [("all rows", None), ("candidates", sites)]:
        _, seconds[name] = timed(partial(model.fit, X, candidates=given), budget=2)
        print(f"{name}: {seconds[name]:.2f} s, {model.inertia_ / len(X):.1f} km on average")
    verdict("time over that without", seconds["candidates"] / seconds["all rows"], at_most=1)

    gaps = []
    for seed in range(50):
        rows, few, k = rng.choice(X, 300), rng.choice(sites, 20, replace=False), 2 + seed % 4
        model = KMedoids(k, "haversine", random_state=seed).fit(rows, candidates=few)
        costs = pairwise_distances(rows, few, metric="haversine")
        best = min(costs[:, chosen].min(axis=1).sum() for chosen in combinations(range(20), k))
        gaps.append(excess(model.inertia_, best))
    verdict("% above brute force, worst of 50", max(gaps), at_most=0.3)


def _compile() -> None:
    for X in (data.blobs(5000), data.blobs(5000).astype(np.float64)):
        for kind in (KMeans, KMedoids):
            kind(7, size_max=720).fit(X)
    KMeans(7, size_max=720).fit(data.blobs(5000, 64).astype(np.float64))
    costs = cdist(*[data.blobs(30)] * 2)
    KMedoids(3, "precomputed", size_max=150).fit(costs, demand=np.arange(30))


if __name__ == "__main__":
    run_parts(
        argument_parser(__doc__, needs_data=True),
        [balanced, scale, capacities, candidates],
        prepare=_compile,
    )
