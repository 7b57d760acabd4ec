"""What every variant of the k-means family promises, at widths around the kernels' boundaries."""

import numpy as np
import pytest
from centre_cases import blobs, squares, unit
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

from medoidal import FuzzyCMeans, GaussianMixture, KHarmonicMeans, KMeans

VARIANTS = [
    KMeans(5),
    KMeans(5, effort="fast"),
    KMeans(5, metric="cosine"),
    KMeans(5, update="trimmed"),
    KMeans(5, update="trimmed", stop="early"),
    KMeans(5, update="median"),
    FuzzyCMeans(5, m=1.2),
    KHarmonicMeans(5),
]
widths = pytest.mark.parametrize("n_features", [2, 15, 16, 17, 49, 129])


@pytest.fixture(params=VARIANTS, ids=repr)
def model(request):
    return clone(request.param).set_params(random_state=0)


def is_spherical(model):
    return getattr(model, "metric", None) == "cosine"


@widths
def test_the_loss_and_labels_agree_with_their_definitions(model, n_features):
    X, _ = blobs(333, n_features, 7, spread=2)
    weights = np.arange(len(X)) % 3 / 7
    centres = model.fit(X, sample_weight=weights).cluster_centers_
    costs = 1 - unit(X) @ centres.T if is_spherical(model) else squares(X, centres)
    assert_array_equal(model.labels_, costs.argmin(axis=1))
    assert model.inertia_ == pytest.approx(weights @ costs.min(axis=1))


@widths
@pytest.mark.filterwarnings("ignore:Some centres")
def test_weights_act_as_repeats(model, n_features):
    X, _ = blobs(333, n_features, 5, spread=2)
    counts = np.arange(len(X)) % 4
    model.set_params(init=X[:5] + 0.1)
    weighted = clone(model).fit(X, sample_weight=counts)
    repeated = model.fit(np.repeat(X, counts, axis=0))
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_, atol=1e-9)
    assert weighted.inertia_ == pytest.approx(repeated.inertia_)


@pytest.mark.parametrize("scale", [1e-30, 3e30])
def test_units_change_nothing(model, scale):
    X, _ = blobs(333, 4, 5)
    shift, factor = (0, 1) if is_spherical(model) else (1000, scale)
    moved = clone(model).fit((X + shift) * scale)
    assert_array_equal(moved.labels_, model.fit(X).labels_)
    assert_allclose(moved.cluster_centers_ / factor - shift, model.cluster_centers_, atol=1e-9)
    assert_allclose(moved.inertia_, model.inertia_ * factor**2)


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
@pytest.mark.parametrize("scale", [1e-30, 3e30])
def test_units_change_no_mixture_whose_floor_follows_them(kind, scale):
    X, _ = blobs(333, 4, 5)
    plain = GaussianMixture(5, covariance_type=kind, reg_covar=1e-6, random_state=0).fit(X)
    moved = clone(plain).set_params(reg_covar=1e-6 * scale**2).fit((X + 1000) * scale)
    assert_array_equal(moved.labels_, plain.labels_)
    assert_allclose(moved.covariances_ / scale**2, plain.covariances_, atol=1e-9)


def test_the_thread_count_changes_nothing(model):
    X, _ = blobs(30_000, 17, 5, spread=1)
    one, two = (clone(model).set_params(max_iter=4, n_jobs=n).fit(X) for n in (1, 2))
    assert_array_equal(one.cluster_centers_, two.cluster_centers_)
    assert one.inertia_ == two.inertia_


@pytest.mark.parametrize("seed", range(5))
def test_sparse_rows_get_the_labels_of_dense_ones(seed):
    X, _ = blobs(100, 5, 3, seed=seed)
    dense, packed = (KMeans(3, random_state=0).fit(rows) for rows in (X, sparse.csr_array(X)))
    assert_array_equal(packed.labels_, dense.labels_)
