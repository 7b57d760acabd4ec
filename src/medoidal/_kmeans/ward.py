"""Ward's method on weighted centres: merge the pairs that add the least error, in linear memory."""

from functools import partial

import numpy as np

from medoidal._kmeans.kernels.blocks import in_blocks
from medoidal._runtime import simd
from medoidal._runtime.arrays import Floats, Indices
from medoidal._runtime.jit import kernel
from medoidal._runtime.simd import WIDTH

_GONE = -1.0  # The mass of a centre that has been merged into another.


def merged(centres: Floats, mass: Floats, n_clusters: int) -> Floats:
    """Fewer centres. Those that are not merged keep their labels where they can."""
    columns, mass, costs, partners = _paired(centres, mass)
    _merge_cheapest(columns, mass, costs, partners, len(mass) - n_clusters)
    kept, left = mass != _GONE, columns.T
    left[:n_clusters][~kept[:n_clusters]] = left[n_clusters:][kept[n_clusters:]]
    return left[:n_clusters]


def cheapest_merge(centres: Floats, mass: Floats) -> float:
    """The error that doing without one centre would add, before the others have moved."""
    return float(_paired(centres, mass)[2].min())


def _paired(centres: Floats, mass: Floats) -> tuple[Floats, Floats, Floats, Indices]:
    columns = np.array(centres.T, np.float64, order="C")
    state = columns, mass.copy(), np.empty(len(mass)), np.empty(len(mass), np.intp)
    # Without tiles and in float64 a product costs four, and the division eight products.
    in_blocks(partial(_find_partners, *state), len(mass), 4 * len(mass) ** 2 * (len(columns) + 8))
    return state


@kernel
def _find_partners(
    columns: Floats, mass: Floats, costs: Floats, partners: Indices, start: int, stop: int
) -> None:
    """For each of these centres, the other with which it merges most cheaply, and at what cost."""
    n_features, n_centres = columns.shape
    for one in range(start, stop):
        cheapest, chosen = simd.filled(mass, np.inf), simd.filled(mass, 0)
        for first in range(0, n_centres, WIDTH):
            left, squares = n_centres - first, simd.filled(mass, 0)
            for feature in range(n_features):
                gap = simd.load(columns, feature * n_centres + first, left) - columns[feature, one]
                squares = squares + gap * gap
            masses, others = simd.load(mass, first, left), simd.numbered(mass) + float(first)
            cost = masses / simd.maximum(masses + mass[one], 1e-300) * mass[one] * squares
            cost = simd.if_less(masses, 0.0, np.inf, cost)
            cost = simd.if_less(abs(others - float(one)), 0.5, np.inf, cost)
            cost = simd.if_less(others, float(n_centres), cost, np.inf)
            chosen = simd.if_less(cost, cheapest, others, chosen)
            cheapest = simd.minimum(cost, cheapest)
        costs[one] = simd.least(cheapest)
        partners[one] = simd.least(simd.if_less(costs[one], cheapest, np.inf, chosen))


@kernel
def _merge_cheapest(
    columns: Floats, mass: Floats, costs: Floats, partners: Indices, count: int
) -> None:
    # A merged cluster is never a cheaper partner than the cheaper of its halves was. So an outdated
    # cost is a lower bound, and is renewed only when it is the least.
    outdated = np.zeros(len(mass), np.bool_)
    while count:
        one = 0
        for other in range(len(costs)):
            if costs[other] < costs[one]:
                one = other
        if outdated[one]:
            _find_partners(columns, mass, costs, partners, one, one + 1)
            outdated[one] = False
            continue
        kept, gone = min(one, partners[one]), max(one, partners[one])
        share = mass[gone] / max(mass[kept] + mass[gone], 1e-300)
        for feature in range(len(columns)):
            columns[feature, kept] += share * (columns[feature, gone] - columns[feature, kept])
        mass[kept], mass[gone], costs[gone] = mass[kept] + mass[gone], _GONE, np.inf
        for other in range(len(partners)):
            outdated[other] |= (partners[other] == kept) | (partners[other] == gone)
        outdated[kept] = True
        count -= 1
