"""The Gaussian mixture estimator."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import DensityMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from medoidal._base.estimator import RowEstimator
from medoidal._base.options import is_auto
from medoidal._data.frames import with_columns_of
from medoidal._data.notices import warn
from medoidal._data.rows import Rows
from medoidal._data.weights import check_weights
from medoidal._kmeans.inputs import check_cluster_count, check_width, read_centres, read_table
from medoidal._kmeans.parts import as_part, transformed
from medoidal._kmeans.search import starting_centres
from medoidal._kmeans.training import Geometry, read_training
from medoidal._mixture.densities import evaluate
from medoidal._mixture.em import (
    CovarianceType,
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
from medoidal._runtime.checks import check_count, check_number
from medoidal._runtime.memory import check_memory
from medoidal._runtime.seeds import Seed, make_generator

_SEEDINGS = {
    "kmeans": "k-means",
    "k-means++": "k-means++",
    "random": "random-partition",
    "random_from_data": "random",
}
_COPIES_OF_MATRICES = 12  # Held at once during a round.


@dataclass(eq=False, repr=False)
class GaussianMixture(DensityMixin, RowEstimator):
    """A mixture of Gaussians fitted by EM, with scikit-learn's interface and row weights.

    X may also be a memory map, or a Dask collection, for which per-row results are lazy.

    Parameters
    ----------
    n_components : int, default=1
        The number of Gaussians.
    covariance_type : {"full", "tied", "diag", "spherical"}, default="full"
        A matrix per component, one for all, a diagonal per component, or a variance per component.
    tol : float, default=0.001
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
    weights_init : array-like of shape (n_components,), default=None
        The starting weights, which sum to 1.
    means_init : array-like of shape (n_components, n_features), default=None
        The starting means. They take the place of `init_params`.
    precisions_init : array-like, default=None
        The starting inverses of the covariances, shaped as `covariances_` is.
    warm_start : bool, default=False
        Continue from the last fit.
    verbose_interval : int, default=10
        Accepted for scikit-learn's sake.
    random_state : int, RandomState or Generator, default=None
        One seed gives one result, on any number of threads.
    n_jobs : int, default=None
        The number of threads. None is every core, within OpenMP's limit, and -2 is all but one.
    verbose : bool, default=False
        Show progress and the time left on standard error.

    Attributes
    ----------
    weights_ : ndarray of shape (n_components,)
        Each component's share of the mixture.
    means_ : ndarray of shape (n_components, n_features)
        The components' means. Like all parameters, they are float64.
    covariances_ : ndarray
        Of shape (n_components, n_features, n_features) for "full", (n_features, n_features) for
        "tied", (n_components, n_features) for "diag" and (n_components,) for "spherical".
    precisions_ : ndarray
        The inverses of the covariances, in the same shape.
    precisions_cholesky_ : ndarray
        Upper triangular or diagonal factors of the precisions, in the same shape.
    labels_ : ndarray of shape (n_samples,)
        Each row's likeliest component. After a fit on Dask they are lazy.
    reg_covar_ : float or ndarray of shape (n_features,)
        What was added to the variances.
    converged_ : bool
        Whether the best start met `tol` within `max_iter`.
    n_iter_ : int
        The rounds of the best start.
    lower_bounds_ : ndarray of shape (n_iter_,)
        The weighted mean log-likelihood at the beginning of each round of the best start.
    lower_bound_ : float
        The last of those.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The columns' names, if X was a frame whose labels are strings.

    References
    ----------
    Dempster, Laird and Rubin, "Maximum Likelihood from Incomplete Data via the EM Algorithm",
    Journal of the Royal Statistical Society B 39(1), 1977.

    Examples
    --------
    >>> X = [[0, 1], [1, 0], [2, 2], [20, 21], [21, 20], [22, 22]]
    >>> model = GaussianMixture(2, random_state=0).fit(X)
    >>> sorted(model.means_.round(2).tolist())
    [[1.0, 1.0], [21.0, 21.0]]
    """

    n_components: int = 1
    _: KW_ONLY
    covariance_type: CovarianceType = "full"
    tol: float = 1e-3
    reg_covar: float | Literal["auto"] = "auto"
    max_iter: int = 100
    n_init: int = 1
    init_params: Literal["kmeans", "k-means++", "random", "random_from_data"] = "kmeans"
    weights_init: ArrayLike | None = None
    means_init: ArrayLike | None = None
    precisions_init: ArrayLike | None = None
    random_state: Seed = None
    warm_start: bool = False
    n_jobs: int | None = None
    verbose: bool | int = False
    verbose_interval: int = 10

    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Find the parameters, and label the rows.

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
            warn(message, ConvergenceWarning)
        return self

    def fit_predict(self, X: Any, y: None = None, sample_weight: Any = None) -> Array:
        """Fit, and return each row's likeliest component.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : ignored
        sample_weight : array-like of shape (n_samples,), default=None
            Each row counts as so many rows. None is 1 for all.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The same as `labels_`.
        """
        return self.fit(X, sample_weight=sample_weight).labels_

    def predict_proba(self, X: Any) -> Floats:
        """The probability that each row comes from each component.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_components)
            Each row's sum to 1.
        """
        return self._per_row("_probabilities", self._new_rows(X), float, len(self.means_))

    def score_samples(self, X: Any) -> Floats:
        """The logarithm of the density at each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        log_densities : ndarray of shape (n_samples,)
            Natural logarithms.
        """
        return self._per_row("_log_densities", self._new_rows(X), float)

    def score(self, X: Any, y: None = None, sample_weight: Any = None) -> float:
        """The weighted mean log-likelihood.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : ignored
        sample_weight : array-like of shape (n_samples,), default=None
            Each row counts as so many rows. None is 1 for all.

        Returns
        -------
        score : float
            Higher is better.
        """
        likelihood, weight = self._total("_likelihood", self._new_rows(X, sample_weight))
        return float(likelihood / weight)

    def bic(self, X: Any, sample_weight: Any = None) -> float:
        """The Bayesian information criterion.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        sample_weight : array-like of shape (n_samples,), default=None
            Each row counts as so many rows. None is 1 for all.

        Returns
        -------
        bic : float
            Lower is better.
        """
        likelihood, weight = self._total("_likelihood", self._new_rows(X, sample_weight))
        return float(-2 * likelihood + self._n_parameters() * np.log(weight))

    def aic(self, X: Any, sample_weight: Any = None) -> float:
        """Akaike's information criterion.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        sample_weight : array-like of shape (n_samples,), default=None
            Each row counts as so many rows. None is 1 for all.

        Returns
        -------
        aic : float
            Lower is better.
        """
        likelihood, _ = self._total("_likelihood", self._new_rows(X, sample_weight))
        return float(-2 * likelihood + 2 * self._n_parameters())

    def sample(self, n_samples: int = 1) -> tuple[Floats, Array]:
        """Rows drawn from the mixture, component by component, and their components.

        Parameters
        ----------
        n_samples : int, default=1
            How many rows to draw.

        Returns
        -------
        X : ndarray of shape (n_samples, n_features)
            The rows.
        labels : ndarray of shape (n_samples,)
            The component of each.
        """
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
