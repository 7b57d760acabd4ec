from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from limit_cases import best_assignment, uneven_groups
from metric_cases import CASES
from scipy.spatial.distance import cdist

from medoidal import KMedoids, load, save
from medoidal._data.items import take_rows


def brute_force(costs, k):
    return min(
        costs[:, list(chosen)].min(axis=1).sum()
        for chosen in combinations(range(costs.shape[1]), k)
    )


@given(st.integers(0, 1000), st.integers(1, 40), st.integers(4, 14), st.integers(1, 4))
def test_small_cases_match_brute_force(seed, n, m, k):
    rng = np.random.default_rng(seed)
    X, sites, weights = rng.random((n, 3)), rng.random((m, 3)), rng.random(n)
    model = KMedoids(k, random_state=seed).fit(X, sample_weight=weights, candidates=sites)
    assert model.inertia_ <= 1.003 * brute_force(weights[:, None] * cdist(X, sites), k)
    assert np.array_equal(model.cluster_centers_, sites[model.medoid_indices_])
    assert np.array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("name", [name for name in CASES if CASES[name].metric != "precomputed"])
def test_every_metric_takes_candidates(name):
    case, chosen = CASES[name], np.arange(1, 30, 4)
    model = KMedoids(2, case.metric, metric_params=case.params, random_state=0)
    model.fit(case.data, candidates=take_rows(case.data, chosen))
    costs = case.expected()[:, chosen]
    assert model.inertia_ == pytest.approx(costs[:, model.medoid_indices_].min(axis=1).sum(), 1e-4)
    assert np.array_equal(model.predict(case.data), model.labels_)


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_the_search_on_samples_comes_close_to_the_whole_matrix(metric):
    X, sites = uneven_groups(3000), uneven_groups(400, seed=1)
    X[:3], sites[-1] = 5000, 5001  # A far group that a sample would miss.
    data = {"X": cdist(X, sites)} if metric == "precomputed" else {"X": X, "candidates": sites}
    options = {"fixed_medoids": [5], "random_state": 0}
    model = KMedoids(12, metric, effort="fast", **options).fit(**data)  # Too large for its matrix.
    whole = KMedoids(12, metric, **options).fit(**data)
    assert model.medoid_indices_[[0, -1]].tolist() == [5, 399]
    assert model.inertia_ < 1.02 * whole.inertia_


def test_limits_choose_other_candidates():
    X, sites = uneven_groups(45), uneven_groups(6, seed=1)
    costs = cdist(X, sites)
    best = min(best_assignment(costs[:, list(c)], 0, 15) for c in combinations(range(6), 3))
    model = KMedoids(3, size_max=15, random_state=0)
    assert model.fit(X, candidates=sites).inertia_ == pytest.approx(best)
    assert model.set_params(metric="precomputed").fit(costs).inertia_ == pytest.approx(best)


def test_frames_are_matched_by_column_and_models_load(tmp_path):
    X = pd.DataFrame(uneven_groups(50), columns=["x", "y"])
    sites = X[["y", "x"]].assign(name="depot")[::5]
    model = KMedoids(3, random_state=0).fit(X, candidates=sites)
    assert np.array_equal(model.cluster_centers_, X[::5].iloc[model.medoid_indices_])
    times = cdist(X, X[::5])
    for fitted, data in [(model, X), (KMedoids(3, "precomputed").fit(times), times)]:
        save(fitted, tmp_path / "model")
        assert np.array_equal(load(tmp_path / "model").predict(data), fitted.labels_)


@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (-np.inf, "infinity"), (-1, "-1")])
def test_a_bad_cost_is_named(value, cause):
    with pytest.raises(ValueError, match=f"{cause} at row 2, column 1"):
        KMedoids(1, "precomputed").fit([[1, np.inf], [2, 3], [4, value]])


def test_measurements_are_not_taken_for_costs():
    penguins = np.random.default_rng(0).normal([44, 17, 200, 4200], [5, 2, 14, 800], (342, 4))
    with pytest.raises(ValueError, match=r"342 x 4, not square.* Column 1 is the nearest to every"):
        KMedoids(3, "precomputed").fit(penguins)


def test_a_zone_may_take_time_to_reach_itself():
    X = uneven_groups(12)
    times = cdist(X, X) + np.diag(np.linspace(0.1, 3, 12))
    assert KMedoids(3, "precomputed").fit(times).inertia_ == pytest.approx(brute_force(times, 3))
    for similarities in (np.exp(-cdist(X, X)), np.corrcoef(times) + 1):
        with pytest.raises(ValueError, match="Convert similarities"):
            KMedoids(3, "precomputed").fit(similarities)


def test_unreachable_pairs_are_avoided_and_unreachable_rows_are_named():
    times = np.array([[1, 90, np.inf], [1, 90, np.inf], [1, 90, np.inf], [np.inf, 90, 1]])
    model = KMedoids(1, "precomputed").fit(times, sample_weight=[1000, 1000, 1000, 1])
    assert model.medoid_indices_.tolist() == [1]
    with pytest.raises(ValueError, match="No medoid can be reached from row 1"):
        model.predict([[1, 1, 1], [1, np.inf, 1]])
    with pytest.raises(ValueError, match=r"leave out row 3\. Raise n_clusters"):
        model.fit(times[:, [0, 2]])
    with pytest.raises(ValueError, match="No candidate can be reached from rows 0, 1, 2"):
        model.fit(times[:, [2]])
    limited = KMedoids(2, "precomputed", size_max=2)
    assert limited.fit(times).inertia_ == 182
    with pytest.raises(ValueError, match="Within the size limits, no medoid was found for row"):
        limited.fit(times[:, [0, 2]])


@pytest.mark.parametrize(
    ("options", "candidates", "message"),
    [
        ({"n_clusters": 4}, np.eye(3), "more than the 3 candidates"),
        ({"fixed_medoids": [3]}, np.eye(3), "0 to 2"),
        ({"method": "clara"}, np.eye(3), 'need method="auto"'),
        ({"init": "build"}, np.eye(3), "With candidates, init must be"),
        ({"metric": "precomputed"}, [0, 1], "the columns of X are the candidates"),
        ({}, np.eye(2), "candidates must be items of X's kind"),
        ({}, [0, 1, 2], "candidates must be items of X's kind"),
    ],
)
def test_bad_candidates_are_refused(options, candidates, message):
    with pytest.raises(ValueError, match=message):
        KMedoids(**{"n_clusters": 2} | options).fit(
            np.ones((9, 3)).cumsum(0), candidates=candidates
        )
