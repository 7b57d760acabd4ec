"""Expectation-maximisation for a Gaussian mixture, with four kinds of covariance."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from medoidal.means.densities import Components, survey_moments
from medoidal.means.driver import Method
from medoidal.means.part import Part
from medoidal.means.rows import Rows, Statistics
from medoidal.runtime.arrays import Floats

COVARIANCE_TYPES = ("full", "tied", "diag", "spherical")

_SHARPNESS = 1e12  # Components this much narrower than the data take only their nearest rows.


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

    def components(self) -> Components:
        """The form that passes take."""
        return Components.of(self.weights, self.means, self.per_component(self.factors))

    def refitted(self, statistics: Statistics, reg_covar: float) -> Self:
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


def around(rows: Rows, centres: Floats, kind: str, reg_covar: float) -> Mixture:
    """The mixture in which each component describes the rows nearest to one centre."""
    n_components, n_features = centres.shape
    scale = _SHARPNESS / np.sqrt(rows.variance or 1.0)
    unit = np.eye(n_features) if has_matrices(kind) else 1.0
    sharp = np.broadcast_to(scale * unit, covariance_shape(kind, n_components, n_features))
    start = Mixture(kind, np.ones(n_components), centres.astype(np.float64), sharp, sharp)
    statistics = rows.total(partial(survey_moments, start.components()))
    return start.refitted(statistics, reg_covar)


class ExpectationMaximisation(Method):
    """Rounds of EM, until the mean log-likelihood changes by less than `tol`."""

    def __init__(
        self, rows: Rows, mixture: Mixture, tol: float, reg_covar: float, likelihood: float
    ) -> None:
        super().__init__(rows)
        self.mixture = mixture
        self.likelihoods = [likelihood]  # Before the start, and at the beginning of each round.
        self._tol, self._reg_covar = tol, reg_covar

    def survey(self) -> Callable[[Part], Statistics]:
        return partial(survey_moments, self.mixture.components())

    def update(self, statistics: Statistics) -> bool:
        self.rows.meter.count(self.rows.n_rows * len(self.mixture.means))
        self.mixture = self.mixture.refitted(statistics, self._reg_covar)
        self.likelihoods.append(statistics[-1] / self.rows.weight)
        return abs(self.likelihoods[-1] - self.likelihoods[-2]) < self._tol
