"""KMeans beside scikit-learn, scikit-learn-intelex, faiss, SuperKMeans and bkmeans.

Times include labelling all rows. Every SSE is recomputed from the centres.
"""

from collections.abc import Callable
from functools import partial
from statistics import geometric_mean, mean
from typing import Any

import faiss
import numpy as np
import sklearn.cluster
import sklearnex.cluster
from bkmeans import BKMeans
from scipy import sparse
from superkmeans import SuperKMeans

from benchmarks import data
from benchmarks.kmeans_sets import SETS, chosen_sets, reference_error, squared_error
from benchmarks.measure import Table, argument_parser, run_parts, timed, verdict
from medoidal import KMeans

N_ROUNDS = 20


def fitted_centres(model: Any, X: Any) -> np.ndarray:
    return model.fit(X).cluster_centers_


def faiss_centres(X: np.ndarray, k: int, start: Any = None, **options: Any) -> np.ndarray:
    model = faiss.Kmeans(X.shape[1], k, min_points_per_centroid=1, **options)
    model.train(X, init_centroids=start)
    model.assign(X)
    return model.centroids


def super_centres(X: np.ndarray, k: int, n_rounds: int) -> np.ndarray:
    options = {"hierarchical": False, "sampling_fraction": 1.0, "early_termination": False}
    model = SuperKMeans(k, X.shape[1], iters=n_rounds, max_points_per_cluster=len(X), **options)
    centres = model.train(X)
    model.assign_training_points(X, centres)
    return centres


def race(name: str, X: Any, k: int, table: Table) -> float:
    """Print one row of times from the same start, and return the speed-up over the fastest peer."""
    start = X[np.random.default_rng(1).choice(X.shape[0], k, replace=False)]
    start = start.toarray() if sparse.issparse(X) else start
    options = {"init": start, "n_init": 1, "max_iter": N_ROUNDS, "tol": 0}
    KMeans(k, **options | {"max_iter": 1}).fit(X)
    ours, seconds = timed(lambda: KMeans(k, **options).fit(X))
    models = {
        "lloyd": sklearn.cluster.KMeans(k, **options),
        "elkan": sklearn.cluster.KMeans(k, algorithm="elkan", **options),
        "intelex": sklearnex.cluster.KMeans(k, **options),
    }
    peers = {peer: timed(partial(fitted_centres, model, X)) for peer, model in models.items()}
    if not sparse.issparse(X):
        everything = {"niter": ours.n_iter_, "max_points_per_centroid": len(X)}
        peers["faiss"] = timed(lambda: faiss_centres(X, k, start, **everything))
    # SuperKMeans takes no starting centres, so it is shown but not ranked.
    applies = not sparse.issparse(X) and X.shape[1] >= 128
    unranked = timed(lambda: super_centres(X, k, ours.n_iter_))[1] * 1e3 if applies else None
    centres, fastest = min(peers.values(), key=lambda peer: peer[1])
    excess = squared_error(X, ours.cluster_centers_) / squared_error(X, centres) - 1
    times = [peers[peer][1] * 1e3 if peer in peers else None for peer in (*models, "faiss")]
    table.row(name, seconds * 1e3, *times, unranked, fastest / seconds, excess)
    return fastest / seconds


def race_table() -> Table:
    libraries = ["ours", "sklearn_Lloyd", "sklearn_Elkan", "intelex", "faiss", "SuperKMeans"]
    times = {f"{library}_ms": ",.2f" for library in libraries}
    return Table(data="", **times, speed_up=".1f", SSE_over_fastest="+.3%")


def rounds(options: Any) -> None:
    """Twenty rounds from the same centres."""
    table, speed_ups = race_table(), {True: [], False: []}
    for name, X, k in chosen_sets(options):
        speed_ups[X.shape[1] <= 32].append(race(name, X, k, table))
    for is_narrow, title, target in [(True, "d <= 32", 4), (False, "d > 32", 2)]:
        if speed_ups[is_narrow]:
            verdict(f"speed-up, {title}", geometric_mean(speed_ups[is_narrow]), at_least=target)


def small(options: Any) -> None:
    """The same on few rows."""
    table = race_table()
    shapes = [(100, 2, 3), (100, 16, 8), (100, 100, 5), (1000, 8, 8), (1000, 100, 20)]
    speed_ups = [race(f"{n:,} x {d}, k={k}", data.blobs(n, d), k, table) for n, d, k in shapes]
    verdict("least speed-up", min(speed_ups), at_least=1)


def defaults(options: Any) -> None:
    """Our default beside scikit-learn's time for one start and its SSE after `--starts`."""
    table = Table(
        data="", ours_s=".3f", one_start_s=".3f", ratio=".2f", over_one="+.3%", over_best="+.4%"
    )
    ratios, excesses = [], []
    for name, X, k in chosen_sets(options):
        KMeans(2).fit(X[:20_000])
        ours = _runs(X, lambda seed, k=k: KMeans(k, random_state=seed), options.seeds)
        theirs = _runs(
            X, lambda seed, k=k: sklearn.cluster.KMeans(k, random_state=seed), options.starts
        )
        ratios.append(mean(ours[1]) / mean(theirs[1]))
        excesses.append(mean(ours[0]) / min(theirs[0]) - 1)
        over_one = mean(ours[0]) / mean(theirs[0]) - 1
        table.row(name, mean(ours[1]), mean(theirs[1]), ratios[-1], over_one, excesses[-1])
    verdict("time over one start's", geometric_mean(ratios), at_most=1)
    verdict("worst SSE over the best start's", max(excesses), at_most=0)


def _runs(X: Any, make: Callable[[int], Any], count: int) -> tuple[list[float], list[float]]:
    runs = [timed(partial(fitted_centres, make(seed), X), 0.05) for seed in range(count)]
    return [squared_error(X, centres) for centres, _ in runs], [seconds for _, seconds in runs]


def sipu(options: Any) -> None:
    """Ten seeds on Fränti's sets, against their reference SSE and beside bkmeans."""
    table = Table(data="", within_reference="", ours_ms=".1f", bkmeans_ms=".1f", speed_up=".1f")
    hits, speed_ups = [], []
    KMeans(2).fit(data.blobs(100_000))
    for name, X, labels in data.sipu_labelled(options.data):
        k, reference = len(np.unique(labels)), reference_error(X, labels)
        errors, ours = _runs(X, lambda seed, k=k: KMeans(k, random_state=seed), 10)
        _, theirs = _runs(X, lambda seed, k=k: BKMeans(n_clusters=k, random_state=seed), 2)
        hits.append(sum(error <= 1.001 * reference for error in errors))
        speed_ups.append(mean(theirs) / mean(ours))
        table.row(name, hits[-1], mean(ours) * 1e3, mean(theirs) * 1e3, speed_ups[-1])
    verdict("fewest seeds within 0.1%", min(hits), at_least=9)
    verdict("least speed-up", min(speed_ups), at_least=2)


def fast(options: Any) -> None:
    """effort="fast" beside faiss's defaults."""
    table = Table(data="", ours_ms=",.1f", faiss_ms=",.1f", ratio=".2f", SSE_over_faiss="+.2%")
    ratios, excesses = [], []
    for name, X, k in chosen_sets(options):
        if sparse.issparse(X):
            continue
        KMeans(2, effort="fast").fit(X[:20_000])
        errors, ours = _runs(
            X, lambda seed, k=k: KMeans(k, effort="fast", random_state=seed), options.seeds
        )
        theirs = [
            timed(partial(faiss_centres, X, k, seed=seed), 0.05) for seed in range(options.seeds)
        ]
        seconds = mean(seconds for _, seconds in theirs)
        ratios.append(mean(ours) / seconds)
        excesses.append(mean(errors) / mean(squared_error(X, centres) for centres, _ in theirs) - 1)
        table.row(name, mean(ours) * 1e3, seconds * 1e3, ratios[-1], excesses[-1])
    verdict("worst time over faiss's", max(ratios), at_most=1)
    verdict("worst SSE over faiss's", max(excesses), at_most=0)


def serving(options: Any) -> None:
    """Speed-ups of predict and transform over scikit-learn's, on all rows and on one."""
    table = Table(data="", predict=".1f", transform=".1f", predict_one=".1f", transform_one=".1f")
    speed_ups = []
    for name, X, k in chosen_sets(options):
        ours = KMeans(k, effort="fast", init="random", n_init=1, max_iter=2, random_state=0).fit(X)
        theirs = sklearn.cluster.KMeans(k, init=ours.cluster_centers_, max_iter=1).fit(X)
        for rows in (X, X[:1]):
            for method in ("predict", "transform"):
                calls = [partial(getattr(model, method), rows) for model in (theirs, ours)]
                getattr(ours, method)(X[:1])
                speed_ups.append(timed(calls[0], 0.2)[1] / timed(calls[1], 0.2)[1])
        table.row(name, *speed_ups[-4:])
    verdict("least speed-up", min(speed_ups), at_least=1)


if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--starts", type=int, default=10, help="scikit-learn's, in `defaults`")
    run_parts(parser, [rounds, small, defaults, sipu, fast, serving])
