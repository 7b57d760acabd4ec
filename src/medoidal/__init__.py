"""Cluster anything that has a distance."""

import gc
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from medoidal.distances.histograms import metric_histogram as metric_histogram
    from medoidal.distances.pairwise import pairwise_distances as pairwise_distances
    from medoidal.files.models import load as load
    from medoidal.files.models import save as save
    from medoidal.means.fuzzy import FuzzyCMeans as FuzzyCMeans
    from medoidal.means.harmonic import KHarmonicMeans as KHarmonicMeans
    from medoidal.means.kmeans import KMeans as KMeans
    from medoidal.means.mixture import GaussianMixture as GaussianMixture
    from medoidal.medoids.estimator import KMedoids as KMedoids
    from medoidal.medoids.single import medoid as medoid
    from medoidal.selection.choice import choose_k as choose_k
    from medoidal.selection.silhouette import silhouette_samples as silhouette_samples
    from medoidal.selection.silhouette import silhouette_score as silhouette_score

# Names load on first use: scikit-learn takes a second to import, and `medoidal --help` must not.
_HOMES = {
    "FuzzyCMeans": "medoidal.means.fuzzy",
    "GaussianMixture": "medoidal.means.mixture",
    "KHarmonicMeans": "medoidal.means.harmonic",
    "KMeans": "medoidal.means.kmeans",
    "KMedoids": "medoidal.medoids.estimator",
    "choose_k": "medoidal.selection.choice",
    "load": "medoidal.files.models",
    "medoid": "medoidal.medoids.single",
    "metric_histogram": "medoidal.distances.histograms",
    "pairwise_distances": "medoidal.distances.pairwise",
    "save": "medoidal.files.models",
    "silhouette_samples": "medoidal.selection.silhouette",
    "silhouette_score": "medoidal.selection.silhouette",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'medoidal' has no attribute {name!r}")
    # Imports make many objects and little garbage: collecting during them only wastes time.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        globals()[name] = value = getattr(import_module(_HOMES[name]), name)
    finally:
        if was_collecting:
            gc.enable()
    return value


def __dir__() -> list[str]:
    return __all__
