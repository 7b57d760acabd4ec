"""`RadiusMedoids`."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from medoidal._base.options import Effort, is_auto
from medoidal._data.frames import with_columns_as_rows
from medoidal._data.items import is_dask
from medoidal._distances.candidates import fit_space
from medoidal._distances.kernels.nearest import Nearest
from medoidal._distances.neighbours import Neighbours
from medoidal._distances.registry import MetricChoice, resolve_metric
from medoidal._distances.space import Space
from medoidal._kmedoids.arguments import row_indices
from medoidal._kmedoids.base import MedoidEstimator
from medoidal._radius.budget import EFFORTS
from medoidal._radius.problem import CoverProblem
from medoidal._radius.repeats import Distinct, distinct_rows
from medoidal._radius.search import search
from medoidal._runtime.checks import check_choice, check_number
from medoidal._runtime.seeds import Seed, make_generator


@dataclass(eq=False, repr=False)
class RadiusMedoids(MedoidEstimator):
    """Cluster so that every row lies within a radius of its medoid, with no k to choose.

    The radius always holds. Within it, the fit looks for as few medoids as it can, and then moves
    them to the weighted centres of their clusters. Memory is linear in the number of rows.
    `predict` gives the nearest medoid, or -1 if none is within the radius.

    Parameters
    ----------
    radius : float
        The greatest distance from a row to its medoid, in the metric's units: kilometres under
        "haversine". With 0, clusters are duplicates.
    metric : str or callable, default="auto"
        Any distance that `KMedoids` takes. "auto" chooses as it does there, but for strings it
        follows the radius: "trigram-cosine" between 0 and 1, and otherwise "levenshtein".
    metric_params : dict, default=None
        The metric's options, such as `{"p": 3}` for "minkowski".
    effort : {"fast", "normal", "thorough"}, default="normal"
        Trades time for fewer medoids.
    fixed_medoids : list of int, default=None
        Rows that must be medoids, such as depots that exist. They take the first labels.
    random_state : int, RandomState or Generator, default=None
        One seed gives one result, on any number of threads.
    n_jobs : int, default=None
        The number of threads; -1 is every core. None is every core, within OpenMP's limit.
    verbose : bool, default=False
        Show progress on standard error.

    Attributes
    ----------
    n_clusters_ : int
        The number of medoids.
    labels_ : ndarray of shape (n_samples,)
        Each row's nearest medoid. Ties go to the lowest label.
    distances_ : ndarray of shape (n_samples,)
        Each row's distance to its medoid, which is at most `radius`.
    medoid_indices_ : ndarray of shape (n_clusters_,)
        The medoids' rows: the ones to keep when removing duplicates.
    cluster_centers_ : data of the kind that `fit` was given
        The medoids. None for "precomputed".
    inertia_ : float
        The weighted sum of `distances_`.
    metric_ : str or callable
        The metric that was used.
    n_iter_ : int
        How many sets of candidates were searched: 1, unless "thorough" has to sample them.
    n_distances_ : int
        How many distances the fit asked of the metric.

    References
    ----------
    Gao, Yao, Weise and Li (2015). An efficient local search heuristic with row weighting for the
    unicost set covering problem. European Journal of Operational Research 246(3).

    Examples
    --------
    >>> from medoidal import RadiusMedoids
    >>> model = RadiusMedoids(1).fit(["colour", "color", "colours", "flavour"])
    >>> model.labels_.tolist(), model.medoid_indices_.tolist()
    ([0, 0, 0, 1], [0, 3])
    >>> model.predict(["flavor", "savor"]).tolist()
    [1, -1]
    """

    radius: float
    metric: MetricChoice = "auto"
    _: KW_ONLY
    metric_params: Mapping[str, Any] | None = None
    effort: Effort = "normal"
    fixed_medoids: ArrayLike | None = None
    random_state: Seed = None
    n_jobs: int | None = None
    verbose: bool | int = False

    def fit(
        self, X: Any, y: None = None, sample_weight: Any = None, candidates: Any = None
    ) -> Self:
        """Find medoids that cover every row.

        Parameters
        ----------
        X : data of any kind that the metric takes
            In memory or in a memory map, but not on Dask.
        y : ignored
        sample_weight : array-like of shape (n_samples,), default=None
            How strongly each row draws its medoid. A row of weight 0 is covered all the same.
        candidates : data of X's kind, default=None
            The items that may be medoids, in place of the rows. `fixed_medoids` and
            `medoid_indices_` then count among them. Under "precomputed" they are X's columns.

        Returns
        -------
        self : RadiusMedoids

        Raises
        ------
        ValueError
            If some rows have no candidate within the radius. It names them.
        """
        check_number("radius", self.radius, 0)
        check_choice("effort", self.effort, EFFORTS)
        if is_dask(X):
            raise ValueError(
                "RadiusMedoids cannot fit on Dask, since any row may need a medoid of its own. "
                "Pass X.compute() or a memory map. A fitted model does predict on Dask."
            )
        X = with_columns_as_rows(X) if self._takes_matrix else X
        with self._fitting(X, sample_weight) as rows:
            metric = resolve_metric(self.metric, X, bool(self.metric_params), self.radius)
            space, weights = fit_space(
                metric, self.metric_params, rows, candidates, has_radius=True
            )
            if is_auto(self.metric) and self.radius >= (greatest := space.metric.greatest_distance):
                raise ValueError(
                    f'radius={self.radius:g} takes in every row: metric="auto" is {metric} for '
                    f"this data, which runs from 0 to {greatest:g}. Lower the radius, or pass the "
                    "columns and the metric that it is meant for."
                )
            distinct = distinct_rows(X, space, weights / weights.max())
            medoids, found, self.n_iter_ = search(self._problem(space, distinct))
            distances = found.distances[distinct.positions].astype(space.dtype)
            self._keep_medoids(X, space, medoids, candidates)
            self._keep_assignment(rows, Nearest(found.labels[distinct.positions], distances))
        self.medoid_indices_, self.n_clusters_ = medoids, len(medoids)
        self.inertia_ = self._loss(weights, distances)
        self.n_distances_ = rows.meter.n_distances
        return self

    def _problem(self, space: Space, distinct: Distinct) -> CoverProblem:
        fixed = row_indices("fixed_medoids", self.fixed_medoids, len(space.targets))
        if space.has_candidates:
            free = np.delete(np.arange(len(space.targets)), fixed)
        else:
            free = np.delete(distinct.rows, distinct.positions[fixed])
        return CoverProblem(
            space=space,
            radius=float(self.radius),
            rows=distinct.rows,
            weights=distinct.weights,
            candidates=np.concatenate([fixed, free]),
            n_fixed=len(fixed),
            budget=EFFORTS[self.effort],
            rng=make_generator(self.random_state),
        )

    def _assign(self, X: Any) -> Nearest:
        space, medoids = self._space_to_medoids(X), np.arange(self.n_clusters_)
        return Neighbours(space, np.arange(len(space)), medoids, float(self.radius)).nearest()
