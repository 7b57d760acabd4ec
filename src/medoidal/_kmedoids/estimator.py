"""`KMedoids`."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from medoidal._base.limited import Chooser, LimitedEstimator, held_whole
from medoidal._base.options import Effort
from medoidal._data.frames import with_columns_as_rows, with_columns_of
from medoidal._data.items import is_dask
from medoidal._data.rows import Rows
from medoidal._distances.candidates import check_reached, fit_space
from medoidal._distances.kernels.nearest import Nearest
from medoidal._distances.registry import MetricChoice
from medoidal._distances.space import Space
from medoidal._kmedoids.arguments import Start, read_start
from medoidal._kmedoids.base import MedoidEstimator
from medoidal._kmedoids.classic.alternate import alternate, alternate_with_fames
from medoidal._kmedoids.classic.clara import clara
from medoidal._kmedoids.classic.clarans import clarans
from medoidal._kmedoids.classic.fasterpam import fasterpam
from medoidal._kmedoids.classic.pam import pam
from medoidal._kmedoids.finish import label_rows
from medoidal._kmedoids.fullness import with_fuller_medoids
from medoidal._kmedoids.init import starting_medoids
from medoidal._kmedoids.limited import distance_costs, medoids_within_limits
from medoidal._kmedoids.partitioned.fames import fames_on_partitions
from medoidal._kmedoids.partitioned.search import first_sample, search_partitions
from medoidal._kmedoids.partitioned.space import PartitionedSpace
from medoidal._kmedoids.problem import Problem, Solution
from medoidal._kmedoids.repeats import on_distinct_rows
from medoidal._kmedoids.search.among_candidates import assign_to_candidates, search_candidates
from medoidal._kmedoids.search.stages import search
from medoidal._runtime.arrays import Floats, Indices
from medoidal._runtime.checks import check_choice, check_count
from medoidal._runtime.seeds import Seed, make_generator

MethodName = Literal["auto", "fasterpam", "pam", "alternate", "fames", "clara", "clarans"]
InitName = Literal["auto", "random", "k-medoids++", "build", "heuristic", "fames"]

_ON_PARTITIONS = {"auto": search_partitions, "fames": fames_on_partitions}


@dataclass(eq=False, repr=False)
class KMedoids(LimitedEstimator, MedoidEstimator):
    """Cluster around k of the data's own items, under any distance.

    X may also be a memory map, or a Dask collection, for which per-row results are lazy.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of medoids.
    metric : str or callable, default="auto"
        "auto" is "euclidean" for numbers, "gower" for a frame with other columns, "trigram-cosine"
        for names of several words, "levenshtein" for other strings and token lists, and "jaccard"
        for sets. The names are:

        - for dense or sparse rows: "euclidean" ("l2"), "sqeuclidean", "manhattan" ("cityblock",
          "l1") and "cosine";
        - for dense rows: "correlation", "chebyshev", "minkowski", "nan-euclidean",
          "jensenshannon", "braycurtis", "canberra", "seuclidean" and "mahalanobis";
        - for bits, counts and sets: "jaccard" and "tanimoto";
        - for dense bits: "dice", "rogerstanimoto", "russellrao", "sokalsneath" and "yule";
        - for strings: "levenshtein", "damerau-levenshtein", "indel", "jaro-winkler",
          "kmer-jaccard", "trigram-cosine" and "hamming", which takes rows too;
        - for mixed tables, "gower"; for time series, "dtw"; for latitude and longitude,
          "haversine"; for images, "metric-histogram"; and for a matrix, "precomputed".

        With "precomputed", `X[i, j]` is the cost from row i to medoid j. For the method "auto"
        the columns may be any candidates, with `inf` for an unreachable pair. A function takes a
        row and a medoid, and returns their distance.
    metric_params : dict, default=None
        The metric's options: `p` for "minkowski"; `column_types` and `column_weights` for
        "gower"; `normalized` for edit distances; `k` for "kmer-jaccard"; `band` and
        `channels_first` for "dtw"; `longitude_first` and `radians` for "haversine"; `base` for
        "jensenshannon"; and SciPy's `w`, `V` and `VI`. For a function, `symmetric` and `batched`
        describe it, and the rest go to it as keywords.
    method : {"auto", "fasterpam", "pam", "alternate", "fames", "clara", "clarans"}, default="auto"
        "auto" comes within a fraction of a percent of PAM's loss, in time and memory linear in n.
        "fasterpam" and "pam" need the n x n matrix. Only "auto" and "fames" run on Dask.
    effort : {"fast", "normal", "thorough"}, default="normal"
        Trades time for loss in "auto". "thorough" also takes "fasterpam" past its local optimum.
    init : str or array-like, default="auto"
        How to start: "auto", "random", "k-medoids++", "build", "heuristic" or "fames". A list of
        row indices starts from those rows, and an array of centres from the rows nearest to them.
    n_axes : int, default=4
        For FAMES, as a method or a start: 1 is FAMES, and more is M-FAMES.
    squared : bool, default=False
        Minimise the sum of squared distances.
    fixed_medoids : list of int, default=None
        Rows that must stay medoids. They count towards `n_clusters`, and take the first labels.
    max_iter : int, default=None
        The most rounds to run; 0 returns the start. With None, "fames" runs 20, and the other
        methods run to their end.
    n_samples : int, default=5
        For "clara": the number of samples.
    sample_size : int, default=None
        For "clara": the rows in each sample. None is 40 + 2k.
    n_local : int, default=2
        For "clarans": the number of searches.
    max_neighbors : int, default=None
        For "clarans": the failed swaps in a row that end a search. None is 1.25% of k(n - k), and
        at least 250.
    size_min : float or array-like of shape (n_clusters,), default=None
        The least size of every cluster, or of each. A size is a count of rows, or the sum of their
        `demand`.
    size_max : float or array-like of shape (n_clusters,), default=None
        The greatest size. With limits, the rows must be in memory and the method "auto".
    random_state : int, RandomState or Generator, default=None
        One seed gives one result, on any number of threads.
    n_jobs : int, default=None
        The number of threads. None is every core, within OpenMP's limit, and -2 is all but one.
    verbose : bool, default=False
        Show progress and the time left on standard error.

    Attributes
    ----------
    medoid_indices_ : ndarray of shape (n_clusters,)
        The medoids' positions among the rows, in the order of their labels.
    cluster_centers_ : data of the kind that `fit` was given
        The medoids. None for "precomputed".
    labels_ : ndarray of shape (n_samples,)
        Each row's nearest medoid, unless size limits say otherwise. Ties go to the lowest label.
        After a fit on Dask they are lazy, and are left out of pickles and saved models.
    distances_ : ndarray of shape (n_samples,)
        Each row's distance to that medoid, in the units of `transform`. Lazy where `labels_` is.
    inertia_ : float
        The weighted sum of all rows' distances to their medoids (squared, with `squared`).
    metric_ : str or callable
        The metric that was used.
    prices_ : ndarray of shape (n_clusters,)
        After a fit with limits or a demand: what a row pays for each unit of its demand, in the
        units of `inertia_`. It is above 0 where `size_max` binds, and below where `size_min` does.
    cluster_sizes_ : ndarray of shape (n_clusters,)
        After such a fit: each cluster's total demand.
    demand_per_weight_ : float
        After such a fit: the total demand over the total weight, which `predict` takes as typical.
    n_iter_ : int
        The rounds that the method ran.
    n_distances_ : int
        How many distances the fit asked of the metric.
    n_features_in_ : int
        The number of columns, if the metric takes a table.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The columns' names, if X was a frame whose labels are strings.

    References
    ----------
    Kaufman and Rousseeuw, "Finding Groups in Data", Wiley, 1990.

    Schubert and Rousseeuw, "Fast and Eager k-Medoids Clustering", Information Systems 101, 2021.

    Paterlini, Nascimento and Traina, "Using Pivots to Speed-Up k-Medoids Clustering", Journal of
    Information and Data Management 2(2), 2011.

    Examples
    --------
    >>> model = KMedoids(2).fit([[1, 2], [1, 4], [1, 0], [9, 2], [9, 4], [9, 0]])
    >>> model.medoid_indices_.tolist(), model.inertia_
    ([0, 3], 8.0)
    >>> KMedoids(2).fit(["cat", "cart", "bat", "house", "mouse", "horse"]).cluster_centers_
    ['cat', 'house']
    """

    n_clusters: int = 8
    metric: MetricChoice = "auto"
    _: KW_ONLY
    metric_params: Mapping[str, Any] | None = None
    method: MethodName = "auto"
    effort: Effort = "normal"
    init: InitName | ArrayLike = "auto"
    n_axes: int = 4
    squared: bool = False
    fixed_medoids: ArrayLike | None = None
    max_iter: int | None = None
    n_samples: int = 5
    sample_size: int | None = None
    n_local: int = 2
    max_neighbors: int | None = None
    size_min: ArrayLike | None = None
    size_max: ArrayLike | None = None
    random_state: Seed = None
    n_jobs: int | None = None
    verbose: bool | int = False

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        demand: Any = None,
        candidates: Any = None,
    ) -> Self:
        """Find the medoids, and label the rows.

        Parameters
        ----------
        X : array-like, sparse matrix, frame or list of n_samples items
            Data of any kind that the metric takes. It may also be a memory map, or a Dask array,
            frame, series or bag.
        y : ignored
        sample_weight : array-like of shape (n_samples,), default=None
            Each row's weight. A row of weight 0 gets a label, and takes no other part.
        demand : array-like of shape (n_samples,), default=None
            What each row adds to its cluster's size. None is its weight.
        candidates : data of X's kind, default=None
            The items that may be medoids, in place of the rows. `fixed_medoids`, `init` and
            `medoid_indices_` then count among them.

        Returns
        -------
        self : estimator
            The fitted estimator.
        """
        self._check_parameters()
        rng = make_generator(self.random_state)
        X = with_columns_as_rows(X) if self._takes_matrix else X
        with self._fitting(X, sample_weight) as rows:
            if self._counts_sizes(demand) or candidates is not None:
                subject = "Size limits, demand and candidates need"
                self._check_method(subject)
                self._fit_in_memory(held_whole(rows, subject), rng, demand, candidates)
            elif self._takes_partitions(rows):
                self._fit_partitions(rows, rng)
            else:
                self._fit_in_memory(rows, rng)
        self.n_distances_ = rows.meter.n_distances
        return self

    def _methods(self) -> dict[str, Callable[[Problem], Solution]]:
        def from_spread_start(
            loop: Callable[[Problem, Indices], Solution], problem: Problem
        ) -> Solution:
            return loop(problem, starting_medoids(problem, default="k-medoids++"))

        return {
            "auto": search,
            "fasterpam": partial(on_distinct_rows, fasterpam),
            "pam": partial(on_distinct_rows, pam),
            "alternate": partial(from_spread_start, alternate),
            "fames": partial(from_spread_start, alternate_with_fames),
            "clara": partial(clara, n_samples=self.n_samples, sample_size=self.sample_size),
            "clarans": partial(clarans, n_local=self.n_local, max_neighbors=self.max_neighbors),
        }

    def _check_parameters(self) -> None:
        if isinstance(self.init, str):
            check_choice("init", self.init, get_args(InitName))
        if not isinstance(self.squared, bool | np.bool_):
            raise ValueError(f"squared must be True or False, not {self.squared!r}.")
        for name in ("n_clusters", "n_axes", "n_samples", "n_local"):
            check_count(name, getattr(self, name))
        for name, least in [("max_iter", 0), ("sample_size", 1), ("max_neighbors", 1)]:
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), least)

    def _check_method(self, subject: str) -> None:
        if self.method != "auto":
            raise ValueError(f'{subject} method="auto", not method="{self.method}".')

    def _takes_partitions(self, rows: Rows) -> bool:
        """A memory map is an ordinary array to the methods that cannot take it in blocks."""
        if self.method in _ON_PARTITIONS and not self._takes_matrix:
            return not rows.in_memory
        if is_dask(rows.source) and self._takes_matrix:
            raise ValueError(
                'metric="precomputed" cannot run on Dask. Pass the items themselves, with a '
                "metric's name or a function: the default method needs no matrix."
            )
        if is_dask(rows.source):
            raise ValueError(
                f'method="{self.method}" needs the rows in memory, and cannot run on Dask. '
                'Use method="auto", which comes close to PAM, or method="fames".'
            )
        return False

    def _fit_in_memory(
        self, given: Rows, rng: np.random.Generator, demand: Any = None, candidates: Any = None
    ) -> None:
        X, k = given.source, int(self.n_clusters)
        space, weights = fit_space(self.metric, self.metric_params, given, candidates)
        if space.has_candidates:
            self._check_method(
                "Unless it is square and finite with a zero diagonal, a matrix needs"
            )
        start = read_start(with_columns_of(X, self.init, "init"), self.fixed_medoids, k, space, rng)
        is_limited = self._counts_sizes(demand)
        limits = self._read_limits(X, start.n_clusters, weights, demand) if is_limited else None
        solve = self._solve_among_candidates if space.has_candidates else self._solve_among_rows
        medoids, nearest, n_iter = solve(space, weights, start, rng)
        if limits is not None:
            problem = self._problem(space, weights, start, rng)
            result = medoids_within_limits(problem, limits, medoids, nearest)
            medoids = result.centres
            nearest = self._as_distances(space, result.labels, result.costs)
            self._keep_prices(result, limits)
        elif self._takes_matrix and len(start.named) == 0:
            _refuse_rows_as_costs(space, medoids, nearest.labels)
        self._keep_medoids(X, space, medoids, candidates)
        self.medoid_indices_, self.n_iter_ = medoids, n_iter
        self._keep_assignment(given, nearest)
        self.inertia_ = self._loss(weights, nearest.distances)

    def _solve_among_rows(
        self, space: Space, weights: Floats, start: Start, rng: np.random.Generator
    ) -> tuple[Indices, Nearest, int]:
        space, counts = space.caching_pairs(), weights > 0
        counts[start.named] = True
        rows = np.flatnonzero(counts)
        searched = space.subset(rows).charging_gaps(weights[rows])
        problem = self._problem(searched, weights[rows], start.among(rows, len(space)), rng)
        found, n_iter, guess = self._solve(problem)
        guess = guess if len(rows) == len(space) else None
        space.meter.expect(len(space) * len(found))
        return *self._finish(space, weights, rows[found], start, rng, guess), n_iter

    def _solve_among_candidates(
        self, space: Space, weights: Floats, start: Start, rng: np.random.Generator
    ) -> tuple[Indices, Nearest, int]:
        found = self._solve(self._problem(space.charging_gaps(weights), weights, start, rng))
        medoids = start.ordered(found.medoids)
        return medoids, assign_to_candidates(space, medoids), found.n_iter

    def _fit_partitions(self, given: Rows, rng: np.random.Generator) -> None:
        whole = PartitionedSpace.fitted(self.metric, self.metric_params, given)
        init = with_columns_of(given.source, self.init, "init")
        start = read_start(init, self.fixed_medoids, int(self.n_clusters), whole, rng)
        whole = replace(whole, squared=bool(self.squared))
        searched = whole.charging_gaps(given.head)
        sample = first_sample(searched, start.n_clusters, self.effort, start.named, rng)
        searched = whole.charging_gaps(sample)
        local_start = start.among(sample.numbers, len(whole))
        problem = self._problem(searched.space_of(sample), sample.weights, local_start, rng)
        if sample.size == len(whole) or len(start.fixed) == start.n_clusters:
            positions, n_iter, _ = self._solve(problem)
            found = sample.take(positions)
        else:
            found, n_iter = _ON_PARTITIONS[self.method](problem, sample, searched)
        del problem

        rows = sample.including(found)
        space, positions = whole.space_of(rows), rows.positions_of(found.numbers)
        local_start = start.among(rows.numbers, len(whole))
        medoids, _ = self._finish(space, rows.weights, positions, local_start, rng)
        given.meter.expect(len(whole) * len(medoids))
        self.inertia_ = whole.loss(rows.take(medoids))
        self._keep_medoids(rows.values, space, medoids)
        self.medoid_indices_, self.n_iter_ = rows.numbers[medoids], n_iter
        self._keep_assignment(given)
        slots = np.arange(len(medoids))
        is_frame = hasattr(self.labels_, "index")  # Its rows have no fixed positions to set.
        if not is_frame and (space.nearest(medoids, rows=medoids).first.labels != slots).any():
            self.labels_[self.medoid_indices_] = slots  # Identical medoids keep a cluster each.

    def _problem(
        self, space: Space, weights: Floats, start: Start, rng: np.random.Generator
    ) -> Problem:
        return Problem(
            space=self._with_loss(space),
            weights=weights / weights.max(),
            n_clusters=start.n_clusters,
            fixed=start.fixed,
            init=start.init,
            effort=self.effort,
            max_iter=self.max_iter,
            n_axes=self.n_axes,
            rng=rng,
        )

    def _solve(self, problem: Problem) -> Solution:
        if len(problem.fixed) == problem.n_clusters:
            return Solution(problem.fixed, 0)
        method = search_candidates if problem.space.has_candidates else self._methods()[self.method]
        return method(problem)

    def _finish(
        self,
        space: Space,
        weights: Floats,
        found: Indices,
        start: Start,
        rng: np.random.Generator,
        guess: Indices | None = None,
    ) -> tuple[Indices, Nearest]:
        medoids, n_fixed = start.ordered(found), len(start.fixed)
        if self.max_iter != 0:
            medoids = with_fuller_medoids(space, weights, medoids, rng, n_fixed, start.ordered)
        return label_rows(space, weights, medoids, n_fixed, guess)

    def _assign(self, X: Any) -> Nearest:
        nearest = super()._assign(X)
        if self._takes_matrix:
            check_reached(nearest.distances, "No medoid can be reached from")
        return nearest

    def _assign_with(self, X: Any, choose: Chooser) -> Nearest:
        space = self._space_to_medoids(X)
        costs = distance_costs(self._with_loss(space), np.arange(self._n_features_out))
        return self._as_distances(space, *choose(costs, len(space)))

    def _with_loss(self, space: Space) -> Space:
        return replace(space, squared=bool(self.squared))

    def _as_distances(self, space: Space, labels: Indices, costs: Floats) -> Nearest:
        return Nearest(labels, (np.sqrt(costs) if self.squared else costs).astype(space.dtype))

    def _loss(self, weights: Floats, distances: Floats) -> float:
        return super()._loss(weights * distances if self.squared else weights, distances)


def _refuse_rows_as_costs(space: Space, medoids: Indices, labels: Indices) -> None:
    """Measurements pass for a tall matrix of costs, but one of their columns tends to be lowest."""
    if len(space) > len(space.targets) and len(medoids) > 1 and np.ptp(labels) == 0:
        raise ValueError(
            f"The precomputed matrix is {len(space):,} x {len(space.targets):,}, not square. Its "
            f"columns were read as candidates. Column {medoids[labels[0]]} is the nearest to every "
            "row, which leaves one cluster. If these are the rows themselves and not their "
            'distances, use another metric than "precomputed".'
        )
