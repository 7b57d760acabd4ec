"""The swap kernel against the definition of a swap."""

import numpy as np
import pytest
import textbook
from hypothesis import given
from hypothesis import strategies as st

from medoidal._distances.blocks import Groups
from medoidal._kmedoids.swap.swapper import Swapper
from medoidal._runtime.progress import Meter

seeds = st.integers(0, 2**32)


def random_costs(seed, ties):
    rng = np.random.default_rng(seed)
    n_rows, n_columns = rng.integers(2, 40, size=2)
    D = rng.integers(4, size=(n_rows, n_columns)) * 1.0 if ties else rng.random((n_rows, n_columns))
    k = rng.integers(1, min(n_columns, 7) + 1)
    start = rng.choice(n_columns, k, replace=False)
    return D, rng.random(n_rows), start, int(rng.integers(k))


@given(seeds, st.booleans(), st.sampled_from(["eager", "steepest", "perturbed"]))
def test_swaps_end_where_no_swap_helps(seed, ties, way):
    D, weights, start, n_fixed = random_costs(seed, ties)
    swapper = Swapper.on_matrix(D, weights, start, n_fixed, Meter())
    swapper.swap_steepest() if way == "steepest" else swapper.swap_eagerly()
    settled = swapper.loss
    if way == "perturbed":
        swapper.perturb(np.random.default_rng(seed).integers(-1, D.shape[1], size=(10, 3)))

    medoids = swapper.medoids.tolist()
    assert len(set(medoids)) == len(start)
    assert medoids[:n_fixed] == start[:n_fixed].tolist()
    assert swapper.loss == pytest.approx(textbook.loss(D, medoids, weights))
    assert swapper.loss <= settled + 1e-9
    assert textbook.best_swap(D, medoids, weights, n_fixed)[0] >= swapper.loss - 1e-9


@given(seeds)
def test_grouped_costs_act_as_a_matrix_with_the_ceiling_elsewhere(seed):
    rng = np.random.default_rng(seed)
    n_rows, n_groups, reach, ceiling = 50, 6, 2, 3.0
    starts = np.cumsum([0, *rng.integers(1, 20, n_groups)])
    homes = np.argsort(rng.random((n_rows, n_groups)))[:, :reach]
    rows = Groups.by_label(homes.ravel(), n_groups, np.repeat(np.arange(n_rows), reach))
    blocks = [rng.random(shape) for shape in zip(rows.sizes, np.diff(starts), strict=True)]
    D = np.full((n_rows, starts[-1]), ceiling)
    for group, block in enumerate(blocks):
        D[rows.members[rows.labels == group], starts[group] : starts[group + 1]] = block

    costs, weights = np.concatenate([block.ravel() for block in blocks]), rng.random(n_rows)
    swapper = Swapper(costs, rows, starts, weights, starts[:-1], 0, ceiling, Meter())
    swapper.swap_eagerly()
    medoids = swapper.medoids.tolist()
    assert swapper.loss == pytest.approx(textbook.loss(D, medoids, weights))
    assert textbook.best_swap(D, medoids, weights)[0] >= swapper.loss - 1e-9

    best_additions, catchments = swapper.catchments()
    for group, column in enumerate(best_additions):
        won = np.flatnonzero(D[:, column] < D[:, medoids].min(axis=1))
        assert catchments.members[catchments.labels == group].tolist() == won.tolist()


def test_a_matrix_of_several_panels_reaches_a_local_optimum():
    D = np.random.default_rng(0).random((30, 700))
    swapper = Swapper.on_matrix(D, np.ones(30), np.arange(4), 0, Meter())
    swapper.swap_eagerly()
    assert textbook.best_swap(D, swapper.medoids.tolist())[0] >= swapper.loss - 1e-9


@pytest.mark.parametrize("seed", range(5))
def test_huge_costs_for_unreachable_pairs_hide_no_small_gain(seed):
    rng = np.random.default_rng(seed)
    island = np.arange(60) % 3
    D = np.where(island[:, None] == island, rng.random((60, 60)), 1e30)
    swapper = Swapper.on_matrix(D, np.ones(60), np.array([0, 3, 6, 9]), 0, Meter())
    swapper.swap_eagerly()
    assert swapper.loss < 60
    assert textbook.best_swap(D, swapper.medoids.tolist())[0] >= swapper.loss - 1e-9
