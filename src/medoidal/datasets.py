"""Generated data."""

import numpy as np

from medoidal._runtime.arrays import Floats, Indices
from medoidal._runtime.checks import check_count
from medoidal._runtime.seeds import Seed, make_generator


def make_syntcl(
    n_samples: int = 10_000,
    n_clusters: int = 10,
    n_features: int = 5,
    *,
    variance: float = 0.1,
    random_state: Seed = None,
) -> tuple[Floats, Indices]:
    """The FAMES paper's SyntCL: equal Gaussian clusters, centred uniformly in the unit cube.

    The paper prints a variance of 0.1, at which the clusters overlap heavily. It may mean a
    standard deviation of 0.1, which is `variance=0.01`.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
    labels : ndarray of shape (n_samples,)
        The cluster that each row was drawn from.
    """
    check_count("n_clusters", n_clusters)
    check_count("n_samples", n_samples, least=n_clusters)
    check_count("n_features", n_features)
    if not 0 <= variance < np.inf:
        raise ValueError(f"variance must be finite and not negative, not {variance!r}.")
    rng = make_generator(random_state)
    centres = rng.random((n_clusters, n_features))
    labels = rng.permutation(n_samples) % n_clusters
    return rng.normal(centres[labels], np.sqrt(variance)), labels
