import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

from medoidal import GaussianMixture, KMedoids, choose_k
from medoidal._selection.choose_k.noise import OnePeakNoise, UniformNoise

FEW = range(2, 11)
NOISES = {
    "square": lambda rng: (rng.random((600, 2)), None),
    "few rows": lambda rng: (rng.random((40, 2)), None),
    "strip": lambda rng: (rng.random((600, 2)) @ [[9, 9], [-1, 1]], None),
    "wide": lambda rng: (rng.random((200, 150)), None),
    "gaussian": lambda rng: (rng.normal(size=(600, 4)) @ rng.normal(size=(4, 4)), None),
    "skewed": lambda rng: (rng.lognormal(size=(600, 3)), None),
    "mixture": lambda rng: (rng.random((600, 2)), GaussianMixture()),
    "cosine": lambda rng: (rng.random((400, 3)), KMedoids(metric="cosine")),
    "matrix": lambda rng: (pdist(rng.random((400, 2))), KMedoids(metric="precomputed")),
    "squares": lambda rng: (pdist(rng.random((400, 2))) ** 2, KMedoids(metric="precomputed")),
    "strings": lambda rng: (["".join(rng.choice(list("acgt"), 12)) for _ in range(300)], None),
    "categories": lambda rng: (pd.DataFrame(rng.choice(list("xyz"), (400, 4))), None),
    "table": lambda rng: (
        pd.DataFrame({"a": rng.random(400), "b": rng.choice(["x", "y", None], 400)}),
        None,
    ),
}


@pytest.mark.parametrize("name", NOISES)
def test_noise_has_one_cluster(name):
    X, estimator = NOISES[name](np.random.default_rng(0))
    choice = choose_k(X, FEW, estimator=estimator, random_state=0)
    assert (choice.k, list(choice.scores), choice.at_edge) == (1, list(FEW), False)
    assert not choice.estimator.fit_predict(X).any()
    assert "no more clustered than noise" in str(choice)


def test_weights_make_no_clusters():
    rng = np.random.default_rng(0)
    weights = 1000 * rng.lognormal(0, 1.5, 300)
    assert choose_k(rng.random((300, 2)), FEW, sample_weight=weights, random_state=0).k == 1


def test_the_test_can_be_left_out():
    X = np.random.default_rng(0).random((600, 2))
    assert choose_k(X, FEW, method="silhouette", allow_one=False, random_state=0).k == 4


@pytest.mark.parametrize(
    ("centres", "sizes"),
    [([0, 4], [200, 200]), ([0, 6], [360, 40]), ([0, 8, 16, 400], [100, 100, 100, 1])],
    ids=["touching", "uneven", "outlier"],
)
def test_clusters_that_are_easy_to_take_for_noise(centres, sizes):
    X = np.random.default_rng(0).normal(size=(sum(sizes), 2))
    X[:, 0] += np.repeat(centres, sizes)
    assert choose_k(X, FEW, random_state=0).k == len(sizes)


def test_uniform_noise_keeps_the_mean_and_covariance():
    rng = np.random.default_rng(0)
    rows = rng.exponential(size=(500, 3)) @ rng.normal(size=(3, 3))
    noise = UniformNoise(rows).draw(50_000, rng)
    assert_allclose(noise.mean(axis=0), rows.mean(axis=0), atol=0.03)
    assert_allclose(np.cov(noise.T), np.cov(rows.T), atol=0.05)


def test_one_peak_noise_fills_the_valley_and_keeps_the_ends():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1000, 1)) + np.repeat([[0], [12]], [700, 300], axis=0)
    noise = OnePeakNoise(rows).draw(1000, rng)
    assert_allclose([noise.min(), noise.max()], [rows.min(), rows.max()])
    counts = np.histogram(noise, np.arange(0, 16, 2))[0]
    assert np.diff(counts).max() <= 1
