"""The solver alone, on any matrix of costs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from limit_cases import best_assignment, uneven_groups
from scipy.spatial.distance import cdist

from medoidal._limits.graph import ClusterGraph
from medoidal._limits.limits import Limits, price_rates
from medoidal._limits.prices import assign_by_price, untied_prices
from medoidal._limits.relaxed import PricedAssignment, assign_relaxed
from medoidal._limits.whole import assign_whole
from medoidal._runtime.passes import row_blocks


def in_blocks(costs):
    return lambda function: [function(rows, costs[rows]) for rows in row_blocks(len(costs), 17)]


def limits_of(lower, upper, demand, weights=None):
    weights = np.ones(len(demand)) if weights is None else weights
    return Limits(1.0 * lower, 1.0 * upper, demand, weights, price_rates(demand, weights, 1.0))


@st.composite
def problems(draw, equal_demands):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n, k = draw(st.integers(1, 60)), draw(st.integers(1, 20))
    X = uneven_groups(n + k, rng)
    costs = draw(
        st.sampled_from(
            [
                cdist(X[:n], X[n:], "sqeuclidean"),
                rng.integers(3, size=(n, k)).astype(np.float32),  # Mostly ties.
                np.tile(rng.random(k), (n, 1)),  # Copies of one row.
                np.zeros((n, k)),
            ]
        )
    )
    demand = np.ones(n) if equal_demands else rng.lognormal(size=n) * (np.arange(n) % 5 < 4)
    weights = draw(st.sampled_from([np.ones(n), rng.lognormal(size=n)]))
    sizes = np.bincount(rng.integers(k, size=n), demand, k)
    below, above = rng.integers(draw(st.sampled_from([1, 2, 10])), size=(2, k))
    return costs, limits_of(np.maximum(sizes - below, 0), sizes + above, demand, weights)


def optimum(costs, limits, whole=False):
    weighted = costs * limits.weights[:, None]
    return best_assignment(weighted, limits.lower, limits.upper, limits.demand, whole)


def solve(costs, limits, start=None):
    return assign_relaxed(
        in_blocks(costs), limits, start or PricedAssignment.unpriced(costs.shape[1])
    )


@given(problems(equal_demands=True))
def test_equal_demands_get_the_optimum_in_whole_rows(problem):
    costs, limits = problem
    labels = solve(costs, limits).labels
    assert limits.allow(labels)
    loss = limits.weights @ costs[np.arange(len(costs)), labels]
    assert loss == pytest.approx(optimum(costs, limits))


@given(problems(equal_demands=False), st.integers(0, 100))
def test_split_rows_get_the_optimum_from_any_prices(problem, seed):
    costs, limits = problem
    prices = 10 * np.random.default_rng(seed).normal(size=costs.shape[1])
    found = solve(costs, limits, PricedAssignment.priced(prices))
    assert found.loss == pytest.approx(optimum(costs, limits), abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_prices_give_back_every_label_when_no_costs_tie(seed):
    X = uneven_groups(300, seed)
    costs, limits = cdist(X, X[:12]), limits_of(np.full(12, 23), np.full(12, 26), np.ones(300))
    found = solve(costs, limits)
    by_price = assign_by_price(in_blocks(costs), limits.rates, untied_prices(found, limits))
    assert np.array_equal(by_price.labels, found.labels)


@pytest.mark.parametrize("decimals", [1, 15])
@pytest.mark.parametrize("seed", range(4))
def test_tied_costs_take_few_moves_for_each_row(seed, decimals, monkeypatch):
    """Manhattan costs tie in whole regions, and a sample's demands round to tiny shares."""
    n, k, empty = 5000, 50, ClusterGraph.empty

    def bounded(n_clusters, n_moves):
        assert n_moves < 100 * n
        return empty(n_clusters, n_moves)

    monkeypatch.setattr(ClusterGraph, "empty", bounded)
    X = np.random.default_rng(seed).normal(size=(n, 3)).round(decimals)
    costs, demand = cdist(X, X[:k], "cityblock"), np.full(n, 6.51)
    mean = np.full(k, demand.sum() / k)
    limits = limits_of(0.9993 * mean, 1.0007 * mean, demand, demand)
    found = solve(costs, limits)
    sizes = np.bincount(found.options.clusters, 6.51 * found.options.shares)
    assert sizes == pytest.approx(sizes.clip(limits.lower, limits.upper))
    # No assignment costs less than this bound, whatever the prices.
    charged = np.where(found.prices > 0, limits.upper, limits.lower) @ found.prices
    bound = demand @ (costs + found.prices).min(axis=1) - charged
    assert found.loss == pytest.approx(bound, rel=1e-10)


def test_whole_rows_come_close_to_the_integer_optimum():
    gaps = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X, demand = rng.random((30, 2)), rng.integers(1, 20, 30).astype(float)
        costs, most = cdist(X, X[:4]), np.full(4, np.ceil(1.05 * demand.sum() / 4))
        limits = limits_of(np.zeros(4), most, demand)
        found = assign_whole(in_blocks(costs), limits, solve(costs, limits), rng)
        assert limits.allow(found.labels)
        gaps.append(costs[np.arange(30), found.labels].sum() / optimum(costs, limits, True) - 1)
    assert max(gaps) < 0.01


def test_a_few_huge_demands_among_many_fit_narrow_limits():
    rng = np.random.default_rng(0)
    X, demand = uneven_groups(1500), rng.lognormal(sigma=1.7, size=1500)
    costs, mean = cdist(X, X[:6]), np.full(6, demand.sum() / 6)
    limits = limits_of(0.999 * mean, 1.001 * mean, demand)
    relaxed = solve(costs, limits)
    found = assign_whole(in_blocks(costs), limits, relaxed, rng)
    assert limits.allow(found.labels)
    assert found.loss == pytest.approx(costs[np.arange(1500), found.labels].sum())
    assert found.loss < 1.1 * relaxed.loss


def test_pairs_at_an_infinite_cost_are_never_used():
    costs = np.array([[0, np.inf], [0, np.inf], [0, 9.0]])
    assert solve(costs, limits_of(np.zeros(2), np.full(2, 2), np.ones(3))).loss == 9
    assert solve(costs, limits_of(np.zeros(2), np.array([1, 2]), np.ones(3))).loss == np.inf
