"""Samples stand for all rows, however many blocks those are drawn in."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from medoidal._data.sampling import ROWS_PER_BLOCK
from medoidal._distances.kernels.nearest import Nearest
from medoidal._kmedoids.sampling import Population, Sample, draw
from medoidal._kmedoids.search.halving import References
from medoidal._runtime.passes import threads

N = 3 * ROWS_PER_BLOCK + 5
RNG = np.random.default_rng(0)
POPULATION = Population(None, RNG.random(N), RNG.permutation(N))
NEAREST = Nearest(np.sort(RNG.integers(5, size=N)), RNG.exponential(size=N))


def test_importance_goes_by_weight_by_distance_and_by_cluster():
    weights, (labels, distances) = POPULATION.weights, NEAREST
    by_cluster = 1 / (5 * np.bincount(labels, weights)[labels])
    rates = 0.55 / weights.sum() + 0.3 * distances / (weights @ distances) + 0.15 * by_cluster
    assert_allclose(POPULATION.importance(NEAREST), weights * rates)


@pytest.mark.parametrize("size", [2000, N // 2])
def test_a_sample_estimates_the_loss_on_any_number_of_threads(size):
    samples = []
    for n_jobs in (1, 3):
        with threads(n_jobs):
            shares = POPULATION.importance(NEAREST)
            samples.append(POPULATION.sample(shares, size, np.random.default_rng(1)))
    assert_array_equal(*samples)
    rows, weights = samples[0]
    assert len(rows) == len(set(rows)) == pytest.approx(size, rel=0.1)
    loss = POPULATION.weights @ NEAREST.distances
    assert weights @ NEAREST.distances[rows] == pytest.approx(loss, rel=0.05)


@pytest.mark.parametrize("n", [1, 128, 129, 1000])
def test_draws_are_those_of_a_running_sum(n):
    shares = np.random.default_rng(n).integers(3, size=n).astype(float)
    shares[n // 2] = 1
    positions = np.random.default_rng(1).random(500) * shares.sum()
    expected = np.searchsorted(np.cumsum(shares), positions, side="right")
    assert_array_equal(draw(shares, 500, np.random.default_rng(1)), expected)


@pytest.mark.parametrize("n", [1, 2, 89, 90, 1000])
def test_references_hold_each_row_once_and_begin_evenly_spread(n):
    sample = Sample(np.arange(n), np.ones(n))
    order = References.shuffled(sample, np.zeros(n, np.intp), 1, RNG).groups.members
    assert_array_equal(np.sort(order), sample.rows)
    assert np.diff([0, *np.sort(order[:10]), n]).max() <= max(n / 5, 1)
