"""What holds for the result of every method."""

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from medoidal._data.notices import warn
from medoidal._distances.kernels.nearest import Nearest
from medoidal._distances.space import Space
from medoidal._runtime.arrays import Floats, Indices


def label_rows(
    space: Space, weights: Floats, medoids: Indices, n_fixed: int, guess: Indices | None = None
) -> tuple[Indices, Nearest]:
    """The final medoids and every row's nearest.

    A medoid that only repeats another moves to the costliest row, while any row has a cost.
    Medoid j always has label j. `guess` is as in `Solution`.
    """
    medoids, slots = medoids.copy(), np.arange(len(medoids))
    if guess is not None:
        slot_of = np.zeros(len(space), np.intp)  # Any slot will do for a medoid that has gone.
        slot_of[medoids] = slots
        guess = slot_of[guess]
    nearest = space.assign(medoids, guess=guess)
    while True:
        is_idle = np.bincount(nearest.labels, minlength=len(medoids)) == 0
        movable = np.flatnonzero(is_idle & (slots >= n_fixed))
        if len(movable) == 0:
            break
        shares = weights * nearest.distances
        shares[medoids] = 0
        # Rows of equal cost may be copies of one another, so each cost is taken once.
        costs, rows = np.unique(shares, return_index=True)
        rows = rows[costs > 0][::-1][: len(movable)]
        moved = medoids.copy()
        moved[movable[: len(rows)]] = rows
        after = space.assign(moved, guess=nearest.labels) if len(rows) else nearest
        # Under a few metrics a row is not at 0 from itself, and gains nothing as a medoid.
        if not np.any((after.distances < nearest.distances) & (weights > 0)):
            break
        medoids, nearest = moved, after

    if is_idle.any():
        warn(
            f"Only {len(medoids) - is_idle.sum()} of the {len(medoids)} medoids are needed, "
            "as with duplicate rows. Each of the others is alone in its cluster.",
            ConvergenceWarning,
        )
    nearest.labels[medoids] = slots
    return medoids, nearest
