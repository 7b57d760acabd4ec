"""A guess that changes the result has evidence and a note, or becomes a question."""

import datetime as dt
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medoidal._tables.column_options import ColumnOptions
from medoidal._tables.parsing.cells import ParseOptions, TableParser
from medoidal._tables.plan import make_plan
from medoidal._tables.scaling import learn_scaling
from medoidal._tables.schema import infer_schema
from medoidal._tables.table import Table

N = 60
RNG = np.random.default_rng(0)
AMOUNTS = RNG.permutation(np.arange(100, 9000))[:N]


def sheet(cells, name="x", separator=",", **spelling):
    frame = pl.DataFrame({name: cells, "size": np.sin(np.arange(len(cells)))})
    return TableParser(replace(Table.of(frame), separator=separator), ParseOptions(**spelling))


def plan(table, **wishes):
    return make_plan(infer_schema(table, ColumnOptions(**wishes)), ColumnOptions(**wishes))


def stopwatch(seconds):
    minutes, seconds = divmod(seconds, 60)
    lead = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{lead}:{seconds:02}"


def lap(hundredths):
    minutes, rest = divmod(hundredths, 6000)
    return f"{minutes}:{rest / 100:05.2f}" if minutes else f"{rest / 100:.2f}"


# Each writes a whole number, such that the cell stands for a fixed multiple of it.
WAYS_TO_WRITE = {
    "plain": str,
    "long": lambda n: str(10**10 * (1 + n / 1000)).partition(".")[0],
    "thousands": lambda n: f"{n:,}",
    "decimal commas": lambda n: f"{n / 10:.1f}".replace(".", ","),
    "guarded negatives": lambda n: f"'{-n / 10}" if n % 2 else str(-n / 10),
    "two currencies": lambda n: f"${n}" if n % 5 else f"€{n * 0.9:.2f}",
    "two units": lambda n: f"{n / 1000} kg" if n % 2 else f"{n} g",
    "abbreviated": lambda n: f"{n / 1000}k" if n >= 1000 else str(n),
    "some percent signs": lambda n: f"{n + 2}%" if n % 2 else str(n + 2),
    "stopwatch": stopwatch,
    "laps": lap,
}


@settings(max_examples=100)
@given(
    st.lists(st.integers(1, 8999), min_size=24, max_size=40, unique=True),
    st.sampled_from(list(WAYS_TO_WRITE)),
    st.sampled_from(["x", "gdp", "thyroid", "copy_number", "lines_of_code", "time"]),
    st.sampled_from(",;\t"),
)
def test_a_measurement_is_read_in_one_unit_or_asked_about(amounts, way, name, separator):
    amounts = [*amounts, 9001, 9500]  # No run of numbers.
    try:
        made = plan(sheet(list(map(WAYS_TO_WRITE[way], amounts)), name, separator))
    except ValueError as error:
        assert way not in ("plain", "long", "guarded negatives")
        assert f"Column {name!r}, row " in str(error)  # noqa: PT017
        return
    values = made.values[name].to_numpy()
    slope = (values[-1] - values[-2]) / (amounts[-1] - amounts[-2])
    np.testing.assert_allclose((values - values[-1]) / slope + amounts[-1], amounts, atol=1e-3)


CELLS = st.one_of(
    st.integers(-99, 10**11).map(str),
    st.integers(1, 9000).map(stopwatch),
    st.floats(-1e6, 1e6).map("{:.2f}".format),
    st.sampled_from(["1", "2", "1,3", "2,4", "007", "5 kg", "$5", "5%", "yes", "YES", "NA"]),
    st.dates(dt.date(1990, 1, 1), dt.date(2030, 1, 1)).map(str),
)


@settings(max_examples=80)
@given(
    st.sampled_from(CELLS.element_strategies).flatmap(lambda one: st.lists(one, min_size=6)),
    st.lists(CELLS, max_size=2),
    st.sampled_from(["x", "key", "zip", "order_no", "phone"]),
)
def test_a_column_is_taken_at_face_value_or_named_in_a_note_or_a_question(cells, strays, name):
    cells = cells + strays
    try:
        made = plan(sheet(cells, name))
    except ValueError as error:
        assert f"Column {name!r}, row " in str(error)  # noqa: PT017
        return
    if any(name in note.replace(",", " ").replace(".", " ").split() for note in made.notes):
        return
    column = made.recipe.columns[0]
    assert column.name == name
    filled = pl.Series(cells).replace("NA", None)
    if column.kind == "category":
        assert made.values[name].to_list() == filled.to_list()
        assert filled.cast(pl.Float64, strict=False).count() <= filled.count() / 2
    elif column.kind == "number" and column.unit is None and "5%" not in cells:
        assert made.values[name].to_list() == filled.cast(pl.Float64).to_list()


@given(st.lists(st.sets(st.integers(1, 12), min_size=1, max_size=4), min_size=2), st.randoms())
def test_answers_in_a_file_with_commas_never_become_decimals(answers, random):
    cells = [",".join(map(str, random.sample(list(a), len(a)))) for a in [*answers, {1}, {2, 4}]]
    try:
        assert plan(sheet(cells)).recipe.columns[0].kind == "category"
    except ValueError as error:
        assert "--categorical" in str(error)  # noqa: PT017


@pytest.mark.parametrize("separator", [",", ";", "\t", None])
def test_answers_are_asked_about_and_an_option_settles_them(separator):
    cells = ["1", "2", "1,3", "2,4"] * 10
    with pytest.raises(ValueError, match=r"row 3: '1,3' may be a list .* --categorical"):
        plan(sheet(cells, separator=separator))
    assert plan(sheet(cells, separator=separator), categorical=["x"]).values["x"][2] == "1,3"
    assert plan(sheet(cells, separator=separator), numeric=["x"]).values["x"][2] == 1.3
    assert plan(sheet(cells, separator=separator, decimal=",")).values["x"][2] == 1.3


def test_answers_of_other_shapes_never_become_decimals():
    assert plan(sheet(["1", "2", "1,3", "2,4", "1,2,3"] * 9)).recipe.columns[0].kind == "category"
    with pytest.raises(ValueError, match="may be a list"):
        plan(sheet(["10", "20", "10,30", "20,40"] * 9))


def test_bounds_alone_are_categories():
    assert plan(sheet(["<=50K", ">50K"] * 9)).recipe.columns[0].levels == ["<=50K", ">50K"]


@pytest.mark.parametrize(
    ("cells", "separator"),
    [(["1,3", "2,0"], ","), (["1,3", "4,4"], ","), (["1,3", "4,5", "2"], ";")],
)
def test_decimal_commas_that_show_themselves_are_read(cells, separator):
    assert plan(sheet(cells, separator=separator)).values["x"][0] == 1.3


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("gdp", AMOUNTS * 10**7 + 10**10),
        ("thyroid", AMOUNTS),
        ("reynolds_number", AMOUNTS),
        ("pipe_id", AMOUNTS / 7),
        ("NO", AMOUNTS % 40),
        ("index", AMOUNTS / 7),
        ("key", AMOUNTS % 12),
        ("phone", ["yes", "no"] * 30),
        ("lines_of_code", AMOUNTS),
        ("start", [f"{1 + n % 12}:{n % 60:02} {'AP'[n % 2]}M" for n in AMOUNTS]),
    ],
)
def test_measurements_are_no_identifiers(name, cells):
    assert not plan(sheet(cells, name)).left_out


@pytest.mark.parametrize("name", ["userId", "CUSTOMERID", "Invoice No.", "order_number", "phone"])
def test_identifiers_are_still_left_out(name):
    assert plan(sheet(AMOUNTS, name)).left_out == {name: "identifier"}


@pytest.mark.parametrize(
    "cells",
    [[f"{2000 + i // 4}{mark}{1 + i % 4}" for i in range(24)] for mark in ["Q", " Q", "W0", "M0"]]
    + [[f"{1 + i // 3}{'ABC'[i % 3]}" for i in range(24)]]
    + [["1st", "2nd", "3rd", *(f"{i}th" for i in range(4, 21)), "21st", "22nd"]],
)
def test_labels_with_digits_are_no_amounts(cells):
    assert plan(sheet(cells * 3)).recipe.columns[0].kind == "category"


@pytest.mark.parametrize(
    "ways",
    [
        ["${}", "${}", "${}", "${}", "€{}"],
        ["{} USD", "{} SEK"],
        ["{} kg", "{} lb"],
        ["{}k", "{}M"],
        ["{}.5", "{}.5", "see note {}"],
        ["{}h 30m"],
        ["{}%", "{}"],
    ],
)
def test_amounts_in_several_units_are_refused(ways):
    with pytest.raises(ValueError, match="Column 'x', row"):
        plan(sheet([ways[i % len(ways)].format(n) for i, n in enumerate(AMOUNTS)]))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["25:12", "59:30", "1:00:15"], [25.2, 59.5, 60.25]),
        (["5:12", "1:00:15"], [5.2, 60.25]),
        (["58.20", "1:02.50", "NA"], [58.2, 62.5, None]),
        (["58,20", "1:02,50"], [58.2, 62.5]),
        (["9:30", "14:45:00"], [9.5, 14.75]),
        (["12:30 AM", "2:15 pm"], [0.5, 14.25]),
        (["1036:00:00", "-0:14:24.000", "'-0:30:00"], [1036, -0.24, -0.5]),
        (["0 days 01:30:00", "2 days 00:00:36"], [1.5, 48.01]),
    ],
)
def test_times_have_one_unit(cells, values):
    assert plan(sheet(cells)).values["x"].to_list() == pytest.approx(values)


@pytest.mark.parametrize("cells", [["9:30", "14:45:10"], ["45", "1:02", "1:10"]])
def test_times_that_have_two_readings_are_refused(cells):
    with pytest.raises(ValueError, match=r"row 1: .* h:mm:ss"):
        plan(sheet(cells))


@pytest.mark.parametrize(
    ("trained", "new", "value"),
    [
        (["25:12", "1:00:15"], ["30:30"], 30.5),
        (["25:12", "1:00:15"], ["1:30:00"], 90),
        (["25:12", "1:00:15"], [dt.timedelta(hours=1.5)], 90),
        (["25:12", "59:10"], ["1:00:15", "30:00"], 60.25),
        (["0:25:12", "1:00:15"], ["30:00", "1:00:15"], 0.5),
        (["58.20", "1:02.50"], ["57.1"], 57.1),
        (["58.20", "1:02.50"], ["1:05"], 65),
        (["9:30", "10:15"], ["11:30:00"], 11.5),
        (["$5", "$7"], ["6 USD"], 6),
        (["5 kg", "7 kg"], ["6"], 6),
        (["25:12", "59:10"], ["1:00:15"], None),
        (["0:25:12", "1:00:15"], ["30:00"], None),
        (["$5", "$7"], ["€6"], None),
        (["5 kg", "7 kg"], ["6 lb"], None),
        (["1", "2"], ["1,3"], None),
    ],
)
def test_new_rows_are_read_in_the_models_unit_or_refused(trained, new, value):
    recipe = plan(sheet(trained)).recipe
    if value is None:
        with pytest.raises(ValueError, match="Column 'x', row 1"):
            recipe.read(sheet(new))
    else:
        assert recipe.read(sheet(new))["x"][0] == pytest.approx(value)


@given(st.lists(st.integers(-(10**6), 10**6), max_size=12), st.integers(0, 2))
def test_scaling_keeps_distinct_values_distinct_and_in_order(far, kind):
    bulk = [np.arange(300.0), np.zeros(300), np.arange(300.0) ** 4 / 1e6][kind]
    values = np.append(bulk, far)
    assert (np.diff(learn_scaling(values, "auto").apply(np.unique(values))) > 0).all()


@pytest.mark.parametrize("wild", [[1e4], [-1e12], [9999] * 10, [7, *[9999] * 10], [1e6, 1e9, -1e7]])
def test_wild_values_leave_the_others_their_spread(wild):
    values = np.append(RNG.normal(size=1000), wild)
    scaled = learn_scaling(values, "auto").apply(values)
    assert scaled[:1000].std() > 0.8
    assert np.abs(scaled).max() < 6.5
