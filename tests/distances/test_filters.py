"""A filter never loses a pair within the radius, and rules out most of the others."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

from medoidal import pairwise_distances
from medoidal._distances import neighbours
from medoidal._distances.neighbours import Neighbours
from medoidal._distances.registry import make_metric
from medoidal._distances.space import Space
from medoidal._runtime.blas import one_blas_thread

N = 600  # More than one block of bit slices.
rng = np.random.default_rng(0)


def near_copies(draw, width, changed):
    """Rows in fours that differ in a share of their cells. The first two are zeros."""
    rows = draw((N // 4, width)).repeat(4, axis=0)
    rows = np.where(rng.random(rows.shape) < changed, draw(rows.shape), rows)
    rows[:2] = 0
    return rows


def strings(width, changed):
    letters = near_copies(lambda shape: rng.integers(26, size=shape), width, changed)
    return ["".join(chr(96 + code) for code in row if code > 5) for row in letters.tolist()]


BITS = near_copies(lambda shape: rng.random(shape) < 0.1, 300, 0.05)
COUNTS = sparse.csr_array(BITS * rng.integers(9, 11, BITS.shape))
WIDE = near_copies(lambda shape: rng.normal(size=shape), 64, 0.01)
NARROW = WIDE[:, :4].astype(np.float32)
WORDS, LINES = strings(11, 0.06), strings(60, 0.015)
CASES = {
    **{f"bits {name}": (name, None, BITS) for name in ("jaccard", "tanimoto", "hamming")},
    **{f"wide {name}": (name, None, WIDE) for name in ("euclidean", "sqeuclidean", "cosine")},
    **{
        f"sparse {name}": (name, None, COUNTS)
        for name in ("euclidean", "sqeuclidean", "manhattan", "cosine", "jaccard", "tanimoto")
    },
    **{
        f"{kind} {name}": (name, None, data)
        for name in ("levenshtein", "damerau-levenshtein", "indel", "kmer-jaccard")
        for kind, data in [("words", WORDS), ("lines", LINES)]
    },
    **{f"narrow {name}": (name, None, NARROW) for name in ("cosine", "manhattan", "chebyshev")},
    "places": ("haversine", None, 20 * NARROW[:, :2].astype(float)),
    "far from the origin": ("euclidean", None, (WIDE + 1e4).astype(np.float32)),
    "huge": ("euclidean", None, WIDE * 1e40),
    "dense counts": ("tanimoto", None, COUNTS.toarray()),
    "normalized": ("levenshtein", {"normalized": True}, LINES),
    "names": ("trigram-cosine", None, LINES),
}


@one_blas_thread()
def passes(metric, left, right, radius):
    passed = np.ones((len(left), len(right)), bool)
    if found := metric.radius_filter(left, right, radius):
        passed[:] = False
        passed.flat[found.survivors(np.arange(len(left)))] = True
    return passed


@pytest.mark.parametrize(("name", "params", "X"), CASES.values(), ids=CASES)
def test_a_filter_passes_all_near_pairs_and_few_others(name, params, X):
    metric = make_metric(name, params, X)
    items = metric.fit(X)
    matrix = Space(metric, items, items).square()
    radii = np.quantile(matrix, [0, 0.003, 0.005, 0.1, 1], method="lower").tolist()
    found = [passes(metric, items, items, radius) for radius in radii]
    for radius, passed in zip(radii, found, strict=True):
        assert passed[matrix <= radius].all()
    assert found[1].mean() < 0.05


def test_rows_far_from_all_columns_have_no_nearest():
    metric = make_metric("euclidean", None, NARROW)
    columns, everything = metric.fit(rng.random((10_000, 4))), np.arange(10_000)
    space = Space(metric, columns + 5, columns)
    labels, distances = Neighbours(space, everything, everything, 1.0).nearest()
    assert (set(labels), set(distances)) == ({-1}, {np.inf})


def test_rows_without_main_axes_are_filtered_too():
    X = rng.normal(size=(2000, 256)).astype(np.float32)
    metric = make_metric("cosine", None, X)
    items = metric.fit(X)
    assert passes(metric, items[:200], items, 0.1).mean() < 0.005


texts = st.lists(st.text("ab", max_size=45), min_size=1, max_size=12)


@pytest.mark.parametrize("name", ["levenshtein", "damerau-levenshtein", "hamming"])
@given(left=texts, right=texts, radius=st.integers(0, 3))
def test_edits_anywhere_in_a_string_pass(name, left, right, radius):
    right = [*right, *(text[1::-1] + text[2:-1] for text in left), *(f"a{text}" for text in left)]
    metric = make_metric(name, None, left)
    passed = passes(metric, metric.fit(left), metric.prepare(right), radius)
    assert passed[pairwise_distances(left, right, metric=name) <= radius].all()


def test_filtered_batches_give_the_pairs_and_labels_of_brute_force(monkeypatch):
    monkeypatch.setattr(neighbours, "_FEWEST_NANOSECONDS", 0)
    monkeypatch.setattr(neighbours, "_LEAST_SAMPLE", 1)
    monkeypatch.setattr(neighbours, "_SAMPLE_STEPS", [4])
    monkeypatch.setattr(neighbours, "_BATCH_PAIRS", 200)
    metric = make_metric("levenshtein", None, WORDS)
    items, rows, columns = metric.fit(WORDS), np.arange(5, N), rng.permutation(N)[:400]
    space = Space(metric, items, items)
    near = Neighbours(space, rows, columns, 1.0)
    found = np.full((len(rows), len(columns)), np.inf)
    for positions, pairs in near.batches():
        found[positions[pairs.rows], pairs.labels] = pairs.distances
    assert space.meter.n_distances < found.size / 5

    matrix = space.matrix(rows, columns)
    assert_array_equal(found, np.where(matrix <= 1, matrix, np.inf))
    labels = np.where(matrix.min(axis=1) <= 1, matrix.argmin(axis=1), -1)
    assert_array_equal(near.nearest().labels, labels)
