"""Expectation-maximisation for a Gaussian mixture, with four kinds of covariance."""

from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from medoidal._data.rows import Rows, Statistics
from medoidal._kmeans.driver import IterativeMethod
from medoidal._kmeans.kernels.part import Part
from medoidal._mixture.densities import Components, accumulate_moments
from medoidal._mixture.units import Units
from medoidal._runtime.arrays import Floats

CovarianceType = Literal["full", "tied", "diag", "spherical"]

_SHARPNESS = 1e18  # Components this much narrower than the data take only their nearest rows.
_RIDGE = 1e-6  # Of a column's variance: scikit-learn's default, had the column been standardised.
_MOST_WIDENING = 1e-3  # Of a component's variance.
_LEAST_RIDGE = 1e-30  # Of a column's variance. Narrower components differ by rounding errors.
_MINOR = 0.1  # Of the mean weight. A lighter component may be narrow by chance.


def has_matrices(kind: str) -> bool:
    """Whether this kind of covariance has terms off the diagonal."""
    return kind in ("full", "tied")


def covariance_shape(kind: str, n_components: int, n_features: int) -> tuple[int, ...]:
    """The shape in which covariances and precisions are kept."""
    return {
        "full": (n_components, n_features, n_features),
        "tied": (n_features, n_features),
        "diag": (n_components, n_features),
        "spherical": (n_components,),
    }[kind]


def precision_factors(kind: str, covariances: Floats) -> Floats:
    """Upper triangular or diagonal U with U U' the inverse of each covariance."""
    if not has_matrices(kind):
        if not (covariances > 0).all():
            raise np.linalg.LinAlgError("A variance is not positive.")
        return 1 / np.sqrt(covariances)
    factors = np.empty(covariances.shape)
    for index in np.ndindex(covariances.shape[:-2]):
        root, failed = dpotrf(covariances[index].T, lower=True)
        if failed:
            raise np.linalg.LinAlgError("A covariance is not positive definite.")
        factors[index] = dtrtri(root, lower=True, overwrite_c=True)[0].T
    return factors


class Mixture(NamedTuple):
    """A mixture's parameters, shaped as scikit-learn shapes them."""

    kind: str
    weights: Floats
    means: Floats
    covariances: Floats
    factors: Floats

    def per_component(self, shared: Floats) -> Floats:
        """Covariances or factors as one matrix, or one diagonal, for each component."""
        like = "full" if has_matrices(self.kind) else "diag"
        values = shared[:, None] if self.kind == "spherical" else shared
        return np.broadcast_to(values, covariance_shape(like, *self.means.shape))

    def variances(self) -> Floats:
        """The variance of each component in each column."""
        spreads = self.per_component(self.covariances)
        return np.diagonal(spreads, axis1=1, axis2=2) if has_matrices(self.kind) else spreads

    def components(self) -> Components:
        """The form that passes take."""
        return Components.of(self.weights, self.means, self.per_component(self.factors))

    def refitted(self, statistics: Statistics, reg_covar: float | Floats) -> Self:
        """The likeliest parameters, given moments about the current means."""
        mass, first, second, _ = statistics
        mass = mass + 1e-17 * mass.sum()  # A component that has lost its rows stays where it is.
        shifts = first / mass[:, None]
        if has_matrices(self.kind):
            scatter = second - mass[:, None, None] * (shifts[:, :, None] * shifts[:, None, :])
            if self.kind == "tied":
                covariances = scatter.sum(axis=0) / mass.sum()
            else:
                covariances = scatter / mass[:, None, None]
            covariances += reg_covar * np.eye(shifts.shape[1])
        else:
            covariances = np.maximum(second / mass[:, None] - shifts**2, 0) + reg_covar
            if self.kind == "spherical":
                covariances = covariances.mean(axis=1)
        try:
            factors = precision_factors(self.kind, covariances)
        except np.linalg.LinAlgError:
            raise ValueError(
                "A component's covariance is singular: it has too few distinct rows, or some "
                "columns depend on others. Raise reg_covar, scale the data or use fewer components."
            ) from None
        return type(self)(self.kind, mass / mass.sum(), self.means + shifts, covariances, factors)


def around(rows: Rows, centres: Floats, kind: str, units: Units) -> tuple[Mixture, Statistics]:
    """A mixture that gives each row to its nearest centre in these units, and its moments."""
    n_components, n_features = centres.shape
    scales = _SHARPNESS / units.lengths
    factor = np.diag(scales) if has_matrices(kind) else scales if kind == "diag" else scales[0]
    sharp = np.broadcast_to(factor, covariance_shape(kind, n_components, n_features))
    start = Mixture(kind, np.ones(n_components), centres.astype(np.float64), sharp, sharp)
    return start, rows.total(partial(accumulate_moments, start.components()))


def spreads(statistics: Statistics) -> tuple[Floats, Floats]:
    """The weights and columnwise variances of the components with rows. Rounding errors are 0."""
    mass, first, second, _ = statistics
    squares = np.diagonal(second, axis1=1, axis2=2) if second.ndim == 3 else second
    kept = mass > 0
    means, squares = first[kept] / mass[kept, None], squares[kept] / mass[kept, None]
    variances = squares - means**2
    return mass[kept], variances * (variances > 1e-9 * squares)


def automatic_ridge(units: Units, weights: Floats, variances: Floats) -> Floats:
    """What to add to each column's variances: less where that would widen a starting component."""
    counts = (variances > 0) & (weights >= _MINOR * weights.mean())[:, None]
    narrowest = variances.min(axis=0, where=counts, initial=np.inf)
    harmless = np.maximum(_MOST_WIDENING * narrowest, _LEAST_RIDGE * units.variances)
    return np.minimum(_RIDGE * units.variances, harmless)


class ExpectationMaximisation(IterativeMethod):
    """Rounds of EM, until the mean log-likelihood changes by less than `tol`."""

    def __init__(
        self, rows: Rows, mixture: Mixture, tol: float, reg_covar: float | Floats, likelihood: float
    ) -> None:
        super().__init__(rows)
        self.mixture = mixture
        self.likelihoods = [likelihood]  # Before the start, and at the beginning of each round.
        self._tol, self.reg_covar = tol, reg_covar

    def accumulator(self) -> Callable[[Part], Statistics]:
        return partial(accumulate_moments, self.mixture.components())

    def update(self, statistics: Statistics) -> bool:
        self.rows.meter.count(self.rows.n_rows * len(self.mixture.means))
        self.mixture = self.mixture.refitted(statistics, self.reg_covar)
        self.likelihoods.append(statistics[-1] / self.rows.weight)
        return abs(self.likelihoods[-1] - self.likelihoods[-2]) < self._tol
