"""Tables whose groups are lost if a column is misread or badly scaled."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from command_runner import refusal, summary
from sklearn.metrics import adjusted_rand_score


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def check_groups(columns, groups, *options):
    """`cluster` finds the groups, and `predict` repeats them."""
    pl.DataFrame(columns).write_csv("rows.csv")
    found = summary("cluster", "rows.csv", "-k", len(set(groups)), "--save", "m.npz", *options)
    assert adjusted_rand_score(groups, found["labels"]) == 1
    assert summary("predict", "m.npz", "rows.csv")["labels"] == found["labels"]
    return found


@pytest.mark.parametrize("options", ["", "--method kmeans", "--metric gower"])
@pytest.mark.parametrize(
    ("sizes", "centres"),
    [
        ([960, 20, 20], [50, 150, 1050]),
        ([960, 20, 20], [50, 1000, 1030]),
        ([1980, 10, 10], [0, -1e4, -500]),
        ([980, 20], [50, 150]),
        ([960, 20, 20], [0, 100, 1000]),
        ([900, 70, 30], [0, -100, -1000]),
        ([800, 150, 25, 25], [50, 300, 1000, 1030]),
    ],
)
def test_small_far_groups_survive_scaling(sizes, centres, options):
    groups = np.repeat(range(len(sizes)), sizes)
    x, y = np.random.default_rng(0).normal(np.array(centres)[groups], size=(2, len(groups)))
    check_groups({"x": x, "y": y}, groups, *options.split())


@pytest.mark.parametrize("options", ["", "--method kmeans", "--metric gower"])
def test_a_wild_value_neither_flattens_its_column_nor_takes_a_cluster(options):
    groups, rng = np.repeat([0, 1], 100), np.random.default_rng(0)
    x = rng.normal(20 * groups)
    x[-1] = 1e9
    check_groups({"x": x, "y": rng.normal(size=200)}, groups, *options.split())


@pytest.mark.parametrize("options", ["", "--metric gower"])
def test_a_wild_date_does_not_flatten_its_column(options):
    groups, rng = np.repeat([0, 1], 100), np.random.default_rng(0)
    ends = [f"{2010 + 10 * group}-0{rng.integers(1, 10)}-15" for group in groups[:-1]]
    check_groups(
        {"end": [*ends, "9999-12-31"], "y": rng.normal(size=200)}, groups, *options.split()
    )


@pytest.mark.parametrize("method", ["kmeans", "fuzzy", "harmonic", "mixture"])
def test_places_stay_whole_across_180_degrees_and_round_a_pole(method):
    groups, rng = np.repeat([0, 1, 2], 60), np.random.default_rng(0)
    lat = rng.normal(np.array([-17, -20, 88])[groups], 0.5)
    lon = np.where(groups == 2, rng.uniform(0, 360, 180), rng.normal(180 - 25 * groups))
    check_groups({"lon": (lon + 180) % 360 - 180, "lat": lat}, groups, "--method", method)


def test_a_mixture_does_not_mistake_the_globes_curve_for_groups():
    groups, rng = np.repeat([0, 1], [500, 100]), np.random.default_rng(0)
    lat, lon = rng.normal(34 * groups - 17), rng.normal(180 - 180 * groups)  # Antipodes.
    pl.DataFrame({"lat": lat, "lon": (lon + 180) % 360 - 180}).write_csv("rows.csv")
    found = summary("cluster", "rows.csv", "--method", "mixture", "--k-range", "2-5")
    assert found["labels"] == groups.tolist()


def test_longitudes_beside_other_columns_stay_whole_too():
    groups, rng = np.repeat([0, 1], 60), np.random.default_rng(0)
    lon = (rng.normal(180 - 25 * groups) + 180) % 360 - 180
    columns = {"lat": rng.normal(-17, 1, 120), "lon": lon, "depth": rng.normal(size=120)}
    check_groups(columns, groups, "--method", "kmeans")


@pytest.mark.parametrize(
    ("metric", "name", "cells"),
    [
        ("dtw", "when", [f"{1980 + i}-01-01" for i in range(40)]),
        ("cosine", "when", [f"{1980 + i}-01-01" for i in range(40)]),
        ("correlation", "year", 1900 + 3 * np.arange(40)),
        ("dtw", "station", 1000.5 * np.arange(40)),
    ],
)
def test_what_names_a_series_is_no_step_of_it(metric, name, cells):
    groups = np.arange(40) % 2
    series = np.random.default_rng(0).normal(np.outer(np.arange(8), 2 * groups - 1), 0.1)
    columns = {name: cells} | {f"t{step}": values for step, values in enumerate(series)}
    found = check_groups(columns, groups, "--metric", metric)
    assert list(found["left_out"]) == [name]
    assert name in found["clusters"][0]["medoid"]["cells"]


def test_a_class_before_a_series_without_a_header_is_no_step_of_it():
    series = np.random.default_rng(0).normal(size=(20, 8))
    np.savetxt("rows.txt", np.column_stack([np.arange(20) % 2, series]))
    found = summary("cluster", "rows.txt", "-k", 2, "--metric", "dtw")
    assert list(found["left_out"]) == ["column_1"]


def write_parts(*parts):
    Path("in").mkdir()
    for number, cells in enumerate(parts):
        frame = pl.DataFrame({"x": cells * 4, "y": [0.5, 0.25] * 2 * len(cells)})
        frame.write_csv(f"in/{number}.csv")


@pytest.mark.parametrize(
    "parts", [(["25:12", "59:10"], ["1:00:11"]), (["25.20", "58.20"], ["1:02.50"])]
)
def test_files_share_one_unit_of_time(parts):
    write_parts(*parts)
    found = summary("cluster", "in", "-k", 2, "--columns", "x", "--save", "m.npz")
    assert [cluster["size"] for cluster in found["clusters"]] == [8, 4]
    assert summary("predict", "m.npz", "in/1.csv")["labels"] == [0] * 4


@pytest.mark.parametrize(
    "parts",
    [
        (["1", "2"], ["1,3", "2,4"]),
        (["5 kg", "7 kg"], ["11 lb", "12 lb"]),
        (["$5", "$7"], ["€5", "€6"]),
        (["9:30", "10:15"], ["14:45:10"]),
    ],
)
def test_files_that_disagree_on_a_column_are_refused(parts):
    write_parts(*parts)
    assert "Column 'x', row" in refusal("cluster", "in", "-k", 2)


def test_times_may_name_the_steps_of_a_series():
    steps = {f"{hour:02}:30": np.arange(10) % 2 + hour / 10 for hour in range(8)}
    days = {"date": [f"2024-01-{day}" for day in range(10, 20)]}
    found = check_groups(days | steps, np.arange(10) % 2, "--metric", "dtw")
    assert list(found["columns"]) == list(steps)


def test_a_total_of_times_gets_no_cluster():
    names, times = (
        ["Ann", "Bo", "Cy", "Di", "Total"],
        ["25:12", "59:10", "1:00:11", "26:00", "2:50:33"],
    )
    pl.DataFrame({"runner": names, "time": times}).write_csv("rows.csv")
    sizes = [cluster["size"] for cluster in summary("cluster", "rows.csv", "-k", 2)["clusters"]]
    assert sizes == [2, 2]
