import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.spatial.distance import pdist
from selection_cases import blobs, misspelt_words
from sklearn import cluster, datasets
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

from medoidal import FuzzyCMeans, GaussianMixture, KHarmonicMeans, KMeans, KMedoids, choose_k

FEW = range(2, 9)
MEANS_AND_MEDOIDS = pytest.mark.parametrize("estimator", [KMeans(), KMedoids()], ids=repr)


@pytest.mark.parametrize(
    "estimator",
    [
        None,
        KMeans(update="median"),
        KMedoids(),
        KMedoids(metric="manhattan", method="clara"),
        KMedoids(squared=True),
        KMedoids(metric=lambda a, b: np.abs(a - b).max()),
        FuzzyCMeans(),
        KHarmonicMeans(),
        GaussianMixture(),
        cluster.AgglomerativeClustering(),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_any_estimator(estimator):
    X, truth = blobs([30, 40, 20, 50])
    choice = choose_k(X, FEW, estimator=estimator, random_state=0)
    assert choice.k == 4 == max(choice.scores, key=choice.scores.get)
    assert list(choice.scores) == list(FEW)
    assert adjusted_rand_score(truth, clone(choice.estimator).fit_predict(X)) == 1
    assert not hasattr(estimator, "n_features_in_")


def test_numbers_get_kmeans_and_other_data_kmedoids():
    X, truth = blobs()
    table = pd.DataFrame(X, columns=["x", "y", "z"]).assign(kind=np.array(list("abcd"))[truth])
    cases = [(X, KMeans, 4), (sparse.csr_array(X), KMeans, 4), (table, KMedoids, 4)]
    for data, kind, k in [*cases, (misspelt_words(), KMedoids, 12)]:
        choice = choose_k(data, random_state=0)
        assert (type(choice.estimator), choice.k) == (kind, k)


def test_precomputed_and_cosine():
    X, _ = blobs()
    assert choose_k(pdist(X), FEW, estimator=KMedoids(metric="precomputed")).k == 4
    rng = np.random.default_rng(0)
    rays = (np.eye(5)[np.arange(300) % 5] + rng.normal(0, 0.1, (300, 5))) * rng.random((300, 1))
    assert choose_k(rays, FEW, estimator=KMeans(metric="cosine"), random_state=0).k == 5


@settings(max_examples=10)
@given(
    st.lists(st.integers(40, 200), min_size=2, max_size=7), st.integers(2, 12), st.integers(0, 99)
)
def test_separated_blobs(sizes, n_features, seed):
    X, _ = blobs(sizes, n_features, seed)
    assert choose_k(X, range(2, 11), random_state=seed).k == len(sizes)


def test_groups_of_clusters_do_not_hide_the_clusters():
    X, truth = blobs([50] * 6, 2)
    X[truth >= 3] += 200
    assert choose_k(X, method="silhouette", random_state=0).k == 2
    choice = choose_k(X, random_state=0)
    assert (choice.k, choice.runners_up[0]) == (6, 2)
    assert "Next best: 2" in str(choice)


def test_an_outlier_does_not_hide_touching_clusters():
    X, truth = blobs([200] * 4, 2)
    X = np.r_[X - 7 * np.c_[truth // 2, truth % 2], [[1e5, 1e5]]]
    choice = choose_k(X, random_state=0)
    assert (choice.k, choice.scores[2]) == (5, 0)


@pytest.mark.parametrize(
    ("load", "k", "overlapping"),
    [
        (datasets.load_breast_cancer, 2, True),
        (datasets.load_wine, 3, True),
        (datasets.load_iris, 2, False),
    ],
)
def test_real_tables(load, k, overlapping):
    choice = choose_k(scale(load().data), FEW, random_state=0)
    assert (choice.k, choice.overlapping) == (k, overlapping)
    assert ("slices of a continuum" in str(choice)) == overlapping


def test_a_close_call_is_reported():
    noise = np.random.default_rng(0).normal(size=(300, 1))
    clear, narrow = (
        choose_k(
            noise + np.repeat([[0], [8], [far]], 100, axis=0), method="silhouette", random_state=0
        )
        for far in (16, 31)
    )
    assert (clear.k, clear.close) == (3, ())
    assert {narrow.k, *narrow.close} == {2, 3}
    assert "close call" in str(narrow)


@pytest.mark.parametrize(
    ("sizes", "centres"),
    [([950, 50], [[0, 0], [15, 0]]), ([20_000, 50, 50, 50], [[0, 0], [50, 0], [0, 50], [-50, 0]])],
)
def test_medoids_find_small_far_groups(sizes, centres):
    X = np.random.default_rng(0).normal(size=(sum(sizes), 2)) + np.repeat(centres, sizes, axis=0)
    choice = choose_k(X, estimator=KMedoids(), random_state=0)
    assert sorted(np.bincount(choice.estimator.labels_)) == sorted(sizes)


def test_repeated_misspellings_are_no_clusters():
    spellings = [
        "manchester manchestor manchster mancester manchestr",
        "birmingham birmingam burmingham birminghan birmingha",
        "liverpool liverpol livrpool liverpoole liverpooll",
    ]
    assert choose_k(" ".join(spellings).split() * 2, random_state=0).k == 3


@MEANS_AND_MEDOIDS
def test_a_wide_range_goes_from_coarse_to_fine(estimator):
    centres = 30 * np.indices((11, 7)).reshape(2, -1).T
    X = np.random.default_rng(0).normal(size=(77 * 60, 2)) + np.repeat(centres, 60, axis=0)
    choice = choose_k(X, range(2, 601), estimator=estimator, random_state=0)
    assert choice.k == 77
    assert {76, 78} < choice.scores.keys()
    assert sum(choice.scores) < 8 * 600


def test_a_metric_without_an_estimator_or_in_place_of_its_own():
    X, _ = blobs()
    assert choose_k(pdist(X), FEW, metric="precomputed", random_state=0).k == 4
    given = KMedoids(metric="cosine")
    choice = choose_k(X, FEW, estimator=given, metric="minkowski", metric_params={"p": 3})
    assert (choice.k, choice.estimator.metric_params, given.metric) == (4, {"p": 3}, "cosine")


def test_a_pipeline_is_judged_after_its_transforms():
    X, truth = blobs(n_features=2)
    X[:, 0] *= 1e4
    given = make_pipeline(StandardScaler(), KMedoids())
    choice = choose_k(X, FEW, estimator=given, random_state=0)
    assert choice.scores == choose_k(scale(X), FEW, estimator=KMedoids(), random_state=0).scores
    assert adjusted_rand_score(truth, choice.estimator.predict(X)) > 0.95
    assert not hasattr(given[0], "mean_")


def test_digits():
    assert abs(choose_k(datasets.load_digits().data, random_state=0).k - 10) <= 3


@pytest.mark.parametrize(("name", "k"), [("s4", 15), ("a3", 50), ("unbalance", 8), ("r15", 15)])
def test_public_sets(public_data, name, k):
    X = np.loadtxt(public_data / "sipu" / f"{name}.data.gz")
    assert choose_k(X, range(2, max(2 * k, 20) + 1), random_state=0).k == k


@MEANS_AND_MEDOIDS
def test_a_small_far_group_among_many_sorted_rows(estimator):
    X, truth = blobs([30_000, 20_000, 10_000, 15], 2)
    X[truth == 3] += 3000
    choice = choose_k(X, FEW, estimator=estimator, random_state=0)
    assert adjusted_rand_score(truth, choice.estimator.labels_) > 0.999
    assert choice.k == 4


@pytest.mark.parametrize("factor", [1e-30, 1e30])
@MEANS_AND_MEDOIDS
def test_units_do_not_matter(estimator, factor):
    X, _ = blobs()
    plain, scaled = (choose_k(x, FEW, estimator=estimator, random_state=0) for x in (X, X * factor))
    assert (scaled.k, scaled.scores[4]) == (4, pytest.approx(plain.scores[4], rel=0.05))


@MEANS_AND_MEDOIDS
def test_weights(estimator):
    X, truth = blobs()
    weights = 1000.0 * (truth != 1)
    choice = choose_k(X, FEW, estimator=estimator, sample_weight=weights, random_state=0)
    without = choose_k(X[truth != 1], FEW, estimator=estimator, random_state=0)
    assert (choice.k, len(choice.estimator.labels_)) == (3, len(X))
    assert choice.scores == pytest.approx(without.scores)
    assert choice.estimator.inertia_ == pytest.approx(1000 * without.estimator.inertia_)


def test_one_heavy_row_leaves_room_in_the_sample_for_the_others():
    X, _ = blobs([2000, 2000, 2000])
    weights = np.r_[1e7, np.ones(5999)]
    choice = choose_k(X, [3], estimator=KMedoids(), sample_weight=weights, allow_one=False)
    assert choice.scores[3] > 0.8


def test_a_seed_gives_one_result_on_any_threads():
    X, _ = blobs([1500, 1500, 1000])
    one, two = (choose_k(X, FEW, estimator=KMedoids(random_state=3, n_jobs=n)) for n in (1, 2))
    assert one.scores == two.scores
    assert_array_equal(one.estimator.labels_, KMedoids(3, random_state=3).fit(X).labels_)


def test_fixed_medoids_stay_and_bound_k():
    estimator = KMedoids(fixed_medoids=[0, 70, 160])
    choice = choose_k(blobs()[0], FEW, estimator=estimator, random_state=0)
    assert (choice.k, min(choice.scores)) == (4, 3)
    assert choice.estimator.medoid_indices_[:3].tolist() == [0, 70, 160]


@pytest.mark.parametrize(("k_range", "k"), [([2, 3, 4], 4), ([5, 6, 7], 5)])
def test_the_edge_of_the_range_is_reported(k_range, k):
    with pytest.warns(UserWarning, match=f"best k, {k}, is at the edge"):
        choice = choose_k(blobs()[0], k_range, random_state=0)
    assert choice.at_edge
    assert "edge" in str(choice)


def test_a_range_with_gaps():
    choice = choose_k(blobs([40] * 12, 2)[0], [24, 6, 12, 1, 12], random_state=0)
    assert (choice.k, list(choice.scores)) == (12, [1, 6, 12, 24])


@pytest.mark.parametrize("method", ["auto", "silhouette", "calinski-harabasz", "bic", "gap"])
@MEANS_AND_MEDOIDS
def test_few_rows_and_few_distinct_rows(estimator, method):
    def k(X):
        return choose_k(X, estimator=estimator, method=method, random_state=0).k

    assert k([[0], [1], [50]]) == 2
    assert k(np.repeat([[0, 0], [0, 5], [9, 1]], 30, axis=0)) == 3
    assert k(np.ones((40, 2))) == 1


@MEANS_AND_MEDOIDS
def test_stability_tells_a_true_cluster_from_halves_of_one(estimator):
    X, _ = blobs([100, 400], 8)
    choice = choose_k(X, [3], estimator=estimator, stability=True, allow_one=False, random_state=0)
    whole = choice.estimator.labels_[0]
    assert choice.stability[whole] > 0.95
    assert np.delete(choice.stability, whole).max() < 0.75
    assert choose_k(X, FEW, estimator=estimator).stability is None


def test_plot():
    choice = choose_k(blobs()[0], FEW, random_state=0)
    curve, mark = choice.plot(Figure().subplots()).lines
    assert dict(curve.get_xydata().tolist()) == choice.scores
    assert mark.get_xdata()[0] == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "elbow"}, "Choose from: auto, silhouette-elbow"),
        ({"k_range": 5}, "k_range must list"),
        ({"k_range": []}, "k_range must list"),
        ({"k_range": (2, 10)}, "two values or a span"),
        ({"k_range": [0, 2]}, "at least 1, not 0"),
        ({"k_range": [2.5]}, "whole number"),
        ({"k_range": [400]}, "only be judged from 1 to 309"),
        ({"method_params": {"frame": 5}}, "takes no method_params"),
        ({"method": "genetic", "method_params": {"size": 5}}, "Choose from: fitness, weights"),
        ({"estimator": GaussianMixture(), "metric": "cosine"}, "GaussianMixture takes no metric"),
        ({"stability": -1}, "stability"),
        ({"sample_size": 10}, "sample_size must be a whole number of at least 21"),
        ({"sample_weight": [1, 2]}, "there are 310 rows"),
        ({"estimator": KMedoids(init=[0, 1])}, "init fixes k"),
        ({"estimator": KMedoids(metric="far")}, "Unknown metric"),
        ({"estimator": KMedoids(effort="huge")}, "Unknown effort"),
        ({"estimator": cluster.Birch(), "sample_weight": 1}, "Birch takes no sample_weight"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        choose_k(blobs()[0], **options)


@pytest.mark.parametrize("estimator", [KMeans, "kmeans", cluster.DBSCAN()], ids=repr)
def test_what_is_no_estimator_with_a_k(estimator):
    with pytest.raises(TypeError, match="with n_clusters or n_components"):
        choose_k(blobs()[0], estimator=estimator)
