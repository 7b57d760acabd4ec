"""What `choose_k` returns."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from medoidal._runtime.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_MARKERS = 60


@dataclass(frozen=True)
class Choice:
    """The chosen number of clusters, and what it was chosen from. `print` sums it up.

    Attributes
    ----------
    k : int
        1 if the data has no clusters.
    scores : dict
        The score of every k that was tried. Higher is better.
    estimator : estimator
        Fitted to all rows, with `k` clusters.
    method : str
        The method that was used, which is never "auto".
    runners_up : tuple of int
        Up to three next best k. Other peaks of the scores come before the winner's neighbours.
    at_edge : bool
        Whether `k` is at an end of the range, beyond which a better one may lie.
    stability : ndarray of shape (k,) or None
        If asked for: from 0 to 1, how well each cluster is found again after resampling.
    close : tuple of int
        Up to three other k that score so nearly as well that other rows might favour them.
    overlapping : bool
        Whether the clusters are slices of a continuum: their borders run through many rows.
    """

    k: int
    scores: dict[int, float] = field(repr=False)
    estimator: Any = field(repr=False)
    method: str
    runners_up: tuple[int, ...] = ()
    at_edge: bool = False
    stability: Floats | None = field(default=None, repr=False)
    close: tuple[int, ...] = ()
    overlapping: bool = False

    @property
    def caveats(self) -> list[str]:
        """Sentences that say so if another k is close, or if the clusters overlap."""
        close = f"It is a close call: k = {' or '.join(map(str, self.close))} does nearly as well."
        overlap = "The clusters overlap: they are slices of a continuum, not separate groups."
        return [close] * bool(self.close) + [overlap] * self.overlapping

    def __str__(self) -> str:
        lines = [f"k = {self.k}, by {self.method}."]
        if self.k == 1:
            lines = ["k = 1: the data is no more clustered than noise of the same shape."]
        if self.runners_up:
            lines.append(f"Next best: {', '.join(map(str, self.runners_up))}.")
        lines += self.caveats
        if self.at_edge:
            lines.append(edge_notice(self.k))
        if self.stability is not None:
            lines.append(f"Stability: {', '.join(f'{value:.2f}' for value in self.stability)}.")
        return " ".join(lines)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the score of each k, on `ax` or in a new figure, and mark the chosen one."""
        from matplotlib.ticker import MaxNLocator

        if ax is None:
            from matplotlib import pyplot

            _, ax = pyplot.subplots(layout="constrained")
        marker = "o" if len(self.scores) <= _MOST_MARKERS else ""
        ax.plot(list(self.scores), list(self.scores.values()), marker=marker, markersize=4)
        label = f"k = {self.k}" if self.k in self.scores else "k = 1: no clusters"
        ax.axvline(self.k, color="0.4", linestyle="--", linewidth=1, label=label)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        ax.set_xlabel("number of clusters, k")
        ax.set_ylabel(f"{self.method} score (higher is better)")
        ax.legend(frameon=False)
        return ax


def edge_notice(k: int) -> str:
    """What to tell a user whose best k is the first or the last that was tried."""
    return (
        f"The best k, {k}, is at the edge of the range tried. A wider range may hold a better one."
    )
