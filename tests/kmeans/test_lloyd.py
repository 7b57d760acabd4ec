"""From given centres, every fast path is Lloyd's algorithm."""

from typing import get_args

import numpy as np
import pytest
import sklearn.cluster
from centre_cases import LAYOUTS, blobs, in_layout, lloyd, squares, unit
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from medoidal import KMeans
from medoidal._kmeans.lloyd import Algorithm, Lloyd, Rules
from medoidal._kmeans.parts import held
from medoidal._runtime.progress import Meter


@pytest.mark.parametrize("algorithm", get_args(Algorithm))
@pytest.mark.parametrize("layout", LAYOUTS)
def test_rounds_match_the_textbook(layout, algorithm):
    dense, X = in_layout(layout)
    model = KMeans(21, init=dense[:21], algorithm=algorithm, max_iter=9, tol=0).fit(X)
    expected = lloyd(dense, dense[:21], 9)
    assert_allclose(model.cluster_centers_, expected, atol=1e-12)
    assert_array_equal(model.labels_, squares(dense, expected).argmin(axis=1))
    assert model.inertia_ == pytest.approx(squares(dense, expected).min(axis=1).sum())
    assert_allclose(model.transform(X) ** 2, squares(dense, expected), atol=1e-9)
    assert model.score(X) == pytest.approx(-model.inertia_)


@pytest.mark.parametrize("tol", [0, 1e-4, 1e-1])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_stops_where_scikit_learn_does(layout, tol):
    dense, X = in_layout(layout)
    ours = KMeans(7, init=dense[:7], tol=tol).fit(X)
    theirs = sklearn.cluster.KMeans(7, init=dense[:7], tol=tol).fit(dense)
    assert ours.n_iter_ == theirs.n_iter_
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-12)


def test_an_empty_cluster_takes_the_row_that_scikit_learn_gives_it():
    X, _ = in_layout("narrow")
    start = X[[0, 0, 1, 2]]
    theirs = sklearn.cluster.KMeans(4, init=start, max_iter=3).fit(X)
    assert_allclose(
        KMeans(4, init=start, max_iter=3).fit(X).cluster_centers_, theirs.cluster_centers_
    )


@pytest.mark.filterwarnings("ignore:Only")
@given(
    n_features=st.sampled_from([1, 2, 7, 16, 33, 64, 129, 144]),
    k=st.sampled_from([1, 2, 5, 16, 17, 40, 200]),
    dtype=st.sampled_from([np.float32, np.float64]),
    as_sparse=st.booleans(),
    seed=st.integers(0, 999),
)
def test_bounds_never_change_a_label_even_among_ties(n_features, k, dtype, as_sparse, seed):
    rng = np.random.default_rng(seed)
    dense = rng.integers(3, size=(330, n_features)).astype(dtype)
    X = sparse.csr_array(dense, dtype=np.float64) if as_sparse else dense
    plain, *others = (
        KMeans(k, init=dense[:k], algorithm=algorithm, tol=0).fit(X)
        for algorithm in ("lloyd", "auto", "half-distance")
    )
    for other in others:
        assert_array_equal(other.labels_, plain.labels_)
        assert_array_equal(other.predict(X), other.labels_)


@pytest.mark.parametrize(
    ("n_features", "k", "share"), [(2, 50, 0.3), (140, 50, 0.25), (64, 300, 0.4)]
)
def test_bounds_skip_most_distances(n_features, k, share):
    X, _ = blobs(6000, n_features, 30)
    rows = held(X, np.ones(len(X)), Meter())
    run = Lloyd(rows, X[:k], Rules()).finish()
    assert rows.meter.n_distances < share * run.n_iter * len(X) * k
    assert_array_equal(run.labels, squares(X, run.centres).argmin(axis=1))


@pytest.mark.parametrize("n_features", [2, 140])
def test_a_huge_row_passing_through_a_cluster_leaves_no_trace(n_features):
    X, _ = blobs(200, n_features, 2)
    X[0] = 1e25
    model = KMeans(3, init=X[1:4], tol=0).fit(X)
    for label, centre in enumerate(model.cluster_centers_):
        assert_allclose(centre, X[model.labels_ == label].mean(axis=0), rtol=1e-9)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_weights_are_repeats(layout):
    dense, X = in_layout(layout)
    counts = np.random.default_rng(0).integers(4, size=len(dense))
    weighted = KMeans(5, init=dense[:5]).fit(X, sample_weight=counts)
    repeated = KMeans(5, init=dense[:5]).fit(np.repeat(dense, counts, axis=0))
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_, atol=1e-12)
    assert weighted.inertia_ == pytest.approx(repeated.inertia_)
    assert_allclose(weighted.cluster_weights_, np.bincount(repeated.labels_))


@pytest.mark.parametrize("layout", ["transposed", "sparse"])
def test_cosine_is_spherical_k_means(layout):
    dense, X = in_layout(layout)
    model = KMeans(5, init=3 * dense[:5], metric="cosine", max_iter=6, tol=0).fit(X)
    expected = lloyd(unit(dense), unit(dense[:5]), 6, lambda rows, _: unit(rows.sum(0)[None])[0])
    distances = 1 - unit(dense) @ expected.T
    assert_allclose(model.cluster_centers_, expected, atol=1e-12)
    assert_allclose(model.transform(X), distances, atol=1e-12)
    assert model.inertia_ == pytest.approx(distances.min(axis=1).sum())


def test_rows_of_zeros_have_no_direction():
    X, _ = in_layout("narrow")
    padded = np.concatenate([X, np.zeros((7, 3))])
    plain = KMeans(4, init=X[:4], metric="cosine").fit(X)
    model = KMeans(4, init=X[:4], metric="cosine").fit(padded)
    assert_allclose(model.cluster_centers_, plain.cluster_centers_)
    assert model.inertia_ == pytest.approx(plain.inertia_ + 7)
    assert model.score(padded) == pytest.approx(-model.inertia_)
    assert_array_equal(model.labels_[-7:], 0)
    assert_array_equal(model.predict(padded), model.labels_)
    assert_array_equal(model.transform(padded[-1:]), 1)
    with pytest.raises(ValueError, match="all zeros"):
        model.fit(padded[-7:])


def test_sparse_rows_may_be_unsorted_and_repeat_cells():
    X = sparse.csr_array(([1.0, 2, 3, 5, 4], [2, 0, 2, 1, 0], [0, 3, 4, 5]), shape=(3, 3))
    model = KMeans(3, random_state=0).fit(X)
    assert_array_equal(model.cluster_centers_[model.labels_], [[2, 0, 4], [0, 5, 0], [4, 0, 0]])
    assert_array_equal(model.transform(X).min(axis=1), 0)
    assert_array_equal(X.indices, [2, 0, 2, 1, 0])
