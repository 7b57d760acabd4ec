"""Each cluster's load beside its limits, and what the limits cost."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from medoidal._runtime.arrays import Floats
from medoidal._tables.phrases import amount_text, shortened

_NO_COST = 5e-4  # Of the loss. Two searches differ by as much.


class Limited(NamedTuple):
    """The limits by cluster, the loss within them, and the same fit without them."""

    lower: Floats
    upper: Floats
    loss: float
    free_loss: float
    free_loads: Floats

    @property
    def cost(self) -> float | None:
        """The share by which the limits raise the loss, unless there was none to raise."""
        if not self.free_loss:
            return None if self.loss else 0.0
        return self.loss / self.free_loss - 1


@dataclass(frozen=True)
class Loads:
    """The clusters' total demands, shown as a column of `--describe` is."""

    column: str | None  # None counts rows.
    totals: Floats
    limited: Limited | None

    @property
    def title(self) -> str:
        """Such as "load: parcels"."""
        return f"load: {shortened(self.column, 30)}" if self.column else "load"

    @cached_property
    def cells(self) -> list[str]:
        """Each load, and the most that it may be if that differs by cluster."""
        cells = list(map(amount_text, self.totals))
        if not (self.limited and np.ptp(self.limited.upper.clip(max=np.finfo(float).max))):
            return cells
        limits = map(amount_text, self.limited.upper)
        return [f"{cell} of {most}" for cell, most in zip(cells, limits, strict=True)]

    @cached_property
    def bars(self) -> Floats:
        """From 0 to 1."""
        return np.asarray(self.totals / (self.totals.max() or 1))

    @property
    def headline(self) -> str:
        """The range of the loads, with and without the limits."""
        unit = f"in {shortened(self.column, 40)}" if self.column else "in rows"
        loads = f"The loads, {unit}, are {_range_text(self.totals)}"
        if not (limited := self.limited):
            return f"{loads}."
        cost = limited.cost
        price = "raise the loss" if cost is None else f"raise the loss by {cost:.1%}"
        price = "cost nothing in loss" if cost is not None and cost < _NO_COST else price
        return (
            f"{loads}, within {_limits_text(limited)}. The limits {price}. Without them, the "
            f"loads would be {_range_text(limited.free_loads)}."
        )


def _range_text(values: Floats) -> str:
    return " to ".join(dict.fromkeys(map(amount_text, (values.min(), values.max()))))


def _limits_text(limited: Limited) -> str:
    lower, upper = limited.lower, limited.upper
    if (lower != lower[0]).any() or (upper != upper[0]).any():
        return "each cluster's own limits"
    if upper[0] == np.inf:
        return f"a lower limit of {amount_text(lower[0])}"
    if not lower[0]:
        return f"a limit of {amount_text(upper[0])}"
    return f"limits of {_range_text(np.array([lower[0], upper[0]]))}"
