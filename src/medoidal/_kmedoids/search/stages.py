"""The default search: PAM's swaps, with every row a candidate, from a few distances per row.

A few starts are solved on small samples. Then each stage takes a larger sample, drops the worst
contenders, and refines the rest, offering each the medoids of the others.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from medoidal._distances.kernels.nearest import Nearest
from medoidal._kmedoids.classic.fasterpam import fasterpam
from medoidal._kmedoids.init import starting_medoids
from medoidal._kmedoids.problem import Problem, Solution
from medoidal._kmedoids.repeats import on_distinct_rows
from medoidal._kmedoids.sampling import N_PIVOTS, Population, survey, top_up
from medoidal._kmedoids.search.outsiders import (
    direction_matters,
    swap_in_cheap_columns,
    with_heavy_rows,
)
from medoidal._kmedoids.search.plan import Stage, plan_stages, start_size
from medoidal._kmedoids.search.refine import Contender, refine, seat_jury
from medoidal._kmedoids.search.tracking import Tracker
from medoidal._kmedoids.swap.swapper import Swapper
from medoidal._runtime.arrays import Floats, Indices

_MATRIX_ROWS = {"fast": 500, "normal": 2000, "thorough": 2000}  # The full matrix, up to here.
_MATRIX_ROWS_AT_LARGE_K = 5000
_MAX_START_SIZE = 1250
_ONE_WAY_ROUNDS = 4  # Later ones seldom gain a thousandth.


class _Arena(NamedTuple):
    """The rows that a stage works on: all, or a sample that starts with the rows in play."""

    population: Population
    importance: Floats
    rows: Indices
    sorted_start: Indices

    def numbers_of(self, rows: Indices) -> Indices:
        """The arena's own numbers for rows that are in play."""
        return np.searchsorted(self.sorted_start, rows)


def search(problem: Problem) -> Solution:
    """Run the default method."""
    return on_distinct_rows(_search, problem)


def _search(problem: Problem) -> Solution:
    if _is_small(problem):
        return fasterpam(problem, polish=True)
    found, n_iter = _run_stages(problem)
    if n_iter:
        found = follow_one_way_costs(problem, with_heavy_rows(problem, found))
    return Solution(found, n_iter)


def follow_one_way_costs(problem: Problem, medoids: Indices) -> Indices:
    """Where direction matters, swap in rows that are cheap to reach and recentre the others."""
    if not direction_matters(problem, medoids):
        return medoids
    loss = problem.loss_of(medoids)
    for _ in range(_ONE_WAY_ROUNDS):
        swapped = swap_in_cheap_columns(problem, medoids)
        if problem.loss_of(swapped) >= loss:
            break
        medoids = _run_stages(replace(problem, init=swapped, max_iter=1)).medoids
        loss = problem.loss_of(medoids)
    return medoids


def _run_stages(problem: Problem) -> Solution:
    n, k, meter = len(problem.space), problem.n_clusters, problem.space.meter
    stages = plan_stages(n, k, problem.effort)
    meter.expect(n * (N_PIVOTS + k) + sum(stage.n_distances(k) for stage in stages))
    everyone, importance = _surveyed(problem)
    contenders = [] if isinstance(problem.init, str) else [Contender(problem.init, problem.fixed)]
    max_iter = len(stages) if problem.max_iter is None else problem.max_iter
    stages = stages[-max_iter:] if max_iter else stages[:1]
    on_everyone = [stage for stage in stages if stage.rows == n]
    tracker = Tracker(problem.space, max((stage.n_listed for stage in on_everyone), default=1))
    for stage in stages:
        known = np.unique(np.concatenate([problem.fixed, *map(np.concatenate, contenders)]))
        arena = _arena(everyone, importance, stage.rows, known, problem)
        contenders = [Contender(*map(arena.numbers_of, each)) for each in contenders]
        contenders = contenders or [_start(problem, arena) for _ in range(stage.contenders)]
        if max_iter:
            contenders = race(
                problem, arena.population, contenders, stage, tracker if stage.rows == n else None
            )
        contenders = [Contender(*(arena.rows[part] for part in each)) for each in contenders]
    found = contenders[0].medoids
    if max_iter and not isinstance(problem.init, str):  # Samples can mislead a very good start.
        found = min(problem.init, found, key=problem.loss_of)
    return Solution(found, min(max_iter, len(stages)))


def _is_small(problem: Problem) -> bool:
    """Whether the full matrix is cheap, or no dearer than the search."""
    at_large_k = min(6 * problem.n_clusters, _MATRIX_ROWS_AT_LARGE_K)
    return len(problem.space) <= max(_MATRIX_ROWS[problem.effort], at_large_k)


def _surveyed(problem: Problem) -> tuple[Population, Floats]:
    everyone, to_pivots = survey(problem.space, problem.weights, problem.rng)
    return everyone, everyone.importance(to_pivots)


def _arena(
    everyone: Population, importance: Floats, n_rows: int, known: Indices, problem: Problem
) -> _Arena:
    if n_rows < len(everyone):
        sample = everyone.sample(importance, n_rows, problem.rng, known)
        return _Arena(everyone.restricted(sample), np.ones(len(sample.rows)), sample.rows, known)
    rows = np.arange(len(everyone))
    return _Arena(everyone, importance, rows, rows)


def _start(problem: Problem, arena: _Arena) -> Contender:
    """The user's kind of start; or FasterPAM's medoids for a small sample, if k allows that."""
    k, rng, population = problem.n_clusters, problem.rng, arena.population
    fixed = arena.numbers_of(problem.fixed)
    local = replace(problem, space=population.space, weights=population.weights, fixed=fixed)
    size = start_size(len(problem.space), k)
    # Candidates and judges are drawn apart: a row's zero distance to itself would flatter it.
    candidates = population.sample(arena.importance, size, rng, fixed).rows
    if problem.init != "auto" or len(candidates) < k:
        return Contender(starting_medoids(local, "random"), fixed)
    chosen = top_up(np.arange(len(fixed)), k, len(candidates), rng)
    if size > _MAX_START_SIZE:
        return Contender(candidates[chosen], fixed)

    judges = population.sample(arena.importance, size, rng)
    costs = population.space.matrix(judges.rows, candidates)
    swapper = Swapper.on_matrix(costs, judges.weights, chosen, len(fixed), problem.space.meter)
    swapper.swap_eagerly()
    spares = np.argsort(swapper.prospects, kind="stable")[: 3 * k]
    return Contender(candidates[swapper.medoids], candidates[spares])


def race(
    problem: Problem,
    population: Population,
    contenders: list[Contender],
    stage: Stage,
    tracker: Tracker | None = None,
) -> list[Contender]:
    """Refine the best contenders, offering each the medoids of all."""
    n_judges = stage.judges if stage.judges < stage.rows else len(population)
    count = stage.reach if n_judges >= len(population) else 1
    nearest = [(tracker or population.space).nearest(each.medoids, count) for each in contenders]
    losses = [np.sum(population.weights * each.first.distances) for each in nearest]
    all_medoids = [contender.medoids for contender in contenders]

    def improve(contender: Contender, near: Nearest) -> Contender:
        jury = seat_jury(population, contender.medoids, near, n_judges, stage.reach, problem.rng)
        offered = Contender(contender.medoids, np.concatenate([contender.spares, *all_medoids]))
        return refine(
            population, offered, near.first, jury, len(problem.fixed), stage.pool, problem.rng
        )

    best = np.argsort(losses, kind="stable")[: stage.contenders]
    return [improve(contenders[i], nearest[i]) for i in best]
