"""Each kind of data against the usual way to cluster it: a library's matrix, then FasterPAM."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import gower
import kmedoids
import numpy as np
import pandas as pd
from dtaidistance import dtw
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from scipy import sparse
from sklearn import metrics
from threadpoolctl import threadpool_limits

from benchmarks.data import cities, random_rows
from benchmarks.kmeans_sets import documents
from benchmarks.measure import Table, argument_parser, measure, run_parts, verdict
from medoidal import KMedoids, pairwise_distances

N_ITEMS, N_SERIES, BAND = 10_000, 3_000, 12
_EARTH_KILOMETRES = 6371.0088  # The mean radius.
_WORDS = Path("/usr/share/dict/american-english-huge")  # From Debian's wamerican-huge.


class Kind(NamedTuple):
    """Data, our name for its distance, and the peer's matrix on a number of threads."""

    load: Callable[[Path], Any]
    metric: str
    peer: str
    peer_matrix: Callable[[Any, int], np.ndarray]
    params: dict[str, Any] | None = None


def all_words() -> np.ndarray:
    return np.array(_WORDS.read_text(encoding="utf-8").split(), object)


def adult(folder: Path) -> pd.DataFrame:
    """32,561 census rows of 15 columns. "?" stays a category: the peer cannot skip a cell."""
    return pd.read_csv(folder / "adult-train.csv", header=None, skipinitialspace=True)


def cylinder_bell_funnel(n: int, length: int = 128) -> np.ndarray:
    """Saito's three noisy shapes, each with a random start, width and height."""
    rng, steps = np.random.default_rng(0), np.arange(length)
    start = rng.integers(16, 33, (n, 1))
    stop = start + rng.integers(32, 97, (n, 1))
    ramp = (steps - start) / (stop - start)
    shapes = np.choose(rng.integers(3, size=(n, 1)), [np.ones_like(ramp), ramp, 1 - ramp])
    heights = (6 + rng.normal(size=(n, 1))) * ((start <= steps) & (steps <= stop))
    return heights * shapes + rng.normal(size=(n, length))


def fingerprints(n: int, n_bits: int = 1024, n_families: int = 200) -> np.ndarray:
    """Rows of about 50 bits: most of a family's, and a few of their own."""
    rng = np.random.default_rng(0)
    families = (rng.random((n_families, n_bits)) < 0.05)[rng.integers(n_families, size=n)]
    return families & (rng.random((n, n_bits)) < 0.7) | (rng.random((n, n_bits)) < 0.015)


def random_walks(n: int, length: int = 96) -> np.ndarray:
    """Standardised walks: series with no clusters."""
    walks = np.random.default_rng(1).normal(size=(n, length)).cumsum(axis=1)
    return (walks - walks.mean(axis=1, keepdims=True)) / walks.std(axis=1, keepdims=True)


def dna_reads(n: int, length: int = 300, n_families: int = 30) -> list[str]:
    """Copies of a few sequences, with 2 to 20% of their bases redrawn and 3% dropped."""
    rng = np.random.default_rng(0)
    bases = rng.integers(4, size=(n_families, length))[rng.integers(n_families, size=n)]
    redrawn = rng.random((n, length)) < rng.uniform(0.02, 0.2, (n, 1))
    letters = np.array(list("ACGT"))[np.where(redrawn, rng.integers(4, size=(n, length)), bases)]
    return ["".join(read[rng.random(length) > 0.03]) for read in letters]


def _rapidfuzz(words: list[str], n_jobs: int) -> np.ndarray:
    scorer = Levenshtein.distance
    return process.cdist(words, words, scorer=scorer, dtype=np.float32, workers=n_jobs)


def _gower(frame: pd.DataFrame, n_jobs: int) -> np.ndarray:
    # The peer is many times faster on coded categories than on the frame itself.
    texts = frame.select_dtypes(exclude="number").columns
    coded = frame.apply(lambda cells: pd.factorize(cells)[0] if cells.name in texts else cells)
    return gower.gower_matrix(coded.to_numpy(np.float32), cat_features=frame.columns.isin(texts))


def _dtaidistance(series: np.ndarray, n_jobs: int) -> np.ndarray:
    return dtw.distance_matrix_fast(series, window=BAND + 1, parallel=n_jobs != 1)


def _haversine(places: np.ndarray, n_jobs: int) -> np.ndarray:
    matrix = metrics.pairwise_distances(np.radians(places), metric="haversine", n_jobs=n_jobs)
    return np.multiply(matrix, _EARTH_KILOMETRES, out=matrix)


def _cosine(rows: sparse.csr_matrix, n_jobs: int) -> np.ndarray:
    return metrics.pairwise_distances(rows, metric="cosine", n_jobs=n_jobs)


def _tanimoto(bits: np.ndarray, n_jobs: int) -> np.ndarray:
    # A matrix product is far faster than scikit-learn's own "jaccard".
    rows = bits.astype(np.float32)
    shared, sizes = rows @ rows.T, rows.sum(axis=1)
    return 1 - shared / (sizes[:, None] + sizes - shared)


KINDS = {
    "words": Kind(
        lambda _: random_rows(all_words(), N_ITEMS).tolist(), "levenshtein", "RapidFuzz", _rapidfuzz
    ),
    "census": Kind(
        lambda folder: adult(folder).sample(N_ITEMS, random_state=0), "gower", "gower", _gower
    ),
    "cities": Kind(
        lambda folder: random_rows(cities(folder)[:, :2], N_ITEMS),
        "haversine",
        "scikit-learn",
        _haversine,
    ),
    "documents": Kind(lambda _: documents(N_ITEMS), "cosine", "scikit-learn", _cosine),
    "fingerprints": Kind(lambda _: fingerprints(N_ITEMS), "jaccard", "NumPy", _tanimoto),
    "series": Kind(
        lambda _: cylinder_bell_funnel(N_SERIES),
        "dtw",
        "dtaidistance",
        _dtaidistance,
        {"band": BAND},
    ),
}


def end_to_end(options: Any) -> None:
    """Whole fits. Both sides' losses come from the peer's matrix."""
    table = Table(data="", k="d", peer_s=".2f", ours_s=".3f", speed_up=".0f", extra_loss="+.2%")
    speed_ups: dict[str, list[float]] = {name: [] for name in options.sets}
    extra_losses = []
    for name in options.sets:
        kind = KINDS[name]
        X = kind.load(options.data)
        matrix, matrix_seconds, _ = measure(partial(kind.peer_matrix, X, -1))
        model = KMedoids(metric=kind.metric, metric_params=kind.params, random_state=0).fit(X)
        for k in (10, 50):
            runs = []
            for seed in range(options.seeds):
                peer = measure(partial(kmedoids.fasterpam, matrix, k, random_state=seed))
                ours = measure(partial(model.set_params(n_clusters=k, random_state=seed).fit, X))
                found = peer.result.medoids, model.medoid_indices_
                losses = [matrix[rows].min(axis=0).sum(dtype=np.float64) for rows in found]
                runs.append((matrix_seconds + peer.seconds, ours.seconds, *losses))
            peer_seconds, seconds, peer_loss, loss = np.mean(runs, axis=0)
            speed_ups[name].append(peer_seconds / seconds)
            extra_losses.append(loss / peer_loss - 1)
            table.row(name, k, peer_seconds, seconds, speed_ups[name][-1], extra_losses[-1])

    overall = geometric_mean(np.ravel(list(speed_ups.values())))
    print(f"\nThe geometric mean of all speed-ups is {overall:.0f}.")
    if "series" in options.sets:
        verdict("speed-up with DTW", geometric_mean(speed_ups.pop("series")), at_least=5)
    if speed_ups:
        verdict(
            "speed-up without DTW", geometric_mean(np.ravel(list(speed_ups.values()))), at_least=20
        )
    verdict("mean extra loss, %", 100 * statistics.mean(extra_losses), at_most=1)
    verdict("worst extra loss, %", 100 * max(extra_losses), at_most=2)


def kernels(options: Any) -> None:
    """The time per cell of a whole matrix, on one thread: the best of the runs.

    We are given X twice, so we compute every cell. Some peers compute half and mirror it.
    """
    table = Table(data="", peer="", peer_ns=".1f", ours_ns=".1f", speed_up=".1f")
    speed_ups = []
    for name in options.sets:
        kind, n = KINDS[name], 400 if name == "series" else 2000
        X = kind.load(options.data)[:n]
        ours = partial(pairwise_distances, metric=kind.metric, metric_params=kind.params, n_jobs=1)
        np.testing.assert_allclose(ours(X), kind.peer_matrix(X, 1), rtol=1e-5, atol=1e-5)
        with threadpool_limits(1):
            peer_ns, ours_ns = (
                min(measure(call).seconds for _ in range(options.seeds)) * 1e9 / n**2
                for call in (partial(kind.peer_matrix, X, 1), partial(ours, X, X))
            )
        speed_ups.append(peer_ns / ours_ns)
        table.row(name, kind.peer, peer_ns, ours_ns, speed_ups[-1])
    verdict("least speed-up per pair", min(speed_ups), at_least=1)


def costly(options: Any) -> None:
    """Fits whose time goes to their distances: CPU seconds on one thread, the best of the seeds."""
    table = Table(data="", metric="", k="d", seconds=".2f", distances_per_item=".0f", loss=",.0f")
    for name, X, metric, params in [
        ("3,000 shapes, band 12", cylinder_bell_funnel(N_SERIES), "dtw", {"band": BAND}),
        ("3,000 shapes, no band", cylinder_bell_funnel(N_SERIES), "dtw", None),
        ("10,000 walks, band 10", random_walks(N_ITEMS), "dtw", {"band": 10}),
        ("5,000 reads", dna_reads(5000), "levenshtein", None),
        ("5,000 reads", dna_reads(5000), "indel", None),
    ]:
        for k in (10, 50):
            runs = []
            for seed in range(options.seeds):
                model = KMedoids(k, metric, metric_params=params, random_state=seed, n_jobs=1)
                start = time.process_time()
                model.fit(X)
                runs.append((time.process_time() - start, model.n_distances_, model.inertia_))
            seconds, counts, losses = np.transpose(runs)
            table.row(name, metric, k, seconds.min(), counts.mean() / len(X), losses.mean())


def memory(options: Any) -> None:
    """Whole data sets at k = 100."""
    table = Table(data="", items=",d", seconds=".2f", peak_MB=".0f")
    places = cities(options.data)
    peaks = []
    for name, X, weights in [
        ("words", all_words().tolist(), None),
        ("census", adult(options.data), None),
        ("cities", places[:, :2], places[:, 2]),
    ]:
        model = KMedoids(100, KINDS[name].metric, random_state=0).fit(X[:5000])
        _, seconds, megabytes = measure(partial(model.fit, X, sample_weight=weights))
        peaks.append(megabytes)
        table.row(name, len(X), seconds, megabytes)
    verdict("peak memory, MB", max(peaks), at_most=1000)


if __name__ == "__main__":
    parser = argument_parser(__doc__, needs_data=True)
    parser.add_argument("--sets", nargs="+", choices=KINDS, default=list(KINDS))
    run_parts(parser, [end_to_end, kernels, costly, memory])
