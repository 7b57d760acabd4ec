"""Every row lies within the radius of its nearest medoid, under every metric and on every path."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from metric_cases import CASES, N_ITEMS
from numpy.testing import assert_array_equal

from medoidal import RadiusMedoids, pairwise_distances
from medoidal._radius.problem import CoverProblem


def fit(X, radius, metric, *, most_edges=None, weights=None, **options):
    """With few edges allowed, a few rows take the path of a graph that is too large."""
    model = RadiusMedoids(radius, metric, effort="fast", random_state=0, **options)
    with pytest.MonkeyPatch.context() as patch:
        if most_edges:
            patch.setattr(CoverProblem, "most_edges", most_edges)
        return model.fit(X, sample_weight=weights)


def check_promise(model, matrix):
    to_medoids = matrix[:, model.medoid_indices_]
    assert_array_equal(model.labels_, to_medoids.argmin(axis=1))
    assert_array_equal(model.distances_, to_medoids.min(axis=1))
    assert model.distances_.max() <= model.radius
    assert len(set(model.medoid_indices_)) == model.n_clusters_


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_promise_holds_under_every_metric(case):
    matrix = pairwise_distances(case.data, metric=case.metric, metric_params=case.params)
    # Radii that pairs lie at exactly, and at which each row can at least cover itself.
    radii = np.unique(matrix[matrix >= matrix.diagonal().max()]).tolist()

    @settings(max_examples=4)
    @given(st.sampled_from(radii), st.sampled_from([None, 2 * N_ITEMS]))
    def check(radius, most_edges):
        options = {"metric_params": case.params, "most_edges": most_edges}
        model = fit(case.data, radius, case.metric, **options)
        check_promise(model, matrix)
        assert_array_equal(model.predict(case.data), model.labels_)

    check()


@st.composite
def problems(draw):
    """One-way costs with many ties, to the rows or to candidates; weights; and fixed medoids."""
    n, n_candidates = draw(st.integers(1, 12)), draw(st.integers(0, 12))
    shape, radius = (n, n_candidates or n), draw(st.integers(0, 9))
    costs = draw(arrays(float, shape, elements=st.integers(1, 9), fill=st.nothing()))
    costs[np.arange(n), np.arange(n) % shape[1]] = 0
    if n_candidates:
        costs[costs == 9] = np.inf
    weights = draw(arrays(float, n, elements=st.integers(0, 3)).filter(np.any))
    fixed = draw(st.lists(st.integers(0, shape[1] - 1), max_size=2, unique=True))
    return costs, weights, fixed, radius


@given(problems(), st.sampled_from([None, 12, 24]))
def test_the_promise_holds_for_any_costs_and_fixed_medoids_come_first(problem, most_edges):
    costs, weights, fixed, radius = problem
    options = {"weights": weights, "fixed_medoids": fixed, "most_edges": most_edges}
    model = fit(costs, radius, "precomputed", **options)
    check_promise(model, costs)
    assert model.medoid_indices_[: len(fixed)].tolist() == fixed
    assert model.inertia_ == weights @ model.distances_


@given(problems())
def test_no_medoid_can_go_and_no_swap_within_the_radius_lowers_the_loss(problem):
    costs, weights, fixed, radius = problem
    model = fit(costs, radius, "precomputed", weights=weights, fixed_medoids=fixed)
    for slot in range(len(fixed), model.n_clusters_):
        others = costs[:, np.delete(model.medoid_indices_, slot)].min(axis=1, initial=np.inf)
        assert others.max() > radius
        swapped = np.minimum(others[:, None], costs)
        losses = weights @ swapped[:, swapped.max(axis=0) <= radius]
        assert losses.min() == model.inertia_


def test_a_radius_beyond_the_range_of_a_guessed_metric_is_refused():
    towns = pl.DataFrame(
        {"name": ["Ulm", "Kiel"], "latitude": [48.4, 54.3], "longitude": [10.0, 10.1]}
    )
    with pytest.raises(ValueError, match="gower for this data, which runs from 0 to 1"):
        RadiusMedoids(100).fit(towns)
    assert RadiusMedoids(1, "gower").fit(towns).n_clusters_ == 1
    assert RadiusMedoids(100).fit(towns.drop("name")).n_clusters_ == 2
