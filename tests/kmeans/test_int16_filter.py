"""The filter never changes a label or an error."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from medoidal import KMeans
from medoidal._kmeans.kernels import int16_filter
from medoidal._kmeans.kernels.wide import WidePart

SHAPES = {
    "noise": lambda rng, size: rng.normal(size=size),
    "ties": lambda rng, size: rng.integers(2, size=size) * (rng.random(size) < 0.05),
    "far away": lambda rng, size: 1e5 + rng.normal(size=size),
    "two far halves": lambda rng, size: (
        rng.normal(size=size) + 1e4 * rng.integers(2, size=(size[0], 1))
    ),
    "all sizes": lambda rng, size: (
        rng.normal(size=size) * 10.0 ** rng.uniform(-30, 12, (size[0], 1))
    ),
    "one column": lambda rng, size: rng.normal(size=size) * 1e-4 ** np.arange(size[1]).clip(0, 1),
    "near ties": lambda rng, size: (
        rng.choice(rng.normal(size=(40, size[1])), size[0]) * rng.normal(1, 1e-4, size)
    ),
}


@pytest.fixture(autouse=True, scope="module")
def small_centres_are_sifted_too():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(int16_filter, "_FEWEST_CELLS", 0)
        yield


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("draw", SHAPES.values(), ids=SHAPES)
@settings(max_examples=10)
@given(k=st.integers(96, 200), n_features=st.integers(129, 300), seed=st.integers(0, 999))
def test_the_nearest_centre_is_that_of_all_squares(draw, dtype, k, n_features, seed):
    X = draw(np.random.default_rng(seed), (k + 101, n_features)).astype(dtype)
    part, centres = WidePart(X[k // 2 :], np.ones(len(X) - k // 2)), X[:k]
    squares = part.squares(centres)
    assert_array_equal(part.nearest(centres), squares.argmin(axis=1))
    assert_array_equal(part.errors, squares.min(axis=1))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("draw", SHAPES.values(), ids=SHAPES)
def test_bounds_from_the_filter_give_lloyds_rounds(draw):
    X = draw(np.random.default_rng(0), (2000, 130)).astype(np.float32)
    bounded, plain = (
        KMeans(170, init=X[:170], algorithm=algorithm, max_iter=8).fit(X)
        for algorithm in ("auto", "lloyd")
    )
    assert_array_equal(bounded.labels_, plain.labels_)


@pytest.mark.parametrize(("cell", "cause"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_a_bad_cell_is_noticed(cell, cause):
    X = np.random.default_rng(0).normal(size=(200, 134)).astype(np.float32)
    model = KMeans(99, init=X[:99]).fit(X)
    X[133, 69] = cell
    with pytest.raises(ValueError, match=f"{cause} at row 133"):
        model.predict(X)
