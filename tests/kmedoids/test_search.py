"""The default search, on more rows than the full matrix is used for."""

import tracemalloc

import numpy as np
import pytest

from medoidal import KMedoids
from medoidal._kmedoids.sampling import Population


def blobs(n, seed=0, n_blobs=40):
    rng = np.random.default_rng(seed)
    centres = rng.uniform(-10, 10, (n_blobs, 8))
    return (centres[rng.integers(n_blobs, size=n)] + rng.normal(size=(n, 8))).astype(np.float32)


def mean_loss(X, k, **options):
    return np.mean([KMedoids(k, random_state=seed, **options).fit(X).inertia_ for seed in range(3)])


@pytest.mark.parametrize("k", [1, 10, 50])
@pytest.mark.parametrize("squared", [False, True])
def test_the_loss_is_close_to_fasterpams(k, squared):
    X = np.random.default_rng(0).standard_t(3, size=(3000, 5)).astype(np.float32)
    limit = 1.02 if squared else 1.008
    assert mean_loss(X, k, squared=squared) <= limit * mean_loss(
        X, k, squared=squared, method="fasterpam"
    )


def test_more_effort_buys_a_lower_loss_with_more_distances():
    X = blobs(2500)
    models = [
        KMedoids(20, effort=effort, random_state=0).fit(X)
        for effort in ("fast", "normal", "thorough")
    ]
    assert models[0].inertia_ > models[1].inertia_ >= models[2].inertia_
    assert models[0].n_distances_ < models[1].n_distances_ < models[2].n_distances_


@pytest.mark.parametrize(("k", "limit"), [(10, 250), (100, 700)])
@pytest.mark.parametrize("n", [10_000, 20_000])
def test_distances_per_row_are_bounded(n, k, limit):
    assert KMedoids(k, random_state=0).fit(blobs(n)).n_distances_ <= limit * n


def test_memory_is_linear_in_the_rows():
    X = blobs(300_000)
    KMedoids(10).fit(X[:5000])
    tracemalloc.start()
    KMedoids(10, random_state=0).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * len(X)


@pytest.mark.parametrize("seed", range(3))
def test_small_far_groups_get_medoids(seed):
    X = np.random.default_rng(seed).normal(size=(60_000, 4)).astype(np.float32)
    X[:15] += np.repeat(3000 * np.eye(3, 4), 5, axis=0)
    labels = KMedoids(6, random_state=seed).fit(X).labels_
    assert np.bincount(labels)[labels[:15]].tolist() == [5] * 15


def test_a_large_k_skips_the_dense_start_and_finds_every_blob():
    X = blobs(6000, n_blobs=300)
    fitted = KMedoids(300, random_state=0).fit(X)
    assert (
        fitted.inertia_ < 1.01 * KMedoids(300, method="fasterpam", random_state=0).fit(X).inertia_
    )


def test_k_may_equal_n():
    X = blobs(5100)
    assert KMedoids(len(X), effort="fast", random_state=0).fit(X).inertia_ == 0


def test_a_few_rows_may_hold_nearly_all_the_weight():
    X, weights = blobs(4000), np.full(4000, 1e-12)
    weights[[5, 50, 500]] = 1
    model = KMedoids(40, random_state=0).fit(X, sample_weight=weights)
    assert {5, 50, 500} < set(model.medoid_indices_)


def test_mostly_duplicate_rows_still_give_distinct_medoids():
    X = np.zeros((5000, 2), np.float32)
    X[::500, 0] = np.arange(10)
    assert KMedoids(10, random_state=0).fit(X).inertia_ == 0


def test_pendigits_is_clustered_as_well_as_by_fasterpam(public_data):
    X = np.loadtxt(public_data / "pendigits.csv", np.float32, delimiter=",", usecols=range(16))
    assert mean_loss(X, 10) <= 1.003 * 716_647
    assert mean_loss(X, 100) <= 1.003 * 405_795


def test_the_result_is_never_worse_than_a_given_start():
    X = np.random.default_rng(0).random((3000, 6), np.float32)
    best = KMedoids(20, method="fasterpam", random_state=0).fit(X)
    again = KMedoids(20, init=best.medoid_indices_, effort="fast", random_state=0).fit(X)
    assert again.inertia_ <= best.inertia_


@pytest.mark.parametrize("size", [50, 999, 1000, 2000])
def test_a_sample_has_its_size_and_the_whole_weight_however_uneven_that_is(size):
    rng = np.random.default_rng(0)
    weights = rng.lognormal(sigma=5, size=1000)
    sample = Population(None, weights, np.arange(1000)).sample(weights, size, rng)
    assert len(set(sample.rows)) == pytest.approx(min(size, 1000), abs=1)
    assert sample.weights.sum() == pytest.approx(weights.sum(), rel=0.02)
