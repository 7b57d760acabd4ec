"""What every estimator of the family must do."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from centre_cases import blobs, in_layout
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks

from medoidal import FuzzyCMeans, GaussianMixture, KHarmonicMeans, KMeans

WITH_CENTRES = [KMeans, FuzzyCMeans, KHarmonicMeans]
everyone = pytest.mark.parametrize("estimator", [*WITH_CENTRES, GaussianMixture])
with_centres = pytest.mark.parametrize("estimator", WITH_CENTRES)


def centres(model):
    return model.means_ if isinstance(model, GaussianMixture) else model.cluster_centers_


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [KMeans(), FuzzyCMeans(), KHarmonicMeans(), GaussianMixture()],
    expected_failed_checks=lambda estimator: {
        f"check_sample_weight_equivalence_on_{kind}_data": "Starts are drawn from the rows."
        for kind in ("dense", "sparse")
        if not isinstance(estimator, GaussianMixture)  # Its one component has one start.
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@everyone
def test_threads_do_not_change_the_result(estimator):
    X, _ = blobs(40_000, 8, 6, spread=1.5)
    one, two = (estimator(6, random_state=0, n_jobs=n).fit(X) for n in (1, 2))
    assert_array_equal(centres(one), centres(two))
    assert_array_equal(one.labels_, two.labels_)


@pytest.mark.parametrize("layout", ["wide", "sparse"])
def test_threads_do_not_change_other_layouts(layout):
    dense, X = in_layout(layout, n=20_000)
    one, two = (KMeans(9, init=dense[:9], max_iter=8, n_jobs=n).fit(X) for n in (1, 2))
    assert_array_equal(one.cluster_centers_, two.cluster_centers_)
    assert one.inertia_ == two.inertia_


def test_other_seeds_sample_differently():
    X, _ = blobs(20_000, 2, 3)
    first, second = (KMeans(3, effort="fast", random_state=seed).fit(X) for seed in (0, 1))
    assert first.inertia_ != second.inertia_


@everyone
@pytest.mark.filterwarnings("ignore:The best start")
@pytest.mark.parametrize("max_iter", [1, 100])
def test_labels_are_predictions(estimator, max_iter):
    X, _ = blobs(600, 7, 5, spread=2)
    model = estimator(5, max_iter=max_iter, random_state=0).fit(X)
    assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("layout", ["narrow", "wide", "sparse"])
def test_ties_go_to_the_lowest_label(layout):
    dense, X = in_layout(layout)
    model = KMeans(40, init=dense[:40], max_iter=1).fit(X)
    model.cluster_centers_[:] = dense[0]
    assert not model.predict(X).any()


@everyone
@pytest.mark.parametrize("n_features", [2, 140])
def test_float32_far_from_the_origin(estimator, n_features):
    X = 0.1 * np.random.default_rng(0).normal(size=(400, n_features))
    X[200:, 0] += 2
    far = (X + 10_000).astype(np.float32)
    model = estimator(2, random_state=0).fit(far)
    assert_array_equal(model.predict(far) != model.labels_[0], np.arange(400) >= 200)
    if estimator in WITH_CENTRES:
        assert_array_equal(model.transform(far).argmin(axis=1), model.labels_)
        assert not model.transform(model.cluster_centers_).diagonal().any()


@with_centres
@pytest.mark.parametrize(
    ("X", "k"), [([[0.1, 0.7]] * 3, 2), ([[0.1], [0.1], [1], [2], [3], [4.5]], 6)]
)
def test_too_few_distinct_rows_warn_once_and_stop(estimator, X, k):
    with pytest.warns(ConvergenceWarning, match="distinct") as caught:
        model = estimator(k, tol=0, random_state=0).fit(X)
    assert len(caught) == 1
    assert model.inertia_ == pytest.approx(0, abs=0 if estimator is KMeans else 1e-30)
    assert model.n_iter_ <= 3


@pytest.mark.parametrize(
    "init", ["k-means++", "random", "random-partition", "partition", "refined"]
)
def test_enough_distinct_rows_give_distinct_centres(init):
    X = np.repeat(np.arange(8.0), [3000, 2000, 1, 1, 1, 1, 1, 1])[:, None]
    assert KMeans(8, init=init, n_init=1, random_state=0).fit(X).inertia_ < 1e-20


def test_fast_gives_distinct_centres_when_its_sample_has_too_few_rows():
    X = np.repeat(np.arange(4.0), [60_000, 1, 1, 1])[:, None]
    assert KMeans(4, effort="fast", random_state=0).fit(X).inertia_ == 0


@everyone
def test_equal_starts_are_reseeded(estimator):
    X, _ = blobs(200, 2, 3, spread=10)
    start = {"means_init" if estimator is GaussianMixture else "init": X[[0, 0, 1]]}
    assert len(np.unique(estimator(3, **start).fit(X).labels_)) == 3


@everyone
def test_weights(estimator):
    X, _ = blobs(300, 2, 3, spread=10)
    plain = estimator(3, random_state=0).fit(X)
    doubled = estimator(3, random_state=0).fit(X, sample_weight=np.full(300, 2))
    assert_allclose(centres(doubled), centres(plain))
    if estimator in WITH_CENTRES:
        assert doubled.inertia_ == pytest.approx(2 * plain.inertia_)

    weights = np.append(np.ones(300), 0)
    padded = estimator(3, random_state=0).fit([*X, [1e9, 1e9]], sample_weight=weights)
    assert_allclose(np.sort(centres(padded), axis=0), np.sort(centres(plain), axis=0))
    assert len(padded.labels_) == 301
    for bad in (-1, np.nan):
        with pytest.raises(ValueError, match="sample_weight"):
            plain.fit(X, sample_weight=np.append(np.ones(299), bad))


@everyone
def test_the_callers_data_is_accepted_and_left_alone(estimator):
    X = np.random.default_rng(0).integers(2, size=(120, 6)).astype(float)
    expected = estimator(2, random_state=0).fit(X).score(X)
    frozen = X.copy()
    frozen.flags.writeable = False
    strided = np.repeat(X, 2, axis=1)[:, ::2]
    for table in (
        frozen,
        np.asfortranarray(X),
        strided,
        X.astype(int),
        X.astype(">f8"),
        X.tolist(),
    ):
        assert estimator(2, random_state=0).fit(table).score(table) == expected
        assert_array_equal(table, X)
    assert len(estimator(2, random_state=0).fit_predict(X.astype(bool))) == 120


@everyone
def test_bad_input_names_its_cause(estimator):
    X, _ = in_layout("narrow", n=20)
    for k, message in [(0, "at least 1"), (21, "more than the number of rows"), (2.0, "whole")]:
        with pytest.raises(ValueError, match=message):
            estimator(k).fit(X)
    X[17, 1] = np.nan
    model = estimator(2)
    with pytest.raises(ValueError, match="NaN at row 17, column 1"):
        model.fit(X)
    with pytest.raises(NotFittedError):
        model.predict(X[:5])


@pytest.mark.parametrize(
    ("name", "a_choice"),
    [
        ("init", "refined"),
        ("algorithm", "elkan"),
        ("effort", "thorough"),
        ("metric", "cosine"),
        ("update", "median"),
        ("stop", "early"),
        ("breathing", "auto"),
        ("n_init", "auto"),
    ],
)
def test_an_unknown_option_lists_the_known_ones(name, a_choice):
    with pytest.raises(ValueError, match=a_choice):
        KMeans(2, **{name: "other"}).fit(in_layout("narrow")[0])


@everyone
def test_a_failed_refit_cannot_mix_widths(estimator):
    model = estimator(3, random_state=0).fit(in_layout("narrow")[0])
    with pytest.raises(ValueError, match="more than the number of rows"):
        model.fit(np.ones((2, 9)))
    with pytest.raises(ValueError, match="9 features"):
        model.predict(np.ones((2, 9)))


def test_centres_beyond_memory_are_refused():
    with pytest.raises(MemoryError, match="fewer features"):
        KMeans(500).fit(sparse.eye_array(500, 2**30, format="csr"))


@everyone
def test_frames_keep_their_column_names(estimator):
    frame = pd.DataFrame(in_layout("narrow")[0], columns=["a", "b", "c"])
    model = estimator(3, random_state=0).fit(frame)
    assert_array_equal(model.predict(frame), model.labels_)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[["b", "a"]])
    assert not hasattr(model.fit(frame.to_numpy()), "feature_names_in_")


@everyone
def test_fitted_state_is_plain(estimator):
    model = estimator(3, random_state=0).fit(in_layout("narrow")[0])
    assert all(
        isinstance(value, np.ndarray | int | float | str | None) for value in vars(model).values()
    )


@everyone
@pytest.mark.filterwarnings("ignore:Only")
def test_no_fit_holds_a_rows_by_clusters_array(estimator):
    X, _ = blobs(50_000, 2, 200, spread=1000)
    start = {"means_init" if estimator is GaussianMixture else "init": X[:200]}
    model = estimator(200, tol=1e9, **start).fit(X)
    tracemalloc.start()
    model.fit(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 50_000 * 200


@everyone
def test_verbose_shows_progress(estimator, capsys):
    estimator(3, verbose=True, random_state=0).fit(in_layout("narrow")[0])
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("n_features", [3, 134])
def test_predict_notices_every_bad_cell(n_features):
    X = np.random.default_rng(0).normal(size=(200, n_features)).astype(np.float32)
    model = KMeans(5, random_state=0).fit(X)
    for row, cell, cause in [(0, np.nan, "NaN"), (77, np.inf, "infinity"), (199, -np.inf, "infin")]:
        spoilt = X.copy()
        spoilt[row, -1] = cell
        with pytest.raises(ValueError, match=f"{cause}.* at row {row}"):
            model.predict(spoilt)
    # These squares overflow float32.
    huge = KMeans(2, init=[[-1e13] * n_features, [1e13] * n_features]).fit(
        np.sign(X[:, :1]) * 1e13 + X
    )
    assert_array_equal(huge.predict(np.abs(X[:9]) * 1e20), 1)
