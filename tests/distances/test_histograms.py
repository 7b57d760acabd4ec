import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from medoidal import pairwise_distances
from medoidal._distances.metrics.histograms import metric_histogram

GREY = np.random.default_rng(0).normal(100, 15, (300, 300)).clip(0, 200).astype(np.uint8)


def area(*curves):
    return pairwise_distances(curves, metric="metric-histogram")[0, 1]


def test_areas_by_hand():
    assert area([[0, 0], [2, 1]], [[0, 1], [2, 0]]) == 1  # Two triangles.
    assert area([[0, 1], [2, 1]], [[0, 1], [5, 1]]) == 3  # The part past the shorter one's end.


def test_a_triangle_needs_three_points():
    image = np.repeat([10, 11, 50, 90, 200], [10, 20, 30, 20, 10]).reshape(9, 10)
    assert_allclose(metric_histogram(image), [[0, 1 / 3], [2, 1], [4, 1 / 3]])


def test_the_line_stays_near_the_bins():
    counts = np.bincount(GREY.ravel())
    heights = counts[counts > 0.01 * counts.max()] / counts.max()
    points = metric_histogram(GREY, tolerance=0.03)
    assert len(points) < 32
    assert np.abs(np.interp(range(len(heights)), *points.T) - heights).max() <= 0.03
    assert len(metric_histogram(GREY, tolerance=0, max_points=5)) == 5


def test_brightness_size_and_format_do_not_matter():
    rgba = np.dstack([GREY] * 4)
    deep = GREY.astype(np.uint16) * 257
    copies = [GREY + 50, np.tile(GREY, (2, 2)), GREY / 255, deep, rgba, rgba[:, :, :3]]
    for image in [*copies, Image.fromarray(rgba), Image.fromarray(deep)]:
        assert_array_equal(metric_histogram(image), metric_histogram(GREY))


def test_a_flat_image_has_a_line():
    assert_array_equal(metric_histogram(np.zeros((2, 2))), [[0, 1], [1, 1]])


def test_bad_input_names_its_cause():
    with pytest.raises(ValueError, match="float64 must run from 0 to 1"):
        metric_histogram(GREY.astype(float))
    with pytest.raises(ValueError, match="grey, RGB or RGBA"):
        metric_histogram(np.zeros(4))
    with pytest.raises(ValueError, match="threshold"):
        metric_histogram(GREY, threshold=1)
    for bad in [GREY, [[0, 1]], [[0, 1], [0, 2]], [[1, 1], [2, 1]], [[0, 1], [1, np.nan]]]:
        with pytest.raises(ValueError, match=r"Item 1 of X.*metric_histogram"):
            area([[0, 1], [1, 1]], bad)
