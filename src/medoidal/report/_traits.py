"""What sets each cluster apart from the other rows."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from medoidal._runtime.arrays import Floats
from medoidal._runtime.passes import run_pass
from medoidal._tables.parsing.dates import date_text
from medoidal._tables.phrases import number_text, share_text, shortened
from medoidal.report._summaries import Numbers, Shares, Summary

LEADING_TRAITS = 3  # These describe a cluster in a table, and no two clusters share them all.
_MOST_TRAITS = 5  # What a card has room for.
_LEAST_STRENGTH = 0.3  # In deviations. Below this, a difference is hard to see in the rows.
_MOST_WORDS = 6  # A line of them.
_SMALL_WORD_LIFT = 5  # A word such as "top" or "back" is telling if this many times as common.
_VERDICTS = {
    "number": ("low", "high", "lower", "higher"),
    "date": ("early", "late", "earlier", "later"),
}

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
    rival: int | None = None  # A cluster that is otherwise alike, and stands in for all rows.

    @property
    def words(self) -> tuple[str, str, str]:
        """The trait without its figures: what comes before the verdict, that, and the rest."""
        than = "" if self.rival is None else f" than cluster {self.rival}"
        if self.measure == "share":
            return f"{self.column}: ", self.verdict, than and f", more{than}"
        return "", self.verdict, f" {self.column}{than}"

    def __str__(self) -> str:
        measure = "" if self.measure == "share" else f"{self.measure} "
        return f"{''.join(self.words)} ({measure}{self.here} vs {self.overall})"


def find_traits(summaries: Sequence[Summary], k: int) -> list[list[Trait]]:
    """The strongest traits of each of the first k clusters, strongest first."""
    if not summaries or k == 1:
        return [[] for _ in range(k)]
    strengths = np.column_stack(run_pass(lambda each: _strengths(each, k), summaries)).round(9)

    def strongest(cluster: int) -> list[Trait]:
        traits: dict[object, Trait] = {}
        for position in np.argsort(-strengths[cluster], kind="stable"):
            if strengths[cluster, position] < _LEAST_STRENGTH or len(traits) == _MOST_TRAITS:
                break
            trait = _trait(summaries[position], cluster)
            # Equal shares are those of the same rows, as where each extra has "No internet".
            repeats = (trait.span, trait.overall_span)
            traits.setdefault(repeats if trait.measure == "share" else position, trait)
        return list(traits.values())

    traits = run_pass(strongest, range(k))
    _tell_apart(traits, summaries)
    return traits


def typical_words(words: Shares, cluster: int) -> list[Trait]:
    """The words that are both common in a cluster and rarer elsewhere, most telling first."""
    shares = words.of(cluster)
    own = np.flatnonzero(shares)
    lifts = shares[own] / words.overall[own]
    ranked = np.argsort(-shares[own] * np.log(lifts), kind="stable")
    telling = (
        own[rank]
        for rank in ranked[lifts[ranked] > 1 + 1e-9]
        if (word := words.levels[own[rank]]) not in ENGLISH_STOP_WORDS
        or (len(word) > 2 and lifts[rank] >= _SMALL_WORD_LIFT)
    )
    return [_share_trait(words, word, cluster) for word in islice(telling, _MOST_WORDS)]


def _tell_apart(traits: list[list[Trait]], summaries: Sequence[Summary]) -> None:
    """Give clusters with the same leading traits the one in which they differ most."""
    alike = defaultdict(list)
    for cluster, own in enumerate(traits):
        alike[frozenset(trait.words for trait in own[:LEADING_TRAITS])].append(cluster)
    for clusters in (group for group in alike.values() if len(group) > 1):
        for cluster, rival in zip(clusters, [clusters[1], *clusters[:-1]], strict=True):
            gaps = [_gap(summary, cluster, rival) for summary in summaries]
            if max(gaps) > 0:
                telling = _trait(summaries[gaps.index(max(gaps))], cluster, rival)
                others = [trait for trait in traits[cluster] if trait.column != telling.column]
                others.insert(LEADING_TRAITS - 1, telling)
                traits[cluster] = others[:_MOST_TRAITS]


def _strengths(summary: Summary, k: int) -> Floats:
    """How far each of the first k clusters lies from the other rows, in deviations."""
    total = summary.sizes.sum()
    gaps = np.array([_gap(summary, cluster, None) for cluster in range(k)])
    rest = total - summary.sizes[:k]
    return np.asarray(gaps * total / np.where(rest > 0, rest, np.inf))


def _gap(summary: Summary, cluster: int, rival: int | None) -> float:
    """How far a cluster lies from a rival or from all rows, in deviations."""
    if not summary.sizes[cluster] or (rival is not None and not summary.sizes[rival]):
        return 0.0
    if isinstance(summary, Numbers):
        return abs(_shift(summary, cluster, rival))
    # A share's deviation is at most a half.
    return 2 * float((summary.of(cluster) - summary.of(rival)).max())


def _shift(numbers: Numbers, cluster: int, rival: int | None) -> float:
    return float(numbers.shifts[cluster] - (0 if rival is None else numbers.shifts[rival]))


def _trait(summary: Summary, cluster: int, rival: int | None = None) -> Trait:
    if isinstance(summary, Numbers):
        return _number_trait(summary, cluster, rival)
    level = int((summary.of(cluster) - summary.of(rival)).argmax())
    return _share_trait(summary, level, cluster, rival)


def _share_trait(shares: Shares, level: int, cluster: int, rival: int | None = None) -> Trait:
    """One level's share of a cluster."""
    here, other = float(shares.of(cluster)[level]), float(shares.of(rival)[level])
    name, verdict = shortened(shares.name, 40), shares.level_name(level)
    figures = share_text(here), share_text(other)
    return Trait(name, verdict, "share", *figures, (0, here), (0, other), rival)


def _number_trait(numbers: Numbers, cluster: int, rival: int | None) -> Trait:
    """The medians are given, unless they hide the difference."""
    is_high = _shift(numbers, cluster, rival) > 0
    here, other = numbers.quartiles(cluster), numbers.quartiles(rival)
    measure, figures = "median", (here[1], other[1])
    if here[1] == other[1] or (here[1] > other[1]) != is_high:
        measure, figures = "mean", (numbers.mean(cluster), numbers.mean(rival))
    verdict = _VERDICTS[numbers.column.kind][is_high + 2 * (rival is not None)]
    low = min(numbers.overall[0], here[0], other[0])
    width = max(numbers.overall[-1], here[2], other[2]) - low or 1
    span, other_span = (tuple(((ends[::2] - low) / width).tolist()) for ends in (here, other))
    text = value_text(numbers)
    name = shortened(numbers.name, 40)
    return Trait(
        name, verdict, measure, text(figures[0]), text(figures[1]), span, other_span, rival
    )


def value_text(numbers: Numbers) -> Callable[[float], str]:
    """How to write this column's values."""
    return date_text if numbers.column.kind == "date" else number_text
