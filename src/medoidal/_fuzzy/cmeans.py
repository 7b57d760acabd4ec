"""The fuzzy c-means estimator."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from medoidal._base.options import is_auto
from medoidal._fuzzy.base import SoftMeans
from medoidal._fuzzy.memberships import Exponents
from medoidal._runtime.checks import check_number

# Bezdek's usual value, then steps that about halve the distance to 1, which is k-means.
_AUTOMATIC = (2.0, 1.5, 1.3, 1.2, 1.1, 1.05, 1.02, 1.01)


@dataclass(eq=False, repr=False)
class FuzzyCMeans(SoftMeans):
    """Bezdek's fuzzy c-means: each row belongs to every cluster by degrees.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    m : float or "auto", default="auto"
        The fuzzifier, above 1. Near 1 this is k-means, and larger values spread the memberships.
        "auto" is 2, lowered in steps while centres collapse into one, as in many dimensions.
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
    m_ : float
        The fuzzifier that was used.
    objective_ : float
        The weighted sum of membership ** m * distance ** 2, over rows and clusters.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The columns' names, if X was a frame whose labels are strings.

    References
    ----------
    Bezdek, "Pattern Recognition with Fuzzy Objective Function Algorithms", Plenum, 1981.

    Examples
    --------
    >>> X = [[1, 2], [1, 4], [1, 0], [9, 2], [9, 4], [9, 0]]
    >>> model = FuzzyCMeans(2, random_state=0).fit(X)
    >>> model.predict_proba([[5, 2]]).round(2).tolist()
    [[0.5, 0.5]]
    """

    _: KW_ONLY
    m: float | Literal["auto"] = "auto"

    _power_name, _cure = "m", "Lower m"

    def _powers(self) -> Sequence[float]:
        if is_auto(self.m):
            return _AUTOMATIC
        check_number("m", self.m, 1, most=30, strict=True)
        return [float(self.m)]

    def _exponents(self, power: float) -> Exponents:
        return Exponents(1 / (power - 1), 0.0, float(power))
