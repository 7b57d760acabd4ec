"""The quality of the default search, its samples and its streams."""

import numpy as np
import pytest
import sklearn.cluster
from centre_cases import blobs, squares
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

from medoidal import KMeans
from medoidal._kmeans.parts import held, sampled
from medoidal._runtime.progress import Meter


def grid(side, per_blob):
    centres = 5.0 * np.indices((side, side)).reshape(2, -1).T
    noise = np.random.default_rng(0).normal(size=(side**2 * per_blob, 2))
    X = np.repeat(centres, per_blob, axis=0) + noise
    return X, KMeans(side**2, init=centres).fit(X).inertia_


def test_breathing_finds_every_blob_where_one_start_does_not():
    X, optimum = grid(8, 40)
    plain = [KMeans(64, breathing=False, random_state=seed).fit(X).inertia_ for seed in range(8)]
    default = [KMeans(64, random_state=seed).fit(X).inertia_ for seed in range(8)]
    assert max(default) < optimum * 1.001 < np.median(plain)


def test_breathing_repairs_a_bad_start_only_if_asked():
    X, optimum = grid(5, 40)
    assert KMeans(25, init=X[:25]).fit(X).inertia_ > 1.2 * optimum
    assert KMeans(25, init=X[:25], breathing=True, random_state=0).fit(X).inertia_ < 1.001 * optimum


@pytest.mark.parametrize("effort", ["normal", "thorough"])
def test_one_start_matches_ten_of_scikit_learns(effort):
    X = load_digits().data[:600]
    theirs = sklearn.cluster.KMeans(20, n_init=10, random_state=0).fit(X).inertia_
    assert KMeans(20, effort=effort, random_state=0).fit(X).inertia_ <= theirs


@pytest.mark.parametrize("name", ["s4", "a3", "unbalance", "d31"])
def test_public_sets_reach_their_reference(public_data, name):
    lines = (public_data / "sipu" / "reference_sse.tsv").read_text().splitlines()
    _, _, _, k, reference = next(line.split() for line in lines if line.startswith(name))
    X = np.loadtxt(public_data / "sipu" / f"{name}.data.gz")
    for seed in range(3):
        assert KMeans(int(k), random_state=seed).fit(X).inertia_ < 1.001 * float(reference)


@pytest.mark.parametrize("options", [{}, {"breathing": False}, {"effort": "fast"}])
def test_a_tiny_far_group_among_many_rows_gets_a_centre(options):
    X, _ = blobs(100_000, 2, 3)
    X[500:503] += 2000
    for seed in range(3):
        labels = KMeans(4, random_state=seed, **options).fit(X).labels_
        assert np.count_nonzero(labels == labels[500]) == 3


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_fast_finds_a_far_group_with_a_small_share_of_the_error(container):
    X = np.random.default_rng(0).normal(size=(40_000, 16))
    X[500:503, 0] += np.sqrt(0.03 * X.size / 3)
    for seed in range(3):
        labels = KMeans(8, effort="fast", random_state=seed).fit(container(X)).labels_
        assert np.count_nonzero(labels == labels[500]) == 3


def test_fast_samples_all_of_sorted_rows_and_reports_on_all():
    X, optimum = grid(3, 5000)
    model = KMeans(9, effort="fast", random_state=0).fit(X)
    assert model.inertia_ == pytest.approx(squares(X, model.cluster_centers_).min(axis=1).sum())
    assert optimum < model.inertia_ < 1.02 * optimum
    assert_array_equal(model.labels_, model.predict(X))


def test_a_sample_stands_for_the_weights():
    X = np.linspace(0, 1, 50_000)[:, None]
    weights = X[:, 0] ** 2
    weights[7] = 5000
    part = sampled(held(X, weights, Meter()), 1000, np.random.default_rng(0)).head
    assert part.weights.sum() == pytest.approx(weights.sum(), rel=0.01)
    assert part.weights @ part.values == pytest.approx(weights @ X, rel=0.01)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_sorted_stream_finds_the_groups_that_come_late(container):
    X, optimum = grid(3, 400)
    model = KMeans(9, random_state=0)
    for batch in np.array_split(X, 20):
        model.partial_fit(container(batch))
        assert_array_equal(model.labels_, model.predict(container(batch)))
        assert model.inertia_ == pytest.approx(-model.score(batch))
    assert -model.score(X) < 1.02 * optimum
    assert model.cluster_weights_.sum() == len(X)


def test_a_steady_stream_keeps_its_labels_even_a_row_at_a_time():
    X, truth = blobs(1000, 4, 5, spread=20)
    model = KMeans(5, random_state=0).partial_fit(X[:500])
    first_labels = model.labels_
    for batch in [*X[500:520, None], X[520:]]:
        model.partial_fit(batch)
    assert_array_equal(model.predict(X[:500]), first_labels)
    assert adjusted_rand_score(truth, model.predict(X)) == 1
    assert_allclose(model.cluster_centers_[first_labels[0]], X[truth == truth[0]].mean(axis=0))
    with pytest.raises(ValueError, match="n_clusters has changed"):
        model.set_params(n_clusters=4).partial_fit(X)
