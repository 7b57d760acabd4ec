"""Sentences as rows of TF-IDF weights, which the cosine distance compares by their words."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

_WORD = r"\w+(?:['\u2019]\w+)?"
_MOST_WORDS = 50_000  # The commonest. The rest are each in a row or two, and join nothing.
_SAMPLE_ROWS = 2_000
# Names and addresses seldom average this many words. From half as many, so few of theirs are
# small words such as "the" and "my" that those tell sentences apart.
_SURE_LENGTH = 10
_SMALL_WORDS = 0.25
# In full, those words group sentences by their grammar. At 0, a row of them alone has no cluster.
_SMALL_WORD_WEIGHT = 0.3


def are_sentences(text: pl.Series) -> bool:
    """Whether the cells are better compared by their words than by their spelling."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    filled = text.drop_nulls()
    words = filled.gather_every(len(filled) // _SAMPLE_ROWS + 1).str.to_lowercase().str.split(" ")
    flat = pl.Series([word for row in words.to_list() for word in row], dtype=pl.String)
    length = len(flat) / max(len(words), 1)
    n_small = flat.is_in(list(ENGLISH_STOP_WORDS)).sum()
    return length >= _SURE_LENGTH or (
        2 * length >= _SURE_LENGTH and n_small >= _SMALL_WORDS * len(flat)
    )


def word_weights(text: pl.Series) -> dict[str, float]:
    """Each word's inverse document frequency, smoothed as in scikit-learn, or a part of it."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    rows = _counts(text).group_by("word").len().sort("len", "word", descending=[True, False])
    rows = rows.head(_MOST_WORDS)
    weights = 1 + np.log((1 + text.count()) / (1 + rows["len"].to_numpy()))
    weights[rows["word"].is_in(list(ENGLISH_STOP_WORDS)).to_numpy()] *= _SMALL_WORD_WEIGHT
    return dict(zip(rows["word"], weights.round(6).tolist(), strict=True))


def with_known_words(text: pl.Series, weights: Mapping[str, float]) -> pl.Series:
    """The cells, with null for each that has none of these words, and so no direction."""
    is_known = text.str.extract_all(_WORD).list.eval(pl.element().is_in(list(weights))).list.any()
    return text.set(~is_known.fill_null(False), None)


def word_matrix(text: pl.Series, weights: Mapping[str, float]) -> Any:
    """A sparse row of length 1 for each cell. A word's repeats count by their logarithm."""
    from scipy.sparse import csr_array
    from sklearn.preprocessing import normalize

    words = pl.DataFrame({"word": list(weights), "weight": list(weights.values())})
    found = _counts(text).join(words.with_row_index("column"), "word")
    values = (found["weight"] * (1 + found["len"].log())).to_numpy().astype(np.float32)
    places = [found[axis].to_numpy().astype(np.int32) for axis in ("row", "column")]
    return normalize(csr_array((values, places), (len(text), len(words))), copy=False)


def _counts(text: pl.Series) -> pl.DataFrame:
    """How often each row has each of its words."""
    words = text.str.extract_all(_WORD).to_frame("word").with_row_index("row")
    return words.filter(pl.col("word").list.len() > 0).explode("word").group_by("row", "word").len()
