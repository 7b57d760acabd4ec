"""Size limits: their options, and a fit that keeps them and knows what they cost."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from medoidal._runtime.arrays import Floats
from medoidal._tables.phrases import amount_text, counted

# How far from the mean a balanced load may lie. Whole rows of unequal demand cannot share out
# exactly, and the fewer they are, the more room they need.
_LEEWAYS = (0.01, 0.05, 0.25)

Bound = float | list[float] | None


@dataclass(frozen=True)
class LimitOptions:
    """The options on the clusters' sizes. A limit is one number, or several between commas."""

    size_min: str | None = None
    size_max: str | None = None
    balanced: bool = False

    @property
    def flag(self) -> str | None:
        """The first of these options that is given."""
        given = (name for name, value in vars(self).items() if value not in (None, False))
        return next((f"--{name.replace('_', '-')}" for name in given), None)

    def check(self, k: int | None) -> None:
        """Refuse limits that contradict each other or k."""
        if self.balanced and self.flag != "--balanced":
            raise ValueError(f"--balanced sets both limits, so leave out {self.flag}.")
        for flag, bound in zip(("--size-min", "--size-max"), self.bounds, strict=True):
            if isinstance(bound, list) and len(bound) != k:
                raise ValueError(
                    f"{flag} lists {len(bound)} limits, one for each cluster, which needs "
                    f"-k {len(bound)}. Write a single number without commas."
                )

    @property
    def bounds(self) -> tuple[Bound, Bound]:
        """The least and the greatest size."""
        return _parse_bound(self.size_min, "--size-min"), _parse_bound(self.size_max, "--size-max")

    @property
    def are_by_cluster(self) -> bool:
        """Whether each cluster has its own limits, and so must keep its number."""
        return any(isinstance(bound, list) for bound in self.bounds)

    def check_demand(self, k: int | None, demand: Floats, row_name: Callable[[int], str]) -> None:
        """Refuse a missing k with the least that could do, and name a row that fits nowhere."""
        most = _balanced(demand, k)[-1][1] if self.balanced and k else self.bounds[1]
        if most is not None and demand.max() > np.max(most):
            limit = f"--balanced with -k {k}" if self.balanced else "--size-max"
            raise ValueError(
                f"{limit} allows a load of {amount_text(np.max(most))}, and "
                f"{row_name(int(demand.argmax()))} alone has {amount_text(demand.max())}. "
                "A row's load is its --demand, or else its --weight, or else 1."
            )
        if k is None:
            least = math.ceil(demand.sum() / most) if isinstance(most, float) else 0
            hint = f" It takes at least {counted(least, 'cluster')} to hold all." if least else ""
            raise ValueError(f"{self.flag} needs -k.{hint}")

    def fit(self, estimator: Any, demand: Floats, fit: Callable[[Any], object]) -> None:
        """Give the estimator its limits, and fit it. Balance takes the tightest that can be met."""
        *tight, last = _balanced(demand, estimator.n_clusters) if self.balanced else [self.bounds]
        for least, most in tight:
            with suppress(ValueError):  # One that has another cause is raised again below.
                fit(estimator.set_params(size_min=least, size_max=most))
                return
        fit(estimator.set_params(size_min=last[0], size_max=last[1]))


def _parse_bound(text: str | None, flag: str) -> Bound:
    if text is None:
        return None
    parts = [part.strip() for part in text.split(",")]
    # With no zero in front, 5,000 is not taken for the limits 5 and 0.
    if not all(re.fullmatch(r"(?!0\d)(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|inf", it) for it in parts):
        raise ValueError(
            f"{flag} takes a number such as 5000, or one for each cluster such as 500,400,200, "
            f"not {text!r}."
        )
    return list(map(float, parts)) if parts[1:] else float(parts[0])


def _balanced(demand: Floats, k: int) -> Sequence[tuple[Bound, Bound]]:
    """Limits around the mean load, the tightest first."""
    if np.ptp(demand) == 0:
        each = float(demand[0])
        return [(len(demand) // k * each, math.ceil(len(demand) / k) * each)]
    mean = float(demand.sum() / k)
    return [((1 - leeway) * mean, (1 + leeway) * mean) for leeway in _LEEWAYS]
