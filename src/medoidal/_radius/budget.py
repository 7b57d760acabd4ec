"""How hard each effort looks for fewer medoids."""

from typing import NamedTuple

from medoidal._base.options import Effort


class CoverBudget(NamedTuple):
    """The limits of one fit. Work is counted in edges read, at about a nanosecond each."""

    degree: int  # The most edges that a graph may have, for each row.
    passes: float  # The local search's work for each edge of the graph.
    least_work: float  # What it may spend on top of that, which solves small graphs.
    most_swaps: int  # In one repair.
    least_gain: float  # The search ends after a sweep that drops a lower share of the medoids.
    n_rounds: int  # Samples of candidates, where the whole graph is too large.


# "normal" takes about as long over the local search as over a large graph's pairs, and comes within
# a medoid of the proven fewest on a country's cities.
EFFORTS: dict[Effort, CoverBudget] = {
    "fast": CoverBudget(64, 10, 1e7, 2**6, 0.02, 1),
    "normal": CoverBudget(256, 60, 1e8, 2**12, 0.004, 1),
    "thorough": CoverBudget(2048, 600, 2e9, 2**16, 0, 6),
}
