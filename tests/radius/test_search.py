"""How few medoids a fit finds, and in how little work and memory."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.optimize import LinearConstraint, milp

from medoidal import RadiusMedoids, pairwise_distances
from medoidal._radius import problem, search


def fewest(covers):
    ones = np.ones(covers.shape[1])
    return round(milp(ones, constraints=LinearConstraint(covers, lb=1), integrality=ones).fun)


@pytest.mark.parametrize("radius", [0.08, 0.12, 0.2])
def test_the_default_finds_the_proven_fewest_in_the_plane(radius):
    X = np.random.default_rng(0).random((150, 2))
    model = RadiusMedoids(radius, random_state=0).fit(X)
    assert model.n_clusters_ == fewest(pairwise_distances(X) <= radius)


@pytest.mark.parametrize(
    ("country", "radius", "proven"),
    [("DE", 100, 16), ("DE", 50, 53), ("FR", 75, 40), ("JP", 50, 81)],
)
def test_cities_need_at_most_one_depot_more_than_proven(public_data, country, radius, proven):
    cities = pd.read_csv(public_data / "cities15000.csv").query("countrycode == @country")
    model = RadiusMedoids(radius, "haversine", random_state=0)
    assert model.fit(cities[["latitude", "longitude"]]).n_clusters_ - proven in (0, 1)


@pytest.fixture
def graph_sizes(monkeypatch):
    """The edges of each graph that fits search, when they may have 16 for each row."""
    sizes, complete = [], search.complete_greedily

    def record(graph, cover):
        sizes.append(len(graph.by_row.neighbours))
        complete(graph, cover)

    monkeypatch.setattr(problem, "_MOST_EDGES", 0)
    monkeypatch.setattr(search, "complete_greedily", record)
    return sizes


@pytest.mark.parametrize(("width", "radius"), [(2, 1), (2, 100), (40, 7.5)])
def test_graphs_stay_linear_where_the_radius_takes_in_many_pairs(graph_sizes, width, radius):
    X = np.random.default_rng(0).normal(size=(3000, width))
    one, two = (RadiusMedoids(radius, effort="fast", random_state=0, n_jobs=n) for n in (1, 2))
    assert_array_equal(one.fit_predict(X), two.fit_predict(X))
    assert one.distances_.max() <= radius
    assert max(graph_sizes) <= 24 * len(X)


@pytest.mark.usefixtures("graph_sizes")
def test_many_places_take_few_distances_and_get_their_nearest_medoids():
    X = np.random.default_rng(0).uniform(40, 50, (10_000, 2))
    model = RadiusMedoids(40, "haversine", effort="fast", fixed_medoids=[77], random_state=0).fit(X)
    assert model.n_distances_ < len(X) ** 2 / 5
    assert model.medoid_indices_[0] == 77
    assert model.distances_.max() <= 40
    assert_array_equal(model.labels_, model.transform(X).argmin(axis=1))


def test_samples_of_candidates_cost_few_more_medoids(request):
    X = np.random.default_rng(0).random((3000, 2))
    whole = RadiusMedoids(0.1, random_state=0).fit(X)
    sizes = request.getfixturevalue("graph_sizes")
    sampled = RadiusMedoids(0.1, random_state=0).fit(X)
    assert len(sizes) > 1
    assert sampled.n_clusters_ <= 1.2 * whole.n_clusters_


def test_rows_near_to_all_medoids_keep_only_their_nearest(graph_sizes):
    """The ends of 100 spokes are medoids, and 900 rows at the hub are near to all of them."""
    X = np.vstack([0.9 * np.eye(100), np.random.default_rng(0).normal(0, 0.001, (900, 100))])
    model = RadiusMedoids(1, fixed_medoids=np.arange(100), random_state=0).fit(X)
    assert_array_equal(model.labels_, model.transform(X).argmin(axis=1))
    assert max(graph_sizes) <= 24 * len(X)


@pytest.mark.usefixtures("graph_sizes")
def test_one_cluster_of_all_rows_gets_its_centre():
    X = np.random.default_rng(0).normal(size=(2000, 10))
    least = pairwise_distances(X).sum(axis=0).min()
    assert RadiusMedoids(100, random_state=0).fit(X).inertia_ <= 1.01 * least


def test_repeats_cost_no_distances():
    X = np.random.default_rng(0).random((50, 2))
    once = RadiusMedoids(0.3, random_state=0).fit(X, sample_weight=np.full(50, 200))
    repeated = RadiusMedoids(0.3, random_state=0).fit(np.tile(X, (200, 1)))
    assert_array_equal(repeated.medoid_indices_, once.medoid_indices_)
    assert repeated.n_distances_ == once.n_distances_
