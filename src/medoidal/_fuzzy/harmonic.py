"""The k-harmonic means estimator."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from medoidal._base.options import is_auto
from medoidal._fuzzy.base import SoftMeans
from medoidal._fuzzy.memberships import Exponents
from medoidal._runtime.checks import check_number

# Zhang's usual value, then steps of about a half more, up to what float64 can raise a square to.
_AUTOMATIC = (3.5, 5.0, 7.0, 10.0, 16.0, 24.0, 40.0, 64.0)


@dataclass(eq=False, repr=False)
class KHarmonicMeans(SoftMeans):
    """Zhang's k-harmonic means: rows far from every centre pull hardest.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    p : float or "auto", default="auto"
        The power of the distances, from 2 to 64. With 2 this is fuzzy c-means with `m=2`. "auto"
        is 3.5, raised in steps while centres collapse into one, as they do in many dimensions.
    init : str, array-like of shape (n_clusters, n_features) or callable, default="k-means"
        "k-means" starts from a short k-means search. Any `init` of `KMeans` works too.
    n_init : int, default=1
        Starts, of which the one with the lowest objective is kept.
    max_iter : int, default=300
        The most rounds of one start.
    tol : float, default=1e-06
        Stop when the centres' squared shifts sum to this share of the features' mean variance.
    random_state : int, RandomState or Generator, default=None
        One seed gives one result, on any number of threads.
    n_jobs : int, default=None
        The number of threads. None is every core, within OpenMP's limit, and -2 is all but one.
    verbose : bool, default=False
        Show progress and the time left on standard error.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The centres.
    labels_ : ndarray of shape (n_samples,)
        Each row's nearest centre. Ties go to the lowest label. After a fit on Dask they are lazy,
        and are left out of pickles and saved models.
    distances_ : ndarray of shape (n_samples,)
        Each row's distance to that centre, in the units of `transform`. Lazy where `labels_` is.
    inertia_ : float
        The weighted sum of the rows' squared distances to their nearest centres.
    n_iter_ : int
        The rounds of the best start.
    p_ : float
        The power that was used.
    objective_ : float
        The weighted sum over rows of the harmonic mean of distance ** p.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The columns' names, if X was a frame whose labels are strings.

    References
    ----------
    Zhang, "Generalized K-Harmonic Means: Dynamic Weighting of Data in Unsupervised Learning",
    SIAM International Conference on Data Mining, 2001.

    Examples
    --------
    >>> X = [[1, 2], [1, 4], [1, 0], [9, 2], [9, 4], [9, 0]]
    >>> model = KHarmonicMeans(2, random_state=0).fit(X)
    >>> model.predict_proba([[5, 2]]).round(2).tolist()
    [[0.5, 0.5]]
    """

    _: KW_ONLY
    p: float | Literal["auto"] = "auto"

    _power_name, _cure = "p", "Raise p"

    def _powers(self) -> Sequence[float]:
        if is_auto(self.p):
            return _AUTOMATIC
        check_number("p", self.p, 2, most=_AUTOMATIC[-1])
        return [float(self.p)]

    def _exponents(self, power: float) -> Exponents:
        return Exponents(power / 2, power / 2 - 1, 2.0)

    def _objective(self, loss: float) -> float:
        return self.n_clusters * loss
