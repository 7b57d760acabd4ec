"""The estimator behind fuzzy c-means and k-harmonic means."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from sklearn.exceptions import ConvergenceWarning

from medoidal._data.frames import with_columns_of
from medoidal._data.notices import warn
from medoidal._data.rows import Rows
from medoidal._fuzzy.collapse import label_and_inspect
from medoidal._fuzzy.memberships import Exponents, SoftIteration, memberships
from medoidal._kmeans.base import MeansEstimator, warn_of_empty_clusters
from medoidal._kmeans.inputs import check_cluster_count
from medoidal._kmeans.lloyd import Clustering
from medoidal._kmeans.parts import variance
from medoidal._kmeans.search import starting_centres
from medoidal._kmeans.training import read_training
from medoidal._runtime.arrays import Floats
from medoidal._runtime.checks import check_count, check_number
from medoidal._runtime.seeds import Seed

# Centres that are stopped after fewer rounds, or by a looser tol, may be about to part again.
_ROUNDS_TO_JUDGE, _TOL_TO_JUDGE = 50, 1e-2


class _SoftFit(NamedTuple):
    clustering: Clustering
    power: float
    loss: float
    has_collapsed: bool


class SoftMeans(MeansEstimator):
    """Centres on which every row pulls, by a power of its distance."""

    _power_name: str  # The parameter that sets how soft the memberships are,
    _cure: str  # and which way it must go to keep centres apart.

    def __init__(
        self,
        n_clusters: int,
        init: Any,
        n_init: int,
        max_iter: int,
        tol: float,
        random_state: Seed,
        n_jobs: int | None,
        verbose: bool | int,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @abstractmethod
    def _powers(self) -> Sequence[float]:
        """The checked parameter or, for "auto", the values to try from the softest on."""

    @abstractmethod
    def _exponents(self, power: float) -> Exponents:
        """The method's exponents for a value of its parameter."""

    def _objective(self, loss: float) -> float:
        return loss

    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Find the centres, and label the rows."""
        powers = self._powers()
        check_count("max_iter", self.max_iter)
        check_number("tol", self.tol, 0)
        with self._fitting(X, sample_weight) as given:
            training = read_training(self, given, self._geometry())
            rows = training.rows
            check_cluster_count("n_clusters", self.n_clusters, rows.n_rows)
            init = with_columns_of(X, self.init, "init")
            starts = list(
                starting_centres(rows, self.n_clusters, init, self.n_init, self.random_state)
            )
            best = self._softest(rows, starts, powers, variance(rows))
            setattr(self, f"{self._power_name}_", best.power)
            self.objective_ = self._objective(best.loss)
            self._keep(best.clustering, training)
        if best.has_collapsed:
            warn(
                f"Some centres have collapsed into one, as {self._power_name}={best.power:g} is "
                f"too soft for these rows. {self._cure}, or use fewer clusters.",
                ConvergenceWarning,
            )
        else:
            warn_of_empty_clusters(best.clustering.mass)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Share each row among the clusters.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        memberships : ndarray of shape (n_samples, n_clusters)
            A row's memberships sum to 1. For a Dask collection they are lazy.
        """
        return self._per_row("_memberships", self._new_rows(X), float, self._n_features_out)

    def _memberships(self, X: Any) -> Floats:
        part, centres, _ = self._read_new(X)
        return memberships(part, centres, self._exponents(getattr(self, f"{self._power_name}_")))

    def _softest(
        self, rows: Rows, starts: list[Floats], powers: Sequence[float], spread: float
    ) -> _SoftFit:
        """The best start's fit under the first power that keeps the centres apart, or the last."""
        for power in powers:
            exponents = self._exponents(power)
            runs = (SoftIteration(rows, start, exponents, self.tol, spread) for start in starts)
            ends = ((*run.finish(self.max_iter), run) for run in runs)
            centres, loss, run = min(ends, key=lambda end: end[2].loss)
            labelled, collapsed = label_and_inspect(rows, centres, spread)
            has_settled = run.converged and self.tol <= _TOL_TO_JUDGE
            collapsed &= has_settled or run.n_iter >= _ROUNDS_TO_JUDGE
            if not collapsed:
                break
        return _SoftFit(labelled._replace(n_iter=run.n_iter), power, float(loss), collapsed)
