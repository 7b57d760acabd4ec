import pickle
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from medoidal import KMedoids, RadiusMedoids, load, pairwise_distances, save
from medoidal._distances.metrics.gower import Gower
from medoidal._distances.space import Space

libraries = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])


def gower(X, Y=None, **params):
    """Distances among training rows, or from them to new rows as a fitted model measures them."""
    if Y is None:
        return pairwise_distances(X, metric="gower", metric_params=params)
    metric = Gower(**params)
    space = Space(metric, metric.fit(X), metric.prepare(Y))
    return space.matrix(np.arange(len(space)), np.arange(len(space.targets)))


@pytest.mark.parametrize(
    ("name", "asymmetric"), [("default", []), ("asymm3", ["V3"]), ("asymm123", ["V1", "V2", "V3"])]
)
@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
def test_matches_daisy(public_data, read, name, asymmetric):
    types = dict.fromkeys(["V1", "V2", "V3", "V4"], "nominal") | {"V5": "ordinal", "V6": "ordinal"}
    types |= dict.fromkeys(asymmetric, "asymmetric")
    folder = public_data / "rcluster"
    expected = np.loadtxt(folder / f"flower_daisy_{name}.csv", delimiter=",")
    assert_allclose(gower(read(folder / "flower.csv"), column_types=types), expected, atol=6e-8)


@libraries
@pytest.mark.parametrize(
    "cells",
    [
        [0, 1, 4],
        [-1e308, -0.5e308, 1e308],
        [Decimal("0.0"), Decimal("0.1"), Decimal("0.4")],
        [date(2020, 1, day) for day in (1, 2, 5)],
        [datetime(1960, 1, 1, hour) for hour in (1, 2, 5)],
        [datetime(2020, 1, 1, hour, tzinfo=UTC) for hour in (1, 2, 5)],
        [time(hour) for hour in (1, 2, 5)],
        [timedelta(days) for days in (1, 2, 5)],
    ],
    ids=lambda cells: type(cells[0]).__name__,
)
def test_numbers_and_times_are_scaled_by_their_range(frame, cells):
    table = frame({"x": [*cells, None], "same": ["a"] * 4})
    assert_allclose(gower(table)[0], [0, 0.125, 0.5, 0])


def test_times_compare_across_units_zones_and_libraries():
    days = [date(2020, 1, day) for day in (1, 2, 5)]
    noon = datetime(2020, 1, 2, 14, tzinfo=timezone(timedelta(hours=2)))
    new = pd.DataFrame({"x": pd.Series([noon]).dt.as_unit("s")})
    assert_allclose(gower(pl.DataFrame({"x": days}), new)[:, 0], [0.375, 0.125, 0.625])
    with pytest.raises(ValueError, match="'x' held dates in fit, not numbers"):
        gower(pl.DataFrame({"x": days}), pl.DataFrame({"x": [3]}))


def test_ordered_columns_use_their_order():
    cells, order = ["S", "XL", "M"], ["XS", "S", "M", "L", "XL"]
    expected = [0, 1, 1 / 3]
    assert_allclose(gower(pd.DataFrame({"x": pd.Categorical(cells, order, True)}))[0], expected)
    assert_allclose(gower(pl.DataFrame({"x": cells}, {"x": pl.Enum(order)}))[0], expected)
    assert_allclose(gower(pl.DataFrame({"x": cells}), column_types={"x": order})[0], expected)
    assert_allclose(gower(pd.DataFrame({"x": pd.Categorical(cells, order)}))[0], [0, 1, 1])


def test_ordinal_numbers_count_by_rank():
    distances = gower([[1], [10], [1000]], [[10], [505], [np.nan]], column_types=["ordinal"])
    assert_allclose(distances[0], [0.5, 0.75, 1])


@libraries
def test_new_rows_may_be_unseen_or_out_of_range(frame):
    training = frame({"age": [20, 30, 60], "town": ["a", "b", "b"], "flat": [1, 1, 1]})
    new = frame({"flat": [7, 1], "town": ["c", "b"], "age": [1000, -5]})
    assert_allclose(3 * gower(training, new).T, [[2, 1.75, 1], [1, 0.25, 1]])


def test_an_unseen_level_counts_as_missing():
    types = {0: ["low", "high"]}
    distances = gower([["low", 0], ["high", 4]], [["odd", 1]], column_types=types)
    assert_allclose(distances[:, 0], [0.25, 0.75])


def test_a_category_stays_itself_in_another_type():
    training = pd.DataFrame({"code": [7, 8], "flag": [True, False]})
    for new in [{"code": [7.0], "flag": [1]}, {"code": ["7"], "flag": [True]}]:
        distances = gower(training, pl.DataFrame(new), column_types={"code": "nominal"})
        assert_array_equal(distances[:, 0], [0, 1])


@libraries
def test_rows_with_no_column_in_common(frame):
    table = frame({"a": [1.0, None, None, np.nan], "b": [None, "x", None, None]})
    assert_array_equal(gower(table), [[0, 1, 1, 1], [1, 0, 1, 1], [1, 1, 0, 0], [1, 1, 0, 0]])
    absent = frame({"a": ["No", "no", "Yes"]})
    assert_array_equal(gower(absent, column_types=["asymmetric"])[0], [0, 0, 1])


def test_every_container_gives_the_same_distances():
    rows = [[1.5, "a", True], [None, "b", False], [4.0, None, True], [2.0, "a", None]] * 1300
    table = pd.DataFrame(rows, columns=["x", "y", "z"])
    expected = np.tile([0, 1, 0.5, 0.1], 1300)[:, None]
    for data in [
        rows,
        np.array(rows, object),
        table,
        table.astype(object),
        table.convert_dtypes(),
        table.convert_dtypes().to_numpy(),
        table.convert_dtypes(dtype_backend="pyarrow"),
        table.astype({"y": "category"}),
        pl.DataFrame(rows, ["x", "y", "z"], orient="row"),
        pl.from_pandas(table).with_columns(pl.col("y").cast(pl.Categorical)),
    ]:
        assert_allclose(gower(data, data[:1]), expected)


def test_a_column_of_weight_zero_is_not_read():
    table = pd.DataFrame({"x": [0, 1, 4], "junk": [np.inf, 0, 0]})
    assert_allclose(gower(table, table[["x"]], column_weights=[2, 0])[0], [0, 0.25, 1])


def test_a_model_holds_no_label_but_the_medoids():
    table = pd.DataFrame({"name": [f"person {n}" for n in range(9)], "age": range(9)})
    saved = pickle.dumps(KMedoids(1).fit(table)._metric)
    assert b"person" not in saved


TABLE = pd.DataFrame({"age": [1, 2], "size": ["S", "M"]})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (partial(gower, TABLE, column_types={"agee": "numeric"}), r"unknown columns \['agee'\]"),
        (partial(gower, TABLE, column_types={"age": "ratio"}), "'age'.*'ratio'.*numeric, nominal"),
        (partial(gower, TABLE, column_types={"size": "numeric"}), "'size' holds 'S'"),
        (partial(gower, TABLE, column_types={"size": "ordinal"}), "'size' has no order"),
        (partial(gower, TABLE, column_types={"size": ["S", "L"]}), "holds 'M', which is not in"),
        (partial(gower, TABLE, column_types={"age": "asymmetric"}), "true or false.*holds 2"),
        (partial(gower, TABLE, column_weights=[1]), "each of the 2 columns"),
        (partial(gower, TABLE, column_weights={"age": -1}), "weight of column 'age'"),
        (partial(gower, TABLE, column_weights=[0, 0]), "must be positive"),
        (partial(gower, TABLE, TABLE[["age"]]), r"lacks columns.*\['size'\]"),
        (partial(gower, TABLE, [[1]]), "has 1 features.*expecting 2"),
        (partial(gower, TABLE[:0]), "rows and columns"),
        (partial(gower, TABLE.assign(age=[1, np.inf])), "'age' is infinite in row 1"),
        (partial(gower, pl.DataFrame({"x": [[1], [2]]})), "'x' holds lists"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_booleans_match_their_text():
    table = pd.DataFrame({"ok": [True, False]})
    assert_array_equal(gower(table, table.astype(str)), [[0, 1], [1, 0]])


def test_a_stray_word_does_not_turn_numbers_into_categories():
    with pytest.raises(ValueError, match=r"'a' holds numbers, and also '\?'"):
        gower(pd.DataFrame({"a": [1, 2, "?", 100]}))


def test_weights_change_no_columns_type():
    for seed in range(30):
        rng = np.random.default_rng(seed)
        mixed = rng.permutation(np.array([*"abcdefghijkl" * 2, *range(16)], object))
        X = pd.DataFrame({"mixed": mixed, "x": rng.random(40), "id": [*range(39), "x"]})
        model = KMedoids(2, "gower", metric_params={"column_weights": {"id": 0}}, random_state=0)
        expected = model.fit(X).transform(X)
        assert_allclose(model.fit(X, sample_weight=2).transform(X), expected)


def test_durations_count_as_numbers():
    seconds = np.array([1.5, np.nan, 86_400, -3, 10])
    as_numbers = pd.DataFrame({"t": seconds, "kind": list("aabbc")})
    as_durations = as_numbers.assign(t=pd.to_timedelta(seconds, "s"))
    for frame in (as_durations, pl.from_pandas(as_durations)):
        assert_allclose(pairwise_distances(frame), pairwise_distances(as_numbers))


@pytest.mark.parametrize("form", [list, np.array, lambda rows: np.array(rows, "S")])
@pytest.mark.parametrize("gap", ["", "nan"])
def test_numbers_held_as_text_need_a_type(form, gap):
    rows = form([["10.0", "red"], ["90.0", "blue"], ["30", "red"], [gap, "red"]])
    with pytest.raises(ValueError, match=r"Column 0 holds numbers as text.*column_types"):
        pairwise_distances(rows, metric="gower")
    for kind, expected in [("numeric", 0.125), ("nominal", 0.5)]:
        params = {"column_types": {0: kind}}
        assert pairwise_distances(rows, metric="gower", metric_params=params)[0, 2] == expected


PEOPLE = pd.DataFrame({"age": [20, 21, 22, 60, 61, 62], "kind": list("aaabbb"), "floor": 3})


def test_a_row_far_beyond_a_range_is_outside_every_radius(tmp_path):
    model = RadiusMedoids(0.05).fit(PEOPLE)
    save(model, tmp_path / "model.npz")
    new = pd.DataFrame(
        {"age": [1000, -1000, 64, 18, 61], "kind": list("babab"), "floor": [3, 3, 3, 3, 3.01]}
    )
    for each in (model, load(tmp_path / "model.npz")):
        assert each.predict(new).tolist() == [-1, -1, 1, 0, -1]
        assert_allclose(each.transform(new).min(axis=1), np.array([1, 1, 3 / 42, 3 / 42, 1]) / 3)


def test_a_radius_holds_for_a_far_row_of_no_weight():
    people = PEOPLE.assign(age=[-500, 21, 22, 60, 61, 62])
    model = RadiusMedoids(0.05).fit(people, sample_weight=[0, 1, 1, 1, 1, 1])
    assert model.labels_.tolist() == model.predict(people).tolist() == [0, 1, 1, 2, 2, 2]


def test_a_far_candidate_does_not_seem_to_lie_at_the_edge():
    candidates = pd.DataFrame({"age": [1000, 58, -1000, 25], "kind": list("bbaa"), "floor": 3})
    assert KMedoids(2).fit(PEOPLE, candidates=candidates).medoid_indices_.tolist() == [1, 3]


def test_a_value_below_the_range_is_not_taken_for_a_gap():
    model = RadiusMedoids(0.1, "gower").fit(pd.DataFrame({"x": [0, 1, None], "y": [0, 1, None]}))
    assert model.transform(pd.DataFrame({"x": [-5.0], "y": [np.nan]})).min() == 1
