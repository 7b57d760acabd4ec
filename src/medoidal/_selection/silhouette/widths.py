"""The silhouette's formula, from mean distances or from their sums."""

import numpy as np

from medoidal._runtime.arrays import Floats, Indices

_ROUNDING = 1e-12  # A rest of a cluster below this share of its weight is only rounding error.


def widths_from_means(inside: Floats, between: Floats) -> Floats:
    """(b - a) / max(a, b). It is 0 where both are 0, and where a is NaN: for a row on its own."""
    larger = np.maximum(inside, between)
    return np.divide(between - inside, larger, out=np.zeros(len(larger)), where=larger > 0)


def widths_from_sums(sums: Floats, labels: Indices, cluster_weights: Floats, own: Floats) -> Floats:
    """The widths of rows, given their weighted sums of distances to each cluster."""
    return widths_from_means(*means_from_sums(sums, labels, cluster_weights, own))


def means_from_sums(
    sums: Floats, labels: Indices, cluster_weights: Floats, own: Floats
) -> tuple[Floats, Floats]:
    """Each row's mean distance to the rest of its cluster, and that to the nearest other."""
    rows = np.arange(len(labels))
    has_weight = cluster_weights > 0
    means = np.divide(sums, cluster_weights, out=np.full(sums.shape, np.inf), where=has_weight)
    means[rows, labels] = np.inf
    inside = mean_to_rest(sums[rows, labels], cluster_weights[labels], own)
    return inside, means.min(axis=1)


def mean_to_rest(sums: Floats, totals: Floats, own: Floats) -> Floats:
    """Each row's mean distance to the rest of its cluster, of weight `totals - own`. Or NaN."""
    rest = totals - own
    return np.divide(sums, rest, out=np.full(len(sums), np.nan), where=rest > _ROUNDING * totals)


def own_weights(weights: Floats) -> Floats:
    """The part of each weight that is the row itself. The rest counts as copies of it."""
    return np.minimum(weights, 1)
