"""The estimator behind fuzzy c-means and k-harmonic means."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from medoidal._data.frames import with_columns_of
from medoidal._data.notices import warn
from medoidal._data.rows import Rows
from medoidal._fuzzy.collapse import label_and_inspect
from medoidal._fuzzy.memberships import Exponents, SoftIteration, memberships
from medoidal._kmeans.base import MeansEstimator, warn_of_empty_clusters
from medoidal._kmeans.init import GivenCentres, SeedingName
from medoidal._kmeans.inputs import check_cluster_count
from medoidal._kmeans.lloyd import Clustering, label_rows
from medoidal._kmeans.parts import sampled, variance
from medoidal._kmeans.search import starting_centres
from medoidal._kmeans.training import read_training
from medoidal._runtime.arrays import Floats
from medoidal._runtime.checks import check_count, check_number
from medoidal._runtime.seeds import Seed

# Centres that are stopped after fewer rounds, or by a looser tol, may be about to part again.
_ROUNDS_TO_JUDGE, _TOL_TO_JUDGE = 50, 1e-2

# The sample that rules out powers places a centre to a tenth of its cluster's spread, where a
# collapse closes two thirds of a gap. It costs a few percent if it is a sixteenth of the rows.
_ROWS_PER_CLUSTER, _LEAST_ROWS, _LEAST_SAVING = 100, 1000, 16


class _SoftFit(NamedTuple):
    clustering: Clustering
    power: float
    loss: float
    has_collapsed: bool


@dataclass(eq=False, repr=False)
class SoftMeans(MeansEstimator):
    """Centres on which every row pulls, by a power of its distance."""

    _power_name: ClassVar[str]  # The parameter that sets how soft the memberships are,
    _cure: ClassVar[str]  # and which way it must go to keep centres apart.

    n_clusters: int = 8
    _: KW_ONLY
    init: Literal["k-means"] | SeedingName | GivenCentres = "k-means"
    n_init: int = 1
    max_iter: int = 300
    tol: float = 1e-6
    random_state: Seed = None
    n_jobs: int | None = None
    verbose: bool | int = False

    @abstractmethod
    def _powers(self) -> Sequence[float]:
        """The checked parameter or, for "auto", the values to try from the softest on."""

    @abstractmethod
    def _exponents(self, power: float) -> Exponents:
        """The method's exponents for a value of its parameter."""

    def _objective(self, loss: float) -> float:
        return loss

    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Find the centres, and label the rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, as finite numbers.
            It may also be a memory map, or a Dask array, frame or bag.
        y : ignored
        sample_weight : array-like of shape (n_samples,), default=None
            Each row's weight. A row of weight 0 gets a label, and takes no other part.

        Returns
        -------
        self : estimator
            The fitted estimator.
        """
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
            spread = variance(rows)
            powers = self._worth_trying(rows, starts[0], powers, spread)
            best = self._softest(rows, starts, powers, spread)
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

    def _worth_trying(
        self, rows: Rows, start: Floats, powers: Sequence[float], spread: float
    ) -> Sequence[float]:
        """Without the powers that collapse on a sample, whose noise only helps centres apart."""
        size = max(_ROWS_PER_CLUSTER * len(start), _LEAST_ROWS)
        if len(powers) == 1 or rows.n_rows < _LEAST_SAVING * size:
            return powers
        centres = np.array(start, rows.head.dtype, order="C")
        sample = sampled(rows, size, np.random.default_rng(0), centres)
        # A centre whose few rows the sample has missed would seem to collapse under any power.
        labelled, _ = label_rows(sample, centres)
        centres = centres[labelled.mass > 0]
        return powers[powers.index(self._softest(sample, [centres], powers, spread).power) :]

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
