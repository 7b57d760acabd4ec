"""Criteria: a score for each k of a scan. Higher is better in all of them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from medoidal._selection.choose_k.estimators import is_mixture
from medoidal._selection.choose_k.null import Null
from medoidal._selection.choose_k.scan import Scan

_LOOK_AHEAD = 3
_PLAIN_ELBOW, _SHARPEST_ELBOW = 1.5, 30.0  # Noise alone makes elbows up to the first.
_ELBOW_POWER = 0.25
_LEAST_GAIN = 0.05
_N_GAP_REFERENCES = 5
_TINY = 1e-16  # Of the total scatter. It stands in for a scatter of 0.


class Verdict(NamedTuple):
    """The score of each k tried, and the one to choose."""

    scores: dict[int, float]
    k: int


Criterion = Callable[[Scan, Sequence[int]], Verdict]


def highest(scores: dict[int, float]) -> Verdict:
    """Choose the highest score. A tie goes to the smallest k."""
    ordered = {k: float(scores[k]) for k in sorted(scores)}
    return Verdict(ordered, max(ordered, key=ordered.__getitem__))


def peaks(scores: dict[int, float]) -> list[int]:
    """Every k, best first, but those that top their neighbours before those that do not."""
    ks, values = list(scores), np.array(list(scores.values()))
    padded = np.pad(values, 1, constant_values=-np.inf)
    is_peak = (values > padded[:-2]) & (values >= padded[2:])
    return [ks[i] for i in np.lexsort((-values, ~is_peak))]


def silhouette(scan: Scan, ks: Sequence[int]) -> Verdict:
    """The mean silhouette."""
    scan.descend(ks)
    return highest({k: scan.measures(k).silhouette for k in ks})


def silhouette_elbow(scan: Scan, ks: Sequence[int]) -> Verdict:
    """The silhouette, raised where the scatter stops falling.

    The silhouette alone prefers a few far-apart groups of clusters to the clusters themselves.
    After the last true cluster, no further one gains nearly as much as that did.
    """
    beyond = range(ks[-1] + 1, ks[-1] + 1 + _LOOK_AHEAD)
    gained = [k for k in (*ks, *beyond) if k > scan.possible.start and k in scan.possible]
    scan.descend({*ks, *gained, *(k - 1 for k in gained)})
    # Without clusters the variance falls as a power of k, so these gains are level.
    gains = {k: k * np.log(_variance(scan, k - 1) / _variance(scan, k)) for k in gained}

    def score(k: int) -> float:
        later = [gain for other, gain in gains.items() if other > k]
        elbow = gains.get(k, 0) / max([*later, _LEAST_GAIN])
        if not later and scan.measures(k).scatter > 0:  # The rows ran out, so nothing is known.
            elbow = 0
        boost = (np.clip(elbow, _PLAIN_ELBOW, _SHARPEST_ELBOW) / _PLAIN_ELBOW) ** _ELBOW_POWER
        return scan.measures(k).silhouette * boost

    return highest({k: score(k) for k in ks})


def calinski_harabasz(scan: Scan, ks: Sequence[int]) -> Verdict:
    """The variance between clusters over that within them."""
    scan.descend(ks)
    n, total = len(scan.sample), scan.measures(1).scatter

    def score(k: int) -> float:
        between = (total - scan.measures(k).scatter) * n / (k - 1)
        return between / _variance(scan, k)

    return highest({k: score(k) if k > 1 else 0.0 for k in ks})


def bic(scan: Scan, ks: Sequence[int]) -> Verdict:
    """Minus the Bayesian information criterion: the mixture's, or that of equal round Gaussians."""
    scan.descend(ks)
    n, weights = len(scan.sample), scan.sample.weights
    if is_mixture(scan.estimator):
        return highest({k: 2 * n * likelihood(scan, k) - _penalty(scan, k) for k in ks})
    dimension = Null(scan).dimension

    def score(k: int) -> float:
        shares = np.bincount(scan.fit(k).labels, weights) / weights.sum()
        shares = shares[shares > 0]
        spread = dimension * np.log(2 * np.pi * _variance(scan, k) / dimension)
        misfit = dimension * (n - k) / n
        return n * (2 * shares @ np.log(shares) - spread - misfit) - k * (dimension + 1) * np.log(n)

    return highest({k: score(k) for k in ks})


def likelihood(scan: Scan, k: int) -> float:
    """A mixture's mean log-likelihood."""
    densities = scan.fit(k).model.score_samples(scan.sample.table)
    return float(np.average(densities, weights=scan.sample.weights))


def _penalty(scan: Scan, k: int) -> float:
    """What a mixture pays for its parameters: log n each, where `aic` charges 2 and `bic` log 1."""
    model, row = scan.fit(k).model, scan.sample.table[:1]
    return round((model.aic(row) - model.bic(row)) / 2) * np.log(len(scan.sample))


def gap(scan: Scan, ks: Sequence[int]) -> Verdict:
    """How much faster the log scatter falls than on uniform noise (Tibshirani, Walther, Hastie).

    The choice is the smallest k within a standard error of the largest gap.
    """

    def log_variances(of: Scan) -> list[float]:
        of.descend(ks)
        return [np.log(_variance(of, k) / _variance(of, 1)) for k in ks]

    observed, null = log_variances(scan), Null(scan)
    noise = [log_variances(null.uniform(len(scan.sample))) for _ in range(_N_GAP_REFERENCES)]
    gaps = np.mean(noise, axis=0) - observed
    error = np.std(noise, axis=0)[gaps.argmax()] * np.sqrt(1 + 1 / _N_GAP_REFERENCES)
    scores = dict(zip(ks, gaps.tolist(), strict=True))
    return Verdict(scores, ks[int(np.argmax(gaps >= gaps.max() - error))])


def _variance(scan: Scan, k: int) -> float:
    """The scatter, without the bias that comes from fitting k centres."""
    n = len(scan.sample)
    least = max(_TINY * scan.measures(1).scatter, np.finfo(float).tiny)
    return max(scan.measures(k).scatter, least) * n / max(n - k, 1)


CRITERIA: dict[str, Criterion] = {
    "silhouette-elbow": silhouette_elbow,
    "silhouette": silhouette,
    "calinski-harabasz": calinski_harabasz,
    "bic": bic,
    "gap": gap,
}
