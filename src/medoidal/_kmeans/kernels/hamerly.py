"""Hamerly's bounds, folded into one number for each row.

A row's slack is how much nearer its centre is than any other, at least. Moving centres use it up,
and only a row with none left is measured again.
"""

import numpy as np

from medoidal._runtime.arrays import Array, Floats
from medoidal._runtime.jit import inlined


@inlined
def spend_slack(
    slack: Floats, loss: Floats, labels: Array, start: int, stop: int, due: Array, count: int
) -> int:
    """Take each row's loss, append those left without slack to `due`, and return its length."""
    # Unsigned indices spare Numba's test for negative ones, and nothing here branches.
    length = np.uintp(count)
    shrink = slack.dtype.type(1 - 2.0**-22)  # Outweighs the subtraction's rounding.
    for row in range(np.uintp(start), np.uintp(stop)):
        slack[row] = left = slack[row] * shrink - loss[np.uint32(labels[row])]
        due[length] = row
        length += np.uintp(not left > 0)
    return int(np.intp(length))
