"""Masked cells and NaT are missing: skipped where the metric can, and else refused."""

import dask.array
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from medoidal import (
    FuzzyCMeans,
    GaussianMixture,
    KMeans,
    KMedoids,
    pairwise_distances,
    silhouette_score,
)

WHOLE = np.array([[1, 2], [2, 1], [3, 3], [40, 41], [41, 42], [42, 40]])
HIDDEN = np.arange(12).reshape(6, 2) == 5
GAPPED = np.where(HIDDEN, np.nan, WHOLE)
MASKED = np.ma.masked_equal(np.where(HIDDEN, -9999, WHOLE), -9999)
FORMS = {
    "masked": MASKED,
    "masked floats": MASKED.astype(float),
    "masked rows": list(MASKED),
    "dates": np.where(HIDDEN, np.datetime64("NaT"), WHOLE.astype("M8[s]")),
    "durations": np.where(HIDDEN, np.timedelta64("NaT"), WHOLE.astype("m8[s]")),
    "masked dates": np.ma.array(WHOLE.astype("M8[s]"), mask=HIDDEN),
}
FORMS["frame of dates"] = pd.DataFrame(FORMS["dates"])
every_form = pytest.mark.parametrize("X", FORMS.values(), ids=FORMS)


@every_form
@pytest.mark.parametrize("metric", ["gower", "nan-euclidean"])
def test_metrics_that_skip_gaps_skip_these(X, metric):
    assert_allclose(pairwise_distances(X, metric=metric), pairwise_distances(GAPPED, metric=metric))
    labels = KMedoids(2, metric, random_state=0).fit(X).labels_
    assert_array_equal(labels, [0, 0, 0, 1, 1, 1])


@every_form
@pytest.mark.parametrize("kind", [KMeans, FuzzyCMeans, GaussianMixture])
def test_centres_refuse_them(X, kind):
    with pytest.raises(ValueError, match="NaN at row 2, column 1"):
        kind(2).fit(X)
    with pytest.raises(ValueError, match="NaN at row 2, column 1"):
        kind(2, random_state=0).fit(WHOLE.astype(float)).predict(X)


@pytest.mark.parametrize(
    "metric", ["euclidean", "cosine", "haversine", "jaccard", "hamming", "canberra", "mahalanobis"]
)
def test_other_metrics_refuse_them(metric):
    with pytest.raises(ValueError, match="NaN"):
        KMedoids(2, metric).fit(MASKED)


def test_they_are_seen_in_partitions():
    with pytest.raises(ValueError, match="NaN"):
        KMeans(2).fit(dask.array.from_array(MASKED, (3, 2), asarray=False))


def test_they_are_seen_in_every_argument():
    column, X = np.ma.array([0, 0, 0, 1, 1, 1], mask=HIDDEN[:, 1]), WHOLE
    with pytest.raises(ValueError, match="sample_weight contains NaN"):
        KMeans(2).fit(X, sample_weight=column)
    with pytest.raises(ValueError, match="init contains NaN"):
        KMeans(2, init=MASKED[2:4]).fit(X)
    with pytest.raises(ValueError, match="label of row 2 is missing"):
        silhouette_score(X, column)
    with pytest.raises(ValueError, match="NaN at row 0, column 1"):
        KMedoids(2, "precomputed").fit(np.ma.masked_equal(pairwise_distances(X), 2**0.5))


def test_a_masked_word_is_missing_and_an_empty_mask_changes_nothing():
    words = np.ma.masked_equal([["a", "x"], ["a", "?"], ["b", "y"]], "?")
    assert_allclose(pairwise_distances(words, metric="gower")[0], [0, 0, 1])
    assert_array_equal(pairwise_distances(np.ma.array(WHOLE)), pairwise_distances(WHOLE))
