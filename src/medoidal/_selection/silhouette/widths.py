"""From distances to silhouette widths, a tile at a time."""

from typing import NamedTuple

import numpy as np

from medoidal._distances.blocks import Groups
from medoidal._distances.space import Space
from medoidal._runtime import simd
from medoidal._runtime.arrays import Floats, Indices, read_only
from medoidal._runtime.jit import kernel
from medoidal._runtime.passes import row_blocks
from medoidal._runtime.simd import WIDTH

_TILE_SIDE = 512
_TILE_NANOSECONDS = 9e5


class References(NamedTuple):
    """The rows that distances are measured to, in groups. `weights` lines up with the members."""

    groups: Groups
    weights: Floats

    def after(self, start: int) -> "References":
        """The members from this position on, in the same groups."""
        members, starts = self.groups
        return References(
            Groups(members[start:], np.maximum(starts - start, 0)), self.weights[start:]
        )


def widths(inside: Floats, between: Floats) -> Floats:
    """(b - a) / max(a, b). It is 0 where both are 0, and where a is NaN: for a row on its own."""
    larger = np.maximum(inside, between)
    return np.divide(between - inside, larger, out=np.zeros(len(larger)), where=larger > 0)


def own_weights(weights: Floats) -> Floats:
    """The part of each weight that is the row itself. The rest counts as copies of it."""
    return np.minimum(weights, 1)


def widths_from_sums(sums: Floats, labels: Indices, masses: Floats, own: Floats) -> Floats:
    """The widths of rows, given their weighted sums of distances to each cluster."""
    rows = np.arange(len(labels))
    means = np.divide(sums, masses, out=np.full(sums.shape, np.inf), where=masses > 0)
    means[rows, labels] = np.inf
    return widths(_mean_inside(sums[rows, labels], masses[labels], own), means.min(axis=1))


def _mean_inside(sums: Floats, masses: Floats, own: Floats) -> Floats:
    others = masses - own
    return np.divide(sums, others, out=np.full(len(sums), np.nan), where=others > 1e-12 * masses)


def strips(n_rows: int, n_groups: int) -> list[slice]:
    """Blocks of rows whose sums to every group take little memory."""
    return row_blocks(n_rows, min(_TILE_SIDE, max(2**20 // n_groups, WIDTH)))


def group_sums(
    space: Space, rows: Indices, references: References, mirror: tuple[Floats, Floats] | None = None
) -> Floats:
    """Each row's weighted sum of distances to each group of references.

    `mirror` is the rows' weights, and an array to which each reference's sum from them is added.
    """
    (members, starts), weights = references
    row_weights, mirrored = mirror or (np.empty(0), np.empty(0))

    def add_tile(tile: slice) -> tuple[int, Floats]:
        first = int(np.searchsorted(starts, tile.start, side="right")) - 1
        stop = int(np.searchsorted(starts, tile.stop))
        runs = starts[first : stop + 1].clip(tile.start, tile.stop) - tile.start
        sums = np.empty((len(rows), stop - first))
        values = read_only(space.matrix(rows, members[tile]))
        _add_runs(values, runs, weights[tile], sums, row_weights, mirrored[tile])
        return first, sums

    total = np.zeros((len(rows), len(starts) - 1))
    # Kernels rearrange a tile's columns once for all its rows, so tiles are tall and narrow.
    pairs = min(_TILE_NANOSECONDS / space.nanoseconds, _TILE_SIDE**2)
    width = max(int(pairs) // len(rows) // WIDTH, 1) * WIDTH
    tiles = [slice(at, min(at + width, len(members))) for at in range(0, len(members), width)]
    for first, sums in space.run(add_tile, tiles):
        total[:, first : first + sums.shape[1]] += sums
    return total


def symmetric_widths(space: Space, clusters: References, masses: Floats) -> Floats:
    """The exact widths of the clusters' members, in their order, from each pair's distance once."""
    (members, starts), weights = clusters
    inside, between = np.zeros(len(members)), np.full(len(members), np.inf)
    divisors = np.where(masses > 0, masses, np.nan)  # fmin skips a cluster of no weight.
    for cluster in range(len(masses)):
        start, stop = starts[cluster : cluster + 2]
        from_cluster = np.zeros(len(members))
        for strip in strips(stop - start, len(masses)):
            here = slice(start + strip.start, start + strip.stop)
            earlier = from_cluster[here].copy()
            mirror = weights[here], from_cluster[here.start :]
            sums = group_sums(space, members[here], clusters.after(here.start), mirror)
            inside[here] = earlier + sums[:, cluster]
            later = sums[:, cluster + 1 :] / divisors[cluster + 1 :]
            between[here] = np.fmin(between[here], np.fmin.reduce(later, axis=1, initial=np.inf))
        between[stop:] = np.fmin(between[stop:], from_cluster[stop:] / divisors[cluster])
    own_masses = masses[clusters.groups.labels]
    return widths(_mean_inside(inside, own_masses, own_weights(weights)), between)


@kernel
def _add_runs(
    values: Floats,
    runs: Indices,
    weights: Floats,
    sums: Floats,
    row_weights: Floats,
    mirrored: Floats,
) -> None:
    """Sum each row's runs of columns and, if there are row weights, each column too."""
    n_rows, n_columns = values.shape
    for row in range(n_rows):
        for run in range(len(runs) - 1):
            total = simd.filled(sums, 0)
            for column in range(runs[run], runs[run + 1], WIDTH):
                count = runs[run + 1] - column
                cells = simd.widen(simd.load(values, row * n_columns + column, count))
                total = total + cells * simd.load(weights, column, count)
            sums[row, run] = simd.total(total)
        if len(row_weights):
            weight = row_weights[row]
            for column in range(n_columns):
                mirrored[column] += weight * values[row, column]
