import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from selection_cases import blobs, misspelt_words
from sklearn import metrics

from medoidal import KMedoids, pairwise_distances, silhouette_samples, silhouette_score


def textbook_widths(matrix, labels, weights):
    values = np.zeros(len(labels))
    for row, label in enumerate(labels):
        others = weights.copy()
        others[row] -= min(weights[row], 1)
        means = {
            cluster: np.average(matrix[row, labels == cluster], weights=others[labels == cluster])
            for cluster in set(labels[others > 0])
        }
        if label in means:
            a = means.pop(label)
            b = min(means.values())
            values[row] = (b - a) / max(a, b) if max(a, b) else 0
    return values


@pytest.fixture(scope="module")
def overlapping():
    rng = np.random.default_rng(1)
    labels = rng.choice(5, 4000, p=[0.55, 0.3, 0.1, 0.045, 0.005])
    return 2 * rng.normal(size=(5, 4))[labels] + rng.normal(size=(4000, 4)), labels


@pytest.mark.parametrize("n", [200, 4000])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_equals_scikit_learn(overlapping, n, metric):
    X, labels = (part[:n] for part in overlapping)
    expected = metrics.silhouette_samples(X, labels, metric=metric)
    assert_allclose(silhouette_samples(X, labels, metric=metric), expected, atol=1e-9)
    score = silhouette_score(X, labels, metric=metric)
    assert (score, score.standard_error) == (pytest.approx(expected.mean()), 0)


@given(st.integers(0, 10**6), st.integers(3, 30), st.integers(2, 6))
def test_one_way_costs_and_any_weights_match_the_textbook(seed, n, k):
    rng = np.random.default_rng(seed)
    matrix = rng.integers(4, size=(n, n)) * (1 - np.eye(n))
    labels = np.r_[0, 1, rng.integers(k, size=n - 2)]
    weights = np.r_[1, 0.5, rng.choice([0, 0.25, 1, 3], n - 2)]
    values = silhouette_samples(matrix, labels, metric="precomputed", sample_weight=weights)
    assert_allclose(values, textbook_widths(matrix, labels, weights), atol=1e-12)


def test_whole_weights_are_repeats(overlapping):
    X, labels = overlapping
    weights = np.random.default_rng(0).integers(3, size=len(X)) * (labels != 2)
    repeated = metrics.silhouette_samples(X.repeat(weights, axis=0), labels.repeat(weights))
    values = silhouette_samples(X, labels, sample_weight=weights)
    assert_allclose(values.repeat(weights), repeated, atol=1e-7)
    assert silhouette_score(X, labels, sample_weight=weights) == pytest.approx(repeated.mean())


def test_weights_that_sum_to_one_change_nothing():
    X, labels = blobs()
    shares = np.full(len(X), 1 / len(X))
    expected = silhouette_samples(X, labels)
    assert_allclose(silhouette_samples(X, labels, sample_weight=shares), expected)


@pytest.mark.parametrize(
    "X",
    [
        misspelt_words(3),
        pd.DataFrame({"size": np.arange(36.0), "kind": list("abc") * 12}),
        sparse.random_array((36, 9), density=0.5, random_state=0).tocsr(),
    ],
    ids=["strings", "table", "sparse"],
)
def test_any_data_with_labels_of_text(X):
    labels = np.array(list("pqrs") * 9)
    expected = metrics.silhouette_samples(pairwise_distances(X), labels, metric="precomputed")
    assert_allclose(silhouette_samples(X, pd.Series(labels)), expected, atol=1e-6)


def test_exact_takes_linear_memory():
    X, labels = blobs([4000, 4000])
    tracemalloc.start()
    silhouette_samples(X, labels, method="exact", n_jobs=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) ** 2 * 8 / 20


@pytest.mark.parametrize("weighted", [False, True])
def test_the_standard_error_is_honest(overlapping, weighted):
    X, labels = overlapping
    weights = np.exp(X[:, 0] / 3) if weighted else None
    exact = silhouette_score(X, labels, sample_weight=weights)
    estimates = [
        silhouette_score(X, labels, sample_weight=weights, n_references=256, random_state=seed)
        for seed in range(40)
    ]
    error = np.mean([estimate.standard_error for estimate in estimates])
    assert 0.7 < np.sqrt(np.mean((np.array(estimates) - exact) ** 2)) / error < 1.4


def test_sampled_rows_are_close(overlapping):
    sampled = silhouette_samples(*overlapping, method="sampled", random_state=0)
    assert 0 < np.abs(sampled - silhouette_samples(*overlapping)).mean() < 0.02


def test_many_rows_are_estimated_by_default():
    X, labels = blobs([60_000, 30_000, 5])
    score = silhouette_score(X, labels, random_state=0)
    assert 0 < score.standard_error < 0.005
    assert score == pytest.approx(silhouette_score(X[::20], labels[::20]), abs=0.01)
    assert pickle.loads(pickle.dumps(score)).standard_error == score.standard_error


@pytest.mark.parametrize("method", ["exact", "sampled", "medoid"])
def test_threads_change_nothing(overlapping, method):
    one, two = (
        silhouette_samples(*overlapping, method=method, random_state=0, n_jobs=n) for n in (1, 2)
    )
    assert_array_equal(one, two)


def test_medoid_silhouette():
    X, _ = blobs([30, 50, 40])
    model = KMedoids(3, random_state=0).fit(X)
    nearest, second = np.sort(cdist(X, model.cluster_centers_), axis=1)[:, :2].T
    given_medoids = silhouette_samples(X, model.labels_, medoids=model.medoid_indices_[::-1])
    assert_allclose(given_medoids, 1 - nearest / second)
    assert_allclose(silhouette_samples(X, model.labels_, method="medoid"), given_medoids)


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ([0, 0, 0, 0], {}, "at least 2 clusters"),
        ([0, 0, 1, 1], {"sample_weight": [1, 1, 0, 0]}, "at least 2 clusters"),
        ([0, 0, 1], {}, "there are 4 rows"),
        ([0, 0, np.nan, 1], {}, "label of row 2 is missing"),
        (["a", None, "b", "b"], {}, "label of row 1 is missing"),
        ([0, 0, 1, 1], {"method": "fast"}, "Choose from: auto, exact"),
        ([0, 0, 1, 1], {"medoids": [0, 1]}, "one row of each"),
        ([0, 0, 1, 1], {"medoids": [0, 2], "method": "exact"}, "medoids are for"),
        ([0, 0, 1, 1], {"n_references": 9, "method": "exact"}, "n_references is for"),
        ([0, 0, 1, 1], {"n_references": 0}, "at least 1"),
    ],
)
def test_bad_input(labels, options, message):
    with pytest.raises(ValueError, match=message):
        silhouette_score([[0], [1], [5], [6]], labels, **options)
