"""Each metric with data that it takes, and a slow version written apart from it."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from itertools import pairwise, product
from typing import Any, NamedTuple

import numba
import numpy as np
import pandas as pd
import polars as pl
from dtaidistance import dtw, dtw_ndim
from scipy import sparse
from scipy.spatial import distance
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import haversine_distances

N_ITEMS = 37  # Two whole panels and part of a third.


class Case(NamedTuple):
    metric: Any
    data: Any
    reference: Callable[[Any, Any], float]
    params: dict | None = None
    items: list | None = None  # What the reference takes, if not the data's own items.
    tolerance: float = 1e-11

    def expected(self):
        items = list(self.data) if self.items is None else self.items
        return np.array([[self.reference(a, b) for b in items] for a in items], float)


def edit_distance(a, b, substitution=1):
    above = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        row = [i]
        for j, y in enumerate(b, 1):
            row.append(min(above[j] + 1, row[-1] + 1, above[j - 1] + substitution * (x != y)))
        above = row
    return above[-1]


def damerau_distance(a, b):
    """Lowrance and Wagner's recurrence, in which swapped characters may be edited further."""
    table = np.add.outer(range(len(a) + 1), range(len(b) + 1))
    for i, j in product(range(1, len(a) + 1), range(1, len(b) + 1)):
        costs = [table[i - 1, j] + 1, table[i, j - 1] + 1]
        costs.append(table[i - 1, j - 1] + (a[i - 1] != b[j - 1]))
        k, m = a.rfind(b[j - 1], 0, i - 1), b.rfind(a[i - 1], 0, j - 1)
        if min(k, m) >= 0:
            costs.append(table[k, m] + (i - k - 2) + 1 + (j - m - 2))
        table[i, j] = min(costs)
    return table[-1, -1]


def jaro_winkler_distance(a, b):
    reach, matches = max(max(len(a), len(b)) // 2 - 1, 0), {}
    for i, x in enumerate(a):
        window = range(max(i - reach, 0), min(i + reach + 1, len(b)))
        if free := [j for j in window if b[j] == x and j not in matches]:
            matches[free[0]] = x
    if not matches:
        return float(a != b)
    n = len(matches)
    swaps = sum(x != b[j] for x, j in zip(matches.values(), sorted(matches), strict=True)) // 2
    jaro = (Fraction(n, len(a)) + Fraction(n, len(b)) + Fraction(n - swaps, n)) / 3
    prefix = max(size for size in range(min(len(a), len(b), 4) + 1) if a[:size] == b[:size])
    return float(1 - jaro) * (1 - 0.1 * prefix * (jaro > Fraction(7, 10)))


def padded_hamming(a, b):
    return sum(x != y for x, y in zip(a, b, strict=False)) + abs(len(a) - len(b))


def set_jaccard(a, b):
    return len(set(a) ^ set(b)) / max(len(set(a) | set(b)), 1)


def tanimoto(a, b):
    return 1 - np.minimum(a, b).sum() / np.maximum(a, b).sum() if a.any() or b.any() else 0.0


def kmers(text, k):
    return {text[start : start + k] for start in range(max(len(text) - k, 0) + 1)}


def cosine(a, b):
    return distance.cosine(a, b) if a.any() and b.any() else float(a.any() != b.any())


def great_circle(a, b):
    return 6371.0088 * haversine_distances(np.radians([a]), np.radians([b]))[0, 0]


def over_shared_columns(a, b):
    return np.sqrt(np.nanmean((a - b) ** 2) * len(a))


def area_between(a, b):
    """By the midpoint rule. Positions are whole numbers, so no step straddles a line's end."""
    x = (np.arange(max(a[-1, 0], b[-1, 0]) * 200) + 0.5) / 200
    return np.abs(np.interp(x, *a.T, right=0) - np.interp(x, *b.T, right=0)).sum() / 200


def gower(a, b, spans, weights):
    """A span of None marks a nominal column, and 0 an asymmetric one."""
    parts = [
        (weight, abs(x - y) / span if span else float(x != y))
        for x, y, span, weight in zip(a, b, spans, weights, strict=True)
        if x is not None and y is not None and (span != 0 or x or y)
    ]
    if not parts:
        return float(a != b)
    return sum(weight * part for weight, part in parts) / sum(weight for weight, _ in parts)


def uphill(a, b):
    """A cost for which direction matters."""
    return np.abs(a - b).sum() + 2 * max(b[0] - a[0], 0)


def trigram_vectors(names):
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), binary=True)
    return list(vectorizer.fit(sorted(set(names))).transform(names).toarray())


def _vector_cases(rng):
    rows = rng.normal(size=(N_ITEMS, 7))
    rows[5] = rows[4]
    names = {"manhattan": "cityblock"}
    for name in [
        "euclidean",
        "sqeuclidean",
        "manhattan",
        "chebyshev",
        "cosine",
        "correlation",
        "canberra",
    ]:
        reference = getattr(distance, names.get(name, name))
        yield name, Case(name, rows, reference)
    narrow = rows.astype(np.float32)
    yield "float32", Case("euclidean", narrow, distance.euclidean, tolerance=1e-6)
    for p in [0.5, 1, 1.5, 3, 40, np.inf]:
        yield f"minkowski {p}", Case("minkowski", rows, partial(distance.minkowski, p=p), {"p": p})
    variances, inverse = rows.var(axis=0, ddof=1), np.linalg.inv(np.cov(rows.T))
    yield "seuclidean", Case("seuclidean", rows, partial(distance.seuclidean, V=variances))
    yield "mahalanobis", Case("mahalanobis", rows, partial(distance.mahalanobis, VI=inverse))

    counts = rng.poisson(1.0, (N_ITEMS, 12))
    weights = {"w": np.arange(12.0)}
    yield "braycurtis", Case("braycurtis", counts, partial(distance.braycurtis, **weights), weights)
    yield "jensenshannon", Case("jensenshannon", counts, distance.jensenshannon)
    in_bits = partial(distance.jensenshannon, base=2)
    yield "jensenshannon bits", Case("jensenshannon", counts, in_bits, {"base": 2})
    yield "tanimoto", Case("tanimoto", counts, tanimoto)
    tallies = [{f"key {key}": n / 7 for key, n in enumerate(row) if n} for row in counts.tolist()]
    yield "tanimoto dicts", Case("tanimoto", tallies, tanimoto, items=list(counts))
    yield "hamming codes", Case("hamming", counts, distance.hamming)

    bits = rng.random((N_ITEMS, 70)) < 0.3
    for name in [
        "jaccard",
        "hamming",
        "dice",
        "rogerstanimoto",
        "russellrao",
        "sokalsneath",
        "yule",
    ]:
        yield name, Case(name, bits, getattr(distance, name))

    places = rng.uniform([-90, -180], [90, 180], (N_ITEMS, 2))
    yield "haversine", Case("haversine", places, great_circle)

    gappy = np.where(rng.random(rows.shape) < 0.15, np.nan, rows)
    yield "nan_euclidean", Case("nan_euclidean", gappy, over_shared_columns)


def _sparse_cases(rng):
    rows = rng.integers(-2, 3, (N_ITEMS, 60)) * (rng.random((N_ITEMS, 60)) < 0.2) * 0.3
    rows[3] = rows[20] = 0
    rows[5] = rows[4]
    references = {
        "euclidean": distance.euclidean,
        "sqeuclidean": distance.sqeuclidean,
        "manhattan": distance.cityblock,
        "hamming": distance.hamming,
        "cosine": cosine,
        "jaccard": lambda a, b: set_jaccard(a.nonzero()[0], b.nonzero()[0]),
    }
    for name, reference in references.items():
        yield f"sparse {name}", Case(name, sparse.csr_array(rows), reference, items=list(rows))
    amounts = np.abs(rows)
    yield "sparse tanimoto", Case("tanimoto", sparse.csr_array(amounts), tanimoto, items=[*amounts])


def _string_cases(rng):
    words = ["".join(rng.choice(list("abcdé語🙂"), rng.integers(9))) for _ in range(N_ITEMS)]
    tokens = [[letter * 2 for letter in word] for word in words]

    def normalized(a, b):
        return edit_distance(a, b) / max(len(a), len(b), 1)

    references = {
        "levenshtein": edit_distance,
        "indel": partial(edit_distance, substitution=2),
        "hamming": padded_hamming,
        "damerau-levenshtein": damerau_distance,
        "jaro-winkler": jaro_winkler_distance,
    }
    for name, reference in references.items():
        yield f"strings {name}", Case(name, words, reference, tolerance=1e-6)
        yield f"tokens {name}", Case(name, tokens, reference, items=words, tolerance=1e-6)
    for kind, data in [("strings", words), ("tokens", tokens)]:
        params = {"normalized": True}
        yield f"{kind} normalized", Case("levenshtein", data, normalized, params, tolerance=1e-6)
    triples = [kmers(word, 3) for word in words]
    yield "kmer-jaccard", Case("kmer-jaccard", words, set_jaccard, {"k": 3}, triples)
    names = [f"{first} {last}".replace("é", "e") for first, last in pairwise([*words, "a"])]
    yield "trigram-cosine", Case("trigram-cosine", names, cosine, items=trigram_vectors(names))
    yield "sets", Case("jaccard", [set(item) for item in tokens], set_jaccard)


def _series_cases(rng):
    even = rng.normal(size=(N_ITEMS, 12))
    uneven = [rng.normal(size=rng.integers(1, 15)) for _ in range(N_ITEMS)]
    channels = [rng.normal(size=(rng.integers(2, 9), 3)) for _ in range(N_ITEMS)]
    for name, data, module in [
        ("even", even, dtw),
        ("uneven", uneven, dtw),
        ("3", channels, dtw_ndim),
    ]:
        yield f"dtw {name}", Case("dtw", data, module.distance)
        # dtaidistance counts the diagonal as part of its window.
        yield f"dtw {name} band", Case("dtw", data, partial(module.distance, window=3), {"band": 2})

    def curve(n_points):
        positions = np.r_[0, rng.integers(1, 4, n_points - 1).cumsum()]
        return np.column_stack([positions, rng.random(n_points)])

    curves = [curve(rng.integers(2, 7)) for _ in range(N_ITEMS)]
    yield "metric-histogram", Case("metric-histogram", curves, area_between, tolerance=1e-4)


def _table_cases(rng):
    columns = {
        "age": [20, 70, *rng.integers(20, 70, N_ITEMS - 2).tolist()],
        "town": rng.choice(["Oslo", "Lima", "Pune"], N_ITEMS).tolist(),
        "member": (rng.random(N_ITEMS) < 0.5).tolist(),
        "smoker": (rng.random(N_ITEMS) < 0.3).tolist(),
    }
    whole = list(zip(*columns.values(), strict=True))
    plain = partial(gower, spans=[50, None, None, None], weights=[1] * 4)
    yield "gower", Case("gower", pd.DataFrame(columns), plain, items=whole)

    gappy = whole[:2] + [tuple(c if rng.random() < 0.6 else None for c in row) for row in whole[2:]]
    params = {"column_types": {"smoker": "asymmetric"}, "column_weights": {"age": 3, "town": 0.5}}
    tuned = partial(gower, spans=[50, None, None, 0], weights=[3, 0.5, 1, 1])
    frames = {
        "pandas": pd.DataFrame(gappy, columns=list(columns)),
        "polars": pl.DataFrame(gappy, schema=list(columns), orient="row"),
    }
    for library, frame in frames.items():
        yield f"gower {library} gaps", Case("gower", frame, tuned, params, gappy)


def _function_cases(rng):
    rows = rng.normal(size=(N_ITEMS, 3))
    yield "function", Case(distance.minkowski, rows, partial(distance.minkowski, p=3), {"p": 3})
    yield "one-way function", Case(uphill, rows, uphill)
    yield "numba function", Case(numba.njit(uphill), rows, uphill)
    yield "batch function", Case(distance.cdist, rows, distance.euclidean, {"batched": True})
    yield "function of objects", Case(set_jaccard, [tuple(row > 0) for row in rows], set_jaccard)


_SOURCES = [
    _vector_cases,
    _sparse_cases,
    _string_cases,
    _series_cases,
    _table_cases,
    _function_cases,
]
CASES = {name: case for source in _SOURCES for name, case in source(np.random.default_rng(0))}
