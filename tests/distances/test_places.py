import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from medoidal import pairwise_distances
from medoidal._distances.metrics.haversine import EARTH_RADIUS

PARIS, LONDON = [48.8566, 2.3522], [51.5074, -0.1278]


def haversine(X, Y=None, **params):
    return pairwise_distances(X, Y, metric="haversine", metric_params=params)


def test_degrees_give_kilometres():
    assert haversine([PARIS], [LONDON]).item() == pytest.approx(343.6, abs=0.1)


def test_accurate_from_a_centimetre_to_the_antipode():
    steps = np.r_[np.geomspace(1e-7, 90, 200), 180 - np.geomspace(1e-7, 90, 200), 180]
    equator = np.column_stack([np.zeros_like(steps), steps])
    assert_allclose(haversine([[0, 0]], equator)[0], EARTH_RADIUS * np.radians(steps), rtol=1e-12)


def test_longitudes_wrap_around():
    assert haversine([[10, -179]], [[10, 181]]).item() < 1e-9


def test_named_columns_may_come_longitude_first():
    places = pd.DataFrame([PARIS, LONDON], columns=["Latitude", "lng"])
    assert_allclose(haversine(places[["lng", "Latitude"]]), haversine([PARIS, LONDON]))


def test_x_is_the_longitude_unless_the_order_is_given():
    places, expected = pd.DataFrame([PARIS, LONDON], columns=["y", "x"]), haversine([PARIS, LONDON])
    assert_allclose(haversine(places), expected)
    assert_allclose(haversine(places[["x", "y"]]), expected)
    assert_allclose(haversine(places[["x", "y"]].to_numpy(), longitude_first=True), expected)
    assert_allclose(haversine(places.set_axis(["x", "y"], axis=1), longitude_first=False), expected)


def test_radians_are_asked_about_and_then_taken():
    angles = np.radians([PARIS, LONDON])
    with pytest.raises(ValueError, match="seems to be in radians"):
        haversine(angles)
    assert haversine(angles, radians=True)[0, 1] == pytest.approx(343.6, abs=0.1)
    assert haversine(angles, radians=False)[0, 1] == pytest.approx(7.04, abs=0.01)
    assert haversine([[0, 0], [0, 1]])[0, 1] == pytest.approx(111.2, abs=0.1)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([PARIS, [-122.4, 37.8]], "latitude in row 1 is -122.4, beyond 90"),
        ([[0, 5000]], "longitude in row 0"),
        ([[1, 2, 3]], "two columns"),
        ([[1, np.nan]], "NaN at row 0"),
    ],
)
def test_bad_input_names_its_cause(X, message):
    with pytest.raises(ValueError, match=message):
        haversine(X)
