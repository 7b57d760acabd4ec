"""Labelled columns and rows are matched by label, in every estimator and function."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import medoidal
from medoidal import KMeans, KMedoids, pairwise_distances, silhouette_score

RNG = np.random.default_rng(0)
F = pd.DataFrame(RNG.normal(size=(60, 3)) * [1, 10, 100], columns=["a", "b", "c"])
WEIGHTS = pd.Series(RNG.exponential(size=60) ** 3)
NAMES = ["KMedoids", "KMeans", "FuzzyCMeans", "KHarmonicMeans", "GaussianMixture"]
everyone = pytest.mark.parametrize("kind", [getattr(medoidal, name) for name in NAMES])
every_library = pytest.mark.parametrize("held", [pd.DataFrame, pl.from_pandas, pa.table])


@everyone
@every_library
def test_new_rows_may_have_their_columns_in_another_order_and_more_of_them(kind, held):
    model = kind(3, random_state=0).fit(held(F))
    other = held(F.assign(name="text")[["name", "c", "a", "b"]])
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    assert_array_equal(model.predict(other), model.labels_)
    assert model.score(other) == model.score(held(F))
    with pytest.raises(ValueError, match=r"lacks feature names .*: 'b'"):
        model.predict(held(F[["a", "c"]].assign(B=1.0)))


@everyone
def test_a_lazy_frame_is_matched_too(kind):
    model = kind(3, random_state=0).fit(F)
    lazy = dd.from_pandas(F.assign(d=0.0)[["d", "c", "a", "b"]], npartitions=2)
    assert_array_equal(model.predict(lazy).compute(), model.labels_)


@pytest.mark.parametrize("kind", [KMedoids, KMeans])
@pytest.mark.parametrize("labels", [[0, 1, 2], [2024, "x", 2022], [("a", 1), ("a", 2), ("b", 1)]])
def test_labels_need_not_be_strings(kind, labels, tmp_path):
    frame = F.set_axis(pd.Index(labels), axis=1)
    medoidal.save(kind(3, random_state=0).fit(frame), tmp_path / "model")
    model = medoidal.load(tmp_path / "model")
    assert_array_equal(model.predict(frame.iloc[:, ::-1]), model.labels_)
    assert_array_equal(model.predict(F.set_axis([7, 8, 9], axis=1)), model.labels_)


def test_columns_without_names_go_by_position_with_a_warning():
    model = KMeans(3, random_state=0).fit(F)
    with pytest.warns(UserWarning, match="matched by position"):
        assert_array_equal(model.predict(F.to_numpy()), model.labels_)
    with pytest.raises(ValueError, match="labels that repeat"):
        model.predict(F[["c", "a", "b", "a"]])


@every_library
@pytest.mark.parametrize("metric", ["euclidean", "gower", lambda a, b: abs(a - b).sum()])
def test_two_tables_are_matched(held, metric):
    found = pairwise_distances(held(F[:9]), held(F[:9][["c", "a", "b"]]), metric=metric)
    assert_allclose(found, pairwise_distances(F[:9], metric=metric))
    with pytest.raises(ValueError, match="Y lacks columns of X: 'c'"):
        pairwise_distances(held(F), held(F.rename(columns={"c": "C"})), metric=metric)


def test_tables_that_share_no_label_go_by_position():
    assert_allclose(pairwise_distances(F, F.add_prefix("other ")), cdist(F, F))


@everyone
def test_starting_centres_are_matched(kind):
    name = "means_init" if kind is medoidal.GaussianMixture else "init"
    fits = [kind(3, max_iter=50, **{name: start}).fit(F) for start in (F[:3], F.iloc[:3, ::-1])]
    assert_array_equal(fits[0].labels_, fits[1].labels_)


def test_a_matrix_is_matched_to_its_own_rows():
    names = [f"town {number}" for number in range(len(F))]
    matrix = pd.DataFrame(cdist(F, F), names, names)
    model = KMedoids(3, "precomputed", random_state=0).fit(matrix[sorted(names)])
    assert_array_equal(model.labels_, KMedoids(3, random_state=0).fit(F).labels_)
    assert_array_equal(model.predict(matrix[names[::-1]]), model.labels_)


@everyone
def test_weights_follow_their_index(kind):
    shuffled = WEIGHTS.sample(frac=1, random_state=0)
    model = kind(3, random_state=0).fit(F, sample_weight=shuffled)
    expected = kind(3, random_state=0).fit(F, sample_weight=WEIGHTS.to_numpy())
    assert model.score(F, sample_weight=shuffled) == expected.score(F, None, WEIGHTS.to_numpy())


def test_the_functions_match_weights_and_labels():
    labels = (F["c"] > 0).astype(int)
    found = silhouette_score(F, labels[::-1], sample_weight=WEIGHTS[::-1])
    assert found == silhouette_score(F, labels.to_numpy(), sample_weight=WEIGHTS.to_numpy())
    heavy = pd.Series(np.r_[1e9, np.ones(59)])
    assert medoidal.medoid(F, sample_weight=heavy[::-1]) == 0


@pytest.mark.parametrize(
    ("rows", "weighted", "medoid"),
    [
        ([5, 3, 9], [3, 5, 7, 9], 1),  # X is a selection of the weighted rows.
        ([5, 3, 9], [0, 1, 2], 0),  # The weights have no labels of their own,
        ([0, 1, 2], [5, 3, 9], 0),  # or the rows have none,
        ([1, 0, 1], [0, 1, 2], 0),  # or the rows were joined from pieces.
        (["a", "b", "c"], ["c", "b", "a"], 2),
    ],
)
def test_which_row_a_weight_belongs_to(rows, weighted, medoid):
    weights = pd.Series([100] + [1] * (len(weighted) - 1), weighted)
    assert medoidal.medoid(pd.DataFrame({"x": [0, 1, 2]}, rows), sample_weight=weights) == medoid


def test_weights_of_other_rows_are_refused():
    with pytest.raises(ValueError, match="index of sample_weight does not match"):
        KMeans(2).fit(F[10:20], sample_weight=WEIGHTS[15:25])


def test_a_column_of_strings_on_dask_has_no_feature_names_to_warn_of():
    names = pd.DataFrame({"name": ["ab", "abc", "xyz", "xyy"] * 5})
    model = KMedoids(2, random_state=0).fit(dd.from_pandas(names, 2))
    assert_array_equal(model.predict(names), model.labels_.compute())
    assert_array_equal(model.predict(dd.from_pandas(names, 2)).compute(), model.predict(names))
