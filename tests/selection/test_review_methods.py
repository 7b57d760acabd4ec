import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist, pdist
from scipy.stats import zscore
from selection_cases import blobs, misspelt_words
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

from medoidal import GaussianMixture, KMeans, KMedoids, choose_k
from medoidal._selection.choose_k.frame_means import frame_means
from medoidal._selection.choose_k.tentative import tentative_centres

COLOURS = np.array([[10, 10, 10], [200, 30, 30], [30, 200, 230]])


def flag():
    """Three noisy stripes, 40 pixels wide."""
    stripes = np.tile(COLOURS.repeat(40, axis=0), (80, 1, 1))
    return (stripes + np.random.default_rng(0).integers(-5, 6, stripes.shape)).astype(np.uint8)


def test_frame_means_as_the_review_has_them():
    image = np.array([[1, 3, 9, 9, 5], [1, 3, 9, 9, 7], [2, 2, 0, 1, 9]])
    assert frame_means(image, frame=2, tolerance=0).ravel().tolist() == [0.5, 2, 6, 9]


def test_near_frame_means_merge():
    assert_allclose(frame_means(flag()), COLOURS, atol=0.3)
    assert frame_means(np.full((3, 4), 7)).tolist() == [[7]]


@pytest.mark.parametrize("estimator", [None, KMedoids(), GaussianMixture()], ids=repr)
def test_frame_means_start_the_estimator(estimator):
    choice = choose_k(flag(), method="frame-means", estimator=estimator, random_state=0)
    assert list(choice.scores) == [choice.k] == [3]
    assert choice.estimator.predict(COLOURS).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.zeros(5), {}, "need an image"),
        (np.zeros((0, 4)), {}, "need an image"),
        (np.full((4, 4), np.nan), {}, "NaN"),
        (np.zeros((4, 4)), {"frame": 0}, "frame must be"),
        (np.zeros((4, 4)), {"tolerance": -1}, "tolerance must be"),
    ],
)
def test_bad_frames(image, options, message):
    with pytest.raises(ValueError, match=message):
        frame_means(image, **options)


def test_tentative_groups_are_those_of_the_principal_components():
    X = np.random.default_rng(0).normal(size=(60, 6)) * np.arange(1, 7)
    scores = PCA().fit_transform(zscore(X))
    k, labels = connected_components(cdist(scores, scores, "cosine") <= 0.2)
    expected = [X[labels == label].mean(axis=0) for label in range(k)]
    assert 1 < k < 60
    assert_allclose(tentative_centres(np.c_[X, np.full(60, 0.1)], np.ones(60))[:, :6], expected)


@pytest.mark.parametrize("estimator", [None, KMedoids()], ids=repr)
def test_tentative_centres_start_the_estimator(estimator):
    rng = np.random.default_rng(0)
    truth = np.arange(300) % 6
    X = 10 * rng.normal(size=(6, 32))[truth] + rng.normal(size=(300, 32))
    choice = choose_k(X, method="tentative", estimator=estimator)
    assert choice.estimator.init.shape == (6, 32)
    assert adjusted_rand_score(truth, choice.estimator.labels_) == 1


def test_tentative_refusals():
    with pytest.raises(ValueError, match="table of numbers"):
        choose_k(misspelt_words(), method="tentative")
    with pytest.raises(ValueError, match="threshold"):
        choose_k(blobs()[0], method="tentative", method_params={"threshold": 2})


@pytest.mark.parametrize("estimator", [KMeans(), KMedoids()], ids=repr)
def test_the_genetic_fitness_is_the_reviews(estimator):
    X, truth = blobs()
    params = {"weights": (2, 30)}
    choice = choose_k(X, [4], estimator=estimator, method="genetic", method_params=params)
    centres, labels = choice.estimator.cluster_centers_, choice.estimator.labels_
    radii = np.linalg.norm(X - centres[labels], axis=1)
    within = np.mean(np.bincount(labels, radii) / np.bincount(labels))
    unevenness = 1 + pdist(np.bincount(truth)[:, None]).mean()
    expected = 2 * pdist(centres).mean() / (1 + within) + 30 / unevenness
    assert choice.scores == {4: pytest.approx(expected, rel=1e-6)}


def test_the_genetic_search_climbs_any_criterion_without_trying_every_k():
    X, _ = blobs([30] * 12, 2)
    params = {"fitness": "silhouette"}
    choice = choose_k(X, range(2, 100), method="genetic", method_params=params, random_state=0)
    assert abs(choice.k - 12) <= 1
    assert len(choice.scores) < 60


@pytest.mark.parametrize(
    ("k_range", "params", "message"),
    [
        ([2, 256], {}, "up to 255"),
        ([2, 3], {"fitness": "luck"}, "Choose from: separation"),
        ([2, 3], {"weights": 1}, "a pair"),
        ([2, 3], {"weights": (1, -1)}, "weights must be"),
        ([2, 3], {"population": 1}, "population"),
    ],
)
def test_bad_genetic_parameters(k_range, params, message):
    with pytest.raises(ValueError, match=message):
        choose_k(blobs()[0], k_range, method="genetic", method_params=params)
