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
        swapper.perturb(_perturbations(problem))
    return Solution(swapper.medoids, n_sweeps)


def _perturbations(problem: Problem) -> Indices:
    """Lines of one or more random rows to force in, padded with -1."""
    n, k, rng = len(problem.space), problem.n_clusters, problem.rng
    # How many to try, the most rows in each, and the cells that their swaps may tally.
    wanted, strength, budget = {
        "fast": (0, 1, 0),
        "normal": (8 + k // 2, 2, 5e6),
        "thorough": (400 + 40 * min(k, 100), 8, 1e8),
    }[problem.effort]
    # A swap tallies about n / k rows anew, each against n candidates.
    count = min(wanted, max(int(budget * k / n**2), 4))
    perturbations = rng.integers(n, size=(count, strength))
    perturbations[np.arange(strength) > rng.integers(strength, size=(count, 1))] = -1
    return perturbations
