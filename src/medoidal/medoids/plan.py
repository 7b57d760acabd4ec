"""How much the default search does: the stages for each size of problem and each effort.

The numbers come from trials on the benchmarks' data and on other data besides.
"""

from typing import NamedTuple

from medoidal.medoids.refine import Round

EFFORTS = ("fast", "normal", "thorough")
_MAX_JUDGES = 1_000_000  # Bounds a round's memory, whatever k is.


class Stage(NamedTuple):
    """The best `n_contenders` solutions each get one round on a sample of `n_rows` rows."""

    n_rows: int
    n_contenders: int
    round: Round

    def n_distances(self, n_clusters: int) -> int:
        """Roughly what the stage costs."""
        size = self.round
        width = 1 + size.n_central + size.n_cells + size.n_far + size.n_spare
        return self.n_contenders * (
            self.n_rows * (n_clusters + 8) + size.n_judges * size.reach * width
        )


def plan_stages(n: int, k: int, effort: str) -> list[Stage]:
    """Stages on growing samples. The last one offers every row as a candidate."""

    def stage(n_rows: int, n_contenders: int, n_judges: int, reach: int, *widths: int) -> Stage:
        # A sample of most of the rows adds noise and saves little.
        n_rows = n if 1.3 * n_rows > n else n_rows
        n_judges = min(n_rows if 1.3 * n_judges > n_rows else n_judges, max(_MAX_JUDGES, 4 * k))
        return Stage(n_rows, n_contenders, Round(n_judges, min(reach, k), *widths))

    # With few medoids the loss hangs on which local optimum they reach, so several starts race.
    # With many, luck averages out, and the distances are better spent on one.
    rivals = 3 if k <= 20 else 2 if k <= 40 else 1
    reach = 3 if k <= 20 else 4
    few = min(2500, n // 4)
    warm_up = [stage(20 * k, 1, 20 * k, 4, 3, 2, 6, 0)] * ((k > 40) + (k > 250))
    if effort == "fast":
        return [
            *warm_up,
            stage(max(40 * k, few), 1, max(40 * k, few), 3, 3, 1, 3, 0),
            stage(n, 1, max(100 * k, 2 * few), 3, 3, 1, 1, 1),
        ]
    if effort == "normal":
        return [
            *warm_up,
            stage(max(50 * k, 3 * few), rivals, max(50 * k, few), reach, 4, 2, 3, 2),
            stage(max(2000 * k, 30_000), max(rivals - 1, 1), max(200 * k, few), reach, 4, 3, 2, 3),
            stage(n, 1, max(500 * k, 8000), reach, 4, 2, 2, 2),
        ]
    middle, judges = max(2000 * k, 50_000), max(300 * k, 8000)
    return [
        *(first._replace(n_contenders=4) for first in warm_up),
        stage(max(100 * k, 10_000), 4 * rivals, max(100 * k, 4000), 5, 6, 3, 6, 4),
        *(stage(middle, count, judges, 6, 8, 4, 8, 6) for count in (3 * rivals, 2 * rivals, 2)),
        *[stage(n, 1, 4 * judges, 8, 12, 6, 12, 8)] * 3,
    ]
