"""Each cluster's stability under resampling (Hennig's bootstrap)."""

import numpy as np

from medoidal._runtime.arrays import Floats, Indices
from medoidal._selection.choose_k.fitters import fitter_for
from medoidal._selection.choose_k.scan import Scan


def cluster_stability(scan: Scan, labels: Indices, k: int, n_resamples: int) -> Floats:
    """The mean Jaccard overlap of each cluster with its closest match in a fresh clustering.

    `labels` are those of the sample's rows. A resample that misses a cluster does not count for it.
    """
    sample, rng, n = scan.sample, scan.rng, len(scan.sample)
    fitter = fitter_for(scan.estimator, scan.pool, rng)
    totals, n_seen = np.zeros(k), np.zeros(k)
    for _ in range(n_resamples):
        weights = sample.weights * np.bincount(rng.integers(n, size=n), minlength=n)
        found = fitter.fit(k, weights).labels
        present = sample.weights * (weights > 0)
        shared = np.bincount(labels * k + found, present, k * k).reshape(k, k)
        sizes = shared.sum(axis=1)
        unions = sizes[:, None] + shared.sum(axis=0) - shared
        totals += np.divide(shared, unions, out=np.zeros((k, k)), where=unions > 0).max(axis=1)
        n_seen += sizes > 0
    return np.divide(totals, n_seen, out=np.full(k, np.nan), where=n_seen > 0)
