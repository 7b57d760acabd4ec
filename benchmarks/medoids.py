"""KMedoids beside FasterPAM (`kmedoids`) and OneBatchPAM (`onebatch`).

Every loss is recomputed from the medoids by SciPy. FasterPAM's time includes its matrix.
"""

import functools
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import geometric_mean, mean
from typing import Any, NamedTuple

import kmedoids
import numpy as np
from onebatch import OneBatchPAM
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances

from benchmarks import data
from benchmarks.measure import Table, argument_parser, excess, measure, run_parts, verdict
from medoidal import KMedoids

METRICS = {"euclidean": "euclidean", "manhattan": "cityblock"}  # With SciPy's names.
SLOW_SEEDS = 2  # For FasterPAM on 20,000 rows, which takes ten seconds and varies little.


class Outcome(NamedTuple):
    """Means over seeds; the highest for memory."""

    loss: float
    seconds: float
    megabytes: float
    distances_per_row: float


def loss_of(X: np.ndarray, medoids: Any, metric: str) -> float:
    """The sum of each row's distance to its nearest medoid."""
    centres, step = X[medoids], max(2**22 // len(medoids), 1)
    blocks = (X[start : start + step] for start in range(0, len(X), step))
    return sum(cdist(block, centres, METRICS[metric]).min(axis=1).sum() for block in blocks)


def trial(
    X: np.ndarray, metric: str, seeds: int, run: Callable[[int], tuple[Any, float]]
) -> Outcome:
    """Measure `run(seed)`, which returns medoids and its distances per row."""
    runs = [measure(functools.partial(run, seed)) for seed in range(seeds)]
    return Outcome(
        mean(loss_of(X, each.result[0], metric) for each in runs),
        mean(each.seconds for each in runs),
        max(each.megabytes for each in runs),
        mean(each.result[1] for each in runs),
    )


def ours(X: np.ndarray, k: int, metric: str, seeds: int, **options: Any) -> Outcome:
    """KMedoids."""

    def run(seed: int) -> tuple[Any, float]:
        model = KMedoids(k, metric, random_state=seed, **options).fit(X)
        return model.medoid_indices_, model.n_distances_ / len(X)

    return trial(X, metric, seeds, run)


def one_batch(X: np.ndarray, k: int, metric: str, seeds: int) -> Outcome:
    """OneBatchPAM with its default batch."""
    batch = min(max(int(100 * np.log(len(X) * k)), k), len(X))

    def run(seed: int) -> tuple[Any, float]:
        model = OneBatchPAM(k, metric, n_jobs=_peer_jobs(metric), random_state=seed).fit(X)
        return model.medoid_indices_, batch

    return trial(X, metric, seeds, run)


def fasterpam(X: np.ndarray, ks: list[int], metric: str, seeds: int) -> dict[int, Outcome]:
    """FasterPAM for each k. The matrix is computed once, and charged to each."""
    matrix = measure(lambda: _full_matrix(X, metric))
    outcomes = {}
    for k in ks:

        def run(seed: int, k: int = k) -> tuple[Any, float]:
            return kmedoids.fasterpam(matrix.result, k, random_state=seed).medoids, len(X)

        swaps = trial(X, metric, seeds, run)
        outcomes[k] = swaps._replace(
            seconds=swaps.seconds + matrix.seconds, megabytes=matrix.megabytes
        )
    return outcomes


def _full_matrix(X: np.ndarray, metric: str) -> np.ndarray:
    matrix = pairwise_distances(X, metric=metric, n_jobs=_peer_jobs(metric))
    return np.ascontiguousarray(matrix, np.float32)


def _peer_jobs(metric: str) -> int | None:
    return None if metric == "euclidean" else -1  # BLAS has threads of its own.


def data_sets(folder: Path | None, n: int) -> Iterator[tuple[str, np.ndarray]]:
    """Up to n rows of each set. Without the folder, the generated ones."""
    if folder is not None:
        yield "Pendigits", data.random_rows(data.pendigits(folder), n)
        yield "Fashion-MNIST", data.random_rows(data.fashion_mnist(), n)
        yield "ALOI", data.random_rows(data.aloi(folder), n)
        yield "Birch1", data.random_rows(data.sipu(folder, "birch1"), n)
    yield "blobs", data.blobs(n)
    yield "heavy tails", data.heavy_tailed(n)


def quality(options: Any) -> None:
    """On 20,000 rows. Losses are % above FasterPAM's; triples are us / OneBatchPAM / FasterPAM."""
    table = Table(
        data="",
        metric="",
        k="",
        loss="+.2f",
        thorough="+.2f",
        OneBatchPAM="+.2f",
        seconds="",
        distances_per_row="",
        peak_MB="",
    )
    results, slow_seeds = [], min(options.seeds, SLOW_SEEDS)
    for name, X in data_sets(options.data, 20_000):
        for metric in METRICS:
            for k, full in fasterpam(X, [10, 100], metric, slow_seeds).items():
                us, batch = (
                    ours(X, k, metric, options.seeds),
                    one_batch(X, k, metric, options.seeds),
                )
                thorough = ours(X, k, metric, slow_seeds, effort="thorough")
                results.append((k, us, thorough, batch, full))
                table.row(
                    name,
                    metric,
                    k,
                    *(excess(each.loss, full.loss) for each in (us, thorough, batch)),
                    " / ".join(f"{each.seconds:.2f}" for each in (us, batch, full)),
                    " / ".join(f"{each.distances_per_row:,.0f}" for each in (us, batch, full)),
                    " / ".join(f"{each.megabytes:,.0f}" for each in (us, batch, full)),
                )

    ks, normal, thorough, batches, fulls = zip(*results, strict=True)

    def excesses(these: Any, those: Any) -> list[float]:
        return [excess(a.loss, b.loss) for a, b in zip(these, those, strict=True)]

    def speed_up(these: Any, those: Any) -> float:
        return geometric_mean(b.seconds / a.seconds for a, b in zip(these, those, strict=True))

    verdict("mean loss above FasterPAM, %", mean(excesses(normal, fulls)), at_most=0.05)
    verdict("worst loss above FasterPAM, %", max(excesses(normal, fulls)), at_most=1)
    verdict("worst loss above OneBatchPAM, %", max(excesses(normal, batches)), at_most=0.1)
    verdict("times faster than FasterPAM", speed_up(normal, fulls), at_least=30)
    verdict("times faster than OneBatchPAM", speed_up(normal, batches), at_least=2)
    for k, limit in [(10, 250), (100, 700)]:
        counts = [us.distances_per_row for us, its_k in zip(normal, ks, strict=True) if its_k == k]
        verdict(f"most distances per row at k={k}", max(counts), at_most=limit)
    verdict("thorough: mean loss above FasterPAM, %", mean(excesses(thorough, fulls)), at_most=0)
    verdict("thorough: times faster than FasterPAM", speed_up(thorough, fulls), at_least=5)


def small(options: Any) -> None:
    """Up to 2,000 rows, where the default uses the full matrix."""
    table = Table(rows=",", k="", loss="+.3f", times_faster=".1f")
    overall = []
    for n in (200, 2000):
        for k in (10, 100):
            pairs = [
                (
                    ours(X, k, "euclidean", options.seeds),
                    fasterpam(X, [k], "euclidean", options.seeds)[k],
                )
                for _, X in data_sets(options.data, n)
            ]
            overall.append(mean(excess(us.loss, full.loss) for us, full in pairs))
            table.row(
                n, k, overall[-1], geometric_mean(full.seconds / us.seconds for us, full in pairs)
            )
    verdict("mean loss above FasterPAM, %", mean(overall), at_most=0)


def scale(options: Any) -> None:
    """Blobs in 16 dimensions, beyond the reach of a matrix."""
    table = Table(
        rows=",",
        k=",",
        method="",
        loss_per_row=".4f",
        seconds=".2f",
        distances_per_row=",.0f",
        peak_MB=",.0f",
    )

    def show(method: Callable[..., Outcome], n: int, k: int, seeds: int = 1) -> Outcome:
        outcome = method(data.blobs(n), k, "euclidean", seeds)
        name = "medoidal" if method is ours else "OneBatchPAM"
        table.row(
            n,
            k,
            name,
            outcome.loss / n,
            outcome.seconds,
            outcome.distances_per_row,
            outcome.megabytes,
        )
        return outcome

    million, million_peer = show(ours, 10**6, 100, options.seeds), show(one_batch, 10**6, 100)
    ten_million = show(ours, 10**7, 100)
    many, many_peer = show(ours, 10**5, 1000, options.seeds), show(one_batch, 10**5, 1000)
    most = show(ours, 200_000, 10_000)
    for case, us, peer, speed in [
        ("1,000,000 rows", million, million_peer, 10),
        ("k=1,000", many, many_peer, 2),
    ]:
        verdict(f"{case}: times faster than OneBatchPAM", peer.seconds / us.seconds, at_least=speed)
        verdict(f"{case}: loss above OneBatchPAM, %", excess(us.loss, peer.loss), at_most=0)
    verdict("1,000,000 rows: peak MB", million.megabytes, at_most=400)
    verdict("ten times the rows: times as long", ten_million.seconds / million.seconds, at_most=12)
    verdict("k=1,000 and 10,000: peak MB", max(many.megabytes, most.megabytes), at_most=1000)


def matrix(options: Any) -> None:
    """method="fasterpam" on a given 10,000 x 10,000 matrix, against the peer at its best."""
    table = Table(data="", k="", loss="+.2f", seconds=".2f", kmedoids=".2f")
    ratios = []
    for name, X in [("blobs", data.blobs(10_000)), ("heavy tails", data.heavy_tailed(10_000))]:
        D = _full_matrix(X, "euclidean")
        for k in (10, 100):

            def run_ours(seed: int, D: Any = D, k: int = k) -> tuple[Any, float]:
                return KMedoids(k, "precomputed", method="fasterpam", random_state=seed).fit(
                    D
                ).medoid_indices_, 0

            def run_peer(n_cpu: int, seed: int, D: Any = D, k: int = k) -> tuple[Any, float]:
                return kmedoids.fasterpam(D, k, random_state=seed, n_cpu=n_cpu).medoids, 0

            us = trial(X, "euclidean", options.seeds, run_ours)
            peers = [functools.partial(run_peer, n_cpu) for n_cpu in {1, os.cpu_count()}]
            peer = min(
                (trial(X, "euclidean", options.seeds, run) for run in peers),
                key=lambda o: o.seconds,
            )
            table.row(name, k, excess(us.loss, peer.loss), us.seconds, peer.seconds)
            ratios.append(peer.seconds / us.seconds)
    verdict("times faster than kmedoids", geometric_mean(ratios), at_least=2)


def start_up(options: Any) -> None:
    """New processes: with no compiled kernels, and then with them."""
    fit = "import medoidal, numpy; medoidal.KMedoids(10).fit(numpy.random.rand({}, 16))"

    def seconds(code: str, cache: str) -> float:
        environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
        return measure(
            lambda: subprocess.run([sys.executable, "-c", code], env=environment, check=True)
        ).seconds

    with tempfile.TemporaryDirectory() as large, tempfile.TemporaryDirectory() as cache:
        first = max(seconds(fit.format(20_000), large), seconds(fit.format(1000), cache))
        later = min(seconds(fit.format(1000), cache) for _ in range(5))
        baseline = min(seconds("import sklearn.cluster", cache) for _ in range(5))
    verdict("first fit ever, whole process, s", first, at_most=15)
    verdict(
        "later import and fit, beyond importing sklearn.cluster, s", later - baseline, at_most=0.7
    )


def _compile() -> None:
    for n in (500, 5000):
        KMedoids(5).fit(data.blobs(n))
        KMedoids(5, "precomputed").fit(_full_matrix(data.blobs(n), "euclidean"))


if __name__ == "__main__":
    run_parts(argument_parser(__doc__), [quality, small, scale, matrix, start_up], prepare=_compile)
