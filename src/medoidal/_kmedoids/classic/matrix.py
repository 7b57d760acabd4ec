"""What the methods that need the full matrix share."""

from dataclasses import replace

import numpy as np

from medoidal._distances.metrics.precomputed import MatrixRows, Precomputed
from medoidal._distances.space import Space
from medoidal._kmedoids.init import starting_medoids
from medoidal._kmedoids.problem import Problem
from medoidal._kmedoids.swap.swapper import Swapper


def swapper_on_full_matrix(problem: Problem, default_init: str, n_sweeps: int) -> Swapper:
    """Compute all distances and choose starting medoids. `n_sweeps` is a guess, for progress."""
    space, n = problem.space, len(problem.space)
    if space.stored_matrix is None:
        space.check_room('Use method="auto", which needs no matrix.')
    space.meter.expect(n * n * (1 + n_sweeps))
    matrix = space.square()
    stored = MatrixRows(matrix, np.arange(n), training=True)
    on_matrix = replace(problem, space=Space(Precomputed(), stored, stored))
    medoids = starting_medoids(on_matrix, default_init)
    return Swapper.on_matrix(matrix, problem.weights, medoids, len(problem.fixed), space.meter)
