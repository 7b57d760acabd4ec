"""Every holder of rows gives the same answers, and so do the assignments made on them."""

import pickle

import dask
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from partition_cases import scattered, sorted_blobs
from scipy import sparse

from medoidal import FuzzyCMeans, KHarmonicMeans, KMeans, KMedoids
from medoidal._data import memmap
from medoidal._data.items import DelayedParts
from medoidal._data.on_dask import fold_delayed
from medoidal._data.sampling import draw_by_importance
from medoidal._data.sources import rows_of
from medoidal._fuzzy.base import SoftMeans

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


@pytest.mark.parametrize("sizes", [None, [150] * 20])
def test_delayed_parts_are_rows_like_any_others(sizes):
    frame = pl.DataFrame(X, list("abc")).with_columns(kind=(pl.col("a") > 0).cast(str))
    parts = [dask.delayed(part) for part in frame.iter_slices(150)]
    weights = DelayedParts(dask.persist(*map(dask.delayed, np.split(WEIGHTS, 20))), sizes)
    model = KMedoids(4, random_state=0).fit(DelayedParts(parts, sizes), sample_weight=weights)
    assert_array_equal(model.labels_.compute(), model.predict(frame))
    assert model.inertia_ == pytest.approx(WEIGHTS @ model.distances_.compute())
    assert fold_delayed(parts, len, sum) == len(X)


@pytest.mark.parametrize("kind", [FuzzyCMeans, KHarmonicMeans])
def test_powers_that_collapse_on_a_sample_take_no_pass(kind, monkeypatch):
    rows = np.random.default_rng(0).random((16_000, 12))
    tried = []
    softest = SoftMeans._softest

    def spy(self, rows, starts, powers, spread):
        tried.append((rows.n_rows, powers))
        return softest(self, rows, starts, powers, spread)

    monkeypatch.setattr(SoftMeans, "_softest", spy)
    model = kind(3, random_state=0).fit(rows)
    (n_sampled, all_powers), (_, left) = tried
    assert n_sampled < 1100
    assert len(left) < len(all_powers)
    monkeypatch.setattr(SoftMeans, "_worth_trying", lambda self, *arguments: all_powers)
    assert_array_equal(kind(3, random_state=0).fit(rows).cluster_centers_, model.cluster_centers_)
