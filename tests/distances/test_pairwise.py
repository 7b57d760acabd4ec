import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from medoidal import pairwise_distances


@pytest.mark.parametrize("metric", ["euclidean", "jensenshannon"])
def test_many_tasks_on_any_number_of_threads(metric):
    rows = np.random.default_rng(0).random((700, 20))
    alone = pairwise_distances(rows, metric=metric, n_jobs=1)
    assert_allclose(alone, cdist(rows, rows, metric), atol=1e-12)
    assert_array_equal(pairwise_distances(rows, metric=metric, n_jobs=2), alone)
    assert_array_equal(pairwise_distances(rows, rows, metric=metric, n_jobs=2), alone)


def test_y_must_match_x():
    with pytest.raises(ValueError, match="2 features, not 3"):
        pairwise_distances(np.ones((4, 2)), np.ones((4, 3)))


def test_a_matrix_beyond_memory_is_refused_at_once():
    with pytest.raises(MemoryError, match=r"3,000,000 x 3,000,000.*KMedoids needs no matrix"):
        pairwise_distances(np.zeros((3_000_000, 1), np.float32))
