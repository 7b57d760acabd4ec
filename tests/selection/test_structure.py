import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from scipy.stats import chi2_contingency
from scipy.stats.contingency import crosstab

from medoidal import GaussianMixture, KMedoids, choose_k
from medoidal._selection.choose_k.dependence import are_dependent
from medoidal._selection.choose_k.null import uniform_like
from medoidal._selection.choose_k.valleys import has_valley

FEW = range(2, 7)
NOISES = {
    "square": lambda rng: (rng.random((600, 2)), None),
    "few rows": lambda rng: (rng.random((40, 2)), None),
    "strip": lambda rng: (rng.random((600, 2)) @ [[9, 9], [-1, 1]], None),
    "wide": lambda rng: (rng.random((200, 150)), None),
    "gaussian": lambda rng: (rng.normal(size=(600, 4)) @ rng.normal(size=(4, 4)), None),
    "skewed": lambda rng: (rng.lognormal(size=(600, 3)), None),
    "counts": lambda rng: (rng.poisson(3, (800, 2)), KMedoids()),
    "one-hot": lambda rng: (np.hstack(np.eye(3)[rng.integers(3, size=(4, 400))]), None),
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
    noise = uniform_like(rows, 50_000, rng)
    assert_allclose(noise.mean(axis=0), rows.mean(axis=0), atol=0.03)
    assert_allclose(np.cov(noise.T), np.cov(rows.T), atol=0.05)


def test_groups_that_overlap_across_columns_are_no_noise():
    X = np.random.default_rng(0).normal(size=(600, 2)) + np.repeat([[0], [2]], 300, axis=0)
    choice = choose_k(X, FEW, random_state=0)
    assert (choice.k, choice.overlapping) == (2, True)


@pytest.mark.parametrize("seed", range(5))
def test_three_groups_of_ten_rows(seed):
    X = np.random.default_rng(seed).normal(size=(30, 2)) + np.repeat(8 * np.eye(3, 2), 10, axis=0)
    assert choose_k(X, FEW, random_state=0).k == 3


def test_a_small_table_of_correlated_columns_gets_its_best_k():
    X = np.random.default_rng(0).normal(size=(40, 3)) + np.repeat([[0], [2]], 20, axis=0)
    assert choose_k(X, FEW, random_state=0).k == 2


def test_the_test_leaves_the_best_k_alone():
    X = np.random.default_rng(0).lognormal(size=(400, 4)).cumsum(axis=1)
    tested, untested = (choose_k(X, allow_one=each, random_state=0) for each in (True, False))
    assert tested.k == untested.k > 1


@pytest.mark.parametrize("kind", ["uniform", "normal", "lognormal", "poisson"])
def test_values_with_one_peak_seldom_have_a_valley(kind):
    draws = getattr(np.random.default_rng(0), kind)(size=(100, 300)).astype(float)
    assert sum(has_valley(values, np.ones(300), risk=0.003) for values in draws) <= 2


def test_weights_make_a_valley():
    values = np.linspace(-5, 5, 1000)
    assert has_valley(values, 0.1 + values**2, risk=0.003)
    assert not has_valley(values, 26 - values**2, risk=0.003)


def test_dependence_is_as_significant_as_scipy_finds_it():
    rng = np.random.default_rng(0)
    one = rng.integers(3, size=2000)
    two = np.where(rng.random(2000) < 0.08, one, rng.integers(4, size=2000))
    risk = chi2_contingency(crosstab(one, two).count).pvalue
    assert are_dependent([one, two], np.ones(2000), 2 * risk)
    assert not are_dependent([one, two], np.ones(2000), risk / 2)
