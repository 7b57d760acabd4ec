import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

from medoidal import KMedoids, choose_k, medoid, pairwise_distances
from medoidal._distances.registry import fit_metric
from medoidal._distances.space import Space

METHODS = ["auto", "pam", "fasterpam", "alternate", "clara", "clarans", "fames"]
METRICS = ["gower", "nan-euclidean"]


def three_groups(n=900, width=4):
    """The last column is nearly constant, and row 0 has nothing else."""
    rng, groups = np.random.default_rng(0), np.arange(n) % 3
    X = np.column_stack([rng.normal(size=(n, width)) + 8 * groups[:, None], rng.random(n) < 0.95])
    X[0] = [np.nan] * width + [1]
    return X, groups


def assert_full_enough(model, X):
    gaps, labels = np.isnan(X).sum(axis=1), np.asarray(model.labels_)
    for label, row in enumerate(model.medoid_indices_):
        assert gaps[row] <= np.median(gaps[labels == label])
    assert_array_equal(model.predict(X), labels)
    assert model.inertia_ == pytest.approx(model.transform(X).min(axis=1).sum())


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("method", METHODS)
def test_a_nearly_empty_row_wins_no_medoid(method, metric):
    X, groups = three_groups()
    model = KMedoids(3, metric, method=method, random_state=0).fit(X)
    assert adjusted_rand_score(groups[1:], model.labels_[1:]) == 1
    assert_full_enough(model, X)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("method", ["auto", "fames"])
def test_nor_does_it_on_partitions(method, metric, tmp_path):
    X, groups = three_groups(45_000)
    np.save(tmp_path / "rows.npy", X)
    frame = dd.from_pandas(pd.DataFrame(X), npartitions=3)
    lazy = frame if metric == "gower" else da.from_array(X, (15_000, -1))
    for rows in (lazy, np.load(tmp_path / "rows.npy", mmap_mode="r")):
        model = KMedoids(3, metric, method=method, max_iter=3, random_state=0).fit(rows)
        assert adjusted_rand_score(groups[1:], np.asarray(model.labels_)[1:]) == 1


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("method", ["auto", "exact", "fames"])
def test_nor_is_it_the_medoid_of_all(method, metric):
    X, groups = three_groups(3000)
    assert groups[medoid(X, metric=metric, method=method, random_state=0)] == 1


@pytest.mark.parametrize("metric", METRICS)
def test_nor_does_it_mislead_the_choice_of_k(metric):
    X, _ = three_groups(300)
    X[:, -1] = 1
    assert choose_k(X, estimator=KMedoids(metric=metric), random_state=0).k == 3


@pytest.mark.parametrize("metric", METRICS)
def test_a_group_that_lacks_columns_keeps_its_medoid(metric):
    X, groups = three_groups()
    X[groups == 2, :2] = np.nan
    model = KMedoids(3, metric, random_state=0).fit(X)
    assert adjusted_rand_score(groups[1:], model.labels_[1:]) == 1


@pytest.mark.parametrize("metric", METRICS)
def test_groups_are_found_where_every_row_has_gaps(metric):
    X, groups = three_groups(3000, width=10)
    rng = np.random.default_rng(1)
    X[:, :-1][rng.random((3000, 10)) < 0.3] = np.nan
    X[np.arange(3000), rng.integers(10, size=3000)] = np.nan
    model = KMedoids(3, metric, random_state=0).fit(X)
    assert adjusted_rand_score(groups, model.labels_) > 0.97
    assert_full_enough(model, X)


@pytest.mark.parametrize("seed", range(30))
def test_no_medoid_is_emptier_than_usual_on_any_table(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(4, size=(120, 5)).astype(float)
    X[rng.random(X.shape) < rng.random((120, 1)) * rng.random()] = np.nan
    model = KMedoids(2 + seed % 9, "gower", method=METHODS[seed % 7], random_state=0).fit(X)
    assert_full_enough(model, X)


def test_a_row_needs_a_column_in_common_with_only_one_medoid():
    X = np.array([[0, 0], [1, 1], [2, 2], [50, np.nan], [51, np.nan], [52, np.nan], [np.nan, 1]])
    model = KMedoids(2, "nan-euclidean", random_state=0).fit(X)
    assert model.labels_.tolist() == model.predict(X).tolist() == [0, 0, 0, 1, 1, 1, 0]
    with pytest.raises(ValueError, match="no column in common"):
        KMedoids(1, "nan-euclidean", fixed_medoids=[4]).fit(X)


def test_a_fixed_medoid_stays_however_empty():
    model = KMedoids(3, "gower", fixed_medoids=[0], random_state=0).fit(three_groups()[0])
    assert model.medoid_indices_[0] == 0


def test_a_search_charges_a_gap_the_mean_distance_in_its_column():
    X = np.array([[0, 0, 1], [1, 1, 0], [np.nan, 0, np.nan]])
    params = {"column_types": {2: "asymmetric"}}
    metric, items, weights = fit_metric("gower", params, X, None)
    charged = Space(metric, items, items).charging_gaps(weights).square()
    assert_allclose(charged[0], [0, 1, (0.5 + 0.5) / (2 + 0.75)], atol=0.02)
    assert pairwise_distances(X, metric="gower", metric_params=params)[0, 2] == 0
