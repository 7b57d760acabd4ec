"""The k-harmonic means estimator."""

from typing import Any

from medoidal.means.memberships import Exponents
from medoidal.means.soft import SoftMeans
from medoidal.runtime.checks import check_number
from medoidal.runtime.seeds import Seed


class KHarmonicMeans(SoftMeans):
    """Zhang's k-harmonic means: rows far from every centre pull hardest.

    Parameters
    ----------
    n_clusters : int, default=8
    p : float of at least 2, default=3.5
        The power of the distances. With 2 this is fuzzy c-means with `m=2`.
    init, n_init, max_iter, tol, random_state, n_jobs, verbose
        As in `FuzzyCMeans`.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_iter_
        As in `KMeans`: a row's label is its nearest centre.
    objective_ : float
        The weighted sum over rows of the harmonic mean of distance ** p.
    """

    _why_centres_merge = "centres may have merged because p is too small for so many features"

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        p: float = 3.5,
        init: Any = "k-means",
        n_init: int = 1,
        max_iter: int = 300,
        tol: float = 1e-6,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.p = p
        super().__init__(n_clusters, init, n_init, max_iter, tol, random_state, n_jobs, verbose)

    def _exponents(self) -> Exponents:
        check_number("p", self.p, 2, most=16)
        return Exponents(float(self.p) / 2, float(self.p) / 2 - 1, 2.0)

    def _objective(self, loss: float) -> float:
        return self.n_clusters * loss
