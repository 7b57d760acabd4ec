"""Ng and Han's CLARANS: take random swaps that help, until many in a row do not."""

from dataclasses import replace

import numpy as np

from medoidal._distances.blocks import Groups
from medoidal._distances.kernels.nearest import Nearest
from medoidal._kmedoids.init import starting_medoids
from medoidal._kmedoids.problem import Problem, Solution
from medoidal._runtime.arrays import Floats, Indices

_MAX_BATCH = 128


def clarans(problem: Problem, n_local: int, max_neighbors: int | None) -> Solution:
    """The best of `n_local` searches. A round ends with a swap, or with the search."""
    n, k = len(problem.space), problem.n_clusters
    patience = max(250, int(0.0125 * k * (n - k))) if max_neighbors is None else max_neighbors
    if isinstance(problem.init, str) and problem.init in ("build", "heuristic"):
        problem = replace(problem, init=starting_medoids(problem, "random"))  # Once serves all.
    outcomes = []
    for turn in range(n_local):
        medoids = starting_medoids(problem, "random").copy()
        problem.space.meter.expect((n_local - turn) * 5 * patience * n)
        outcomes.append(_local_search(problem, medoids, patience))
    return min(outcomes, key=lambda outcome: outcome[0])[1]


def _local_search(problem: Problem, medoids: Indices, patience: int) -> tuple[float, Solution]:
    n_iter = 0
    while True:
        nearest = problem.space.nearest(medoids, min(len(medoids), 2))
        loss = problem.loss(nearest.distances[:, 0])
        if n_iter == problem.max_iter:
            return loss, Solution(medoids, n_iter)
        n_iter += 1
        move = _first_better_swap(problem, medoids, nearest, patience)
        if move is None:
            return loss, Solution(medoids, n_iter)
        medoids[move[0]] = move[1]


def _first_better_swap(
    problem: Problem, medoids: Indices, nearest: Nearest, patience: int
) -> tuple[int, int] | None:
    """The first of up to `patience` random `(slot, row)` swaps that lowers the loss."""
    space, rng, weights, k = problem.space, problem.rng, problem.weights, len(medoids)
    labels, own = nearest.first
    second = nearest.distances[:, 1] if k > 1 else np.full(len(own), np.inf)
    others = np.setdiff1d(np.arange(len(space)), medoids, assume_unique=True)
    everyone, clusters = Groups.single(np.arange(len(space))), Groups.by_label(labels, k)
    up_to_own = np.column_stack([np.zeros(len(own)), own])
    own_to_second = np.column_stack([own, second]).astype(np.float64)[clusters.members]
    cluster_weights = weights[clusters.members]
    cluster_losses = np.bincount(labels, weights * own, k)

    def losses_after(slots: Indices, rows: Indices) -> Floats:
        """The loss with the row added, plus what the slot's rows then lose by its removal."""
        losses = space.column_sums(everyone, Groups.single(rows), weights, up_to_own)
        by_slot = Groups.by_label(slots, k)
        losses[by_slot.members] += space.column_sums(
            clusters, by_slot.lookup(rows), cluster_weights, own_to_second
        )
        return losses - cluster_losses[slots]

    n_tried = 0
    while n_tried < patience and len(others):
        # Swaps behind a better one in its batch are wasted, so batches grow with the failures.
        size = min(1 + n_tried // 4, _MAX_BATCH, patience - n_tried)
        slots, rows = rng.integers(len(problem.fixed), k, size), rng.choice(others, size)
        better = np.flatnonzero(losses_after(slots, rows) < cluster_losses.sum() * (1 - 1e-10))
        if len(better):
            return slots[better[0]], rows[better[0]]
        n_tried += size
    return None
