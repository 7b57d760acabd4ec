"""The k-means kernels at large k, on wide rows, and under other instruction sets.

All times are CPU time on one thread.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import sklearn.cluster
from scipy.spatial import cKDTree
from threadpoolctl import threadpool_limits

from benchmarks import data
from benchmarks.kmeans_sets import embeddings
from benchmarks.measure import Table, argument_parser, run_parts, timed, verdict
from medoidal import KMeans

# Numba's processor and its features, and OpenBLAS's kernels. They are read at import.
_VARIABLES = ("NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES", "OPENBLAS_CORETYPE")
_X86_TARGETS = {"AVX2": ("haswell", "+avx2,+fma", "Haswell"), "SSE2": ("generic", "", "Nehalem")}

# In noise, bounds skip the least.
_KINDS = {"embeddings": embeddings, "noise": partial(data.blobs, n_blobs=1)}


def cpu_timed(call: Callable[[], Any]) -> tuple[Any, float]:
    with threadpool_limits(1):
        return timed(call, 0.2, time.process_time)


def many_clusters(options: Any) -> None:
    """A million rows: the default fit, and predict beside building and asking a cKDTree."""
    table = Table(columns="", k=",", fit_s=".2f", SSE=".6g", predict_s=".3f", cKDTree_s=".3f")
    speed_ups = []
    KMeans(2000).fit(data.blobs(4000, 2))
    for n_features, k in [(2, 1000), (2, 10_000), (3, 10_000)]:
        X = data.blobs(1_000_000, n_features)
        model, seconds = cpu_timed(partial(KMeans(k, random_state=0).fit, X))
        _, ours = cpu_timed(partial(model.predict, X))
        _, theirs = cpu_timed(partial(_ask_tree, model.cluster_centers_, X))
        table.row(n_features, k, seconds, model.inertia_, ours, theirs)
        speed_ups.append(theirs / ours)
    verdict("least speed-up of predict", min(speed_ups), at_least=1)


def _ask_tree(centres: np.ndarray, X: np.ndarray) -> Any:
    return cKDTree(centres).query(X)


def native(options: Any) -> None:
    """Twenty rounds on 10,000 rows, beside scikit-learn."""
    shapes = [(3, 100), (16, 10), (40, 100), (100, 50), (256, 200), (768, 10)]
    verdict("least speed-up", _race(10_000, shapes), at_least=1)


def narrower_vectors(options: Any) -> None:
    """`native`, with the kernels and OpenBLAS held to older x86 instructions."""
    for name, values in _X86_TARGETS.items():
        print(f"\n### {name}", flush=True)
        command = [sys.executable, "-m", "benchmarks.kmeans_kernels", "--only", "native"]
        held_to = dict(zip(_VARIABLES, values, strict=True))
        subprocess.run(command, env=os.environ | held_to, check=True)


def wide(options: Any) -> None:
    """Twenty rounds on 50,000 wide rows, beside scikit-learn."""
    verdict("least speed-up", _race(50_000, [(64, 100), (128, 10), (384, 50)]), at_least=2.5)


def _race(n_rows: int, shapes: list[tuple[int, int]]) -> float:
    """Print the speed-ups over the faster of Lloyd's and Elkan's, and return the least."""
    table, least = Table(columns="", k="", **dict.fromkeys(_KINDS, ".1f")), np.inf
    for n_features, k in shapes:
        speed_ups = [_speed_up(make(n_rows, n_features), k) for make in _KINDS.values()]
        table.row(n_features, k, *speed_ups)
        least = min(least, *speed_ups)
    return least


def _speed_up(X: np.ndarray, k: int) -> float:
    settings = {"init": X[:k].copy(), "n_init": 1, "max_iter": 20, "tol": 0}
    ours = partial(KMeans(k, **settings).fit, X)
    ours()
    peers = (sklearn.cluster.KMeans(k, algorithm=name, **settings) for name in ("lloyd", "elkan"))
    return min(cpu_timed(partial(peer.fit, X))[1] for peer in peers) / cpu_timed(ours)[1]


if __name__ == "__main__":
    run_parts(argument_parser(__doc__), [many_clusters, native, narrower_vectors, wide])
