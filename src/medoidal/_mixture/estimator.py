"""The Gaussian mixture estimator."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import DensityMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from medoidal._base.estimator import RowEstimator
from medoidal._data.frames import with_columns_of
from medoidal._data.rows import Rows
from medoidal._data.weights import check_weights
from medoidal._kmeans.inputs import (
    check_cluster_count,
    check_width,
    is_auto,
    read_centres,
    read_table,
)
from medoidal._kmeans.parts import as_part, transformed
from medoidal._kmeans.search import starting_centres
from medoidal._kmeans.training import Geometry, read_training
from medoidal._mixture.densities import evaluate
from medoidal._mixture.em import (
    COVARIANCE_TYPES,
    ExpectationMaximisation,
    Mixture,
    around,
    automatic_ridge,
    covariance_shape,
    has_matrices,
    precision_factors,
    spreads,
)
from medoidal._mixture.units import Units
from medoidal._runtime.arrays import Array, Floats
from medoidal._runtime.blas import one_blas_thread
from medoidal._runtime.checks import check_choice, check_count, check_number
from medoidal._runtime.memory import check_memory
from medoidal._runtime.seeds import Seed, make_generator

_SEEDINGS = {
    "kmeans": "k-means",
    "k-means++": "k-means++",
    "random": "random-partition",
    "random_from_data": "random",
}
_COPIES_OF_MATRICES = 12  # Held at once during a round.


class GaussianMixture(DensityMixin, RowEstimator):
    """A mixture of Gaussians fitted by EM, with scikit-learn's interface and row weights.

    Parameters
    ----------
    n_components : int, default=1
    covariance_type : {"full", "tied", "diag", "spherical"}, default="full"
        A matrix per component, one for all, a diagonal per component, or a variance per component.
    tol : float, default=1e-3
        Stop when the mean log-likelihood changes by less.
    reg_covar : float or "auto", default="auto"
        A number is added to every variance. "auto" adds a millionth of each column's own variance,
        or less if that would widen a starting component by over 0.1%.
    max_iter : int, default=100
        The most rounds of one start.
    n_init : int, default=1
        Starts, of which the likeliest is kept.
    init_params : {"kmeans", "k-means++", "random", "random_from_data"}, default="kmeans"
        Where the starting centres come from. Each component starts from the rows nearest to one.
    weights_init, means_init, precisions_init : array or None, default=None
        Starting parameters. `means_init` takes the place of `init_params`.
    warm_start : bool, default=False
        Continue from the last fit.
    verbose_interval : int, default=10
        Accepted for scikit-learn's sake.
    random_state, n_jobs, verbose
        As in `KMeans`.

    Attributes
    ----------
    weights_, means_, covariances_, precisions_, precisions_cholesky_ : float64 arrays
        The parameters, shaped as in scikit-learn.
    labels_ : array of shape (n_samples,)
        Each row's likeliest component.
    reg_covar_ : float or array of shape (n_features,)
        What was added to the variances.
    converged_ : bool
    n_iter_ : int
    lower_bounds_ : array of shape (n_iter_,)
        The weighted mean log-likelihood at the beginning of each round of the best start.
    lower_bound_ : float
        The last of those.
    """

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        tol: float = 1e-3,
        reg_covar: float | str = "auto",
        max_iter: int = 100,
        n_init: int = 1,
        init_params: str = "kmeans",
        weights_init: Any = None,
        means_init: Any = None,
        precisions_init: Any = None,
        random_state: Seed = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        verbose: bool | int = False,
        verbose_interval: int = 10,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.verbose_interval = verbose_interval

    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Find the parameters, and label the rows."""
        resuming = self.warm_start and hasattr(self, "means_")
        with self._fitting(X, sample_weight) as given, one_blas_thread():
            rows = read_training(self, given, Geometry(), reset=not resuming).rows
            self._check_parameters(rows.n_rows, rows.head.n_features)
            likelihood = self.lower_bound_ if resuming else -np.inf
            runs = (
                ExpectationMaximisation(rows, start, self.tol, ridge, likelihood)
                for start, ridge in ([self._resumed()] if resuming else self._starts(rows, X))
            )
            best = max(
                (run.run(self.max_iter) for run in runs), key=lambda run: run.likelihoods[-1]
            )
            self._keep(best)
            if rows.in_memory:
                _, self.labels_, _ = evaluate(rows.head, best.mixture.components(), False)
            else:
                self.labels_ = self._per_row("_labels", rows, self._label_dtype)
        if self.max_iter > 0 and not best.converged:
            message = "The best start did not converge. Raise max_iter or tol, or try other starts."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def fit_predict(self, X: Any, y: None = None, sample_weight: Any = None) -> Array:
        """Fit, and return each row's likeliest component."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def predict_proba(self, X: Any) -> Floats:
        """The probability that each row comes from each component."""
        return self._per_row("_probabilities", self._new_rows(X), float, len(self.means_))

    def score_samples(self, X: Any) -> Floats:
        """The logarithm of the density at each row."""
        return self._per_row("_log_densities", self._new_rows(X), float)

    def score(self, X: Any, y: None = None, sample_weight: Any = None) -> float:
        """The weighted mean log-likelihood."""
        likelihood, weight = self._total("_likelihood", self._new_rows(X, sample_weight))
        return float(likelihood / weight)

    def bic(self, X: Any, sample_weight: Any = None) -> float:
        """The Bayesian information criterion; lower is better. A weight counts as so many rows."""
        likelihood, weight = self._total("_likelihood", self._new_rows(X, sample_weight))
        return float(-2 * likelihood + self._n_parameters() * np.log(weight))

    def aic(self, X: Any, sample_weight: Any = None) -> float:
        """Akaike's information criterion; lower is better."""
        likelihood, _ = self._total("_likelihood", self._new_rows(X, sample_weight))
        return float(-2 * likelihood + 2 * self._n_parameters())

    def sample(self, n_samples: int = 1) -> tuple[Floats, Array]:
        """Rows drawn from the mixture, component by component, and their components."""
        check_is_fitted(self)
        check_count("n_samples", n_samples)
        rng, mixture = make_generator(self.random_state), self._mixture()
        counts = rng.multinomial(n_samples, mixture.weights)
        noise = rng.standard_normal((n_samples, mixture.means.shape[1]))
        groups = np.split(noise, np.cumsum(counts)[:-1])
        for group, spread in zip(groups, mixture.per_component(mixture.covariances), strict=True):
            group[:] = (
                group @ np.linalg.cholesky(spread).T if spread.ndim == 2 else group * spread**0.5
            )
        labels = np.repeat(np.arange(len(counts)), counts)
        return noise + mixture.means[labels], labels

    def _check_parameters(self, n_rows: int, n_features: int) -> None:
        check_cluster_count("n_components", self.n_components, n_rows)
        check_choice("covariance_type", self.covariance_type, COVARIANCE_TYPES)
        check_choice("init_params", self.init_params, _SEEDINGS)
        check_count("max_iter", self.max_iter, 0)
        check_count("n_init", self.n_init)
        check_number("tol", self.tol, 0)
        if not is_auto(self.reg_covar):
            check_number("reg_covar, unless it is 'auto',", self.reg_covar, 0)
        if has_matrices(self.covariance_type):
            n_bytes = _COPIES_OF_MATRICES * 8 * self.n_components * n_features**2
            way_out = "Use covariance_type='diag', or fewer features."
            check_memory(n_bytes, f"A mixture with covariances of {n_features} features", way_out)

    def _given(self, X: Any, n_features: int) -> dict[str, Any]:
        """The user's starting parameters, named as in `Mixture`."""
        kind, n_components = self.covariance_type, self.n_components
        given: dict[str, Any] = {}
        if self.weights_init is not None:
            given["weights"] = _read_weights(self.weights_init, n_components)
        if self.means_init is not None:
            means = with_columns_of(X, self.means_init, "means_init")
            given["means"] = read_centres("means_init", means, n_components, n_features)
        if self.precisions_init is not None:
            shape = covariance_shape(kind, n_components, n_features)
            given |= _read_precisions(self.precisions_init, kind, shape)
        return given

    def _starts(self, rows: Rows, X: Any) -> Iterator[tuple[Mixture, float | Floats]]:
        """Each start, with what to add to its variances. That is the same for all, to be fair."""
        kind, given = self.covariance_type, self._given(X, rows.head.n_features)
        measure = partial(Units.of, rows, kind == "spherical", seeks_groups="means" not in given)
        ridge: Any = self.reg_covar
        if len(given) == len(Mixture._fields) - 1:
            start = Mixture(kind, **given)
            if is_auto(ridge):
                ridge = automatic_ridge(measure(), start.weights, start.variances())
            yield start, ridge
            return
        units = measure()
        for centres in self._centres(rows, units, given.get("means")):
            if "means" in given and "factors" not in given:  # Nothing else parts equal means.
                given["means"] = centres
            sharp, moments = around(rows, centres, kind, units)
            if is_auto(ridge):
                ridge = automatic_ridge(units, *spreads(moments))
            yield sharp.refitted(moments, ridge)._replace(**given), ridge

    def _centres(self, rows: Rows, units: Units, means: Floats | None) -> list[Floats]:
        """Each start's centres, which are sought among standardised rows."""
        if means is not None and len(np.unique(means, axis=0)) == len(means):
            return [means.astype(np.float64)]
        init = _SEEDINGS[self.init_params] if means is None else units.standardised(means)
        standardised = transformed(rows, units.standardised)
        found = starting_centres(
            standardised, self.n_components, init, self.n_init, self.random_state
        )
        return [units.restored(centres) for centres in found]

    def _resumed(self) -> tuple[Mixture, float | Floats]:
        shape = covariance_shape(self.covariance_type, self.n_components, self.n_features_in_)
        if self.covariances_.shape != shape or len(self.means_) != self.n_components:
            raise ValueError(
                "warm_start needs the n_components and covariance_type of the last fit."
            )
        ridge: Any = self.reg_covar_ if is_auto(self.reg_covar) else self.reg_covar
        return self._mixture(), ridge

    def _keep(self, run: ExpectationMaximisation) -> None:
        kind, self.weights_, self.means_, self.covariances_, factors = run.mixture
        self.precisions_cholesky_ = factors
        self.precisions_ = factors @ factors.mT if has_matrices(kind) else factors**2
        self.reg_covar_: float | Floats = run.reg_covar
        self.converged_ = bool(run.converged)
        self.n_iter_ = run.n_iter
        self.lower_bound_ = float(run.likelihoods[-1])
        self.lower_bounds_ = np.array(run.likelihoods[1:])

    def _mixture(self) -> Mixture:
        parameters = self.weights_, self.means_, self.covariances_, self.precisions_cholesky_
        return Mixture(self.covariance_type, *parameters)

    def _evaluate(self, X: Any, with_shares: bool = False) -> tuple[Floats, Array, Floats]:
        values = read_table(self, X, reset=False)
        check_width(values, self.means_)
        part = as_part(values, np.ones(len(values)))
        return evaluate(part, self._mixture().components(), with_shares)

    def _log_densities(self, X: Any) -> Floats:
        return self._evaluate(X)[0]

    def _labels(self, X: Any) -> Array:
        return self._evaluate(X)[1]

    def _probabilities(self, X: Any) -> Floats:
        return self._evaluate(X, with_shares=True)[2]

    def _likelihood(self, X: Any, sample_weight: Any) -> tuple[float, float]:
        """The weighted sum of the rows' log-densities, and their weight."""
        densities = self._log_densities(X)
        weights = check_weights(sample_weight, len(densities), X)
        return (weights * densities).sum(), weights.sum()

    def _n_parameters(self) -> int:
        n_free = self.covariances_.size
        if has_matrices(self.covariance_type):
            n_free = (n_free + n_free // self.means_.shape[1]) // 2
        return n_free + self.means_.size + len(self.weights_) - 1

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "means_")


def _read_array(name: str, given: Any, shape: tuple[int, ...]) -> Floats:
    array = check_array(given, dtype=np.float64, ensure_2d=False, allow_nd=True, input_name=name)
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {array.shape}.")
    return array.copy()


def _read_weights(given: Any, n_components: int) -> Floats:
    weights = _read_array("weights_init", given, (n_components,))
    if weights.min() < 0 or abs(weights.sum() - 1) > 1e-6:
        raise ValueError(f"weights_init must be non-negative and sum to 1, not {weights}.")
    return weights / weights.sum()


def _read_precisions(given: Any, kind: str, shape: tuple[int, ...]) -> dict[str, Floats]:
    precisions = _read_array("precisions_init", given, shape)
    if has_matrices(kind) and not np.allclose(precisions, precisions.mT):
        raise ValueError("precisions_init must be symmetric.")
    try:
        inverse = precision_factors(kind, precisions)
        covariances = inverse @ inverse.mT if has_matrices(kind) else inverse**2
        return {"covariances": covariances, "factors": precision_factors(kind, covariances)}
    except np.linalg.LinAlgError:
        raise ValueError("precisions_init must be positive definite.") from None
