import datetime as dt
import json
import zipfile
from collections import Counter
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn.cluster
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.exceptions import NotFittedError

import medoidal
from medoidal import KMeans, KMedoids, load, save
from medoidal._persistence.codec import Codec

RNG = np.random.default_rng(0)
POINTS = RNG.random((30, 3))
WORDS = ["cat", "cot", "coat", "horse", "house", "hose", "é", "éé"]
FRAME = pd.DataFrame(
    {
        "size": np.where(POINTS[:, 0] < 0.1, np.nan, POINTS[:, 1]),
        "colour": RNG.choice(["red", "blue", None], 30),
        "fit": pd.Categorical(RNG.choice(list("SML"), 30), list("SML"), ordered=True),
        "day": pd.date_range("2024-01-01", periods=30, tz="Europe/Paris"),
        "ill": POINTS[:, 2] < 0.3,
    }
)
BINNED = FRAME[["size"]].assign(
    band=pd.cut(FRAME["size"], 3),
    tenth=pd.cut(range(30), [0, 10, 20, 30], right=False),
    spell=pd.cut(FRAME["day"].dt.tz_localize(None), 2),
    week=pd.Categorical(FRAME["day"].dt.tz_localize(None).dt.to_period("W")),
)
MATRIX = np.abs(POINTS[:, :1] - POINTS[:, 0])
KINDS_OF_DATA = {
    "numbers": ("auto", None, POINTS),
    "learnt covariance": ("mahalanobis", None, POINTS),
    "learnt variances": ("seuclidean", None, POINTS),
    "parameters": ("minkowski", {"p": np.inf}, POINTS),
    "pandas": ("gower", {"column_types": {"ill": "asymmetric"}}, FRAME),
    "intervals and periods": ("auto", None, BINNED),
    "polars": ("gower", {"column_weights": {"size": 0}}, pl.from_pandas(FRAME)),
    "strings": ("auto", None, np.array(WORDS)),
    "series of strings": ("jaro-winkler", None, pd.Series(WORDS, name="word")),
    "sets": ("jaccard", None, [set(word) for word in WORDS]),
    "time series": ("dtw", {"band": 3}, [RNG.random(n) for n in range(4, 12)]),
    "masked series": ("dtw", None, np.ma.masked_greater(MATRIX, 0.4)),
    "channels first": ("dtw", {"channels_first": True}, POINTS.reshape(5, 2, 9)),
    "radians": ("haversine", {"radians": True, "longitude_first": True}, POINTS[:, :2]),
    "counts": ("tanimoto", None, (POINTS * 4).astype(int)),
    "counted members": ("tanimoto", None, [dict(Counter(word)) for word in WORDS]),
    "sparse": ("cosine", None, sparse.csr_array(POINTS)),
    "matrix": ("precomputed", None, MATRIX),
}


def reloaded(model, folder, **options):
    save(model, folder / "model")
    return load(folder / "model", **options)


@pytest.mark.parametrize(("metric", "params", "X"), KINDS_OF_DATA.values(), ids=KINDS_OF_DATA)
def test_medoids_of_every_kind_measure_the_same_after_loading(tmp_path, metric, params, X):
    model = KMedoids(3, metric, metric_params=params, random_state=0).fit(X)
    loaded = reloaded(reloaded(model, tmp_path), tmp_path)
    assert np.array_equal(loaded.transform(X), model.transform(X))
    assert loaded.get_params() == model.get_params()
    assert type(loaded.cluster_centers_) is type(model.cluster_centers_)
    assert repr(loaded.cluster_centers_) == repr(model.cluster_centers_) or metric == "jaccard"


@pytest.mark.parametrize("name", ["KMeans", "FuzzyCMeans", "KHarmonicMeans", "GaussianMixture"])
def test_centroid_methods_come_back_whole(tmp_path, name):
    X = pd.DataFrame(POINTS, columns=list("abc"))
    model = getattr(medoidal, name)(2, random_state=np.random.RandomState(0)).fit(X)
    loaded = reloaded(model, tmp_path)
    np.testing.assert_equal(vars(loaded), vars(model) | {"random_state": None})
    assert np.array_equal(loaded.predict(X), model.predict(X))


def test_a_function_is_not_saved_and_must_be_given_again(tmp_path):
    def length_gap(first, second):
        return abs(len(first) - len(second))

    model = KMedoids(2, length_gap, random_state=0).fit(WORDS)
    assert np.array_equal(
        reloaded(model, tmp_path, metric=length_gap).predict(WORDS), model.labels_
    )
    with pytest.raises(ValueError, match=r"length_gap .* load\(path, metric=function\)"):
        load(tmp_path / "model")


def test_what_cannot_be_saved_is_refused_and_leaves_no_file(tmp_path):
    with pytest.raises(NotFittedError):
        save(KMeans(), tmp_path / "model")
    with pytest.raises(TypeError, match="not sklearn"):
        save(sklearn.cluster.KMeans(), tmp_path / "model")
    with pytest.raises(TypeError, match="holds a complex"):
        save(KMedoids(1, lambda a, b: abs(a - b)).fit([1j, 2j]), tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.fixture
def saved(tmp_path):
    save(KMedoids(2, random_state=0).fit(POINTS), path := tmp_path / "model")
    return path


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 99, "written_by": "9.0"}, "format 99.* Upgrade to medoidal 9.0"),
        ({"format": "other"}, "not a saved model"),
        ({"estimator": "choose_k"}, "unknown estimator"),
        ({"fitted": {}}, "damaged"),
        ({"params": {"init": {"eval": "1"}}}, "damaged"),
    ],
)
def test_a_newer_or_altered_file_is_refused(saved, changes, message):
    with zipfile.ZipFile(saved) as file:
        members = {name: file.read(name) for name in file.namelist()}
    members["model.json"] = json.dumps(json.loads(members["model.json"]) | changes)
    with zipfile.ZipFile(saved, "w") as file:
        for name, content in members.items():
            file.writestr(name, content)
    with pytest.raises(ValueError, match=message):
        load(saved)


def test_damage_anywhere_is_refused_or_harmless(saved):
    whole, expected, complaints = saved.read_bytes(), load(saved).transform(POINTS), []
    for place in range(0, len(whole), 7):
        flipped = whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :]
        for damaged in (whole[:place], flipped):
            saved.write_bytes(damaged)
            try:
                model = load(saved)
            except ValueError as error:
                complaints.append(str(error))
            else:
                assert np.array_equal(model.transform(POINTS), expected)
    assert all("damaged" in complaint for complaint in complaints)


CELLS = st.one_of(
    *(st.none(), st.booleans(), st.integers(), st.floats(allow_nan=False), st.text(), st.binary()),
    *(
        st.dates(),
        st.datetimes(),
        st.times(),
        st.just(dt.timedelta(3, 4)),
        st.just(Decimal("1.10")),
    ),
)


@given(
    st.recursive(
        CELLS | st.frozensets(st.text()),
        lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(CELLS, inner),
        max_leaves=8,
    )
)
def test_values_survive_strict_json(value):
    codec = Codec({})
    assert codec.decode(json.loads(json.dumps(codec.encode(value), allow_nan=False))) == value


def test_odd_medoids_load(tmp_path):
    words = pd.arrays.ArrowExtensionArray(pa.array(list("aabc")).dictionary_encode())
    for metric, X in [
        ("gower", pd.DataFrame({"word": words, "x": [0, 1, 2, 9]})),
        ("hamming", [[], [], ["a"], []]),
    ]:
        model = KMedoids(1, metric).fit(X)
        save(model, tmp_path / "model")
        np.testing.assert_array_equal(load(tmp_path / "model").transform(X), model.transform(X))
