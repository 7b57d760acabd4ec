"""The starts, updates and stopping rule that are options of KMeans."""

from itertools import product

import numpy as np
import pytest
from centre_cases import blobs, in_layout, lloyd, squares, unit
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from medoidal import KMeans
from medoidal._kmeans.init import SEEDINGS
from medoidal._kmeans.lloyd import Rules
from medoidal._kmeans.parts import held
from medoidal._runtime.progress import Meter


def seeds(init, X, k, weights=None, seed=0):
    rows = held(X, np.ones(len(X)) if weights is None else weights, Meter())
    return SEEDINGS[init](rows, k, Rules(), np.random.default_rng(seed))


def test_partition_starts_from_consecutive_runs():
    X, _ = in_layout("narrow")
    assert_allclose(seeds("partition", X, 4), X.reshape(4, -1, 3).mean(axis=1))


def test_a_random_partition_has_means_near_the_middle_even_for_sorted_rows():
    X = np.linspace(0, 1, 4000)[:, None]
    centres = seeds("random-partition", X, 4)
    assert centres.mean() == pytest.approx(0.5)
    assert 0 < np.ptp(centres) < 0.1


@pytest.mark.parametrize("init", ["random", "k-means++"])
def test_starts_are_different_rows(init):
    X = np.arange(15.0)[:, None] * [1, 1]
    for seed in range(20):
        assert len(np.unique(seeds(init, X, 10, seed=seed), axis=0)) == 10


@pytest.mark.parametrize("init", SEEDINGS)
def test_starts_ignore_rows_without_weight(init):
    X, _ = blobs(300, 2, 3)
    X[::2] += 1000
    assert seeds(init, X, 5, weights=np.arange(300.0) % 2).max() < 100


def test_refined_starts_beat_random_ones():
    X, _ = blobs(3000, 2, 8)
    refined, random = (
        np.mean([squares(X, seeds(init, X, 8, seed=seed)).min(axis=1).sum() for seed in range(5)])
        for init in ("refined", "random")
    )
    assert refined < 0.7 * random


def test_a_callable_start_gets_scikit_learns_arguments_ten_times():
    X, _ = in_layout("narrow")
    draws = []

    def init(rows, n_clusters, random_state):
        draws.append(random_state.randint(500))
        return rows[draws[-1] :][:n_clusters]

    model = KMeans(4, init=init, random_state=0).fit(X)
    assert len(draws) == 10
    assert model.inertia_ == min(KMeans(4, init=X[at:][:4]).fit(X).inertia_ for at in draws)


@pytest.mark.parametrize(("layout", "metric"), [("narrow", "euclidean"), ("sparse", "cosine")])
def test_trimming_averages_the_nearer_members(layout, metric):
    dense, X = in_layout(layout)
    embed = unit if metric == "cosine" else np.asarray

    def core_mean(members, centre):
        distances = cdist(members, [centre], metric)[:, 0]
        return embed(members[distances <= 0.8 * distances.max()].mean(axis=0, keepdims=True))[0]

    model = KMeans(4, init=dense[:4], update="trimmed", trim=0.8, metric=metric, max_iter=4, tol=0)
    expected = lloyd(embed(dense), embed(dense[:4]), 4, core_mean)
    assert_allclose(model.fit(X).cluster_centers_, expected, atol=1e-12)


def test_trimming_nothing_is_lloyd():
    X, _ = in_layout("narrow")
    trimmed = KMeans(5, init=X[:5], update="trimmed", trim=1, tol=0).fit(X)
    assert_allclose(trimmed.cluster_centers_, KMeans(5, init=X[:5], tol=0).fit(X).cluster_centers_)


def test_trimming_everything_takes_the_mean():
    model = KMeans(1, init=[[10.0]], update="trimmed", trim=0.1, max_iter=1).fit([[0.0], [2.0]])
    assert model.cluster_centers_ == 1


def test_trimming_ends_when_it_cycles():
    X, _ = in_layout("narrow")
    for seed in range(10):
        assert KMeans(5, update="trimmed", tol=0, random_state=seed).fit(X).n_iter_ < 300


def test_the_median_minimises_the_distances_whatever_the_outliers():
    X, _ = blobs(200, 3, 1)
    X[:20] += 1e4
    found = KMeans(1, init=X[50:51], update="median").fit(X).cluster_centers_[0]
    expected = minimize(
        lambda centre: cdist(X[20:], [centre]).sum() - 20 * centre.sum() / 3**0.5, found
    )
    assert_allclose(found, expected.x, atol=0.02)


@pytest.mark.parametrize("reach", [100, 1e6])
@pytest.mark.parametrize("effort", ["normal", "fast"])
def test_the_median_does_not_start_on_outliers(reach, effort):
    rng, truth = np.random.default_rng(0), 12.0 * np.indices((2, 3)).reshape(2, -1).T
    groups = truth.repeat(500, axis=0) + rng.normal(size=(3000, 2))
    X = np.concatenate([groups, rng.uniform(-reach, reach, (100, 2))])
    for seed in range(5):
        model = KMeans(6, update="median", effort=effort, random_state=seed).fit(X)
        assert model.transform(truth).min(axis=1).max() < 0.5


def test_the_median_stays_on_a_heavy_row():
    X = np.array([[0.0, 0], [1, 0], [0, 1]])
    model = KMeans(1, init=X[:1], update="median").fit(X, sample_weight=[2, 1, 1])
    assert_array_equal(model.cluster_centers_, X[:1])


def test_stopping_early_returns_the_round_before_the_rise():
    X, _ = in_layout("narrow")
    options = {"init": X[:5], "update": "trimmed", "trim": 0.6, "tol": 0}
    early = KMeans(5, stop="early", **options).fit(X)
    before, after = (KMeans(5, max_iter=early.n_iter_ - back, **options).fit(X) for back in (2, 1))
    assert_array_equal(early.cluster_centers_, before.cluster_centers_)
    assert early.inertia_ == before.inertia_ < after.inertia_


@pytest.mark.parametrize("layout", ["narrow", "sparse"])
@pytest.mark.parametrize("init", SEEDINGS)
def test_options_combine(layout, init):
    _, X = in_layout(layout, n=200)
    choices = {
        "update": ["mean", "trimmed", "median"],
        "metric": ["euclidean", "cosine"],
        "stop": ["converged", "early"],
        "breathing": [False, True],
    }
    for chosen in product(*choices.values()):
        options = dict(zip(choices, chosen, strict=True))
        model = KMeans(3, init=init, n_init=1, effort="fast", random_state=0, **options).fit(X)
        assert_array_equal(model.predict(X), model.labels_)
        assert model.score(X) == pytest.approx(-model.inertia_)
