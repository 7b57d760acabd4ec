"""Rows far from the origin give what the same rows give near it."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose
from partition_cases import centres_of
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

from medoidal import FuzzyCMeans, GaussianMixture, KHarmonicMeans, KMeans, choose_k

EPOCH = 1.7e18  # Nanoseconds. Floats are 256 apart there.
MODELS = [
    KMeans(3),
    KMeans(3, effort="fast"),
    KMeans(3, algorithm="lloyd", breathing=False),
    KMeans(3, algorithm="half-distance", init="partition"),
    KMeans(3, update="trimmed"),
    KMeans(3, update="median"),
    FuzzyCMeans(3),
    KHarmonicMeans(3),
    GaussianMixture(3),
]


def bursts(n, n_features=1):
    groups = np.arange(n) * 3 // n
    noise = np.random.default_rng(0).normal(0, 2e4, (n, n_features))
    return EPOCH + (1e6 * groups[:, None] + noise), groups


def assert_finds_the_means(model, X, groups):
    assert adjusted_rand_score(groups, np.asarray(model.labels_)) == 1
    members = [X[groups == group] for group in range(3)]
    means = [rows[0] + (rows - rows[0]).mean(axis=0) for rows in members]
    # Weiszfeld's steps are short, and end once they are below the spacing of floats.
    steps = 16 if getattr(model, "update", None) == "median" else 4
    assert_allclose(np.sort(centres_of(model), axis=0), means, rtol=0, atol=256 * steps)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_timestamps_in_bursts(model):
    X, groups = bursts(100_000)
    assert_finds_the_means(clone(model).set_params(random_state=0).fit(X), X, groups)


@pytest.mark.parametrize(
    ("form", "n_features"),
    [(np.int64, 1), (np.asarray, 50), (sparse.csr_array, 2), (lambda X: da.from_array(X, 9000), 1)],
    ids=["integers", "wide", "sparse", "dask"],
)
def test_every_form_of_rows(form, n_features):
    X, groups = bursts(30_000, n_features)
    assert_finds_the_means(KMeans(3, random_state=0).fit(form(X)), X, groups)


@pytest.mark.parametrize("kind", [KMeans, FuzzyCMeans, KHarmonicMeans, GaussianMixture])
def test_no_single_shift_brings_every_group_near(kind):
    X, groups = bursts(60_000)
    X[groups == 0] -= EPOCH
    assert_finds_the_means(kind(3, random_state=0).fit(X), X, groups)


def test_a_huge_constant_column_changes_nothing():
    X = np.random.default_rng(0).random((5000, 2))
    plain, padded = (
        KMeans(5, init=rows[:5]).fit(rows)
        for rows in (np.insert(X, 0, cell, axis=1) for cell in (0, EPOCH + 256))
    )
    assert padded.n_iter_ == plain.n_iter_
    assert padded.inertia_ == pytest.approx(plain.inertia_)


@pytest.mark.parametrize("share", [1, 0.5])
def test_sparse_rows_with_a_column_of_seconds(share):
    rng = np.random.default_rng(0)
    X = rng.random((2000, 40)) * (rng.random((2000, 40)) < 0.2)
    X[:, 7] = (1.7e9 + rng.normal(size=2000)) * (rng.random(2000) < share)
    table = sparse.csr_array(X)
    model = KMeans(18, random_state=0).fit(table)
    distances = cdist(X, model.cluster_centers_)
    assert_allclose(model.transform(table), distances, rtol=1e-9)
    assert (model.predict(table) == distances.argmin(axis=1)).all()
    assert model.inertia_ == pytest.approx((distances.min(axis=1) ** 2).sum())
    assert model.score(table) == pytest.approx(-model.inertia_)


def test_integers_that_floats_would_blur_are_refused():
    with pytest.raises(ValueError, match=r"multiples of 256.*Subtract"):
        KMeans(2).fit(int(EPOCH) + np.arange(100)[:, None])


@pytest.mark.parametrize("method", ["auto", "calinski-harabasz", "bic", "gap"])
def test_choose_k_counts_the_bursts(method):
    assert choose_k(bursts(900)[0], range(2, 6), method=method, random_state=0).k == 3
