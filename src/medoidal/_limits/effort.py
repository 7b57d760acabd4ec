"""How much the search under limits does. The numbers come from trials on several kinds of data."""

from math import ceil
from typing import NamedTuple

# A first sample has rows for at least this many clusters, since fewer would save little time.
_LEAST_CLUSTERS = 50
_FIRST_GROWTH, _GROWTH = 4, 12  # The second sample picks the winner. Later ones only refine it.
_MOST_EXTRA_TRIALS = 5  # A factor. Below that share of a sample, Python's overhead sets the time.
# With more clusters luck averages out, while the time of a start or trial grows as k squared.
_MANY_CLUSTERS = 150


class SearchBreadth(NamedTuple):
    """The breadth of a search."""

    rows_per_cluster: int  # In the first sample.
    n_starts: int
    n_trials: int  # Of changes to the best start.
    n_finalists: int  # The solutions that go on to the second sample.
    precision: float  # A descent there ends when a round gains this share of the loss.

    def sample_sizes(self, n_rows: int, n_clusters: int) -> list[int]:
        """Multiples of k, so that equal sizes split no row. Each is under half of the rows."""
        size = self.rows_per_cluster * max(n_clusters, _LEAST_CLUSTERS) // n_clusters * n_clusters
        sizes: list[int] = []
        while 2 * size < n_rows:
            sizes.append(size)
            size *= _FIRST_GROWTH if len(sizes) == 1 else _GROWTH
        return sizes

    def scaled(self, n_rows: int, n_clusters: int) -> "SearchBreadth":
        """With more trials for few rows, and fewer starts and trials for many clusters."""
        more = min(max(self.rows_per_cluster * _LEAST_CLUSTERS / n_rows, 1), _MOST_EXTRA_TRIALS)
        less = min(_MANY_CLUSTERS / n_clusters, 1) ** 2
        n_starts, n_trials = ceil(self.n_starts * less), round(self.n_trials * more * less)
        return self._replace(n_starts=n_starts, n_trials=n_trials)


EFFORTS = {
    "fast": SearchBreadth(16, n_starts=1, n_trials=2, n_finalists=1, precision=3e-3),
    "normal": SearchBreadth(16, n_starts=3, n_trials=8, n_finalists=2, precision=1e-3),
    "thorough": SearchBreadth(48, n_starts=10, n_trials=160, n_finalists=4, precision=3e-4),
}
DESCENT_ONLY = SearchBreadth(64, n_starts=0, n_trials=0, n_finalists=1, precision=1e-3)
"""For centres that the user gave, which are the only start and keep their labels."""
