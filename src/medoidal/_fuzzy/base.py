"""The estimator behind fuzzy c-means and k-harmonic means."""

import warnings
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Self

from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from medoidal._data.frames import with_columns_of
from medoidal._data.inputs import as_partitions, serve
from medoidal._fuzzy.collapse import label_and_inspect
from medoidal._fuzzy.memberships import Exponents, Pulling, memberships
from medoidal._kmeans.base import CentreEstimator, warn_of_empty_clusters
from medoidal._kmeans.inputs import check_cluster_count
from medoidal._kmeans.search import starting_centres
from medoidal._kmeans.training import read_training
from medoidal._runtime.arrays import Floats
from medoidal._runtime.checks import check_count, check_number
from medoidal._runtime.passes import threads
from medoidal._runtime.progress import metered
from medoidal._runtime.seeds import Seed

# Centres that are stopped after fewer rounds, or by a looser tol, may be about to part again.
_ROUNDS_TO_JUDGE, _TOL_TO_JUDGE = 50, 1e-2


class SoftMeans(CentreEstimator):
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
        with threads(self.n_jobs), metered(type(self).__name__, self.verbose) as meter:
            training = read_training(self, X, sample_weight, self._reading(), meter)
            rows = training.rows
            check_cluster_count("n_clusters", self.n_clusters, rows.n_rows)
            init = with_columns_of(X, self.init, "init")
            starts = list(
                starting_centres(rows, self.n_clusters, init, self.n_init, self.random_state)
            )
            for power in powers:
                runs = (Pulling(rows, start, self._exponents(power), self.tol) for start in starts)
                ends = ((*run.finish(self.max_iter), run) for run in runs)
                centres, loss, run = min(ends, key=lambda end: end[2].loss)
                labelled, collapsed = label_and_inspect(rows, centres)
                has_settled = run.converged and self.tol <= _TOL_TO_JUDGE
                collapsed &= has_settled or run.n_iter >= _ROUNDS_TO_JUDGE
                if not collapsed:
                    break
        setattr(self, f"{self._power_name}_", power)
        self.cluster_centers_ = labelled.centres
        self.labels_ = training.labels(self, labelled.labels)
        self.inertia_ = labelled.error
        self.objective_ = self._objective(float(loss))
        self.n_iter_ = run.n_iter
        if collapsed:
            message = (
                f"Some centres have collapsed into one, as {self._power_name}={power:g} is too "
                f"soft for these rows. {self._cure}, or use fewer clusters."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        else:
            warn_of_empty_clusters(labelled.mass, "max_iter may be too low")
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Each row's membership of each cluster. A row's memberships sum to 1."""
        if partitions := as_partitions(X):
            check_is_fitted(self)
            return serve(self, "predict_proba", partitions, float, len(self.cluster_centers_))
        with threads(self.n_jobs):
            part, centres, _ = self._read_new(X)
            exponents = self._exponents(getattr(self, f"{self._power_name}_"))
            return memberships(part, centres, exponents)
