from collections import Counter

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from medoidal import pairwise_distances
from medoidal._distances.registry import make_metric


@pytest.mark.parametrize("metric", ["jaccard", "hamming"])
@pytest.mark.parametrize("n_bits", [1, 31, 32, 33, 2048])
@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float32])
def test_rows_are_packed_whatever_their_type(metric, n_bits, dtype):
    bits = np.random.default_rng(0).random((20, n_bits)) < 0.2
    table = np.asfortranarray(bits, dtype)
    assert_allclose(pairwise_distances(table, metric=metric), cdist(bits, bits, metric))
    assert make_metric(metric, None, table).fit(table).nbytes == 20 * 4 * -(-n_bits // 32)


def test_jaccard_takes_any_other_number_as_present():
    distances = pairwise_distances([[256, -1, 0], [0.5, 0, 0], [0, 0, 0]], metric="jaccard")
    assert_array_equal(distances, [[0, 0.5, 1], [0.5, 0, 1], [1, 1, 0]])


def counters(rows):
    return [Counter(dict(enumerate(row))) for row in rows.tolist()]


COUNT_HOLDERS = [np.asarray, np.ndarray.tolist, pd.DataFrame, csr_array, counters]


@pytest.mark.parametrize("holder", COUNT_HOLDERS)
def test_tanimoto_takes_counts_beside_bits(holder):
    counts, bits = holder(np.array([[3, 1, 0, 2], [0, 0, 0, 0]])), holder(np.array([[1, 1, 1, 0]]))
    expected = np.array([[1 - 2 / 7], [1]])
    assert_allclose(pairwise_distances(counts, bits, metric="tanimoto"), expected)
    assert_allclose(pairwise_distances(bits, counts, metric="tanimoto"), expected.T)
    assert_array_equal(pairwise_distances(counts, metric="tanimoto"), [[0, 1], [1, 0]])


@pytest.mark.parametrize("holder", COUNT_HOLDERS)
def test_tanimoto_refuses_a_negative_count(holder):
    with pytest.raises(ValueError, match=r"tanimoto takes .*counts.* -1"):
        pairwise_distances(holder(np.array([[1, 0], [0, -1]])), metric="tanimoto")


@pytest.mark.parametrize("dtype", [bool, np.int8, np.int64, np.float32])
def test_tanimoto_on_bits_is_jaccard_and_as_small(dtype):
    bits = (np.random.default_rng(0).random((20, 64)) < 0.2).astype(dtype)
    expected = pairwise_distances(bits, metric="jaccard")
    for X in [bits, csr_array(bits), [set(np.flatnonzero(row)) for row in bits]]:
        assert_array_equal(pairwise_distances(X, metric="tanimoto"), expected)
    assert make_metric("tanimoto", None, bits).fit(bits).nbytes == 20 * 8


def test_hamming_compares_packed_rows_with_codes():
    bits, codes = [[0, 1, 1, 0]], [[0, 1, 2, 1]]
    assert pairwise_distances(bits, codes, metric="hamming").item() == 0.5
    assert pairwise_distances(codes, bits, metric="hamming").item() == 0.5


def test_hamming_refuses_codes_that_floats_would_merge():
    with pytest.raises(ValueError, match="beyond 2"):
        pairwise_distances([[2**60], [2**60 + 1]], metric="hamming")


@pytest.mark.parametrize("metric", ["tanimoto", "hamming"])
def test_bits_beside_counts_are_unpacked_once(metric, monkeypatch):
    rng = np.random.default_rng(0)
    bits, counts = rng.integers(2, size=(3000, 40)), rng.integers(3, size=(200, 40))
    expected = pairwise_distances(counts, bits, metric=metric).T
    calls, unpack = [], np.unpackbits
    monkeypatch.setattr(np, "unpackbits", lambda *a, **k: calls.append(1) or unpack(*a, **k))
    np.testing.assert_allclose(pairwise_distances(bits, counts, metric=metric), expected)
    assert len(calls) == 1
