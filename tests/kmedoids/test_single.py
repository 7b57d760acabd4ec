import numpy as np
import pytest
import textbook
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from medoidal import medoid

SHAPES = {
    "normal": lambda rng: rng.normal(size=(1500, 20)),
    "skewed": lambda rng: rng.lognormal(sigma=1.5, size=(1500, 4)),
    "two groups": lambda rng: rng.normal(size=(1500, 2)) + 20 * (np.arange(1500) > 650)[:, None],
}


@given(st.integers(0, 2**32), st.integers(1, 5))
def test_fames_follows_the_paper(seed, n_axes):
    X = np.random.default_rng(seed).normal(size=(60, 6))
    start = np.random.default_rng(seed).integers([0], [60])[0]
    expected = textbook.fames(cdist(X, X), start, n_axes)
    assert medoid(X, method="fames", n_axes=n_axes, random_state=seed) == expected


@pytest.mark.parametrize("method", ["auto", "exact", "fames"])
def test_identical_items_and_one_item(method):
    assert medoid(np.ones((100, 2)), method=method) in range(100)
    assert medoid([[1.0, 2.0]], method=method) == 0


@pytest.mark.parametrize("method", ["auto", "exact", "fames"])
def test_weights_pull_the_medoid_and_zeros_leave_items_out(method):
    X = np.arange(101.0)[:, None]
    assert medoid(X, method=method, sample_weight=X[:, 0] > 59, random_state=0) == 80
    for seed in range(10):
        assert (
            medoid(X, method=method, sample_weight=1 + 500 * (X[:, 0] == 7), random_state=seed) == 7
        )


def test_the_exact_medoid_of_one_way_costs_is_the_cheapest_column():
    D = np.random.default_rng(0).random((300, 300)) * (1 - np.eye(300))
    assert medoid(D, metric="precomputed", method="exact") == D.sum(axis=0).argmin()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean"])
def test_the_default_is_near_exact(shape, metric):
    X = SHAPES[shape](np.random.default_rng(0))
    sums = cdist(X, X, metric).sum(axis=0)
    found = [sums[medoid(X, metric=metric, random_state=seed)] for seed in range(10)]
    assert np.mean(found) <= 1.003 * sums.min()


def test_the_default_costs_a_bounded_number_of_distances_per_item():
    pairs = []

    def distance(a, b):
        pairs.append((a, b))
        return abs(a - b)

    medoid(list(np.random.default_rng(0).random(2000)), metric=distance, random_state=0)
    assert len(pairs) < 70 * 2000


def test_an_unknown_method_lists_the_valid_ones():
    with pytest.raises(ValueError, match="auto, exact, fames"):
        medoid([[0.0]], method="best")
