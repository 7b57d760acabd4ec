"""From a scan to a k: the default criterion, far rows, and the answer 1."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from medoidal._selection.choose_k.criteria import (
    CRITERIA,
    Scores,
    elbows,
    highest,
    penalised_silhouette,
    silhouette_elbow,
)
from medoidal._selection.choose_k.estimators import is_mixture
from medoidal._selection.choose_k.grid import coarse_grid, coarse_to_fine
from medoidal._selection.choose_k.scan import Scan
from medoidal._selection.choose_k.structure import has_structure

_WIDEST_FOR_BIC = 4  # With more columns, covariances cost so much that BIC merges clusters.
_CLEAR_ELBOW = 2.0  # Well above what noise makes.
_CLEAR_SILHOUETTE = 0.45  # Above the best of a uniform square, which is 0.41.
_ROWS_PER_CLEAR_CLUSTER = 20  # Smaller clusters reach that silhouette by chance.
_NEARLY_ALL = 0.95


def judge(scan: Scan, ks: Sequence[int], method: str, allow_one: bool) -> tuple[str, Scores]:
    """The criterion that `method` stands for on this data, and its scores."""
    if method == "auto" and is_mixture(scan.estimator):
        method = "bic" if scan.sample.table.shape[1] <= _WIDEST_FOR_BIC else method
    if method in ("auto", "silhouette-elbow", "penalised-silhouette"):
        method, scores = _by_silhouette(scan, ks, method)
    else:
        scores = coarse_to_fine(partial(CRITERIA[method], scan), ks)
    if allow_one and not has_structure(scan, list(scores.by_k)):
        scores = scores._replace(k=1)
    return method, scores


def slices_noise_to_reach_far_groups(scan: Scan, k: int) -> bool:
    """Whether small groups got clusters only after the rest, which has no structure, was cut up."""
    labels = scan.fit(k).labels
    shares = np.bincount(labels, scan.sample.weights, k) / scan.sample.weights.sum()
    is_large = shares > (1 - _NEARLY_ALL) / 4
    if not 1 < is_large.sum() < k or shares[is_large].sum() < _NEARLY_ALL:
        return False
    return not has_structure(scan.of_rows(np.flatnonzero(is_large[labels])), range(2, k + 1))


def _by_silhouette(scan: Scan, ks: Sequence[int], method: str) -> tuple[str, Scores]:
    """Distinct clusters are counted. Where there are none, a few broad ones say the most."""
    base = _outlier_clusters(scan, coarse_grid(ks)) + 1

    def by_elbow(tried: Sequence[int]) -> Scores:
        return highest({k: s * (k > base) for k, s in silhouette_elbow(scan, tried).by_k.items()})

    if method != "penalised-silhouette":
        scores = coarse_to_fine(by_elbow, ks)
        if method != "auto" or _are_distinct(scan, scores):
            return "silhouette-elbow", scores
    penalised = partial(penalised_silhouette, scan, base=base)
    return "penalised-silhouette", coarse_to_fine(penalised, ks)


def _are_distinct(scan: Scan, scores: Scores) -> bool:
    """Whether the best k has an elbow, or a silhouette that no cut through a continuum has."""
    k, silhouette = scores.k, scan.measures(scores.k).silhouette
    are_large = scan.pool.n_distinct >= _ROWS_PER_CLEAR_CLUSTER * k
    return (
        elbows(scan, list(scores.by_k))[k] >= _CLEAR_ELBOW
        or (are_large and silhouette >= _CLEAR_SILHOUETTE)
        or bool(np.isclose(silhouette, 1))  # Each cluster is one row, repeated.
    )


def _outlier_clusters(scan: Scan, ks: Sequence[int]) -> int:
    """How many clusters go to a few far rows before the rest, which has structure too, is split.

    Setting those rows apart scores high, and says nothing of the others.
    """
    scan.descend(ks)
    masses = {k: np.bincount(scan.fit(k).labels, scan.sample.weights) for k in ks}
    k = max((k for k, m in masses.items() if m.max() > _NEARLY_ALL * m.sum()), default=1)
    if k in (1, ks[-1]):
        return 0
    rest = scan.of_rows(np.flatnonzero(scan.fit(k).labels == masses[k].argmax()))
    return k - 1 if has_structure(rest, ks) else 0
