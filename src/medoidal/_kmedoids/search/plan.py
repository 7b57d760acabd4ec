"""How much the default search does: the stages for each size of problem and each effort.

The numbers come from trials on the benchmarks' data, checked on other data besides.
"""

from math import isqrt
from typing import NamedTuple

from medoidal._kmedoids.search.refine import Pool

EFFORTS = ("fast", "normal", "thorough")

# With few medoids the loss hangs on which local optimum they reach, so several starts race. With
# more, luck averages out, and the distances are better spent on one.
_RACE_LIMIT = 30
_MAX_COSTS = 5 * 10**7  # The distances that a round holds at once.


class Stage(NamedTuple):
    """On a sample of `rows` rows, each of the best `contenders` solutions gets one round."""

    rows: int
    judges: int  # How many of those rows measure the loss.
    reach: int  # A row judges the candidates from this many of its nearest clusters.
    pool: Pool
    contenders: int = 1

    @property
    def costs_per_judge(self) -> int:
        """About how many candidates each judge is measured against."""
        return self.reach * (1 + sum(self.pool))

    @property
    def n_listed(self) -> int:
        """How many of its nearest medoids each row needs to know."""
        return self.reach if self.judges >= self.rows else 1

    def n_distances(self, n_clusters: int) -> int:
        """Roughly what the stage costs."""
        return self.contenders * (self.rows * (n_clusters + 8) + self.judges * self.costs_per_judge)


def start_size(n: int, k: int) -> int:
    """How many candidates, and how many judges, each start is solved on."""
    return max(min(isqrt(3 * n), 350), 5 * k)


def is_most(size: int, n: int) -> bool:
    """Whether a sample is so much of the rows that it would add noise and save little."""
    return 1.3 * size > n


def plan_stages(n: int, k: int, effort: str) -> list[Stage]:
    """Stages on growing samples. The last one offers every row as a candidate."""
    planner = {"fast": _fast, "normal": _race if k <= _RACE_LIMIT else _solo, "thorough": _thorough}
    stages = []
    for stage in planner[effort](n, k):
        rows = n if is_most(stage.rows, n) else stage.rows
        judges = rows if is_most(stage.judges, rows) else stage.judges
        judges = min(judges, max(_MAX_COSTS // stage.costs_per_judge, 8 * k))
        stages.append(stage._replace(rows=rows, judges=judges, reach=min(stage.reach, k)))
    return stages


def _unit(n: int) -> int:
    """A small sample, for small k. It grows with n while that keeps the cost per row level."""
    return min(n // 18, 1500)


def _warm_up(k: int) -> list[Stage]:
    """Cheap rounds for a large k, whose start has seen only a few rows per cluster."""
    stage = Stage(20 * k, 20 * k, reach=4, pool=Pool(central=3, cells=2, far=6, spares=1))
    return [stage] * ((k > _RACE_LIMIT) + (k > 250))


def _fast(n: int, k: int) -> list[Stage]:
    rows = max(40 * k, 2 * _unit(n))
    return [
        *_warm_up(k),
        Stage(rows, rows, reach=3, pool=Pool(central=3, cells=1, far=3, spares=1)),
        Stage(n, max(100 * k, 4 * _unit(n)), reach=3, pool=Pool(central=4, far=1)),
    ]


def _race(n: int, k: int) -> list[Stage]:
    def size(per_cluster: int, units: int) -> int:
        return max(per_cluster * k, units * _unit(n))

    starts, reach, cells = min(80 // k, 7), 3 + k // 15, k // 15
    heats = Pool(central=3, cells=cells, far=2, spares=1)
    final = Pool(central=3, cells=cells, far=1, spares=2)
    return [
        Stage(size(80, 3), size(40, 1), reach=3, pool=heats, contenders=starts),
        Stage(size(150, 6), size(80, 2), reach, pool=final, contenders=max((starts - 1) // 2, 1)),
        Stage(size(400, 20), size(150, 3), reach=7, pool=Pool(central=5, cells=5, far=4, spares=5)),
        Stage(n, size(400, 8), reach, pool=Pool(central=6, far=1)),
    ]


def _solo(n: int, k: int) -> list[Stage]:
    # A longer reach costs few distances beside the assignments, but at very large k it costs time.
    more = 3 if 200 <= k < 500 else 0
    return [
        *_warm_up(k),
        Stage(50 * k, 50 * k, reach=6, pool=Pool(central=6, cells=2, far=3, spares=3)),
        Stage(2000 * k, 200 * k, reach=9 + more, pool=Pool(central=6, cells=2, far=2, spares=3)),
        Stage(n, 500 * k, reach=5 + more, pool=Pool(central=10, cells=1, far=1)),
    ]


def _thorough(n: int, k: int) -> list[Stage]:
    starts, *later = (12, 9, 5, 2) if k <= _RACE_LIMIT else (4, 2, 2, 2)
    rows, judges = max(2000 * k, 30_000), max(300 * k, 8000)
    pool = Pool(central=8, cells=4, far=6, spares=6)
    return [
        *(stage._replace(contenders=starts) for stage in _warm_up(k)),
        Stage(max(100 * k, 10_000), judges // 3, reach=5, pool=pool, contenders=starts),
        *(Stage(rows, judges, reach=8, pool=pool, contenders=count) for count in later),
        *[Stage(n, 4 * judges, reach=16, pool=Pool(central=12, cells=6, far=8, spares=10))] * 3,
    ]
