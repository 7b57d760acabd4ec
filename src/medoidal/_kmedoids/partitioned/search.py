"""The default search on partitions."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from medoidal._data.batch import Batch
from medoidal._distances.base import Items
from medoidal._distances.blocks import Groups
from medoidal._distances.space import Space
from medoidal._kmedoids.partitioned.space import PartitionedSpace, PassResult, assign_to, draw_share
from medoidal._kmedoids.problem import Problem
from medoidal._kmedoids.sampling import N_PIVOTS, Population, Sample
from medoidal._kmedoids.search.halving import References, central_members, shortlist
from medoidal._kmedoids.search.plan import Stage, plan_stages
from medoidal._kmedoids.search.refine import TrialSolution
from medoidal._kmedoids.search.stages import follow_one_way_costs, refine_best, search
from medoidal._runtime.arrays import Indices
from medoidal._runtime.seeds import seed_from

_N_REFERENCES = 200  # Per cluster. They travel to every worker.
_FIRST_REFERENCES = 64  # Candidates are all central, so it takes more than usual to rank them.
_LEAST_SAMPLE = 5000  # Searching so many costs less than one pass over partitions.
_ALL_ROWS = 2**62  # More than any sample, to plan with.


def first_sample(
    whole: PartitionedSpace, n_clusters: int, effort: str, named: Indices, rng: np.random.Generator
) -> Batch:
    """As many rows as the search's largest stage takes, short of those on all rows."""
    sizes = [stage.rows for stage in plan_stages(_ALL_ROWS, n_clusters, effort)]
    size = max(_LEAST_SAMPLE, *(size for size in sizes if size < _ALL_ROWS))
    whole.rows.meter.expect(len(whole) * (N_PIVOTS + 2 * n_clusters))
    return whole.sample(whole.affordable(size, n_clusters), rng, named)


def search_partitions(
    problem: Problem, sample: Batch, whole: PartitionedSpace
) -> tuple[Batch, int]:
    """The search on the sample, then a pass for each of its stages that takes all rows."""
    k = problem.n_clusters
    start = None if isinstance(problem.init, str) else sample.take(problem.init)
    medoids, n_iter, _ = search(problem)
    if n_iter == 0:
        return sample.take(medoids), 0
    stages = [
        stage for stage in plan_stages(_ALL_ROWS, k, problem.effort) if stage.rows == _ALL_ROWS
    ]
    whole.rows.meter.expect((len(stages) + 1) * len(whole) * k)
    for stage in stages:
        problem, sample, medoids = _offer_all_rows(problem, sample, medoids, stage, whole)
    found = sample.take(medoids)
    return found if start is None else min(start, found, key=whole.loss), n_iter


def _offer_all_rows(
    problem: Problem, sample: Batch, medoids: Indices, stage: Stage, whole: PartitionedSpace
) -> tuple[Problem, Batch, Indices]:
    """Collect candidates and a fresh sample, and swap. They are the next problem's rows."""
    k, current = len(medoids), sample.take(medoids)
    ranking = _Ranking.of(problem, medoids, stage.candidates.central)
    collect = partial(
        ranking.collect, whole.affordable(stage.n_evaluated, k), seed_from(problem.rng)
    )
    candidates, evaluated, *_ = whole.visit(collect, ranking.select)

    rows = evaluated.including(current, candidates)
    medoids = rows.positions_of(current.numbers)
    weights, fixed = rows.weights / rows.weights.max(), medoids[: len(problem.fixed)]
    problem = replace(problem, space=whole.space_of(rows), weights=weights, fixed=fixed)
    population = Population(problem.space, weights, np.arange(rows.size))
    last = Stage(rows.size, rows.size, min(stage.reach, k), stage.candidates._replace(central=1))
    (best,) = refine_best(
        problem, population, [TrialSolution(medoids, rows.positions_of(candidates.numbers))], last
    )
    return problem, rows, follow_one_way_costs(problem, best.medoids)


class _Ranking(NamedTuple):
    """What a partition needs to find its most central rows: the medoids, and references."""

    medoids: Items
    items: Items
    references: References  # They number `items`.
    keep: int

    @classmethod
    def of(cls, problem: Problem, medoids: Indices, keep: int) -> "_Ranking":
        space, k = problem.space, len(medoids)
        all_rows = Sample(np.arange(len(space)), problem.weights)
        shuffled = References.shuffled(all_rows, space.assign(medoids).labels, k, problem.rng)
        (rows, starts), weights = shuffled.head(_N_REFERENCES)
        references = References(Groups(np.arange(len(rows)), starts), weights)
        kept = partial(space.metric.keep, space.items)
        return cls(kept(medoids), kept(rows), references, keep)

    def collect(self, n_evaluated: int, seed: int, space: Space, batch: Batch) -> PassResult:
        own = assign_to(self.medoids, space)
        from_references = replace(space, items=self.items)
        # Under one-way costs, a row far from its medoid may still be the cheapest to reach.
        to_medoid = own.distances if space.metric.symmetric else None
        central = central_members(
            from_references, own.labels, self.references, self.keep, to_medoid
        )
        order = Groups.by_label(own.labels, len(self.medoids)).members
        population = Population(space, batch.weights, order)
        evaluated = draw_share(batch, n_evaluated, population, own, batch.generator(seed))
        return PassResult(batch.take(central), evaluated)

    def select(self, space: Space) -> Indices:
        clusters = Groups.by_label(assign_to(self.medoids, space).labels, len(self.medoids))
        from_references = replace(space, items=self.items)
        return shortlist(
            from_references, clusters, self.references, self.keep, _FIRST_REFERENCES
        ).members
