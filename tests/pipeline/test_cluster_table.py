import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from command_runner import GROUPS, customers, run, summary

from medoidal import cluster_table, load


@pytest.fixture
def csv(tmp_path):
    customers().write_csv(path := tmp_path / "customers.csv")
    return path


@pytest.mark.parametrize(
    ("options", "keywords"),
    [
        ("-k 5 --ignore age --seed 3", {"k": 5, "ignore": "age", "seed": 3}),
        ("--k-range 4-5 --describe plan", {"k_range": range(4, 6), "describe": ["plan"]}),
        ("-k 5 --weight age --scale range", {"k": 5, "weight": "age", "scale": "range"}),
        (
            "-k 4 --ordered plan=Plus,Basic,Café --metric minkowski --metric-param p=1",
            {
                "k": 4,
                "ordered": {"plan": ["Plus", "Basic", "Café"]},
                "metric": "minkowski",
                "metric_param": {"p": np.int64(1)},
            },
        ),
    ],
)
def test_frames_and_paths_get_the_commands_clusters(csv, options, keywords):
    expected = pl.read_csv(run("cluster", csv, "-o", "-", *options.split()).stdout_bytes)
    for data in (csv, customers(), pd.read_csv(csv)):
        result = cluster_table(data, **keywords)
        assert result.labels.tolist() == expected["cluster"].to_list()
        np.testing.assert_allclose(result.distances, expected["distance"], atol=1e-6)


def test_the_result_follows_a_pandas_frames_rows_and_index():
    frame = customers().to_pandas().set_index("name").drop(columns="id").iloc[::-1]
    frame = frame.mask(np.arange(60)[:, None] + np.zeros(3) == 7)
    before = frame.copy()
    result = cluster_table(frame, 3)
    assert result.labels.tolist() == np.where(np.arange(60) == 7, -1, GROUPS[::-1]).tolist()
    assert np.flatnonzero(np.isnan(result.distances)).tolist() == [7]
    assert result.medoids.equals(frame.loc[result.medoids.index])
    assert result.medoids["plan"].tolist() == ["Basic", "Plus", "Café"]
    assert f"row {result.medoids.index[0]}" in result.to_html()
    assert frame.equals(before)


def test_the_profile_has_each_clusters_means_and_shares():
    frame = customers().to_pandas().assign(churn=np.arange(60) % 7 == 0, size=np.arange(60) % 2)
    profile = cluster_table(frame, 3, describe=["churn", "size"]).profile
    means = frame.groupby(GROUPS)[["age", "spend", "size", "churn"]].mean()
    np.testing.assert_allclose(profile[["age", "spend", "size", "churn=true"]], means)
    assert profile["plan=Plus"].tolist() == [0, 1, 0]
    assert profile["size_2"].tolist() == [30, 20, 10]
    assert profile.index.name == "cluster"


def test_a_folder_gives_every_rows_label(tmp_path):
    for number, part in enumerate(customers().iter_slices(25)):
        part.write_csv(tmp_path / f"part-{number}.csv")
    result = cluster_table(tmp_path, 3)
    assert result.labels.tolist() == GROUPS.tolist()
    assert result.medoids["age"].to_list() == cluster_table(customers(), 3).medoids["age"].to_list()


def test_the_model_predicts_frames_and_files_after_loading(csv, tmp_path):
    result = cluster_table(customers().to_pandas(), 4)
    result.save(model := tmp_path / "model.npz")
    assert summary("predict", model, csv)["labels"] == result.labels.tolist()
    for data in (csv, customers(), customers().to_pandas()):
        assert np.array_equal(result.predict(data), result.labels)
        assert np.array_equal(load(model).predict(data), result.labels)


def test_pandas_own_types_are_read():
    days = pd.Series(pd.Timestamp("2020-01-01", tz="Europe/Paris") + pd.to_timedelta(GROUPS, "D"))
    frame = pd.DataFrame(
        {
            "count": pd.array([None, *GROUPS[1:]], "Int64"),
            "code": pd.Categorical([None, *GROUPS[1:]]),
            "band": pd.cut(GROUPS, 3),
            "day": days,
            "wait": pd.to_timedelta(GROUPS, "h"),
            "mixed": [["one", "two", 3.5][group] for group in GROUPS],
            7: [dt.date(2000 + group, 7, 2) for group in GROUPS],
        }
    )
    result = cluster_table(frame, 3)
    assert result.labels.tolist() == GROUPS.tolist()
    kinds = [column.kind for column in result.model.recipe.columns]
    assert kinds == ["number", "category", "category", "date", "number", "category", "date"]
    np.testing.assert_allclose(result.profile["7"], [2000.5, 2001.5, 2002.5], atol=0.01)


def test_notes_and_errors_name_the_keywords():
    notes = cluster_table(customers(), 3).notes
    assert "Left out as identifiers: id and name (columns, numeric or categorical)." in notes
    frame = pd.DataFrame({"x": ["1.5"] * 20 + ["lots"]}, index=range(100, 121))
    with pytest.raises(ValueError, match="row 120: 'lots'") as caught:
        cluster_table(frame, 2)
    assert caught.value.__notes__ == ["In Python, --missing is the keyword missing."]


@pytest.mark.parametrize(
    ("data", "keywords", "message"),
    [
        (customers(), {"k": 0}, "k must be"),
        (customers(), {"scale": "minmax"}, "Choose from"),
        (customers(), {"describe": "pln"}, "Did you mean 'plan'"),
        (customers(), {"label": "name,id"}, "takes one column"),
        (customers(), {"sheet": 2}, "for reading files"),
        (customers(), {"metric": max}, "use KMedoids"),
        (customers().clear(), {}, "is empty"),
        (3, {}, "not int"),
    ],
)
def test_bad_arguments_are_named(data, keywords, message):
    with pytest.raises((ValueError, TypeError), match=message):
        cluster_table(data, **keywords)
