"""How much the default search does: the stages for each size of problem and each effort.

All plans follow one pattern. Early stages decide which regions get a medoid: they take few rows,
and many far candidates. Late stages decide which row of a region is its medoid: they take many
rows, and mostly central candidates. Sizes are in rows per cluster, since the noise in a swap's
gain depends on the rows of the clusters that it touches. Within that pattern, the figures come from
trials on the benchmarks' data, checked on other data besides.
"""

from math import isqrt
from typing import NamedTuple

from medoidal._kmedoids.search.refine import CandidateCounts

# With few medoids the loss hangs on which local optimum they reach, so several starts compete.
# With more, luck averages out, and the distances are better spent on one.
_FEW_CLUSTERS = 30
_MEDOIDS_IN_ALL_STARTS, _MOST_STARTS = 80, 7  # More would break 250 distances per row at k = 10.
_WELL_SCORED_CLUSTERS = 128  # Beyond this, scoring members on more rows costs too much time.
MANY_CLUSTERS = 250  # Beyond this a start is too large to solve on a matrix, and is random.
_START_ROWS_PER_CLUSTER = 5  # The fewest among which a cluster has a central one.
_START_ROWS = 350  # For small k. The matrix of this many stays in the processor's cache.
LARGEST_SOLVED_START = _START_ROWS_PER_CLUSTER * MANY_CLUSTERS

_MAX_COSTS = 5 * 10**7  # The distances that a round holds at once: 200 MB in float32.
_LEAST_EVALUATED_PER_CLUSTER = 8  # With fewer, swaps fit the sample and not the data.
_SHORTLIST_DISTANCES = 8  # What finding the central members costs for each row.
_LEAST_SAVING = 1.3  # A sample that is not this much smaller adds noise and saves little.


class Stage(NamedTuple):
    """On a sample of `rows` rows, each of the best `n_solutions` gets one round of swaps."""

    rows: int
    n_evaluated: int  # How many of those rows measure the loss.
    reach: int  # A row is measured against the candidates of this many of its nearest clusters.
    candidates: CandidateCounts
    n_solutions: int = 1

    @property
    def costs_per_row(self) -> int:
        """About how many candidates each evaluated row is measured against."""
        return self.reach * self.candidates.pool_size

    @property
    def n_listed(self) -> int:
        """How many of its nearest medoids each row needs to know."""
        return self.reach if self.n_evaluated >= self.rows else 1

    def n_distances(self, per_row: int) -> int:
        """Roughly what the stage costs, if finding a row's nearest medoids costs this much."""
        assigning = self.rows * (per_row + _SHORTLIST_DISTANCES)
        return self.n_solutions * (assigning + self.n_evaluated * self.costs_per_row)


def start_size(n: int, k: int) -> int:
    """The side of the matrix that each start is solved on. It costs up to 3 distances per row."""
    return max(min(isqrt(3 * n), _START_ROWS), _START_ROWS_PER_CLUSTER * k)


def is_most(size: int, n: int) -> bool:
    """Whether all rows had better be taken than a sample of this size."""
    return _LEAST_SAVING * size > n


def plan_stages(n: int, k: int, effort: str, pruned: bool = False) -> list[Stage]:
    """Stages on growing samples. The last one offers every row as a candidate.

    `pruned` says that finding a row's nearest medoids costs few distances, whatever k is.
    """
    normal = _pruned if pruned else _several_starts if k <= _FEW_CLUSTERS else _one_start
    stages = []
    for stage in {"fast": _fast, "normal": normal, "thorough": _thorough}[effort](n, k):
        rows = n if is_most(stage.rows, n) else stage.rows
        wanted = rows if is_most(stage.n_evaluated, rows) else stage.n_evaluated
        most = max(_MAX_COSTS // stage.costs_per_row, _LEAST_EVALUATED_PER_CLUSTER * k)
        reach = min(stage.reach, k)
        stages.append(stage._replace(rows=rows, n_evaluated=min(wanted, most), reach=reach))
    return stages


def _size(n: int, k: int, per_cluster: int, shares: int) -> int:
    """So many rows per cluster or, if that is more, so many small shares of all rows.

    A small k would leave most of the budget unspent. A share grows with n, which keeps the cost
    per row level, up to the size at which more rows stop lowering the loss.
    """
    return max(per_cluster * k, shares * min(n // 18, 1500))


def _warm_up(k: int) -> list[Stage]:
    """Cheap rounds for a large k, whose start has seen few rows per cluster, or is random."""
    spreading = CandidateCounts(central=3, cells=2, far=6, runners_up=1)
    return [Stage(20 * k, 20 * k, 4, spreading)] * ((k > _FEW_CLUSTERS) + (k > MANY_CLUSTERS))


def _fast(n: int, k: int) -> list[Stage]:
    """One round to choose the regions, and one to centre the medoids."""
    rows = _size(n, k, 40, 2)
    return [
        *_warm_up(k),
        Stage(rows, rows, 3, CandidateCounts(central=3, cells=1, far=3, runners_up=1)),
        Stage(n, _size(n, k, 100, 4), 3, CandidateCounts(central=4, far=1)),
    ]


def _several_starts(n: int, k: int) -> list[Stage]:
    """Successive halving of the starts. Each stage doubles the rows that tell them apart."""
    starts = min(_MEDOIDS_IN_ALL_STARTS // k, _MOST_STARTS)
    # As starts get fewer, each needs more ways out of its local optimum.
    extra = 2 * k // _FEW_CLUSTERS
    first = CandidateCounts(central=3, cells=extra, far=2, runners_up=1)
    second = CandidateCounts(central=3, cells=extra, far=1, runners_up=2)
    # Only the winner pays for these.
    widest = CandidateCounts(central=5, cells=5, far=4, runners_up=5)
    return [
        Stage(_size(n, k, 80, 3), _size(n, k, 40, 1), 3, first, starts),
        Stage(
            _size(n, k, 150, 6), _size(n, k, 80, 2), 3 + extra, second, max((starts - 1) // 2, 1)
        ),
        Stage(_size(n, k, 400, 20), _size(n, k, 150, 3), 7, widest),
        Stage(n, _size(n, k, 400, 8), 3 + extra, CandidateCounts(central=6, far=1)),
    ]


def _one_start(n: int, k: int) -> list[Stage]:
    """Medoids move between regions in the middle stage, so that has the longest reach."""
    if k <= _WELL_SCORED_CLUSTERS:
        # Members that are ranked well need few places in the pool, each of which costs the reach.
        scored = CandidateCounts(central=4, cells=2, far=3, runners_up=4, scoring=1400)
        return [
            *_warm_up(k),
            Stage(50 * k, 50 * k, 6, scored),
            Stage(2000 * k, 200 * k, 7, scored._replace(central=3, cells=3, far=2)),
            Stage(n, 500 * k, 6, scored._replace(central=5, far=1, runners_up=0)),
        ]
    # A longer reach costs few distances beside the assignments, but at very large k it costs time.
    extra = 3 if 200 <= k < 500 else 0
    moving = CandidateCounts(central=6, cells=2, far=3, runners_up=3)
    return [
        *_warm_up(k),
        Stage(50 * k, 50 * k, 6, moving),
        Stage(2000 * k, 200 * k, 9 + extra, moving._replace(far=2)),
        Stage(n, 500 * k, 5 + extra, CandidateCounts(central=10, cells=1, far=1)),
    ]


def _pruned(n: int, k: int) -> list[Stage]:
    """The start is better spread than a random one, and a round's assignment is cheap.

    So a round on many rows takes the place of a warm-up. A reach of 8 fills one list of 16.
    """
    moving = CandidateCounts(central=5, cells=2, far=2, runners_up=2)
    return [
        _warm_up(k)[0],
        Stage(50 * k, 50 * k, 6, moving._replace(far=3)),
        Stage(200 * k, 100 * k, 7, moving),
        Stage(2000 * k, 200 * k, 8, moving._replace(runners_up=3)),
        Stage(n, 500 * k, 5, CandidateCounts(central=10, cells=1, far=1)),
    ]


def _thorough(n: int, k: int) -> list[Stage]:
    """About twice the starts, candidates and reach, and three rounds on all rows."""
    starts, *later = (12, 9, 5, 2) if k <= _FEW_CLUSTERS else (4, 2, 2, 2)
    rows, n_evaluated = max(2000 * k, 30_000), max(300 * k, 8000)
    wide = CandidateCounts(central=8, cells=4, far=6, runners_up=6)
    widest = CandidateCounts(central=12, cells=6, far=8, runners_up=10)
    return [
        *(stage._replace(n_solutions=starts) for stage in _warm_up(k)),
        Stage(max(100 * k, 10_000), n_evaluated // 3, 5, wide, starts),
        *(Stage(rows, n_evaluated, 8, wide, count) for count in later),
        *[Stage(n, 4 * n_evaluated, 16, widest)] * 3,
    ]
