"""Kaufman and Rousseeuw's CLARA: PAM on a few small samples, judged on all rows."""

from dataclasses import replace

import numpy as np

from medoidal._kmedoids.classic.pam import pam
from medoidal._kmedoids.init import starting_medoids
from medoidal._kmedoids.problem import Problem, Solution
from medoidal._kmedoids.sampling import top_up


def clara(problem: Problem, n_samples: int, sample_size: int | None) -> Solution:
    """Each sample includes the best medoids so far. A round is one sample."""
    space, n, k = problem.space, len(problem.space), problem.n_clusters
    size = min(40 + 2 * k if sample_size is None else sample_size, n)
    if size < k:
        raise ValueError(f"sample_size must be at least n_clusters ({k}), not {sample_size}.")

    # PAM starts from BUILD on each sample, unless it is given medoids to improve.
    builds = isinstance(problem.init, str) and problem.init in ("auto", "build")
    best, least = problem.fixed, np.inf
    if not builds:
        best = starting_medoids(problem, "random")
        least = problem.loss_of(best)
    for turn in range(n_samples):
        rows = top_up(best, size, n, problem.rng)
        sample = replace(
            problem,
            space=space.subset(rows),
            weights=problem.weights[rows],
            fixed=np.arange(len(problem.fixed)),
            init="build" if builds else np.arange(k),
        )
        medoids = rows[pam(sample).medoids]
        space.meter.expect((n_samples - turn + 1) * n * k)
        if (loss := problem.loss_of(medoids)) < least:
            best, least = medoids, loss
    return Solution(best, n_samples)
