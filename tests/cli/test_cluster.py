import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from command_runner import GROUPS, customers, refusal, run, summary
from sklearn.metrics import adjusted_rand_score, silhouette_score

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"
WORDS = ["London", "londno", "Londn", "LONDON", "Madrid", "Madird", "madrit", "Oslo", "Olso"]
WORD_GROUPS = [0, 0, 0, 0, 1, 1, 1, 2, 2]


@pytest.fixture
def csv(tmp_path):
    customers().write_csv(path := tmp_path / "customers.csv")
    return path


def test_help_imports_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-m", "medoidal", "cluster", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert imported.isdisjoint({"numpy", "numba", "sklearn", "polars", "matplotlib"})
    assert "--report" in result.stdout


def test_the_summary_explains_the_clusters_and_the_decisions(csv):
    result = run("cluster", csv)
    for phrase in ["60 rows in 3 clusters", "Silhouette 0.9", "plan: Basic (100% vs 50%)"]:
        assert phrase in result.stdout
    for decision in ["identifiers: id and name", "By k-means", "Chose k = 3"]:
        assert decision in result.stdout
    assert result.stderr == ""


def test_the_output_has_every_row_as_typed_and_is_the_same_each_time(csv, tmp_path):
    first, second = tmp_path / "first.csv", tmp_path / "second.csv"
    found = summary("cluster", csv, "-k", 3, "--method", "kmedoids", "-o", first)
    run("cluster", csv, "-k", 3, "--method", "kmedoids", "-o", second, "--jobs", 1)
    assert first.read_bytes() == second.read_bytes()
    lines = first.read_text("utf-8").splitlines()
    assert [line.rsplit(",", 3)[0] for line in lines] == csv.read_text("utf-8").splitlines()

    rows = pl.read_csv(first)
    assert rows["cluster"].to_list() == GROUPS.tolist()
    medoids = [cluster["medoid"]["index"] for cluster in found["clusters"]]
    assert rows["is_medoid"].arg_true().to_list() == sorted(medoids)
    assert rows[medoids]["distance"].to_list() == [0, 0, 0]
    assert rows["distance"].sum() == pytest.approx(found["inertia"])


@pytest.mark.parametrize("writer", ["write_excel", "write_parquet", "write_ndjson"])
def test_every_format_gives_the_same_clusters(csv, tmp_path, writer):
    path = tmp_path / ("customers.xlsx" if writer == "write_excel" else "customers")
    getattr(customers(), writer)(path)
    found, expected = (summary("cluster", file, "-k", 5) for file in (path, csv))
    assert (found["labels"], found["inertia"]) == (expected["labels"], expected["inertia"])


def test_a_german_export_gives_the_same_clusters(csv, tmp_path):
    spend = [f"{x:,.2f} €".translate(str.maketrans(",.", ".,")) for x in customers()["spend"]]
    plans = [
        plan.upper() + " " if i % 4 == 1 else plan for i, plan in enumerate(customers()["plan"])
    ]
    rows = customers().with_columns(spend=pl.Series(spend), plan=pl.Series(plans))
    text = "Kunden 2024\r\n\r\n" + rows.write_csv(separator=";", line_terminator="\r\n")
    (path := tmp_path / "kunden.csv").write_bytes(text.encode("cp1252"))
    found, expected = (summary("cluster", file, "-k", 5) for file in (path, csv))
    assert (found["labels"], found["inertia"]) == (expected["labels"], expected["inertia"])


def test_a_pipe_in_and_out_keeps_the_summary_apart(csv):
    result = run("cluster", "-", "-k", 3, "-o", "-", "--labels-only", stdin=csv.read_bytes())
    rows = pl.read_csv(result.stdout_bytes)
    assert rows.columns == ["cluster", "distance", "is_medoid"]
    assert rows["cluster"].to_list() == GROUPS.tolist()
    assert "standard input: 60 rows" in result.stderr


@pytest.mark.parametrize(
    "options",
    [
        "--method kmeans",
        "--method fuzzy --param m=1.5",
        "--method harmonic",
        "--method mixture --param covariance_type=diag",
        "--method clara",
        "--metric minkowski --metric-param p=1 --effort fast",
    ],
)
def test_methods_and_metrics_can_be_reached(csv, options):
    assert summary("cluster", csv, "-k", 3, *options.split())["labels"] == GROUPS.tolist()


def test_an_array_is_clustered_as_it_is(tmp_path):
    X = customers().select("age", "spend").to_numpy()
    np.save(path := tmp_path / "rows.npy", X)
    found = summary("cluster", path, "-k", 3)
    assert found["silhouette"] == pytest.approx(silhouette_score(X, found["labels"]), abs=1e-5)


def test_a_wide_table_with_names_like_patterns(tmp_path):
    X = GROUPS[:, None] + np.random.default_rng(0).normal(size=(len(GROUPS), 1010))
    names = ["*", "^x.*$", *(f"x{i}" for i in range(1008))]
    np.savetxt(path := tmp_path / "wide.csv", X, "%.2f", ",", header=",".join(names), comments="")
    run("cluster", path, "-k", 3, "-o", tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv")["cluster"].to_list() == GROUPS.tolist()


def test_a_matrix_of_distances_with_names(tmp_path):
    (path := tmp_path / "times.csv").write_text(",a,b,c\na,0,1,9\nb,1,0,8\nc,9,8,0\n")
    assert summary("cluster", path, "-k", 2, "--metric", "precomputed")["labels"] == [0, 0, 1]


@pytest.mark.parametrize("name", ["words.txt", "words.fasta"])
def test_strings_are_grouped_by_spelling(tmp_path, name):
    lines = WORDS if name == "words.txt" else [f">w{i}\n{word}" for i, word in enumerate(WORDS)]
    (path := tmp_path / name).write_text("\n".join(lines))
    found = summary("cluster", path, "-k", 3)
    assert (found["metric"], found["labels"]) == ("levenshtein", WORD_GROUPS)
    assert ("id" in found["clusters"][0]["medoid"]["cells"]) == (name == "words.fasta")


def test_weights_move_the_medoid(tmp_path):
    (path := tmp_path / "towns.csv").write_text("x,people\n0.5,1\n1.5,1\n9.5,50\n")
    (cluster,) = summary("cluster", path, "-k", 1, "--weight", "people")["clusters"]
    assert (cluster["medoid"]["row"], cluster["weight"]) == (4, 52)


def test_a_few_huge_values_do_not_get_the_clusters(tmp_path):
    rows = customers().select("age", "spend")
    rows[[15, 50], "spend"] = [4e7, 9e8]
    rows.write_csv(path := tmp_path / "spend.csv")
    assert adjusted_rand_score(GROUPS, summary("cluster", path, "-k", 3)["labels"]) > 0.85
    assert summary("cluster", path, "-k", 3, "--scale", "none")["clusters"][2]["size"] == 1


def test_an_irrelevant_category_does_not_get_the_clusters(tmp_path):
    rows = customers().select("age", "spend", shop=pl.Series(list("abcd") * 15))
    rows.write_csv(path := tmp_path / "shops.csv")
    assert summary("cluster", path, "-k", 3)["labels"] == GROUPS.tolist()


def test_a_row_with_gaps_is_no_medoid_and_one_without_values_has_no_cluster(tmp_path):
    rows = customers().with_columns(shop=pl.Series(list("abcde") * 12))
    rows[[0, 20, 50], "shop"] = None
    for name in ("plan", "age", "spend", "shop"):
        rows[11, name] = None
    rows.write_csv(path := tmp_path / "gaps.csv")
    found = summary("cluster", path, "-k", 3)
    assert found["labels"] == [None if row == 11 else group for row, group in enumerate(GROUPS)]
    assert all(cluster["medoid"]["cells"]["shop"] for cluster in found["clusters"])


@pytest.mark.parametrize(
    ("options", "method"),
    [
        ("", "k-means"),
        ("--metric euclidean", "k-medoids"),
        ("--param squared=true", "k-medoids"),
        ("--columns name", "k-medoids"),
    ],
)
def test_the_default_method_suits_the_columns_and_options(csv, options, method):
    assert summary("cluster", csv, "-k", 3, *options.split())["method"] == method


def test_fewer_distinct_rows_than_clusters_is_a_note(tmp_path):
    (path := tmp_path / "twins.csv").write_text("x\n1.5\n1.5\n1.5\n7\n")
    assert any("distinct" in note for note in summary("cluster", path, "-k", 3)["notes"])


def test_cells_reach_the_terminal_as_text(tmp_path):
    cells = ["[bold]a\x1b[31m", "[/b] :smile:"] * 3
    pl.DataFrame({"[red]x": cells, "y": [1.5, 9.5] * 3}).write_csv(path := tmp_path / "odd.csv")
    shown = run("cluster", path, "-k", 2, "--encoding", "utf-8").stdout
    assert "[red]x: [/b] :smile:" in shown
    assert "\x1b" not in shown


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-k 61", "only 60 rows"),
        ("--metric euclid", "Choose from"),
        ("--method kmean", "Choose from"),
        ("--method kmeans --metric manhattan", "euclidean, cosine"),
        ("--method fuzzy --metric cosine", "does not take --metric"),
        ("--param speed=3", "Choose from"),
        ("--k-range many", "such as 2-20"),
        ("--columns agee", "Did you mean 'age'"),
        ("--columns name,age", "one column at a time"),
        ("--sheet 1", "is for workbooks"),
        ("--report nowhere/r.html", "no folder"),
        ("--report out.csv", "two outputs"),
        ("--save customers.csv", "is the input"),
        ("-o out.pdf", ".parquet"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_file(csv, monkeypatch, options, message):
    monkeypatch.chdir(csv.parent)
    before = csv.read_bytes()
    assert message in refusal("cluster", csv.name, "-o", "out.csv", *options.split())
    assert [file.read_bytes() for file in csv.parent.iterdir()] == [before]


def test_a_missing_file_is_named(tmp_path):
    assert f"{os.sep}absent.csv: No such file" in refusal("cluster", tmp_path / "absent.csv")


@pytest.mark.parametrize("seed", range(3))
def test_the_readmes_example_finds_the_species(seed):
    options = "-k", 3, "--describe", "species", "--ignore", "sex,year", "--seed", seed
    shown = run("cluster", PENGUINS, *options).stdout
    for figure in ["Adelie 97%", "Gentoo 100%", "Chinstrap 86%"]:
        assert figure in shown


def test_namibia_keeps_its_cities(public_data):
    found = summary("cluster", public_data / "cities15000.csv", "-k", 5)
    assert found["left_out"] == {"geonameid": "identifier", "name": "identifier"}
    assert "NA is a code like the others in countrycode (--missing NA)." in found["notes"]


def test_the_results_of_an_earlier_run_are_left_out(csv, tmp_path):
    run("cluster", csv, "-k", 3, "-o", labelled := tmp_path / "labelled.csv")
    again, fresh = (summary("cluster", path, "-k", 2) for path in (labelled, csv))
    assert again["silhouette"] == fresh["silhouette"]


def test_columns_can_be_read_before_scikit_learn_has_loaded():
    modules = "medoidal._pipeline.run, medoidal._cli.terminal"
    script = f"import sys, {modules}; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
