"""Tentative clustering: rows that point the same way from the mean form a group."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from medoidal._distances.pairwise import pairwise_distances
from medoidal._runtime.arrays import Floats
from medoidal._runtime.checks import check_number


def tentative_centres(rows: Floats, weights: Floats, *, threshold: float = 0.8) -> Floats:
    """The means of the groups that chains of rows with a cosine of at least `threshold` connect.

    The method takes its cosines between z-scores projected on all principal components. That
    projection is a rotation, which changes no cosine, so it is left out.
    """
    check_number("threshold, a cosine,", threshold, -1, most=1)
    offsets = rows - rows[0]  # Their sums keep their digits far from the origin.
    centred = offsets - np.average(offsets, axis=0, weights=weights)
    deviations = np.sqrt(np.average(centred**2, axis=0, weights=weights))
    scores = centred / np.where(deviations > 0, deviations, 1)
    links = csr_array(pairwise_distances(scores, metric="cosine") <= 1 - threshold)
    _, labels = connected_components(links, directed=False)
    membership = csr_array((weights, (labels, np.arange(len(labels)))))
    return rows[0] + membership @ offsets / membership.sum(axis=1)[:, None]
