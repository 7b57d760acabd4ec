"""Fuzzy c-means and k-harmonic means, and the arithmetic that they run on."""

import numpy as np
import pytest
import skfuzzy
from centre_cases import blobs, harmonic_objective, harmonic_round, in_layout
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from sklearn.datasets import load_digits, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from medoidal import FuzzyCMeans, KHarmonicMeans
from medoidal._runtime import simd
from medoidal._runtime.jit import kernel
from medoidal._runtime.simd.elementary import exp2, log2


@kernel
def powers_and_logs(exponents, powers, logs):
    for at in range(0, len(exponents), simd.WIDTH):
        left = len(exponents) - at
        power = exp2(simd.load(exponents, at, left))
        simd.store(powers, at, left, power)
        simd.store(logs, at, left, log2(power))


def test_powers_and_logarithms_are_accurate():
    exponents = np.concatenate([np.linspace(-299, 1000, 5001), np.linspace(-1, 1, 999), [-np.inf]])
    powers, logs = np.empty_like(exponents), np.empty_like(exponents)
    powers_and_logs(exponents, powers, logs)
    assert_allclose(powers, 2**exponents, rtol=1e-15)
    assert_allclose(logs[:-1], exponents[:-1], rtol=1e-15, atol=2e-15)


@pytest.mark.filterwarnings("ignore:Only", "ignore:Some centres")
@pytest.mark.parametrize("m", [1.3, 2.0, 3.0])
@pytest.mark.parametrize("layout", ["narrow", "transposed", "wide"])
def test_fuzzy_agrees_with_scikit_fuzzy(layout, m):
    X, _ = in_layout(layout)
    start = X[:5] + 0.1
    model = FuzzyCMeans(5, m=m, init=start, max_iter=6, tol=0).fit(X)
    first = skfuzzy.cmeans_predict(X.T, start, m, 0, 1, seed=0)[0]
    centres, shares, _, distances, *_ = skfuzzy.cmeans(X.T, 5, m, 0, 6, init=first)
    assert_allclose(model.cluster_centers_, centres, atol=1e-9)
    assert_allclose(model.predict_proba(X), shares.T, atol=1e-9)
    assert model.objective_ == pytest.approx((shares**m * distances**2).sum())


def faint_groups():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(4), 300)
    return rng.normal(0, 0.4, (4, 100))[groups] + rng.normal(size=(1200, 100)), groups


@pytest.mark.parametrize(
    ("model", "cure"), [(FuzzyCMeans(4, m=2), "Lower m"), (KHarmonicMeans(4, p=3.5), "Raise p")]
)
def test_a_given_power_that_collapses_warns(model, cure):
    with pytest.warns(ConvergenceWarning, match=f"collapsed.*{cure}"):
        model.fit(faint_groups()[0])


def test_the_usual_powers_stay_where_nothing_collapses():
    X, _ = load_iris(return_X_y=True)
    assert FuzzyCMeans(3, random_state=0).fit(X).m_ == 2
    assert KHarmonicMeans(3, random_state=0).fit(X).p_ == 3.5


@pytest.mark.parametrize("p", [2.5, 3.5])
def test_harmonic_matches_the_textbook(p):
    X, _ = in_layout("transposed")
    start = X[:5] + 0.1
    model = KHarmonicMeans(5, p=p, init=start, max_iter=2, tol=0).fit(X)
    expected = harmonic_round(X, harmonic_round(X, start, p), p)
    assert_allclose(model.cluster_centers_, expected, atol=1e-10)
    assert model.objective_ == pytest.approx(harmonic_objective(X, expected, p))


def test_harmonic_with_squares_is_fuzzy():
    X, _ = in_layout("narrow")
    harmonic = KHarmonicMeans(4, p=2, random_state=0).fit(X)
    fuzzy = FuzzyCMeans(4, random_state=0).fit(X)
    assert_allclose(harmonic.cluster_centers_, fuzzy.cluster_centers_)
    assert_allclose(harmonic.predict_proba(X), fuzzy.predict_proba(X))


@pytest.mark.parametrize("p", [3.5, 8])
def test_harmonic_converges_in_one_dimension(p):
    X, _ = blobs(500, 1, 3, spread=10)
    model = KHarmonicMeans(3, p=p, tol=1e-12, random_state=0).fit(X)
    assert model.n_iter_ < 300
    for nudge in 0.01 * np.concatenate([np.eye(3), -np.eye(3)]):
        assert harmonic_objective(X, model.cluster_centers_ + nudge[:, None], p) > model.objective_


@pytest.mark.parametrize("estimator", [FuzzyCMeans, KHarmonicMeans])
class TestBoth:
    @pytest.mark.parametrize("n_features", [8, 50])
    def test_centres_do_not_collapse(self, estimator, n_features):
        X, truth = blobs(2000, n_features, 25, spread=10)
        assert adjusted_rand_score(truth, estimator(25, random_state=0).fit_predict(X)) == 1

    def test_faint_groups_in_many_dimensions_keep_a_centre_each(self, estimator):
        X, groups = faint_groups()
        model = estimator(4, random_state=0).fit(X)
        assert adjusted_rand_score(groups, model.labels_) > 0.95
        assert pdist(model.cluster_centers_).min() > 2
        assert model.predict_proba(X).max(axis=1).mean() > 0.5

    def test_no_two_digits_share_a_centre(self, estimator):
        X, digits = load_digits(return_X_y=True)
        model = estimator(10, random_state=0).fit(X)
        assert adjusted_rand_score(digits, model.labels_) > 0.55
        assert pdist(model.cluster_centers_).min() > 8

    def test_weights_are_repeats(self, estimator):
        X, _ = in_layout("narrow")
        counts = np.random.default_rng(0).integers(4, size=len(X))
        weighted = estimator(4, init=X[:4]).fit(X, sample_weight=counts)
        repeated = estimator(4, init=X[:4]).fit(np.repeat(X, counts, axis=0))
        assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_)
        assert weighted.objective_ == pytest.approx(repeated.objective_)

    @pytest.mark.parametrize("scale", [1e-50, 1e50])
    def test_units_do_not_matter(self, estimator, scale):
        X, _ = in_layout("narrow")
        plain, scaled = (estimator(4, init=X[:4] * s).fit(X * s) for s in (1, scale))
        assert_allclose(scaled.cluster_centers_ / scale, plain.cluster_centers_)

    def test_more_starts_keep_the_best(self, estimator):
        X = np.random.default_rng(0).random((300, 2))
        one, six = (estimator(12, init="random", n_init=n, random_state=1).fit(X) for n in (1, 6))
        assert six.objective_ < one.objective_


@pytest.mark.parametrize("m", [1.0001, 2, 30])
def test_memberships_stay_finite_and_a_centre_is_its_own(m):
    X, _ = in_layout("narrow")
    model = FuzzyCMeans(4, m=m, init=X[:4]).fit(X)
    assert_allclose(model.predict_proba(X * 1e6).sum(axis=1), 1)
    assert_allclose(model.predict_proba(model.cluster_centers_), np.eye(4), atol=1e-4)


@pytest.mark.parametrize(
    "model", [FuzzyCMeans(m=1), FuzzyCMeans(m=np.nan), KHarmonicMeans(p=1), KHarmonicMeans(p="2")]
)
def test_bad_exponents_are_refused(model):
    with pytest.raises(ValueError, match=r"[mp] must be a finite number"):
        model.fit(in_layout("narrow")[0])
