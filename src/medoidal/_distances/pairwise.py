"""`pairwise_distances`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from medoidal._data.frames import with_columns_of
from medoidal._distances.inputs import check_indexable
from medoidal._distances.registry import MetricChoice, make_metric
from medoidal._distances.space import Space
from medoidal._runtime.arrays import Floats
from medoidal._runtime.passes import threads


def pairwise_distances(
    X: Any,
    Y: Any = None,
    *,
    metric: MetricChoice = "auto",
    metric_params: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
) -> Floats:
    """The distance from each item of X to each item of Y, or of X if Y is None.

    Parameters
    ----------
    X : array-like, sparse matrix, frame or list of n items
        Data of any kind that the metric takes.
    Y : data of X's kind with m items, default=None
        The items to measure to. None is X. A frame's columns are matched to X's by name.
    metric : str or callable, default="auto"
        "auto" is "euclidean" for numbers, "gower" for a frame with other columns, "trigram-cosine"
        for names of several words, "levenshtein" for other strings and token lists, and "jaccard"
        for sets. The names are:

        - for dense or sparse rows: "euclidean" ("l2"), "sqeuclidean", "manhattan" ("cityblock",
          "l1") and "cosine";
        - for dense rows: "correlation", "chebyshev", "minkowski", "nan-euclidean",
          "jensenshannon", "braycurtis", "canberra", "seuclidean" and "mahalanobis";
        - for bits, counts and sets: "jaccard" and "tanimoto";
        - for dense bits: "dice", "rogerstanimoto", "russellrao", "sokalsneath" and "yule";
        - for strings: "levenshtein", "damerau-levenshtein", "indel", "jaro-winkler",
          "kmer-jaccard", "trigram-cosine" and "hamming", which takes rows too;
        - for mixed tables, "gower"; for time series, "dtw"; for latitude and longitude,
          "haversine"; for images, "metric-histogram"; and for a matrix, "precomputed".

        A function takes two items, and returns their distance.
    metric_params : dict, default=None
        The metric's options: `p` for "minkowski"; `column_types` and `column_weights` for
        "gower"; `normalized` for edit distances; `k` for "kmer-jaccard"; `band` and
        `channels_first` for "dtw"; `longitude_first` and `radians` for "haversine"; `base` for
        "jensenshannon"; and SciPy's `w`, `V` and `VI`. For a function, `symmetric` and `batched`
        describe it, and the rest go to it as keywords.
    n_jobs : int, default=None
        The number of threads. None is every core within OpenMP's limit, and -1 every core.

    Returns
    -------
    ndarray of shape (n, m)
        Cell (i, j) is the distance from `X[i]` to `Y[j]`.

    Examples
    --------
    >>> from medoidal import pairwise_distances
    >>> pairwise_distances(["kitten"], ["sitting", "mitten"]).tolist()
    [[3.0, 1.0]]
    >>> pairwise_distances([[0, 0], [3, 4]], metric="manhattan").tolist()
    [[0.0, 7.0], [7.0, 0.0]]
    """
    if metric == "precomputed" and Y is not None:
        raise ValueError('With metric="precomputed", X holds the distances and Y must be None.')
    check_indexable(Y)
    with threads(n_jobs):
        distance = make_metric(metric, metric_params, X)
        if Y is None:
            items = targets = distance.fit(X)
        else:
            items, targets = distance.fit_both(
                X, with_columns_of(X, Y, "Y") if distance.tabular else Y
            )
        space = Space(distance, items, targets)
        space.check_room("KMedoids, medoid and silhouette_score need no matrix.")
        if Y is None and metric != "precomputed":  # Its square would be the caller's own array.
            return space.square()
        return space.matrix(np.arange(len(items)), np.arange(len(targets)))
