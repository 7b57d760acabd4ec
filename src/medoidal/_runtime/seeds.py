"""Random generators, from users' seeds and for passes."""

from numbers import Integral

import numpy as np
from sklearn.utils import check_random_state

Seed = int | np.random.RandomState | np.random.Generator | None


def make_generator(random_state: Seed) -> np.random.Generator:
    """A generator from any seed that scikit-learn or NumPy accepts."""
    if isinstance(random_state, Integral | np.random.Generator):
        return np.random.default_rng(random_state)
    return np.random.default_rng(
        check_random_state(random_state).randint(2**31, size=4, dtype=np.uint32)
    )


def seed_from(rng: np.random.Generator) -> int:
    """A seed for a pass. Each block joins it with its first row, and so draws apart from others."""
    return int(rng.integers(2**62))
