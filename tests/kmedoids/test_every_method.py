"""What every method promises, including on the inputs that trip other libraries."""

import numpy as np
import pytest
import textbook
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning

from medoidal import KMedoids
from medoidal._kmedoids.search import stages

METHODS = ["auto", "fasterpam", "pam", "alternate", "fames", "clara", "clarans"]
INITS = ["auto", "random", "k-medoids++", "build", "heuristic", "fames"]


@pytest.fixture(scope="module", params=[*METHODS, "sampled search"])
def make(request):
    """Makes estimators of one method. The last sends small inputs down the path for large ones."""
    method = request.param if request.param in METHODS else "auto"
    with pytest.MonkeyPatch.context() as patch:
        if request.param not in METHODS:
            patch.setattr(stages, "_is_small", lambda problem: False)
        yield lambda *args, **options: KMedoids(
            *args, **{"method": method, "random_state": 0, **options}
        )


def points(n, seed=0):
    return np.random.default_rng(seed).normal(size=(n, 3))


@given(
    seed=st.integers(0, 2**32),
    init=st.sampled_from(INITS),
    squared=st.booleans(),
    max_iter=st.sampled_from([None, 0, 1]),
)
def test_results_agree_with_their_definitions(make, seed, init, squared, max_iter):
    rng = np.random.default_rng(seed)
    n = rng.integers(1, 60)
    k = rng.integers(1, min(n, 8) + 1)
    X, weights = points(n, seed), rng.random(n)
    fixed = rng.choice(n, rng.integers(k + 1) // 2, replace=False)
    model = make(
        k, init=init, squared=squared, max_iter=max_iter, fixed_medoids=fixed, max_neighbors=10
    )
    medoids = model.set_params(random_state=seed).fit(X, sample_weight=weights).medoid_indices_

    D = cdist(X, X[medoids])
    assert len(set(medoids)) == k
    assert medoids[: len(fixed)].tolist() == fixed.tolist()
    np.testing.assert_array_equal(model.cluster_centers_, X[medoids])
    np.testing.assert_array_equal(model.labels_, D.argmin(axis=1))
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    np.testing.assert_allclose(model.transform(X), D)
    assert model.inertia_ == pytest.approx(weights @ D.min(axis=1) ** (1 + squared))
    assert model.score(X, sample_weight=weights) == -model.inertia_


def test_a_random_start_never_repeats_a_row(make):
    X = np.repeat(np.arange(15.0)[:, None], 2, axis=1)
    for seed in range(10):
        model = make(10, init="random", random_state=seed, max_neighbors=10).fit(X)
        assert len(set(model.medoid_indices_)) == 10


def test_identical_rows_give_distinct_medoid_rows_and_one_warning(make):
    with pytest.warns(ConvergenceWarning, match="duplicate") as caught:
        model = make(2).fit(np.ones((3, 2)))
    assert len(caught) == 1
    assert model.labels_[model.medoid_indices_].tolist() == [0, 1]
    assert model.inertia_ == 0


@pytest.mark.parametrize("init", ["auto", "heuristic", [0, 1, 2, 3], np.zeros((4, 1))])
def test_enough_distinct_rows_give_distinct_values(make, init):
    X = np.array([0.0] * 200 + [1, 1, 5, 9])[:, None]
    assert sorted(make(4, init=init).fit(X).cluster_centers_[:, 0]) == [0, 1, 5, 9]


def test_every_figure_refers_to_the_full_data(make):
    X = load_iris().data
    model = make(5).fit(X)
    assert model.labels_[model.medoid_indices_].tolist() == list(range(5))
    assert model.inertia_ == pytest.approx(textbook.loss(cdist(X, X), model.medoid_indices_))


def test_sorted_rows_are_sampled_throughout(make):
    X = points(600) + 100 * (np.arange(600) // 200)[:, None]
    assert (make(3).fit(X).medoid_indices_ // 200).tolist() == [0, 1, 2]


def test_ties_go_to_the_lowest_label(make):
    model = make(2, fixed_medoids=[2, 0]).fit([[0.0], [1.0], [2.0]])
    assert model.labels_.tolist() == [1, 0, 0]
    assert model.predict([[1.0]]).tolist() == [0]


def test_costs_run_from_the_row_to_its_medoid(make):
    D = (1 + np.random.default_rng(0).random((30, 30))) * (1 - np.eye(30))
    D[:, 7] /= 10  # Cheap to reach.
    D[3] /= 20  # Cheap to leave, which must not count.
    model = make(1, "precomputed").fit(D)
    assert model.inertia_ == pytest.approx(D[:, model.medoid_indices_[0]].sum())
    assert model.method == "fames" or model.medoid_indices_.tolist() == [7]
    np.testing.assert_array_equal(model.transform(D[:5]), D[:5, model.medoid_indices_])


def test_the_thread_count_changes_nothing(make):
    X = points(2500).astype(np.float32)
    one, two = (make(6, n_jobs=n_jobs, max_neighbors=50).fit(X) for n_jobs in (1, 2))
    np.testing.assert_array_equal(one.labels_, two.labels_)
    assert (one.inertia_, one.n_distances_) == (two.inertia_, two.n_distances_)


def test_other_seeds_sample_differently(make):
    starts = [
        make(5, init="random", max_iter=0, random_state=seed).fit(points(300)) for seed in (1, 2)
    ]
    assert starts[0].inertia_ != starts[1].inertia_


def test_data_far_from_the_origin_keeps_its_partition(make):
    X = (0.1 * points(100) + 2 * (np.arange(100) >= 50)[:, None] + 10_000).astype(np.float32)
    model, halves = make(2).fit(X), [0] * 50 + [1] * 50
    assert model.labels_.tolist() == model.predict(X).tolist() == halves
    assert model.transform(X).argmin(axis=1).tolist() == halves
    assert model.transform(model.cluster_centers_).diagonal().tolist() == [0, 0]


def test_doubled_weights_double_the_loss(make):
    plain, doubled = (
        make(3).fit(points(80), sample_weight=np.full(80, weight)) for weight in (1, 2)
    )
    assert doubled.inertia_ == 2 * plain.inertia_


def test_rows_of_weight_zero_get_a_label_and_no_say(make):
    X = np.vstack([points(20, 1) + 3, points(60)])
    weighted, without = make(3).fit(X, sample_weight=np.arange(80) >= 20), make(3).fit(X[20:])
    np.testing.assert_array_equal(weighted.cluster_centers_, without.cluster_centers_)
    np.testing.assert_array_equal(weighted.labels_, without.predict(X))


def test_a_fixed_medoid_may_have_weight_zero(make):
    model = make(2, fixed_medoids=[0]).fit(points(50), sample_weight=np.arange(50))
    assert model.medoid_indices_[0] == 0


@pytest.mark.parametrize("method", ["auto", "fasterpam", "pam"])
def test_no_single_swap_lowers_the_loss(method):
    X = points(100) + 6 * (np.arange(100) % 2)[:, None]
    model = KMedoids(5, method=method, random_state=0).fit(X)
    assert (
        textbook.best_swap(cdist(X, X), model.medoid_indices_.tolist())[0] >= model.inertia_ - 1e-9
    )


@pytest.mark.parametrize("method", ["pam", "alternate"])
def test_weights_act_as_repeats(method):
    X, counts = points(40), np.random.default_rng(0).integers(1, 4, 40)
    weighted = KMedoids(4, method=method, init=X[:4]).fit(X, sample_weight=counts)
    repeated = KMedoids(4, method=method, init=X[:4]).fit(np.repeat(X, counts, axis=0))
    np.testing.assert_array_equal(weighted.cluster_centers_, repeated.cluster_centers_)
