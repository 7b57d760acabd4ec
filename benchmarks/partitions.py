"""Memory maps and Dask, beside the same fits in memory and dask-ml.

Times include computing the lazy labels, unless they say otherwise. Generated files go to
the system's folder for temporary files.
"""

import logging
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import mean, median
from typing import Any

import cloudpickle
import dask
import dask.array as da
import dask.dataframe as dd
import dask.threaded
import numpy as np
import pandas as pd
import psutil
from distributed import Client, LocalCluster, wait

from benchmarks import data
from benchmarks.kmeans_sets import embeddings, squared_error
from benchmarks.measure import Table, argument_parser, excess, measure, run_parts, verdict
from medoidal import FuzzyCMeans, GaussianMixture, KHarmonicMeans, KMeans, KMedoids, choose_k

KINDS = (KMedoids, KMeans)
PARTITION_ROWS = 500_000


@contextmanager
def workers(count: int, **options: Any) -> Iterator[Client]:
    """Single-threaded worker processes that have loaded the kernels."""
    options |= {"dashboard_address": None, "silence_logs": logging.ERROR}
    with (
        LocalCluster(n_workers=count, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        client.run(compile_kernels)
        yield client


def compile_kernels() -> None:
    for kind in KINDS:
        for X in (data.blobs(20_000), data.blobs(5000, 100)):
            kind(8).fit(X)


def own_megabytes(process: psutil.Process) -> float:
    """Resident memory without the pages of files, which the system takes back at will."""
    memory = process.memory_info()
    return (memory.rss - memory.shared) / 1e6


def peaks(call: Callable[[], Any], processes: list[psutil.Process]) -> tuple[Any, float, Any]:
    """The result, the seconds, and each process's own memory at its highest."""
    readings, done = [], threading.Event()

    def watch() -> None:
        while not done.wait(0.005):
            readings.append([own_megabytes(process) for process in processes])

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        result, seconds, _ = measure(call)
    finally:
        done.set()
        watcher.join()
    return result, seconds, np.max(readings, axis=0)


def fit_alone(model: Any, X: Any) -> Any:
    return model.fit(X)


def fit_and_label(model: Any, X: Any) -> Any:
    model.fit(X).labels_.max().compute()
    return model


def quality(options: Any) -> None:
    """The loss on 20 partitions, in percent above the loss in memory."""
    blobs = data.blobs(1_000_000)
    sets = {
        "blobs": (blobs, 50),
        "sorted blobs": (blobs[np.argsort(blobs[:, 0])], 20),
        "heavy tails": (data.heavy_tailed(1_000_000), 20),
        "embeddings": (embeddings(200_000), 100),
    }
    if options.data:
        sets |= {"Birch1": (data.sipu(options.data, "birch1"), 10)}
        sets |= {"Fashion-MNIST": (data.fashion_mnist(), 10)}
    table, excesses = Table(data="", k="", KMedoids="+.2f", KMeans="+.2f"), []
    for name, (X, k) in sets.items():
        for kind in KINDS:
            scattered, held = (
                mean(kind(k, random_state=seed).fit(rows).inertia_ for seed in range(options.seeds))
                for rows in (da.from_array(X, (len(X) // 20, -1), name=False), X)
            )
            excesses.append(excess(scattered, held))
        table.row(name, k, *excesses[-2:])
    verdict("worst loss over that in memory, %", max(excesses), at_most=0.5)


class Traffic:
    """A scheduler that counts passes, and the bytes that each worker gets and the client gets."""

    def __init__(self) -> None:
        self.passes = self.to_worker = self.to_client = 0

    def __call__(self, graph: Any, keys: Any, **options: Any) -> Any:
        results = dask.threaded.get(graph, keys, **options)
        if shared := [task for key, task in graph.items() if "medoidal-shared" in str(key)]:
            self.passes += sum("medoidal-visit" in str(key) for key in graph) > 1
            self.to_worker += len(cloudpickle.dumps(shared))
            self.to_client += len(cloudpickle.dumps(results))
        return results


def traffic(options: Any) -> None:
    """Passes and bytes of a fit to 16 float32 columns, k = 50, in partitions of 100,000 rows."""
    fits = {
        "KMedoids": KMedoids(50, random_state=0).fit,
        'KMedoids, effort="thorough"': KMedoids(50, effort="thorough", random_state=0).fit,
        'KMedoids, method="fames"': KMedoids(50, method="fames", random_state=0).fit,
        "KMeans": KMeans(50, random_state=0).fit,
        'KMeans, effort="fast"': KMeans(50, effort="fast", random_state=0).fit,
        "KMeans, breathing=False": KMeans(50, breathing=False, random_state=0).fit,
        "FuzzyCMeans, m=1.5": FuzzyCMeans(50, m=1.5, random_state=0).fit,
        "KHarmonicMeans": KHarmonicMeans(50, random_state=0).fit,
        "GaussianMixture": GaussianMixture(50, random_state=0).fit,
        "choose_k": partial(choose_k, k_range=range(45, 56), random_state=0),
    }
    table = Table(fit="", rows=",", passes="", to_each_worker_MB=".2f", to_client_MB=".1f")
    for name, fit in fits.items():
        for n in (1_000_000, 10_000_000)[: 2 if name in ("KMedoids", "KMeans") else 1]:
            with dask.config.set(scheduler=(seen := Traffic())):
                fit(da.from_array(data.blobs(n), (100_000, -1), name=False))
            table.row(name, n, seen.passes, seen.to_worker / 1e6, seen.to_client / 1e6)


def mapped(options: Any) -> None:
    """2,000,000 x 768 float16 embeddings in a file, by cosine, with k = 100."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "embeddings.npy"
        _write_embeddings(path)
        table, highest = Table(estimator="", seconds=".0f", own_MB=".0f", loss_per_row=".4f"), []
        for kind in KINDS:
            fit = partial(kind(100, metric="cosine", random_state=0).fit, np.load(path, "r"))
            model, seconds, (peak,) = peaks(fit, [psutil.Process()])
            table.row(kind.__name__, seconds, peak, model.inertia_ / len(model.labels_))
            highest.append(peak)
    verdict("memory of the whole process, MB", max(highest), at_most=1000)


def _write_embeddings(path: Path) -> None:
    rng, originals = np.random.default_rng(0), embeddings(50_000, 768)
    rows = np.lib.format.open_memmap(path, "w+", np.float16, (2_000_000, 768))
    for block in np.split(rows, 40):
        block[:] = originals + 0.02 * rng.standard_normal(originals.shape, np.float32)


def parquet(options: Any) -> None:
    """Parquet files of 16 float32 columns, k = 50, on two workers with 512 MB each to spare."""
    with workers(1) as client:
        (idle,) = client.run(lambda: psutil.Process().memory_info().rss).values()
    table = Table(rows=",", estimator="", seconds=".1f", client_MB=".0f", worker_MB=".0f")
    on_client = {}
    with tempfile.TemporaryDirectory() as folder, workers(2, memory_limit=idle + 512e6) as client:
        paths = [f"{folder}/{number}.parquet" for number in range(20_000_000 // PARTITION_ROWS)]
        _write_blobs(paths)
        ids = client.run(lambda: psutil.Process().pid).values()
        processes = [psutil.Process(), *map(psutil.Process, ids)]  # A restart would be an error.
        for n_files in (4, len(paths)):
            for kind in KINDS:
                before = np.array([own_megabytes(process) for process in processes])
                fit = partial(fit_and_label, kind(50), dd.read_parquet(paths[:n_files]))
                _, seconds, peak = peaks(fit, processes)
                on_client[n_files, kind] = peak[0]
                added = peak[0] - before[0], (peak - before)[1:].max()
                table.row(n_files * PARTITION_ROWS, kind.__name__, seconds, *added)
    growth = max(on_client[len(paths), kind] / on_client[4, kind] for kind in KINDS)
    verdict("the client's memory at ten times the rows, as a ratio", growth, at_most=1.1)


def _write_blobs(paths: list[str]) -> None:
    blocks = np.split(data.blobs(len(paths) * PARTITION_ROWS), len(paths))
    for path, block in zip(paths, blocks, strict=True):
        pd.DataFrame(block).rename(columns=str).to_parquet(path)


def on_workers(client: Client, X: np.ndarray) -> da.Array:
    blocks = np.array_split(X, len(X) // PARTITION_ROWS)
    pieces = zip(client.scatter(blocks, hash=False), blocks, strict=True)
    rows = da.concatenate([da.from_delayed(at, block.shape, X.dtype) for at, block in pieces])
    wait(rows := rows.persist())
    return rows


def scaling(options: Any) -> None:
    """10,000,000 x 16 rows held by the workers, k = 50."""
    X, seconds = data.blobs(10_000_000), {}

    def time_fits(place: Any, rows: Any, fit: Callable[[Any, Any], Any]) -> None:
        for kind in KINDS:
            time.sleep(0.5)
            fits = [
                partial(fit, kind(50, random_state=seed), rows) for seed in range(options.seeds)
            ]
            seconds[kind, place] = median(measure(each).seconds for each in fits)

    time_fits("memory", X, fit_alone)
    for count in (1, 2):
        with workers(count) as client:
            rows = on_workers(client, X)
            for fit in (fit_alone, fit_and_label):
                time_fits((count, fit), rows, fit)
    for fit in (fit_alone, fit_and_label):
        for kind in KINDS:
            held, one, two = (seconds[kind, at] for at in ("memory", (1, fit), (2, fit)))
            name = f"{kind.__name__}, {fit.__name__.replace('_', ' ')}"
            print(f"\n{name}: {held:.2f} s in memory, {one:.2f} s on one worker, {two:.2f} on two")
            verdict("two workers' time over that in memory", two / held, at_most=2)
            verdict("speed-up from the second worker", one / two, at_least=1.6)


def dask_ml(options: Any) -> None:
    """Default against default on 2,000,000 x 16 rows, k = 50, on two workers."""
    from dask_ml.cluster import KMeans as TheirKMeans

    X = data.blobs(2_000_000)
    with workers(2) as client:
        rows = on_workers(client, X)
        ours, theirs = (
            measure(partial(fit_and_label, kind(50, random_state=0), rows))
            for kind in (KMeans, TheirKMeans)
        )
    errors = [squared_error(X, run.result.cluster_centers_) for run in (ours, theirs)]
    table = Table(library="", seconds=".2f", SSE=".4g")
    table.row("medoidal", ours.seconds, errors[0])
    table.row("dask-ml", theirs.seconds, errors[1])
    verdict("speed-up", theirs.seconds / ours.seconds, at_least=5)
    verdict("SSE over theirs", errors[0] / errors[1], at_most=1)


if __name__ == "__main__":
    run_parts(
        argument_parser(__doc__),
        [quality, traffic, mapped, parquet, scaling, dask_ml],
        prepare=compile_kernels,
    )
