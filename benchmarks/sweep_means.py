"""The k-means family and the choice of k on awkward data, beside the fastest peers.

Each cell is the peer's time over ours, with our loss in percent above the peer's in brackets. A
cell is empty where the peer would take minutes or gigabytes.
"""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import skfuzzy
import sklearn.cluster
import sklearn.metrics
import sklearn.mixture

import medoidal
from benchmarks.data import SHAPES
from benchmarks.kmeans import faiss_centres
from benchmarks.kmeans_sets import squared_error
from benchmarks.measure import Table, argument_parser, run_parts, timed

CLUSTERS = {100: (2, 20), 10_000: (2, 30, 1000), 1_000_000: (2, 30, 1000)}
MOST_CELLS = 10**8


def cases(options: Any) -> Iterator[tuple[str, np.ndarray, int]]:
    for n in options.rows:
        for name in options.shapes:
            X = SHAPES[name](min(n, MOST_CELLS // SHAPES[name](100).shape[1]))
            yield from ((name, X, k) for k in CLUSTERS[n] if k <= options.largest_k)


def race(ours: Callable[[], Any], theirs: Callable[[], Any], loss: Any = None) -> str:
    (our_result, our_time), (their_result, their_time) = timed(ours, 0.05), timed(theirs, 0.05)
    cell = f"{their_time / our_time:.1f}"
    if loss is None or not (their_loss := loss(their_result)):
        return cell
    return f"{cell} ({100 * (loss(our_result) - their_loss) / abs(their_loss):+.1f})"


def race_method(models: Any, method: str, X: np.ndarray, loss: Any = None) -> str:
    return race(*(partial(getattr(model, method), X) for model in models), loss)


def kmeans(options: Any) -> None:
    """KMeans beside one start of scikit-learn's, and effort="fast" beside faiss."""
    columns = ["default", "breathing_off", "fast", "predict", "transform"]
    table = Table(data="", rows=",", k="", **dict.fromkeys(columns, ""))
    for name, X, k in cases(options):
        table.row(name, len(X), k, *_kmeans_cells(X, k))


def _kmeans_cells(X: np.ndarray, k: int) -> Iterator[str | None]:
    ours = partial(medoidal.KMeans, k, random_state=0)
    theirs = partial(sklearn.cluster.KMeans, k, random_state=0)
    for breathing in (True, False):
        models, is_affordable = (ours(breathing=breathing), theirs()), len(X) * k < MOST_CELLS
        yield race_method(models, "fit", X, lambda fit: fit.inertia_) if is_affordable else None
    fast = ours(effort="fast")
    their_fast = partial(faiss_centres, X.astype(np.float32), k)
    yield race(lambda: fast.fit(X).cluster_centers_, their_fast, partial(squared_error, X))
    models = fast, theirs(init=fast.cluster_centers_, max_iter=1).fit(X[:k])
    yield race_method(models, "predict", X)
    yield race_method(models, "transform", X[: MOST_CELLS // k])


def soft(options: Any) -> None:
    """Whole fits, beside scikit-learn's GaussianMixture and scikit-fuzzy."""
    columns = ["full", "diag", "predict_proba", "fuzzy"]
    table = Table(data="", rows=",", k="", **dict.fromkeys(columns, ""))
    for name, X, k in cases(options):
        if X.size * k < MOST_CELLS:
            table.row(name, len(X), k, *_soft_cells(X.astype(np.float64), k))


def _soft_cells(X: np.ndarray, k: int) -> Iterator[str | None]:
    kinds = medoidal.GaussianMixture, sklearn.mixture.GaussianMixture
    for covariance in ("full", "diag"):
        models = [kind(k, covariance_type=covariance, random_state=0) for kind in kinds]
        is_affordable = covariance == "diag" or X.shape[1] ** 3 * k < 200 * MOST_CELLS
        yield race_method(models, "fit", X, lambda fit: -fit.score(X)) if is_affordable else None
    yield race_method(models, "predict_proba", X)
    yield race(
        lambda: medoidal.FuzzyCMeans(k, m=2, random_state=0).fit(X).objective_,
        lambda: skfuzzy.cmeans(X.T, k, 2, 0.005, 300, seed=0)[4][-1],
        float,
    )


def selection(options: Any) -> None:
    """The silhouette and a scan of 2 to 10, beside scikit-learn's on at most 10,000 rows."""
    table = Table(data="", rows=",", k="", silhouette="", choose_k="")
    for name, X, k in cases(options):
        labels = medoidal.KMeans(k, effort="fast", random_state=0).fit_predict(X)
        ours = partial(medoidal.silhouette_score, X, labels)
        silhouette = race(ours, partial(_their_silhouette, X, labels))
        scans = partial(medoidal.choose_k, X, range(2, 11)), partial(_their_scan, X)
        table.row(name, len(X), k, silhouette, race(*scans) if k == 2 else None)


def _their_silhouette(X: np.ndarray, labels: np.ndarray) -> float:
    size = min(len(X), 10_000)
    rows = np.union1d(np.linspace(0, len(X) - 1, size, dtype=int), np.unique(labels, True)[1])
    return sklearn.metrics.silhouette_score(X[rows], labels[rows])


def _their_scan(X: np.ndarray) -> float:
    fits = (sklearn.cluster.KMeans(k, random_state=0).fit(X) for k in range(2, 11))
    return max(_their_silhouette(X, fit.labels_) for fit in fits)


def compile_kernels() -> None:
    for dtype in (np.float32, np.float64):
        wide = SHAPES["float64"](2000).astype(dtype)
        medoidal.KMeans(600).fit(wide).predict(wide)
        for X in (SHAPES["sorted"](40_000).astype(dtype), SHAPES["float64"](400).astype(dtype)):
            for kind in (medoidal.FuzzyCMeans, medoidal.GaussianMixture):
                kind(3).fit(X).predict_proba(X)
            medoidal.choose_k(X).estimator.transform(X)
            medoidal.silhouette_score(X, X[:, 0] > 0.5)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parser = argument_parser(__doc__)
    parser.add_argument("--rows", nargs="+", type=int, choices=CLUSTERS, default=list(CLUSTERS))
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--largest-k", type=int, default=1000)
    run_parts(parser, [kmeans, soft, selection], prepare=compile_kernels)
