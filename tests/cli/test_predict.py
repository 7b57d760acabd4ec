import datetime as dt

import numpy as np
import polars as pl
import pytest
from command_runner import GROUPS, customers, refusal, run, summary

from medoidal import KMeans, KMedoids, load, save


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    customers().write_csv("old.csv")
    return tmp_path


@pytest.mark.parametrize(
    "options", ["", "--columns age,spend", "--columns name", "--method kmeans", "--method mixture"]
)
def test_predict_repeats_the_fit_on_rows_in_any_order_and_spelling(folder, options):
    run("cluster", "old.csv", "-k", 4, "--save", "model", "-o", "fit.csv", *options.split())
    rows = customers()[::-3, ::-1].rename(str.upper).with_columns(pl.col("PLAN").str.to_lowercase())
    rows.write_csv("new.csv", separator=";", decimal_comma=True)
    printed = run("predict", "model", "new.csv", "--labels-only").stdout_bytes
    found = pl.read_csv(printed, separator=";", decimal_comma=True)
    expected = pl.read_csv("fit.csv")[::-3]
    assert found["cluster"].equals(expected["cluster"])
    np.testing.assert_allclose(found["distance"], expected["distance"], atol=1e-5)


def test_new_categories_and_gaps_are_placed_and_noted(folder):
    run("cluster", "old.csv", "-k", 3, "--save", "model")
    (folder / "new.csv").write_text("id,plan,age,spend\n1,Gold,44,NA\n2,,,\n")
    found = summary("predict", "model", "new.csv")
    assert found["labels"] == [1, None]
    assert "plan has a new category in 1 row." in found["notes"]


def test_one_row_without_a_header_is_matched_by_position(folder):
    run("cluster", "old.csv", "-k", 3, "--save", "model")
    (folder / "new.csv").write_text("99999,Al,Plus,44,5100.5\n")
    assert summary("predict", "model", "new.csv")["labels"] == [1]


def test_what_does_not_fit_the_model_is_refused(folder):
    run("cluster", "old.csv", "-k", 3, "--save", "model.csv")
    customers().drop("age").write_csv("new.csv")
    assert "needs the column 'age'" in refusal("predict", "model.csv", "new.csv")
    assert "is the input" in refusal("predict", "model.csv", "old.csv", "-o", "model.csv")
    assert "not a saved model" in refusal("predict", "new.csv", "old.csv")


def test_python_predicts_from_raw_frames_with_the_commands_model(folder):
    run("cluster", "old.csv", "-k", 3, "--save", "model")
    for frame in (customers(), customers().to_pandas()):
        assert np.array_equal(load("model").predict(frame), GROUPS)


MIXED = customers().select(
    "plan",
    "spend",
    old=pl.col("age") > 40,
    born=pl.lit(dt.date(2020, 1, 1)) - pl.duration(days=365 * pl.col("age")),
)


@pytest.mark.parametrize(
    ("estimator", "frame", "convert"),
    [
        (KMeans, customers().select("age", "spend"), pl.DataFrame.to_pandas),
        (KMedoids, customers().select("age", "spend"), pl.DataFrame.to_numpy),
        (KMedoids, MIXED, pl.DataFrame.clone),
        (KMedoids, customers().select("name"), lambda frame: frame["name"].to_list()),
    ],
)
def test_the_command_predicts_with_a_model_from_python(folder, estimator, frame, convert):
    model = estimator(4, random_state=0).fit(convert(frame))
    save(model, "model")
    frame.write_csv("new.csv")
    run("predict", "model", "new.csv", "-o", "out.parquet")
    found = pl.read_parquet("out.parquet")
    assert np.array_equal(found["cluster"], model.labels_)
    np.testing.assert_allclose(found["distance"], model.transform(convert(frame)).min(1), 1e-6)


@pytest.mark.parametrize("method", ["kmedoids", "kmeans", "fuzzy"])
def test_predict_repeats_the_distances_to_the_last_digit(tmp_path, method):
    rows, fitted, again, model = (tmp_path / name for name in ("a.csv", "b.csv", "c.csv", "model"))
    pl.DataFrame(np.random.default_rng(0).lognormal(size=(500, 20))).write_csv(rows)
    run("cluster", rows, "-k", 3, "--method", method, "-o", fitted, "--save", model)
    run("predict", model, rows, "-o", again)
    assert pl.read_csv(again).equals(pl.read_csv(fitted).drop("is_medoid"))
