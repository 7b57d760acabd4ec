"""Cluster anything that has a distance."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from medoidal.distances.pairwise import pairwise_distances as pairwise_distances
    from medoidal.means.fuzzy import FuzzyCMeans as FuzzyCMeans
    from medoidal.means.harmonic import KHarmonicMeans as KHarmonicMeans
    from medoidal.means.kmeans import KMeans as KMeans
    from medoidal.means.mixture import GaussianMixture as GaussianMixture
    from medoidal.medoids.estimator import KMedoids as KMedoids
    from medoidal.medoids.single import medoid as medoid

# Names load on first use: scikit-learn takes a second to import, and `medoidal --help` must not.
_HOMES = {
    "FuzzyCMeans": "medoidal.means.fuzzy",
    "GaussianMixture": "medoidal.means.mixture",
    "KHarmonicMeans": "medoidal.means.harmonic",
    "KMeans": "medoidal.means.kmeans",
    "KMedoids": "medoidal.medoids.estimator",
    "medoid": "medoidal.medoids.single",
    "pairwise_distances": "medoidal.distances.pairwise",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'medoidal' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
