"""Fits give their usual result from threads, after a fork, under joblib, and with no cache."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
from centre_cases import blobs
from metric_cases import CASES
from numpy.testing import assert_array_equal
from sklearn.base import clone

from medoidal import FuzzyCMeans, GaussianMixture, KHarmonicMeans, KMeans, KMedoids

X, _ = blobs(20_000, 8, 4)  # Enough for passes on several threads.
THREADED = {"random_state": 0, "n_jobs": 2}
JOBS = [
    (KMedoids(4, **THREADED), X),
    (KMedoids(4, **THREADED), CASES["strings levenshtein"].data * 70),
    (KMedoids(4, **THREADED), CASES["gower"].data),
    (KMedoids(4, lambda a, b: abs(a - b), **THREADED), X[:60, 0].tolist()),
    *((kind(4, **THREADED), X) for kind in (KMeans, FuzzyCMeans, KHarmonicMeans, GaussianMixture)),
]


def fit(number):
    model, data = JOBS[number]
    return clone(model).fit(data)


@pytest.fixture(scope="module")
def fitted():
    return [fit(number) for number in range(len(JOBS))]


def assert_usual(labels, fitted):
    for found, model in zip(labels, fitted, strict=True):
        assert_array_equal(found, model.labels_, repr(model))


def test_threads_fit_at_once_and_share_a_fitted_model(fitted):
    twice = [*range(len(JOBS))] * 2
    with ThreadPoolExecutor(len(twice)) as pool:
        assert_usual([model.labels_ for model in pool.map(fit, twice)], fitted * 2)
        assert_usual(pool.map(lambda job: fitted[job].predict(JOBS[job][1]), twice), fitted * 2)


def labels_of(number):
    return fit(number).labels_


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings(r"ignore:.*fork\(\)")  # Other tests leave libraries' threads behind.
def test_a_forked_child_fits_after_its_parent_has(fitted):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_usual(pool.map_async(labels_of, range(len(JOBS))).get(timeout=60), fitted)


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_joblib_sends_estimators_both_ways(fitted, backend):
    tasks = (joblib.delayed(clone(model).fit)(data) for model, data in JOBS)
    returned = joblib.Parallel(2, backend=backend, timeout=120)(tasks)
    labels = [model.predict(data) for model, (_, data) in zip(returned, JOBS, strict=True)]
    assert_usual(labels, fitted)


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    script, blocker = tmp_path / "script.py", tmp_path / "__pycache__"
    script.write_text(
        "from medoidal._runtime.jit import kernel\n"
        "double = kernel(lambda x: 2 * x)\n"
        "print(double(21), double.stats.cache_path)"
    )
    blocker.touch()  # Unlike permissions, a file in a folder's place stops root too.
    folders = dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"], str(blocker))
    printed = subprocess.check_output([sys.executable, script], env=os.environ | folders)
    assert printed.split() == [b"42", b"None"]
