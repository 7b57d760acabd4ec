"""KMedoids with a thousand clusters or more, beside another checkout of it and SciPy's k-d tree.

Each fit runs in a process of its own. Times are CPU seconds on one thread unless `--jobs` is given.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import process_time
from timeit import repeat
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from benchmarks import data, kmeans_sets
from benchmarks.measure import Table, argument_parser, excess, run_parts, timed, verdict
from benchmarks.metrics import all_words
from benchmarks.threads import serial_shares
from medoidal import KMedoids

# It uses only what every release has. The first fit compiles the kernels.
_FIT = """
import json, sys, time, numpy, medoidal
from benchmarks.measure import measure
X, (k, metric, n_jobs, n_seeds) = numpy.load(sys.argv[1]), json.loads(sys.argv[2])
medoidal.KMedoids(400, metric).fit(X[:20_000])
for seed in range(n_seeds):
    start = time.process_time()
    fit = measure(lambda: medoidal.KMedoids(k, metric, random_state=seed, n_jobs=n_jobs).fit(X))
    seconds = time.process_time() - start if n_jobs == 1 else fit.seconds
    print(fit.result.inertia_, seconds, fit.result.n_distances_ / len(X), fit.megabytes)
"""


class Fit(NamedTuple):
    """Means over seeds."""

    loss: float
    seconds: float
    distances_per_row: float
    megabytes: float


def fit(X: np.ndarray, k: int, metric: str, options: Any, checkout: Path | None = None) -> Fit:
    """By the installed medoidal, or by that of a checkout."""
    path = {} if checkout is None else {"PYTHONPATH": str(checkout / "src")}
    with tempfile.TemporaryDirectory() as folder:
        np.save(rows := Path(folder, "rows.npy"), X)
        settings = json.dumps([k, metric, options.jobs, options.seeds])
        command = [sys.executable, "-c", _FIT, str(rows), settings]
        printed = subprocess.check_output(command, env=os.environ | path, text=True)
    return Fit(*np.loadtxt(printed.splitlines(), ndmin=2).mean(axis=0))


def _compare(options: Any, most_distances: int, cases: list[tuple[Any, ...]]) -> None:
    """A case is a name, rows, a metric, k, and how many times faster it should be, if at all."""
    table = Table(data="", rows=",", k=",", distances_per_row="", seconds="", loss="+.2f")
    verdicts = []
    for name, X, metric, k, speed in cases:
        ours, title = fit(X, k, metric, options), f"{name}, k={k:,}"
        other = options.against and fit(X, k, metric, options, options.against)
        both = [ours, other] if other else [ours]
        counts = " / ".join(f"{each.distances_per_row:,.0f}" for each in both)
        seconds = " / ".join(f"{each.seconds:.2f}" for each in both)
        table.row(name, len(X), k, counts, seconds, other and excess(ours.loss, other.loss))
        verdicts.append(
            (f"{title}: distances per row", ours.distances_per_row, None, most_distances)
        )
        if other:
            verdicts.append((f"{title}: loss, % above", excess(ours.loss, other.loss), None, 0.1))
        if other and speed:
            verdicts.append((f"{title}: times faster", other.seconds / ours.seconds, speed, None))
    for target, value, least, most in verdicts:
        verdict(target, value, at_least=least, at_most=most)


def prunable(options: Any) -> None:
    """Pairs are this code / the other checkout's, and the loss is % above the other's."""
    cases = [
        ("ALOI", data.aloi(options.data), "manhattan", 1000, None),
        ("50 blobs", data.blobs(100_000), "euclidean", 1000, None),
        ("1,000 blobs", data.blobs(100_000, n_blobs=1000), "euclidean", 1000, None),
        ("50 blobs", data.blobs(250_000), "euclidean", 5000, None),
    ]
    _compare(options, 800, cases)


def places(options: Any) -> None:
    """The same on a million places."""
    X = data.places(options.data, 10**6)
    _compare(options, 800, [("places", X, "haversine", *case) for case in [(1000, 3), (10**4, 10)]])


def unprunable(options: Any) -> None:
    """The same where the triangle inequality rules out few medoids."""
    cases = [
        ("words", data.random_rows(all_words(), 100_000).astype(str), "levenshtein", 1000, 2),
        ("embeddings", kmeans_sets.embeddings(), "cosine", 1000, 2),
    ]
    _compare(options, 1800, cases)


def memory(options: Any) -> None:
    """A million places in 100,000 clusters."""
    found = fit(data.places(options.data, 10**6), 100_000, "haversine", options)
    print(f"{found.seconds:.1f} s, {found.distances_per_row:,.0f} distances per row")
    verdict("peak MB", found.megabytes, at_most=1000)


def _on_sphere(degrees: np.ndarray) -> np.ndarray:
    north, east = np.radians(degrees).T
    radius = np.cos(north)
    return np.column_stack([radius * np.cos(east), radius * np.sin(east), np.sin(north)])


def predict(options: Any) -> None:
    """`predict` beside building and querying a cKDTree, which takes places as unit vectors."""

    def seconds(call: Callable[[], Any]) -> float:
        if options.jobs == 1:
            return min(repeat(call, timer=process_time, repeat=3, number=1))
        return timed(call)[1]

    def by_tree(centres: np.ndarray, X: np.ndarray, embed: Callable[..., np.ndarray]) -> Any:
        return cKDTree(embed(centres)).query(embed(X), workers=options.jobs)

    table, ratios = Table(data="", rows=",", k=",", seconds=".3f", cKDTree=".3f"), []
    for name, X, metric, embed in [
        ("places", data.places(options.data, 10**6), "haversine", _on_sphere),
        ("2 columns", data.blobs(10**6, 2), "euclidean", np.asarray),
        ("4 columns", data.blobs(10**6, 4), "euclidean", np.asarray),
    ]:
        for k, sizes in [(1000, [10**6]), (10_000, [10**5, 10**6])]:
            model = KMedoids(k, metric, effort="fast", random_state=0, n_jobs=options.jobs)
            centres = model.fit(X[: 10 * k]).cluster_centers_
            for n in sizes:
                ours = seconds(partial(model.predict, X[-n:]))
                tree = seconds(partial(by_tree, centres, X[-n:], embed))
                table.row(name, n, k, ours, tree)
                ratios.append(tree / ours)
    verdict("least times faster than cKDTree", min(ratios), at_least=1)


def threads(options: Any) -> None:
    """What a second thread gains on a million places, and the share that it cannot shorten."""
    X = data.places(options.data, 10**6)
    KMedoids(400, "haversine").fit(X[:20_000])
    for k in (1000, 10_000):
        one, two = (
            partial(KMedoids(k, "haversine", random_state=0, n_jobs=n).fit, X) for n in (1, 2)
        )
        (_, alone), (_, together), shares = timed(one), timed(two), serial_shares(two)
        print(f"k={k:,}: {alone:.2f} s and {together:.2f} s; {shares.under_gil:.0%} under the GIL")
        verdict("gain", alone / together, at_least=1.6)
        verdict("share outside passes", shares.outside_passes, at_most=0.1)


if __name__ == "__main__":
    parser = argument_parser(__doc__, needs_data=True)
    parser.add_argument("--against", type=Path, help="a checkout of another commit to compare with")
    parser.add_argument(
        "--jobs", type=int, default=1, help="threads; with more, times are by the clock"
    )
    run_parts(parser, [prunable, places, unprunable, memory, predict, threads])
