"""The pruned search gives what brute force gives, to the bit, and measures less."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from metric_cases import CASES, N_ITEMS
from numpy.testing import assert_array_equal

from medoidal._distances import pruning
from medoidal._distances.queries import CLOSE
from medoidal._distances.registry import make_metric
from medoidal._distances.space import Space
from medoidal._runtime.passes import threads


def space_of(X, name="euclidean", params=None, squared=False):
    metric = make_metric(name, params, X)
    items = metric.fit(X)
    return Space(metric, items, items, squared=squared)


@pytest.fixture(scope="class")
def always_pruning():
    """Prune wherever the metric allows it, however small the request and little the gain."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pruning, "_FEWEST_ROWS", 8)
        patch.setattr(pruning, "_FEWEST_COLUMNS", 48)
        patch.setattr(pruning, "_FEWEST_NANOSECONDS", 0)
        patch.setattr(pruning, "_PAYING_SHARE", np.inf)
        patch.setattr(pruning, "_MOST_TABULATED", 100)
        patch.setattr(pruning, "_MOST_LISTED", 1000)
        patch.setattr(pruning.Query, "reach_needed", lambda _, values, pivots: 0.0 * pivots - 1)
        yield


def assert_as_brute_force(space, rows, columns, count, rng):
    matrix = space.matrix(rows, columns)
    labels = matrix.argsort(axis=1, kind="stable")[:, :count]
    distances = np.take_along_axis(matrix, labels, axis=1)
    for guess in (None, labels[:, 0], rng.integers(len(columns), size=len(rows))):
        found = space.nearest(columns, count, rows, guess=guess)
        assert_array_equal(found.labels, labels)
        assert_array_equal(found.distances, distances)

    radius = float(rng.choice(distances.ravel()))  # Some pairs lie exactly on it.
    found = space.nearest(columns, count, rows, radius=radius)
    assert_array_equal(found.labels, np.where(distances <= radius, labels, -1))
    assert_array_equal(found.distances, np.where(distances <= radius, distances, np.inf))
    pairs = space.within(columns, radius, rows)
    assert_array_equal(pairs[:2], np.nonzero(matrix <= radius))
    assert_array_equal(pairs.distances, matrix[matrix <= radius])


@pytest.mark.usefixtures("always_pruning")
class TestSameAsBruteForce:
    @pytest.mark.parametrize("name", CASES)
    def test_under_every_metric(self, name):
        case, rng = CASES[name], np.random.default_rng(0)
        space = space_of(case.data, case.metric, case.params)
        n_rows = 800 if space.triangle_power else 20
        # Only some items are columns, and each is several, so that ties cross the ends of lists.
        rows, columns = rng.integers(N_ITEMS, size=n_rows), rng.integers(25, size=48)
        assert_as_brute_force(space, rows, columns, 2, rng)

    @given(
        st.integers(0, 2**32),
        st.sampled_from(["euclidean", "manhattan", "chebyshev", "sqeuclidean", "cosine"]),
        st.sampled_from([3, 40, 10**6]),
        st.sampled_from([1, 2, 20]),
        st.sampled_from([np.float32, np.float64]),
        st.booleans(),
    )
    def test_on_grids(self, seed, name, n_values, count, dtype, squared):
        """Tenths are inexact, so that rounding decides between pairs that would tie."""
        rng = np.random.default_rng(seed)
        X = (0.1 * rng.integers(n_values, size=(1000, rng.integers(1, 4)))).astype(dtype)
        rows = rng.integers(1000, size=rng.choice([1, 200, 1500]))
        columns = rng.integers(1000, size=rng.choice([60, 300]))
        with threads(2):
            assert_as_brute_force(space_of(X, name, squared=squared), rows, columns, count, rng)

    @pytest.mark.parametrize(("name", "step"), [("euclidean", 1e-23), ("jensenshannon", 1e-9)])
    def test_where_distances_are_mostly_rounding(self, name, step):
        rng = np.random.default_rng(0)
        X = step * rng.integers(30, size=(1000, 3))
        X = np.float32(X + np.eye(3)[0]) if name == "euclidean" else X + 1
        assert_as_brute_force(space_of(X, name), np.arange(1000), np.arange(200), 1, rng)

    def test_with_gaps_in_new_rows_only(self):
        rng = np.random.default_rng(0)
        medoids, rows = rng.random((200, 2)), rng.random((1000, 2))
        rows[::2, 0] = np.nan
        fitted = space_of(medoids, "nan-euclidean")
        space = Space(fitted.metric, fitted.metric.prepare(rows), fitted.items)
        assert_as_brute_force(space, np.arange(1000), np.arange(200), 1, rng)


def test_the_cost_of_a_row_hardly_grows_with_the_columns():
    X = np.random.default_rng(0).uniform([-60, -180], [60, 180], (60_000, 2))
    for n_columns in (500, 4000):
        space = space_of(X, "haversine")
        space.assign(np.arange(n_columns))
        assert space.meter.n_distances < 250 * len(X)


def test_rows_that_cannot_be_pruned_cost_little_more_than_brute_force():
    space = space_of(np.random.default_rng(0).normal(size=(5000, 100)))
    space.assign(np.arange(500))
    assert space.meter.n_distances < 1.02 * 5000 * 500


def test_an_approximate_search_is_nearly_right():
    space, columns = space_of(np.random.default_rng(0).random((20_000, 6))), np.arange(1000)
    found = space.nearest(columns, accuracy=CLOSE).distances[:, 0]
    n_approximate = space.meter.n_distances
    least = space.assign(columns).distances
    assert n_approximate < space.meter.n_distances - n_approximate
    assert (found <= 2.5 * least).all()
    assert found.sum() < 1.01 * least.sum()
