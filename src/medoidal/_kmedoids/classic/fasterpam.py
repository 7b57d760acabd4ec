"""FasterPAM, on the full matrix."""

import numpy as np

from medoidal._kmedoids.classic.matrix import swapper_on_full_matrix
from medoidal._kmedoids.problem import Problem, Solution
from medoidal._runtime.arrays import Indices

_TYPICAL_SWEEPS = 5  # For the progress bar.


def fasterpam(problem: Problem, polish: bool = False) -> Solution:
    """Swap until no single swap lowers the loss. With `polish`, then try to go lower."""
    swapper = swapper_on_full_matrix(problem, default_init="random", n_sweeps=_TYPICAL_SWEEPS)
    n_sweeps = swapper.swap_eagerly(problem.max_iter)
    if n_sweeps != problem.max_iter and (polish or problem.effort == "thorough"):
        swapper.perturb(perturbations(problem, len(problem.space), len(problem.space)))
    return Solution(swapper.medoids, n_sweeps)


def perturbations(problem: Problem, n_rows: int, n_columns: int) -> Indices:
    """Lines of one or more random columns to force in, padded with -1."""
    k, rng = problem.n_clusters, problem.rng
    # How many to try, the most rows in each, and the cells that their swaps may tally.
    wanted, strength, budget = {
        "fast": (0, 1, 0),
        "normal": (8 + k // 2, 2, 5e6),
        "thorough": (400 + 40 * min(k, 100), 8, 1e8),
    }[problem.effort]
    # A swap tallies about one row in k anew, against every column.
    count = min(wanted, max(int(budget * k / (n_rows * n_columns)), 4))
    lines = rng.integers(n_columns, size=(count, strength))
    lines[np.arange(strength) > rng.integers(strength, size=(count, 1))] = -1
    return lines
