"""A set of medoids on a graph, with what each change to it would gain or lose; and a greedy one."""

from typing import NamedTuple, Self

import numpy as np

from medoidal._radius.graph import Graph, edges_of
from medoidal._runtime.arrays import Indices, Mask
from medoidal._runtime.jit import inlined, kernel

NONE = -1


class Cover(NamedTuple):
    """Medoids that may leave rows uncovered. Each such row costs its penalty."""

    is_medoid: Mask
    scores: Indices  # The penalties that a candidate would lift, or that a medoid alone keeps off.
    penalties: Indices
    n_covering: Indices  # For each row, how many medoids cover it.
    covering_sum: Indices  # The sum of their numbers, which names the medoid if there is one.
    work: Indices  # One number: the edges that have been read.

    @classmethod
    def of(cls, graph: Graph, medoids: Indices) -> Self:
        """These medoids, with a penalty of 1 for every row."""
        scores, zeros = graph.by_candidate.degrees, np.zeros_like(graph.by_row.degrees)
        is_medoid, work = np.zeros(len(scores), bool), np.zeros(1, np.intp)
        cover = cls(is_medoid, scores, zeros + 1, zeros.copy(), zeros, work)
        _add_all(graph, cover, medoids)
        return cover

    @property
    def medoids(self) -> Indices:
        """In ascending order."""
        return np.flatnonzero(self.is_medoid)


@inlined
def add_to_scores(graph: Graph, cover: Cover, row: int, amount: int) -> None:
    """Change the score of every candidate that covers a row."""
    candidates, scores = graph.by_row.neighbours, cover.scores
    for edge in edges_of(graph.by_row, row):
        scores[candidates[edge]] += amount
    cover.work[0] += graph.by_row.starts[row + 1] - graph.by_row.starts[row]


@inlined
def toggle(graph: Graph, cover: Cover, candidate: int) -> None:
    """Make a candidate a medoid, or a medoid a mere candidate. Its own score stays the same."""
    step, score = -1 if cover.is_medoid[candidate] else 1, cover.scores[candidate]
    for edge in edges_of(graph.by_candidate, candidate):
        row = graph.by_candidate.neighbours[edge]
        n_others = cover.n_covering[row] - (step < 0)
        if n_others == 0:
            add_to_scores(graph, cover, row, -step * cover.penalties[row])
        elif n_others == 1:
            other = cover.covering_sum[row] - (step < 0) * candidate
            cover.scores[other] -= step * cover.penalties[row]
        cover.n_covering[row] += step
        cover.covering_sum[row] += step * candidate
    cover.work[0] += graph.by_candidate.starts[candidate + 1] - graph.by_candidate.starts[candidate]
    cover.is_medoid[candidate], cover.scores[candidate] = step > 0, score


@kernel
def _add_all(graph: Graph, cover: Cover, medoids: Indices) -> None:
    for medoid in medoids:
        toggle(graph, cover, medoid)


@kernel
def complete_greedily(graph: Graph, cover: Cover) -> None:
    """Add the candidate that covers the most uncovered rows, until none does."""
    # Candidates wait in a linked list for each score. Scores only fall, so each is filed anew
    # when its turn comes.
    heads, following = np.full(cover.scores.max() + 1, NONE), np.empty_like(cover.scores)
    for candidate in range(len(following) - 1, -1, -1):
        if not cover.is_medoid[candidate]:
            score = cover.scores[candidate]
            following[candidate], heads[score] = heads[score], candidate
    for best in range(len(heads) - 1, 0, -1):
        while heads[best] != NONE:
            candidate = heads[best]
            heads[best], score = following[candidate], cover.scores[candidate]
            if score == best:
                toggle(graph, cover, candidate)
            else:
                following[candidate], heads[score] = heads[score], candidate
