"""k-medoids on partitions, with samples so small that passes have work to do."""

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from metric_cases import CASES, N_ITEMS
from numpy.testing import assert_allclose, assert_array_equal
from partition_cases import scattered, sorted_blobs
from sklearn.exceptions import ConvergenceWarning

from medoidal import KMedoids
from medoidal._data.items import take_rows
from medoidal._kmedoids.partitioned import space

every_method = pytest.mark.parametrize("method", ["auto", "fames"])


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    """40 rows for each cluster."""
    monkeypatch.setattr(space, "_SAMPLE_BYTES", 0)


@every_method
@pytest.mark.parametrize("name", [n for n in CASES if not isinstance(CASES[n].data, pl.DataFrame)])
def test_every_metric(name, method):
    case = CASES[name]
    copies = np.arange(8 * N_ITEMS) % N_ITEMS
    data = take_rows(case.data, copies)
    options = {"metric_params": case.params, "method": method, "max_iter": 2, "random_state": 0}
    model = KMedoids(2, case.metric, **options).fit(scattered(data))

    in_memory = KMedoids(2, case.metric, **options | {"init": model.medoid_indices_, "max_iter": 0})
    in_memory.fit(data)
    assert model.inertia_ == pytest.approx(in_memory.inertia_, rel=1e-6)
    assert_allclose(model.transform(data), in_memory.transform(data), rtol=1e-6, atol=1e-12)
    assert_array_equal(model.labels_.compute(), in_memory.labels_)
    assert type(model.cluster_centers_) is type(in_memory.cluster_centers_)


@every_method
@pytest.mark.parametrize("n_partitions", [3, 40])
def test_a_row_that_no_sample_holds_can_win(method, n_partitions):
    sphere = np.random.default_rng(0).normal(size=(20_000, 30))
    sphere[12_345] = 0
    rows = np.vstack([sphere, sphere + 50])
    model = KMedoids(2, method=method, init=[0, 20_000], max_iter=2, random_state=0)
    model.fit(da.from_array(rows, (len(rows) // n_partitions, -1)))
    assert model.medoid_indices_.tolist() == [12_345, 32_345]


def test_few_rows_give_the_result_in_memory():
    words = pd.Series(["Jon", "John", "Johnny", "Katherine", "Catherine", "Catharine"])
    model = KMedoids(2, random_state=0).fit(scattered(words))
    assert model.cluster_centers_.tolist() == ["John", "Catherine"]
    assert model.labels_.compute().tolist() == [0, 0, 0, 1, 1, 1]


@every_method
def test_named_rows_count_among_all_rows(method):
    X, _ = sorted_blobs(4000)
    weights = np.ones(len(X))
    weights[3999] = 0
    model = KMedoids(4, method=method, fixed_medoids=[3999, 5], squared=True, random_state=0)
    model.fit(scattered(X), sample_weight=weights)
    assert model.medoid_indices_[:2].tolist() == [3999, 5]
    assert_array_equal(model.cluster_centers_, X[model.medoid_indices_])
    assert model.inertia_ == pytest.approx(weights @ model.transform(X).min(axis=1) ** 2)
    for init in ([3000, 7, 1500], X[[3000, 7, 1500]] + 1e-9):
        model = KMedoids(3, method=method, init=init, max_iter=0).fit(scattered(X))
        assert model.medoid_indices_.tolist() == [3000, 7, 1500]


@every_method
def test_duplicates(method):
    X = np.zeros((3000, 2))
    X[[1000, 2999], [0, 1]] = 1
    assert KMedoids(3, method=method, random_state=0).fit(scattered(X)).inertia_ == 0
    with pytest.warns(ConvergenceWarning, match="Only 3 of the 4"):
        model = KMedoids(4, method=method, random_state=0).fit(scattered(X))
    assert model.labels_.compute()[model.medoid_indices_].tolist() == [0, 1, 2, 3]


def test_gower_learns_from_every_row_of_positive_weight():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"size": rng.random(3000), "grade": rng.integers(5, size=3000)})
    frame["late"] = np.where(frame.index > 2500, frame.index, np.nan)
    frame.loc[[1700, 1800], ["size", "grade"]] = [[40, 77], [9000, 50]]
    weights = frame.index != 1800
    options = {"metric_params": {"column_types": {"grade": "ordinal"}}, "init": [0, 2900]}
    models = [
        KMedoids(2, "gower", max_iter=0, **options).fit(data, sample_weight=weights)
        for data in (scattered(frame), frame)
    ]
    assert_array_equal(*(model.transform(frame) for model in models))
