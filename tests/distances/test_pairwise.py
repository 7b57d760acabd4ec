import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from medoidal import pairwise_distances


@pytest.mark.parametrize("metric", ["euclidean", "jensenshannon"])
def test_many_tasks_on_any_number_of_threads(metric):
    rows = np.random.default_rng(0).random((700, 20))
    alone = pairwise_distances(rows, metric=metric, n_jobs=1)
    assert_allclose(alone, cdist(rows, rows, metric), atol=1e-12)
    assert_array_equal(pairwise_distances(rows, metric=metric, n_jobs=2), alone)
    assert_array_equal(pairwise_distances(rows, rows, metric=metric, n_jobs=2), alone)


def test_y_must_match_x():
    with pytest.raises(ValueError, match=r"has 3 features.*expecting 2"):
        pairwise_distances(np.ones((4, 2)), np.ones((4, 3)))


def test_a_matrix_beyond_memory_is_refused_at_once():
    with pytest.raises(MemoryError, match=r"3,000,000 x 3,000,000.*need no matrix"):
        pairwise_distances(np.zeros((3_000_000, 1), np.float32))


def test_gower_learns_its_ranges_from_both_sets():
    rows = [[20, "a"], [40, "a"], [60, "a"]]
    assert pairwise_distances(rows[:1], rows, metric="gower").tolist() == [[0, 0.25, 0.5]]


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_spreads_are_learnt_from_both_sets_as_in_scipy(metric):
    rows = np.random.default_rng(0).normal(size=(20, 3))
    distances = pairwise_distances(rows[:1], rows[1:], metric=metric)
    np.testing.assert_allclose(distances, cdist(rows[:1], rows[1:], metric))


def test_a_precomputed_matrix_comes_back_as_a_clean_copy():
    given = np.array([[1e-7, 1], [1, -1e-7]])
    assert pairwise_distances(given, metric="precomputed").tolist() == [[0, 1], [1, 0]]


def test_unsigned_rows_do_not_wrap_around_in_a_function():
    distances = pairwise_distances(np.uint64([[1], [3]]), metric=lambda a, b: abs(a - b).sum())
    assert distances.tolist() == [[0, 2], [2, 0]]


def test_places_without_names_keep_the_order_of_those_with():
    places = pd.DataFrame({"lon": [10.7, -0.1], "lat": [59.9, 51.5]})
    distances = pairwise_distances(places, places.to_numpy(), metric="haversine")
    assert distances.diagonal().tolist() == [0, 0]


@pytest.mark.parametrize("baskets", [[[1, 2, 3], [7, 8, 9]], [[1, 2, 3], [7, 8]]])
def test_lists_of_members_are_not_mistaken_for_bits(baskets):
    with pytest.raises(ValueError, match="pass Python sets"):
        pairwise_distances(baskets, metric="jaccard")
