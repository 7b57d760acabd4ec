import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import pdist

from medoidal._tables.column_options import ColumnOptions
from medoidal._tables.parsing.cells import ParseOptions, TableParser
from medoidal._tables.plan import make_plan
from medoidal._tables.scaling import learn_scaling, mean_gap
from medoidal._tables.schema import infer_schema
from medoidal._tables.table import Table

N = 60
RNG = np.random.default_rng(0)
SIZES = RNG.normal(50, 5, N).round(1)


def plan(columns, spelling=None, /, **wishes):
    table = Table.of(pl.DataFrame(columns))
    options = ColumnOptions(**wishes)
    return make_plan(infer_schema(TableParser(table, spelling or ParseOptions()), options), options)


def kinds(made):
    return {column.name: column.kind for column in made.recipe.columns}


def repeated(*cells):
    return list(cells) * (N // len(cells))


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("Customer ID", repeated(17, 4, 99), "identifier"),
        ("geonameid", RNG.permutation(10**4)[:N], "identifier"),
        ("n", range(1, N + 1), "identifier"),
        ("ref", [f"{7 * i:05d}" for i in range(N)], "identifier"),
        ("email", [f"user{i}@example.com" for i in range(N)], "identifier"),
        ("comment", [f"the parcel came {i} days late" for i in range(N)], "free text"),
        ("country", repeated("Peru", "peru "), "constant"),
        ("spare", repeated("", "NA"), "empty"),
        ("address", repeated({"a": 1}), "nested"),
    ],
)
def test_columns_that_say_nothing_about_likeness_are_left_out(name, cells, reason):
    made = plan({name: cells, "size": SIZES})
    assert made.left_out == {name: reason}
    assert name in made.notes[0]


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("amount_paid", RNG.permutation(10**4)[:N], "number"),
        ("month", repeated("01", "02", "11"), "number"),
        ("zip", repeated(10115, 80331, 50667), "category"),
        ("branch", repeated("007", "120", "033"), "category"),
        ("grade", repeated("1", "A", "B"), "category"),
        ("member", repeated(True, False), "category"),
        ("vip", repeated("x", None), "category"),
        ("joined", repeated("31 Jan 2024", "2023-05-06"), "date"),
    ],
)
def test_kinds_of_column(name, cells, kind):
    assert kinds(plan({name: cells, "size": SIZES}))[name] == kind


@pytest.mark.parametrize("n_strays", [1, 40])
def test_a_word_among_numbers_never_makes_categories(n_strays):
    columns = {"size": [*map(str, SIZES[n_strays:]), *["unknown"] * n_strays], "other": SIZES}
    with pytest.raises(ValueError, match=f"'size', row {N - n_strays + 1}: 'unknown'"):
        plan(columns)
    assert plan(columns, ParseOptions(missing=["unknown"])).values["size"].null_count() == n_strays
    assert kinds(plan(columns, categorical=["size"]))["size"] == "category"


def test_na_is_namibia_among_country_codes_only():
    columns = {"country": repeated("DE", "NA", "FR"), "sex": repeated("M", "NA", "F")}
    assert plan(columns).values.null_count().row(0) == (0, 20)
    assert plan(columns, ParseOptions(missing=["NA"])).values.null_count().row(0) == (20, 20)
    assert plan(columns, ParseOptions(not_missing=["NA"])).values.null_count().row(0) == (0, 0)


def test_categories_ignore_case_spaces_and_unicode_form():
    columns = {"a": repeated("Café", "Café", " CAFE\N{COMBINING ACUTE ACCENT}", "None"), "b": SIZES}
    assert set(plan(columns).values["a"]) == {"Café", "None"}
    assert plan(columns, ParseOptions(keep_case=True)).values["a"].n_unique() == 3


@pytest.mark.parametrize(
    ("columns", "metric"),
    [
        ({"a": SIZES, "b": SIZES}, "euclidean"),
        ({"a": SIZES, "b": repeated("u", "v")}, "gower"),
        ({"a": SIZES, "b": repeated(1.0, None, 2.0)}, "gower"),
        ({"lat": SIZES, "lon": SIZES}, "haversine"),
        ({"lon": SIZES + 90, "lat": SIZES}, "haversine"),
        ({"id": range(N), "name": [f"firm{i}" for i in range(N)]}, "levenshtein"),
        ({"id": range(N), "name": [f"firm {i}" for i in range(N)]}, "trigram-cosine"),
        ({"dna": repeated("AC" * 300, "GT" * 300)}, "kmer-jaccard"),
        ({"walk": repeated([1.0], [1.0, 2.0])}, "dtw"),
        ({"tags": repeated(["a"], ["a", "b"])}, "jaccard"),
    ],
)
def test_the_metric_suits_the_columns(columns, metric):
    made = plan(columns)
    assert made.metric == metric
    assert metric != "haversine" or made.values.columns == ["lat", "lon"]


def test_plain_columns_are_standardised_into_contiguous_float32():
    made = plan({"a": SIZES, "b": 1e9 + 1000 * SIZES[::-1]})
    X = made.recipe.encode(made.values)
    assert X.dtype == np.float32
    assert X.flags.c_contiguous
    standard = (SIZES - SIZES.mean()) / SIZES.std()
    np.testing.assert_allclose(X, np.column_stack([standard, standard[::-1]]), atol=1e-6)


def test_unscaled_values_far_from_zero_keep_their_digits():
    made = plan({"a": 1e9 + SIZES}, scale="none")
    assert np.array_equal(made.recipe.encode(made.values)[:, 0], 1e9 + SIZES)


@pytest.mark.parametrize("form", ["lists", "text", "columns"])
def test_embeddings_are_left_as_they_are(form):
    vectors = (RNG.normal(size=(N, 32)) * np.linspace(1, 3, 32)).astype(np.float32)
    columns = {
        "lists": {"price": SIZES, "vector": vectors},
        "text": {"vector": [str(row) for row in vectors.tolist()]},
        "columns": {f"e{i}": column for i, column in enumerate(vectors.T)},
    }
    made = plan(columns[form])
    assert np.array_equal(made.recipe.encode(made.values), vectors)


@pytest.mark.parametrize(
    "values",
    [
        np.append(RNG.normal(size=500), [1e6, 1e9, -1e7]),
        RNG.lognormal(0, 3, 500),
        np.append(np.zeros(490), RNG.lognormal(5, 2, 10)),
        np.append(np.zeros(499), 1),
    ],
)
def test_no_few_values_take_over_a_column(values):
    scaled = learn_scaling(values, "auto").apply(values)
    assert np.abs(scaled).max() < 6
    assert (np.diff(scaled[np.unique(values, return_index=True)[1]]) > 0).all()
    if np.median(values):
        assert np.subtract(*np.quantile(scaled, [0.75, 0.25])) > 1


def test_the_mean_gap_is_that_of_all_pairs():
    expected = 2 * pdist(SIZES[:, None]).sum() / N**2 / np.ptp(SIZES)
    assert mean_gap(SIZES) == pytest.approx(expected)


def test_options_name_columns_by_name_number_or_range():
    columns = dict.fromkeys(["A", "b, c", "d", "e"], SIZES)
    assert list(kinds(plan(columns, columns=["a,3-4"]))) == ["A", "d", "e"]
    assert list(kinds(plan(columns, ignore=["b, c", "1"]))) == ["d", "e"]
    with pytest.raises(ValueError, match=r"no column 'ee'\. Did you mean 'e'"):
        plan(columns, ignore=["ee"])


def test_ordered_levels_become_ranks():
    made = plan({"fit": repeated("m", "S", "l")}, ordered=["fit=S,M,L"], scale="none")
    assert made.recipe.encode(made.values)[:3, 0].tolist() == [1, 0, 2]
    with pytest.raises(ValueError, match="row 3: 'XL' is none of"):
        plan({"fit": repeated("M", "S", "XL")}, ordered=["fit=S,M,L"])


@pytest.mark.parametrize(
    ("columns", "wishes", "message"),
    [
        ({"a": [1] * N}, {}, r"No column is left .* a \(constant\)"),
        ({"a": SIZES, "w": repeated(1, -1)}, {"weight": "w"}, "'w', row 2: '-1' is no weight"),
        ({"a": SIZES}, {"metric": "haversine"}, "two columns"),
        ({"a": [[1.0]] * N}, {"metric": "levenshtein"}, "is for text"),
        ({"a": repeated("x1", "y2")}, {"needs_means": True}, "has no mean"),
        ({"a": [[1.0, 2.0]] * (N - 1) + [[1.0]]}, {}, "row 60: .* another length"),
    ],
)
def test_wishes_that_cannot_be_met_are_refused(columns, wishes, message):
    with pytest.raises(ValueError, match=message):
        plan(columns, **wishes)
