import numpy as np
import pytest
from selection_cases import blobs, misspelt_words
from sklearn import metrics

from medoidal import GaussianMixture, KMeans, KMedoids, choose_k, silhouette_score
from medoidal._selection.choose_k.criteria import peaks

FEW = range(2, 9)


@pytest.mark.parametrize("estimator", [KMeans(), KMedoids()], ids=repr)
@pytest.mark.parametrize(
    ("method", "reference"),
    [
        ("silhouette", metrics.silhouette_score),
        ("calinski-harabasz", metrics.calinski_harabasz_score),
    ],
)
def test_scores_equal_scikit_learn(estimator, method, reference):
    X, truth = blobs()
    choice = choose_k(X, FEW, estimator=estimator, method=method, random_state=0)
    assert (choice.k, choice.scores[4]) == (4, pytest.approx(reference(X, truth), rel=1e-6))


def test_the_penalised_silhouette_follows_its_formula():
    X, truth = blobs()
    choice = choose_k(X, FEW, method="penalised-silhouette", random_state=0)
    within = sum(
        X[truth == label].var(axis=0).sum() * np.mean(truth == label) for label in range(4)
    )
    explained = 1 - (1 + 3 * 3 / len(X)) * within / X.var(axis=0).sum()
    shares = np.bincount(truth) / len(X)
    evenness = np.prod(shares**-shares) / 4
    expected = metrics.silhouette_score(X, truth) * explained * evenness / 2
    assert choice.scores[4] == pytest.approx(expected)


def test_a_sample_scores_like_all_rows():
    X, truth = blobs([9000, 500, 3000])
    choice = choose_k(X, FEW, method="silhouette", random_state=0)
    assert choice.scores[3] == pytest.approx(silhouette_score(X, truth), abs=0.01)


def test_one_way_costs_are_measured_from_the_row():
    X, truth = blobs([30, 40])
    costs = metrics.pairwise_distances(X) * np.where(truth[:, None] < truth, 3, 1)
    choice = choose_k(costs, [2], estimator=KMedoids(metric="precomputed"), method="silhouette")
    assert choice.scores[2] == pytest.approx(silhouette_score(costs, truth, metric="precomputed"))


def test_bic_of_a_mixture_is_its_own():
    X, _ = blobs()
    choice = choose_k(X, FEW, estimator=GaussianMixture(), random_state=0)
    assert (choice.method, choice.k) == ("bic", 4)
    assert choice.scores[4] == pytest.approx(-choice.estimator.bic(X))


def test_bic_of_kmeans_is_that_of_equal_round_gaussians():
    X, truth = blobs()
    n, d = X.shape
    errors = X - np.array([X[truth == label].mean(axis=0) for label in range(4)])[truth]
    variance = np.sum(errors**2) / (n - 4) / d
    densities = -np.sum(errors**2 / variance + np.log(2 * np.pi * variance), axis=1) / 2
    likelihood = np.sum(densities + np.log(np.bincount(truth)[truth] / n))
    choice = choose_k(X, FEW, method="bic", random_state=0)
    assert choice.scores[4] == pytest.approx(2 * likelihood - 4 * (d + 1) * np.log(n))


def test_a_mixture_finds_a_tight_cluster_within_a_loose_one():
    X = np.random.default_rng(0).normal(size=(600, 2)) * np.repeat([[5], [0.5]], 300, axis=0)
    X[300:] += 2
    assert choose_k(X, range(2, 6), estimator=GaussianMixture(), random_state=0).k == 2


@pytest.mark.filterwarnings("ignore:The best k")
@pytest.mark.parametrize("method", ["calinski-harabasz", "bic", "gap"])
def test_criteria_work_on_numbers_and_on_strings(method):
    assert choose_k(blobs()[0], FEW, method=method, random_state=0).k == 4
    scores = choose_k(misspelt_words(), method=method, random_state=0).scores
    assert max(range(2, 13), key=scores.get) == 12


def test_the_gap_of_noise_is_near_zero():
    X = np.random.default_rng(0).random((1000, 2)) * [3, 1]
    scores = choose_k(X, FEW, method="gap", random_state=0).scores
    assert np.abs(list(scores.values())).max() < 0.1


def test_peaks_come_before_the_neighbours_of_the_best():
    assert peaks({2: 0.5, 3: 0.4, 4: 0.8, 5: 0.9, 6: 0.7}) == [5, 2, 4, 6, 3]
