"""The most central members of each cluster, at a few distances per member.

Every member is a candidate. All are scored on a few reference members, the worse ones drop out,
and the rest are scored on more (Baharav and Tse's correlated sequential halving). Because rivals
share their references, a few suffice to tell the edge of a cluster from its middle.
"""

from typing import NamedTuple, Self

import numpy as np

from medoidal._distances.blocks import Groups
from medoidal._distances.space import Space
from medoidal._kmedoids.ranking import best_first
from medoidal._kmedoids.sampling import Sample
from medoidal._runtime.arrays import Floats, Indices
from medoidal._runtime.passes import row_blocks

# References grow more slowly than candidates shrink, so the cost per member is bounded.
_FIRST_REFERENCES, _SHRINK, _GROW = 6, 3, 2.5
_GOLDEN_RATIO = (5**0.5 - 1) / 2
_HEAVIEST = 2  # Times the mean weight in its group.
_TINY = np.finfo(np.float64).tiny
_BLOCK_ROWS = 2**17  # A block's scores and ranks stay in the processor's cache.
_NEAR_SHARE = 0.3  # Of a cluster: the members near enough to its medoid to be worth scoring.


class References(NamedTuple):
    """Rows that stand for each cluster, in the order of use, and their weights."""

    groups: Groups
    weights: Floats

    @classmethod
    def shuffled(
        cls, sample: Sample, labels: Indices, n_groups: int, rng: np.random.Generator
    ) -> Self:
        """From a sample and the group of each of its rows.

        Golden-ratio steps spread even the first few references evenly over the sample, in which
        similar rows lie side by side.
        """
        # A heavy row enters as several light ones, or the first few references could miss it.
        means = np.bincount(labels, sample.weights) / np.maximum(np.bincount(labels), 1)
        copies = np.ceil(sample.weights / (_HEAVIEST * means + _TINY)[labels]).astype(np.intp)
        entries = np.arange(len(labels)).repeat(copies)
        steps = np.arange(len(entries)) * _GOLDEN_RATIO + rng.random()
        order = entries[np.argsort(steps - np.floor(steps))]
        groups = Groups.by_label(labels[order], n_groups, order)
        weights = sample.weights[groups.members] / copies[groups.members]
        return cls(groups.lookup(sample.rows), weights)

    def repeated(self, n_groups: int) -> "References":
        """The references of one group, serving each of several."""
        rows = self.groups.members
        groups = Groups(np.tile(rows, n_groups), np.arange(n_groups + 1) * len(rows))
        return References(groups, np.tile(self.weights, n_groups))

    def head(self, count: int) -> "References":
        """Up to this many of each group."""
        kept = self.groups.positions(0, count)
        return References(kept.lookup(self.groups.members), self.weights[kept.members])


def shortlist(
    space: Space,
    members: Groups,
    references: References,
    keep: int,
    first: int = _FIRST_REFERENCES,
    limits: Floats | None = None,
) -> Groups:
    """The `keep` most central members of each group, starting from `first` references.

    `limits` has a `(low, high)` for each row of the space, to which its distances are clipped.
    """
    scores = np.zeros(len(members.members))
    used, wanted = 0, first
    while (sizes := members.sizes).max() > keep:
        batch = references.groups.positions(used, np.where(sizes > keep, wanted, 0))
        rows = batch.lookup(references.groups.members)
        clips = None if limits is None else limits[rows.members]
        scores += space.column_sums(rows, members, references.weights[batch.members], clips)
        survivors = best_first(members, scores, np.maximum(-(-sizes // _SHRINK), keep))
        members, scores = survivors.lookup(members.members), scores[survivors.members]
        used, wanted = wanted, int(wanted * _GROW)
    return members


def central_members(
    space: Space,
    labels: Indices,
    references: References,
    keep: int,
    to_medoid: Floats | None = None,
    scoring: int = 0,
) -> Indices:
    """The `keep` most central rows of each cluster, found in one pass over blocks of rows.

    A cluster's medoid is a pivot whose distances are known: `to_medoid` makes the first cut.
    Small clusters start from more references, up to about `scoring` distances for each cluster.
    """
    n_groups = len(references.groups.starts) - 1

    def in_block(block: slice) -> Indices:
        members = Groups.by_label(labels[block], n_groups, np.arange(block.start, block.stop))
        if to_medoid is not None:
            n_near = np.maximum((members.sizes * _NEAR_SHARE).astype(np.intp), 3 * keep)
            members = best_first(members, to_medoid[members.members], n_near).lookup(
                members.members
            )
        first = max(scoring * n_groups // len(members.members), _FIRST_REFERENCES)
        return shortlist(space, members, references, keep, first).members

    winners = space.run(in_block, row_blocks(len(labels), max(_BLOCK_ROWS, 200 * n_groups)))
    if len(winners) == 1:
        return winners[0]
    rows = np.concatenate(winners)
    finalists = Groups.by_label(labels[rows], n_groups, rows)
    return shortlist(space, finalists, references, keep, first=400).members
