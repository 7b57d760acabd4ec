import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from medoidal import KMedoids, pairwise_distances

ROWS = sparse.random_array((40, 300), density=0.1, format="csr", random_state=0)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "cosine"])
def test_a_trillion_columns(metric):
    wide = sparse.csr_array((ROWS.data, ROWS.indices * np.int64(2**31), ROWS.indptr), (40, 10**12))
    expected = cdist(ROWS.toarray(), ROWS.toarray(), metric)
    assert_allclose(pairwise_distances(wide, metric=metric), expected, atol=1e-14)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
def test_close_rows_far_from_the_origin(metric):
    rows = ROWS.toarray()
    rows[:, 7] += 1e9
    assert_allclose(
        pairwise_distances(sparse.csr_array(rows), metric=metric), cdist(rows, rows, metric)
    )


@pytest.mark.parametrize("layout", [sparse.coo_matrix, sparse.csc_array, sparse.lil_array])
def test_any_layout_and_dense_rows_predict_alike(layout):
    model = KMedoids(3, "cosine", random_state=0).fit(layout(ROWS))
    assert sparse.issparse(model.cluster_centers_)
    assert_array_equal(model.predict(ROWS.toarray()), model.labels_)
    dense = KMedoids(3, "cosine", random_state=0).fit(ROWS.toarray())
    assert_array_equal(dense.predict(layout(ROWS)), model.labels_)


def test_unsorted_repeated_and_zero_entries_are_read_and_left_alone():
    untidy = sparse.csr_array(([1.0, 2, 3, 0, 2], [2, 0, 2, 1, 0], [0, 4, 5]), shape=(2, 3))
    assert pairwise_distances(untidy)[0, 1] == 4
    assert pairwise_distances(untidy, metric="jaccard")[0, 1] == 0.5
    pairwise_distances(untidy, metric="cosine")
    assert (untidy.data.tolist(), untidy.indices.tolist()) == ([1, 2, 3, 0, 2], [2, 0, 2, 1, 0])


def test_a_sparse_frame_counts_as_sparse_rows():
    frame = pd.DataFrame(ROWS.toarray()).astype(pd.SparseDtype(float, 0))
    model = KMedoids(3, random_state=0).fit(frame)
    assert model.metric_ == "euclidean"
    assert_array_equal(model.predict(ROWS), model.labels_)


def test_rows_with_no_entries():
    assert_array_equal(pairwise_distances(sparse.csr_array((3, 5))), np.zeros((3, 3)))


def test_bad_input_names_its_cause():
    with pytest.raises(ValueError, match="NaN or infinity at row 1, column 2"):
        pairwise_distances(sparse.csr_array([[1, 0, 0], [0, 1, np.nan]]))
    with pytest.raises(ValueError, match=r"has 10 features.*expecting 300"):
        pairwise_distances(ROWS, ROWS[:, :10])
    with pytest.raises(TypeError, match=r"'chebyshev' needs dense data.*cosine"):
        pairwise_distances(ROWS, metric="chebyshev")
