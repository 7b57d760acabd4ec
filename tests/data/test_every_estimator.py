"""What holds for every estimator on every kind of Dask collection."""

import pickle

import dask
import dask.array as da
import dask.bag as db
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from partition_cases import ESTIMATORS, centres_of, scattered, sorted_blobs
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score

import medoidal
from medoidal import KMeans, KMedoids, choose_k
from medoidal._data import on_dask

X, GROUPS = sorted_blobs(70_000)
FRAME = pd.DataFrame(X, columns=list("abc"))
every_estimator = pytest.mark.parametrize("make", ESTIMATORS.values(), ids=ESTIMATORS)


@every_estimator
def test_a_fit_agrees_with_one_in_memory_and_reports_on_all_rows(make):
    weights = np.arange(len(X)) % 3
    model = make(4).fit(scattered(X), sample_weight=scattered(weights, (0.3, 1)))
    in_memory = make(4).fit(X, sample_weight=weights)

    assert isinstance(model.labels_, da.Array)
    assert model.labels_.shape == (len(X),)
    assert_array_equal(model.labels_.compute(), model.predict(X))
    assert adjusted_rand_score(model.predict(X), GROUPS) == 1
    score = model.score(X, sample_weight=weights)
    assert score == pytest.approx(in_memory.score(X, sample_weight=weights), rel=0.005)
    assert model.score(scattered(X), sample_weight=weights) == pytest.approx(score)
    if hasattr(model, "inertia_"):
        assert model.inertia_ == pytest.approx(-score)


@every_estimator
def test_serving_is_lazy_and_right(make):
    model = make(4).fit(X[::50])
    for method in ["predict", "transform", "predict_proba", "score_samples"]:
        if hasattr(model, method):
            with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed")):
                lazy = getattr(model, method)(scattered(X))
            expected = getattr(model, method)(X)
            assert (lazy.dtype, lazy.shape[1:]) == (expected.dtype, expected.shape[1:])
            assert_array_equal(lazy.compute(), expected)
    with pytest.raises(NotFittedError):
        make(4).predict(scattered(X))


@every_estimator
def test_the_result_depends_on_neither_threads_nor_room(make, monkeypatch):
    data = da.from_array(X, chunks=(3000, 2))
    held = make(4).set_params(n_jobs=2).fit(data)
    monkeypatch.setattr(on_dask, "_MOST_LOCAL_BYTES", 0)
    assert_array_equal(centres_of(make(4).set_params(n_jobs=1).fit(data)), centres_of(held))


@pytest.mark.parametrize("make", [ESTIMATORS["medoids"], ESTIMATORS["means"]])
class TestBothFamilies:
    def test_labels_line_up_with_a_frame_from_files(self, make, tmp_path):
        dd.from_pandas(FRAME.assign(group=GROUPS, note="x" * 50), 7).to_parquet(tmp_path)
        frame = dd.read_parquet(tmp_path)
        model = make(4).fit(frame[["a", "b", "c"]], sample_weight=frame["group"] + 1)
        assert model.feature_names_in_.tolist() == ["a", "b", "c"]
        for labels in (model.labels_, model.predict(frame[["a", "b", "c"]])):
            both = frame.assign(cluster=labels)[["group", "cluster"]].compute()
            assert adjusted_rand_score(both["group"], both["cluster"]) == 1

    @pytest.mark.parametrize("step", ["merge", "set_index", "shuffle", "repartition"])
    def test_weights_and_labels_follow_their_rows_through_a_shuffle(self, make, step):
        keys = np.random.default_rng(0).integers(50, size=len(X))
        frame = dd.from_pandas(FRAME.assign(group=GROUPS, key=keys).iloc[::9], 6)
        frame = {
            "merge": lambda: frame.merge(dd.from_pandas(pd.DataFrame({"key": range(50)}), 6)),
            "set_index": lambda: frame.set_index("key"),
            "shuffle": lambda: frame.shuffle("key"),
            "repartition": lambda: frame.repartition(npartitions=4),
        }[step]()
        rows = frame[["a", "b", "c"]]
        one = make(1).fit(rows, sample_weight=frame["group"] == 2)
        assert_allclose(one.cluster_centers_[0], X[GROUPS == 2].mean(axis=0), atol=0.5)
        both = frame.assign(cluster=make(4).fit(rows).labels_).compute()
        assert adjusted_rand_score(both["group"], both["cluster"]) == 1

    def test_a_pickle_holds_neither_the_data_nor_its_functions(self, make):
        model = make(4).fit(scattered(X).map_blocks(lambda block: block))
        pickled = pickle.dumps(model)
        assert len(pickled) < 10_000
        assert_array_equal(pickle.loads(pickled).predict(X), model.labels_.compute())

    def test_a_lazy_call_that_cannot_work_fails_at_once(self, make):
        model = make(4).fit(X[::100])
        with pytest.raises(ValueError, match="2 features, but the fit had 3"):
            model.predict(scattered(X)[:, :2])
        with pytest.raises(ValueError, match="not the pandas frame"):
            model.set_output(transform="pandas").transform(scattered(X))
        with pytest.raises(TypeError, match="not a name"):
            model.fit(scattered(FRAME), sample_weight="a")

    def test_a_tiny_far_group_gets_a_cluster(self, make):
        rows = X.copy()
        rows[30_000:30_002] += 1e5
        labels = make(5).fit(scattered(rows)).predict(rows)
        assert np.count_nonzero(labels == labels[30_000]) == 2

    def test_a_partition_without_weight_is_labelled_and_moves_nothing(self, make):
        weights = (GROUPS > 0).astype(float)
        model = make(3).fit(da.from_array(X, (17_500, 3)), sample_weight=weights)
        assert_allclose(np.sort(model.cluster_centers_[:, 0]), 0, atol=0.3)
        assert model.labels_.compute().shape == (len(X),)

    def test_labels_outlive_a_later_fit(self, make):
        model = make(4).fit(scattered(X))
        labels, expected = model.labels_, model.predict(X)
        model.fit(-X[::100])
        assert_array_equal(labels.compute(), expected)

    def test_a_saved_model_leaves_the_lazy_labels_out(self, make, tmp_path):
        model = make(4).fit(scattered(FRAME))
        medoidal.save(model, tmp_path / "model")
        loaded = medoidal.load(tmp_path / "model")
        assert not hasattr(loaded, "labels_")
        assert_array_equal(loaded.predict(FRAME), model.labels_.compute())

    def test_bad_input_is_named(self, make):
        rows = X.copy()
        rows[50_003, 1] = np.nan
        data = da.from_array(X, (10_000, 3))
        for arguments, complaint in [
            (
                [da.from_array(rows, (10_000, 3))],
                "partition 5, whose row 0 is row 50,000.*NaN at row 3",
            ),
            ([data[:0]], "no rows"),
            ([data[:3]], "n_clusters=4 is more than"),
            ([data, None, da.ones(9)], "sample_weight has 9 rows, but X has 70,000"),
            ([data, None, da.zeros(len(X))], "zero in every row"),
            ([data, None, -data[:, 0]], "negative"),
        ]:
            with pytest.raises(ValueError, match=complaint):
                make(4).fit(*arguments)
        with pytest.raises(TypeError, match="Dask array, frame, series or bag"):
            make(4).fit(dask.delayed(X))


@pytest.mark.parametrize("estimator", [None, KMedoids(metric="manhattan", fixed_medoids=[69_999])])
def test_choose_k(estimator):
    choice = choose_k(
        scattered(FRAME), range(2, 8), estimator=estimator, stability=2, random_state=0
    )
    assert choice.k == 4
    assert choice.stability.min() > 0.9
    assert adjusted_rand_score(choice.estimator.labels_.compute(), GROUPS) == 1


def test_a_bags_partitions_need_not_be_lists():
    model = KMedoids(1, lambda a, b: abs(a - b)).fit(db.range(101, 4))
    assert model.cluster_centers_ == [50]


def test_what_cannot_run_on_dask_names_what_can():
    data = scattered(X)
    for method in ["fasterpam", "pam", "alternate", "clara", "clarans"]:
        with pytest.raises(ValueError, match=rf'"{method}" needs the rows in memory.*"auto"'):
            KMedoids(method=method).fit(data)
    with pytest.raises(ValueError, match=r"precomputed.*default method"):
        KMedoids(metric="precomputed").fit(data)
    with pytest.raises(TypeError, match="Pass a Dask collection to fit"):
        KMeans().partial_fit(data)
    for function in (medoidal.medoid, medoidal.pairwise_distances):
        with pytest.raises(TypeError, match="needs rows in memory"):
            function(data)
    with pytest.raises(TypeError, match="needs rows in memory"):
        medoidal.silhouette_score(data, GROUPS)
