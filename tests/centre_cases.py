"""Data for the k-means family's tests, and slow textbook versions of its methods."""

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

# Each takes its own path through the kernels.
LAYOUTS = ["narrow", "transposed", "wide", "sparse"]


def blobs(n, n_features, n_blobs, spread=4.0, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(n_blobs, size=n)
    centres = spread * rng.normal(size=(n_blobs, n_features))
    return centres[truth] + rng.normal(size=(n, n_features)), truth


def in_layout(layout, n=600, seed=0):
    """Overlapping blobs as a dense array, and the same as the estimator should get them."""
    n_features = {"narrow": 3, "transposed": 19, "wide": 134, "sparse": 40}[layout]
    X, _ = blobs(n, n_features, 6, spread=1.0, seed=seed)
    if layout != "sparse":
        return X, X
    X *= np.random.default_rng(seed).random(X.shape) < 0.4
    return X, sparse.csr_array(X)


def squares(X, centres):
    return cdist(X, centres, "sqeuclidean")


def unit(X):
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def lloyd(X, centres, n_rounds, centre_of=lambda members, centre: members.mean(axis=0)):
    for _ in range(n_rounds):
        labels = squares(X, centres).argmin(axis=1)
        centres = np.array([centre_of(X[labels == j], centre) for j, centre in enumerate(centres)])
    return centres


def harmonic_objective(X, centres, p):
    return (len(centres) / (cdist(X, centres) ** -p).sum(axis=1)).sum()


def harmonic_round(X, centres, p):
    distances = cdist(X, centres)
    pulls = distances ** (-p - 2) / (distances**-p).sum(axis=1, keepdims=True) ** 2
    return pulls.T @ X / pulls.sum(axis=0)[:, None]
