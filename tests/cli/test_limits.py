from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from command_runner import customers, refusal, run, summary

from medoidal import cluster_table, pairwise_distances

RNG = np.random.default_rng(0)
TOWNS = pl.DataFrame(
    {
        "latitude": 47 + 7 * RNG.random(120) ** 2,
        "longitude": RNG.uniform(6, 15, 120),
        "parcels": RNG.integers(1, 50, 120),
    }
)
SITES = pl.DataFrame(
    {
        "site": ["Ash", "Birch", "Cedar", "Elm", "Fir", "Oak"],
        "lon": [7.0, 10, 14, 7, 10, 14],
        "lat": [48.0, 48, 48, 52, 52, 52],
    }
)
TO_SITES = pairwise_distances(
    TOWNS[:, :2].to_numpy(), SITES["lat", "lon"].to_numpy(), metric="haversine"
)
MINUTES = "zone,North,Centre,South\nA,4,25,inf\nB,9,18,40\nC,30,6,22\nD,inf,35,5\n"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    customers().write_csv("customers.csv")
    TOWNS.write_csv("towns.csv")
    SITES.write_csv("sites.csv")
    (tmp_path / "minutes.csv").write_text(MINUTES)


@pytest.mark.parametrize("method", ["auto", "kmedoids"])
def test_balance_holds_in_the_output_though_rows_have_gaps(method):
    spend = pl.when(pl.int_range(60) % 9 > 0).then("spend")
    customers().with_columns(spend).write_csv("gaps.csv")
    run("cluster", "gaps.csv", "-k", 3, "--balanced", "--method", method, "-o", "out.csv")
    assert np.bincount(pl.read_csv("out.csv")["cluster"]).tolist() == [20, 20, 20]


def test_each_cluster_keeps_its_own_limit():
    result = summary("cluster", "customers.csv", "-k", 3, "--size-max", "10,35,15")
    assert np.bincount(result["labels"]).tolist() == [10, 35, 15]
    assert [(each["load"], each["size_max"]) for each in result["clusters"]] == [
        (size, size) for size in (10, 35, 15)
    ]


def test_the_cost_is_against_the_same_run_without_limits():
    options = "cluster", "towns.csv", "-k", 4, "--demand", "parcels"
    free, result = summary(*options), summary(*options, "--balanced")
    for each in free, result:
        loads = np.bincount(each["labels"], TOWNS["parcels"])
        assert [cluster["load"] for cluster in each["clusters"]] == loads.tolist()
    assert np.abs(loads / loads.mean() - 1).max() <= 0.01
    assert result["inertia_without_limits"] == free["inertia"]
    assert result["cost_of_limits"] == result["inertia"] / free["inertia"] - 1 > 0


def test_balance_gives_few_unequal_rows_more_room():
    frame = pl.DataFrame({"x": [0.1, 0.2, 0.4, 5.0], "boxes": [10, 11, 12, 15]})
    result = cluster_table(frame, 2, demand="boxes", balanced=True)
    assert sorted(result.profile["load"]) == [23, 25]


def test_predict_prices_the_rows_by_their_demand():
    result = cluster_table(TOWNS, 4, demand="parcels", balanced=True)
    result.save("model.npz")
    labels = summary("predict", "model.npz", "towns.csv")["labels"]
    fitted = result.model.estimator.predict(TOWNS[:, :2].to_numpy(), demand=TOWNS["parcels"])
    assert labels == result.model.numbers[fitted].tolist()
    assert labels != result.predict(TOWNS.drop("parcels")).tolist()


def test_candidates_are_the_medoids_in_every_output(tmp_path):
    outputs = "-o", "out.csv", "--report", "page.html"
    options = "-k", 2, "--candidates", "sites.csv", "--size-max", 119
    text = run("cluster", "towns.csv", *options, *outputs).stdout
    best = min(combinations(range(6), 2), key=lambda pair: TO_SITES[:, pair].min(axis=1).sum())
    rows = pl.read_csv("out.csv")
    nearest = np.array(best)[TO_SITES[:, best].argmin(axis=1)]
    assert rows["medoid"].to_list() == SITES["site"][nearest].to_list()
    assert not rows["is_medoid"].any()
    for shown in text, (tmp_path / "page.html").read_text(encoding="utf-8"):
        assert f"row {best[0] + 2} of sites.csv" in shown
        assert "within a limit of 119" in shown


def test_a_frame_of_candidates_with_a_radius():
    sites = pd.DataFrame(SITES.to_dict(as_series=False), index=list("uvwxyz"))
    result = cluster_table(TOWNS, radius=350, candidates=sites)
    chosen = sites.index.get_indexer(result.medoids.index)
    assert result.distances == pytest.approx(TO_SITES[:, chosen].min(axis=1))
    assert result.distances.max() <= 350


@pytest.mark.parametrize("size_max", [None, [1, 120, 120]])
def test_a_candidate_that_no_row_would_use_makes_no_cluster(size_max):
    sites = SITES[[0, 5, 1]].with_columns(lat=pl.Series([48.0, 52, -40]))
    result = cluster_table(TOWNS, 3, candidates=sites, size_max=size_max)
    assert result.k == len(result.profile) == 2
    assert sorted(result.medoids["site"]) == ["Ash", "Oak"]
    assert "Left out 1 medoid that no row would use." in result.to_html()


def test_the_sites_of_a_matrix_do_not_name_its_rows():
    frame = pl.read_csv("minutes.csv", schema_overrides={"North": pl.Float64, "South": pl.Float64})
    text = repr(cluster_table(frame.drop("zone"), 2, metric="precomputed"))
    assert "North | row 0 and row 1" in text


@pytest.mark.parametrize("options", [["-k", 2], ["--radius", 22]])
def test_the_columns_of_a_rectangular_matrix_are_candidates(options):
    outputs = "-o", "out.csv", "--report", "page.html", "--save", "model.npz"
    run("cluster", "minutes.csv", "--metric", "precomputed", *options, *outputs)
    rows = pl.read_csv("out.csv")
    assert rows["medoid"].to_list() == ["North", "North", "South", "South"]
    assert summary("predict", "model.npz", "minutes.csv")["labels"] == rows["cluster"].to_list()


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ("--size-max 50", "--size-max needs -k. It takes at least 3 clusters"),
        ("--balanced", "--balanced needs -k."),
        ("-k 2 --size-max 50", "2 x 50 = 100. Raise --size-max to 60, or -k to 3."),
        ("-k 2 --size-min 1,000", "takes a number such as 5000"),
        ("-k 3 --size-max 12,500", "lists 2 limits"),
        ("-k 2 --balanced --size-max 70", "leave out --size-max"),
        ("-k 2 --balanced --method pam", "needs --method kmedoids or kmeans"),
        ("-k 99 --demand parcels --size-max 40", f"row {TOWNS['parcels'].arg_max() + 2} alone"),
        ("-k 110 --demand parcels --balanced", f"row {TOWNS['parcels'].arg_max() + 2} alone"),
        ("-k 2 --param size_max=70", "Set size_max with --size-max"),
        ("towns.csv customers.csv -k 2 --balanced", "--balanced needs the rows in one file"),
        ("--candidates sites.csv", "needs -k or --radius"),
        ("-k 7 --candidates sites.csv", "among 6 candidates"),
        ("-k 2 --candidates customers.csv", "--candidates: The model needs the column 'latitude'"),
        ("-k 2 --candidates sites.csv --method kmeans", "needs --method kmedoids"),
        ("-k 2 --candidates sites.csv -o sites.csv", "sites.csv"),
        ("--radius 200 --candidates sites.csv", f"from row {(TO_SITES.min(1) > 200).argmax() + 2}"),
    ],
)
def test_what_cannot_work_gets_one_message(options, phrase):
    assert phrase in refusal("cluster", "towns.csv", *options.split())
