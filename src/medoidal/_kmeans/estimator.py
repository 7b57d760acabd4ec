"""The k-means estimator."""

from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metaestimators import available_if

from medoidal._base.limited import Chooser, LimitedEstimator, held_whole
from medoidal._base.options import Effort, is_auto
from medoidal._data.frames import with_columns_of
from medoidal._data.items import is_dask, join_rows
from medoidal._data.rows import MemoryRows, Rows
from medoidal._data.weights import check_weights
from medoidal._distances.kernels.nearest import Nearest
from medoidal._kmeans.base import MeansEstimator, warn_of_empty_clusters
from medoidal._kmeans.init import GivenCentres, SeedingName, resolve_seeding
from medoidal._kmeans.inputs import check_cluster_count, check_width
from medoidal._kmeans.limited import means_within_limits, square_costs
from medoidal._kmeans.lloyd import DEFAULT_TOL, Algorithm, Clustering, Lloyd, Rules
from medoidal._kmeans.parts import held
from medoidal._kmeans.robust import Median, Trimmed
from medoidal._kmeans.search import Search
from medoidal._kmeans.training import Geometry, Training, read_training
from medoidal._limits.effort import DESCENT_ONLY, EFFORTS
from medoidal._limits.limits import Limits
from medoidal._runtime.arrays import Floats
from medoidal._runtime.checks import check_count, check_number
from medoidal._runtime.memory import check_memory
from medoidal._runtime.seeds import Seed, make_generator

_BYTES_PER_CENTRE_CELL = 64  # Centres, their sums and the candidates of a breath.
_TIGHT = 0.25  # Limits with less slack leave little of a start, so a fast one will do.
_BYTES_TO_CHECK = 2**30  # Asking for the free memory would slow smaller fits.


@dataclass(eq=False, repr=False)
class KMeans(LimitedEstimator, MeansEstimator):
    """k-means for dense or sparse rows, with scikit-learn's interface.

    X may also be a memory map, or a Dask collection, for which per-row results are lazy.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    init : str, array-like of shape (n_clusters, n_features) or callable, default="k-means++"
        "k-means++", "random" (rows), "random-partition" (the means of a random partition),
        "partition" (the means of consecutive runs of rows), "refined" (Bradley and Fayyad), the
        centres themselves, or `init(X, n_clusters, random_state)`.
    n_init : int or "auto", default="auto"
        Starts, of which the best is kept. "auto" is 10 for "random" or a callable, otherwise 1.
    max_iter : int, default=300
        The most rounds in one run of Lloyd's algorithm.
    tol : float, default=0.0001
        A run ends when the centres' squared shifts sum to this share of the mean variance of the
        features. After breathing, it ends when a round gains `tol / 100` of the inertia.
    algorithm : {"auto", "lloyd", "elkan", "half-distance"}, default="auto"
        Which distances are skipped; the result is the same. "auto" and "elkan" keep the bounds
        that suit the data's shape, "lloyd" skips none, and "half-distance" skips the rows within
        half the way to the next centre.
    effort : {"fast", "normal", "thorough"}, default="normal"
        "fast" trains on a sample and labels all rows. "thorough" breathes longer, on more rows.
    metric : {"euclidean", "cosine"}, default="euclidean"
        "cosine" is spherical k-means: only the rows' directions count.
    update : {"mean", "trimmed", "median"}, default="mean"
        Where a centre goes: to its members' mean, to the mean of those within `trim` times the
        largest distance among them, or to their geometric median.
    trim : float, default=0.9
        For `update="trimmed"`: the share of a cluster's radius that counts, above 0 and up to 1.
    stop : {"converged", "early"}, default="converged"
        "early" also stops when the inertia rises, and returns the round before.
    breathing : bool or "auto", default="auto"
        Whether to move centres between regions. "auto" does with the default `init`, `update`
        and `stop`.
    copy_x : bool, default=True
        Accepted for scikit-learn's sake. X is never modified.
    size_min : float or array-like of shape (n_clusters,), default=None
        The least size of every cluster, or of each. A size is a count of rows, or the sum of their
        `demand`.
    size_max : float or array-like of shape (n_clusters,), default=None
        The greatest size. With limits, the rows must be in memory and `update` "mean".
    random_state : int, RandomState or Generator, default=None
        One seed gives one result, on any number of threads.
    n_jobs : int, default=None
        The number of threads. None is every core, within OpenMP's limit, and -2 is all but one.
    verbose : bool, default=False
        Show progress and the time left on standard error.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The centres: float32 if that holds the rows exactly, and otherwise float64.
    labels_ : ndarray of shape (n_samples,)
        Each row's nearest centre, unless size limits say otherwise. Ties go to the lowest label.
        After a fit on Dask they are lazy, and are left out of pickles and saved models.
    distances_ : ndarray of shape (n_samples,)
        Each row's distance to that centre, in the units of `transform`. Lazy where `labels_` is.
    inertia_ : float
        The weighted sum over all rows of the squared distance to their centres, or of
        1 - cosine with `metric="cosine"`.
    cluster_weights_ : ndarray of shape (n_clusters,)
        The weight in each cluster, over all batches after `partial_fit`.
    prices_ : ndarray of shape (n_clusters,)
        After a fit with limits or a demand: what a row pays for each unit of its demand, in the
        units of `inertia_`. It is above 0 where `size_max` binds, and below where `size_min` does.
    cluster_sizes_ : ndarray of shape (n_clusters,)
        After such a fit: each cluster's total demand.
    demand_per_weight_ : float
        After such a fit: the total demand over the total weight, which `predict` takes as typical.
    n_iter_ : int
        Rounds in the last run of the best start.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The columns' names, if X was a frame whose labels are strings.

    References
    ----------
    Arthur and Vassilvitskii, "k-means++: The Advantages of Careful Seeding", SODA 2007.

    Fritzke, "Breathing K-Means", arXiv 2006.15666.

    Yadav and Sharma, "Advanced Methods to Improve Performance of K-Means Algorithm: A Review",
    Global Journal of Computer Science and Technology 12(9), 2012.

    Examples
    --------
    >>> X = [[1, 2], [1, 4], [1, 0], [9, 2], [9, 4], [9, 0]]
    >>> model = KMeans(2, random_state=0).fit(X)
    >>> sorted(model.cluster_centers_.tolist()), model.inertia_
    ([[1.0, 2.0], [9.0, 2.0]], 16.0)
    >>> model.distances_.tolist()
    [0.0, 2.0, 2.0, 0.0, 2.0, 2.0]
    """

    n_clusters: int = 8
    _: KW_ONLY
    init: SeedingName | GivenCentres = "k-means++"
    n_init: int | Literal["auto"] = "auto"
    max_iter: int = 300
    tol: float = DEFAULT_TOL
    algorithm: Algorithm = "auto"
    effort: Effort = "normal"
    metric: Literal["euclidean", "cosine"] = "euclidean"
    update: Literal["mean", "trimmed", "median"] = "mean"
    trim: float = 0.9
    stop: Literal["converged", "early"] = "converged"
    breathing: bool | Literal["auto"] = "auto"
    copy_x: bool = True
    size_min: ArrayLike | None = None
    size_max: ArrayLike | None = None
    random_state: Seed = None
    n_jobs: int | None = None
    verbose: bool | int = False

    def fit(self, X: Any, y: None = None, sample_weight: Any = None, demand: Any = None) -> Self:
        """Find the centres, and label the rows.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows, as finite numbers.
            It may also be a memory map, or a Dask array, frame or bag.
        y : ignored
        sample_weight : array-like of shape (n_samples,), default=None
            Each row's weight. A row of weight 0 gets a label, and takes no other part.
        demand : array-like of shape (n_samples,), default=None
            What each row adds to its cluster's size. None is its weight.

        Returns
        -------
        self : estimator
            The fitted estimator.
        """
        with self._fitting(X, sample_weight) as given:
            is_limited = self._counts_sizes(demand)
            rows = held_whole(given, "Size limits and demand need") if is_limited else given
            training = read_training(self, rows, self._geometry())
            check_cluster_count("n_clusters", self.n_clusters, training.rows.n_rows)
            init = with_columns_of(X, self.init, "init")
            if is_limited:
                weights = check_weights(sample_weight, training.rows.n_rows, X)
                self._fit_within(
                    self._read_limits(X, self.n_clusters, weights, demand), training, init
                )
            else:
                self._keep(self._search(training.rows, init, self.effort), training)
        warn_of_empty_clusters(self.cluster_weights_)
        return self

    def _check_unlimited(self) -> bool:
        if self._has_limits:
            raise AttributeError(
                "partial_fit cannot keep size limits, which need all rows at once."
            )
        return True

    @available_if(_check_unlimited)
    def partial_fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Learn from one more batch. `labels_`, `distances_` and `inertia_` then describe it.

        The batch is clustered together with the centres so far, each weighing as much as the rows
        it stands for. So a group that first appears late in the stream still gets a centre.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows, as finite numbers.
        y : ignored
        sample_weight : array-like of shape (n_samples,), default=None
            Each row's weight. A row of weight 0 gets a label, and takes no other part.

        Returns
        -------
        self : estimator
            The fitted estimator.
        """
        if is_dask(X):
            raise TypeError("partial_fit takes a batch in memory. Pass a Dask collection to fit.")
        if not hasattr(self, "cluster_centers_"):
            return self.fit(X, sample_weight=sample_weight)
        if self.n_clusters != len(self.cluster_centers_):
            raise ValueError("n_clusters has changed since the last batch. Call fit to start anew.")
        with self._fitting(X, sample_weight) as given:
            meter = given.meter
            rows = MemoryRows(X, sample_weight, meter)  # A batch is read whole, from a map too.
            batch = read_training(self, rows, self._geometry(), reset=False)
            centres, part = self.cluster_centers_, batch.rows.head
            check_width(part.values, centres)
            weights = np.concatenate([self.cluster_weights_, part.weights])
            best = self._search(
                held(join_rows([centres, part.values]), weights, meter), centres, self.effort
            )
            labels, errors = best.labels[len(centres) :], best.errors[len(centres) :]
            error = np.sum(part.weights * errors)
            self._keep(best._replace(labels=labels, errors=errors, error=error), batch)
        return self

    def _geometry(self) -> Geometry:
        return Geometry(accept_sparse=True, spherical=self.metric == "cosine")

    def _fit_within(self, limits: Limits, training: Training, init: Any) -> None:
        if self.update != "mean":
            raise ValueError(f'Size limits and demand need update="mean", not {self.update!r}.')
        is_given = not (isinstance(init, str) or callable(init))
        is_tight = limits.slack < _TIGHT and not is_given
        start = self._search(training.rows, init, "fast" if is_tight else self.effort)
        if is_tight and limits.is_nearly_met(start.labels):
            start = self._search(training.rows, init, self.effort)
        effort = DESCENT_ONLY if is_given else EFFORTS[self.effort]
        rows, rng = training.rows, make_generator(self.random_state)
        best, result = means_within_limits(rows, limits, start, self._rules(), effort, rng)
        self._keep(best, training)
        self.labels_ = result.labels.astype(np.int32)  # The limits bind blank rows too.
        self._keep_prices(result, limits)

    def _assign_with(self, X: Any, choose: Chooser) -> Nearest:
        part, centres, blank = self._read_new(X)
        labels, costs = choose(square_costs(part, centres, blank is not None), part.n_rows)
        distances = np.sqrt(costs) if blank is None else np.where(blank, 1, costs)
        return Nearest(labels.astype(np.int32), distances.astype(part.dtype))

    def _loss(self, weights: Floats, distances: Floats) -> float:
        return float(
            np.sum((weights if self._geometry().spherical else weights * distances) * distances)
        )

    def _search(self, rows: Rows, init: Any, effort: Effort) -> Clustering:
        check_count("max_iter", self.max_iter)
        check_number("tol", self.tol, 0)
        check_number("trim", self.trim, 0, most=1, strict=True)
        k, n_features = self.n_clusters, rows.head.n_features
        seeding, n_starts = resolve_seeding(init, self.n_init, k, n_features)
        if (n_bytes := _BYTES_PER_CENTRE_CELL * k * n_features) > _BYTES_TO_CHECK:
            subject = f"Fitting {k} dense centres of {n_features:,} features"
            check_memory(n_bytes, subject, "Use fewer features or clusters.")
        methods: dict[str, Any] = {
            "mean": Lloyd,
            "trimmed": partial(Trimmed, trim=self.trim),
            "median": Median,
        }
        search = Search(
            rows, k, seeding, self._rules(), effort, self._breathes(), methods[self.update]
        )
        return search.best_of(n_starts, self.random_state)

    def _rules(self) -> Rules:
        return Rules(
            max_iter=self.max_iter,
            algorithm=self.algorithm,
            spherical=self.metric == "cosine",
            tol=self.tol,
            stop_early=self.stop == "early",
        )

    def _breathes(self) -> bool:
        if isinstance(self.breathing, bool | np.bool_):
            return bool(self.breathing)
        if not is_auto(self.breathing):
            raise ValueError(f"breathing must be True, False or 'auto', not {self.breathing!r}.")
        choices = (self.init, self.update, self.stop)
        return isinstance(self.init, str) and choices == ("k-means++", "mean", "converged")

    def _keep(self, best: Clustering, training: Training) -> None:
        super()._keep(best, training)
        self.cluster_weights_ = best.mass

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
