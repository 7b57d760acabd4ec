"""The cheapest assignment within the limits, if rows may be split. Equal demands never are."""

from typing import Any, NamedTuple

import numpy as np

from medoidal._limits.flow import balance
from medoidal._limits.limits import Limits
from medoidal._limits.options import CostPass, RowOptions, list_options
from medoidal._runtime.arrays import NO_ROWS, Floats, Indices
from medoidal._runtime.jit import kernel

N_OPTIONS = 5  # The most new options for a row in one pass. Few rows lie between more clusters.
# A cluster's margin follows the gaps that were needed of late, with room for them to grow.
_MARGIN_GROWTH, _MARGIN_DECAY = 1.5, 0.3
# Prices first rise by at most a few typical costs. Smaller steps take more passes, and larger ones
# overshoot, after which most rows must flow back.
_STEP_IN_COSTS, _STEP_GROWTH, _STEP_DECAY = 2, 3, 0.5
_OVERSHOT = 0.05  # The share of the rows that then prefer an option which was not listed.
_PASSES_PER_DOUBLING = 6  # Of that number, since many copies of a row may need many clusters.
_MAX_PASSES = 200  # By then, only pairs at an infinite cost can be left.
_SMALL_CLUSTER = 16  # Rows. The prices of larger clusters are better known, and take smaller steps.


class PricedAssignment(NamedTuple):
    """Rows in clusters, with the prices that hold them there."""

    prices: Floats
    margins: Floats  # Around each cluster, how far options are worth listing.
    options: RowOptions
    labels: Indices  # Of each row's largest share.
    costs: Floats  # To those clusters.
    loss: float

    @classmethod
    def unpriced(cls, n_clusters: int) -> "PricedAssignment":
        """A start when nothing is known."""
        return cls.priced(np.zeros(n_clusters))

    @classmethod
    def priced(cls, prices: Floats) -> "PricedAssignment":
        """A start from prices alone, such as those of a sample."""
        margins = np.full(len(prices), np.inf)
        return cls(prices, margins, RowOptions.empty(), NO_ROWS, np.empty(0), np.inf)

    @property
    def is_whole(self) -> bool:
        """Whether no row is split."""
        return np.count_nonzero(self.options.shares > 0) == len(self.labels)

    def placed(self, labels: Indices, costs: Floats, limits: Limits) -> "PricedAssignment":
        """The same prices, with each row wholly in one cluster."""
        n_rows = len(labels)
        pairs = np.array([np.arange(n_rows), labels], np.int32)
        options = RowOptions(pairs[0], pairs[1], costs, np.ones(n_rows), np.zeros(n_rows))
        loss = float(np.sum(limits.weights * costs))
        return self._replace(options=options, labels=labels, costs=costs, loss=loss)

    def reopened(self, prices: Floats) -> "PricedAssignment":
        """A start for centres that have jumped, so that the margins say nothing."""
        return self.priced(prices)._replace(options=self.options)


def assign_relaxed(
    costs: CostPass, limits: Limits, start: PricedAssignment, exact: bool = True
) -> PricedAssignment:
    """Improve on a start until the limits hold and, if `exact`, no row has a better cluster.

    Each pass over the costs lists options at the last prices, and solves the flow on those. Prices
    rise by a bounded step in one pass: far from the last prices the listed options are the wrong
    ones. The start's options stay listed, so the result is no worse than its shares at these costs.
    """
    if not limits.admit_split_rows():
        return start._replace(loss=np.inf)
    prices, margins, options = start.prices.copy(), start.margins.copy(), start.options.held()
    is_met, step, n_unmet = False, 0.0, 0
    while exact or n_unmet or not is_met:
        width = min(N_OPTIONS << n_unmet // _PASSES_PER_DOUBLING, len(prices))
        if len(options.rows) == 0 and prices.any():
            width = 2  # At a sample's prices, few rows get past their second choice.
        listed, n_moved = list_options(costs, limits, prices, margins, width, options)
        has_overshot = n_moved > _OVERSHOT * len(limits.demand)
        if is_met and not (n_moved if exact else has_overshot):
            break
        options, before = listed, prices.copy()
        if not step:
            step = _first_step(options, limits, prices)
        elif has_overshot or not is_met:
            step *= _STEP_DECAY if has_overshot else _STEP_GROWTH
        is_met = balance(options, limits, prices, step)
        _follow_gaps(tuple(options), margins)
        if not is_met:  # Where prices have had to rise, rows must look further.
            rises = prices - before
            np.maximum(margins, rises - rises.min(), out=margins)
            n_unmet += 1
        if n_unmet == _MAX_PASSES:
            return start._replace(loss=np.inf)
    labels, own = np.empty(len(limits.demand), np.intp), np.empty(len(limits.demand))
    loss = _read_labels(tuple(options), limits.weights, labels, own)
    return PricedAssignment(prices, margins, options, labels, own, loss)


def _first_step(options: RowOptions, limits: Limits, prices: Floats) -> float:
    loss = np.einsum("i,i,i", options.shares, options.costs, limits.weights[options.rows])
    step = max(_STEP_IN_COSTS * loss / limits.demand.sum(), prices.std() / 2)
    step *= min(_SMALL_CLUSTER * len(prices) / len(limits.demand), 1) ** 0.25
    return float(step or options.gaps.max() or 1.0)


@kernel
def _follow_gaps(options: Any, margins: Floats) -> None:
    """Set each cluster's margin by the widest gap that a row has crossed to leave or join it."""
    rows, clusters, _, shares, gaps = options
    margins *= _MARGIN_DECAY
    needed, best = np.zeros(len(margins)), 0
    for option in range(len(rows)):
        if option == 0 or rows[option] != rows[option - 1]:
            best = clusters[option]
        elif shares[option]:
            needed[best] = max(needed[best], gaps[option])
            needed[clusters[option]] = max(needed[clusters[option]], gaps[option])
    for cluster in range(len(margins)):
        wanted = _MARGIN_GROWTH * needed[cluster]
        margins[cluster] = wanted if margins[cluster] == np.inf else max(margins[cluster], wanted)


@kernel
def _read_labels(options: Any, weights: Floats, labels: Indices, own: Floats) -> float:
    """Set each row's label and cost by its largest share. Return the loss of all shares."""
    rows, clusters, costs, shares, _ = options
    loss = largest = 0.0
    for option in range(len(rows)):
        row = rows[option]
        if option == 0 or row != rows[option - 1] or shares[option] > largest:
            labels[row], own[row], largest = clusters[option], costs[option], shares[option]
        loss += weights[row] * shares[option] * costs[option]
    return loss
