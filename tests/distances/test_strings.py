import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from medoidal import KMedoids, pairwise_distances
from medoidal._distances.metrics.levenshtein import MAX_LENGTH

WORDS = ["kitten", "sitting", "", "kitchen"]


def assert_matches_rapidfuzz(words):
    expected = process.cdist(words, words, scorer=Levenshtein.distance)
    assert_array_equal(pairwise_distances(words), expected)


@given(st.lists(st.text(st.characters(codec=None), max_size=40), min_size=1, max_size=20))
def test_levenshtein_on_any_text(words):
    assert_matches_rapidfuzz(words)


def test_levenshtein_across_machine_words():
    rng = np.random.default_rng(0)
    lengths = [0, 1, 31, 32, 33, 63, 64, 65, 96, 128, 129, 257, 500, *rng.integers(200, size=30)]
    words = ["".join(rng.choice(list("AC"), length)) for length in lengths]
    assert_matches_rapidfuzz([*words, *(word[1:] + "G" for word in words), "A" * 64, "A" * 97])
    assert_matches_rapidfuzz([*words, *["CAG"] * 100])  # Mostly short, so in narrower words.


def test_characters_that_share_digits_stay_apart():
    codes = [65, 65 + 2**7, 65 + 2**14, 65 + 2**7 + 2**14, 0, 0xD800, 0x10FFFF]
    assert_array_equal(pairwise_distances([chr(code) for code in codes]), 1 - np.eye(len(codes)))


@pytest.mark.parametrize(
    "wrap",
    [
        tuple,
        np.array,
        pd.Series,
        pl.Series,
        lambda words: pd.Series(words, index=[9, 8, 7, 6], dtype="category"),
        lambda words: np.array(words, object)[:, None],
        lambda words: pd.DataFrame({"word": words}),
        lambda words: pl.DataFrame({"word": words}),
        lambda words: [word.encode() for word in words],
        lambda words: [list(map(ord, word)) for word in words],
        lambda words: pl.Series([list(word) for word in words]),
        lambda words: pd.Series([list(word) for word in words]),
    ],
)
def test_any_container_goes_in_and_comes_back(wrap):
    data = wrap(WORDS)
    model = KMedoids(1, "levenshtein").fit(data)
    assert model.transform(data)[:, 0].tolist() == [0, 3, 6, 2]
    assert model.transform(model.cluster_centers_).tolist() == [[0]]
    assert isinstance(model.cluster_centers_, list if isinstance(data, tuple) else type(data))


@pytest.mark.parametrize("metric", ["levenshtein", "jaro-winkler", "kmer-jaccard"])
@pytest.mark.parametrize(
    ("X", "Y", "message"),
    [
        (["a", None], None, "Item 1 of X is missing"),
        (pd.Series([np.nan, "a"]), None, "Item 0 of X is missing"),
        (["a", 3], None, "Item 1 of X is 3"),
        (["a", ["b"]], None, "mixes strings and token lists"),
        (["a"], [["b"]], "Expected strings"),
        (["a"], [], "no items"),
        (["a"], "abc", "not str"),
        (pd.DataFrame({"a": ["x"], "b": ["y"]}), None, "takes one column"),
    ],
)
def test_bad_input_names_its_cause(metric, X, Y, message):
    with pytest.raises((TypeError, ValueError), match=message):
        pairwise_distances(X, Y, metric=metric)


def test_a_very_long_string_is_refused():
    with pytest.raises(ValueError, match="kmer-jaccard"):
        pairwise_distances(["a" * (MAX_LENGTH + 1)])


@pytest.mark.parametrize("normalized", [False, True])
def test_a_few_long_strings_have_the_distances_that_they_have_among_many(normalized):
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list("ab\u00e9\U0001f600"), 1100 + 7 * i)) for i in range(12)]
    options = {"metric": "levenshtein", "metric_params": {"normalized": normalized}}
    few = pairwise_distances(texts[:2], texts[1:4], **options)
    many = pairwise_distances(texts[:2], texts, **options)
    assert_array_equal(few, many[:, 1:4])
