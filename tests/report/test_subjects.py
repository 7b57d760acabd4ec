"""Series, places, a matrix and sentences, from the table to the page."""

import base64
import re
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from command_runner import GROUPS, customers, refusal, run, summary
from sklearn.feature_extraction.text import TfidfVectorizer

from medoidal import KMedoids, cluster_table, load
from medoidal._tables.sentences import are_sentences, word_matrix, word_weights

MARKUP = "<b>$x$ & 東京</b>"
HOURS = [f"{hour:02}:00" for hour in range(12)]
TOPICS = [("card", "arrived"), ("exchange", "rate"), ("passcode", "forgotten")]


def drawn_text(page):
    """All text in a page's pictures."""
    pictures = map(base64.b64decode, re.findall(r'base64,([^"]+)"', page))
    return {text for picture in pictures for text in ElementTree.fromstring(picture).itertext()}


def wide_series():
    """Days that peak at 01:00, 05:00 or 09:00."""
    noise = np.random.default_rng(0).normal(0, 0.05, (60, 12))
    curves = np.exp(-((np.arange(12) - 1 - 4 * GROUPS[:, None]) ** 2) / 4) + noise
    days = pl.date_range(pl.date(2024, 1, 1), pl.date(2024, 2, 29), eager=True)
    return pl.DataFrame(curves, HOURS).select(days.alias("date"), pl.all())


def long_series():
    wide = wide_series().drop("date").with_columns(shop=customers()["name"], group=GROUPS)
    rows = wide.unpivot(index=["shop", "group"], variable_name="time", value_name="sales")
    return rows.sample(fraction=1, shuffle=True, seed=0)


def questions():
    forms = ["Why is my {} not {} yet?", "Can you tell me about the {} that is {}?", "My {} is {}"]
    return [forms[row % 3].format(*TOPICS[group]) + f" {row}" for row, group in enumerate(GROUPS)]


def test_series_are_drawn_as_curves_and_named_by_their_dates():
    result = cluster_table(wide_series(), 3)
    assert result.labels.tolist() == GROUPS.tolist()
    assert [column.name for column in result.model.recipe.columns] == HOURS
    assert "time of peak: 05:00 (100% vs 33%)" in repr(result)
    assert {"03:00", f"2: {result.medoids['date'][2]}"} <= drawn_text(result.to_html())


def test_series_in_long_form_give_each_row_its_items_cluster(tmp_path):
    rows = long_series()
    rows.write_csv(path := tmp_path / "long.csv")
    options = "-k", 3, "--item", "shop", "--save", tmp_path / "model"
    written = pl.read_csv(run("cluster", path, *options, "-o", "-").stdout_bytes)
    assert written["cluster"].equals(rows["group"], check_dtypes=False)
    assert written["is_medoid"].equals(written["shop"] == written["medoid"])
    assert written["is_medoid"].sum() == 3 * len(HOURS)
    assert summary("predict", tmp_path / "model", path)["labels"] == rows["group"].to_list()
    assert summary("cluster", path, *options)["labels"] == rows["group"].to_list()
    assert "pass --item shop" in summary("cluster", path, "-k", 2)["notes"][-1]


def test_uneven_series_of_two_values_are_warped_and_predicted(tmp_path):
    rows = long_series().with_columns(visits=1000 * pl.col("group") + pl.col("sales"))[30:]
    rows[0, "sales"], rows[1, "shop"] = None, None
    result = cluster_table(rows, 3, item="shop", describe="group")
    assert result.model.estimator.metric_ == "dtw"
    assert result.labels.tolist() == [rows["group"][0], -1, *rows["group"][2:]]
    assert result.profile["group"].to_list() == [0, 1, 2]
    assert {"sales", "visits"} <= drawn_text(result.to_html())
    result.save(tmp_path / "model")
    assert np.array_equal(load(tmp_path / "model").predict(rows[::-1]), result.labels[::-1])


def test_dtw_finds_the_long_form_by_itself():
    result = cluster_table(long_series().drop("group"), 3, metric="dtw")
    assert repr(result).startswith("TableClustering: 60 items in 3 clusters")


@pytest.mark.parametrize(
    ("rows", "keywords", "message"),
    [
        (long_series()[[0, 1, 2, 1]], {"item": "shop", "columns": "sales"}, "of row 3 are those"),
        (long_series().rename({"time": "x"}), {"item": "shop"}, "with --time"),
        (long_series(), {"time": "time"}, "goes with --item"),
        (long_series(), {"item": "shop", "weight": "time"}, "one value for each shop|No column"),
        (long_series().drop("sales"), {"item": "shop"}, "No column of numbers"),
    ],
)
def test_a_long_form_that_is_unclear_is_refused(rows, keywords, message):
    with pytest.raises(ValueError, match=message):
        cluster_table(rows, 2, **keywords)


@pytest.mark.parametrize("method", ["kmedoids", "kmeans"])
def test_places_have_names_and_kilometres(method):
    towns = pl.DataFrame(
        {
            "town": ["a", MARKUP, "c", "d", "e", "f"],
            "lon": [179.0, 180, -179, 170, 170, 170],
            "lat": [0.0, 0, 0, 20, 21, 22],
        }
    )
    result = cluster_table(towns, 2, method=method)
    assert re.search(r"74\.\d km on average, 111 km at most", repr(result))
    page = result.to_html()
    assert {MARKUP, "e", "latitude"} <= drawn_text(page)
    assert "<b>$x$" not in page + result._repr_html_()


def test_a_matrix_is_explained_by_its_members(tmp_path):
    names, places = ["Ayr", "Bath", "Cork", "Deal", "Ely"], np.array([0, 1, 3, 50, 52])
    matrix = pl.DataFrame(np.abs(places - places[:, None]), names)
    matrix.write_csv(path := tmp_path / "miles.csv")
    assert "Pass --metric precomputed" in refusal("cluster", path, "-k", 2)
    assert summary("cluster", path, "-k", 2, "--metric", "euclidean")["k"] == 2
    shown = run("cluster", path, "-k", 2, "--metric", "precomputed").stdout
    assert "Bath, Ayr and Cork" in shown
    assert "high" not in shown


def test_sentences_are_grouped_by_their_words_and_predicted_after_loading(tmp_path):
    topics = np.array(["a", "b"])[np.arange(60) % 2]
    pl.DataFrame({"text": questions(), "desk": topics}).write_csv(path := tmp_path / "asked.csv")
    found = summary("cluster", path, "-k", 3, "--save", tmp_path / "model")
    assert (found["metric"], found["labels"]) == ("cosine", GROUPS.tolist())
    assert [set(each["words"][:2]) for each in found["clusters"]] == list(map(set, TOPICS))
    new = pl.DataFrame({"text": ["FORGOTTEN: passcode!", "what rate", "zebra", None]})
    assert load(tmp_path / "model").predict(new).tolist() == [2, 1, -1, -1]


def test_sets_are_quoted_by_their_members():
    baskets = pl.DataFrame({"basket": [["tea"], ["tea", "milk"], ["ale"], ["ale", "nuts"]]})
    assert "ale, nuts" in cluster_table(baskets, 2).to_html()


def test_word_weights_are_scikit_learns():
    text = pl.Series(["red red wine", "red rose", "white wine white wine", "rose"])
    weights = word_weights(text)
    expected = TfidfVectorizer(sublinear_tf=True, vocabulary=list(weights)).fit_transform(text)
    np.testing.assert_allclose(word_matrix(text, weights).toarray(), expected.toarray(), 1e-5)


def test_names_of_several_words_are_no_sentences():
    assert not are_sentences(pl.Series(["YMCA of Metropolitan Chicago - North Lawndale Center"]))
    assert are_sentences(pl.Series(["Wie lange dauert es, bis meine neue Karte bei mir ankommt?"]))


def test_estimators_take_places_and_names_as_the_command_does():
    places = pl.DataFrame({"lon": [179.5, -179.5, 178, 10, 11, 13], "lat": [0.0, 1, 0, 50, 51, 50]})
    names = pl.DataFrame({"name": ["jon", "john", "johnny", "kathy", "cathy", "cathie"]})
    for frame in (places, names):
        model, result = KMedoids(2, random_state=0).fit(frame), cluster_table(frame, 2)
        np.testing.assert_allclose(model.distances_, result.distances, 1e-5)


def test_the_notebook_shows_users_text_as_text():
    marked = {name: pl.lit(MARKUP) + pl.col(name) for name in ("name", "plan")}
    rows = customers().with_columns(**marked).with_columns(pl.col("plan").alias(MARKUP))
    shown = cluster_table(rows, 3, describe=MARKUP, label="name")._repr_html_()
    assert shown.count("<tr>") == 4
    assert "&lt;b&gt;$x$ &amp;" in shown
    assert not re.search("<b>\\$|<style|<script", shown)
    assert shown.lstrip().startswith('<div class="tex2jax_ignore mathjax_ignore"')
