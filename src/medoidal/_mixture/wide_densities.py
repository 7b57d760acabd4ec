"""A mixture's pass for full covariances of many features, whose matrices outgrow the cache.

The threads are the pass's own. NumPy's products release the GIL, which SciPy's do not.
"""

from functools import partial

import numpy as np

from medoidal._kmeans.kernels.part import Part
from medoidal._runtime.arrays import Array, Floats
from medoidal._runtime.blas import one_blas_thread
from medoidal._runtime.passes import row_blocks, run_pass

_BLOCK_ROWS, _STRIP_ROWS = 4096, 512  # For one product of a component's moments, and of densities.
_PANEL = 96  # Columns of a triangular factor that are multiplied at once, without the zeros below.
_NEGLIGIBLE = 1e-100  # A responsibility. With many features nearly all are, but one for each row.


def add_moments(
    part: Part, means: Floats, factors: Floats, log_peaks: Floats, moments: Floats
) -> float:
    """Fill the moments as the kernel does. Return the weighted log-likelihood."""
    likelihood, side = 0.0, part.n_features + 1

    def add(rows: Floats, weights: Floats, shares: Floats, component: int) -> None:
        if len(members := np.flatnonzero(shares[:, component] > _NEGLIGIBLE)):
            scaled = np.ones((len(members), side))
            np.subtract(rows[members], means[component], out=scaled[:, :-1])
            scaled *= np.sqrt(shares[members, component] * weights[members])[:, None]
            moments[component, :side, :side] += scaled.T @ scaled

    with one_blas_thread():
        for block in row_blocks(part.n_rows, _BLOCK_ROWS):
            rows, weights = part.values[block], part.weights[block]
            densities, shares = _responsibilities(rows, means, factors, log_peaks)
            likelihood += np.sum(weights * densities)
            run_pass(partial(add, rows, weights, shares), range(len(means)))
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
    with one_blas_thread():
        for block in row_blocks(part.n_rows, _BLOCK_ROWS):
            densities[block], found = _responsibilities(
                part.values[block], means, factors, log_peaks
            )
            labels[block] = found.argmax(axis=1)
            if len(shares):
                shares[block] = found


def _responsibilities(
    rows: Floats, means: Floats, factors: Floats, log_peaks: Floats
) -> tuple[Floats, Floats]:
    """Each row's log-density, and its share in each component."""
    squares = np.empty((len(rows), len(means)))

    def measure(task: tuple[int, slice]) -> None:
        component, strip = task
        centred, factor = rows[strip] - means[component], factors[component]
        whitened = np.empty_like(centred)
        for panel in row_blocks(rows.shape[1], _PANEL):
            np.matmul(centred[:, : panel.stop], factor[: panel.stop, panel], out=whitened[:, panel])
        squares[strip, component] = np.einsum("ij,ij->i", whitened, whitened)

    strips = row_blocks(len(rows), _STRIP_ROWS)
    run_pass(measure, [(component, strip) for component in range(len(means)) for strip in strips])
    logs = log_peaks - 0.5 * np.fmin(squares, 1e300)
    highest = logs.max(axis=1)
    shares = np.exp(logs - highest[:, None])
    totals = shares.sum(axis=1)
    return highest + np.log(totals), shares / totals[:, None]
