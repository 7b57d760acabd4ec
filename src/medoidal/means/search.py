"""One start of k-means from beginning to end: sample, seed, breathe, and finish on all rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from medoidal.means.breathing import Breaths, breathe
from medoidal.means.lloyd import Clustering, Lloyd, Rules
from medoidal.means.rows import Rows
from medoidal.means.seeding import Seeding, directions, summary
from medoidal.runtime.arrays import Floats
from medoidal.runtime.checks import Seed, make_generator

_TYPICAL_ROUNDS = 12  # A start's distances, in rounds without bounds: a guess for the progress bar.


class Effort(NamedTuple):
    """How much of the data the search sees, and for how long."""

    rows_per_cluster: int
    least_rows: int
    breaths: Breaths


EFFORTS = {
    "fast": Effort(256, 4096, Breaths(most=2, patience=1, precision=1e-2)),
    "normal": Effort(256, 8192, Breaths(most=30, patience=6, precision=3e-4)),
    "thorough": Effort(2048, 65536, Breaths(most=200, patience=30, precision=3e-5)),
}


class Plan(NamedTuple):
    """Everything that decides a start, except for chance."""

    n_clusters: int
    seeding: Seeding | Floats
    rules: Rules
    effort: str = "normal"
    breathing: bool = False
    method: Callable[[Rows, Floats, Rules], Lloyd] = Lloyd
    n_starts: int = 1


def search(rows: Rows, plan: Plan, random_state: Seed) -> Clustering:
    """The best start's clustering of all rows."""
    rows.meter.expect(plan.n_starts * _TYPICAL_ROUNDS * rows.n_rows * plan.n_clusters)
    if not (callable(plan.seeding) or plan.breathing or plan.effort == "fast"):
        return plan.method(rows, directions(plan.seeding, plan.rules), plan.rules).finish()
    rng = make_generator(random_state)
    starts = (_start(rows, plan, rng) for _ in range(plan.n_starts))
    return min(starts, key=lambda start: start.error)


def _start(rows: Rows, plan: Plan, rng: np.random.Generator) -> Clustering:
    effort, rules = EFFORTS[plan.effort], plan.rules
    size = max(effort.rows_per_cluster * plan.n_clusters, effort.least_rows)
    sample = rows
    if plan.effort == "fast" and rows.n_rows > size:
        sample = rows.sample(size, rng)
    elif plan.breathing:
        sample = summary(rows, size, plan.n_clusters, rng)
    seeding = plan.seeding
    seeds = seeding(sample, plan.n_clusters, rules, rng) if callable(seeding) else seeding
    centres = directions(seeds, rules)
    if plan.breathing:
        best = breathe(sample.gathered(), centres, rules, effort.breaths, rng)
        centres = best.centres
        rules = rules._replace(tol=0, least_gain=rules.tol * best.error / 100)
    if plan.effort != "fast":
        return plan.method(rows, centres, rules).finish()
    trained = plan.method(sample, centres, rules).finish()
    labelled = Lloyd(rows, trained.centres, rules._replace(max_iter=0, algorithm="lloyd")).finish()
    return labelled._replace(n_iter=trained.n_iter)
