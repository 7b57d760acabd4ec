"""Breathing (after Fritzke, arXiv 2006.15666): moving centres to regions that need them more.

A breath splits some clusters that have a large error, lets the centres settle, merges as many
pairs as cheaply as it can, and lets them settle again. It is kept if the error has fallen.
"""

from typing import NamedTuple

import numpy as np

from medoidal.means.lloyd import Clustering, Lloyd, Rules
from medoidal.means.part import Part
from medoidal.means.rows import Rows, as_part
from medoidal.means.seeding import directions
from medoidal.runtime.arrays import Array, Floats, Indices
from medoidal.runtime.jit import kernel

_SPLIT = 0.05  # How far the two halves of a split start from their centre, towards a member.


class Breaths(NamedTuple):
    """How long to breathe."""

    most: int
    patience: int  # Fruitless breaths before the search ends.
    precision: float  # Centres have settled when a round gains this share of a cluster's error.


def breathe(
    rows: Rows, centres: Floats, rules: Rules, breaths: Breaths, rng: np.random.Generator
) -> Clustering:
    """The best clustering found from these centres, for rows in one part."""
    (part,) = rows.parts
    n_clusters = len(centres)

    def settling(start: Floats, error: float, looseness: float = 1.0) -> Lloyd:
        least_gain = looseness * breaths.precision * error / np.sqrt(n_clusters)
        return Lloyd(rows, directions(start, rules), rules._replace(tol=0, least_gain=least_gain))

    first = Lloyd(rows, centres, rules._replace(tol=0))
    first.run(2)
    first.rules = settling(centres, first.measure()).rules
    best, errors = first.finish(), part.errors
    depth = min(n_clusters, max(4, n_clusters // 8))
    failures = 0
    for _ in range(breaths.most):
        if failures == breaths.patience or best.error == 0 or n_clusters == 1:
            break
        grown = settling(_split(part, best, errors, depth, failures, rng), best.error, 10)
        grown.run(rules.max_iter)
        trial = settling(_merge(grown.centres, grown.mass, n_clusters), best.error).finish()
        if trial.error > best.error * (1 - breaths.precision):
            failures += 1
            depth = max(depth * 2 // 3, min(2, n_clusters))
        if trial.error < best.error:
            best, errors = trial, part.errors
    return best


def _split(
    part: Part,
    best: Clustering,
    errors: Floats,
    count: int,
    failures: int,
    rng: np.random.Generator,
) -> Floats:
    """More centres. After a failure, chance has a say in which clusters get them."""
    n_clusters = len(best.centres)
    loads, members = np.zeros(n_clusters), np.zeros(n_clusters, np.intp)
    _weigh_clusters(best.labels, part.weights, errors, rng.random(n_clusters), loads, members)
    scores = loads * rng.lognormal(0, 0.5 if failures else 0, n_clusters)
    chosen = np.argsort(-scores)[: min(count, np.count_nonzero(loads))]
    steps = _SPLIT * (part.points(members[chosen]) - best.centres[chosen])
    centres = np.concatenate([best.centres, best.centres[chosen] + steps])
    centres[chosen] -= steps
    return centres


def _merge(centres: Floats, mass: Floats, n_clusters: int) -> Floats:
    """Fewer centres. Those that are not merged keep their labels where they can."""
    gaps = as_part(centres, mass).squares(centres).astype(np.float64)
    merged, mass = centres.astype(np.float64), mass.copy()
    _merge_cheapest(merged, mass, gaps, len(centres) - n_clusters)
    kept = mass >= 0
    merged[:n_clusters][~kept[:n_clusters]] = merged[n_clusters:][kept[n_clusters:]]
    return merged[:n_clusters]


@kernel
def _weigh_clusters(
    labels: Array, weights: Floats, errors: Floats, draws: Floats, loads: Floats, members: Indices
) -> None:
    """Sum each cluster's error, and draw one member of each by its share of that."""
    for row in range(len(labels)):
        loads[labels[row]] += weights[row] * errors[row]
    for cluster in range(len(loads)):
        draws[cluster] *= loads[cluster]
    for row in range(len(labels)):
        if draws[labels[row]] >= 0:
            members[labels[row]] = row
            draws[labels[row]] -= weights[row] * errors[row]


@kernel
def _merge_cheapest(centres: Floats, mass: Floats, gaps: Floats, count: int) -> None:
    """Ward's method: merge the pair that adds the least error. A mass of -1 marks who has gone."""
    n_centres = len(mass)
    costs, partners = np.empty(n_centres), np.empty(n_centres, np.intp)
    kept = gone = -1
    for _ in range(count):
        cheapest = -1
        for one in range(n_centres):
            if mass[one] < 0:
                continue
            # A merged cluster is never a cheaper partner than the cheaper of its halves was.
            if kept < 0 or one == kept or partners[one] == kept or partners[one] == gone:
                costs[one] = np.inf
                for other in range(n_centres):
                    share = mass[other] / max(mass[one] + mass[other], 1e-300)
                    cost = mass[one] * share * gaps[one, other]
                    if cost < costs[one] and other != one and mass[other] >= 0:
                        costs[one], partners[one] = cost, other
            if cheapest < 0 or costs[one] < costs[cheapest]:
                cheapest = one
        kept, gone = min(cheapest, partners[cheapest]), max(cheapest, partners[cheapest])
        share = mass[gone] / max(mass[kept] + mass[gone], 1e-300)
        for feature in range(centres.shape[1]):
            centres[kept, feature] += share * (centres[gone, feature] - centres[kept, feature])
        inner = share * (1 - share) * gaps[kept, gone]
        for other in range(n_centres):
            gap = (1 - share) * gaps[kept, other] + share * gaps[gone, other] - inner
            gaps[kept, other] = gaps[other, kept] = gap
        mass[kept] += mass[gone]
        mass[gone] = -1
