"""Kaufman and Rousseeuw's PAM: BUILD, then the best of all swaps until none helps."""

from medoidal._kmedoids.classic.matrix import swapper_on_full_matrix
from medoidal._kmedoids.problem import Problem, Solution


def pam(problem: Problem) -> Solution:
    """Run PAM on the full matrix. A round is one search for the best swap."""
    swapper = swapper_on_full_matrix(problem, default_init="build", n_sweeps=3)
    n_swaps = swapper.swap_steepest(problem.max_iter)
    return Solution(swapper.medoids, n_swaps + (n_swaps != problem.max_iter))
