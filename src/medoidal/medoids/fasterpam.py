"""FasterPAM, on the full matrix."""

import numpy as np

from medoidal.medoids.matrix import swapper_on_full_matrix
from medoidal.medoids.problem import Problem, Solution

_TYPICAL_SWEEPS = 5


def fasterpam(problem: Problem, polish: bool = False) -> Solution:
    """Swap until no single swap lowers the loss. With `polish`, then try to get past that optimum."""
    swapper = swapper_on_full_matrix(problem, default_init="random", n_sweeps=_TYPICAL_SWEEPS)
    n_sweeps = swapper.swap_eagerly(problem.max_iter)
    if n_sweeps != problem.max_iter and (polish or problem.effort == "thorough"):
        swapper.kick(_kicks(problem))
    return Solution(swapper.medoids, n_sweeps)


def _kicks(problem: Problem) -> np.ndarray:
    n, k = len(problem.space), problem.n_clusters
    count = {"fast": 0, "normal": 4 + k // 2, "thorough": 200 + 20 * k}[problem.effort]
    return problem.rng.integers(n, size=(count, 2))
