"""Fitting a plan's rows, with whatever size limits and candidates the options ask for."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from medoidal._distances.candidates import UnservedRowsError
from medoidal._pipeline.candidates import matrix_candidates, read_candidates
from medoidal._pipeline.method import OWN_OPTIONS, MethodOptions
from medoidal._pipeline.options import Options
from medoidal._runtime.arrays import Floats, Indices
from medoidal._tables.parsing.cells import ParseOptions
from medoidal._tables.phrases import counted, listed
from medoidal._tables.plan import TablePlan
from medoidal._tables.table import Table
from medoidal.report._loads import Limited
from medoidal.report._quotes import Quotes

_PARAMETER = re.compile(r"(?<!')\b(size_min|size_max|n_clusters)\b(=?)")


class UsableRows(NamedTuple):
    """The usable rows of a table, as an estimator takes them."""

    X: Any
    weights: Floats | None
    demand: Floats | None
    n_rows: int
    table: Table
    positions: Indices  # In the table.

    @property
    def loads(self) -> Floats:
        """What each row adds to its cluster's size."""
        given = self.weights if self.demand is None else self.demand
        return np.ones(self.n_rows) if given is None else given

    def loads_by_cluster(self, labels: Indices, k: int) -> Floats:
        """Each cluster's load."""
        return np.bincount(labels, self.loads, k).astype(np.float64)

    def row_name(self, row: int) -> str:
        """How the user finds a row."""
        return self.table.row_name(self.positions[row])


class TableFit(NamedTuple):
    """A fitted estimator, and what else the fit found."""

    estimator: Any
    choice: Any  # What `choose_k` returned, if k was chosen.
    candidates: Quotes | None
    limited: Limited | None


def fit_rows(
    rows: UsableRows, plan: TablePlan, method: MethodOptions, options: Options, parse: ParseOptions
) -> TableFit:
    """Fit the estimator that the options ask for."""
    estimator, limits = method.estimator(plan.metric, plan.metric_params), options.limits
    arguments, candidates = {"sample_weight": rows.weights}, None
    if options.candidates is not None:
        candidates = read_candidates(options.candidates, plan, parse, options.columns.label)
        arguments["candidates"] = plan.recipe.encode(candidates.plan.values)
    elif plan.metric == "precomputed":
        candidates = matrix_candidates(plan, rows.X)
    if candidates:
        _check_choosable(method, len(candidates.table))

    with _in_the_commands_words(rows):
        if not limits.flag:
            return TableFit(
                *method.fit(estimator, rows.X, rows.n_rows, **arguments), candidates, None
            )
        limits.check_demand(method.k, rows.loads, rows.row_name)
        free, limited = clone(estimator), arguments | {"demand": rows.demand}
        limits.fit(estimator, rows.loads, lambda it: method.fit(it, rows.X, rows.n_rows, **limited))
        method.fit(free, rows.X, rows.n_rows, **arguments)
    k = free.n_clusters
    lower = np.full(k, estimator.size_min or 0.0)
    upper = np.full(k, estimator.size_max or np.inf)
    free_loads = rows.loads_by_cluster(free.labels_, k)
    return TableFit(
        estimator,
        None,
        candidates,
        Limited(lower, upper, estimator.inertia_, free.inertia_, free_loads),
    )


def _check_choosable(method: MethodOptions, n_candidates: int) -> None:
    among = f"Choosing among {counted(n_candidates, 'candidate')}"
    if method.method != "kmedoids":
        raise ValueError(f"{among} needs --method kmedoids, not {method.method}.")
    if method.k is None and method.radius is None:
        raise ValueError(f"{among} needs -k or --radius.")
    if (method.k or 0) > n_candidates:
        raise ValueError(f"{among} needs a -k of at most that, not {method.k}.")


@contextmanager
def _in_the_commands_words(rows: UsableRows) -> Iterator[None]:
    """Give an estimator's errors the options' names, and the rows' numbers in their file."""
    try:
        yield
    except ValueError as error:
        message = str(error)
        if isinstance(error, UnservedRowsError):
            message = error.naming(listed(list(map(rows.row_name, error.rows))))
        reworded = _PARAMETER.sub(lambda name: OWN_OPTIONS[name[1]] + " " * len(name[2]), message)
        if reworded == str(error):
            raise
        raise ValueError(reworded) from error
