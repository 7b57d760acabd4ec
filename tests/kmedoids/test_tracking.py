import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from medoidal._distances.registry import fit_metric
from medoidal._distances.space import Space
from medoidal._kmedoids.search.tracking import Tracker


@pytest.mark.parametrize("depth", [1, 5])
def test_renewed_lists_start_with_the_nearest_medoid_and_cost_less(depth):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 3)) @ rng.normal(size=(3, 100))
    metric, items, _ = fit_metric("euclidean", None, X, None)
    space, medoids = Space(metric, items, items), np.arange(100)
    tracker = Tracker(space, depth)
    for n_moved in (0, 40, 20, 2, 0):
        medoids = medoids.copy()
        medoids[rng.choice(100, n_moved, replace=False)] = rng.integers(600, size=n_moved)
        labels, distances = tracker.nearest(medoids, 1)
        D = cdist(X, X[medoids])
        assert_allclose(distances, np.take_along_axis(D, labels, axis=1))
        assert_allclose(distances[:, 0], D.min(axis=1))
        assert (np.diff(distances) >= 0).all()
        assert (np.diff(np.sort(labels)) > 0).all()
    assert space.meter.n_distances < 2.5 * D.size
