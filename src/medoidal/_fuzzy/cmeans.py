"""The fuzzy c-means estimator."""

from collections.abc import Sequence
from typing import Any

from medoidal._fuzzy.base import SoftMeans
from medoidal._fuzzy.memberships import Exponents
from medoidal._kmeans.inputs import is_auto
from medoidal._runtime.checks import check_number
from medoidal._runtime.seeds import Seed

_AUTOMATIC = (2.0, 1.5, 1.3, 1.2, 1.1, 1.05, 1.02, 1.01)


class FuzzyCMeans(SoftMeans):
    """Bezdek's fuzzy c-means: each row belongs to every cluster by degrees.

    Parameters
    ----------
    n_clusters : int, default=8
    m : float above 1 or "auto", default="auto"
        The fuzzifier. Near 1 this is k-means; larger values spread the memberships. "auto" is 2,
        lowered in steps while centres collapse into one, as they do in many dimensions.
    init : str, array of shape (n_clusters, n_features) or callable, default="k-means"
        "k-means" starts from a short k-means search. Any `init` of `KMeans` works too.
    n_init : int, default=1
        Starts, of which the one with the lowest objective is kept.
    max_iter : int, default=300
    tol : float, default=1e-6
        Stop when the centres' squared shifts sum to this share of the features' mean variance.
    random_state, n_jobs, verbose
        As in `KMeans`.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_iter_
        As in `KMeans`: a row's label is its nearest centre.
    m_ : float
        The fuzzifier that was used.
    objective_ : float
        The weighted sum of membership ** m * distance ** 2, over rows and clusters.
    """

    m_: float
    _power_name, _cure = "m", "Lower m"

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        m: float | str = "auto",
        init: Any = "k-means",
        n_init: int = 1,
        max_iter: int = 300,
        tol: float = 1e-6,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.m = m
        super().__init__(n_clusters, init, n_init, max_iter, tol, random_state, n_jobs, verbose)

    def _powers(self) -> Sequence[float]:
        if is_auto(self.m):
            return _AUTOMATIC
        check_number("m", self.m, 1, most=30, strict=True)
        return [float(self.m)]

    def _exponents(self, power: float) -> Exponents:
        return Exponents(1 / (power - 1), 0.0, float(power))
