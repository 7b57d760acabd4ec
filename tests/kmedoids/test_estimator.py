"""`KMedoids` as scikit-learn users meet it."""

import _thread
import pickle
import signal
import threading
import time

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from medoidal import KMedoids, pairwise_distances

X = np.random.default_rng(0).normal(size=(90, 3)) + 8 * (np.arange(90) % 3)[:, None]


def expected_failures(estimator):
    reason = "Repeating rows changes the random draws."
    failures = {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }
    if estimator.metric == "precomputed":
        failures["check_clustering"] = "The check passes rows, not distances."
        failures["check_estimators_nan_inf"] = "Infinity stands for an unreachable pair."
    return failures


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [KMedoids(), KMedoids(3, "precomputed"), KMedoids(3, method="fames")],
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_contract(estimator, check):
    check(estimator)


def test_grid_search_over_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), KMedoids(random_state=0))
    search = GridSearchCV(pipeline, {"kmedoids__n_clusters": [1, 3]}, cv=2).fit(X)
    assert search.best_params_ == {"kmedoids__n_clusters": 3}


def test_grid_search_splits_a_precomputed_matrix_both_ways():
    grid, model = {"n_clusters": [2, 3]}, KMedoids(method="pam")
    on_rows = GridSearchCV(model, grid, cv=2).fit(X)
    on_matrix = GridSearchCV(model.set_params(metric="precomputed"), grid, cv=2).fit(
        pairwise_distances(X)
    )
    assert on_matrix.best_score_ == pytest.approx(on_rows.best_score_)


def test_a_pickled_model_holds_no_matrix_and_predicts():
    D = pairwise_distances(X)
    model = KMedoids(3, "precomputed").fit(D)
    stored = pickle.dumps(model)
    assert len(stored) < D.nbytes / 10
    assert model.cluster_centers_ is None
    np.testing.assert_array_equal(pickle.loads(stored).predict(D), model.labels_)


@pytest.mark.parametrize(("library", "frame"), [("pandas", pd.DataFrame), ("polars", pl.DataFrame)])
def test_frames_go_in_and_come_out(library, frame):
    table = frame(dict(zip("abc", X.T, strict=True)))
    model = KMedoids(3, random_state=0).set_output(transform=library)
    distances = model.fit_transform(table)
    assert isinstance(distances, frame)
    assert list(distances.columns) == ["kmedoids0", "kmedoids1", "kmedoids2"]
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    assert model.inertia_ == clone(model).fit(X).inertia_
    with pytest.raises(ValueError, match="feature names"):
        model.predict(table[["c", "b"]])


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        lambda a: np.repeat(a, 2, axis=1)[:, ::2],
        np.int64,
        np.int8,
        lambda a: a > 4,
    ],
)
def test_the_callers_array_is_accepted_and_left_alone(convert):
    data = convert(X.round())
    data.flags.writeable = False
    model, reference = (
        KMedoids(2, random_state=0).fit(data),
        KMedoids(2, random_state=0).fit(data.tolist()),
    )
    assert model.inertia_ == pytest.approx(reference.inertia_)
    np.testing.assert_array_equal(data, convert(X.round()))


def test_a_call_written_for_scikit_learn_extra_works():
    rows = np.array([[1, 2], [1, 4], [1, 0], [4, 2], [4, 4], [4, 0]])
    model = KMedoids(
        n_clusters=2, metric="l2", method="pam", init="build", max_iter=300, random_state=0
    )
    assert model.fit(rows).inertia_ == pytest.approx(8.0)
    assert model.metric_ == "euclidean"
    with pytest.warns(UserWarning, match="overrides n_clusters"):
        assert KMedoids(init=rows[[3, 0]], max_iter=0).fit(rows).medoid_indices_.tolist() == [3, 0]


def test_metric_params_take_effect():
    losses = [KMedoids(3, "minkowski", metric_params={"p": p}).fit(X).inertia_ for p in (1, 2)]
    assert losses == pytest.approx([KMedoids(3, name).fit(X).inertia_ for name in ("l1", "l2")])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 0}, "n_clusters must be"),
        ({"n_clusters": 2.5}, "n_clusters must be"),
        ({"n_clusters": 91}, "more than the number of rows"),
        ({"metric": "euclid"}, "euclidean"),
        ({"metric": "minkowski", "metric_params": {"q": 1}}, "Choose from: p"),
        ({"method": "best"}, "auto, fasterpam, pam"),
        ({"effort": "high"}, "fast, normal, thorough"),
        ({"init": "smart"}, "k-medoids"),
        ({"init": 3}, "init must be"),
        ({"init": [1, 1, 2]}, "repeats row 1"),
        ({"init": [1, 2]}, "init gives 2 medoids"),
        ({"init": [1, 2, 90]}, "row 90"),
        ({"init": [0.5, 1.0, 2.0]}, "row indices"),
        ({"fixed_medoids": [0, 1, 2, 3]}, "more than n_clusters"),
        ({"fixed_medoids": [-1]}, "row -1"),
        ({"squared": "yes"}, "True or False"),
        ({"max_iter": -1}, "max_iter must be"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"method": "clara", "sample_size": 2}, "sample_size must be"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        KMedoids(**{"n_clusters": 3, **options}).fit(X)


@pytest.mark.parametrize(
    ("bad", "message"), [(-1, "negative in row 4"), (np.nan, "NaN"), (np.inf, "infinity")]
)
def test_a_bad_weight_is_named_and_the_model_is_kept(bad, message):
    model = KMedoids(3).fit(X)
    with pytest.raises(ValueError, match=message):
        model.fit(X[:, :2], sample_weight=np.where(np.arange(90) == 4, bad, 1))
    np.testing.assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("method", ["fasterpam", "pam"])
def test_a_matrix_too_large_for_memory_is_refused_with_the_way_out(method):
    with pytest.raises(MemoryError, match=r'16,000\.0 GB.*method="auto"'):
        KMedoids(3, method=method).fit(np.arange(2_000_000, dtype=np.float32)[:, None])


def test_verbose_shows_progress_and_the_time_left(capsys):
    KMedoids(3).fit(X)
    assert capsys.readouterr() == ("", "")
    KMedoids(3, verbose=True).fit(X)
    out, err = capsys.readouterr()
    assert out == ""
    assert "100%" in err
    assert "left" in err


@pytest.fixture
def interruptible():
    """A shell's background jobs ignore Ctrl-C."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_ends_a_fit_and_its_threads():
    hours_of_work = KMedoids(2, method="alternate", init="heuristic", n_jobs=2)
    data, threads_before = (
        np.random.default_rng(0).random((1_000_000, 20)),
        threading.active_count(),
    )
    hours_of_work.fit(data[:50])
    timer = threading.Timer(0.5, _thread.interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        hours_of_work.fit(data)
    timer.join()
    for _ in range(100):
        if threading.active_count() <= threads_before:
            break
        time.sleep(0.05)
    assert threading.active_count() <= threads_before


def test_starting_centres_may_be_a_frame_with_numbered_columns():
    rows = pd.DataFrame(np.arange(140_000.0).reshape(-1, 2))
    model = KMedoids(2, init=rows.iloc[[69_000, 7]] + 0.1, max_iter=0).fit(rows)
    assert model.medoid_indices_.tolist() == [69_000, 7]


def test_a_fit_ends_when_rows_are_not_at_zero_from_themselves():
    with pytest.warns(ConvergenceWarning, match="Only 1 of the 2"):
        model = KMedoids(2, "russellrao").fit([[1, 1, 1], [1, 0, 0], [0, 1, 0], [0, 0, 1]])
    assert model.inertia_ == pytest.approx(2)


@pytest.mark.parametrize("metric", ["gower", "seuclidean", "mahalanobis"])
def test_a_metric_learns_nothing_from_rows_of_weight_zero(metric):
    model = KMedoids(3, metric, random_state=0)
    weighted = clone(model).fit(np.vstack([X, [1e4, 0, 0]]), sample_weight=np.arange(91) < 90)
    assert weighted.inertia_ == pytest.approx(model.fit(X).inertia_)


def test_fit_transform_takes_a_condensed_matrix():
    model = KMedoids(3, "precomputed")
    np.testing.assert_allclose(model.fit_transform(pdist(X)), cdist(X, X[model.medoid_indices_]))
