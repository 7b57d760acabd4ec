"""The default search: PAM's swaps, with every row a candidate, from a few distances per row.

A few starts are solved on small samples. Then each stage takes a larger sample, drops the worst
solutions, and refines the rest, offering each the medoids of the others.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from medoidal._distances.kernels.nearest import Nearest
from medoidal._distances.queries import CLOSE, EXACT
from medoidal._kmedoids.classic.fasterpam import fasterpam
from medoidal._kmedoids.init import starting_medoids
from medoidal._kmedoids.problem import Problem, Solution
from medoidal._kmedoids.repeats import on_distinct_rows
from medoidal._kmedoids.sampling import N_PIVOTS, Population, order_by_pivots, top_up
from medoidal._kmedoids.search.guesses import Guesses, guesses_pay
from medoidal._kmedoids.search.outsiders import (
    direction_matters,
    swap_in_cheap_columns,
    with_heavy_rows,
)
from medoidal._kmedoids.search.plan import (
    LARGEST_SOLVED_START,
    MANY_CLUSTERS,
    Stage,
    plan_stages,
    start_size,
)
from medoidal._kmedoids.search.refine import TrialSolution, draw_evaluation_sample, refine
from medoidal._kmedoids.search.regions import refine_by_regions
from medoidal._kmedoids.search.tracking import Tracker
from medoidal._kmedoids.swap.swapper import Swapper
from medoidal._runtime.arrays import Floats, Indices

# Up to here the full matrix takes milliseconds, and gives a true local optimum.
_MATRIX_ROWS = {"fast": 500, "normal": 2000, "thorough": 2000}
# The search measures each row against about six times k others, so a matrix that is no wider is
# no dearer, while it stays within 100 MB.
_MATRIX_ROWS_PER_CLUSTER, _MATRIX_ROWS_AT_LARGE_K = 6, 5000
_RUNNERS_UP_PER_CLUSTER = 3  # From a start, to begin the first round's candidates.
_PRUNED_DISTANCES = (
    50  # About what a row's nearest medoids cost from a guess, for the progress bar.
)
_ONE_WAY_ROUNDS = 4  # Later ones seldom gain a thousandth.


class _StageSample(NamedTuple):
    """The rows that a stage works on: all, or a sample that starts with the solutions' rows."""

    population: Population
    importance: Floats
    rows: Indices
    sorted_start: Indices

    def numbers_of(self, rows: Indices) -> Indices:
        """The sample's own numbers for rows of the solutions."""
        return np.searchsorted(self.sorted_start, rows)


def search(problem: Problem) -> Solution:
    """Run the default method."""
    return on_distinct_rows(_search, problem)


def _search(problem: Problem) -> Solution:
    problem = replace(problem, space=problem.space.rounded())
    if _is_small(problem):
        return fasterpam(problem, polish=True)
    found, n_iter, guess = _run_stages(problem)
    if n_iter:
        found = follow_one_way_costs(problem, with_heavy_rows(problem, found))
    return Solution(found, n_iter, guess)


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
    guesses = (
        Guesses(problem.space) if k > MANY_CLUSTERS and guesses_pay(problem.space, k) else None
    )
    stages = plan_stages(n, k, problem.effort, pruned=guesses is not None)
    per_row = _PRUNED_DISTANCES if guesses else k
    meter.expect(n * (N_PIVOTS + per_row) + sum(stage.n_distances(per_row) for stage in stages))
    all_rows, importance = _ordered_by_pivots(problem)
    solutions = (
        [] if isinstance(problem.init, str) else [TrialSolution(problem.init, problem.fixed)]
    )
    max_iter = len(stages) if problem.max_iter is None else problem.max_iter
    stages = stages[-max_iter:] if max_iter else stages[:1]
    if guesses and not solutions and problem.init == "auto" and stages[0].n_solutions == 1:
        start = guesses.spread_start(all_rows, importance, problem.fixed, k, problem.rng)
        solutions = [TrialSolution(start, problem.fixed)]
    on_all_rows = [stage for stage in stages if stage.rows == n]
    tracker = Tracker(problem.space, max((stage.n_listed for stage in on_all_rows), default=1))
    for stage in stages:
        known = np.unique(np.concatenate([problem.fixed, *map(np.concatenate, solutions)]))
        sample = _stage_sample(all_rows, importance, stage.rows, known, problem)
        solutions = [TrialSolution(*map(sample.numbers_of, each)) for each in solutions]
        solutions = solutions or [_start(problem, sample) for _ in range(stage.n_solutions)]
        find = tracker.nearest if stage.rows == n else None
        if guesses:
            find = partial(guesses.nearest, sample.population.space, sample.rows)
        if max_iter:
            solutions = refine_best(
                problem, sample.population, solutions, stage, find, bool(guesses)
            )
        solutions = [TrialSolution(*(sample.rows[part] for part in each)) for each in solutions]
    found = solutions[0].medoids
    if max_iter and not isinstance(problem.init, str):  # Samples can mislead a very good start.
        found = min(problem.init, found, key=problem.loss_of)
    guess = found[guesses.labels(found)] if guesses else None
    return Solution(found, min(max_iter, len(stages)), guess)


def _is_small(problem: Problem) -> bool:
    """Whether the full matrix is cheap, or no dearer than the search."""
    at_large_k = min(_MATRIX_ROWS_PER_CLUSTER * problem.n_clusters, _MATRIX_ROWS_AT_LARGE_K)
    return len(problem.space) <= max(_MATRIX_ROWS[problem.effort], at_large_k)


def _ordered_by_pivots(problem: Problem) -> tuple[Population, Floats]:
    all_rows, to_pivots = order_by_pivots(problem.space, problem.weights, problem.rng)
    return all_rows, all_rows.importance(to_pivots)


def _stage_sample(
    all_rows: Population, importance: Floats, n_rows: int, known: Indices, problem: Problem
) -> _StageSample:
    if n_rows < len(all_rows):
        drawn = all_rows.sample(importance, n_rows, problem.rng, known)
        return _StageSample(all_rows.restricted(drawn), np.ones(len(drawn.rows)), drawn.rows, known)
    rows = np.arange(len(all_rows))
    return _StageSample(all_rows, importance, rows, rows)


def _start(problem: Problem, sample: _StageSample) -> TrialSolution:
    """The user's kind of start; or FasterPAM's medoids for a small sample, if k allows that."""
    k, rng, population = problem.n_clusters, problem.rng, sample.population
    fixed = sample.numbers_of(problem.fixed)
    local = replace(problem, space=population.space, weights=population.weights, fixed=fixed)
    size = start_size(len(problem.space), k)
    # Rows are drawn apart from the candidates: a row's zero distance to itself would flatter it.
    candidates = population.sample(sample.importance, size, rng, fixed).rows
    if problem.init != "auto" or len(candidates) < k:
        return TrialSolution(starting_medoids(local, "random"), fixed)
    chosen = top_up(np.arange(len(fixed)), k, len(candidates), rng)
    if size > LARGEST_SOLVED_START:
        return TrialSolution(candidates[chosen], fixed)

    evaluated = population.sample(sample.importance, size, rng)
    costs = population.space.matrix(evaluated.rows, candidates)
    swapper = Swapper.on_matrix(costs, evaluated.weights, chosen, len(fixed), problem.space.meter)
    swapper.swap_eagerly()
    runners_up = np.argsort(swapper.swap_changes, kind="stable")[: _RUNNERS_UP_PER_CLUSTER * k]
    return TrialSolution(candidates[swapper.medoids], candidates[runners_up])


def refine_best(
    problem: Problem,
    population: Population,
    solutions: list[TrialSolution],
    stage: Stage,
    find_nearest: Callable[[Indices, int], Nearest] | None = None,
    pruned: bool = False,
) -> list[TrialSolution]:
    """Refine the best solutions, offering each the medoids of all.

    Where the search is `pruned`, clusters have few neighbours, and can be refined by regions.
    """
    n_evaluated = stage.n_evaluated if stage.n_evaluated < stage.rows else len(population)
    count = stage.reach if n_evaluated >= len(population) else 1
    nearest = [
        (find_nearest or population.space.nearest)(each.medoids, count) for each in solutions
    ]
    losses = [np.sum(population.weights * each.first.distances) for each in nearest]
    all_medoids = [solution.medoids for solution in solutions]
    accuracy, take_round = (CLOSE, refine_by_regions) if pruned else (EXACT, refine)

    def improve(solution: TrialSolution, near: Nearest) -> TrialSolution:
        evaluation = draw_evaluation_sample(
            population, solution.medoids, near, n_evaluated, stage.reach, problem.rng, accuracy
        )
        offered = TrialSolution(
            solution.medoids, np.concatenate([solution.runners_up, *all_medoids])
        )
        return take_round(
            population,
            offered,
            near.first,
            evaluation,
            len(problem.fixed),
            stage.candidates,
            problem.rng,
        )

    best = np.argsort(losses, kind="stable")[: stage.n_solutions]
    return [improve(solutions[i], nearest[i]) for i in best]
