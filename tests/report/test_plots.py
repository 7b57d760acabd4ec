import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist
from sklearn.metrics import silhouette_score

from medoidal._distances.registry import make_metric
from medoidal._distances.space import Space
from medoidal.report import plot_map, plot_silhouette
from medoidal.report._projection import project, sample_rows


def test_a_plane_is_mapped_exactly_from_150_distances_a_row():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 2)) @ rng.normal(size=(2, 6))
    metric = make_metric("euclidean", None, X)
    items = metric.fit(X)
    space = Space(metric, items, items)
    points, share = project(space, np.arange(400), rng)
    np.testing.assert_allclose(pdist(points), pdist(X), atol=1e-6)
    assert share == pytest.approx(1)
    assert space.meter.n_distances == 400 * 150


def test_a_tiny_cluster_is_in_the_sample():
    labels = np.repeat([0, 1], [100_000, 5])
    counts = np.bincount(labels[sample_rows(labels, 1000, np.random.default_rng(0))])
    assert counts.tolist() == [pytest.approx(1000, abs=100), 5]


@pytest.mark.parametrize("X", [["cat", "cot", "horse", "house"], np.ones((4, 2))])
def test_the_map_draws_any_data_on_the_given_axes(X):
    ax = Figure().add_subplot()
    assert plot_map(X, ["$a^", "$a^", "b", "b"], ax=ax) is ax
    assert np.isfinite(ax.collections[0].get_offsets()).all()
    assert {text.get_text() for text in ax.texts} == {"$a^", "b"}
    with pytest.raises(ValueError, match="4 rows"):
        plot_map(X, [0, 1], ax=ax)


def test_the_silhouette_plot_has_a_band_for_each_cluster_and_the_mean():
    X, labels = np.array([[0.0], [1], [5], [6], [9], [11]]), [0, 0, 1, 1, 2, 2]
    ax = plot_silhouette(X, labels, ax=Figure().add_subplot())
    assert len(ax.collections) == 3
    assert ax.lines[0].get_xdata()[0] == pytest.approx(silhouette_score(X, labels))


@pytest.mark.parametrize("order", [["lat", "lon"], ["lon", "lat"]])
def test_places_have_longitude_across_in_either_order_of_columns(order):
    places = pl.DataFrame({"lat": [50.0, 51, 52], "lon": [1.0, 2, 3]})[order]
    ax = plot_map(places, [0, 0, 1], metric="haversine", ax=Figure().add_subplot())
    assert sorted(ax.collections[0].get_offsets().tolist()) == [[1, 50], [2, 51], [3, 52]]
