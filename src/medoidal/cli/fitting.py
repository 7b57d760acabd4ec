"""Fitting a plan's estimator to a table's rows, in memory or not."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from medoidal.cli.method import Method, warnings_into
from medoidal.columns.gaps import gaps_by_row
from medoidal.columns.phrases import listed
from medoidal.columns.plan import Plan
from medoidal.partitions.inputs import for_tasks
from medoidal.runtime.arrays import Floats

Reweighting = Callable[[pl.DataFrame, Floats | None], Floats]
AllRows = Callable[[Reweighting | None], tuple[Any, Any]]


def fit(
    method: Method,
    plan: Plan,
    X: Any,
    weights: Floats | None,
    notes: list[str],
    whole: tuple[int, AllRows] | None = None,
) -> tuple[Any, Any]:
    """The fitted estimator, and what `choose_k` returned if k was chosen. This adds to `notes`.

    If X is only a sample, `whole` has the number of all rows, and what gives them with weights.
    """

    def in_memory(reweigh: Reweighting | None) -> tuple[Any, Any]:
        return X, reweigh(X, weights) if reweigh else weights

    n_rows, all_rows = whole or (len(X), in_memory)
    estimator = method.estimator(plan.metric, plan.metric_params)
    with warnings_into(notes):
        rows, row_weights = all_rows(None)
        estimator, choice = method.fit(estimator, rows, row_weights, n_rows)
        is_gower = plan.recipe.layout == "frame"
        if is_gower and (reweigh := _FullerRows.if_needed(estimator, X, weights)):
            again, fairer = all_rows(reweigh)
            estimator.fit(again, sample_weight=fairer)
            estimator.inertia_ = -estimator.score(rows, sample_weight=row_weights)
    if choice is not None:
        notes.append(_choice_note(choice))
    return estimator, choice


@dataclass(frozen=True)
class _FullerRows:
    """Weights under which each cluster's fuller rows stand for all of it.

    Gower skips a missing cell, so a row with gaps seems near to everything and wins unfairly.
    Fullness is judged within each cluster, so a group whose rows all lack a column keeps its place.
    """

    estimator: Any
    usual_gaps: Floats
    boosts: Floats

    @classmethod
    def if_needed(
        cls, estimator: Any, X: pl.DataFrame, weights: Floats | None
    ) -> "_FullerRows | None":
        """None, unless a medoid has more missing cells than is usual in its cluster."""
        medoid_gaps = gaps_by_row(pl.DataFrame(estimator.cluster_centers_))
        if not medoid_gaps.any():
            return None
        labels, gaps, k = estimator.predict(X), gaps_by_row(X), len(medoid_gaps)
        medians = pl.DataFrame({"label": labels, "gaps": gaps}).group_by("label").median()
        usual = np.full(k, np.inf)
        usual[medians["label"].to_numpy()] = medians["gaps"].to_numpy()
        if (medoid_gaps <= usual).all():
            return None
        own = np.ones(len(X)) if weights is None else weights
        masses, full = (np.bincount(labels, w, k) for w in (own, own * (gaps <= usual[labels])))
        usual[full == 0] = np.inf
        return cls(for_tasks(estimator), usual, np.divide(masses, full, np.ones(k), where=full > 0))

    def __call__(self, X: pl.DataFrame, weights: Floats | None) -> Floats:
        labels = self.estimator.predict(X)
        factors = self.boosts[labels] * (gaps_by_row(X) <= self.usual_gaps[labels])
        return factors if weights is None else weights * factors


def _choice_note(choice: Any) -> str:
    if choice.k == 1:
        return "Chose k = 1: the rows are no more grouped than noise is (-k splits them anyway)."
    rivals = listed(list(map(str, choice.runners_up)))
    return f"Chose k = {choice.k}{rivals and f', ahead of {rivals}'} (-k, --k-range, --criterion)."
