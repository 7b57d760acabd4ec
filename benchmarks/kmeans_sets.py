"""The data that k-means is measured on, each set with its number of clusters."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.datasets import load_sample_image
from sklearn.feature_extraction.text import TfidfTransformer

from benchmarks import data


def photograph() -> np.ndarray:
    """The 273,280 pixels of scikit-learn's `china.jpg`."""
    return load_sample_image("china.jpg").reshape(-1, 3).astype(np.float32) / 255


def embeddings(n: int = 100_000, n_features: int = 384) -> np.ndarray:
    """Unit rows with a decaying spectrum: 100 themes, 3,000 topics of uneven size, and noise."""
    rng = np.random.default_rng(0)
    themes = rng.normal(size=(100, n_features))
    topics = 0.8 * rng.choice(themes, 3000) + 0.6 * rng.normal(size=(3000, n_features))
    popularity = rng.lognormal(size=len(topics))
    rows = rng.choice(topics, n, p=popularity / popularity.sum()) + rng.normal(size=(n, n_features))
    rotation, _ = np.linalg.qr(rng.normal(size=(n_features, n_features)))
    rows = rows * np.arange(1, n_features + 1) ** -0.4 @ rotation
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


def documents(n: int = 20_000, n_words: int = 30_000, n_topics: int = 40) -> Any:
    """TF-IDF of generated texts. Words follow Zipf's law, and 30% come from one of two topics."""
    rng = np.random.default_rng(0)
    document = np.repeat(np.arange(n), rng.integers(40, 260, n))
    frequency = 1 / np.arange(10, n_words + 10)
    rank = rng.choice(n_words, len(document), p=frequency / frequency.sum())
    is_minor = rng.random(len(document)) < 0.3
    topic = rng.integers(n_topics, size=(n, 2))[document, is_minor.astype(int)]
    vocabularies = np.array([rng.permutation(n_words) for _ in range(n_topics)])
    word = np.where(rng.random(len(document)) < 0.3, vocabularies[topic, rank], rank)
    counts = sparse.csr_matrix((np.ones(len(word)), (document, word)), (n, n_words))
    return TfidfTransformer().fit_transform(counts)


SETS: dict[str, tuple[Callable[[Path], Any], int]] = {
    "photograph": (lambda _: photograph(), 64),
    "birch1": (lambda folder: data.sipu(folder, "birch1"), 100),
    "pendigits": (data.pendigits, 10),
    "blobs": (lambda _: data.blobs(1_000_000), 50),
    "fashion-10": (lambda _: data.fashion_mnist(), 10),
    "fashion-256": (lambda _: data.fashion_mnist(), 256),
    "embeddings": (lambda _: embeddings(), 1000),
    "tf-idf": (lambda _: documents(), 20),
}


def chosen_sets(options: Any) -> Iterator[tuple[str, Any, int]]:
    """The name, rows and k of each set in `--sets`."""
    for name in options.sets:
        load, k = SETS[name]
        yield name, load(options.data), k


def reference_error(X: np.ndarray, labels: np.ndarray) -> float:
    """The SSE that scikit-learn's Lloyd reaches from the means of the true clusters."""
    X = X.astype(np.float64)
    means = np.array([X[labels == label].mean(axis=0) for label in np.unique(labels)])
    return KMeans(len(means), init=means, tol=0).fit(X).inertia_


def squared_error(X: Any, centres: Any) -> float:
    """The SSE that these centres give, recomputed in float64 by NumPy."""
    centres = np.asarray(centres, np.float64)
    total = 0.0
    for start in range(0, X.shape[0], 4096):
        block = X[start : start + 4096].astype(np.float64)
        squares = block.power(2) if sparse.issparse(block) else block**2
        total += (
            squares.sum() + ((centres**2).sum(axis=1) - 2 * (block @ centres.T)).min(axis=1).sum()
        )
    return float(total)
