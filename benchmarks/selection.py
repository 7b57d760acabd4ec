"""Choosing k: each method's answers, and the speed of a scan and of the silhouette."""

import string
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from time import process_time
from timeit import timeit

import numpy as np
from sklearn import cluster, datasets, metrics

import medoidal
from benchmarks import data
from benchmarks.measure import Table, argument_parser, measure, run_parts, verdict

METHODS = ("auto", "silhouette", "calinski-harabasz", "bic", "gap", "genetic", "tentative")
WORDS = "apple banana cherry elephant guitar hospital keyboard mountain orange penguin tiger window"


def labelled_sets(folder: Path) -> Iterator[tuple[str, object, int]]:
    """Each set's name, its data, and its true k."""
    for name, X, labels in data.sipu_labelled(folder):
        yield name, X, len(np.unique(labels))
    yield "pendigits", data.pendigits(folder), 10
    yield "digits", datasets.load_digits().data, 10
    yield "noise", np.random.default_rng(0).random((5000, 2)), 1
    yield "words", misspelt_words(), 12


def misspelt_words(copies: int = 100) -> list[str]:
    """Twelve words, each copy with one or two letters inserted, changed or dropped."""
    rng, misspelt = np.random.default_rng(0), []
    for word in WORDS.split() * copies:
        for _ in range(rng.integers(1, 3)):
            at, letter = rng.integers(len(word)), rng.choice(list(string.ascii_lowercase))
            added, dropped = [(letter, 0), (letter, 1), ("", 1)][rng.integers(3)]
            word = word[:at] + added + word[at + dropped :]
        misspelt.append(word)
    return misspelt


def separated_blobs(seed: int) -> tuple[np.ndarray, int]:
    """2 to 15 blobs of 30 to 600 rows in 2 to 50 dimensions, at least 8 deviations apart."""
    rng = np.random.default_rng(seed)
    k, n_features = rng.integers(2, 16), rng.choice([2, 3, 5, 10, 20, 50])
    side, centres = rng.uniform(4, 24), []
    while len(centres) < k:
        centre, side = rng.uniform(0, side, n_features), side * 1.01
        if all(np.linalg.norm(centre - other) >= 8 for other in centres):
            centres.append(centre)
    rows = np.repeat(centres, np.exp(rng.uniform(np.log(30), np.log(600), k)).astype(int), axis=0)
    return rows + rng.normal(size=rows.shape), k


def answer(X: object, true_k: int, method: str, seed: int = 0, estimator: object = None) -> int:
    """The k that a method finds between 2 and twice the true k, or 20."""
    k_range = range(2, max(2 * true_k, 20) + 1)
    return medoidal.choose_k(X, k_range, estimator=estimator, method=method, random_state=seed).k


def answers(options: Namespace) -> None:
    """Each method's answer on each set."""
    table = Table(set="", true_k="", **dict.fromkeys(METHODS, ""))
    for name, X, k in labelled_sets(options.data):
        is_text = isinstance(X, list)
        cells = [None if is_text and m == "tentative" else answer(X, k, m) for m in METHODS]
        table.row(name, k, *cells)


def default(options: Namespace) -> None:
    """The default's largest miss on each kind of set, over the seeds."""
    misses = {
        name: max(abs(answer(X, k, "auto", seed) - k) for seed in range(options.seeds))
        for name, X, k in labelled_sets(options.data)
    }
    n_right = sum(misses[name] == 0 for name in [*data.SIPU_2D.split(), "dim032"])
    verdict("sipu sets with the true k for every seed", n_right, at_least=13)
    for name, allowed in [("pendigits", 3), ("digits", 3), ("noise", 0), ("words", 0)]:
        verdict(f"largest miss on {name}", misses[name], at_most=allowed)


def blobs(options: Namespace) -> None:
    """The share of 100 sets of separated blobs on which the default finds the true k."""
    sets = [separated_blobs(seed) for seed in range(1000, 1100)]
    for estimator in (medoidal.KMeans(), medoidal.KMedoids()):
        share = np.mean([answer(X, k, "auto", estimator=estimator) == k for X, k in sets])
        verdict(f"share with the true k, by {type(estimator).__name__}", share, at_least=0.9)


def scikit_learn_scan(X: np.ndarray) -> int:
    def score(k: int) -> float:
        return metrics.silhouette_score(X, cluster.KMeans(k, random_state=0).fit_predict(X))

    return max(range(2, 31), key=score)


def dynmsc_scan(X: np.ndarray) -> int:
    import kmedoids

    return kmedoids.dynmsc(metrics.pairwise_distances(X), 30, 2, random_state=0).bestk


def scan(options: Namespace) -> None:
    """k = 2..30 on 20,000 rows of 12 blobs, beside the usual ways; and on a million rows."""
    million = data.blobs(1_000_000, n_blobs=12)
    X = million[:20_000]
    table = Table(
        estimator="", k="", seconds=".2f", peer="", its_k="", its_seconds=".1f", million_rows=".2f"
    )
    ratios = {}
    for estimator, name, peer in [
        (medoidal.KMeans(), "scikit-learn", scikit_learn_scan),
        (medoidal.KMedoids(), "DynMSC", dynmsc_scan),
    ]:
        choose = partial(medoidal.choose_k, k_range=range(2, 31), estimator=estimator)
        ours, large = (best_of(partial(choose, rows, random_state=0)) for rows in (X, million))
        theirs = measure(partial(peer, X))
        cells = ours.result.k, ours.seconds, name, theirs.result, theirs.seconds, large.seconds
        table.row(type(estimator).__name__, *cells)
        ratios[name] = theirs.seconds / ours.seconds
    for name, ratio in ratios.items():
        verdict(f"speed of a scan over {name}'s", ratio, at_least=10)


def wide(options: Namespace) -> None:
    """k = 2..2,000 on 20,000 rows, beside one fit at the top k. CPU seconds, on one thread."""
    table = Table(estimator="", blobs=",", k=",", tried="", seconds=".1f", fits=".0f", MB=".0f")
    ratios, sizes = [], []
    for kind, n_blobs in product((medoidal.KMeans, medoidal.KMedoids), (12, 300, 1000)):
        X, top = data.blobs(20_000, n_blobs=n_blobs), kind(2000, random_state=0, n_jobs=1)
        fit = min(cpu_seconds(partial(top.fit, X)) for _ in range(2))
        choose = partial(medoidal.choose_k, X, range(2, 2001), estimator=top)
        choice, _, megabytes = measure(choose)
        seconds = cpu_seconds(choose)
        ratios.append(seconds / fit)
        sizes.append(megabytes)
        cells = n_blobs, choice.k, len(choice.scores), seconds, ratios[-1], megabytes
        table.row(kind.__name__, *cells)
    verdict("most fits' worth of time", max(ratios), at_most=20)
    verdict("most MB", max(sizes), at_most=1000)


def cpu_seconds(call: Callable[[], object]) -> float:
    return timeit(call, timer=process_time, number=1)


def silhouette(options: Namespace) -> None:
    """The exact silhouette of ten k-means clusters, beside scikit-learn's."""
    images = data.fashion_mnist()[:10_000]
    sets = {
        "blobs 20,000 x 16": data.blobs(20_000),
        "pendigits, float64": data.pendigits(options.data).astype(np.float64),
        "fashion 10,000 x 784": images,
        "fashion, float64": images.astype(np.float64),
    }
    table = Table(data="", seconds=".2f", MB=".0f", peer=".2f", peer_MB=".0f", difference=".0e")
    ratios = {}
    for name, X in sets.items():
        labels = medoidal.KMeans(10, random_state=0).fit_predict(X)
        ours = best_of(partial(medoidal.silhouette_score, X, labels, method="exact"))
        theirs = best_of(partial(metrics.silhouette_score, X, labels))
        table.row(name, *ours[1:], *theirs[1:], abs(ours.result - theirs.result))
        ratios[name] = theirs.seconds / ours.seconds
    for name, ratio in ratios.items():
        verdict(f"speed over scikit-learn's on {name}", ratio, at_least=2)


def best_of(call: Callable[[], object]):
    """The faster of two runs, of which the first may compile."""
    return min((measure(call) for _ in range(2)), key=lambda run: run.seconds)


def _ignore_edge_warnings() -> None:
    """Some methods end at the edge of the range, and the table shows that well enough."""
    warnings.filterwarnings("ignore", "The best k")


if __name__ == "__main__":
    run_parts(
        argument_parser(__doc__),
        [answers, default, blobs, scan, wide, silhouette],
        prepare=_ignore_edge_warnings,
    )
