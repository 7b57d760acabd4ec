"""The k-means family on partitions takes the same rounds as in memory."""

import dask
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from partition_cases import centres_of, scattered, sorted_blobs
from scipy import sparse
from sklearn.base import clone

from medoidal import FuzzyCMeans, GaussianMixture, KHarmonicMeans, KMeans

X = np.random.default_rng(0).random((2000, 5))
START = X[:6]
MODELS = {
    "lloyd": KMeans(6, init=START, tol=0),
    "tol": KMeans(6, init=START, tol=1e-2, algorithm="half-distance"),
    "empty clusters": KMeans(6, init=START[[0, 0, 0, 1, 2, 3]]),
    "cosine": KMeans(6, init=START, metric="cosine"),
    "trimmed": KMeans(6, init=START, update="trimmed", stop="early", max_iter=8),
    "median": KMeans(6, init=START, update="median", max_iter=8),
    "partition": KMeans(6, init="partition"),
    "fuzzy": FuzzyCMeans(6, init=START, max_iter=8),
    "harmonic": KHarmonicMeans(6, init=START, max_iter=8),
    "mixture": GaussianMixture(6, means_init=START, tol=1e-2),
}


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_the_same_start_gives_the_same_clusters(model):
    rows, weights = X.copy(), np.arange(len(X)) % 4
    rows[[9, 1001]] = 0
    expected = clone(model).fit(rows, sample_weight=weights)
    found = clone(model).fit(scattered(rows), sample_weight=weights)
    assert_allclose(centres_of(found), centres_of(expected), rtol=1e-9)
    assert_array_equal(found.labels_.compute(), expected.labels_)
    assert found.n_iter_ == expected.n_iter_
    assert getattr(found, "inertia_", 0) == pytest.approx(getattr(expected, "inertia_", 0))


@pytest.mark.parametrize("container", [np.float32, np.float16, sparse.csr_array, np.ndarray.tolist])
def test_wide_rows_in_any_container(container):
    rows = container(np.random.default_rng(0).random((600, 60)))
    model = KMeans(6, init=np.random.default_rng(1).random((6, 60)))
    found, expected = clone(model).fit(scattered(rows)), clone(model).fit(rows)
    assert_array_equal(found.labels_.compute(), expected.labels_)
    assert found.cluster_centers_.dtype == expected.cluster_centers_.dtype


@pytest.mark.parametrize(
    "options",
    [{"effort": "fast"}, {"breathing": False}, {"init": "random"}, {"init": "refined"}],
    ids=str,
)
def test_other_starts_find_the_groups(options):
    rows, _ = sorted_blobs(20_000)
    model = KMeans(4, random_state=0, **options).fit(scattered(rows))
    assert model.inertia_ == pytest.approx(rows.size, rel=0.02)


def test_one_partition_of_huge_values_widens_all():
    rows = np.float32(X)
    rows[-1] = 1e30
    model = KMeans(2, init=rows[[0, -1]]).fit(scattered(rows))
    assert model.inertia_ == pytest.approx(np.square(X[:-1] - X[:-1].mean(0)).sum(), rel=1e-5)


def test_the_default_takes_few_passes():
    rows = da.from_array(np.random.default_rng(0).random((150_000, 3)), (50_000, 3))
    graphs = []

    def counting(graph, keys):
        graphs.append(graph)
        return dask.get(graph, keys)

    with dask.config.set(scheduler=counting):
        KMeans(12, random_state=0).fit(rows)
    assert len(graphs) < 20


def test_lazy_distances_have_the_type_that_they_have_in_memory():
    X = np.random.default_rng(0).normal(size=(100, 3))
    model = KMeans(3, random_state=0).fit(X.astype(np.float32))
    for rows in (X, X.astype(np.float32), X.astype(np.int8), X.astype(np.int64)):
        assert model.transform(scattered(rows)).compute().dtype == model.transform(rows).dtype
