import numpy as np
import pandas as pd
import pytest
from dtaidistance import dtw
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from medoidal import pairwise_distances

series_lists = st.lists(
    st.lists(st.integers(-5, 5), min_size=1, max_size=9), min_size=1, max_size=6
)


def warp(X, Y=None, **params):
    return pairwise_distances(X, Y, metric="dtw", metric_params=params)


@given(series_lists, st.integers(0, 10))
def test_any_lengths_and_band_match_dtaidistance(series, band):
    expected = [[dtw.distance(a, b, window=band + 1) for b in series] for a in series]
    assert_allclose(warp(series, band=band), expected)


def test_a_band_of_zero_is_euclidean():
    rows = np.random.default_rng(0).normal(size=(20, 30))
    assert_allclose(warp(rows, band=0), pairwise_distances(rows))


def test_nan_pads_the_end():
    padded = np.array([[1, 2, np.nan, np.nan], [0, 1, 2, 4]])
    for data in [padded, padded[:, :, None], pd.DataFrame(padded)]:
        assert_array_equal(warp(data), [[0, 5**0.5], [5**0.5, 0]])


@pytest.mark.parametrize(
    ("X", "Y", "message"),
    [
        ([[1, 2], [1, np.nan, 2]], None, "Series 1 contains NaN or infinity at step 1"),
        ([[1, 2], [np.nan, np.nan]], None, "Series 1 contains NaN or infinity at step 0"),
        ([[1], []], None, r"Series 1 has shape \(0,\)"),
        ([1.0, 2.0], None, r"Series 0 has shape \(\)"),
        ([["a"]], None, "Series 0 is not an array of numbers"),
        ([[1e200]], None, "Rescale"),
        ([np.ones((3, 2)), np.ones((3, 4))], None, "series 1 has 4"),
        (np.ones((2, 3, 2)), np.ones((2, 3)), "2 channels, not 1"),
    ],
)
def test_bad_input_names_its_cause(X, Y, message):
    with pytest.raises(ValueError, match=message):
        warp(X, Y)


def test_a_band_is_a_number_of_steps():
    with pytest.raises(ValueError, match="band must be a whole number"):
        warp([[1]], band=0.1)
