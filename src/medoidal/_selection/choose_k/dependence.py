"""Whether a table's columns depend on each other."""

import numpy as np
from scipy.special import chdtrc, kl_div
from scipy.stats import rankdata

from medoidal._runtime.arrays import Floats, Indices, running_starts

_N_QUANTILES = 4  # More would find finer patterns, and need more rows for the plain ones.
_MOST_CATEGORIES = 8  # The rarer ones count as one.


def category_levels(values: Floats) -> Indices:
    """A number for each of the commonest categories. A missing value is one of them."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.minimum(np.argsort(-counts, kind="stable").argsort(), _MOST_CATEGORIES - 1)[inverse]


def quantile_levels(values: Floats) -> Indices:
    """A number for each quarter of the values, and one for those that are missing."""
    known = np.sort(values[~np.isnan(values)])
    cuts = known[np.arange(1, _N_QUANTILES) * len(known) // _N_QUANTILES]
    # A value that fills a quarter on its own is parted from those above it and those below.
    levels = np.searchsorted(cuts, values, "left") + np.searchsorted(cuts, values, "right")
    is_rare_cut = np.isin(values, cuts) & (np.bincount(levels)[levels] < len(values) / 16)
    levels[is_rare_cut] = 2 * np.searchsorted(cuts, values[is_rare_cut], "left")
    return category_levels(np.where(np.isnan(values), -1, levels))


def are_correlated(rows: Floats, weights: Floats, risk: float) -> bool:
    """Whether the columns' ranks correlate. In few rows, that shows before levels depend."""
    if rows.shape[1] < 2:
        return False
    ranks = rankdata(np.where(np.isnan(rows), np.nanmedian(rows, axis=0), rows), axis=0)
    covariances = np.cov(ranks.T, aweights=weights)
    pairs = np.triu_indices(rows.shape[1], 1)
    squares = (covariances**2 / np.outer(covariances.diagonal(), covariances.diagonal()))[pairs]
    n_effective = weights.sum() ** 2 / np.sum(weights**2)
    return bool(chdtrc(len(squares), (n_effective - 1) * squares.sum()) < risk)


def are_dependent(columns: list[Indices], weights: Floats, risk: float) -> bool:
    """Whether chi-squared tests find dependence in all pairs of columns together, or in one.

    Each column holds levels from 0. `risk` is about the chance that independent columns pass.
    """
    columns = [levels for levels in columns if levels.any()]
    if len(columns) < 2:
        return False
    sizes = np.array([levels.max() + 1 for levels in columns])
    starts = running_starts(sizes)[:-1]
    shares = weights / weights.sum()
    n_effective = 1 / np.sum(shares**2)
    indicators = np.zeros((len(weights), sizes.sum()))
    np.put_along_axis(indicators, np.column_stack(columns) + starts, np.sqrt(shares)[:, None], 1)
    joint = indicators.T @ indicators
    expected = np.outer(joint.diagonal(), joint.diagonal())
    pairs = np.triu_indices(len(columns), 1)

    def by_pair(cells: Floats) -> Floats:
        sums = np.add.reduceat(np.add.reduceat(cells, starts, axis=0), starts, axis=1)
        return np.asarray((n_effective - 1) * sums[pairs])

    freedom = np.outer(sizes - 1, sizes - 1)[pairs]
    # With rare levels, Pearson's statistic keeps the right mean, and the deviance the right tail.
    together = chdtrc(freedom.sum(), by_pair((joint - expected) ** 2 / expected).sum())
    singly = chdtrc(freedom, by_pair(2 * kl_div(joint, expected)))
    return bool(min(together, singly.min() * len(singly)) < risk)
