"""Memory maps."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from partition_cases import ESTIMATORS, centres_of, sorted_blobs
from sklearn.metrics import adjusted_rand_score

from medoidal import KMeans, KMedoids
from medoidal._data import memmap
from medoidal._kmeans import parts
from medoidal._kmedoids.partitioned import space


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(memmap, "BLOCK_CELLS", 2**15)
    monkeypatch.setattr(memmap, "_ARRAY_BYTES", 2**17)
    monkeypatch.setattr(space, "_SAMPLE_BYTES", 2**17)
    monkeypatch.setattr(parts, "_SAMPLE_BYTES", 2**18)


def as_map(rows, folder):
    np.save(folder / "rows.npy", rows)
    return np.load(folder / "rows.npy", mmap_mode="r")


@pytest.mark.parametrize("make", ESTIMATORS.values(), ids=ESTIMATORS)
def test_results_are_arrays_and_do_not_depend_on_threads(make, tmp_path):
    X, groups = sorted_blobs(200_000, dtype=np.float16)
    data, weights = as_map(np.asfortranarray(X), tmp_path), groups + 1
    one, two = (make(4).set_params(n_jobs=n).fit(data, sample_weight=weights) for n in (1, 2))
    assert_array_equal(centres_of(one), centres_of(two))
    assert type(one.labels_) is np.ndarray
    assert_array_equal(one.labels_, one.predict(X))
    assert adjusted_rand_score(one.labels_, groups) == 1
    assert one.score(data, sample_weight=weights) == pytest.approx(one.score(X, None, weights))


@pytest.mark.parametrize("kind", [KMeans, KMedoids])
def test_a_map_is_never_copied_whole(kind, tmp_path):
    X, groups = sorted_blobs(50_000, n_features=128, dtype=np.float16)
    data, model = as_map(X, tmp_path), kind(4, metric="cosine", random_state=0, n_jobs=2)
    model.fit(data)
    tracemalloc.start()
    distances = model.fit(data).transform(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2
    assert adjusted_rand_score(distances.argmin(axis=1), groups) == 1


def test_other_methods_take_a_map_as_an_array(tmp_path):
    X, _ = sorted_blobs(20_000)
    model = KMedoids(4, method="clara", random_state=0)
    assert model.fit(as_map(X, tmp_path)).inertia_ == model.fit(X).inertia_
