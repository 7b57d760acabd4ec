"""The k-harmonic means estimator."""

from collections.abc import Sequence
from typing import Any

from medoidal._fuzzy.base import SoftMeans
from medoidal._fuzzy.memberships import Exponents
from medoidal._kmeans.inputs import is_auto
from medoidal._runtime.checks import check_number
from medoidal._runtime.seeds import Seed

_AUTOMATIC = (3.5, 5.0, 7.0, 10.0, 16.0, 24.0, 40.0, 64.0)


class KHarmonicMeans(SoftMeans):
    """Zhang's k-harmonic means: rows far from every centre pull hardest.

    Parameters
    ----------
    n_clusters : int, default=8
    p : float of at least 2 or "auto", default="auto"
        The power of the distances. With 2 this is fuzzy c-means with `m=2`. "auto" is 3.5, raised
        in steps while centres collapse into one, as they do in many dimensions.
    init, n_init, max_iter, tol, random_state, n_jobs, verbose
        As in `FuzzyCMeans`.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_iter_
        As in `KMeans`: a row's label is its nearest centre.
    p_ : float
        The power that was used.
    objective_ : float
        The weighted sum over rows of the harmonic mean of distance ** p.
    """

    p_: float
    _power_name, _cure = "p", "Raise p"

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        p: float | str = "auto",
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

    def _powers(self) -> Sequence[float]:
        if is_auto(self.p):
            return _AUTOMATIC
        check_number("p", self.p, 2, most=_AUTOMATIC[-1])
        return [float(self.p)]

    def _exponents(self, power: float) -> Exponents:
        return Exponents(power / 2, power / 2 - 1, 2.0)

    def _objective(self, loss: float) -> float:
        return self.n_clusters * loss
