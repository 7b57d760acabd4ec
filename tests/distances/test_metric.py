"""What every metric must do. The cases are in metric_cases.py."""

import pickle
from dataclasses import fields, is_dataclass

import numpy as np
import pytest
from metric_cases import CASES, N_ITEMS
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils import _safe_indexing

from medoidal import KMedoids, load, medoid, pairwise_distances, save
from medoidal._distances.base import LearningMetric
from medoidal._distances.blocks import Groups
from medoidal._distances.copies import first_copies
from medoidal._distances.inputs import data_kind
from medoidal._distances.registry import METRICS, make_metric
from medoidal._distances.space import Space


@pytest.fixture(scope="module", params=CASES)
def case(request):
    return CASES[request.param]


@pytest.fixture(scope="module")
def expected(case):
    return case.expected()


def fitted_space(case):
    metric = make_metric(case.metric, case.params, case.data)
    items = metric.fit(case.data)
    return Space(metric, items, items)


def whole_matrix(space):
    return space.matrix(np.arange(N_ITEMS), np.arange(N_ITEMS))


def assert_close(actual, expected, case):
    assert_allclose(actual, expected, rtol=case.tolerance, atol=case.tolerance)


def test_every_metric_has_a_case():
    offered = {kind for classes in METRICS.values() for kind in classes}
    covered = {type(make_metric(case.metric, case.params, case.data)) for case in CASES.values()}
    assert offered - covered == {*METRICS["precomputed"]}  # It has a file of its own.


def test_values_match_the_reference(case, expected):
    options = {"metric": case.metric, "metric_params": case.params}
    assert_close(pairwise_distances(case.data, **options), expected, case)
    if case.metric in ("seuclidean", "mahalanobis"):
        return  # A second set changes what they learn, which test_pairwise.py checks.
    some = np.array([30, 2, 11])
    others = _safe_indexing(case.data, some)
    assert_close(pairwise_distances(case.data, others, **options), expected[:, some], case)


def test_declared_properties_hold(case):
    space = fitted_space(case)
    matrix = whole_matrix(space)
    assert matrix.min() >= 0
    assert case.metric == "russellrao" or not matrix.diagonal().any()
    is_known = not callable(case.metric)  # Only its author can vouch for a function.
    assert space.metric.symmetric == (is_known and np.array_equal(matrix, matrix.T))
    assert 0 < space.metric.nanoseconds(space.items) < np.inf


def test_declared_names_lead_to_the_metric(case):
    metric = make_metric(case.metric, case.params, case.data)
    if not callable(case.metric):
        assert data_kind(case.data) in metric.takes
        params = case.params if metric.name == case.metric else None  # Minkowski's may give way.
        for name in (metric.name, *metric.aliases):
            assert type(make_metric(name, params, case.data)) is type(metric)


def test_the_declared_power_obeys_the_triangle_inequality(case):
    space = fitted_space(case)
    if (power := space.metric.triangle_power) is not None:
        whole = np.flatnonzero(space.count_gaps() == 0)
        sides = space.matrix(whole, whole).astype(np.float64) ** power
        detours = (sides[:, :, None] + sides).min(axis=1)
        assert space.metric.symmetric
        assert not sides.diagonal().any()
        assert (sides <= detours * (1 + case.tolerance)).all()


def test_no_distance_exceeds_the_declared_greatest(case):
    space = fitted_space(case)
    assert space.square().max() <= space.metric.greatest_distance * (1 + case.tolerance)


def test_copies_are_found_and_have_the_same_distances(case):
    twice = fitted_space(case).subset(np.tile(np.arange(N_ITEMS), 2))
    firsts, everything = first_copies(twice), np.arange(len(twice))
    assert_array_equal(firsts[:N_ITEMS], firsts[N_ITEMS:])
    assert_array_equal(twice.matrix(firsts, firsts), twice.matrix(everything, everything))


def test_a_pair_does_not_depend_on_its_tile(case):
    matrix = whole_matrix(fitted_space(case))
    rng = np.random.default_rng(0)
    order = rng.permutation(N_ITEMS)
    shapes = [(1, 1), (70, 1), (1, 70), (3, 40), (40, 3), (0, 4), (17, 16), (16, 33)]
    rows, columns = (
        [rng.integers(N_ITEMS, size=size) for size in sizes] for sizes in zip(*shapes, strict=True)
    )
    groups = [Groups(np.concatenate(g), np.cumsum([0, *map(len, g)])) for g in (rows, columns)]
    blocks = [
        matrix[np.ix_(order[r], order[c])].ravel() for r, c in zip(rows, columns, strict=True)
    ]
    assert_array_equal(fitted_space(case).subset(order).blocks(*groups), np.concatenate(blocks))


def weights_for(case):
    """The reference learns from all rows alike, and a fit by their weights."""
    if case.metric in ("seuclidean", "mahalanobis"):
        return np.ones(N_ITEMS)
    learns = isinstance(make_metric(case.metric, case.params, case.data), LearningMetric)
    return np.arange(N_ITEMS) % 4 + learns


def test_weighted_clustering(case, expected, tmp_path):
    weights = weights_for(case)
    model = KMedoids(3, case.metric, metric_params=case.params, random_state=0)
    model.fit(case.data, sample_weight=weights)
    to_medoids = expected[:, model.medoid_indices_]
    assert_close(model.inertia_, weights @ to_medoids.min(axis=1), case)

    model = pickle.loads(pickle.dumps(model))
    assert_array_equal(model.predict(case.data), model.labels_)
    assert_close(model.transform(case.data), to_medoids, case)
    assert_close(model.transform(_safe_indexing(case.data, [7])), to_medoids[[7]], case)

    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model", metric=case.metric if callable(case.metric) else None)
    assert_array_equal(loaded.transform(case.data), model.transform(case.data))
    assert loaded._metric.triangle_power == model._metric.triangle_power

    centres = model.cluster_centers_
    assert type(centres) is type(case.data)
    assert_close(model.transform(centres), to_medoids[model.medoid_indices_], case)


def test_single_medoid(case, expected):
    weights = weights_for(case)
    found = medoid(case.data, metric=case.metric, metric_params=case.params, sample_weight=weights)
    losses = weights @ expected
    gaps = fitted_space(case).count_gaps()
    usual = np.quantile(gaps, 0.5, weights=weights, method="inverted_cdf")
    assert_close(losses[found], losses[(weights > 0) & (gaps <= usual)].min(), case)


def leaves(value):
    if is_dataclass(value):
        value = [getattr(value, field.name) for field in fields(value)]
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [leaf for part in value for leaf in leaves(part)]
    return [value]


def test_a_fitted_metric_is_plain_and_holds_only_the_medoids(case):
    space = fitted_space(case)
    kept = space.metric.keep(space.items, np.array([8, 9]))
    assert len(kept) == 2
    everything = space.metric.keep(space.items, np.arange(N_ITEMS))
    assert len(pickle.dumps(kept)) < len(pickle.dumps(everything))
    for leaf in leaves([vars(space.metric), kept]):
        if isinstance(case.metric, str):
            assert isinstance(leaf, str | int | float | np.ndarray | None)
            assert getattr(leaf, "dtype", None) != np.dtype(object)
        assert N_ITEMS not in np.shape(leaf)
