"""Criteria: a score for each k of a scan. Higher is better in all of them."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import entropy

from medoidal._selection.choose_k.estimators import is_mixture
from medoidal._selection.choose_k.null import Null
from medoidal._selection.choose_k.scan import Scan

_PLAIN_ELBOW, _SHARPEST_ELBOW = 1.5, 30.0  # Noise alone makes elbows up to the first.
_ELBOW_POWER = 0.25
_LOOK_AHEAD = 3
_SPAN = 1 / 20  # Of k. Over a shorter one, the luck of the fits outweighs what the clusters gain.
_LEAST_GAIN = 0.05
# A cluster's centre takes up one row's worth of the variance. The freedom to pick its rows takes
# about two more.
_ROWS_LOST_PER_CLUSTER = 3
_CLOSE = 0.03  # Of the best score. Another sample of the rows moves scores by about as much.
_CLOSE_IN_BIC = 2.0
_N_GAP_REFERENCES = 5
_TINY = 1e-16  # Of the total scatter. It stands in for a scatter of 0.


class Scores(NamedTuple):
    """The score of each k tried, the one to choose, and a difference too small to trust."""

    by_k: dict[int, float]
    k: int
    margin: float = 0.0


Criterion = Callable[[Scan, Sequence[int]], Scores]


def highest(scores: dict[int, float], margin: float | None = None) -> Scores:
    """Choose the highest score. A tie goes to the smallest k."""
    ordered = {k: float(scores[k]) for k in sorted(scores)}
    best = max(ordered, key=ordered.__getitem__)
    return Scores(ordered, best, _CLOSE * abs(ordered[best]) if margin is None else margin)


def peaks(scores: dict[int, float]) -> list[int]:
    """Every k, best first, but those that top their neighbours before those that do not."""
    ks, values = list(scores), np.array(list(scores.values()))
    padded = np.pad(values, 1, constant_values=-np.inf)
    is_peak = (values > padded[:-2]) & (values >= padded[2:])
    return [ks[i] for i in np.lexsort((-values, ~is_peak))]


def silhouette(scan: Scan, ks: Sequence[int]) -> Scores:
    """The mean silhouette."""
    scan.descend(ks)
    return highest({k: scan.measures(k).silhouette for k in ks})


def silhouette_elbow(scan: Scan, ks: Sequence[int]) -> Scores:
    """The silhouette, raised where the scatter stops falling.

    The silhouette alone prefers a few far-apart groups of clusters to the clusters themselves.
    After the last true cluster, no further one gains nearly as much as that did.
    """
    sharpness = np.clip(list(elbows(scan, ks).values()), _PLAIN_ELBOW, _SHARPEST_ELBOW)
    boosts = (sharpness / _PLAIN_ELBOW) ** _ELBOW_POWER
    return highest({k: scan.measures(k).silhouette * b for k, b in zip(ks, boosts, strict=True)})


def elbows(scan: Scan, ks: Sequence[int]) -> dict[int, float]:
    """For each k, what the last clusters gained, over the most that any later ones gain."""

    def span(k: int) -> int:
        return max(int(k * _SPAN), 1)

    step = span(ks[-1])
    beyond = range(ks[-1] + step, ks[-1] + max(step, _LOOK_AHEAD) + 1, step)
    # Once clusters are down to two distinct rows, the scatter falls because the rows run out.
    judged = range(scan.possible.start, min(scan.possible.stop, scan.pool.n_distinct // 2 + 1))
    fitted = sorted(k for k in {ks[0] - 1, *ks, *beyond} if k in judged)
    scan.descend({*ks, *fitted})
    starts = {k: fitted[max(bisect_right(fitted, k - span(k)) - 1, 0)] for k in fitted[1:]}
    # Without clusters the variance falls as a power of k, so these gains are level.
    gains = {
        k: k / (k - start) * np.log(_variance(scan, start) / _variance(scan, k))
        for k, start in starts.items()
    }

    def elbow(k: int) -> float:
        later = [gains[other] for other, start in starts.items() if start >= k]
        return gains.get(k, 0) / max(*later, _LEAST_GAIN) if later else 0.0

    return {k: elbow(k) for k in ks}


def penalised_silhouette(scan: Scan, ks: Sequence[int], base: int = 1) -> Scores:
    """The silhouette, times the variance explained and the sizes' evenness, over the root of k.

    Where groups overlap, the silhouette is nearly level in k, and peaks at any small, tight
    group. This asks that clusters also account for the data, and that each earns its place.
    The first `base` clusters count as one.
    """
    scan.descend(ks)

    def score(k: int) -> float:
        if k <= base:
            return 0.0
        measures = scan.measures(k)
        chance = _ROWS_LOST_PER_CLUSTER * (k - base) / len(scan.sample)
        explained = 1 - (1 + chance) * measures.scatter / scan.measures(base).scatter
        count = k - base + 1
        evenness = np.exp(entropy(np.bincount(scan.fit(k).labels, scan.sample.weights))) / count
        return float(max(measures.silhouette, 0) * explained * evenness / np.sqrt(count))

    return highest({k: score(k) for k in ks})


def calinski_harabasz(scan: Scan, ks: Sequence[int]) -> Scores:
    """The variance between clusters over that within them."""
    scan.descend(ks)
    n, total = len(scan.sample), scan.measures(1).scatter

    def score(k: int) -> float:
        between = (total - scan.measures(k).scatter) * n / (k - 1)
        return between / _variance(scan, k)

    return highest({k: score(k) if k > 1 else 0.0 for k in ks})


def bic(scan: Scan, ks: Sequence[int]) -> Scores:
    """Minus the Bayesian information criterion: the mixture's, or that of equal round Gaussians."""
    scan.descend(ks)
    n, weights = len(scan.sample), scan.sample.weights
    if is_mixture(scan.estimator):
        scores = {k: 2 * n * likelihood(scan, k) - _penalty(scan, k) for k in ks}
        return highest(scores, _CLOSE_IN_BIC)
    dimension = Null(scan).dimension

    def score(k: int) -> float:
        shares = np.bincount(scan.fit(k).labels, weights) / weights.sum()
        shares = shares[shares > 0]
        spread = dimension * np.log(2 * np.pi * _variance(scan, k) / dimension)
        misfit = dimension * (n - k) / n
        return n * (2 * shares @ np.log(shares) - spread - misfit) - k * (dimension + 1) * np.log(n)

    return highest({k: score(k) for k in ks}, _CLOSE_IN_BIC)


def likelihood(scan: Scan, k: int) -> float:
    """A mixture's mean log-likelihood."""
    densities = scan.fit(k).model.score_samples(scan.sample.table)
    return float(np.average(densities, weights=scan.sample.weights))


def _penalty(scan: Scan, k: int) -> float:
    """What a mixture pays for its parameters: log n each, where `aic` charges 2 and `bic` log 1."""
    model, row = scan.fit(k).model, scan.sample.table[:1]
    return round((model.aic(row) - model.bic(row)) / 2) * np.log(len(scan.sample))


def gap(scan: Scan, ks: Sequence[int]) -> Scores:
    """How much faster the log scatter falls than on uniform noise (Tibshirani, Walther, Hastie).

    The choice is the smallest k within a standard error of the largest gap.
    """

    def log_variances(of: Scan) -> list[float]:
        of.descend(ks)
        return [np.log(_variance(of, k) / _variance(of, 1)) for k in ks]

    if not scan.references:
        null, size = Null(scan), len(scan.sample)
        scan.references += [null.scan(size, scan.largest_k) for _ in range(_N_GAP_REFERENCES)]
    observed, noise = log_variances(scan), list(map(log_variances, scan.references))
    gaps = np.mean(noise, axis=0) - observed
    error = np.std(noise, axis=0)[gaps.argmax()] * np.sqrt(1 + 1 / _N_GAP_REFERENCES)
    scores = dict(zip(ks, gaps.tolist(), strict=True))
    return Scores(scores, ks[int(np.argmax(gaps >= gaps.max() - error))], float(error))


def _variance(scan: Scan, k: int) -> float:
    """The scatter, without the bias that comes from fitting k centres."""
    n = len(scan.sample)
    least = max(_TINY * scan.measures(1).scatter, np.finfo(float).tiny)
    return max(scan.measures(k).scatter, least) * n / max(n - k, 1)


CRITERIA: dict[str, Criterion] = {
    "silhouette-elbow": silhouette_elbow,
    "penalised-silhouette": penalised_silhouette,
    "silhouette": silhouette,
    "calinski-harabasz": calinski_harabasz,
    "bic": bic,
    "gap": gap,
}
