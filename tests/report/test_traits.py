import numpy as np
import polars as pl
import pytest
from command_runner import GROUPS, customers, refusal, run, summary

from medoidal._tables.recipe import Column
from medoidal.report._summaries import Membership, summarise
from medoidal.report._traits import LEADING_TRAITS, find_traits


def traits_of(frame, labels, weights=None):
    membership = Membership(np.array(labels), weights, max(labels) + 1)
    summaries = []
    for values in frame:
        levels = values.unique().sort().to_list() if values.dtype == pl.String else ()
        column = Column(values.name, "category" if levels else "number", 0, levels=levels)
        summaries.append(summarise(column, values, membership))
    return find_traits(summaries, membership.k)


def described(*arguments):
    return [list(map(str, own)) for own in traits_of(*arguments)]


@pytest.fixture
def csv(tmp_path):
    churn = np.where(np.arange(60) % np.array([2, 20, 5])[GROUPS] == 0, "Yes", "No")
    rows = customers().with_columns(churn=churn, calls=np.arange(60) % 7)
    rows.write_csv(path := tmp_path / "customers.csv")
    return path


def test_traits_name_the_columns_that_differ_with_true_figures():
    frame = pl.DataFrame(
        {"same": [1.0, 2, 3, 1, 2, 3], "size": [1.0, 2, None, 7, 8, 12], "kind": list("aabbbb")}
    )
    assert described(frame, [0, 0, 0, 1, 1, 1]) == [
        ["low size (median 1.5 vs 7)", "kind: a (67% vs 33%)"],
        ["high size (median 8 vs 7)", "kind: b (100% vs 67%)"],
    ]


def test_a_mean_is_called_so_and_a_flag_is_a_share():
    frame = pl.DataFrame({"debt": [0.0, 0, 0, 0, 0, 9], "owner": [1.0, 1, 1, 0, 0, 1]})
    assert set(described(frame, [0, 0, 0, 1, 1, 1])[1]) == {
        "high debt (mean 3 vs 1.5)",
        "owner: 0 (67% vs 33%)",
    }


@pytest.mark.parametrize("seed", range(5))
def test_whole_weights_count_as_repeats(seed):
    rng = np.random.default_rng(seed)
    labels, weights = np.arange(40) % 3, rng.integers(0, 5, 40)
    kinds = np.array(list("abcd"))[labels + rng.integers(2, size=40)]
    frame = pl.DataFrame({"x": rng.normal(labels), "y": rng.lognormal(-labels), "kind": kinds})
    rows = np.repeat(np.arange(40), weights)
    assert described(frame, labels, weights * 1.0) == described(frame[rows], labels[rows])


def test_clusters_with_the_same_strongest_traits_are_told_apart():
    labels = np.repeat([0, 1, 2], [10, 10, 20])
    columns = {name: np.where(labels < 2, 5.0, 9.0) for name in "abc"}
    frame = pl.DataFrame(
        columns | {"age": np.array([20.0, 30, 25])[labels] + np.arange(40) % 10 * 5}
    )
    first, second, _ = traits_of(frame, labels)
    assert str(first[LEADING_TRAITS - 1]) == "lower age than cluster 1 (median 42.5 vs 52.5)"
    assert str(second[LEADING_TRAITS - 1]) == "higher age than cluster 0 (median 52.5 vs 42.5)"


def test_the_titanics_clusters_all_read_differently(public_data):
    found = summary("cluster", public_data / "tables" / "titanic.csv", "-k", 16)
    leading = {
        frozenset(
            (trait["column"], trait["verdict"], trait["rival"]) for trait in each["traits"][:3]
        )
        for each in found["clusters"]
    }
    assert len(leading) == 16


def test_described_columns_are_reported_and_not_clustered(csv):
    found = summary("cluster", csv, "-k", 3, "--describe", "churn,calls,plan")
    assert list(found["columns"]) == ["age", "spend"]
    rows = pl.read_csv(csv).filter(GROUPS == 2)
    assert found["clusters"][2]["described"] == {
        "churn": {"No": 0.8, "Yes": 0.2},
        "calls": pytest.approx(rows["calls"].mean()),
        "plan": {"Café": 1},
    }
    shown = run("cluster", csv, "-k", 3, "--describe", "churn", "--ignore", "calls").stdout
    assert "churn = Yes runs from 50% in cluster 0 to 5% in cluster 1 (30% overall)" in shown


def test_shares_follow_the_weights(csv):
    options = "-k", 3, "--columns", "age,spend", "--weight", "calls", "--describe", "churn"
    first = summary("cluster", csv, *options)["clusters"][0]
    rows = pl.read_csv(csv)
    own = rows.filter(GROUPS == 0)
    assert first["share"] == pytest.approx(own["calls"].sum() / rows["calls"].sum())
    churned = own.filter(churn="Yes")["calls"].sum() / own["calls"].sum()
    assert first["described"]["churn"]["Yes"] == pytest.approx(churned)


def test_a_label_names_each_rows_medoid_and_is_not_clustered(csv):
    printed = run("cluster", csv, "-k", 3, "--label", "name", "--ignore", "churn,calls", "-o", "-")
    rows = pl.read_csv(printed.stdout_bytes)
    names = dict(rows.filter("is_medoid").select("cluster", "name").rows())
    assert rows["medoid"].to_list() == [names[group] for group in GROUPS]
    assert "plan" not in summary("cluster", csv, "-k", 3, "--label", "plan")["columns"]


def test_a_medoid_without_a_name_is_quoted_with_its_columns_names(csv):
    shown = run("cluster", csv, "-k", 3, "--ignore", "id,name,churn,calls").stdout
    assert shown.count("age: ") == shown.count("spend: ") == 3


def test_what_cannot_be_described_is_refused(tmp_path):
    customers().with_columns(tags=[1, 2]).write_parquet(path := tmp_path / "rows.parquet")
    assert "'tags' holds no numbers" in refusal("cluster", path, "--describe", "tags")
