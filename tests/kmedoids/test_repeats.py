import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from medoidal import KMedoids, medoid
from medoidal._distances.copies import first_copies
from medoidal._distances.registry import fit_metric
from medoidal._distances.space import Space


def zipf_levels(n, n_levels=300, power=1.3):
    chances = np.arange(1, n_levels + 1) ** -power
    return np.random.default_rng(0).choice(n_levels, n, p=chances / chances.sum())


FORMS = {
    "gower": lambda levels: pd.DataFrame({"level": levels.astype(str)}),
    "levenshtein": lambda levels: [chr(300 + level) for level in levels],
    "jaccard": lambda levels: [{level} for level in levels.tolist()],
    "precomputed": lambda levels: levels != levels[:, None],
    (lambda a, b: a != b): lambda levels: levels.tolist(),
}


@pytest.mark.parametrize("metric", FORMS)
def test_the_commonest_levels_become_the_medoids(metric):
    levels = zipf_levels(4000 if metric == "precomputed" else 20_000)
    model = KMedoids(200, metric, random_state=0).fit(FORMS[metric](levels))
    assert model.inertia_ == np.sort(np.bincount(levels))[:-200].sum()


@pytest.mark.parametrize("k", [1, 10, 100])
def test_they_do_among_too_many_levels_for_a_matrix(k):
    levels = zipf_levels(20_000, 5000, power=0.7)
    distinct, counts = np.unique(levels, return_counts=True)
    for rows, weights in [(levels, None), (distinct, counts)]:
        model = KMedoids(k, "hamming", random_state=0).fit(rows[:, None], sample_weight=weights)
        assert model.inertia_ == np.sort(counts)[:-k].sum()
    assert levels[medoid(levels[:, None], metric="hamming", random_state=k)] == 0


ROWS = np.array([[1.0, 0, 2], [0, 3, 1], [1, 0, 2], [2, 0, 1], [0, 3, 1]])


@pytest.mark.parametrize(
    ("metric", "X"),
    [
        ("euclidean", ROWS),
        ("euclidean", sparse.csr_array(ROWS)),
        ("dtw", ROWS),
        ("indel", ["ab", "c", "ab", "ba", "c"]),
        ("gower", [[1, 2], [1, None], [1, 2], [None, 2], [1, None]]),
        (lambda a, b: 0, ROWS),
        (lambda a, b: 0, [{"a": 1}, {"a": [2]}, {"a": 1}, {"a": True}, {"a": [2]}]),
    ],
)
def test_only_identical_items_are_copies(metric, X):
    fitted, items, _ = fit_metric(metric, None, X, None)
    assert_array_equal(first_copies(Space(fitted, items, items)), [0, 1, 0, 3, 1])


def test_rows_of_a_matrix_are_no_copies_if_their_columns_differ():
    fitted, items, _ = fit_metric("precomputed", None, [[0, 0, 1], [0, 0, 1], [1, 2, 0]], None)
    assert_array_equal(first_copies(Space(fitted, items, items)), [0, 1, 2])


@pytest.mark.parametrize("method", ["auto", "fasterpam", "pam"])
def test_named_rows_and_spare_medoids_survive_the_merging(method):
    X = (np.arange(3000) % 3)[:, None]
    model = KMedoids(3, method=method, fixed_medoids=[2999], random_state=0).fit(X)
    assert (model.medoid_indices_[0], model.inertia_) == (2999, 0)
    assert model.n_distances_ < 5 * len(X)
    start = KMedoids(2, method=method, init=[100, 50], max_iter=0).fit(X)
    assert start.medoid_indices_.tolist() == [100, 50]
    with pytest.warns(ConvergenceWarning, match="Only 3 of the 5"):
        model = KMedoids(5, method=method, random_state=0).fit(X)
    assert_array_equal(model.labels_[model.medoid_indices_], range(5))
