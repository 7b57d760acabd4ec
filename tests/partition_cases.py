"""Data in partitions, for the tests of Dask and memory maps."""

from itertools import pairwise

import dask
import dask.array as da
import dask.bag as db
import dask.dataframe as dd
import numpy as np
import pandas as pd
from scipy import sparse

from medoidal import FuzzyCMeans, GaussianMixture, KHarmonicMeans, KMeans, KMedoids
from medoidal._data.items import count_rows, take_rows

ESTIMATORS = {
    "medoids": lambda k: KMedoids(k, effort="fast", random_state=0),
    "fames": lambda k: KMedoids(k, method="fames", max_iter=3, random_state=0),
    "means": lambda k: KMeans(k, random_state=0),
    "fuzzy": lambda k: FuzzyCMeans(k, random_state=0),
    "harmonic": lambda k: KHarmonicMeans(k, random_state=0),
    "mixture": lambda k: GaussianMixture(k, random_state=0),
}


def sorted_blobs(n, k=4, n_features=3, dtype=np.float64):
    """Rows in the order of their groups, so that no partition is like the whole."""
    rng = np.random.default_rng(0)
    groups = np.arange(n) * k // n
    rows = 100 * np.eye(k, n_features)[groups] + rng.normal(size=(n, n_features))
    return rows.astype(dtype), groups


def scattered(data, cuts=(0, 0.1, 0.1, 0.45, 1)):
    """A collection of unknown sizes, cut at these shares. Its first and third parts are empty."""
    bounds = [0, *(round(cut * count_rows(data)) for cut in cuts)]
    pieces = [take_rows(data, np.arange(*ends)) for ends in pairwise(bounds)]
    delayed = [dask.delayed(piece, traverse=False) for piece in pieces]
    if isinstance(data, list):
        return db.from_delayed(delayed)
    if isinstance(data, pd.DataFrame | pd.Series):
        return dd.from_delayed(delayed, meta=pieces[0])
    shape, meta = (np.nan, *data.shape[1:]), pieces[0]
    arrays = [da.from_delayed(piece, shape, data.dtype, meta) for piece in delayed]
    return da.concatenate(arrays, allow_unknown_chunksizes=True)


def centres_of(model):
    centres = model.means_ if isinstance(model, GaussianMixture) else model.cluster_centers_
    return centres.toarray() if sparse.issparse(centres) else centres
