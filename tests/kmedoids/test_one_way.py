import dask.array as da
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from medoidal import KMedoids, medoid

POINTS = np.random.default_rng(0).random((2500, 2))
CORNER = int(POINTS.sum(axis=1).argmax())


def costs(rows, columns):
    """The last column holds what it costs to reach a row, for each unit of distance."""
    return cdist(rows[:, :2], columns[:, :2]) * columns[:, 2]


def with_one_cheap_row(points, row):
    return np.column_stack([points, np.where(np.arange(len(points)) == row, 0.05, 1)])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("form", ["matrix", "function"])
def test_a_row_that_is_cheap_to_reach_is_found(form, seed):
    X = with_one_cheap_row(POINTS, CORNER)
    matrix = costs(X, X)
    if form == "matrix":
        model = KMedoids(3, "precomputed", random_state=seed).fit(matrix)
    else:
        model = KMedoids(3, costs, metric_params={"batched": True}, random_state=seed).fit(X)
    best = KMedoids(3, "precomputed", method="fasterpam", random_state=0).fit(matrix)
    assert model.inertia_ < 1.005 * best.inertia_
    assert medoid(matrix, metric="precomputed", random_state=seed) == CORNER


def test_it_is_found_on_partitions():
    points = np.random.default_rng(0).random((45_000, 2))
    row = int(points.sum(axis=1).argmax())
    X = da.from_array(with_one_cheap_row(points, row), (15_000, 3))
    model = KMedoids(3, costs, metric_params={"batched": True}, random_state=0).fit(X)
    assert row in model.medoid_indices_


@pytest.mark.parametrize("n", [200, 2100])
def test_a_function_that_is_one_way_for_one_row_only(n):
    def cost(a, b):
        return abs(a - b) * (0.01 if b == 7 else 1)

    assert 7 in KMedoids(2, cost, random_state=0).fit(list(range(n))).medoid_indices_


def test_every_row_with_a_price_of_its_own():
    X = np.column_stack([POINTS, np.random.default_rng(1).uniform(0.1, 1, len(POINTS))])
    found, best = (
        KMedoids(10, "precomputed", method=method, random_state=0).fit(costs(X, X)).inertia_
        for method in ("auto", "fasterpam")
    )
    assert found < 1.01 * best
