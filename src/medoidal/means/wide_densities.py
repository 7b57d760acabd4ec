"""A mixture's pass for full covariances of many features, whose matrices outgrow the cache."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg.blas import dsyrk, dtrmm

from medoidal.means.part import Part
from medoidal.runtime.arrays import Array, Floats
from medoidal.runtime.passes import row_blocks

_BLOCK_ROWS = 2048
_NEGLIGIBLE = 1e-100  # A responsibility. With many features nearly all are, but one for each row.


def add_moments(
    part: Part, means: Floats, factors: Floats, log_peaks: Floats, moments: Floats
) -> float:
    """Fill the lower triangles as the kernel does. Return the weighted log-likelihood."""
    likelihood, side = 0.0, part.n_features + 1
    for block, densities, shares in _responsibilities(part, means, factors, log_peaks):
        rows, weights = part.values[block], part.weights[block]
        likelihood += np.sum(weights * densities)
        for mean, share, moment in zip(means, shares.T, moments, strict=True):
            if len(members := np.flatnonzero(share > _NEGLIGIBLE)):
                scaled = np.ones((len(members), side))
                np.subtract(rows[members], mean, out=scaled[:, :-1])
                scaled *= np.sqrt(share[members] * weights[members])[:, None]
                moment[:side, :side] += dsyrk(1.0, scaled.T).T
    return likelihood


def fill_results(
    part: Part,
    means: Floats,
    factors: Floats,
    log_peaks: Floats,
    densities: Floats,
    labels: Array,
    shares: Floats,
) -> None:
    """Write each row's log-density and label, and its responsibilities if there is room."""
    for block, found, its_shares in _responsibilities(part, means, factors, log_peaks):
        densities[block], labels[block] = found, its_shares.argmax(axis=1)
        if len(shares):
            shares[block] = its_shares


def _responsibilities(
    part: Part, means: Floats, factors: Floats, log_peaks: Floats
) -> Iterator[tuple[slice, Floats, Floats]]:
    for block in row_blocks(part.n_rows, _BLOCK_ROWS):
        rows = part.values[block]
        centred = np.zeros((len(rows), factors.shape[1]))
        squares = np.empty((len(rows), len(means)))
        for component, (mean, factor) in enumerate(zip(means, factors, strict=True)):
            np.subtract(rows, mean, out=centred[:, : len(mean)])
            whitened = dtrmm(1.0, factor.T, centred.T, lower=True, overwrite_b=True)
            squares[:, component] = np.einsum("ij,ij->j", whitened, whitened)
        logs = log_peaks - 0.5 * np.fmin(squares, 1e300)
        highest = logs.max(axis=1)
        shares = np.exp(logs - highest[:, None])
        totals = shares.sum(axis=1)
        yield block, highest + np.log(totals), shares / totals[:, None]
