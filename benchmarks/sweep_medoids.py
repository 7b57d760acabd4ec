"""A search for slow corners: k-medoids at every size, k, method and metric, beside the peers.

A peer that cannot take all rows in a few seconds gets a random part. Its time is then scaled up by
the rows, or by their square if it needs the full matrix, and marked with a star.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import kmedoids
import numpy as np
import pandas as pd
from dtaidistance import dtw
from gower import gower_matrix
from onebatch import OneBatchPAM
from rapidfuzz import distance, process
from scipy.spatial.distance import cdist
from sklearn import metrics

from benchmarks import data
from benchmarks.kmeans_sets import documents
from benchmarks.measure import Table, argument_parser, excess, run_parts, timed, verdict
from benchmarks.metrics import BAND, all_words, cylinder_bell_funnel, fingerprints
from medoidal import KMedoids, medoid, pairwise_distances

_MATRIX_ROWS = 2000  # The most that a peer's full matrix is given.


class Race(NamedTuple):
    """Two ways to one result. Both take the rows, and with a `loss` they return medoids."""

    name: str
    X: Any
    ours: Callable[[Any], Any]
    peer: Callable[[Any], Any]
    peer_rows: int
    loss: Callable[[Any], float] | None = None
    growth: int = 1  # The power of the rows in the peer's time.


class Distance(NamedTuple):
    """Data by its number of rows, and the peer's distances from some rows to others."""

    rows: Callable[[int], Any]
    peer: Callable[[Any, Any], np.ndarray]
    params: dict[str, Any] | None = None
    most_rows: int = 10**6


def _take(X: Any, rows: np.ndarray) -> Any:
    if isinstance(X, list):
        return [X[row] for row in rows]
    return X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]


def _fit(k: int, X: Any, metric: str = "euclidean", **options: Any) -> np.ndarray:
    return KMedoids(k, metric, random_state=0, **options).fit(X).medoid_indices_


def _on_matrix(solver: Any, k: int, X: Any, cross: Any = metrics.pairwise_distances) -> np.ndarray:
    return solver(cross(X, X), k, random_state=0).medoids


def _one_batch(k: int, X: np.ndarray) -> np.ndarray:
    return OneBatchPAM(k, random_state=0).fit(X).medoid_indices_


def _euclidean_loss(X: np.ndarray, medoids: Any) -> float:
    labels = metrics.pairwise_distances_argmin(X, X[medoids])
    return np.linalg.norm(X - X[medoids][labels], axis=1).sum(dtype=np.float64)


def _ks(n: int) -> list[int]:
    return [k for k in (2, 30, 1000) if k < n]


def _shapes(n: int) -> Iterator[tuple[str, np.ndarray]]:
    return ((name, rows(n)) for name, rows in data.SHAPES.items() if n * rows(20).size < 2e9)


_fasterpam = partial(kmedoids.fasterpam, n_cpu=1)  # Its threads only slow it down on few rows.


def default(n: int) -> Iterator[Race]:
    """The default fit, beside FasterPAM on few rows and OneBatchPAM on more."""
    for (shape, X), k in ((each, k) for each in _shapes(n) for k in _ks(n)):
        peer = partial(_on_matrix, _fasterpam, k) if n <= _MATRIX_ROWS else partial(_one_batch, k)
        yield Race(
            f"{shape}, k={k}", X, partial(_fit, k), peer, 50_000, partial(_euclidean_loss, X)
        )


def methods(n: int) -> Iterator[Race]:
    """The other methods, beside the nearest algorithm of `kmedoids`, with its matrix."""
    X = data.SHAPES["heavy tails"](n)
    for method, solver, most_work in [
        ("fasterpam", _fasterpam, 1e11),
        ("pam", kmedoids.fastpam1, 1e11),
        ("alternate", kmedoids.alternating, 1e11),
        ("fames", kmedoids.alternating, 1e14),
        ("clara", kmedoids.alternating, 1e14),
        ("clarans", _fasterpam, 1e10),
    ]:
        for k in (k for k in _ks(n) if n * n * k <= most_work):
            ours, peer = partial(_fit, k, method=method), partial(_on_matrix, solver, k)
            if method == "pam":
                peer = partial(_on_matrix, partial(solver, init="build"), k)
            rows = _MATRIX_ROWS if method == "pam" else 5000
            yield Race(f"{method}, k={k}", X, ours, peer, rows, partial(_euclidean_loss, X), 2)


def serving(n: int) -> Iterator[Race]:
    """`predict` and `transform`, beside scikit-learn."""
    for (shape, X), k in ((each, k) for each in _shapes(n) for k in _ks(n)):
        model = KMedoids(k, random_state=0).fit(data.random_rows(X, 3000))
        argmin = partial(metrics.pairwise_distances_argmin, Y=model.cluster_centers_)
        yield Race(f"predict, {shape}, k={k}", X, model.predict, argmin, 10**8 // k)
        if n * k <= 10**8:
            matrix = partial(metrics.pairwise_distances, Y=model.cluster_centers_)
            yield Race(f"transform, {shape}, k={k}", X, model.transform, matrix, n)


def single(n: int) -> Iterator[Race]:
    """`medoid`, beside the column sums of scikit-learn's matrix."""
    for shape, X in _shapes(n):
        yield Race(
            shape,
            X,
            lambda X: [medoid(X, random_state=0)],
            lambda X: [metrics.pairwise_distances(X).sum(axis=0).argmin()],
            _MATRIX_ROWS,
            partial(_euclidean_loss, X),
            growth=2,
        )


def _words(n: int) -> list[str]:
    return np.random.default_rng(0).choice(all_words(), n).tolist()


def _mixed_table(n: int) -> pd.DataFrame:
    """The categories come coded, which is many times faster for the peer."""
    numbers = data.blobs(n, 10)
    return pd.DataFrame(np.hstack([numbers[:, :5], numbers[:, 5:] // 6]))


def _with_gaps(n: int) -> np.ndarray:
    return np.where(np.random.default_rng(0).random((n, 16)) < 0.1, np.nan, data.blobs(n))


def _warped(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    if A is B:
        return dtw.distance_matrix_fast(A, window=BAND + 1)
    block = (0, len(A)), (len(A), len(A) + len(B))
    cells = dtw.distance_matrix_fast(np.vstack([A, B]), window=BAND + 1, block=block, compact=True)
    return np.reshape(cells, (len(A), len(B)))


def _distances() -> Iterator[tuple[str, Distance]]:
    """Every metric that has a peer."""
    dense, bits = data.SHAPES["heavy tails"], partial(fingerprints, n_bits=256)
    for name in ["euclidean", "cosine"]:
        yield name, Distance(dense, partial(metrics.pairwise_distances, metric=name))
    for name in ["sqeuclidean", "cityblock", "chebyshev", "correlation", "jensenshannon"]:
        yield name, Distance(dense, partial(cdist, metric=name))
    for name in ["braycurtis", "canberra", "seuclidean", "mahalanobis"]:
        yield name, Distance(dense, partial(cdist, metric=name))
    yield "minkowski", Distance(dense, partial(cdist, metric="minkowski", p=1.5), {"p": 1.5})
    for name in [
        "jaccard",
        "hamming",
        "dice",
        "rogerstanimoto",
        "russellrao",
        "sokalsneath",
        "yule",
    ]:
        yield name, Distance(bits, partial(cdist, metric=name))
    for name in ["cosine", "euclidean", "manhattan"]:
        peer = partial(metrics.pairwise_distances, metric=name)
        yield f"sparse {name}", Distance(documents, peer, most_rows=10**5)
    for name in ["Levenshtein", "Damerau-Levenshtein", "Indel", "Hamming", "Jaro-Winkler"]:
        scorer = getattr(distance, name.replace("-", "")).distance
        peer = partial(process.cdist, scorer=scorer, dtype=np.float32, workers=-1)
        yield f"words {name.lower()}", Distance(_words, peer)
    yield "nan_euclidean", Distance(_with_gaps, metrics.nan_euclidean_distances)
    yield "dtw", Distance(cylinder_bell_funnel, _warped, {"band": BAND}, most_rows=10**5)
    yield (
        "haversine",
        Distance(
            lambda n: 3 * data.blobs(n, 2),
            lambda A, B: metrics.pairwise.haversine_distances(np.radians(A), np.radians(B)),
        ),
    )
    yield (
        "gower",
        Distance(
            _mixed_table,
            lambda A, B: gower_matrix(A.values, B.values, cat_features=np.arange(10) >= 5),
            {"column_types": ["numeric"] * 5 + ["nominal"] * 5},
        ),
    )


def distances(n: int, k: int = 30) -> Iterator[Race]:
    """Each metric's fit, `predict` and matrix, beside a library's distances and FasterPAM."""
    for name, (rows, cross, params, most_rows) in _distances():
        if n > most_rows:
            continue
        X, options = rows(n), {"metric": name.split()[-1], "metric_params": params}
        model = KMedoids(k, random_state=0, **options).fit(_take(X, np.arange(100)))

        def loss(medoids: Any, X: Any = X, options: Any = options) -> float:
            return pairwise_distances(X, _take(X, medoids), **options).min(axis=1).sum()

        def nearest(X: Any, cross: Any = cross, centres: Any = model.cluster_centers_) -> Any:
            return cross(X, centres).argmin(axis=1)

        peer = partial(_on_matrix, _fasterpam, k, cross=cross)
        yield Race(f"fit, {name}", X, partial(_fit, k, **options), peer, 1000, loss, growth=2)
        yield Race(f"predict, {name}", X, model.predict, nearest, 10_000)
        if n < 10**6:
            few = _take(X, np.arange(min(n, 1000)))
            ours = partial(pairwise_distances, **options)
            yield Race(f"matrix, {name}", few, ours, lambda X, cross=cross: cross(X, X), 1000)


def run(race: Race, table: Table) -> float:
    """Print one race, and return how many times faster we are."""
    n = len(race.X) if isinstance(race.X, list) else race.X.shape[0]
    part = np.sort(np.random.default_rng(0).permutation(n)[: race.peer_rows])
    race.ours(_take(race.X, np.arange(min(n, 2500))))  # Load the kernels.
    ours, seconds = timed(partial(race.ours, race.X), budget=0.05)
    theirs, peer_seconds = timed(partial(race.peer, _take(race.X, part)), budget=0.05)
    peer_seconds *= (n / len(part)) ** race.growth
    loss = race.loss and excess(race.loss(ours) + 1e-9, race.loss(part[theirs]) + 1e-9)
    star = "*" * (len(part) < n)
    table.row(
        race.name,
        n,
        1e3 * seconds,
        f"{1e3 * peer_seconds:,.2f}{star}",
        peer_seconds / seconds,
        loss,
    )
    return peer_seconds / seconds


def run_races(part: Callable[[int], Iterator[Race]], options: Any) -> None:
    """Print a table of a part's races for each number of rows."""
    for n in options.rows:
        table = Table(case="", rows=",", ms=",.2f", peer_ms="", times_faster=".1f", loss="+.2f")
        ratios = [run(race, table) for race in part(n) if options.match in race.name]
        target = f"{part.__name__}, {n:,} rows: times faster, at worst"
        verdict(target, min(ratios, default=1), at_least=1)


if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.add_argument("--rows", nargs="+", type=int, default=[100, 10_000, 1_000_000])
    parser.add_argument("--match", default="", help="run only the cases whose name holds this")
    run_parts(parser, [default, methods, serving, single, distances], run=run_races)
