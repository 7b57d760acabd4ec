import numpy as np
import polars as pl
import pytest
from command_runner import customers, refusal, run, summary
from sklearn.metrics.pairwise import haversine_distances

from medoidal import KMedoids, RadiusMedoids, cluster_table, load, save

NAMES = [
    "BOREALIS FOODS LTD.",
    *["Borealis Foods Ltd"] * 2,
    "Borealis Foods",
    "Cobalt Foods Ltd",
    *["Whitfield Logistics Ltd"] * 2,
    "Logistics, Whitfield",
]
CLEANED = [*["Borealis Foods Ltd"] * 4, "Cobalt Foods Ltd", *["Whitfield Logistics Ltd"] * 3]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame({"company": NAMES}).write_csv("names.csv")
    towns().write_csv("towns.csv")


def towns(n=300):
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "name": [f"Town <{i}>" for i in range(n)],
            "latitude": rng.uniform(47, 54, n),
            "longitude": rng.uniform(6, 15, n),
            "people": rng.lognormal(9, 1, n).round(),
        }
    )


def kilometres(frame):
    return 6371.0088 * haversine_distances(np.radians(frame["latitude", "longitude"].to_numpy()))


def test_names_get_their_commonest_spelling():
    run("cluster", "names.csv", "--radius", 0.2, "-o", "out.csv")
    rows = pl.read_csv("out.csv")
    assert rows["medoid"].to_list() == CLEANED
    assert rows.filter("is_medoid")["company"].to_list() == list(dict.fromkeys(CLEANED))


def test_names_without_k_get_their_metric_and_a_radius_to_try():
    result = summary("cluster", "names.csv")
    assert result["metric"] == "trigram-cosine"
    assert "pass --radius 0.2" in result["notes"][-1]
    assert "--radius" not in str(summary("cluster", "names.csv", "-k", 2)["notes"])


@pytest.mark.parametrize(
    "options", [["--radius", 2], ["--radius", 0], ["-k", 2, "--metric-param", "normalized=true"]]
)
def test_options_that_speak_of_edits_get_them(options):
    assert summary("cluster", "names.csv", *options)["metric"] == "levenshtein"


@pytest.mark.parametrize(
    ("estimator", "X", "metric"),
    [
        (KMedoids(2), NAMES, "trigram-cosine"),
        (KMedoids(2), pl.DataFrame({"company": NAMES}), "trigram-cosine"),
        (KMedoids(2), ["cat", "cart", "New York"], "levenshtein"),
        (KMedoids(2), ["SW1A 1AA", "SW1A 2AA", "M1 1AE"], "levenshtein"),
        (KMedoids(2, metric_params={"normalized": True}), NAMES, "levenshtein"),
        (RadiusMedoids(2), NAMES, "levenshtein"),
    ],
)
def test_auto_is_trigrams_for_names_alone(estimator, X, metric):
    save(estimator.fit(X), "model.npz")
    assert estimator.metric_ == metric
    assert (load("model.npz").predict(X) == estimator.labels_).all()


def test_places_lie_within_kilometres_and_the_pairs_are_those_at_the_edge():
    result = summary("cluster", "towns.csv", "--radius", 30)
    medoids = np.array([cluster["medoid"]["index"] for cluster in result["clusters"]])
    distances = kilometres(towns())[:, medoids]
    own = distances[np.arange(300), result["labels"]]
    assert own.max() <= 30
    assert result["just_inside"][0]["distance"] == pytest.approx(own.max())
    among = distances[medoids]
    assert result["just_outside"][0]["distance"] == pytest.approx(among[among > 30].min())
    for pair in result["just_inside"] + result["just_outside"]:
        assert distances[pair["index"], pair["cluster"]] == pytest.approx(pair["distance"])
    assert sum(band["n_clusters"] for band in result["sizes"]) == result["k"] > 100
    assert sum(band["n_rows"] for band in result["sizes"]) == 300


def test_many_clusters_make_a_short_summary_and_page(tmp_path):
    text = run("cluster", "towns.csv", "--radius", 30, "--report", "page.html").stdout
    assert len(text.splitlines()) < 70
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    for phrase in ["each within 30 km", "in a cluster", "Just inside", "Just outside"]:
        assert phrase in text
        assert phrase in page
    assert page.count("<section") == 100
    assert "Town <" not in page


def test_predict_repeats_the_labels_and_gives_none_beyond_the_radius():
    labels = summary("cluster", "towns.csv", "--radius", 100, "--save", "model.npz")["labels"]
    far = towns(1).with_columns(latitude=0.0)
    pl.concat([far, towns()]).write_csv("new.csv")
    result = summary("predict", "model.npz", "new.csv")
    assert result["labels"] == [None, *labels]
    assert result["rows"] == 301
    assert "Left 1 row without a cluster, beyond the radius." in result["notes"]
    far.write_csv("far.csv")
    assert "beyond the radius" in run("predict", "model.npz", "far.csv", "-o", "out.csv").stdout
    assert load("model.npz").predict(far).tolist() == [-1]


def test_predict_takes_an_estimator_that_was_fitted_in_python():
    save(model := RadiusMedoids(0.2).fit(NAMES), "model.npz")
    assert summary("predict", "model.npz", "names.csv")["labels"] == model.labels_.tolist()


def test_a_series_beyond_the_radius_leaves_all_its_rows_without_a_cluster():
    def long(levels):
        rows = [(f"s{i}", t, at + t / 9) for i, at in enumerate(levels) for t in range(3)]
        return pl.DataFrame(rows, ["sensor", "step", "value"], orient="row")

    result = cluster_table(long([0, 0.1, 5]), radius=1, item="sensor", time="step")
    assert result.predict(long([50, 5, 0])).tolist() == [-1] * 3 + [1] * 3 + [0] * 3


def test_names_that_a_number_crowds_out_get_a_hint():
    frame = customers().select("id", "name", "age")
    assert cluster_table(frame, radius=0.2).notes[-1].endswith("instead, pass --columns name.")
    assert "instead" not in cluster_table(frame, radius=2).notes[-1]


def test_weights_decide_the_spelling():
    frame = pl.DataFrame({"company": ["ACME", "ACME", "Acme", "Bolt"], "orders": [1, 1, 5, 1]})
    result = cluster_table(frame, radius=0.2, weight="orders")
    assert result.medoids["company"].to_list() == ["Acme", "Bolt"]


def test_a_radius_in_the_wrong_unit_gets_a_note():
    result = cluster_table("names.csv", radius=2, metric="jaro-winkler")
    assert "The radius takes in every row" in result.notes[-1]


def test_a_lone_column_keeps_its_units():
    result = cluster_table(pl.DataFrame({"price": [10.5, 12, 13.5, None, 90]}), radius=2)
    assert result.labels.tolist() == [0, 0, 0, -1, 1]
    assert result.medoids["price"].to_list() == [12, 90]


def test_a_note_gives_the_radius_in_each_scaled_column():
    frame = customers().select("age", "spend")
    result = cluster_table(frame, radius=0.5, scale="standard")
    age, spend = 0.5 * frame.to_numpy().std(axis=0)
    assert f"{age:.3g} in age and {spend:.3g} in spend" in result.notes[-1]
    assert result.distances.max() <= 0.5


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        (["--radius", 5, "-k", 3], "leave out -k"),
        (["--radius", 5, "--balanced"], "leave out --balanced"),
        (["--radius", 5, "--method", "kmeans"], "--radius needs --method kmedoids"),
        (["--radius", -1], "0 or more"),
        (["--radius", "nan"], "0 or more"),
        (["names.csv", "--radius", 5], "--radius needs the rows in one file"),
    ],
)
def test_what_cannot_work_gets_one_message(options, phrase):
    assert phrase in refusal("cluster", "towns.csv", *options)
