"""Cluster anything that has a distance."""

import gc
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from medoidal import datasets as datasets
    from medoidal import report as report
    from medoidal._distances.metrics.histograms import metric_histogram as metric_histogram
    from medoidal._distances.pairwise import pairwise_distances as pairwise_distances
    from medoidal._fuzzy.cmeans import FuzzyCMeans as FuzzyCMeans
    from medoidal._fuzzy.harmonic import KHarmonicMeans as KHarmonicMeans
    from medoidal._kmeans.estimator import KMeans as KMeans
    from medoidal._kmedoids.estimator import KMedoids as KMedoids
    from medoidal._kmedoids.medoid import medoid as medoid
    from medoidal._mixture.estimator import GaussianMixture as GaussianMixture
    from medoidal._persistence.models import load as load
    from medoidal._persistence.models import save as save
    from medoidal._pipeline.cluster_table import cluster_table as cluster_table
    from medoidal._pipeline.result import TableClustering as TableClustering
    from medoidal._radius.estimator import RadiusMedoids as RadiusMedoids
    from medoidal._selection.choose_k.choice import choose_k as choose_k
    from medoidal._selection.choose_k.result import Choice as Choice
    from medoidal._selection.silhouette.score import SilhouetteScore as SilhouetteScore
    from medoidal._selection.silhouette.score import silhouette_samples as silhouette_samples
    from medoidal._selection.silhouette.score import silhouette_score as silhouette_score
    from medoidal._tables.model import TableModel as TableModel

# Names load on first use: scikit-learn takes a second to import, and `medoidal --help` must not.
_HOMES = {
    "FuzzyCMeans": "medoidal._fuzzy.cmeans",
    "GaussianMixture": "medoidal._mixture.estimator",
    "KHarmonicMeans": "medoidal._fuzzy.harmonic",
    "KMeans": "medoidal._kmeans.estimator",
    "KMedoids": "medoidal._kmedoids.estimator",
    "RadiusMedoids": "medoidal._radius.estimator",
    "choose_k": "medoidal._selection.choose_k.choice",
    "cluster_table": "medoidal._pipeline.cluster_table",
    "load": "medoidal._persistence.models",
    "medoid": "medoidal._kmedoids.medoid",
    "metric_histogram": "medoidal._distances.metrics.histograms",
    "pairwise_distances": "medoidal._distances.pairwise",
    "save": "medoidal._persistence.models",
    "silhouette_samples": "medoidal._selection.silhouette.score",
    "silhouette_score": "medoidal._selection.silhouette.score",
    # The types of results.
    "Choice": "medoidal._selection.choose_k.result",
    "SilhouetteScore": "medoidal._selection.silhouette.score",
    "TableClustering": "medoidal._pipeline.result",
    "TableModel": "medoidal._tables.model",
}
_SUBMODULES = ["datasets", "report"]
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"medoidal.{name}")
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
    return __all__ + _SUBMODULES
