"""Assignments under size limits, as a general solver finds them."""

import numpy as np
from scipy import sparse
from scipy.optimize import LinearConstraint, milp


def best_assignment(costs, lower, upper, demand=None, whole=False):
    """The lowest total cost, from a linear programme, or an integer one for `whole` rows."""
    n, k = costs.shape
    demand = np.ones(n) if demand is None else demand
    once = LinearConstraint(sparse.kron(sparse.eye(n), np.ones((1, k))), 1, 1)
    sizes = LinearConstraint(sparse.kron(demand[None], sparse.eye(k)), lower, upper)
    return milp(costs.ravel(), constraints=[once, sizes], integrality=whole).fun


def uneven_groups(n, seed=0):
    """Four groups in the plane, of which the largest holds half of the rows."""
    rng = np.random.default_rng(seed)
    centres = np.array([[0, 0], [8, 0], [0, 8], [30, 30]])
    return centres[rng.choice(4, n, p=[0.5, 0.3, 0.15, 0.05])] + rng.normal(size=(n, 2)) + 5
