import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

from medoidal import RadiusMedoids, load, save

X = np.random.default_rng(0).normal(size=(90, 3)) + 8 * (np.arange(90) % 3)[:, None]
NAMES = ["Acme Steel Ltd", "ACME STEEL LTD.", "Acme Steel", "Borealis Foods Ltd", "Borealis Foods"]


def expected_failures(estimator):
    reason = "A row of weight 0 is covered, and one that is left out is not."
    failures = {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }
    if estimator.metric == "precomputed":
        del failures["check_sample_weight_equivalence_on_sparse_data"]
        failures["check_clustering"] = "The check passes rows, not distances."
        failures["check_estimators_nan_inf"] = "In a matrix, inf is a pair with no way between."
    return failures


@parametrize_with_checks(
    [RadiusMedoids(1.0, metric, effort="fast") for metric in ("auto", "precomputed")],
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_contract(estimator, check):
    check(estimator)


def test_a_row_beyond_the_radius_gets_no_label_and_still_a_score():
    model = RadiusMedoids(1).fit([[0], [1], [2]])
    assert model.predict([[2], [2.01], [-5]]).tolist() == [0, -1, -1]
    assert model.score([[2], [-5]]) == -7


def test_a_radius_of_zero_keeps_the_first_of_each_set_of_duplicates():
    model = RadiusMedoids(0).fit(["b", "a", "b", "B", "a"])
    assert model.medoid_indices_.tolist() == [0, 1, 3]
    assert model.labels_.tolist() == [0, 1, 0, 2, 1]


def test_of_equally_good_rows_the_first_is_kept():
    pairs = np.add.outer(10 * np.arange(50), [0, 1]).reshape(-1, 1)
    assert_array_equal(RadiusMedoids(1).fit(pairs).medoid_indices_, np.arange(0, 100, 2))


@pytest.mark.parametrize(("radius", "medoid"), [(2, 2), (3, 3), (4, 4)])
def test_weight_draws_a_medoid_as_far_as_the_radius_allows(radius, medoid):
    model = RadiusMedoids(radius).fit(np.arange(5)[:, None], sample_weight=[0, 1, 1, 1, 9])
    assert model.medoid_indices_.tolist() == [medoid]


def test_the_commonest_spelling_of_a_name_is_its_medoid():
    spellings, model = ["ACME LTD.", "Acme Ltd", "acme ltd"], RadiusMedoids(0.2)
    assert model.fit(spellings + spellings[1:2]).cluster_centers_ == ["Acme Ltd"]
    assert model.fit(spellings, sample_weight=[1, 2, 3]).cluster_centers_ == ["acme ltd"]


def test_medoids_come_from_the_candidates(tmp_path):
    towns, sites = [[0], [2], [10], [12]], [[6], [1.5], [11], [13], [30]]
    model = RadiusMedoids(2, fixed_medoids=[4]).fit(towns, candidates=sites)
    assert model.medoid_indices_.tolist() == [4, 1, 2]
    assert model.cluster_centers_.tolist() == [[30], [1.5], [11]]
    save(model, tmp_path / "model.npz")
    assert load(tmp_path / "model.npz").predict([*towns, [6]]).tolist() == [1, 1, 2, 2, -1]
    with pytest.raises(ValueError, match=r"radius of 1 from row 0\."):
        RadiusMedoids(1).fit(towns, candidates=sites)


def test_a_row_with_gaps_never_stands_for_fuller_ones():
    people = pd.DataFrame({"age": [None, 20, 70, 21], "town": ["Oslo"] * 4})
    assert RadiusMedoids(0.1).fit(people).medoid_indices_.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("radius", "metric"), [(0, "levenshtein"), (0.3, "trigram-cosine"), (1, "levenshtein")]
)
def test_the_radius_tells_what_strings_are_measured_in(radius, metric):
    assert RadiusMedoids(radius).fit(NAMES).metric_ == metric


@pytest.mark.parametrize(
    ("data", "new", "radius"), [(X, X + 1, 2), (NAMES, ["acme steel", "Cobalt Ltd"], 0.3)]
)
def test_a_saved_model_predicts_the_same(data, new, radius, tmp_path):
    model = RadiusMedoids(radius, random_state=0).fit(data)
    save(model, tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz")
    assert loaded.predict(new).min() == -1 < loaded.predict(new).max()
    assert_array_equal(loaded.predict(new), model.predict(new))
    assert_array_equal(loaded.transform(new), model.transform(new))


def test_a_memory_map_gives_the_same_fit(tmp_path):
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    model = RadiusMedoids(2, random_state=0).fit(mapped)
    assert_array_equal(model.labels_, RadiusMedoids(2, random_state=0).fit_predict(X))
    assert_array_equal(model.predict(mapped), model.labels_)


def test_dask_is_refused_in_fit_and_served_in_predict():
    lazy, model = da.from_array(X + 1, chunks=(40, -1)), RadiusMedoids(2)
    with pytest.raises(ValueError, match="cannot fit on Dask"):
        model.fit(lazy)
    assert_array_equal(model.fit(X).predict(lazy).compute(), model.predict(X + 1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"radius": -1}, "radius must be"),
        ({"radius": np.nan}, "radius must be"),
        ({"radius": "5 km"}, "radius must be"),
        ({"radius": 1, "effort": "high"}, "fast, normal, thorough"),
        ({"radius": 1, "fixed_medoids": [90]}, "names row 90"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        RadiusMedoids(**options).fit(X)


def test_rows_that_nothing_covers_are_named():
    with pytest.raises(ValueError, match="rows 0, 2"):
        RadiusMedoids(0.1, "russellrao").fit([[1, 0], [1, 1], [0, 1]])


def test_a_candidate_with_gaps_serves_only_where_no_fuller_one_does():
    rows = pd.DataFrame({"x": [0, 1, 9, 10], "y": [0, 1, 9, 10], "kind": "a"})
    sites = pd.DataFrame({"x": [None, 0.5, 9.5], "y": [None, 0.5, None], "kind": "a"})
    assert RadiusMedoids(0.1).fit(rows, candidates=sites).medoid_indices_.tolist() == [1, 2]
