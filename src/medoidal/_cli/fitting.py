"""Fitting a plan's estimator to a table's rows, in memory or not."""

from typing import Any

from medoidal._cli.method import Method, warnings_into
from medoidal._tables.phrases import listed
from medoidal._tables.plan import Plan


def fit(
    method: Method, plan: Plan, X: Any, weights: Any, notes: list[str], n_rows: int | None = None
) -> tuple[Any, Any]:
    """The fitted estimator, and what `choose_k` returned if k was chosen. This adds to `notes`.

    A Dask collection, which does not know its length, comes with `n_rows`.
    """
    estimator = method.estimator(plan.metric, plan.metric_params)
    with warnings_into(notes):
        estimator, choice = method.fit(estimator, X, weights, n_rows or len(X))
    if choice is not None:
        notes.append(_choice_note(choice))
    return estimator, choice


def _choice_note(choice: Any) -> str:
    if choice.k == 1:
        return "Chose k = 1: the rows are no more grouped than noise is (-k splits them anyway)."
    rivals = listed(list(map(str, choice.runners_up)))
    return f"Chose k = {choice.k}{rivals and f', ahead of {rivals}'} (-k, --k-range, --criterion)."
