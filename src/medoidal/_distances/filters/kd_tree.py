"""A filter for places and narrow rows: SciPy's k-d tree."""

import numpy as np
from scipy.spatial import KDTree

from medoidal._distances.filters import Filter
from medoidal._runtime.arrays import Floats, Indices

MOST_FEATURES = 5  # With more, a tree visits too many of its leaves.
_ROUNDING = 1e-5  # Of a distance that the metric sums in float32.
_VANISHING = 1e-15  # The rounding of a point on the unit sphere. It covers float32's underflow too.


def kd_tree_filter(left: Floats, right: Floats, length: float, p: float = 2) -> Filter:
    """Passes the rows that may be within a Minkowski distance of `length`."""
    columns, limit = _tree(right), length * (1 + _ROUNDING) + _VANISHING

    def survivors(rows: Indices) -> Indices:
        pairs = _tree(left[rows]).sparse_distance_matrix(columns, limit, p, output_type="ndarray")
        return np.add(pairs["i"] * len(right), pairs["j"])

    # Rows that lie side by side share most of their search.
    return Filter(survivors, 0, order=lambda rows: _tree(left[rows]).indices)


def _tree(points: Floats) -> KDTree:
    return KDTree(points, balanced_tree=False)  # Finding medians would double the time to build.
