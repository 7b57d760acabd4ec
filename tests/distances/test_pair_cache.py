"""A fit under a costly metric computes fewer pairs, and finds what it would without a cache."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from medoidal import KMedoids
from medoidal._distances import pair_cache, space
from medoidal._distances.metrics.dtw import DynamicTimeWarping
from medoidal._distances.registry import fit_metric

RNG = np.random.default_rng(0)
SERIES = [RNG.normal(size=length).cumsum() for length in RNG.integers(3, 9, 2100)]
WORDS = ["".join(RNG.choice(list("abc"), length)) for length in RNG.integers(0, 9, 120)]


@pytest.fixture
def all_costly(monkeypatch):
    monkeypatch.setattr(space, "LEAST_CACHED_NANOSECONDS", 0)


@pytest.mark.parametrize("n_slots", [2**11, 2**24])
@pytest.mark.parametrize(
    ("metric", "X"), [("dtw", SERIES[:120]), ("levenshtein", WORDS), ("jaro-winkler", WORDS)]
)
def test_any_requests_of_any_subset_get_the_plain_distances(
    all_costly, monkeypatch, metric, X, n_slots
):
    monkeypatch.setattr(pair_cache, "_MOST_SLOTS", n_slots)
    fitted, items, _ = fit_metric(metric, None, X, None)
    plain, rng = space.Space(fitted, items, items), np.random.default_rng(1)
    cached, expected = plain.caching_pairs(), plain.square()
    for _ in range(30):
        kept = rng.permutation(len(X))[:90]
        rows, columns = (rng.integers(90, size=rng.integers(1, 50)) for _ in range(2))
        found = cached.subset(kept).matrix(rows, columns)
        assert_array_equal(found, expected[np.ix_(kept[rows], kept[columns])])


def test_a_fit_on_threads_computes_fewer_pairs_for_the_same_result(request, monkeypatch):
    plain = KMedoids(10, "dtw", random_state=0, n_jobs=1).fit(SERIES)
    sizes, fill = [], DynamicTimeWarping.fill

    def counted_fill(self, left, right, tiles, out):
        sizes.append(len(out))
        fill(self, left, right, tiles, out)

    monkeypatch.setattr(DynamicTimeWarping, "fill", counted_fill)
    request.getfixturevalue("all_costly")
    cached = KMedoids(10, "dtw", random_state=0, n_jobs=4).fit(SERIES)
    assert_array_equal(cached.medoid_indices_, plain.medoid_indices_)
    assert_array_equal(cached.distances_, plain.distances_)
    assert sum(sizes) < 0.7 * plain.n_distances_
