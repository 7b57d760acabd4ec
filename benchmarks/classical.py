"""The classical k-medoids methods: beside `kmedoids`, from FAMES starts, and on OR-Library."""

import functools
from pathlib import Path
from typing import Any

import kmedoids
import numpy as np
from scipy.sparse.csgraph import shortest_path
from sklearn.metrics import pairwise_distances

from benchmarks import data
from benchmarks.measure import Table, argument_parser, excess, measure, run_parts, verdict
from benchmarks.medoids import data_sets, ours, trial
from medoidal import KMedoids


def peers(options: Any) -> None:
    """The same algorithm in `kmedoids`, from the same kind of start, with its matrix."""
    table = Table(method="", data="", rows=",", k="", loss="+.2f", seconds=".3f", kmedoids=".3f")
    cases = [
        ("pam", kmedoids.pam, "build", 2000, 1),
        ("alternate", kmedoids.alternating, "random", 10_000, options.seeds),
    ]
    for method, peer, init, n, seeds in cases:
        ratios = []
        for name, X in data_sets(options.data, n):
            for k in (10, 30):
                us = ours(X, k, "euclidean", seeds, method=method, init=init)
                them = trial(X, "euclidean", seeds, functools.partial(_run_peer, peer, X, k, init))
                table.row(method, name, n, k, excess(us.loss, them.loss), us.seconds, them.seconds)
                ratios.append(them.seconds / us.seconds)
        verdict(f"{method}: times faster, at worst", min(ratios), at_least=2)


def _run_peer(peer: Any, X: np.ndarray, k: int, init: str, seed: int) -> tuple[Any, float]:
    return peer(pairwise_distances(X), k, init=init, random_state=seed).medoids, len(X)


def fames_starts(options: Any) -> None:
    """What init="fames" changes for each method, in percent; k=20, 5,000 rows."""
    table = Table(method="", usual_start="", loss="+.2f", distances="+.0f", time="+.0f")
    sets = [X for _, X in data_sets(options.data, 5000) if X.shape[1] < 100]
    usual = {
        "auto": "auto",
        "fasterpam": "random",
        "pam": "build",
        "alternate": "random",
        "fames": "random",
        "clara": "build",
        "clarans": "random",
    }
    for method, init in usual.items():
        changes = []
        for X in sets:
            before, after = (
                ours(X, 20, "euclidean", options.seeds, method=method, init=start)
                for start in (init, "fames")
            )
            changes.append(
                [
                    excess(getattr(after, name), getattr(before, name))
                    for name in ("loss", "distances_per_row", "seconds")
                ]
            )
        table.row(method, init, *np.mean(changes, axis=0))


def or_library(options: Any) -> None:
    """effort="thorough" on Beasley's 40 p-median instances, against 500 runs of FasterPAM."""
    if options.data is None:
        print("Skipped: this part needs --data.")
        return
    folder = options.data / "orlib"
    optima = np.loadtxt(folder / "pmedopt.txt", skiprows=1, usecols=1)
    gaps, shares = [], []
    for number, optimum in enumerate(optima, 1):
        D, k = _p_median_instance(folder / f"pmed{number}.txt")
        us = measure(
            functools.partial(KMedoids(k, "precomputed", effort="thorough", random_state=0).fit, D)
        )
        # Its threads only slow the peer down at these sizes. 25 runs stand for the 500.
        peer = [
            measure(functools.partial(kmedoids.fasterpam, D, k, random_state=seed, n_cpu=1))
            for seed in range(25)
        ]
        gaps.append(excess(us.result.inertia_, optimum))
        shares.append(us.seconds / (20 * sum(run.seconds for run in peer)))
    verdict("instances solved to the optimum", gaps.count(0), at_least=36)
    verdict("worst gap, %", max(gaps), at_most=0.1)
    verdict("largest share of the time of 500 runs", max(shares), at_most=1)


def _p_median_instance(path: Path) -> tuple[np.ndarray, int]:
    (n, _, k), *edges = np.loadtxt(path, int)
    graph = np.zeros((n, n))
    for a, b, cost in edges:  # A repeated edge takes its last cost.
        graph[a - 1, b - 1] = graph[b - 1, a - 1] = cost
    return shortest_path(graph).astype(np.float32), int(k)


def _compile() -> None:
    for method in ("auto", "pam", "fames", "alternate"):
        KMedoids(5, method=method).fit(data.blobs(2500))
    KMedoids(5, "precomputed").fit(pairwise_distances(data.blobs(100)))


if __name__ == "__main__":
    run_parts(argument_parser(__doc__), [peers, fames_starts, or_library], prepare=_compile)
