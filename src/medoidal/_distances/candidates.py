"""Spaces whose columns are a separate list of candidates, or the columns of a matrix of costs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from medoidal._data.frames import first_few, with_columns_of
from medoidal._data.items import is_dask
from medoidal._data.rows import Rows
from medoidal._data.weights import check_weights
from medoidal._distances.metrics.gower import Gower
from medoidal._distances.metrics.precomputed import Precomputed
from medoidal._distances.registry import MetricChoice, fit_metric, make_metric
from medoidal._distances.space import Space
from medoidal._runtime.arrays import Floats, Indices

_STAND_IN_ROWS = 4096  # Of a matrix: enough to tell which cluster a column lies in.


def fit_space(
    metric: MetricChoice,
    params: Mapping[str, Any] | None,
    rows: Rows,
    candidates: Any,
    has_radius: bool = False,
) -> tuple[Space, Floats]:
    """The space from rows in memory to their possible medoids, and the rows' weights."""
    X = rows.source
    if metric == "precomputed":
        if candidates is not None:
            raise ValueError(
                'With metric="precomputed" the columns of X are the candidates. '
                "Pass X[:, columns], and leave candidates out."
            )
        matrix = make_metric(metric, params, X)
        assert isinstance(matrix, Precomputed)
        space = Space(matrix, *matrix.fit_costs(X), rows.meter)
        return space, check_weights(rows.sample_weight, len(space), X)
    fitted, items, weights = fit_metric(metric, params, X, rows.sample_weight)
    if isinstance(fitted, Gower) and (has_radius or candidates is not None):
        # Clipped to the rows' ranges, a far item would seem to lie at their edge.
        fitted.clips = False
        items = items if weights.all() else fitted.prepare(X)
    if candidates is None:
        return Space(fitted, items, items, rows.meter), weights
    if is_dask(candidates):
        raise ValueError("candidates must be in memory. Pass candidates.compute().")
    try:
        targets = fitted.prepare(
            with_columns_of(X, candidates, "candidates") if fitted.tabular else candidates
        )
    except (ValueError, TypeError) as error:
        raise ValueError(
            "candidates must be items of X's kind, such as X[rows], and not indices or a mask. "
            f"Read as X: {error}"
        ) from error
    return Space(fitted, items, targets, rows.meter), weights


def stand_ins(space: Space) -> Space:
    """The space whose rows are the candidates. In a matrix, each column's nearest row stands in."""
    if not isinstance(space.metric, Precomputed):
        return space.among_targets
    rows = np.arange(0, len(space), -(-len(space) // _STAND_IN_ROWS))
    nearest = space.matrix(rows, np.arange(len(space.targets))).argmin(axis=0)
    return replace(space, items=space.items[rows[nearest]])


def charging_unreachable(space: Space, weights: Floats) -> Space:
    """The space to search in, where an unreachable pair costs more than all else together."""
    if not isinstance(space.metric, Precomputed):
        return space
    charged = space.metric.charging_unreachable(space.items, weights)
    return space if charged is space.metric else replace(space, metric=charged)


def uncharged(space: Space, costs: Floats) -> Floats:
    """Costs from that space, with those of unreachable pairs infinite again."""
    if not isinstance(space.metric, Precomputed):
        return costs
    ceiling = space.dtype.type(space.metric.ceiling) ** (1 + space.squared)
    return np.where(costs < 0.75 * ceiling, costs, np.inf)  # Real costs are at most half of it.


class UnservedRowsError(ValueError):
    """Some rows have no medoid. A caller that knows them by other names can say so in those."""

    def __init__(self, subject: str, rows: Indices, advice: str) -> None:
        super().__init__(subject, rows, advice)
        self.subject, self.rows, self.advice = subject, rows, advice

    def naming(self, rows: str) -> str:
        """The message, with these words for the rows."""
        return f"{self.subject} {rows}. {self.advice}".strip()

    def __str__(self) -> str:
        return self.naming(f"row{'s' * (len(self.rows) > 1)} {first_few(self.rows.tolist())}")


def check_reached(distances: Floats, subject: str, advice: str = "") -> None:
    """Refuse rows that are at an infinite distance, and name them."""
    if len(rows := np.flatnonzero(np.isinf(distances))):
        raise UnservedRowsError(subject, rows, advice)
