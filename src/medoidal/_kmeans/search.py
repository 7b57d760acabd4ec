"""One start of k-means from beginning to end: sample, seed, breathe, and finish on all rows."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from medoidal._data.rows import MemoryRows, Rows
from medoidal._kmeans.breathing import Breather, BreathingLimits
from medoidal._kmeans.init import SEEDINGS, Seeding, directions, plus_plus, resolve_seeding, summary
from medoidal._kmeans.lloyd import Clustering, Lloyd, Rules, label_rows
from medoidal._kmeans.parts import affordable, gathered, sampled
from medoidal._runtime.arrays import Floats
from medoidal._runtime.checks import check_choice, check_count
from medoidal._runtime.seeds import Seed, make_generator

_GROWTH = 4  # From the sample that is searched to the one that judges close races.
_EAGER_ROUNDS = 20
_SURPRISE = 1.05  # All rows fit this much worse than a sample that missed a far group.
_SPARSE_FACTOR = 2  # A sparse row says less about a centre than a dense one.
_TYPICAL_ROUNDS = 12  # A start's distances, in rounds without bounds: a guess for the progress bar.


class SearchBudget(NamedTuple):
    """How much of the data the search sees, and for how long."""

    rows_per_cluster: int
    least_rows: int
    patience: int
    precision: float
    rounds: float  # Breathing may take the distances of so many rounds without bounds,
    spare_work: float  # or this work if that is more.


EFFORTS = {
    "fast": SearchBudget(192, 2048, patience=1, precision=1e-2, rounds=6, spare_work=0),
    "normal": SearchBudget(256, 8192, patience=18, precision=1e-4, rounds=10, spare_work=4e10),
    "thorough": SearchBudget(1024, 32768, patience=72, precision=2e-5, rounds=100, spare_work=4e11),
}
# A soft method moves the centres anyway, so its start need only have one in each group.
_FOR_A_START = SearchBudget(256, 8192, patience=3, precision=1e-3, rounds=4, spare_work=4e9)


class SearchSettings(NamedTuple):
    """Everything that decides a start, except for chance."""

    n_clusters: int
    seeding: Seeding | Floats
    rules: Rules
    effort: str = "normal"
    breathing: bool = False
    method: Callable[[Rows, Floats, Rules], Lloyd] = Lloyd
    n_starts: int = 1


def search(rows: Rows, settings: SearchSettings, random_state: Seed) -> Clustering:
    """The best start's clustering of all rows."""
    rows.meter.expect(settings.n_starts * _TYPICAL_ROUNDS * rows.n_rows * settings.n_clusters)
    if not (callable(settings.seeding) or settings.breathing or settings.effort == "fast"):
        return settings.method(
            rows, directions(settings.seeding, settings.rules), settings.rules
        ).finish()
    rng = make_generator(random_state)
    starts = (_start(rows, settings, rng) for _ in range(settings.n_starts))
    return min(starts, key=lambda start: start.error)


def starting_centres(
    rows: Rows, n_clusters: int, init: Any, n_init: int, random_state: Seed
) -> Iterator[Floats]:
    """Starts for a soft method. Of those from "k-means" only the first breathes, so they differ."""
    check_count("n_init", n_init)
    if isinstance(init, str):
        check_choice("init", init, ("k-means", *SEEDINGS))
    from_kmeans = isinstance(init, str) and init == "k-means"
    seeding, n_starts = resolve_seeding(
        "k-means++" if from_kmeans else init, n_init, n_clusters, rows.head.n_features
    )
    rng = make_generator(random_state)
    for start in range(n_starts):
        rows.meter.expect((n_starts - start) * 3 * _TYPICAL_ROUNDS * rows.n_rows * n_clusters)
        settings = SearchSettings(n_clusters, seeding, Rules(tol=1e-4))
        if not from_kmeans:
            yield _distinct(rows, _seeds(rows, settings, rng))
        elif start == 0:
            yield _distinct(rows, _breathe(rows, settings, _FOR_A_START, rng).centres)
        else:
            yield _start(rows, settings, rng).centres


def _distinct(rows: Rows, centres: Floats) -> Floats:
    """Equal centres would never part, so repeats go where k-means reseeds them."""
    _, firsts = np.unique(centres, axis=0, return_index=True)
    if len(firsts) == len(centres):
        return centres
    reseeded = Lloyd(rows, centres, Rules(tol=1e-2)).finish().centres
    reseeded[firsts] = centres[firsts]
    return reseeded


def _start(rows: Rows, settings: SearchSettings, rng: np.random.Generator) -> Clustering:
    budget = EFFORTS[settings.effort]
    if settings.effort == "fast":
        size = affordable(rows, _sample_size(rows, settings, budget), settings.n_clusters)
        return _fast_start(rows, size, settings, rng)
    if settings.breathing:
        return _finish(rows, _breathe(rows, settings, budget, rng), settings)
    return settings.method(rows, _seeds(rows, settings, rng), settings.rules).finish()


def _sample_size(rows: Rows, settings: SearchSettings, budget: SearchBudget) -> int:
    size = max(budget.rows_per_cluster * settings.n_clusters, budget.least_rows)
    return size * _SPARSE_FACTOR if issparse(rows.head.values) else size


def _breathe(
    rows: Rows, settings: SearchSettings, budget: SearchBudget, rng: np.random.Generator
) -> Clustering:
    """The best clustering of a sample."""
    size, rules = _sample_size(rows, settings, budget), settings.rules
    # A larger sample costs less than the pass over partitions that it saves.
    large = summary(rows, _GROWTH * size * (1 if rows.in_memory else 2), settings.n_clusters, rng)
    small = summary(large, size, settings.n_clusters, rng)
    distances = max(
        budget.rounds * large.n_rows * settings.n_clusters,
        budget.spare_work / large.head.distance_work(),
    )
    limits = BreathingLimits(budget.patience, budget.precision, distances)
    breather = Breather(small, rules, limits, rng)
    breather.search([_seeds(small if settings.seeding is plus_plus else rows, settings, rng)])
    if small.n_rows < large.n_rows and len(finalists := breather.finalists(4)) > 1:
        # The small sample's noise may have decided a close race.
        limits = limits._replace(patience=budget.patience // 6, distances=distances / 2)
        breather = Breather(large, rules, limits, rng)
        breather.search(finalists)
    if len(breather.best.labels) == rows.n_rows:
        breather.transfer(budget.patience // 3)
    if rows.in_memory:
        return breather.best
    return _finish(large, breather.best, settings)


def _finish(rows: Rows, best: Clustering, settings: SearchSettings) -> Clustering:
    """Aim at full convergence, but settle for less once that has taken many passes."""
    if not rows.in_memory:  # With no bounds, the last rounds cost as much as the first.
        rules = settings.rules._replace(tol=0, least_gain=settings.rules.tol * best.error)
        # A first round that only undoes the sample's noise leaves nothing for a second.
        noise = 0 if settings.effort == "thorough" else 10 * rules.least_gain
        run = settings.method(rows, best.centres, rules._replace(least_gain=noise)).run(1)
        run.rules = rules
        return run.finish_unmoved()
    least_gain = settings.rules.tol * best.error / 100
    run = settings.method(
        rows, best.centres, settings.rules._replace(tol=0, least_gain=least_gain / 100)
    )
    run.run(min(settings.rules.max_iter, _EAGER_ROUNDS))
    run.rules = run.rules._replace(least_gain=least_gain)
    return run.finish()


def _fast_start(
    rows: Rows, size: int, settings: SearchSettings, rng: np.random.Generator
) -> Clustering:
    if rows.n_rows <= size:
        trained = _train(rows, gathered(rows), settings, rng)
        return trained if rows.in_memory else _labelled(rows, trained)
    trained = _train(rows, sampled(rows, size, rng), settings, rng)
    labelled = _labelled(rows, trained)
    if labelled.error > _SURPRISE * trained.error:
        again = _labelled(
            rows, _train(rows, sampled(rows, size, rng, trained.centres), settings, rng)
        )
        labelled = min(labelled, again, key=lambda each: each.error)
    if not labelled.mass.all():  # The sample had too few distinct rows.
        return settings.method(rows, labelled.centres, settings.rules).finish()
    return labelled


def _train(
    rows: Rows, sample: MemoryRows, settings: SearchSettings, rng: np.random.Generator
) -> Clustering:
    budget, rules = EFFORTS["fast"], settings.rules
    centres = _seeds(sample if settings.seeding is plus_plus else rows, settings, rng)
    if settings.breathing:
        distances = budget.rounds * sample.n_rows * settings.n_clusters
        limits = BreathingLimits(budget.patience, budget.precision, distances)
        breather = Breather(gathered(sample), rules, limits, rng)
        breather.search([centres])
        centres = breather.best.centres
        rules = rules._replace(tol=0, least_gain=rules.tol * breather.best.error)
    return settings.method(sample, centres, rules).finish()


def _labelled(rows: Rows, trained: Clustering) -> Clustering:
    return label_rows(rows, trained.centres)._replace(n_iter=trained.n_iter)


def _seeds(rows: Rows, settings: SearchSettings, rng: np.random.Generator) -> Floats:
    seeding, rules = settings.seeding, settings.rules
    return directions(
        seeding(rows, settings.n_clusters, rules, rng) if callable(seeding) else seeding, rules
    )
