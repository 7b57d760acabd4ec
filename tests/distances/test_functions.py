import gc
import weakref
from collections import Counter

import numba
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from medoidal import KMedoids, pairwise_distances
from medoidal._distances import pair_cache
from medoidal._distances.registry import make_metric

ROWS = np.random.default_rng(0).normal(size=(30, 2))


def gap(a, b):
    return np.abs(a - b).sum()


def calls_in_fit(n, **params):
    calls = []

    def counted(a, b):
        calls.append((a, b))
        return abs(a - b) ** 0.5

    KMedoids(5, counted, metric_params=params, random_state=0).fit(list(range(n)))
    return calls


@pytest.mark.parametrize("n", [2 * 5, 60, 3000])
def test_no_pair_is_asked_for_twice(n):
    calls = calls_in_fit(n, symmetric=True)
    assert max(Counter(map(frozenset, calls)).values()) == 1
    assert sum(a == b for a, b in calls) == 1
    assert len(calls) < 500 * n


def test_each_direction_is_asked_for_once_unless_symmetry_is_declared():
    calls = calls_in_fit(200)
    assert len(set(calls)) == len(calls) == 200 * 199 + 1


def test_one_huge_result_does_not_hide_a_similarity():
    with pytest.raises(ValueError, match="Convert similarities"):
        KMedoids(2, lambda a, b: 1e9 if a == 5 else 1 / (1 + abs(a - b))).fit(list(range(30)))


def rarely_one_way(a, b):
    return abs(a - b) + 100 * ((a, b) in [(7, 6), (102, 103)])


def test_a_matrix_shows_a_rare_one_way_pair():
    distances = pairwise_distances(range(200), metric=rarely_one_way)
    assert (distances[7, 6], distances[6, 7], distances[102, 103]) == (101, 1, 101)


@pytest.mark.parametrize("method", ["auto", "alternate", "clara"])
def test_labels_and_loss_are_right_despite_a_rare_one_way_pair(method):
    X, medoids = list(range(200)), [6, 103]
    model = KMedoids(3, rarely_one_way, method=method, fixed_medoids=medoids, random_state=0).fit(X)
    costs = np.array([[rarely_one_way(a, b) for b in model.cluster_centers_] for a in X])
    assert model.inertia_ == costs.min(axis=1).sum()
    assert_array_equal(model.labels_, costs.argmin(axis=1))


def test_a_full_cache_starts_afresh(monkeypatch):
    monkeypatch.setattr(pair_cache, "_MOST_SLOTS", 2**11)
    numbers = np.arange(150)
    distances = pairwise_distances(numbers, metric=lambda a, b: abs(a - b))
    assert_array_equal(distances, np.abs(numbers - numbers[:, None]))


def test_a_model_lets_go_of_the_training_data():
    rows = ROWS.copy()
    alive = weakref.ref(rows)
    model = KMedoids(2, gap).fit(rows)
    del rows
    gc.collect()
    assert alive() is None
    assert_array_equal(model.predict(ROWS), model.labels_)


def test_what_a_function_is_given():
    expected = cdist(ROWS, ROWS, "cityblock")
    table = pd.DataFrame(ROWS, columns=["x", "y"])
    assert_allclose(pairwise_distances(table, metric=gap), expected)
    assert_allclose(
        pairwise_distances(sparse.coo_array(ROWS), metric=lambda a, b: abs(a - b).sum()), expected
    )

    def by_name(a, b):
        return abs(a["x"] - b["x"]) + abs(a["y"] - b["y"])

    assert_allclose(pairwise_distances(table.assign(name="a"), metric=by_name), expected)


@pytest.mark.parametrize("function", [gap, numba.njit("f8(i8[:], i8[:])")(gap)])
def test_unsigned_rows_do_not_wrap_around(function):
    distances = pairwise_distances(np.array([[1], [3]], np.uint8), metric=function)
    assert_array_equal(distances, [[0, 2], [2, 0]])


def test_a_function_cannot_change_the_data():
    with pytest.raises(ValueError, match="read-only"):
        pairwise_distances(ROWS.copy(), metric=lambda a, b: a.fill(0))


def test_a_numba_function_takes_parameters_and_uneven_items():
    @numba.njit
    def scaled(a, b, scale=1.0, power=1.0):
        return scale * abs(a[0] - b[0]) ** power

    options = {"metric": scaled, "metric_params": {"power": 2.0}}
    assert pairwise_distances(np.array([[1.0], [4.0]]), **options)[0, 1] == 9
    assert pairwise_distances([np.ones(1), np.full(2, 4.0)], **options)[0, 1] == 9
    assert make_metric(scaled, None, ROWS).threaded


def test_batches_come_in_the_users_own_form():
    def lengths_apart(a, b):
        return np.abs(a["word"].str.len().to_numpy()[:, None] - b["word"].str.len().to_numpy())

    table = pd.DataFrame({"word": ["a", "bbb"]}, index=[5, 3])
    distances = pairwise_distances(table, metric=lengths_apart, metric_params={"batched": True})
    assert_array_equal(distances, [[0, 2], [2, 0]])


def faulty(a, b, fault):
    return fault if a[0] + b[0] == 21 and a[0] * b[0] == 110 else abs(a[0] - b[0])


def faulty_batches(a, b, fault):
    return cdist(a, b, faulty, fault=fault)


@pytest.mark.parametrize("fault", [np.nan, np.inf, -1.0])
@pytest.mark.parametrize("function", [faulty, numba.njit(faulty), faulty_batches])
def test_a_bad_result_names_its_pair(function, fault):
    params = {"fault": fault, "batched": function is faulty_batches}
    model = KMedoids(2, function, metric_params=params)
    item = r"item 1[01] \(array\(\[1[01]\.\]\)\)"
    with pytest.raises(ValueError, match=f"gave {fault:g} from {item} to {item}"):
        model.fit(np.arange(30.0)[:, None], sample_weight=np.arange(30) > 3)


def test_rounding_below_zero_counts_as_zero():
    distances = pairwise_distances([1, 1, 2], metric=lambda a, b: abs(a - b) - 1e-9)
    assert distances[0, 1] == 0


def test_other_mistakes_name_their_cause():
    with pytest.raises(ValueError, match="Convert similarities"):
        pairwise_distances(ROWS, metric=lambda a, b: np.exp(-gap(a, b)))
    with pytest.raises(TypeError, match=r"one number.*batched"):
        pairwise_distances(ROWS, metric=lambda a, b: a - b)
    with pytest.raises(ValueError, match="gave nan"):
        pairwise_distances(ROWS, metric=lambda a, b: None)
    with pytest.raises(ValueError, match=r"must return shape \(1, 1\)"):
        pairwise_distances(ROWS, metric=gap, metric_params={"batched": True})
    with pytest.raises(ValueError, match=r"has 1 features.*expecting 2"):
        pairwise_distances(ROWS, ROWS[:, :1], metric=gap)
