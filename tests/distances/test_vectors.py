"""Dense rows, under the folded metrics and those that build on them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from medoidal import KMedoids, pairwise_distances
from medoidal._distances.registry import make_metric
from medoidal._distances.space import Space

ROWS = np.random.default_rng(0).normal(size=(50, 5))


@given(st.integers(1, 70), st.integers(1, 300), st.sampled_from([1, 3, 17, 600]))
def test_any_shape(n_rows, n_columns, n_features):
    X, Y = np.split(np.random.default_rng(0).random((n_rows + n_columns, n_features)), [n_rows])
    assert_allclose(pairwise_distances(X, Y), cdist(X, Y))


def test_far_from_the_origin():
    shifted = (ROWS / 10 + 10_000).astype(np.float32)
    distances = pairwise_distances(shifted)
    assert distances.dtype == np.float32
    assert_allclose(distances, cdist(shifted, shifted), rtol=1e-6)


def test_the_callers_array_may_have_any_form():
    integers = (ROWS * 10).astype(np.int64)
    frozen = integers.astype(float)
    frozen.flags.writeable = False
    strided = np.repeat(frozen, 2, axis=1)[:, ::2]
    for X in [integers, integers.tolist(), frozen, np.asfortranarray(frozen), strided]:
        assert_allclose(
            pairwise_distances(X, metric="cosine"), cdist(frozen, frozen, "cosine"), atol=1e-14
        )
        assert_array_equal(X, integers)


@pytest.mark.parametrize(
    "column", [pd.Series(list(ROWS)), pl.Series(ROWS), pl.Series(ROWS.tolist())]
)
def test_a_column_of_vectors(column):
    model = KMedoids(3).fit(column)
    assert_array_equal(model.cluster_centers_, ROWS[model.medoid_indices_])
    assert_array_equal(model.predict(column), model.predict(ROWS))


def test_rows_with_no_direction():
    expected = [[0, 0, 1], [0, 0, 1], [1, 1, 0]]
    assert_allclose(pairwise_distances([[0, 0], [0, 0], [3, 4]], metric="cosine"), expected)
    assert_allclose(
        pairwise_distances([[0.1] * 3, [7] * 3, [1, 2, 4]], metric="correlation"), expected
    )


@given(st.floats(0.1, 500), st.integers(-50, 50))
def test_minkowski_at_any_power_and_scale(p, exponent):
    differences = np.abs(ROWS[:, None] - ROWS[:3])
    largest = differences.max(axis=2)
    shares = differences / np.maximum(largest, 1e-300)[:, :, None]
    expected = largest * (shares**p).sum(axis=2) ** (1 / p) * 10.0**exponent
    scaled = ROWS * 10.0**exponent
    distances = pairwise_distances(scaled, scaled[:3], metric="minkowski", metric_params={"p": p})
    assert_allclose(distances, expected, rtol=1e-11)


def test_jensen_shannon_between_equal_and_disjoint_rows():
    rows = [[1, 3, 0], [2, 6, 0], [0, 0, 5]]
    distances = pairwise_distances(rows, metric="jensenshannon", metric_params={"base": 2})
    assert_allclose(distances[0], [0, 0, 1], rtol=1e-14)


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_learnt_scales_ignore_units_and_constant_columns(metric):
    rescaled = np.column_stack([ROWS * [1e-9, 1, 1, 1, 1e9], np.full(50, 0.1)])
    model = KMedoids(3, metric).fit(rescaled)
    expected = pairwise_distances(ROWS, metric=metric)[:2, model.medoid_indices_]
    assert_allclose(model.transform(rescaled[:2]), expected)


@pytest.mark.parametrize("metric", ["braycurtis", "dice", "sokalsneath"])
def test_two_rows_of_zeros_are_alike_under_scipys_metrics(metric):
    assert_array_equal(pairwise_distances([[0, 0], [0, 0], [1, 0]], metric=metric)[0], [0, 0, 1])


@pytest.mark.parametrize(
    ("X", "metric", "params", "message"),
    [
        ([[1, 2], [3, np.inf]], "euclidean", {}, "infinity at row 1, column 1"),
        ([[1e200]], "euclidean", {}, "Rescale"),
        ([[1]], "minkowski", {"p": 0}, "p must be"),
        ([[1, -1]], "jensenshannon", {}, "row 0, column 1 holds -1"),
        ([[1, 1], [0, 0]], "jensenshannon", {}, "Row 1 is all zeros"),
        ([[1, 1]], "jensenshannon", {"base": 1}, "above 1"),
        ([[1], [-1]], "braycurtis", {}, "braycurtis is inf between"),
        ([[1, 2]], "mahalanobis", {"VI": [[1]]}, "VI must have shape"),
    ],
)
def test_bad_input_names_its_cause(X, metric, params, message):
    with pytest.raises(ValueError, match=message):
        pairwise_distances(X, metric=metric, metric_params=params)


@pytest.mark.parametrize("name", ["euclidean", "sqeuclidean", "cosine"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_features", [2, 19])
def test_the_kernel_shared_with_k_means_agrees_with_the_matrix_to_the_bit(name, dtype, n_features):
    rng = np.random.default_rng(0)
    # A grid gives exact ties, and its jitter gives unequal squares that have the same root.
    X = rng.integers(1, 4, (3001, n_features)).astype(dtype)
    X += rng.integers(0, 3, X.shape) * 2 * np.finfo(dtype).eps
    metric = make_metric(name, None, X)
    items, rows, columns = metric.fit(X), rng.permutation(len(X)), np.arange(37)[::-1].copy()
    matrix = Space(metric, items, items).matrix(rows, columns)
    found = metric.nearest(items, rows, items, columns)
    assert_array_equal(found.labels, matrix.argmin(axis=1))
    assert_array_equal(found.distances, matrix.min(axis=1))
