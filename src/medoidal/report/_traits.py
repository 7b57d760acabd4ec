"""What sets each cluster apart from the other rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from medoidal._runtime.arrays import Floats, Indices
from medoidal._runtime.passes import run_pass
from medoidal._tables.parsing.dates import date_text
from medoidal._tables.phrases import number_text, share_text, shortened
from medoidal._tables.recipe import Column

_MOST_TRAITS = 5  # What a card has room for.
_LEAST_STRENGTH = 0.3  # In deviations. Below this, a difference is hard to see in the rows.

Span = tuple[float, float]


@dataclass(frozen=True)
class Trait:
    """One column in which a cluster differs. A span is a bar's two ends, from 0 to 1."""

    column: str
    verdict: str  # Such as "high", or the category that is common here.
    measure: str  # "median", "mean" or "share".
    here: str
    overall: str
    span: Span
    overall_span: Span

    def __str__(self) -> str:
        if self.measure == "share":
            return f"{self.column}: {self.verdict} ({self.here} vs {self.overall})"
        return f"{self.verdict} {self.column} ({self.here} vs {self.overall})"


def find_traits(
    columns: Sequence[tuple[Column, pl.Series]], labels: Indices, members: list[Indices]
) -> list[list[Trait]]:
    """Each cluster's strongest traits, strongest first."""

    def contrast(pair: tuple[Column, pl.Series]) -> "_Categories | _Numbers":
        kind = _Categories if pair[0].levels else _Numbers
        return kind(*pair, labels, len(members))

    described = [pair for pair in columns if pair[0].levels or pair[0].kind in ("number", "date")]
    contrasts = run_pass(contrast, [pair for pair in described if pair[1].count()])

    def strongest(cluster: int) -> list[Trait]:
        strengths = np.array([contrast.strengths[cluster] for contrast in contrasts])
        ranked = np.argsort(-strengths.round(9), kind="stable")[:_MOST_TRAITS]
        strong = ranked[strengths[ranked] >= _LEAST_STRENGTH]
        return [contrasts[position].trait(cluster, members[cluster]) for position in strong]

    return run_pass(strongest, range(len(members)))


class _Numbers:
    """How far each cluster's mean lies from that of all rows, in deviations."""

    def __init__(self, column: Column, values: pl.Series, labels: Indices, k: int) -> None:
        self.column, self.values = column, values
        scaled = column.capped.scaled(values, filled=False)
        if values.null_count():
            present = ~np.isnan(scaled)
            scaled, labels = scaled[present], labels[present]
        counts = np.bincount(labels, minlength=k)
        sums = np.bincount(labels, scaled - scaled.mean(), k)
        self.shifts = sums / np.maximum(counts, 1) / (scaled.std() or 1)
        self.strengths = np.abs(self.shifts) * _against_the_rest(counts)

    @cached_property
    def overall(self) -> Floats:
        return _quantiles(self.values, [0.25, 0.75, 0.02, 0.98])

    def trait(self, cluster: int, members: Indices) -> Trait:
        values, is_high = self.values[members], self.shifts[cluster] > 0
        here, overall = _quantiles(values, [0.25, 0.75]), self.overall
        measure, figures = "median", [here[0], overall[0]]
        if here[0] == overall[0] or (here[0] > overall[0]) != is_high:
            measure, figures = "mean", [values.mean(), self.values.mean()]
        is_date = self.column.kind == "date"
        verdict = (("low", "high"), ("early", "late"))[is_date][bool(is_high)]
        text: Callable[[float], str] = date_text if is_date else number_text
        low, high = min(overall[3], here[1]), max(overall[4], here[2])
        spans = [
            tuple(((ends[1:3] - low) / ((high - low) or 1)).tolist()) for ends in (here, overall)
        ]
        name = shortened(self.column.name, 40)
        return Trait(name, verdict, measure, text(figures[0]), text(figures[1]), *spans)


class _Categories:
    """The category whose share in each cluster most exceeds its share of all rows."""

    def __init__(self, column: Column, values: pl.Series, labels: Indices, k: int) -> None:
        self.column = column
        cells = pl.DataFrame({"cluster": labels, "level": values}).drop_nulls()
        rows = pl.col("len").sum()
        self.best = {
            cluster: figures
            for cluster, *figures in cells.group_by("cluster", "level")
            .len()
            .with_columns(
                here=pl.col("len") / rows.over("cluster"), overall=rows.over("level") / rows
            )
            .sort(pl.col("here") - pl.col("overall"), "level")
            .unique("cluster", keep="last")
            .select("cluster", "level", "here", "overall")
            .iter_rows()
        }
        gains = np.zeros(k)
        for cluster, (_, here, overall) in self.best.items():
            gains[cluster] = here - overall
        # A share's deviation is at most a half.
        self.strengths = 2 * gains * _against_the_rest(np.bincount(labels, minlength=k))

    def trait(self, cluster: int, members: Indices) -> Trait:
        level, here, overall = self.best[cluster]
        return Trait(
            shortened(self.column.name, 40),
            shortened(level, 40) or "(empty)",
            "share",
            share_text(here),
            share_text(overall),
            (0, here),
            (0, overall),
        )


def _quantiles(values: pl.Series, shares: list[float]) -> Floats:
    """The median, then these quantiles."""
    ordered = np.sort(values.drop_nulls().to_numpy())
    return np.interp(
        np.multiply([0.5, *shares], len(ordered) - 1), np.arange(len(ordered)), ordered
    )


def _against_the_rest(counts: Indices) -> Floats:
    """What turns a difference from all rows into one from the other rows."""
    return counts.sum() / np.maximum(counts.sum() - counts, 1)
