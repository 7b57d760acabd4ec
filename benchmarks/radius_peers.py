"""Other libraries' ways to group rows by a threshold. A list holds the rows that are kept."""

from typing import Any

import numpy as np


def as_rdkit(bits: np.ndarray) -> list[Any]:
    """Rows of bits, as RDKit's fingerprints."""
    from rdkit.DataStructs import CreateFromBinaryText

    packed = np.packbits(bits, axis=1, bitorder="little")
    return [CreateFromBinaryText(row.tobytes()) for row in packed]


def butina(fingerprints: list[Any], radius: float) -> list[int]:
    """RDKit's Butina clustering, from the lower triangle of distances."""
    from rdkit.DataStructs import BulkTanimotoSimilarity
    from rdkit.ML.Cluster.Butina import ClusterData

    triangle: list[float] = []
    for row, fingerprint in enumerate(fingerprints):
        triangle += BulkTanimotoSimilarity(fingerprint, fingerprints[:row], returnDistance=True)
    clusters = ClusterData(triangle, len(fingerprints), radius, isDistData=True)
    return [cluster[0] for cluster in clusters]


def leader_picker(fingerprints: list[Any], radius: float) -> list[int]:
    """RDKit's LeaderPicker, on two threads."""
    from rdkit.SimDivFilters.rdSimDivPickers import LeaderPicker

    picker = LeaderPicker()
    return list(picker.LazyBitVectorPick(fingerprints, len(fingerprints), radius, numThreads=2))


def bblean(packed: np.ndarray, radius: float) -> Any:
    """bblean's fitted tree. Its threshold bounds a cluster's mean similarity, and no row's."""
    from bblean import BitBirch

    return BitBirch(threshold=1 - radius).fit(packed)


def bblean_clusters(tree: Any, packed: np.ndarray, radius: float) -> tuple[int, float]:
    """How many there are, and the share of rows beyond the radius from their cluster's medoid."""
    clusters, own = tree.get_medoids_mol_ids(packed), np.empty_like(packed)
    for medoid, members in zip(clusters["medoids"], clusters["mol_ids"], strict=True):
        own[members] = medoid
    both, either = (np.bitwise_count(bits).sum(axis=1) for bits in (packed & own, packed | own))
    return len(clusters["medoids"]), float(np.mean(1 - both / either > radius))


def semhash(embeddings: np.ndarray, radius: float) -> list[int]:
    """SemHash's index and search, from given embeddings."""
    from semhash import SemHash

    names = list(map(str, range(len(embeddings))))
    index = SemHash.from_embeddings(embeddings, names, model=None)
    return list(map(int, index.self_deduplicate(threshold=1 - radius).selected))
