import numpy as np
import pandas as pd
import polars as pl
import pytest
from dtaidistance import dtw, dtw_ndim
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from medoidal import KMedoids, pairwise_distances

series_lists = st.lists(
    st.lists(st.integers(-5, 5), min_size=1, max_size=9), min_size=1, max_size=6
)


def warp(X, Y=None, **params):
    return pairwise_distances(X, Y, metric="dtw", metric_params=params)


@given(series_lists, st.integers(0, 10))
def test_any_lengths_and_band_match_dtaidistance(series, band):
    expected = [[dtw.distance(a, b, window=band + 1) for b in series] for a in series]
    assert_allclose(warp(series, band=band), expected)


@pytest.mark.parametrize("band", [1, 5, 40])
@pytest.mark.parametrize("n_channels", [1, 3])
def test_longer_series_match_dtaidistance_and_are_symmetric_to_the_last_bit(band, n_channels):
    rng = np.random.default_rng(0)
    series = [rng.normal(size=(length, n_channels)) for length in [21] * 16 + [20, 22, 23, 26]]
    expected = [[dtw_ndim.distance_fast(a, b, window=band + 1) for b in series] for a in series]
    distances = warp(series, series, band=band)
    assert_allclose(distances, expected)
    assert_array_equal(distances, distances.T)


@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (1e8, 1), (0, 1e-30), (0, 1e30)])
def test_a_search_rounds_series_only_where_that_moves_no_medoid(offset, scale):
    series = np.random.default_rng(0).normal(size=(150, 12)).cumsum(axis=1) * scale + offset
    matrix = warp(series)
    model = KMedoids(4, "dtw", random_state=0).fit(series)
    expected = KMedoids(4, "precomputed", random_state=0).fit(matrix)
    assert_array_equal(model.medoid_indices_, expected.medoid_indices_)
    assert_array_equal(model.distances_, matrix[:, model.medoid_indices_].min(axis=1))


def test_a_band_of_zero_is_euclidean():
    rows = np.random.default_rng(0).normal(size=(20, 30))
    assert_allclose(warp(rows, band=0), pairwise_distances(rows))


def test_nan_pads_the_end():
    padded = np.array([[1, 2, np.nan, np.nan], [0, 1, 2, 4]])
    for data in [padded, padded[:, :, None], pd.DataFrame(padded)]:
        assert_array_equal(warp(data), [[0, 5**0.5], [5**0.5, 0]])


GAPPY = np.array([[np.nan, 2, 3, 3, np.nan], [2, 2, np.nan, 3, 4]])
HIDDEN = np.ma.masked_equal(np.nan_to_num(GAPPY, nan=-9999).astype(int), -9999)
LISTED = [[None, 2, 3, 3], [2, 2, None, 3, 4]]
WAYS_TO_LACK_A_VALUE = {
    "NaN": GAPPY,
    "None": LISTED,
    "masked": HIDDEN,
    "masked rows": list(HIDDEN),
    "masked channel": HIDDEN[:, :, None],
    "masked infinity": np.ma.masked_invalid(np.nan_to_num(GAPPY, nan=np.inf)),
    "NA": pd.DataFrame(GAPPY).astype("Int64"),
    "NA in series": [pd.Series(steps, dtype="Int64") for steps in LISTED],
    "NaT": [np.array(steps, "timedelta64[s]") for steps in LISTED],
    "null": pl.Series(LISTED),
    "column of lists": pl.DataFrame({"walk": LISTED}),
}


@pytest.mark.parametrize("way", WAYS_TO_LACK_A_VALUE)
def test_gaps_are_left_out(way):
    assert_array_equal(warp(WAYS_TO_LACK_A_VALUE[way]), [[0, 1], [1, 0]])


def test_a_step_that_lacks_one_channel_is_left_out():
    gappy, whole = [[1, 1], [np.nan, 50], [2, 2]], [[1, 1], [2, 2], [2, 5]]
    assert warp([gappy], [whole]).item() == 3


@pytest.mark.parametrize("n_channels", [1, 3])
@pytest.mark.parametrize("lengths", [[60] * 5, [40, 60, 50]])
def test_channels_first_is_asked_about_and_then_taken(n_channels, lengths):
    rng = np.random.default_rng(0)
    series = [rng.normal(size=(n_channels, length)) for length in lengths]
    X = np.array(series) if len(set(lengths)) == 1 else series
    with pytest.raises(ValueError, match=r"\(channels, steps\).*\(steps, channels\)"):
        warp(X)
    assert_array_equal(warp(X, channels_first=True), warp([steps.T for steps in series]))


def test_short_series_of_many_channels_need_no_question_if_the_order_is_known():
    X = np.random.default_rng(0).normal(size=(6, 4, 9))
    expected = [[dtw_ndim.distance(a, b) for b in X] for a in X]
    assert_allclose(warp(X, channels_first=False), expected)
    model = KMedoids(2, "dtw", random_state=0).fit([*X, X[0, :3]])  # Only time varies in length.
    assert_array_equal(model.predict(X), model.labels_[:6])


@pytest.mark.parametrize(
    ("X", "Y", "message"),
    [
        ([[1, 2], [np.nan, np.inf, 2]], None, "Series 1 contains infinity at step 1"),
        ([[1, 2], [np.nan, np.nan]], None, "Series 1 has a missing value .* at every step"),
        ([[1], []], None, r"Series 1 has shape \(0,\)"),
        ([1.0, 2.0], None, r"Series 0 has shape \(\)"),
        ([["a"]], None, "Series 0 is not an array of numbers"),
        ([[1e200]], None, "Rescale"),
        ([np.ones((5, 2)), np.ones((5, 4))], None, "series 1 has 4"),
        (np.ones((2, 3, 2)), np.ones((2, 3)), "2 channels, not 1"),
    ],
)
def test_bad_input_names_its_cause(X, Y, message):
    with pytest.raises(ValueError, match=message):
        warp(X, Y)


def test_a_band_is_a_number_of_steps():
    with pytest.raises(ValueError, match="band must be a whole number"):
        warp([[1]], band=0.1)
