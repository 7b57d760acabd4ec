import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from limit_cases import best_assignment, uneven_groups
from metric_cases import CASES, N_ITEMS
from scipy import sparse
from sklearn.utils.estimator_checks import check_estimator

from medoidal import KMeans, KMedoids, choose_k, load, save
from medoidal._limits.descent import Descent

both = pytest.mark.parametrize("kind", [KMeans, KMedoids])


def costs_of(model, X):
    is_squared = getattr(model, "squared", model.metric == "euclidean")
    return model.transform(X).astype(float) ** (1 + is_squared)


@pytest.mark.parametrize("n", [200, 1700])
@pytest.mark.parametrize(
    ("model", "form"),
    [
        (KMeans(), np.asarray),
        (KMeans(), sparse.csr_array),
        (KMeans(metric="cosine"), np.float32),
        (KMedoids(), np.asarray),
        (KMedoids(squared=True), np.float32),
    ],
)
def test_the_assignment_is_optimal_and_predict_repeats_it(model, form, n):
    X, low, high = form(uneven_groups(n)), int(0.19 * n), int(0.21 * n)
    model.set_params(n_clusters=5, size_min=low, size_max=high, random_state=0).fit(X)
    sizes, costs = np.bincount(model.labels_), costs_of(model, X)
    assert low <= sizes.min() <= sizes.max() <= high
    assert model.cluster_sizes_.tolist() == sizes.tolist()
    assert model.inertia_ == pytest.approx(costs[np.arange(n), model.labels_].sum(), rel=1e-5)
    assert model.inertia_ == pytest.approx(best_assignment(costs, low, high), rel=1e-5)
    assert model.distances_ == pytest.approx(model.transform(X)[np.arange(n), model.labels_])
    assert np.array_equal(model.predict(X), model.labels_)
    assert model.score(X) == pytest.approx(-model.inertia_, rel=1e-5)


@pytest.mark.parametrize("name", CASES)
def test_every_metric_takes_limits(name):
    case = CASES[name]
    n = N_ITEMS
    model = KMedoids(3, case.metric, metric_params=case.params, size_max=-(-n // 3), effort="fast")
    model.set_params(random_state=0).fit(case.data)
    assert np.bincount(model.labels_).max() == -(-n // 3)
    assert model.labels_[model.medoid_indices_].tolist() == [0, 1, 2]
    own = case.expected()[np.arange(n), model.medoid_indices_[model.labels_]]
    assert model.inertia_ == pytest.approx(own.sum(), rel=1e-4)


@both
@settings(max_examples=20)
@given(seed=st.integers(0, 1000), n=st.integers(12, 80), k=st.integers(1, 5))
def test_limits_that_can_be_met_hold(kind, seed, n, k):
    rng = np.random.default_rng(seed)
    X, (weights, demand) = uneven_groups(n, rng).round(seed % 2), rng.integers(6, size=(2, n))
    weights[:k] = demand[:k] = 1
    sizes = np.bincount(np.arange(n) % k, demand)
    low, high = np.maximum(sizes - rng.integers(4, size=k), 0), sizes + rng.integers(4, size=k)
    model = kind(k, size_min=low, size_max=high, effort="fast", random_state=seed)
    found = np.bincount(model.fit_predict(X, sample_weight=weights, demand=demand), demand, k)
    assert np.all((low <= found) & (found <= high))


@both
@pytest.mark.parametrize("seed", [1, 2])
def test_limits_that_only_a_packing_meets(kind, seed):
    X, demand = uneven_groups(70, seed), np.ceil(np.random.default_rng(seed).lognormal(3, 1, 70))
    high = np.ceil(1.02 * np.bincount(np.arange(70) % 35, demand))
    model = kind(35, size_max=high, effort="fast", random_state=0).fit(X, demand=demand)
    assert np.all(np.bincount(model.labels_, demand, 35) <= high)
    assert model.inertia_ == pytest.approx(costs_of(model, X)[np.arange(70), model.labels_].sum())


@pytest.mark.parametrize(
    ("model", "has_gaps"), [(KMeans(), False), (KMedoids(metric="gower"), True)]
)
def test_a_packing_loses_little_to_the_search(model, has_gaps, monkeypatch):
    X, demand = uneven_groups(2000), np.random.default_rng(0).integers(30, size=2000)
    X[: 50 * has_gaps, 0] = np.nan
    model.set_params(n_clusters=5, size_max=demand.sum() // 5 + 1, effort="fast", random_state=0)
    searched = model.fit(X, demand=demand).inertia_
    monkeypatch.setattr(Descent, "assigned", lambda _, start, *to_beat: start._replace(loss=np.inf))
    assert model.fit(X, demand=demand).inertia_ < 1.05 * searched
    assert np.bincount(model.labels_, demand).max() <= model.size_max


def test_weights_that_fill_a_limit_meant_for_rows_are_named():
    with pytest.raises(ValueError, match=r"to 3,000\. The weights count as demands"):
        KMeans(3, size_max=4).fit(
            uneven_groups(9), sample_weight=np.full(9, 1000) + np.arange(-4, 5)
        )


@both
def test_centres_move_between_regions(kind):
    """Without limits, each of the three small groups would have a centre."""
    rng = np.random.default_rng(0)
    spots = np.repeat([[0, 0], [50, 0], [50, 9], [50, 18]], [1500, 100, 200, 200], axis=0)
    X = spots + rng.normal(size=(2000, 2))
    model = kind(4, size_max=500, random_state=0).fit(X)
    assert np.sum(model.cluster_centers_[:, 0] < 5) == 3


@both
def test_limits_that_do_not_bind_change_nothing(kind):
    X = uneven_groups(300)
    model, free = kind(4, size_max=290, random_state=0).fit(X), kind(4, random_state=0).fit(X)
    assert np.array_equal(model.labels_, free.labels_)
    assert not model.prices_.any()


@both
def test_each_cluster_gets_the_limit_that_suits_it(kind):
    X = np.repeat([[0.0], [10], [20]], [10, 50, 30], axis=0) + np.linspace(0, 1, 90)[:, None]
    model = kind(3, size_max=[31, 11, 48], random_state=0).fit(X)
    assert (model.cluster_centers_[:, 0] // 10).tolist() == [2, 0, 1]


@both
def test_new_rows_keep_the_balance_on_any_threads_and_after_loading(kind, tmp_path):
    X, new = uneven_groups(6000), uneven_groups(6000, seed=1)
    model, other = (kind(6, size_max=1000, random_state=0, n_jobs=n).fit(X) for n in (1, 2))
    assert np.array_equal(model.labels_, other.labels_)
    assert np.bincount(model.predict(new)) == pytest.approx(np.full(6, 1000), rel=0.15)
    save(model, tmp_path / "model")
    assert np.array_equal(load(tmp_path / "model").predict(new), model.predict(new))
    assert np.array_equal(model.predict(da.from_array(new, 3000)).compute(), model.predict(new))
    assert not hasattr(model.set_params(size_max=None).fit(X), "prices_")


@both
def test_sizes_sum_the_weights_unless_there_is_a_demand(kind):
    X, amounts = uneven_groups(2000), np.random.default_rng(1).lognormal(size=2000)
    model = kind(4, size_max=0.26 * amounts.sum(), random_state=0)
    for given_as in ("sample_weight", "demand"):
        labels = model.fit_predict(X, **{given_as: amounts})
        assert np.bincount(labels, amounts).max() <= model.size_max
        assert np.mean(model.predict(X, **{given_as: amounts}) == labels) > 0.98


def test_fixed_medoids_stay_and_given_centres_keep_their_limits():
    X = uneven_groups(200)
    assert KMedoids(4, fixed_medoids=[7, 3], size_max=50).fit(X).medoid_indices_[:2].tolist() == [
        7,
        3,
    ]
    start = KMedoids(2, init=[5, 1], max_iter=0, size_max=[80, 120]).fit(X)
    assert (start.medoid_indices_.tolist(), start.cluster_sizes_.tolist()) == ([5, 1], [80, 120])
    model = KMeans(2, init=[[5, 5], [35, 35]], size_max=[60, 140]).fit(X)
    assert model.labels_[X.sum(axis=1).argmax()] == 1


def test_a_medoid_leaves_its_cluster_only_if_it_must():
    model = KMedoids(2, fixed_medoids=[0, 1], size_max=[3, 9]).fit(
        [[0], [9], [1]], demand=[9, 2, 1]
    )
    assert model.labels_.tolist() == [1, 0, 0]


def test_copies_and_blank_rows_are_shared_out():
    X = np.repeat([[1.0, 0], [0, 1], [1, 1], [0, 0]], [70, 5, 5, 10], axis=0)
    for model in (KMeans(3), KMeans(3, metric="cosine"), KMedoids(3)):
        assert np.bincount(model.set_params(size_max=30).fit_predict(X)).tolist() == [30] * 3


def test_rows_with_gaps_are_assigned_by_the_metric_itself():
    frame = pd.DataFrame(uneven_groups(90)).assign(kind=["a", "b", "b"] * 30)
    frame.iloc[::4, 0] = np.nan
    frame.columns = ["x", "y", "kind"]
    model = KMedoids(3, size_max=30, random_state=0).fit(frame)
    assert model.inertia_ == pytest.approx(best_assignment(model.transform(frame), 0, 30))


@both
@pytest.mark.parametrize(
    ("limits", "demand", "message"),
    [
        ({"size_max": 3}, None, "10 rows, but size_max leaves room for only 3 x 3 = 9. .* to 4"),
        ({"size_max": [1, 2, 3]}, None, r"only 1 \+ 2 \+ 3 = 6"),
        ({"size_min": 3.5}, None, "size_min asks for 3 x 4 = 12. Lower size_min to 3"),
        ({"size_min": 5, "size_max": 4}, None, "between size_min=5 and size_max=4"),
        ({"size_max": 20}, [1] * 9 + [30], "Row 9 alone has a demand of 30"),
        ({"size_min": 5}, [1] * 9 + [30], "demand is 9, but size_min asks for 2 x 5 = 10"),
        ({"size_max": 19}, [10] * 4 + [1] * 6, "No way was found .* add up to 46"),
        ({"size_max": 0.4}, None, "not a share of them. For 40% of 10 rows, give 4"),
        ({"size_min": 0.2}, None, "size_min is a number of rows, not a share"),
        ({"size_max": [4, 4]}, None, "one for each of the 3 clusters"),
        ({"size_max": "10%"}, None, "size_max must be a number"),
        ({"size_min": np.nan}, None, "size_min must be a number"),
        ({"size_min": np.inf}, None, "size_min"),
        ({"size_max": 9}, [-1] * 10, "demand is negative in row 0"),
    ],
)
def test_limits_that_cannot_be_met_are_explained(kind, limits, demand, message):
    with pytest.raises(ValueError, match=message):
        kind(3, **limits).fit(uneven_groups(10), demand=demand)


@pytest.mark.parametrize(
    ("model", "form", "message"),
    [
        (KMedoids(method="pam"), np.asarray, 'need method="auto"'),
        (KMeans(update="median"), np.asarray, 'need update="mean"'),
        (KMedoids(), da.from_array, "cannot run on Dask"),
        (KMeans(), da.from_array, "cannot run on Dask"),
    ],
)
def test_what_cannot_take_limits_says_so(model, form, message):
    with pytest.raises(ValueError, match=message):
        model.set_params(size_max=10).fit(form(uneven_groups(40)))


def test_choose_k_refuses_limits():
    with pytest.raises(ValueError, match="cannot keep size_max"):
        choose_k(uneven_groups(40), estimator=KMeans(size_max=20))


def test_there_is_no_partial_fit_under_limits():
    assert hasattr(KMeans(), "partial_fit")
    assert not hasattr(KMeans(size_max=10), "partial_fit")


@both
def test_scikit_learns_checks(kind):
    reason = "A weighted row cannot be split between clusters, as its copies can."
    expected = {
        f"check_sample_weight_equivalence_on_{data}_data": reason for data in ("dense", "sparse")
    }
    check_estimator(
        kind(2, size_min=1, effort="fast"), expected_failed_checks=expected, on_skip=None
    )
