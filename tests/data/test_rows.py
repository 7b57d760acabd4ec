"""Every holder of rows gives the same answers, and so do the assignments made on them."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from partition_cases import scattered, sorted_blobs
from scipy import sparse

from medoidal import FuzzyCMeans, KMeans, KMedoids
from medoidal._data import memmap
from medoidal._data.sampling import draw_by_importance
from medoidal._data.sources import rows_of

X, _ = sorted_blobs(3000)
X[7] = 0
WEIGHTS = np.arange(len(X)) % 3.0


@pytest.fixture(params=["memory", "map", "dask"])
def data(request, tmp_path, monkeypatch):
    if request.param != "map":
        return X if request.param == "memory" else scattered(X)
    monkeypatch.setattr(memmap, "BLOCK_CELLS", 2**11)
    monkeypatch.setattr(memmap, "_ARRAY_BYTES", 0)
    np.save(tmp_path / "rows.npy", X)
    return np.load(tmp_path / "rows.npy", mmap_mode="r")


def test_fold_map_and_take(data):
    rows = rows_of(data, WEIGHTS)
    doubled = rows.map(lambda batch: batch._replace(values=2 * batch.values)).hold()
    assert (rows.n_rows, rows.weight, rows.in_memory) == (len(X), WEIGHTS.sum(), data is X)
    for holder, expected in [(rows, X), (doubled, 2 * X)]:
        (total,) = holder.total(lambda batch: (batch.weights @ batch.values,))
        assert_allclose(total, WEIGHTS @ expected)
        assert_array_equal(holder.take(np.array([2999, 3])).values, expected[[3, 2999]])
        assert_array_equal(holder.head.values[0], expected[0])


@pytest.mark.parametrize(
    "model",
    [
        KMeans(4),
        KMeans(4, effort="fast", metric="cosine"),
        KMeans(4, init=X[:4], stop="early", update="median", max_iter=3),
        FuzzyCMeans(4, max_iter=3),
        KMedoids(4, "manhattan", squared=True),
    ],
    ids=str,
)
def test_distances_are_those_to_each_rows_own_centre(model, data):
    model.set_params(random_state=0).fit(data, sample_weight=WEIGHTS)
    expected = model.transform(X)[np.arange(len(X)), np.asarray(model.labels_)]
    assert type(model.distances_) is type(model.labels_)
    assert_allclose(np.asarray(model.distances_), expected, atol=1e-12)
    assert hasattr(pickle.loads(pickle.dumps(model)), "distances_") == isinstance(data, np.ndarray)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_distances_after_partial_fit_describe_the_batch(container):
    model = KMeans(4, random_state=0).fit(container(X[::2])).partial_fit(container(X[1::2]))
    assert_allclose(model.distances_, model.transform(X[1::2]).min(axis=1))


def test_float16_rows_get_the_labels_of_their_values():
    rows = np.tile(X, (40, 1)).astype(np.float16)
    model = KMeans(4, random_state=0).fit(rows[:3000])
    assert_array_equal(model.predict(rows), model.predict(rows.astype(np.float32)))
    rows[100_000, 1] = np.nan
    with pytest.raises(ValueError, match="NaN at row 100000, column 1"):
        model.predict(rows)


@pytest.mark.parametrize("n_offsets", [1, 12], ids=["systematic", "stratified"])
def test_a_sample_stands_for_all_rows(n_offsets):
    rng = np.random.default_rng(0)
    shares = rng.lognormal(0, 1.5, 30)
    estimates = np.zeros(30)
    for _ in range(5000):
        offsets = np.resize(rng.random(n_offsets), 12)
        rows, divisors = draw_by_importance(shares, 10 / shares.sum(), offsets, None, None, 0.0)
        estimates[rows] += shares[rows] / divisors / 5000
    assert_allclose(estimates, shares, atol=0.003 * shares.sum())
