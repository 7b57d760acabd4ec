import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import pdist, squareform

from medoidal import KMedoids, medoid, pairwise_distances

CONDENSED = pdist(np.random.default_rng(0).integers(40, size=(30, 3)), "cityblock")
SQUARE = squareform(CONDENSED)


def fit(matrix, k=3):
    return KMedoids(k, "precomputed", random_state=0).fit(matrix)


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", ">f4", "i4", "i8"])
@pytest.mark.parametrize("matrix", [SQUARE, CONDENSED], ids=["square", "condensed"])
def test_any_type_of_number(matrix, dtype):
    assert_array_equal(pairwise_distances(matrix.astype(dtype), metric="precomputed"), SQUARE)


def test_every_form_gives_the_same_model():
    expected = fit(SQUARE)
    for matrix in [CONDENSED, CONDENSED.tolist(), np.asfortranarray(SQUARE)]:
        model = fit(matrix)
        assert_array_equal(model.medoid_indices_, expected.medoid_indices_)
        assert_array_equal(model.predict(SQUARE), expected.labels_)
        assert_array_equal(model.transform(SQUARE[:2]), SQUARE[:2, model.medoid_indices_])
        with pytest.raises(ValueError, match="30"):
            model.predict(SQUARE[:, :29])


@pytest.mark.parametrize(("shape", "order"), [((6000, 6000), "F"), ((6000 * 5999 // 2,), "C")])
def test_a_memory_map_is_never_copied(tmp_path, shape, order):
    matrix = np.memmap(tmp_path / "matrix", np.int32, "w+", shape=shape, order=order)
    positions = np.random.default_rng(0).integers(1000, size=(6000, 1), dtype=np.int32)
    is_square = len(shape) == 2
    matrix[:] = np.abs(positions - positions.T) if is_square else pdist(positions, "cityblock")
    matrix.flags.writeable = False
    fit(matrix)  # Compiling takes memory too.
    tracemalloc.start()
    model = fit(matrix)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < matrix.nbytes / 3
    assert len(pickle.dumps(model)) < 100_000


def test_cost_runs_from_the_row_to_its_medoid():
    one_way = [[0, 9, 1], [1, 0, 2], [9, 9, 0]]
    assert medoid(one_way, metric="precomputed") == 2
    assert fit(one_way, k=1).inertia_ == 3


@pytest.mark.parametrize("form", [np.asarray, lambda square: squareform(square, checks=False)])
@pytest.mark.parametrize(
    ("value", "cause"), [(np.nan, "NaN"), (np.inf, "infinity"), (-np.inf, "infinity"), (-1, "-1")]
)
def test_a_bad_cell_is_named(form, value, cause):
    matrix = SQUARE.copy()
    matrix[4, 17] = value
    with pytest.raises(ValueError, match=f"{cause} at row 4, column 17"):
        medoid(form(matrix), metric="precomputed")


def test_a_bad_shape_or_a_similarity_is_refused():
    with pytest.raises(ValueError, match=r"square, but its shape is \(30, 29\)"):
        medoid(SQUARE[:, 1:], metric="precomputed")
    with pytest.raises(ValueError, match="434 values in one dimension"):
        fit(CONDENSED[1:])
    with pytest.raises(ValueError, match=r"row 0, column 0 holds 1\. Convert similarities"):
        fit(np.exp(-SQUARE))
    with pytest.raises(ValueError, match="Y must be None"):
        pairwise_distances(SQUARE, SQUARE, metric="precomputed")


def test_rounding_counts_as_zero():
    embeddings = np.random.default_rng(0).normal(size=(40, 300)).astype(np.float32)
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
    matrix = 1 - embeddings @ embeddings.T
    assert matrix.min() < 0 < matrix.diagonal().max()
    assert fit(matrix, k=40).inertia_ == 0


def half_of(square, side, blank, diagonal):
    half = np.where(side(np.ones(square.shape, bool)), square, blank)
    np.fill_diagonal(half, diagonal)
    return half


@pytest.mark.parametrize("side", [np.tril, np.triu])
@pytest.mark.parametrize(("blank", "diagonal"), [(0, 0), (np.nan, 0), (np.nan, np.nan)])
def test_half_a_matrix_is_mirrored(side, blank, diagonal):
    half, expected = half_of(SQUARE, side, blank, diagonal), fit(SQUARE)
    assert_array_equal(pairwise_distances(half, metric="precomputed"), SQUARE)
    model = fit(half)
    assert model.inertia_ == expected.inertia_
    assert_array_equal(model.predict(half), expected.labels_)
    assert_array_equal(model.predict(SQUARE), expected.labels_)


@pytest.mark.parametrize(("side", "cell"), [(np.tril, (17, 4)), (np.triu, (4, 17))])
@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (np.inf, "infinity"), (-1, "-1")])
def test_a_bad_cell_in_half_a_matrix_is_named(side, cell, value, cause):
    half = half_of(SQUARE, side, np.nan, 0)
    half[cell] = value
    with pytest.raises(ValueError, match=f"{cause} at row {cell[0]}, column {cell[1]}"):
        fit(half)


@pytest.mark.parametrize("far", [np.s_[0, 1], np.s_[:, 1], np.s_[:, 5:]])
def test_outliers_do_not_widen_what_counts_as_rounding(far):
    matrix = SQUARE.copy()
    matrix[far] = 1e9
    np.fill_diagonal(matrix, 0)
    matrix[2, 3] = -500
    for form in (matrix, squareform(matrix, checks=False), np.triu(matrix)):
        with pytest.raises(ValueError, match="-500 at row 2, column 3"):
            fit(form)
    matrix[2, 3], matrix[2, 2] = 1, 500
    with pytest.raises(ValueError, match="zero diagonal"):
        medoid(matrix, metric="precomputed")
