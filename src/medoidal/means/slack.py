"""Hamerly's bounds, folded into one number for each row.

A row's slack is how much nearer its centre is than any other, at least. Moving centres use it up,
and only a row with none left is measured again.
"""

from abc import abstractmethod

import numpy as np

from medoidal.means.part import Assignment, Part, in_blocks
from medoidal.runtime.arrays import Array, Floats
from medoidal.runtime.jit import inlined


class SlackAssignment(Assignment):
    """An assignment that skips the rows that have slack."""

    def __init__(self, part: Part, n_clusters: int, slack_dtype: np.dtype[np.floating]) -> None:
        super().__init__(part, n_clusters)
        self.slack = np.zeros(part.n_rows, slack_dtype)
        self._n_measured = part.n_rows

    @abstractmethod
    def prepare(self, centres: Floats, drift: Floats) -> None:
        """Work out how much slack each cluster's rows have lost."""

    @abstractmethod
    def scan(self, part: Part, start: int, stop: int) -> int:
        """Take the loss from these rows, and measure and count those left without slack."""

    def follow(self, part: Part, centres: Floats, drift: Floats) -> int:
        self.prepare(centres, drift)
        row_work = (part.values.size / part.n_rows + 4) * (len(centres) + 32)
        work = 64 * part.n_rows + self._n_measured * row_work
        self._n_measured = sum(
            in_blocks(lambda start, stop: self.scan(part, start, stop), part.n_rows, work)
        )
        return self._n_measured * len(centres)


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
    return np.intp(length)
