"""One start of k-means from beginning to end: sample, seed, breathe, and finish on all rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from medoidal._base.options import Effort
from medoidal._data.rows import MemoryRows, Rows
from medoidal._kmeans.breathing import Breather, BreathingLimits
from medoidal._kmeans.init import (
    SEEDINGS,
    Seeding,
    directions,
    greedy_seeds,
    plus_plus,
    resolve_seeding,
    robust_plus_plus,
    summary,
)
from medoidal._kmeans.lloyd import DEFAULT_TOL, Clustering, Lloyd, Rules, error_beyond, label_rows
from medoidal._kmeans.parts import affordable, gathered, held, sampled
from medoidal._kmeans.ward import cheapest_merge, merged
from medoidal._runtime.arrays import Floats
from medoidal._runtime.checks import check_choice, check_count
from medoidal._runtime.seeds import Seed, make_generator

_GROWTH = 4  # From the sample that is searched to the one that judges close races.
_EAGER_ROUNDS = 20  # Most runs converge fully within so many, and bounds make them cheap.
_SURPRISE = 1.05  # All rows fit this much worse than a sample that missed a far group.
_FAR = 4  # Times the square within which 99% of a sample lie. No normal group reaches so far.
_N_FINALISTS = 4  # Clusterings of the small sample that are tried again on the large one.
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


# A centre's sampling error adds about 1 / rows_per_cluster to the inertia, until the rounds on all
# rows undo it. Work is in products of two cells, of which a core does some 4e10 in a second.
EFFORTS: dict[Effort, SearchBudget] = {
    "fast": SearchBudget(192, 2048, patience=1, precision=1e-2, rounds=6, spare_work=0),
    "normal": SearchBudget(256, 8192, patience=18, precision=1e-4, rounds=10, spare_work=4e10),
    "thorough": SearchBudget(1024, 32768, patience=72, precision=2e-5, rounds=100, spare_work=4e11),
}
# A soft method moves the centres anyway, so its start need only have one in each group.
_FOR_A_START = SearchBudget(256, 8192, patience=3, precision=1e-3, rounds=4, spare_work=4e9)


@dataclass(frozen=True)
class Search:
    """Everything that decides a start, except for chance."""

    rows: Rows
    n_clusters: int
    seeding: Seeding | Floats
    rules: Rules
    effort: Effort = "normal"
    breathing: bool = False
    method: Callable[[Rows, Floats, Rules], Lloyd] = Lloyd

    def best_of(self, n_starts: int, random_state: Seed) -> Clustering:
        """The best start's clustering of all rows."""
        self.rows.meter.expect(n_starts * _TYPICAL_ROUNDS * self.rows.n_rows * self.n_clusters)
        if not (callable(self.seeding) or self.breathing or self.effort == "fast"):
            return self._converge(directions(self.seeding, self.rules))
        rng = make_generator(random_state)
        return min((self.start(rng) for _ in range(n_starts)), key=lambda start: start.error)

    def start(self, rng: np.random.Generator) -> Clustering:
        """One start's clustering of all rows."""
        if self.effort == "fast":
            return self._fast_start(rng)
        if self.breathing:
            return self._finish(self.rows, self.breathe(EFFORTS[self.effort], rng))
        return self._converge(self.seeds(self.rows, rng))

    def seeds(self, sample: Rows, rng: np.random.Generator) -> Floats:
        """Starting centres. Those of k-means++ come from the sample, and others from all rows."""
        seeding, rows = self.seeding, sample if self.seeding is plus_plus else self.rows
        if seeding is plus_plus and self.method is not Lloyd:
            seeding = robust_plus_plus
        centres = seeding(rows, self.n_clusters, self.rules, rng) if callable(seeding) else seeding
        return directions(centres, self.rules)

    def breathe(self, budget: SearchBudget, rng: np.random.Generator) -> Clustering:
        """The best clustering of a sample."""
        rows, k, size = self.rows, self.n_clusters, self._sample_size(budget)
        # A larger sample costs less than the pass over partitions that it saves.
        large = summary(rows, _GROWTH * size * (1 if rows.in_memory else 2), k, rng)
        small = summary(large, size, k, rng)
        spare_distances = budget.spare_work / large.head.distance_work()
        distances = max(budget.rounds * large.n_rows * k, spare_distances)
        limits = BreathingLimits(budget.patience, budget.precision, distances)
        breather = Breather(small, self.rules, limits, rng)
        breather.search([self.seeds(small, rng)])
        if small.n_rows < large.n_rows and len(finalists := breather.finalists(_N_FINALISTS)) > 1:
            # The small sample's noise may have decided a close race. Breaths here cost more.
            limits = limits._replace(patience=budget.patience // 6, distances=distances / 2)
            breather = Breather(large, self.rules, limits, rng)
            breather.search(finalists)
        if len(breather.best.labels) == rows.n_rows:
            breather.transfer(budget.patience // 3)
        return breather.best if rows.in_memory else self._finish(large, breather.best)

    def _converge(self, centres: Floats) -> Clustering:
        return self.method(self.rows, centres, self.rules).finish()

    def _sample_size(self, budget: SearchBudget) -> int:
        size = max(budget.rows_per_cluster * self.n_clusters, budget.least_rows)
        return size * _SPARSE_FACTOR if issparse(self.rows.head.values) else size

    def _finish(self, rows: Rows, best: Clustering) -> Clustering:
        """Aim at full convergence, but settle for less once that has taken many passes."""
        gain = self.rules.tol * best.error
        if rows.in_memory:  # Bounds make late rounds cheap, so they may gain far less.
            first_gain, last_gain = gain / 100 / 100, gain / 100
            n_first = min(self.rules.max_iter, _EAGER_ROUNDS)
        else:  # A first round that only undoes the sample's noise leaves nothing for a second.
            first_gain, last_gain, n_first = 0 if self.effort == "thorough" else 10 * gain, gain, 1
        run = self.method(rows, best.centres, self.rules._replace(tol=0, least_gain=first_gain))
        run.run(n_first)
        run.rules = run.rules._replace(least_gain=last_gain)
        return run.finish() if rows.in_memory else run.finish_unmoved()

    def _fast_start(self, rng: np.random.Generator) -> Clustering:
        rows = self.rows
        size = affordable(rows, self._sample_size(EFFORTS["fast"]), self.n_clusters)
        if rows.n_rows <= size:
            trained = self._train(gathered(rows), rng)
            return trained if rows.in_memory else self._labelled(trained)[0]
        sample = sampled(rows, size, rng)
        trained = self._train(sample, rng)
        limit = _FAR * float(np.quantile(trained.errors, 0.99))
        labelled, far_error = self._labelled(trained, limit)
        unseen = far_error - error_beyond(limit, trained.errors, sample.head.weights)
        if labelled.error > _SURPRISE * trained.error or _may_earn_a_centre(unseen, labelled):
            sample = sampled(rows, size, rng, trained.centres)
            starts = self._with_far_groups(sample, trained.centres, limit, rng)
            again, _ = self._labelled(self._train(sample, rng, starts))
            labelled = min(labelled, again, key=lambda each: each.error)
        # A cluster is empty if the sample had too few distinct rows.
        return labelled if labelled.mass.all() else self._converge(labelled.centres)

    def _with_far_groups(
        self, sample: MemoryRows, centres: Floats, limit: float, rng: np.random.Generator
    ) -> list[Floats]:
        """A start in which rows beyond the limit have won the centres that they deserve, if any."""
        part = sample.head
        part.measure_nearest(centres)
        far = np.flatnonzero(part.errors > limit)
        if not (self.breathing and len(far)):
            return []
        far_rows = held(part.values[far], part.weights[far] * part.errors[far], sample.meter)
        added = greedy_seeds(far_rows, min(len(far), len(centres)), rng)
        grown = Lloyd(sample, np.concatenate([centres, added]), self.rules).run(2)
        return [merged(grown.centres, grown.mass, len(centres))]

    def _train(
        self, sample: MemoryRows, rng: np.random.Generator, starts: Sequence[Floats] = ()
    ) -> Clustering:
        budget, rules, centres = EFFORTS["fast"], self.rules, self.seeds(sample, rng)
        if self.breathing:
            distances = budget.rounds * sample.n_rows * self.n_clusters
            limits = BreathingLimits(budget.patience, budget.precision, distances)
            breather = Breather(gathered(sample), rules, limits, rng)
            breather.search([*starts, centres])
            centres = breather.best.centres
            rules = rules._replace(tol=0, least_gain=rules.tol * breather.best.error)
        return self.method(sample, centres, rules).finish()

    def _labelled(self, trained: Clustering, limit: float = np.inf) -> tuple[Clustering, float]:
        labelled, far_error = label_rows(self.rows, trained.centres, limit)
        return labelled._replace(n_iter=trained.n_iter), far_error


def _may_earn_a_centre(error: float, clustering: Clustering) -> bool:
    """Once the other centres have moved, the loss of one costs as little as a third of a merge."""
    return error > 0 and 3 * error > cheapest_merge(clustering.centres, clustering.mass)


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
    search = Search(rows, n_clusters, seeding, Rules(tol=DEFAULT_TOL))
    rng = make_generator(random_state)
    for start in range(n_starts):
        rows.meter.expect((n_starts - start) * 3 * _TYPICAL_ROUNDS * rows.n_rows * n_clusters)
        if not from_kmeans:
            yield _distinct(rows, search.seeds(rows, rng))
        elif start == 0:
            yield _distinct(rows, search.breathe(_FOR_A_START, rng).centres)
        else:
            yield search.start(rng).centres


def _distinct(rows: Rows, centres: Floats) -> Floats:
    """Equal centres would never part, so repeats go where k-means reseeds them."""
    _, firsts = np.unique(centres, axis=0, return_index=True)
    if len(firsts) == len(centres):
        return centres
    reseeded = Lloyd(rows, centres, Rules(tol=1e-2)).finish().centres
    reseeded[firsts] = centres[firsts]
    return reseeded
