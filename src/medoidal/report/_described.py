"""The columns of `--describe`, by cluster."""

from dataclasses import dataclass

import numpy as np

from medoidal._runtime.arrays import Floats
from medoidal._tables.inference import YES
from medoidal._tables.parsing.text import fold
from medoidal._tables.phrases import share_text, shortened
from medoidal.report._summaries import Numbers, Shares, Summary
from medoidal.report._traits import value_text

_NO_VALUE = "-"


@dataclass(frozen=True)
class Described:
    """One figure for each cluster."""

    summary: Summary
    title: str  # Such as "churn: Yes" or "mean income".
    cells: list[str]
    bars: Floats  # From 0 to 1.
    headline: str

    def plain(self, cluster: int) -> float | dict[str, float] | None:
        """For scripts: the mean, or the share of each category that the cluster has."""
        summary = self.summary
        if not summary.sizes[cluster]:
            return None
        if isinstance(summary, Numbers) or summary.is_flag:
            return float(summary.profile()[summary.name][cluster])
        shares = summary.of(cluster)
        return {
            summary.levels[level]: float(shares[level]) for level in np.flatnonzero(shares).tolist()
        }


def describe(summary: Summary) -> Described:
    """A number by its mean, two categories by the share of one, and more by the commonest."""
    name = shortened(summary.name, 40)
    if isinstance(summary, Numbers):
        title, text = f"mean {name}", value_text(summary)
        subject = f"The {title}"
        figures, overall = summary.means, summary.mean(None)
    elif len(summary.levels) > 2:
        return _by_commonest(summary, name)
    else:
        level = _level_of_interest(summary)
        title, text = f"{name}: {summary.level_name(level)}", share_text
        subject = f"The share with {name} = {summary.level_name(level)}"
        figures, overall = summary.by_cluster(level), summary.overall[level]
    high, low = np.nanargmax(figures), np.nanargmin(figures)
    headline = f"{subject} is {text(overall)} overall"
    if high != low:
        headline = (
            f"{subject} runs from {text(figures[high])} in cluster {high} to "
            f"{text(figures[low])} in cluster {low} ({text(overall)} overall)"
        )
    start = min(figures[low], 0)
    bars = np.nan_to_num((figures - start) / (figures[high] - start or 1))
    cells = [_NO_VALUE if np.isnan(figure) else text(figure) for figure in figures]
    return Described(summary, title, cells, bars, f"{headline}.")


def _level_of_interest(shares: Shares) -> int:
    """Of two: the one that says yes, or else the rarer."""
    yes = [number for number, level in enumerate(shares.levels) if fold(level) in {*YES, "1"}]
    return yes[0] if yes else int(shares.overall.argmin())


def _by_commonest(shares: Shares, name: str) -> Described:
    levels = shares.totals.argmax(axis=1).ravel()
    totals = shares.totals.max(axis=1).toarray().ravel()
    bars = totals / np.where(shares.sizes > 0, shares.sizes, 1)
    cells = [
        f"{shares.level_name(level)} {share_text(bar)}" if bar else _NO_VALUE
        for level, bar in zip(levels, bars, strict=True)
    ]
    within, overall = totals.sum() / shares.sizes.sum(), shares.overall.max()
    headline = (
        f"{share_text(within)} of the rows have their cluster's commonest {name} "
        f"({share_text(overall)} without clusters)."
    )
    return Described(shares, name, cells, bars, headline)
