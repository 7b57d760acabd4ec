import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from medoidal import pairwise_distances
from medoidal.distances.registry import make_metric


@pytest.mark.parametrize("metric", ["jaccard", "hamming"])
@pytest.mark.parametrize("n_bits", [1, 31, 32, 33, 2048])
@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float32])
def test_rows_are_packed_whatever_their_type(metric, n_bits, dtype):
    bits = np.random.default_rng(0).random((20, n_bits)) < 0.2
    table = np.asfortranarray(bits, dtype)
    assert_allclose(pairwise_distances(table, metric=metric), cdist(bits, bits, metric))
    assert make_metric(metric, None, table).fit(table).nbytes == 20 * 4 * -(-n_bits // 32)


def test_jaccard_takes_any_other_number_as_present():
    distances = pairwise_distances([[256, -1, 0], [0.5, 0, 0], [0, 0, 0]], metric="tanimoto")
    assert_array_equal(distances, [[0, 0.5, 1], [0.5, 0, 1], [1, 1, 0]])


def test_hamming_compares_packed_rows_with_codes():
    bits, codes = [[0, 1, 1, 0]], [[0, 1, 2, 1]]
    assert pairwise_distances(bits, codes, metric="hamming").item() == 0.5
    assert pairwise_distances(codes, bits, metric="hamming").item() == 0.5


def test_hamming_refuses_codes_that_floats_would_merge():
    with pytest.raises(ValueError, match="beyond 2"):
        pairwise_distances([[2**60], [2**60 + 1]], metric="hamming")
