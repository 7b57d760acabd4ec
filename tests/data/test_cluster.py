"""A real cluster of two worker processes."""

import os
import signal

import dask.array as da
import numpy as np
import pytest
from distributed import Client, get_worker
from numpy.testing import assert_array_equal
from partition_cases import ESTIMATORS, centres_of, scattered, sorted_blobs

from medoidal import KMedoids
from medoidal._data import on_dask

X, _ = sorted_blobs(70_000)


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        connected.wait_for_workers(2)
        yield connected


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_cluster_gives_the_local_result(name, cluster):
    def on_workers_only(block):
        get_worker()
        return block

    data = da.from_array(X, (4000, 3))
    expected = ESTIMATORS[name](4).fit(data)
    with Client(cluster):
        found = ESTIMATORS[name](4).fit(data.map_blocks(on_workers_only, meta=X[:0]))
        labels = found.labels_.compute()
    assert_array_equal(centres_of(found), centres_of(expected))
    assert_array_equal(labels, expected.predict(X))


def test_a_bag_of_objects_under_a_function(client):
    items = [{"x": x} for x in X[:, 0].tolist()[::10]]
    model = KMedoids(2, lambda a, b: abs(a["x"] - b["x"]), effort="fast", random_state=0)
    centres = model.fit(scattered(items)).cluster_centers_
    assert [round(centre["x"]) for centre in centres] == [100, 0]


@pytest.mark.parametrize("name", ["medoids", "means"])
def test_the_loss_of_a_worker_changes_nothing(name, client, monkeypatch):
    data = da.from_array(X, (4000, 3))
    expected = ESTIMATORS[name](6).fit(data)
    processes = set(client.run(os.getpid).values())
    fold, n_passes = on_dask.DaskRows._fold, 0

    def fold_and_kill(partitions, *arguments):
        nonlocal n_passes
        n_passes += 1
        if n_passes == 3:
            assert all(client.has_what().values()), "Both workers should hold partitions by now."
            os.kill(min(processes), signal.SIGKILL)
        return fold(partitions, *arguments)

    monkeypatch.setattr(on_dask.DaskRows, "_fold", fold_and_kill)
    found = ESTIMATORS[name](6).fit(data)
    client.wait_for_workers(2)
    assert set(client.run(os.getpid).values()) != processes
    assert_array_equal(centres_of(found), centres_of(expected))
    assert found.inertia_ == expected.inertia_
    assert np.array_equal(found.labels_.compute(), expected.predict(X))
