"""Boxes change no result, and the merges of a breath are Ward's."""

from itertools import combinations

import numpy as np
import pytest
from centre_cases import blobs, squares
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import kmeans_plusplus

from medoidal import KMeans
from medoidal._kmeans.init import greedy_seeds
from medoidal._kmeans.kernels import narrow
from medoidal._kmeans.kernels.boxes import leaf_order, pruning_order
from medoidal._kmeans.parts import held
from medoidal._kmeans.ward import merged
from medoidal._runtime.progress import Meter


@pytest.mark.filterwarnings("ignore:Only")
@settings(max_examples=30)
@given(
    n_features=st.sampled_from([1, 2, 3, 7, 20]),
    k=st.sampled_from([1, 2, 17, 100, 300]),
    dtype=st.sampled_from([np.float32, np.float64]),
    n_values=st.sampled_from([3, 20, 10**6]),
    origin=st.sampled_from([0, 1e5]),
    seed=st.integers(0, 999),
)
def test_boxes_give_brute_forces_result_even_among_ties(
    n_features, k, dtype, n_values, origin, seed
):
    steps = np.random.default_rng(seed).integers(n_values, size=(900, n_features))
    X = (origin + 0.1 * steps).astype(dtype)
    plain = KMeans(k, init=X[:k], algorithm="lloyd", max_iter=8, tol=0).fit(X)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(narrow, "pruning_order", lambda centres, _: leaf_order(centres))
        pruned = KMeans(k, init=X[:k], algorithm="lloyd", max_iter=8, tol=0).fit(X)
        bounded = KMeans(k, init=X[:k], max_iter=8, tol=0).fit(X)
        predicted = bounded.predict(X)
    assert_array_equal(pruned.labels_, plain.labels_)
    assert_array_equal(pruned.distances_, plain.distances_)
    assert_array_equal(bounded.labels_, predicted)
    assert_array_equal(bounded.labels_, bounded.predict(X))


def test_boxes_are_used_only_where_they_prune():
    rng = np.random.default_rng(0)
    assert pruning_order(rng.random((2000, 2)), 10**5) is not None
    assert pruning_order(rng.random((2000, 30)), 10**5) is None
    assert pruning_order(rng.random((2000, 2)), 10) is None


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_cell_is_refused_on_its_way_through_boxes(bad):
    X = np.random.default_rng(0).random((3000, 2))
    model = KMeans(1000, init=X[:1000], max_iter=1).fit(X)
    X[1234, 1] = bad
    with pytest.raises(ValueError, match=r"NaN|infinit"):
        model.predict(X)


def test_seeds_from_boxes_are_as_good_as_scikit_learns_and_have_weight():
    X, _ = blobs(5000, 2, 20)
    weights = np.arange(len(X)) % 3.0
    seeds = greedy_seeds(held(X, weights, Meter()), 600, np.random.default_rng(0))
    theirs, _ = kmeans_plusplus(X, 600, sample_weight=weights, random_state=0)
    ours = squares(X, seeds)
    assert weights @ ours.min(axis=1) < weights @ squares(X, theirs).min(axis=1)
    assert weights[ours.argmin(axis=0)].all()


def test_seeds_from_boxes_take_every_distinct_row():
    X = np.random.default_rng(0).random((900, 2)).repeat(3, axis=0)
    seeds = greedy_seeds(held(X, np.ones(len(X)), Meter()), 1000, np.random.default_rng(0))
    assert len(np.unique(seeds, axis=0)) == 900


def textbook_ward(centres, mass, n_clusters):
    def cost(pair):
        (a, mass_a), (b, mass_b) = (clusters[each] for each in pair)
        return mass_a * mass_b / (mass_a + mass_b) * np.sum((a - b) ** 2)

    clusters = dict(enumerate(zip(centres, mass, strict=True)))
    while len(clusters) > n_clusters:
        kept, gone = min(combinations(clusters, 2), key=cost)
        points, weights = zip(clusters[kept], clusters.pop(gone), strict=True)
        clusters[kept] = np.average(points, axis=0, weights=weights), sum(weights)
    return np.array([centre for centre, _ in clusters.values()])


@pytest.mark.parametrize(("n_centres", "n_clusters"), [(2, 1), (16, 3), (37, 20)])
def test_merges_are_wards(n_centres, n_clusters):
    rng = np.random.default_rng(n_centres)
    centres, mass = rng.normal(size=(n_centres, 3)), rng.lognormal(size=n_centres)
    found, expected = merged(centres, mass, n_clusters), textbook_ward(centres, mass, n_clusters)
    assert_allclose(found[found[:, 0].argsort()], expected[expected[:, 0].argsort()])
