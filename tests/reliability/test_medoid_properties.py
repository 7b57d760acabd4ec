"""What k-medoids promises under every metric, and what a change of units may not alter."""

import dask.array as da
import numpy as np
import pytest
from metric_cases import CASES, N_ITEMS
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils import _safe_indexing

from medoidal import KMedoids, pairwise_distances
from medoidal._distances import space
from medoidal._kmedoids.search import stages

METHODS = ["auto", "fasterpam", "pam", "alternate", "fames", "clara", "clarans"]
every_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    """Few rows take the sampled search, and are cut into several tasks."""
    monkeypatch.setattr(stages, "_is_small", lambda problem: False)
    monkeypatch.setattr(space, "_TASK_NANOSECONDS", 1.0)
    monkeypatch.setattr(space, "_MIN_TASK_PAIRS", 64)


def make(case, **options):
    few = {"n_samples": 2, "sample_size": 15, "max_neighbors": 5, "max_iter": 3}
    return KMedoids(3, case.metric, metric_params=case.params, random_state=0, **few | options)


@every_case
def test_every_method_reports_truly_on_any_threads(case):
    matrix = pairwise_distances(case.data, metric=case.metric, metric_params=case.params)
    for method in METHODS:
        one, two = (make(case, method=method, n_jobs=n).fit(case.data) for n in (1, 2))
        assert_array_equal(one.labels_, two.labels_, method)
        assert one.inertia_ == two.inertia_, method

        to_medoids = matrix[:, one.medoid_indices_]
        nearest = to_medoids.min(axis=1)
        assert_array_equal(to_medoids[np.arange(N_ITEMS), one.labels_], nearest, method)
        assert one.inertia_ == pytest.approx(nearest.sum()), method


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("method", METHODS)
def test_medoids_are_distinct_where_a_row_is_not_at_zero_from_itself(method):
    model = KMedoids(11, "russellrao", method=method, max_neighbors=5, random_state=0)
    assert len(set(model.fit(np.tile(np.eye(2), (6, 1))).medoid_indices_)) == 11


@every_case
def test_weights_act_as_repeats(case):
    counts = np.arange(N_ITEMS) % 4
    rows, start = np.repeat(np.arange(N_ITEMS), counts), np.array([1, 2, 7])
    weighted = make(case, method="pam", init=start, max_iter=1)
    repeated = make(case, method="pam", init=np.searchsorted(rows, start), max_iter=1)
    weighted.fit(case.data, sample_weight=counts)
    repeated.fit(_safe_indexing(case.data, rows))
    assert weighted.inertia_ == pytest.approx(repeated.inertia_)


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_a_learnt_spread_follows_the_weights_in_partitions_and_at_any_scale(metric):
    X = np.random.default_rng(0).normal(size=(60, 3)) * np.arange(60)[:, None]
    counts = np.arange(60) // 15

    def distances(rows, weights=None):
        model = KMedoids(1, metric, fixed_medoids=[rows.shape[0] - 1])
        return model.fit(rows, sample_weight=weights).transform(X)

    assert_allclose(distances(da.from_array(X, 11), counts), distances(np.repeat(X, counts, 0)))
    assert_allclose(distances(X, np.full(60, 1 / 60)), distances(X))


# Whether the metric ignores a shift, and the power of a scale by which its distances grow.
UNITS = {
    "euclidean": (True, 1),
    "sqeuclidean": (True, 2),
    "manhattan": (True, 1),
    "chebyshev": (True, 1),
    "minkowski": (True, 1),
    "dtw": (True, 1),
    "correlation": (True, 0),
    "seuclidean": (True, 0),
    "mahalanobis": (True, 0),
    "gower": (True, 0),
    "hamming": (True, 0),
    "cosine": (False, 0),
    "canberra": (False, 0),
    "braycurtis": (False, 0),
    "jensenshannon": (False, 0),
}


@pytest.mark.parametrize(
    ("metric", "method"),
    [(metric, "auto") for metric in UNITS] + [("euclidean", method) for method in METHODS[1:]],
)
@pytest.mark.parametrize("scale", [1e-30, 3e30])
def test_units_change_nothing(metric, method, scale):
    X = np.random.default_rng(0).random((90, 5))
    ignores_shifts, power = UNITS[metric]
    plain, moved = (
        KMedoids(4, metric, method=method, max_neighbors=10, random_state=0).fit(rows)
        for rows in (X, (X + 1000 * ignores_shifts) * scale)
    )
    assert_array_equal(moved.medoid_indices_, plain.medoid_indices_)
    assert_array_equal(moved.labels_, plain.labels_)
    assert_allclose(moved.inertia_, plain.inertia_ * scale**power, rtol=1e-6)
