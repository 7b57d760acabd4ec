"""The k-means estimator."""

from functools import partial
from typing import Any, Self

import numpy as np

from medoidal._data.frames import with_columns_of
from medoidal._data.items import is_dask, join_rows
from medoidal._data.rows import MemoryRows, Rows
from medoidal._kmeans.base import MeansEstimator, warn_of_empty_clusters
from medoidal._kmeans.init import resolve_seeding
from medoidal._kmeans.inputs import check_cluster_count, check_width, is_auto
from medoidal._kmeans.lloyd import ALGORITHMS, Clustering, Lloyd, Rules
from medoidal._kmeans.parts import held
from medoidal._kmeans.robust import Median, Trimmed
from medoidal._kmeans.search import EFFORTS, SearchSettings, search
from medoidal._kmeans.training import Geometry, Training, read_training
from medoidal._runtime.checks import check_choice, check_count, check_number
from medoidal._runtime.memory import check_memory
from medoidal._runtime.passes import threads
from medoidal._runtime.progress import metered
from medoidal._runtime.seeds import Seed

_BYTES_PER_CENTRE_CELL = 64  # Centres, their sums and the candidates of a breath.


class KMeans(MeansEstimator):
    """k-means for dense or sparse rows, with scikit-learn's interface.

    X may also be a memory map, or a Dask collection, for which per-row results are lazy.

    Parameters
    ----------
    n_clusters : int, default=8
    init : str, array of shape (n_clusters, n_features) or callable, default="k-means++"
        "k-means++", "random" (rows), "random-partition" (the means of a random partition),
        "partition" (the means of consecutive runs of rows), "refined" (Bradley and Fayyad), the
        centres themselves, or `init(X, n_clusters, random_state)`.
    n_init : int or "auto", default="auto"
        Starts, of which the best is kept. "auto" is 10 for "random" or a callable, otherwise 1.
    max_iter : int, default=300
        The most rounds in one run of Lloyd's algorithm.
    tol : float, default=1e-4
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
    trim : float in (0, 1], default=0.9
    stop : {"converged", "early"}, default="converged"
        "early" also stops when the inertia rises, and returns the round before.
    breathing : bool or "auto", default="auto"
        Whether to move centres between regions. "auto" does with the default `init`, `update`
        and `stop`.
    copy_x : bool, default=True
        Accepted for scikit-learn's sake. X is never modified.
    random_state : int, RandomState, Generator or None, default=None
    n_jobs : int or None, default=None
        Threads; None is every core, within OpenMP's limit. Results do not depend on it.
    verbose : bool, default=False
        Show progress on standard error.

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, n_features)
    labels_ : array of shape (n_samples,)
    inertia_ : float
        The weighted sum over all rows of the squared distance to the nearest centre, or of
        1 - cosine with `metric="cosine"`.
    cluster_weights_ : array of shape (n_clusters,)
        The weight in each cluster, over all batches after `partial_fit`.
    n_iter_ : int
        Rounds in the last run of the best start.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        algorithm: str = "auto",
        effort: str = "normal",
        metric: str = "euclidean",
        update: str = "mean",
        trim: float = 0.9,
        stop: str = "converged",
        breathing: bool | str = "auto",
        copy_x: bool = True,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.algorithm = algorithm
        self.effort = effort
        self.metric = metric
        self.update = update
        self.trim = trim
        self.stop = stop
        self.breathing = breathing
        self.copy_x = copy_x
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Find the centres, and label the rows."""
        with self._fitting(X, sample_weight) as rows:
            training = read_training(self, rows, self._geometry())
            check_cluster_count("n_clusters", self.n_clusters, training.rows.n_rows)
            best = self._search(training.rows, with_columns_of(X, self.init, "init"))
            self._keep(best, training)
        warn_of_empty_clusters(best.mass)
        return self

    def partial_fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Learn from one more batch. `labels_` and `inertia_` then describe that batch.

        The batch is clustered together with the centres so far, each weighing as much as the rows
        it stands for. So a group that first appears late in the stream still gets a centre.
        """
        if is_dask(X):
            raise TypeError("partial_fit takes a batch in memory. Pass a Dask collection to fit.")
        if not hasattr(self, "cluster_centers_"):
            return self.fit(X, sample_weight=sample_weight)
        if self.n_clusters != len(self.cluster_centers_):
            raise ValueError("n_clusters has changed since the last batch. Call fit to start anew.")
        with threads(self.n_jobs), metered("KMeans", self.verbose) as meter:
            batch = read_training(
                self, MemoryRows(X, sample_weight, meter), self._geometry(), False
            )
            centres, part = self.cluster_centers_, batch.rows.head
            check_width(part.values, centres)
            weights = np.concatenate([self.cluster_weights_, part.weights])
            best = self._search(held(join_rows([centres, part.values]), weights, meter), centres)
            labels, errors = best.labels[len(centres) :], best.errors[len(centres) :]
            error = np.sum(part.weights * errors)
            self._keep(best._replace(labels=labels, errors=errors, error=error), batch)
        return self

    def _geometry(self) -> Geometry:
        check_choice("metric", self.metric, ("euclidean", "cosine"))
        return Geometry(accept_sparse=True, spherical=self.metric == "cosine")

    def _settings(self, init: Any, n_features: int) -> SearchSettings:
        check_count("max_iter", self.max_iter)
        check_number("tol", self.tol, 0)
        check_choice("algorithm", self.algorithm, ALGORITHMS)
        check_choice("effort", self.effort, EFFORTS)
        check_choice("stop", self.stop, ("converged", "early"))
        check_number("trim", self.trim, 0, most=1, strict=True)
        methods: dict[str, Any] = {
            "mean": Lloyd,
            "trimmed": partial(Trimmed, trim=self.trim),
            "median": Median,
        }
        check_choice("update", self.update, methods)
        rules = Rules(
            max_iter=self.max_iter,
            algorithm=self.algorithm,
            spherical=self.metric == "cosine",
            tol=self.tol,
            stop_early=self.stop == "early",
        )
        seeding, n_starts = resolve_seeding(init, self.n_init, self.n_clusters, n_features)
        method = methods[self.update]
        return SearchSettings(
            self.n_clusters, seeding, rules, self.effort, self._breathes(), method, n_starts
        )

    def _breathes(self) -> bool:
        if isinstance(self.breathing, bool | np.bool_):
            return bool(self.breathing)
        if not is_auto(self.breathing):
            raise ValueError(f"breathing must be True, False or 'auto', not {self.breathing!r}.")
        choices = (self.init, self.update, self.stop)
        return isinstance(self.init, str) and choices == ("k-means++", "mean", "converged")

    def _search(self, rows: Rows, init: Any) -> Clustering:
        settings = self._settings(init, rows.head.n_features)
        n_bytes = _BYTES_PER_CENTRE_CELL * self.n_clusters * rows.head.n_features
        if n_bytes > 2**30:  # Asking for the free memory would slow small fits.
            subject = (
                f"Fitting {self.n_clusters} dense centres of {rows.head.n_features:,} features"
            )
            check_memory(n_bytes, subject, "Use fewer features or clusters.")
        return search(rows, settings, self.random_state)

    def _keep(self, best: Clustering, training: Training) -> None:
        super()._keep(best, training)
        self.cluster_weights_ = best.mass

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
