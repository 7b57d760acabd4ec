"""Gaussian mixtures, against scikit-learn's."""

from typing import get_args

import numpy as np
import pytest
import sklearn.mixture
from centre_cases import blobs, in_layout
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_info, threadpool_limits

from medoidal import GaussianMixture, choose_k
from medoidal._mixture import densities, wide_densities
from medoidal._mixture.em import CovarianceType

kinds = pytest.mark.parametrize("kind", get_args(CovarianceType))
FITTED = ["weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_"]


def start(X, kind):
    matrix = np.linalg.inv(np.atleast_2d(np.cov(X.T)))
    precisions = {
        "full": [matrix, 2 * matrix, matrix],
        "tied": matrix,
        "diag": [np.diag(matrix)] * 3,
        "spherical": [1.0, 0.5, 1.0],
    }[kind]
    return {
        "covariance_type": kind,
        "reg_covar": 1e-6,
        "means_init": X[:3],
        "weights_init": [0.2, 0.3, 0.5],
        "precisions_init": np.array(precisions),
    }


@kinds
@pytest.mark.parametrize("n_features", [1, 4, 19])
def test_agrees_with_scikit_learn(kind, n_features):
    X, _ = blobs(900, n_features, 3, spread=1.0)
    ours = GaussianMixture(3, **start(X, kind)).fit(X)
    theirs = sklearn.mixture.GaussianMixture(3, **start(X, kind), random_state=0).fit(X)
    for name in [*FITTED, "lower_bound_", "n_iter_", "converged_"]:
        assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-6, 1e-8, err_msg=name)
    for name in ["predict", "predict_proba", "score_samples", "score", "bic", "aic"]:
        assert_allclose(getattr(ours, name)(X), getattr(theirs, name)(X), 1e-6, 1e-8, err_msg=name)


@pytest.mark.parametrize("kind", ["full", "tied"])
def test_blas_agrees_with_the_kernel(kind, monkeypatch):
    X, _ = blobs(2500, 7, 3, spread=1.0)
    weights = np.arange(len(X)) % 3
    kernel = GaussianMixture(3, covariance_type=kind, random_state=0).fit(X, sample_weight=weights)
    expected = kernel.predict_proba(X), kernel.score_samples(X)
    monkeypatch.setattr(densities, "_WIDEST_IN_LANES", 4)
    blas = GaussianMixture(3, covariance_type=kind, random_state=0).fit(X, sample_weight=weights)
    for name in [*FITTED, "lower_bounds_", "labels_"]:
        assert_allclose(getattr(blas, name), getattr(kernel, name), 1e-8, 1e-10, err_msg=name)
    assert_allclose(blas.predict_proba(X), expected[0], atol=1e-10)
    assert_allclose(blas.score_samples(X), expected[1])


def test_wide_mixtures_use_no_threads_but_their_own(monkeypatch):
    def blas_threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    def watched(*arguments):
        seen.update(blas_threads())
        return measure(*arguments)

    seen, measure = set(), wide_densities._responsibilities
    monkeypatch.setattr(wide_densities, "_responsibilities", watched)
    X, _ = blobs(700, 200, 2, spread=1.0)
    with threadpool_limits(2, "blas"):
        one, two = (GaussianMixture(2, n_jobs=n, random_state=0).fit(X) for n in (1, 2))
        assert_array_equal(one.score_samples(X), two.score_samples(X))
        assert (seen, blas_threads()) == ({1}, {2})


def test_a_wide_column_of_noise_hides_no_groups():
    rng, groups = np.random.default_rng(0), np.repeat([0, 1], 500)
    X = np.column_stack([rng.normal(8 * groups), rng.normal(0, 100, 1000)])
    for seed in range(5):
        model = GaussianMixture(2, random_state=seed).fit(X)
        assert adjusted_rand_score(groups, model.labels_) == 1
        assert model.score(X) == pytest.approx(-8.13, abs=0.06)
    assert choose_k(X, range(2, 6), estimator=GaussianMixture(), random_state=0).k == 2


@pytest.mark.parametrize(("n_groups", "gap"), [(2, 7), (2, 20), (4, 20)])
def test_groups_in_one_column_stand_out_among_many_of_noise(n_groups, gap):
    X, groups = np.random.default_rng(0).normal(size=(600, 50)), np.arange(600) % n_groups
    X[:, 0] += gap * groups
    model = GaussianMixture(n_groups, covariance_type="diag", random_state=0)
    assert adjusted_rand_score(groups, model.fit_predict(X)) > 0.98


@pytest.mark.parametrize("kind", ["full", "tied", "diag"])
@pytest.mark.parametrize("init_params", ["kmeans", "k-means++", "random", "random_from_data"])
def test_units_do_not_matter(kind, init_params):
    X, groups = blobs(500, 3, 3, spread=2.0)
    X, scales = np.column_stack([X, groups == 0]), np.array([1e-7, 1, 3e5, 1e-3])
    options = {"covariance_type": kind, "init_params": init_params, "random_state": 0}
    plain, scaled = (GaussianMixture(3, **options).fit(rows) for rows in (X, (X + 7) * scales))
    assert_array_equal(scaled.labels_, plain.labels_)
    assert_allclose(scaled.means_ / scales - 7, plain.means_, atol=1e-6)
    assert scaled.lower_bound_ + np.log(scales).sum() == pytest.approx(plain.lower_bound_)


def test_the_default_ridge_does_not_widen_a_narrow_component():
    rng = np.random.default_rng(0)
    narrow, broad = rng.normal(0, 1e-4, (300, 1)), rng.normal(1e4, 100, (300, 1))
    model = GaussianMixture(2, random_state=0).fit(np.vstack([narrow, broad]))
    assert_allclose(np.sort(model.covariances_.ravel()), [narrow.var(), broad.var()], rtol=2e-3)


@kinds
def test_weights_are_repeats(kind):
    X, _ = in_layout("narrow")
    counts = np.random.default_rng(0).integers(4, size=len(X))
    repeats = np.repeat(X, counts, axis=0)
    weighted = GaussianMixture(3, **start(X, kind)).fit(X, sample_weight=counts)
    repeated = GaussianMixture(3, **start(X, kind)).fit(repeats)
    for name in FITTED:
        assert_allclose(getattr(weighted, name), getattr(repeated, name))
    assert weighted.bic(X, counts) == pytest.approx(repeated.bic(repeats))


@kinds
def test_samples_refit_to_the_same_mixture(kind):
    X, _ = blobs(600, 2, 2, spread=10)
    model = GaussianMixture(2, covariance_type=kind, random_state=0).fit(X @ [[1, 0.8], [0, 0.5]])
    drawn, labels = model.sample(20_000)
    again = GaussianMixture(2, covariance_type=kind, means_init=model.means_).fit(drawn)
    assert_allclose(again.covariances_, model.covariances_, rtol=0.06)
    assert_allclose(again.weights_, model.weights_, atol=0.02)
    assert np.mean(again.labels_ == labels) > 0.99


@pytest.mark.parametrize("init_params", ["kmeans", "k-means++", "random", "random_from_data"])
def test_every_start_can_find_the_blobs(init_params):
    X, truth = blobs(400, 3, 3, spread=10)
    model = GaussianMixture(3, init_params=init_params, n_init=5, random_state=0)
    assert adjusted_rand_score(truth, model.fit_predict(X)) == 1


def test_every_figure_is_the_best_starts():
    X = np.random.default_rng(0).normal(size=(300, 4))
    one, five = (
        GaussianMixture(5, n_init=n, init_params="k-means++", random_state=0).fit(X) for n in (1, 5)
    )
    assert five.lower_bound_ > one.lower_bound_
    assert len(five.lower_bounds_) == five.n_iter_
    assert five.lower_bound_ <= five.score(X) < five.lower_bound_ + 2e-3
    assert_array_equal(five.fit_predict(X), five.predict(X))


def test_a_warm_start_continues():
    X, _ = in_layout("narrow")
    options = {"tol": 0, **start(X, "full")}
    with pytest.warns(ConvergenceWarning):
        twice = GaussianMixture(3, max_iter=2, warm_start=True, **options).fit(X).fit(X)
    with pytest.warns(ConvergenceWarning):
        once = GaussianMixture(3, max_iter=4, **options).fit(X)
    assert_allclose(twice.means_, once.means_)
    with pytest.raises(ValueError, match="warm_start needs"):
        twice.set_params(n_components=2).fit(X)


@kinds
def test_a_component_without_rows_stays_finite(kind):
    X, _ = in_layout("narrow")
    model = GaussianMixture(2, covariance_type=kind, means_init=[[0, 0, 0], [1e6, 0, 0]]).fit(X)
    assert model.weights_[0] == pytest.approx(1)
    assert np.isfinite(model.score_samples(X)).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights_init": [0.5, 0.6]}, "sum to 1"),
        ({"means_init": [[0, 0]]}, "means_init has shape"),
        ({"precisions_init": np.ones(2)}, "must have shape"),
        ({"precisions_init": [[[1, 2], [0, 1]]] * 2}, "symmetric"),
        ({"precisions_init": [-np.eye(2)] * 2}, "positive definite"),
        ({"covariance_type": "round"}, "full, tied, diag, spherical"),
        ({"reg_covar": 0}, "singular.*reg_covar"),
    ],
)
def test_bad_parameters_name_their_cause(options, message):
    with pytest.raises(ValueError, match=message):
        GaussianMixture(2, **options).fit(np.arange(10.0)[:, None] * [1, 0])


def test_covariances_beyond_memory_are_refused():
    with pytest.raises(MemoryError, match="diag"):
        GaussianMixture(2).fit(np.ones((2, 10**6)))
