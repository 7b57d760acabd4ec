import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from medoidal import pairwise_distances
from medoidal._distances.registry import resolve_metric


@pytest.mark.parametrize(
    ("X", "name"),
    [
        ([[1, 2]], "euclidean"),
        (np.ones((2, 2), object), "euclidean"),
        (sparse.eye_array(2), "euclidean"),
        (pd.DataFrame({"a": [1], "b": [0.5]}), "euclidean"),
        (pd.DataFrame({"a": [1], "b": ["x"]}), "gower"),
        (pl.DataFrame({"a": [1], "b": [True]}), "gower"),
        (["a", "b"], "levenshtein"),
        ([None, "b"], "levenshtein"),
        (np.array([["a"], ["b"]]), "levenshtein"),
        (pl.Series([None, "b"]), "levenshtein"),
        ([[], ["to", "be"]], "levenshtein"),
        ([{1}, {2}], "jaccard"),
        (pd.DataFrame({"Longitude": [151.2, 2.4], "Lat": [-33.9, 48.9]}), "haversine"),
        (pl.DataFrame({"lat": [5e6, 4e6], "lon": [3e5, 2e5]}), "euclidean"),
        (pl.DataFrame({"lat": [1, 2], "lon": [3, 4], "height": [5, 6]}), "euclidean"),
        (pd.DataFrame({"name": ["Jon", "John"]}), "levenshtein"),
        (pd.DataFrame({"plan": ["a", "b"]}, dtype="category"), "gower"),
        (np.zeros((6, 6)), "euclidean"),
        (np.triu(np.ones((6, 6)), 1), "euclidean"),
    ],
)
def test_auto_follows_the_data(X, name):
    assert resolve_metric("auto", X) == name


@pytest.mark.parametrize(
    ("X", "metric", "advice"),
    [
        (pd.DataFrame({"a": [1, np.nan]}), "auto", "NaN at row 1, column 0.*gower"),
        (pd.DataFrame({"a": [1, None]}, dtype="Int64"), "auto", "NaN at row 1.*gower"),
        (pl.DataFrame({"a": [1, None]}), "auto", "NaN at row 1.*gower"),
        (pd.DataFrame({"a": [1], "b": ["x"]}), "euclidean", r"\['b'\] are not numeric.*gower"),
        ([[1, "red"], [2, "blue"]], "auto", "gower.*levenshtein"),
        (["a", "b"], "cosine", "holds strings.*levenshtein"),
        ([[1, 2], [3]], "auto", "dtw"),
        ([[1, 2], [3]], "jaccard", "pass Python sets"),
        (np.ones((2, 3, 2)), "auto", "dtw"),
        (np.array([[1, 2], [3]], object), "auto", "dtw"),
        (pd.Series([[1, 2], [3]]), "auto", "dtw"),
        ([1, 2, 3], "auto", "flat list of numbers.*reshape"),
        (pd.Series([1.0, 2.0]), "manhattan", "flat list of numbers"),
        ([[1, np.nan], [np.nan, 2]], "nan_euclidean", "no column in common.*gower"),
        ([[1, 2], [np.nan, np.nan]], "nan_euclidean", "Every cell of row 1"),
        ([[1, np.inf], [np.nan, 2]], "nan_euclidean", "infinity at row 0, column 1"),
    ],
)
def test_data_that_does_not_fit_gets_advice(X, metric, advice):
    with pytest.raises(ValueError, match=f"(?s){advice}"):
        pairwise_distances(X, metric=metric)


@pytest.mark.parametrize(
    ("metric", "params", "message"),
    [
        ("euclid", None, "Unknown metric 'euclid'. Choose from: auto, .*euclidean, gower"),
        (3, None, "Unknown metric 3"),
        ("dtw", {"window": 3}, "Unknown parameter 'window' for metric 'dtw'. Choose from: band"),
        ("cosine", {"p": 3}, "It takes none"),
        ("minkowski", 3, "must be a dict"),
    ],
)
def test_unknown_choices_list_the_valid_ones(metric, params, message):
    with pytest.raises(ValueError, match=message):
        pairwise_distances([[1.0]], metric=metric, metric_params=params)


def test_a_frame_of_one_column_counts_as_its_cells():
    assert pairwise_distances(pl.DataFrame({"dna": ["AC", "GG"]}), metric="hamming")[0, 1] == 2
    assert pairwise_distances(pd.DataFrame({"tags": [{1}, {1, 2}]}), metric="jaccard")[0, 1] == 0.5


@pytest.mark.parametrize("X", [{"a", "b"}, {"a": 1}, iter("ab"), pl.LazyFrame({"a": [1]})])
def test_data_without_positions_is_refused(X):
    with pytest.raises(TypeError, match="Convert it first"):
        pairwise_distances(X)


@pytest.mark.parametrize("metric", ["auto", "gower"])
def test_records_get_advice(metric):
    with pytest.raises(TypeError, match=r"list of dicts.*DataFrame"):
        pairwise_distances([{"a": 1}, {"a": 2}], metric=metric)


@pytest.mark.parametrize("convert", [np.asarray, pd.DataFrame, pl.DataFrame])
def test_auto_asks_about_a_matrix_of_distances(convert):
    matrix = convert(np.abs(np.subtract.outer(np.arange(6), np.arange(6))))
    with pytest.raises(ValueError, match=r'"precomputed".*"euclidean"'):
        pairwise_distances(matrix)
    assert pairwise_distances(matrix, metric="euclidean").shape == (6, 6)


def test_other_spellings():
    names = [resolve_metric(name, None) for name in ["l1", "cityblock", "jaro_winkler"]]
    assert names == ["manhattan", "manhattan", "jaro-winkler"]


def test_libraries_for_other_data_are_not_imported():
    program = "import sys, medoidal._distances.registry; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"rapidfuzz", "polars", "PIL"} & set(modules)
