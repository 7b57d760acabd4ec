"""The soft family beside scikit-learn and scikit-fuzzy, and what each option of KMeans does."""

import warnings
from statistics import mean
from typing import Any

import numpy as np
import skfuzzy
import sklearn.mixture
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning

from benchmarks import data
from benchmarks.measure import Table, argument_parser, measure, run_parts, verdict
from medoidal import FuzzyCMeans, GaussianMixture, KHarmonicMeans, KMeans

N_ROUNDS = 10

VARIANTS = {
    "default": KMeans(),
    'effort="fast"': KMeans(effort="fast"),
    "breathing=False": KMeans(breathing=False),
    'algorithm="half-distance"': KMeans(breathing=False, algorithm="half-distance"),
    'algorithm="lloyd"': KMeans(breathing=False, algorithm="lloyd"),
    'init="random"': KMeans(init="random", n_init=1),
    'init="random-partition"': KMeans(init="random-partition"),
    'init="partition"': KMeans(init="partition"),
    'init="refined"': KMeans(init="refined"),
    'update="trimmed"': KMeans(update="trimmed"),
    'update="trimmed", stop="early"': KMeans(update="trimmed", stop="early"),
    'update="median"': KMeans(update="median"),
    "FuzzyCMeans": FuzzyCMeans(),
    "KHarmonicMeans": KHarmonicMeans(),
    'KHarmonicMeans(init="random")': KHarmonicMeans(init="random"),
}


def rounds(options: Any) -> None:
    """Ten rounds from the same start on 200,000 x 8 float64, k=20."""
    X, k = data.blobs(200_000, 8, 20).astype(np.float64), 20
    table = Table(
        method="", ours_ms_per_round=".1f", peer_ms_per_round=".1f", speed_up=".1f", gap=".0e"
    )

    def compare(name: str, ours: Any, theirs: Any, target: float) -> tuple[str, float, float]:
        ours, theirs = measure(ours), measure(theirs)
        times = [run.seconds / N_ROUNDS * 1e3 for run in (ours, theirs)]
        table.row(name, *times, times[1] / times[0], np.abs(ours.result - theirs.result).max())
        return name, times[1] / times[0], target

    precisions = {
        "full": np.tile(np.eye(8), (k, 1, 1)),
        "tied": np.eye(8),
        "diag": np.ones((k, 8)),
        "spherical": np.ones(k),
    }
    start = {"means_init": X[:k], "weights_init": np.full(k, 1 / k), "max_iter": N_ROUNDS, "tol": 0}
    results = []
    for kind, precision in precisions.items():
        given = start | {"covariance_type": kind, "precisions_init": precision, "reg_covar": 1e-6}
        ours = GaussianMixture(k, **given)
        theirs = sklearn.mixture.GaussianMixture(k, init_params="random_from_data", **given)
        fits = [lambda model=model: model.fit(X).means_ for model in (ours, theirs)]
        results.append(compare(f"GaussianMixture, {kind}", *fits, 5))

    fuzzy, harmonic = (
        kind(k, init=X[:k], max_iter=N_ROUNDS, tol=0) for kind in (FuzzyCMeans, KHarmonicMeans)
    )
    shares = skfuzzy.cmeans_predict(X.T, X[:k], 2, 0, 1)[0]
    results.append(
        compare(
            "FuzzyCMeans",
            lambda: fuzzy.fit(X).cluster_centers_,
            lambda: skfuzzy.cmeans(X.T, k, 2, 0, N_ROUNDS, init=shares)[0],
            10,
        )
    )
    times = np.median(
        [[measure(lambda m=m: m.fit(X)).seconds for m in (fuzzy, harmonic)] for _ in range(5)],
        axis=0,
    )
    table.row("KHarmonicMeans", times[1] / N_ROUNDS * 1e3, None, None, None)
    for name, speed_up, target in results:
        verdict(f"speed-up of {name}", speed_up, at_least=target)
    verdict("KHarmonicMeans over FuzzyCMeans", times[1] / times[0], at_most=2)


def variants(options: Any) -> None:
    """SSE over the default's and milliseconds; and how far outliers drag the centres."""
    sets = [(data.sipu(options.data, "birch1"), 100), (data.pendigits(options.data), 10)]
    noisy, truth = _with_outliers()
    table = Table(
        variant="",
        Birch1_SSE="+.1%",
        Birch1_ms=".0f",
        Pendigits_SSE="+.1%",
        Pendigits_ms=".1f",
        drag=".2f",
    )
    baselines: dict[int, float] = {}
    for name, model in VARIANTS.items():
        cells = []
        for X, k in sets:
            errors, seconds = [], []
            for seed in range(options.seeds):
                run = measure(lambda: model.set_params(n_clusters=k, random_state=seed).fit(X))  # noqa: B023
                errors.append(run.result.inertia_)
                seconds.append(run.seconds)
            cells += [mean(errors) / baselines.setdefault(k, mean(errors)) - 1, mean(seconds) * 1e3]
        fits = (model.set_params(n_clusters=8, random_state=seed) for seed in range(options.seeds))
        drags = [cdist(truth, fit.fit(noisy).cluster_centers_).min(axis=1).mean() for fit in fits]
        table.row(f"`{name}`", *cells, mean(drags))


def _with_outliers() -> tuple[np.ndarray, np.ndarray]:
    """Eight unit blobs in a row, with 5% of the rows pushed 5 to 12 aside; and the true centres."""
    rng = np.random.default_rng(0)
    centres = np.outer(range(8), [20, 0])
    rows = rng.choice(centres, 5000) + rng.normal(size=(5000, 2))
    rows[:250, 1] += rng.uniform(5, 12, 250)
    return rng.permutation(rows).astype(np.float32), centres


def _compile() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    for dtype in (np.float32, np.float64):
        for model in (KMeans(), FuzzyCMeans(), GaussianMixture()):
            model.fit(data.blobs(20_000, 8).astype(dtype))


if __name__ == "__main__":
    run_parts(argument_parser(__doc__), [rounds, variants], prepare=_compile)
