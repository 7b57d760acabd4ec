"""Silhouette widths from every pair of rows, or from given references."""

import numpy as np

from medoidal._distances.space import Space
from medoidal._runtime.arrays import Floats
from medoidal._selection.silhouette.labelled import LabelledRows
from medoidal._selection.silhouette.sums import WeightedGroups, group_sums, sum_blocks
from medoidal._selection.silhouette.widths import mean_to_rest, own_weights, widths_from_means

_CLUSTER_NANOSECONDS = 3e5  # The overhead, for each cluster, of measuring each pair only once.


def exact_nanoseconds(space: Space) -> float:
    """About how long one core takes to measure each pair once."""
    return len(space) ** 2 / 2 * space.nanoseconds


def exact_widths(data: LabelledRows) -> Floats:
    """Every row's width, against all rows."""
    clusters = WeightedGroups(data.groups, data.weights[data.groups.members])
    halving_pays = exact_nanoseconds(data.space) > _CLUSTER_NANOSECONDS * data.n_clusters
    if not (data.space.metric.symmetric and halving_pays):
        return widths_against(data, clusters)
    values = np.empty(len(data.space))
    values[data.groups.members] = _symmetric_widths(data.space, clusters, data.cluster_weights)
    return values


def widths_against(data: LabelledRows, references: WeightedGroups) -> Floats:
    """Every row's width, where a group of references stands for each cluster."""
    values = np.empty(len(data.space))

    def measure(block: slice) -> None:
        rows = np.arange(block.start, block.stop)
        values[block] = data.widths(rows, group_sums(data.space, rows, references))

    data.space.run(measure, sum_blocks(len(values), data.n_clusters))
    return values


def _symmetric_widths(space: Space, clusters: WeightedGroups, cluster_weights: Floats) -> Floats:
    """The exact widths of the clusters' members, in their order, from each pair's distance once."""
    (members, starts), weights = clusters
    inside, between = np.zeros(len(members)), np.full(len(members), np.inf)
    # fmin skips NaN, and so a cluster of no weight.
    divisors = np.where(cluster_weights > 0, cluster_weights, np.nan)
    for cluster in range(len(cluster_weights)):
        start, stop = starts[cluster : cluster + 2]
        from_cluster = np.zeros(len(members))
        for block in sum_blocks(stop - start, len(cluster_weights)):
            here = slice(start + block.start, start + block.stop)
            earlier = from_cluster[here].copy()
            transposed = weights[here], from_cluster[here.start :]
            sums = group_sums(space, members[here], clusters.after(here.start), transposed)
            inside[here] = earlier + sums[:, cluster]
            later = sums[:, cluster + 1 :] / divisors[cluster + 1 :]
            between[here] = np.fmin(between[here], np.fmin.reduce(later, axis=1, initial=np.inf))
        between[stop:] = np.fmin(between[stop:], from_cluster[stop:] / divisors[cluster])
    totals = cluster_weights[clusters.groups.labels]
    return widths_from_means(mean_to_rest(inside, totals, own_weights(weights)), between)
