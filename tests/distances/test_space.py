"""Each way of asking a space for distances, against SciPy."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from medoidal._distances.blocks import Groups
from medoidal._distances.registry import make_metric
from medoidal._distances.space import Space
from medoidal._runtime.passes import threads

seeds = st.integers(0, 2**32)


def space_of(X, squared=False):
    metric = make_metric("manhattan", None, X)
    items = metric.fit(X)
    return Space(metric, items, items, squared=squared), cdist(X, X, "cityblock") ** (1 + squared)


def random_groups(rng, n_rows, n_groups):
    size = rng.integers(1, 3000)
    labels = rng.integers(n_groups, size=size) ** 2 % n_groups  # Leaves some groups empty.
    return Groups.by_label(labels, n_groups, rng.integers(n_rows, size=size))


@given(seeds, st.booleans())
def test_blocks_and_their_sums(seed, squared):
    rng = np.random.default_rng(seed)
    space, D = space_of(rng.random((50, 3)), squared)
    rows, columns = random_groups(rng, 50, 5), random_groups(rng, 50, 5)
    weights, limits = rng.random(len(rows.members)), np.sort(rng.random((len(rows.members), 2)))
    blocks, sums = [], []
    for group in range(5):
        mine = rows.labels == group
        blocks.append(D[np.ix_(rows.members[mine], columns.members[columns.labels == group])])
        sums.append(weights[mine] @ blocks[-1].clip(limits[mine, :1], limits[mine, 1:]))

    with threads(2):
        values = space.blocks(rows, columns)
        assert space.meter.n_distances == len(values)
        assert np.allclose(values, np.concatenate([block.ravel() for block in blocks]))
        assert np.allclose(space.column_sums(rows, columns, weights, limits), np.concatenate(sums))


@given(seeds)
def test_nearest_ranks_ties_by_position(seed):
    rng = np.random.default_rng(seed)
    space, D = space_of(rng.integers(3, size=(70, 2)).astype(float))
    columns = rng.integers(70, size=rng.integers(1, 60))
    count = rng.integers(1, min(len(columns), 6) + 1)
    labels, distances = space.nearest(columns, count)
    np.testing.assert_array_equal(labels, D[:, columns].argsort(axis=1, kind="stable")[:, :count])
    np.testing.assert_array_equal(distances, np.sort(D[:, columns])[:, :count])


def test_a_costly_symmetric_matrix_is_computed_once_and_mirrored():
    space, D = space_of(np.random.default_rng(0).random((400, 200)))
    np.testing.assert_allclose(space.square(), D)
    assert space.meter.n_distances < 0.6 * D.size


def test_squares_of_float32_distances_do_not_overflow():
    metric = make_metric("precomputed", None, None)
    items = metric.fit(np.float32([[0, 1e30], [1e30, 0]]))
    assert replace(Space(metric, items, items), squared=True).square()[0, 1] == pytest.approx(1e60)


@given(seeds, st.sampled_from([2, 30, 10**6]), st.integers(3, 18))
def test_nearest_among_many_columns(seed, n_values, count):
    rng = np.random.default_rng(seed)
    space, D = space_of(rng.integers(n_values, size=(40, 2)).astype(float))
    columns = rng.integers(40, size=rng.integers(500, 540))
    labels, _ = space.nearest(columns, count)
    np.testing.assert_array_equal(labels, D[:, columns].argsort(axis=1, kind="stable")[:, :count])


@given(seeds, st.sampled_from([0, 50, 200_000]))
def test_groups_keep_their_members_in_order(seed, size):
    labels = np.random.default_rng(seed).integers(5, size=size, dtype=np.uint8)
    with threads(2):
        groups = Groups.by_label(labels, 6).lookup(-np.arange(size))
    np.testing.assert_array_equal(groups.members, -labels.argsort(kind="stable"))
    np.testing.assert_array_equal(groups.sizes, np.bincount(labels, minlength=6))
