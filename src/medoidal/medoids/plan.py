"""How much the default search does: the stages for each size of problem and each effort.

The numbers come from trials on the benchmarks' data and on other data besides.
"""

from typing import NamedTuple

import numpy as np

from medoidal.medoids.refine import Round

EFFORTS = ("fast", "normal", "thorough")
# With few medoids the loss hangs on which local optimum they reach, so several starts race. With
# more, luck averages out, and the distances are better spent on one.
_RACE_LIMIT = 30
_MAX_JUDGES = 500_000  # Bounds a round's memory, whatever k is.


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


def start_size(n: int, k: int) -> int:
    """How many candidates, and how many judges, each start is solved on."""
    return max(min(int(np.sqrt(3 * n)), 350), 5 * k)


def plan_stages(n: int, k: int, effort: str) -> list[Stage]:
    """Stages on growing samples. The last one offers every row as a candidate."""

    def stage(n_rows: int, n_contenders: int, n_judges: int, reach: int, *widths: int) -> Stage:
        # A sample of most of the rows adds noise and saves little.
        n_rows = n if 1.3 * n_rows > n else n_rows
        n_judges = min(n_rows if 1.3 * n_judges > n_rows else n_judges, max(_MAX_JUDGES, 4 * k))
        return Stage(n_rows, n_contenders, Round(n_judges, min(reach, k), *widths))

    def sample_stage(n_rows: int, *sizes: int) -> Stage:
        return stage(n_rows, 1, n_rows, *sizes)

    # The last five numbers of a stage: reach, then central, cell, far and spare candidates.
    warm_up = [sample_stage(20 * k, 4, 3, 2, 6, 1)] * ((k > _RACE_LIMIT) + (k > 250))
    unit, most = min(n // 18, 1500), max(2000 * k, 30_000)
    if effort == "fast":
        return [
            *warm_up,
            sample_stage(max(40 * k, 2 * unit), 3, 3, 1, 3, 1),
            stage(n, 1, max(100 * k, 4 * unit), 3, 4, 0, 1, 0),
        ]
    if effort == "thorough":
        judges = max(300 * k, 8000)
        return [
            *(first._replace(n_contenders=4) for first in warm_up),
            stage(max(100 * k, 10_000), 12 if k <= _RACE_LIMIT else 4, judges // 3, 5, 6, 3, 6, 4),
            *(
                stage(most, count if k <= _RACE_LIMIT else 2, judges, 8, 8, 4, 6, 6)
                for count in (9, 5, 2)
            ),
            *[stage(n, 1, 4 * judges, 16, 12, 6, 8, 10)] * 3,
        ]
    if k <= _RACE_LIMIT:
        rivals, reach, cells = min(80 // k, 7), 3 + k // 15, k // 15
        return [
            stage(max(80 * k, 3 * unit), rivals, max(40 * k, unit), 3, 3, cells, 2, 1),
            stage(
                max(150 * k, 6 * unit),
                (rivals - 1) // 2 or 1,
                max(80 * k, 2 * unit),
                reach,
                3,
                cells,
                1,
                2,
            ),
            stage(max(400 * k, 20 * unit), 1, max(150 * k, 3 * unit), 7, 5, 5, 4, 5),
            stage(n, 1, max(400 * k, 8 * unit), reach, 6, 0, 1, 0),
        ]
    return [
        *warm_up,
        sample_stage(50 * k, 6, 6, 2, 3, 3),
        stage(most, 1, 200 * k, 9, 6, 2, 2, 3),
        stage(n, 1, 500 * k, 5, 10, 1, 1, 0),
    ]
