import socket
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from command_runner import GROUPS, customers, refusal, run, summary
from sklearn.metrics import adjusted_rand_score

from medoidal import load
from medoidal._pipeline.many import sampling, scheduler
from medoidal._tables.io.many import parts

N = 3000


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()


@pytest.fixture
def small_sample(monkeypatch):
    """With this, the rows outnumber the sample, and so are fitted on Dask."""
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 400)


def split(rows, suffix="csv", cuts=(0, 0.15, 0.6, 1)):
    """Write the rows as in/part-9 to in/part-11, and also as one file."""
    write = getattr(pl.DataFrame, f"write_{suffix}")
    for number, (start, stop) in enumerate(pairwise(cuts), 9):
        write(rows[int(start * len(rows)) : int(stop * len(rows))], f"in/part-{number}.{suffix}")
    write(rows, f"one.{suffix}")


def written(suffix="csv"):
    read = getattr(pl, f"read_{suffix}")
    return pl.concat([read(f"out/part-{number}.{suffix}") for number in (9, 10, 11)])


def listing():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def sorted_groups():
    """Rows whose files each hold other groups, and the groups, numbered by size."""
    rng, groups = np.random.default_rng(0), np.repeat([2, 0, 1], [500, 1500, 1000])
    columns = {
        "n": np.arange(N),
        "x": (10 * groups + rng.normal(size=N)).round(3),
        "y": (1000 * (groups == 1) + rng.normal(0, 50, N)).round(3),
        "plan": np.array(["Basic", "Plus", "Café"])[groups],
        "word": [["london", "madrid", "oslo"][g] + str(i % 7) for i, g in enumerate(groups)],
        "w": rng.integers(4, size=N),
    }
    return pl.DataFrame(columns), groups


def test_a_small_folder_gives_just_what_one_file_gives():
    split(customers())
    found, expected = summary("cluster", "in", "-o", "out"), summary("cluster", "one.csv")
    run("cluster", "one.csv", "-o", "one-out.csv")
    assert written().equals(pl.read_csv("one-out.csv"))
    for name in ("rows", "k", "inertia", "silhouette", "columns", "left_out"):
        assert found[name] == expected[name]
    for ours, theirs in zip(found["clusters"], expected["clusters"], strict=True):
        medoid = ours["medoid"]
        assert (ours["size"], ours["traits"]) == (theirs["size"], theirs["traits"])
        assert medoid["index"] == theirs["medoid"]["index"]
        line = Path("in", medoid["file"]).read_text("utf-8").splitlines()[medoid["row"] - 1]
        assert line.startswith(medoid["cells"]["id"])


@pytest.mark.parametrize(
    "options",
    [
        "--columns x,y",
        "--columns x,y,plan -k 3 --weight w",
        "--columns x,y -k 3 --weight w --method fames",
        "--columns word -k 3",
        "--columns x,y,plan -k 3 --method kmeans",
        "--columns x,y -k 3 --method fuzzy",
        "--columns x,y -k 3 --method harmonic",
        "--columns x,y -k 3 --method mixture",
    ],
)
def test_rows_beyond_the_sample_are_clustered_saved_and_predicted(small_sample, options):
    rows, groups = sorted_groups()
    split(rows, "parquet")
    found = summary("cluster", "in", "-o", "out", "--save", "model", *options.split())
    fitted = written("parquet")
    assert fitted[rows.columns].equals(rows)
    assert np.array_equal(fitted["cluster"], groups)
    assert [cluster["size"] for cluster in found["clusters"]] == [1500, 1000, 500]
    medoids = [cluster["medoid"]["index"] for cluster in found["clusters"]]
    assert fitted["is_medoid"].arg_true().to_list() == sorted(medoids)
    first = fitted.filter(cluster=0)
    mean = np.average(first["distance"], weights=first["w"] if "weight" in options else None)
    assert found["clusters"][0]["mean_distance"] == pytest.approx(mean)
    assert found["clusters"][0]["weight"] == (first["w"].sum() if "weight" in options else None)
    assert found["notes"][-1].startswith("A sample of")

    run("predict", "model", "in/*.parquet", "-o", "out")
    assert written("parquet").equals(fitted.drop("is_medoid", "medoid", strict=False))


def test_the_plan_has_what_a_sample_would_miss(small_sample):
    rows, _ = sorted_groups()
    rows[2222, "plan"], rows[777, "y"], rows[2900, "x"] = "Gold", 1e6, None
    split(rows.drop("word", "w").with_columns(flag=pl.col("n").eq(1234).cast(int)))
    for options in (["--scale", "standard", "--method", "kmeans"], ["--scale", "range"], []):
        found = summary("cluster", "in", "-k", 3, "--save", "ours", *options)
        expected = summary("cluster", "one.csv", "-k", 3, "--save", "theirs", *options)
        for name in ("metric", "columns", "left_out"):
            assert found[name] == expected[name]
        assert any("1 missing value" in note for note in found["notes"])
        for ours, theirs in zip(*(load(m).recipe.columns for m in ("ours", "theirs")), strict=True):
            assert ours.levels == theirs.levels
            assert ours.scaling.spread == pytest.approx(
                theirs.scaling.spread, 1e-9 if options else 0.2
            )


def test_weights_count_though_their_column_is_also_clustered_as_categories():
    split(sorted_groups()[0].select("x", "w"))
    options = ["-k", 3, "--weight", "w", "--columns", "x,w", "--categorical", "w"]
    found, expected = (summary("cluster", source, *options) for source in ("in", "one.csv"))
    for ours, theirs in zip(found["clusters"], expected["clusters"], strict=True):
        assert ours["weight"] == theirs["weight"] > 0


def test_the_silhouette_sees_the_few_rows_that_have_weight(small_sample):
    split(sorted_groups()[0].select("x", "y", w=(pl.col("n") % 250 == 0).cast(int)))
    options = ["-k", 3, "--weight", "w"]
    found, expected = (summary("cluster", source, *options) for source in ("in", "one.csv"))
    assert found["silhouette"] == pytest.approx(expected["silhouette"], abs=0.05)


def test_the_report_quotes_the_true_outlier_and_sizes(small_sample):
    rows, _ = sorted_groups()
    rows[1000, "x"] = -9
    split(rows.select("x", "y"))
    run("cluster", "in", "-k", 3, "--report", "page.html")
    page = Path("page.html").read_text("utf-8")
    for phrase in ["3,000 rows in", "1,500 rows, 50%", "row 552 of part-10.csv", "A sample of"]:
        assert phrase in page


def test_a_row_with_gaps_is_no_medoid_and_one_without_values_has_no_cluster(small_sample):
    rows, _ = sorted_groups()
    shop = pl.when(pl.col("n") % 50 > 0).then(pl.format("s{}", pl.col("n") % 5))
    rows = rows.select("x", "y", shop=shop)
    blank = pl.when(pl.int_range(N) >= 450).then(pl.all())  # The whole of the first file.
    split(rows.select(blank), "parquet")
    found = summary("cluster", "in", "-k", 3, "-o", "out")
    assert all(cluster["medoid"]["cells"]["shop"] for cluster in found["clusters"])
    fitted = written("parquet")
    assert fitted["cluster"].is_null().arg_true().to_list() == list(range(450))
    assert found["inertia"] == pytest.approx(fitted["distance"].sum())


def test_each_file_is_read_in_its_own_way():
    rows = customers().with_columns(day=pl.date(2024, 1, 1 + pl.int_range(60) // 2))
    rows = rows.rename({"spend": "total_spend"})
    rows.write_csv("one.csv")
    rows[:10].write_csv("in/1.csv", date_format="%d/%m/%Y")  # Only other files show the order.
    german = rows[10:30, ::-1].rename(lambda name: name.upper().replace("_", " "))
    text = german.write_csv(separator=";", decimal_comma=True, date_format="%d/%m/%Y")
    Path("in/2.csv").write_bytes(f"Kunden\n\n{text}".encode("cp1252"))
    rows[30:45].cast({"age": pl.Float32, "plan": pl.Categorical}).write_parquet("in/3.parquet")
    rows[45:].write_csv("in/4.csv", include_header=False)
    rows[:0].write_csv("in/5.csv")
    Path("in/0.csv").touch()

    found = summary("cluster", "in", "-k", 5, "-o", "out.parquet", "--save", "model")
    expected = summary("cluster", "one.csv", "-k", 5)
    assert (found["columns"], found["inertia"]) == (expected["columns"], expected["inertia"])
    assert "0.csv and 5.csv: The file has no rows." in found["notes"]
    outputs = [pl.read_parquet(f"out.parquet/{number}.parquet") for number in range(6)]
    assert [label for each in outputs for label in each["cluster"]] == expected["labels"]
    assert len({tuple(each.columns) for each in outputs}) == 1
    assert summary("predict", "model", "in")["clusters"][0]["size"] == found["clusters"][0]["size"]


def test_a_folder_of_parquet_files_has_the_cells_and_types_of_one():
    big = 2**53 + 1
    Path("in/a.csv").write_text("n,x,share,big\n1,1,15%,1\n1,2,20%,2\n")
    Path("in/b.csv").write_text(f"n,x,share,big\n3,2.5,0.5,{big}\n")
    run("cluster", "in", "--numeric", "big", "-k", 2, "-o", "out.parquet")
    written = pl.read_parquet("out.parquet")[:, :4]
    assert written.dtypes == [pl.Int64, pl.Float64, pl.String, pl.String]
    assert written.rows() == [(1, 1, "15%", "1"), (1, 2, "20%", "2"), (3, 2.5, "0.5", str(big))]


def test_dates_in_one_file_and_day_counts_in_another_are_refused():
    rows = customers().with_columns(joined=pl.date(2024, 1, 1 + pl.int_range(60) % 9))
    rows[:30].write_csv("in/a.csv")
    rows[30:].with_columns(pl.col("joined").cast(int) + 25569).write_csv("in/b.csv")
    assert "row 2 of b.csv: '45295' is not a date" in refusal("cluster", "in", "-k", 3)


def test_a_header_after_a_file_without_one_is_not_taken_for_a_row():
    Path("in/a.csv").write_text("red,S\nred,M\nblue,S\n")
    Path("in/b.csv").write_text("colour,size\nred,S\nred,S\n")
    assert "b.csv: It seems to have a header, and a.csv" in refusal("cluster", "in", "-k", 2)
    assert summary("cluster", "in", "-k", 2, "--no-header")["rows"] == 6


def test_hive_folders_are_clustered_and_mirrored():
    customers().write_parquet("in", partition_by="plan")
    assert summary("cluster", "in", "-k", 3, "-o", "out")["columns"]["plan"] == "category"
    found = pl.read_parquet("out", hive_partitioning=True).sort("id")
    assert found[customers().columns].equals(customers())
    assert np.array_equal(found["cluster"], GROUPS)


def test_an_index_that_starts_again_in_each_file_is_left_out():
    for number, rows in enumerate(customers().iter_slices(20)):
        rows.to_pandas().to_csv(f"in/{number}.part")
    assert summary("cluster", "in", "-k", 3)["left_out"]["column_1"] == "identifier"


def test_one_parquet_file_is_read_in_parts_on_a_cluster(cluster, small_sample, monkeypatch):
    monkeypatch.setattr(parts, "_PART_BYTES", 30_000)
    rows, groups = sorted_groups()
    rows.select("x", "y").write_parquet("big.parquet", row_group_size=500)
    address = ["--scheduler", cluster.scheduler_address]
    found = summary("cluster", "big.parquet", "-k", 3, "-o", "out", "--save", "model", *address)
    assert sorted(path.name for path in Path("out").glob("b*")) == [
        "big-0.parquet",
        "big-1.parquet",
    ]
    assert adjusted_rand_score(pl.read_parquet("out")["cluster"], groups) == 1
    for medoid in (each["medoid"] for each in found["clusters"]):
        assert medoid["row"] == medoid["index"] + 1

    rows.write_csv("one.csv")
    run("predict", "model", "one.csv", "-o", "one-out.csv", *address)
    assert np.array_equal(pl.read_csv("one-out.csv")["cluster"], groups)
    rows.drop("y").write_csv("in/bad.csv")
    assert "bad.csv: The model needs the column 'y'" in refusal("predict", "model", "in", *address)


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(scheduler, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        assert f"answers at {address}" in refusal("cluster", "in", "--scheduler", address)


def test_without_dask_the_message_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(scheduler, "find_spec", lambda name: None)
    assert "pip install '.[dask]'" in refusal("cluster", "in")


def test_a_rerun_replaces_its_own_result_whole_and_nothing_else():
    split(customers())
    run("cluster", "in", "-k", 3, "-o", "out", "--save", "model")
    Path("in/part-11.csv").write_text("plan,age,spend\nPlus,old,1\n")
    before = listing()
    assert "part-11.csv: Column 'age', row 2" in refusal("predict", "model", "in", "-o", "out")
    assert listing() == before

    run("predict", "model", "in/part-9.csv", "in/part-10.csv", "-o", "out")
    assert sorted(path.name for path in Path("out").glob("p*")) == ["part-10.csv", "part-9.csv"]
    Path("out/thesis.txt").touch()
    assert "holds other files" in refusal("cluster", "in", "-o", "out")


def test_a_folder_that_fails_takes_the_report_and_the_model_back():
    split(customers().with_columns(remark=pl.lit("fine")))
    outputs = ["-o", "out.xlsx", "--report", "page.html", "--save", "model"]
    run("cluster", "in", "-k", 2, *outputs)
    too_long = customers().head(5).with_columns(remark=pl.lit("x" * 40_000))
    too_long.write_csv("in/part-12.csv")
    before = listing()
    assert "too long for a workbook" in refusal("cluster", "in", "-k", 3, *outputs)
    assert listing() == before


@pytest.mark.parametrize(
    ("odd_file", "options", "message"),
    [
        ("", "-o in", "mix with the input"),
        ("", "-o in/out", "mix with the input"),
        ("", "-o .", "cannot hold"),
        ("", "-o one.csv", "it is a file"),
        ("", "-o -", "go to a folder"),
        ("", "-o out --report out/page.html", "cannot hold out/page.html"),
        ("", "--save in/part-9.csv", "is the input"),
        ("", "--method pam", "Use --method kmedoids"),
        ("x,z\n1,2\n", "", "stray.csv has no column 'y', which part-9.csv has"),
        ("x,y\n1,2\n3,many\n", "", "stray.csv"),
        ("x,y\n1,2 kg\n", "", "row 2 of stray.csv: '2 kg' is not a number"),
        ('x,y\n1,"2\n3,4\n', "", "stray.csv: Row 2 opens a quote"),
        ("1,2,3\n", "", "stray.csv: It has no header, and 3 columns"),
        ("PAR1 and no more", "", "Cannot read stray.csv"),
        ("x,y\n-1,2\n", "--weight x --columns y", "is no weight"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(small_sample, odd_file, options, message):
    split(sorted_groups()[0].select("x", "y"))
    Path("in/stray.csv").write_text(odd_file)
    before = listing()
    line = refusal("cluster", "in", "-k", 3, "-o", "out", *options.split())
    assert message in line
    assert listing() == before
