"""The default search where it starts from guesses and refines by regions."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from medoidal import KMedoids
from medoidal._distances.registry import fit_metric
from medoidal._distances.space import Space
from medoidal._kmedoids.search import regions, stages
from medoidal._kmedoids.search.guesses import guesses_pay

K = 300


@pytest.fixture(autouse=True)
def small_regions(monkeypatch):
    monkeypatch.setattr(regions, "_FEWEST_CLUSTERS", 64)
    monkeypatch.setattr(regions, "_FEWEST_COSTS", 1000)
    monkeypatch.setattr(regions, "_MOST_UNCUT", 0)


@pytest.fixture(scope="module")
def towns():
    """Places in towns of very different sizes."""
    rng = np.random.default_rng(0)
    centres, shares = rng.uniform([-60, -180], [60, 180], (150, 2)), 1 / np.arange(1, 151)
    return centres[rng.choice(150, 15_000, p=shares / shares.sum())] + rng.normal(size=(15_000, 2))


def fitted(X, sample_weight=None, **options):
    return KMedoids(K, "haversine", random_state=0, **options).fit(X, sample_weight=sample_weight)


def test_the_loss_is_that_of_the_whole_search_from_fewer_distances(towns, monkeypatch):
    model = fitted(towns)
    monkeypatch.setattr(stages, "guesses_pay", lambda space, k: False)
    whole = fitted(towns)
    assert model.inertia_ < 1.003 * whole.inertia_
    assert model.n_distances_ < 0.9 * whole.n_distances_


def test_labels_are_those_of_brute_force_on_any_number_of_threads(towns):
    one, three = (fitted(towns.round(1), n_jobs=n_jobs) for n_jobs in (1, 3))
    assert_array_equal(one.medoid_indices_, three.medoid_indices_)
    assert_array_equal(one.labels_, one.transform(towns.round(1)).argmin(axis=1))
    assert_array_equal(one.predict(towns.round(1)), one.labels_)


@pytest.mark.parametrize("n_fixed", [40, K - 1])
def test_fixed_medoids_stay_and_rows_of_no_weight_take_no_part(towns, n_fixed):
    weights = np.arange(len(towns)) % 5.0
    model = fitted(towns, weights, fixed_medoids=range(n_fixed), effort="fast")
    assert_array_equal(model.medoid_indices_[:n_fixed], range(n_fixed))
    assert len(set(model.medoid_indices_)) == K
    assert weights[model.medoid_indices_[n_fixed:]].all()


def test_a_given_start_is_improved(towns):
    start = fitted(towns, init=list(range(K)), max_iter=0)
    assert fitted(towns, init=list(range(K)), effort="fast").inertia_ < 0.7 * start.inertia_


@pytest.mark.parametrize(("n_columns", "expected"), [(2, True), (30, False)])
def test_guesses_are_kept_only_where_they_save_distances(n_columns, expected):
    X = np.random.default_rng(0).normal(size=(32_000, n_columns))
    metric, items, _ = fit_metric("euclidean", None, X, None)
    assert guesses_pay(Space(metric, items, items), 320) == expected
