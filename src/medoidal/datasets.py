"""Generated data."""

import numpy as np

from medoidal._runtime.arrays import Floats, Indices
from medoidal._runtime.checks import check_count
from medoidal._runtime.seeds import Seed, make_generator

__all__ = ["make_syntcl"]


def make_syntcl(
    n_samples: int = 10_000,
    n_clusters: int = 10,
    n_features: int = 5,
    *,
    variance: float = 0.1,
    random_state: Seed = None,
) -> tuple[Floats, Indices]:
    """The FAMES paper's SyntCL: equal Gaussian clusters, centred uniformly in the unit cube.

    Parameters
    ----------
    n_samples : int, default=10000
        The number of rows, at least `n_clusters`.
    n_clusters : int, default=10
        The number of clusters, whose sizes differ by at most one row.
    n_features : int, default=5
        The number of columns.
    variance : float, default=0.1
        Of each column within a cluster. The paper prints 0.1, at which the clusters overlap
        heavily. It may mean a standard deviation of 0.1, which is `variance=0.01`.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the centres and the rows.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
        The rows, in random order.
    labels : ndarray of shape (n_samples,)
        The cluster that each row was drawn from.

    References
    ----------
    Paterlini, Nascimento and Traina, "Using Pivots to Speed-Up k-Medoids Clustering", Journal of
    Information and Data Management 2(2), 2011.

    Examples
    --------
    >>> from medoidal.datasets import make_syntcl
    >>> X, labels = make_syntcl(100, n_clusters=4, random_state=0)
    >>> X.shape, int(labels.max())
    ((100, 5), 3)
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


def __dir__() -> list[str]:
    return __all__
