"""No row is lost, and no guess about a table's layout is silent."""

import csv
import io

import numpy as np
import polars as pl
import pytest
from command_runner import customers, refusal, run, summary
from hypothesis import given, settings
from hypothesis import strategies as st

from medoidal._tables.io.reading import ReadOptions, read_table
from medoidal._tables.io.writing import Output

FIRMS = "firm,year,rating,sales\n" + "".join(
    f"Firm {chr(65 + i)},2023,{['Good', 'Poor'][i % 2]},{i + 1}.5\n" for i in range(12)
)
RATINGS = "".join(f"{i % 5 + 1},{i % 3 + 1},4,{i % 4 + 1},2\n" for i in range(40))


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("layout") / "table.csv"

    def read(content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, ReadOptions(**options))

    return read


def records(text):
    return list(csv.reader(io.StringIO(text, newline="")))


WORDS = ["Total", "Subtotal", "Average", "Source Capital", "Note: x", "# 1", "<0.01", "kg", "a b"]
WORDS += ['"Big', '12"', "x, y", "name", "red", "blue"]
NUMBERS = st.integers(0, 6).map(str) | st.sampled_from(["2.5", "-1", "", "NA"])
TEXT = st.sampled_from([*WORDS, ""])


@st.composite
def tables(draw):
    """Rows of numbers and treacherous words, of which a few ignore their columns' kinds."""
    kinds = draw(st.lists(st.sampled_from([NUMBERS, TEXT]), min_size=2, max_size=5))
    rows = draw(st.lists(st.tuples(*kinds).filter(any), min_size=3, max_size=12))
    for _ in range(draw(st.integers(0, 2))):
        odd = draw(st.tuples(*[NUMBERS | TEXT] * len(kinds)).filter(any))
        rows.insert(draw(st.sampled_from([0, 1, len(rows)])), odd)
    return [list(row) for row in rows]


def as_csv(rows):
    csv.writer(stream := io.StringIO(), lineterminator="\n").writerows(rows)
    return stream.getvalue()


@given(tables())
@settings(max_examples=50, deadline=None)
def test_every_row_under_the_header_is_written_unchanged(read, tmp_path_factory, rows):
    names = [f"c{i}" for i in range(len(rows[0]))]
    table = read(as_csv([names, *rows]), header=True, separator=",")
    path = tmp_path_factory.getbasetemp() / "written.csv"
    added = pl.DataFrame({"cluster": table.row_numbers})
    Output(path, keep_formulas=True).write(lambda path: path, table, added, ())
    header, *written = records(path.read_text("utf-8"))
    assert header == [*names, "cluster"]
    assert [row[:-1] for row in written] == rows
    assert all(row[-1] in ("", str(number)) for number, row in enumerate(written, 2))


@given(tables(), st.booleans())
@settings(max_examples=50, deadline=None)
def test_a_row_that_is_not_read_as_data_is_noted_or_asked_about(read, rows, has_header):
    names = [[f"c{i}" for i in range(len(rows[0]))]] * has_header
    try:
        table = read(as_csv(names + rows), separator=",")
    except ValueError as error:
        assert "--" in str(error) or "more cells" in str(error)  # noqa: PT017
        return
    notes = " ".join(table.notes)
    if not table.named:
        assert "no header" in notes
    elif not has_header and "Took row" not in notes:  # Its evidence is a word above numbers.
        words = rows[table.written.row_numbers[0] - 2]
        assert any(word in WORDS and word != "<0.01" for word in words)
    assert ("above the table" in notes) == (table.written.row_numbers[0] > 1 + table.named)
    assert ("No cluster for" in notes) == (len(table) < len(table.written))


@pytest.mark.parametrize(
    ("last", "is_data"),
    [
        ("Acme,2023,Average,7.5", True),
        ("Acme,2023,Average,7", True),
        ("Total,2023,Good,9.5", True),
        ("Total,,,60", True),
        ("Mean,2023,,3", True),
        ("Source Capital,,,", True),
        ("Generated Power,,,", True),
        ("Total,,,84", False),
        ("Grand total:,2023,,84.0", False),
        (",,Total,84", False),
        ("Average,,,7", False),
        ("Source: census, 2020", False),
        ("\nAll figures are estimates\nand may change", False),
    ],
)
def test_a_last_row_is_data_unless_it_is_evidently_not(read, last, is_data):
    table = read(f"{FIRMS}{last}\n")
    assert len(table) == 12 + is_data
    assert len(table.written) == 12 + len(last.strip().splitlines())


def test_totals_of_groups_are_told_by_their_sums(read):
    groups = "".join(
        f"{name},1,.5\n{name},2,.7\n{name},{last},.6\n{name} Total,{3 + last},.6\n"
        for name, last in [("North", 4), ("South", 9), ("East", 5)]
    )
    table = read("region,sales,rate\nWorld total,27,.6\n" + groups.replace("East Total,8,.6\n", ""))
    assert table.cells["region"].to_list() == ["North"] * 3 + ["South"] * 3 + ["East"] * 3
    assert len(read("a;b\nx;1.200\ny;900\nz;1.000\nSumme;3.100\n")) == 3
    assert len(read("a,b\nx,1.125\ny,2.250\nz,1.001\nTotal,4.376\n")) == 3
    assert len(read('a,b\nx,"1,200"\ny,900\nz,7\nTotal,"2,107"\n')) == 3
    assert "does not sum up" in read(FIRMS + "Total,,,60\n").notes[0]


@pytest.mark.parametrize("first", ["<0.01,<0.01", "ND,ND"])
def test_a_first_row_of_measurements_is_not_taken_for_units(read, first):
    assert len(read(f"lead,zinc\n{first}\n" + "1.5,2\n" * 9 + "ND,3\n")) == 11


@pytest.mark.parametrize("source", ["a.csv", "*.csv"])
def test_a_bound_is_clustered_as_its_number_and_written_as_typed(tmp_path, source):
    text = "lead,zinc\n<0.01,<0.01\n" + "0.02,0.03\n" * 9 + "7.5,8.5\n" * 5
    (tmp_path / "a.csv").write_text(text)
    found = summary("cluster", tmp_path / source, "-k", 2, "-o", out := tmp_path / "out.tsv")
    assert [each["size"] for each in found["clusters"]] == [10, 5]
    assert any("bounds" in note and "lead and zinc" in note for note in found["notes"])
    assert out.read_text().splitlines()[1].startswith("<0.01\t<0.01\t0\t")


def test_a_firm_named_total_that_repeats_its_neighbour_is_data(read):
    assert len(read("brand,litres\nShell,5\nTotal,5\nBP,7\nEni,3\n")) == 4


def test_a_row_of_words_does_not_displace_the_data_above_it(read):
    table = read(",x,x\n" + "a,1,2\n" * 3 + "b,absent,late\n" + "c,3,4\n" * 9)
    assert len(table) == 13


@pytest.mark.parametrize(
    "text",
    [
        "1,2,3,4,5\n" + RATINGS,
        "2019,2020\n2001,2004\n1999,2010\n",
        "red,tbc\n" + "red,1\nblue,2\n" * 3,
    ],
)
def test_a_first_row_that_may_be_data_is_asked_about(read, text):
    with pytest.raises(ValueError, match="--header or --no-header"):
        read(text)
    assert len(read(text, header=False)) == text.count("\n")


def test_numbers_that_name_columns_are_noted(read):
    assert read("0,1,2\n.5,.25,1.5\n2.5,.1,7\n").notes == (
        "Took row 1 for the header (--no-header).",
    )


@pytest.mark.parametrize("separator", [",", "\t", " "])
@pytest.mark.parametrize("names", [("1", "1.1", "1.2"), ("Fiat  1", "Audi", "Saab")])
def test_a_header_one_cell_short_leaves_the_first_column_to_name_the_rows(read, separator, names):
    rows = [['"kind"', '"mpg"'], *([f'"{name}"', '"car"', "2.5"] for name in names)]
    cells = read("".join(separator.join(row) + "\n" for row in rows)).cells
    assert cells.columns == ["row", "kind", "mpg"]
    assert cells.rows() == [(name, "car", "2.5") for name in names]


def test_one_quoted_name_above_quoted_row_names_is_a_short_header(read):
    assert read('"x"\n"1",2.5\n"2",3.5\n').cells.columns == ["row", "x"]


def test_an_empty_last_name_or_a_trailing_separator_shifts_nothing(read):
    assert read("a,b,\n1,2,3\n4,5,6\n").cells.columns == ["a", "b", "column_3"]
    assert read("a,b\n1,2,\n4,5,\n").cells.columns == ["a", "b"]


@pytest.mark.parametrize("answers", ["x,3,4\ny,5,1\n", "x,Yes,No\ny,No,No\n"])
def test_the_first_of_a_survey_s_header_rows_names_the_columns(read, answers):
    ids = ",".join(f'"{{""ImportId"":""QID{i}""}}"' for i in range(3))
    table = read(f"Q1,Q2,Q3\nWho are you?,How often?,How much?\n{ids}\n" + answers * 4)
    assert table.cells.columns == ["Q1", "Q2", "Q3"]
    assert (len(table), len(table.written)) == (8, 10)


def test_questions_under_the_names_are_no_data(read):
    assert len(read("Q1,Q2,Q3\nWho?,How often?,How much?\n" + "x,3,4\ny,5,1\n" * 4)) == 8


@pytest.mark.parametrize("row", ["{i},{name},2.5", "{name},{i}", "{name},steel", "{name}"])
def test_rows_between_two_stray_quotes_are_not_swallowed(read, row):
    names = {5: '"Big pipe', 19: 'pipe 12"'}
    lines = [row.format(i=i, name=names.get(i, f"part {i}x")) for i in range(2, 42)]
    with pytest.raises(ValueError, match="line 5 and closes on line 19"):
        read("\n".join([row.format(i="n", name="name").replace("2.5", "kg"), *lines]))


def test_rows_are_not_swallowed_among_cells_that_have_lines(read):
    with pytest.raises(ValueError, match="line 2 and closes on line 6"):
        read('part,n\n"Big,1\n' + "nut,2\n" * 3 + '12",3\n' + '"so\nso",4\n' * 3)


def test_two_lines_in_quotes_are_refused_if_numbers_show_rows_and_else_noted(read):
    with pytest.raises(ValueError, match="line 2 and closes on line 3"):
        read('part,n\n"Big pipe,1\npipe 12",2\nnut,3\n')
    assert "line 2 and closes on line 3" in read('part\n"Big pipe\npipe 12"\nnut\n').notes[0]


def test_a_cell_may_have_lines_and_quotes_of_its_own(read):
    assert len(read('review,stars\n"Hello,\nthanks",5\nfine,4\n')) == 2
    assert len(read('review,stars\n"May 5, 2020\ngood",5\n' + '"so\nso",3\n' * 3)) == 4
    assert len(read('id,address,n\n1,"1 High St,\nLondon, UK",5\n2,x,6\n')) == 2
    table = read('name\tn\n"Weird Al" Y\t1\n"a\t""b"""\t2\n')
    assert table.cells["name"].to_list() == ['"Weird Al" Y', 'a\t"b"']
    with pytest.raises(ValueError, match="Row 3 opens a quote"):
        read('name\nbolt\n"Big pipe\nnut\n')


@pytest.mark.parametrize(
    ("header", "encoding"),
    [
        ("Höhe;Länge", "cp1252"),
        ("année;coût", "cp1252"),
        ("año;tamaño", "cp1252"),
        ("item;price (£)", "cp1252"),
        ("élève;été", "cp1252"),
        ("Temp °C;µg", "cp1252"),
        ("Höhe °C;µg", "cp1252"),
        ("Высота;Длина", "cp1251"),
        ("wysokość;długość", "cp1250"),
        ("Łódź;x", "cp1250"),
        ("±2;x", "cp1252"),
        ("gas (m³);x", "cp1252"),
        ("身長;体重", "cp932"),
    ],
)
def test_a_few_accents_above_many_digits_are_read_as_typed(read, header, encoding):
    table = read((header + "\n" + "12,5;170\n" * 500).encode(encoding))
    assert table.cells.columns == header.split(";")
    assert "--encoding" in table.notes[0]


def test_rows_that_are_no_data_come_out_of_both_commands_without_a_cluster(tmp_path):
    frame = customers().select("name", "age", "spend")
    total = f"Total,{frame['age'].sum()},{frame['spend'].sum():.2f}"
    text = frame.write_csv().replace("\n", "\n,years,EUR\n", 1) + f"{total}\nSource: us,,\n"
    (folder := tmp_path / "in").mkdir()
    for name in "a.csv", "b.csv":
        (folder / name).write_text(text, "utf-8")
    model, one = tmp_path / "model.npz", folder / "a.csv"
    run("cluster", one, "-k", 3, "-o", tmp_path / "1.csv", "--save", model)
    run("predict", model, one, "-o", tmp_path / "2.csv")
    run("cluster", folder, "-k", 3, "-o", tmp_path / "3")
    run("predict", model, folder, "-o", tmp_path / "4")
    for name in "1.csv", "2.csv", "3/b.csv", "4/b.csv":
        written = records((tmp_path / name).read_text("utf-8"))
        assert [row[:3] for row in written] == records(text)
        assert [i for i, row in enumerate(written) if not row[3]] == [1, 62, 63]

    run("predict", model, folder, "-o", tmp_path / "5.parquet")
    ages = pl.read_parquet(tmp_path / "5.parquet" / "b.parquet")["age"]
    assert ages.to_list() == [row[1] or None for row in records(text)[1:]]


@pytest.mark.parametrize(
    ("kept", "filler", "has_header", "has_names"),
    [
        (np.greater_equal, "", True, True),
        (np.greater, "", True, True),
        (np.less_equal, "", True, False),
        (np.greater_equal, "0", False, False),
        (np.greater_equal, None, False, False),
        (np.greater_equal, None, False, True),
    ],
)
def test_half_a_matrix_is_mirrored(tmp_path, kept, filler, has_header, has_names):
    points = np.r_[np.arange(8), 100 + np.arange(5)] ** 1.1
    names = [f"p{i}" for i in range(13)]
    rows = [[""] * has_names + names] * has_header
    for i, distances in enumerate(np.abs(points[:, None] - points)):
        cells = [f"{d:.2f}" if kept(i, j) else filler for j, d in enumerate(distances)]
        rows.append([names[i]] * has_names + [cell for cell in cells if cell is not None])
    (path := tmp_path / "half.csv").write_text(as_csv(rows))
    out = tmp_path / "out.csv"
    found = summary("cluster", path, "--metric", "precomputed", "-k", 2, "-o", out)
    assert [each["size"] for each in found["clusters"]] == [8, 5]
    assert found["silhouette"] > 0.9
    if not has_header and filler:
        in_parts = summary("cluster", tmp_path / "h*.csv", "--metric", "precomputed", "-k", 2)
        assert in_parts["silhouette"] == pytest.approx(found["silhouette"])
    assert records(out.read_text())[1][: len(rows[has_header])] == rows[has_header]


def test_half_a_matrix_with_neither_names_nor_diagonal_is_refused(tmp_path):
    (path := tmp_path / "half.csv").write_text("1.5\n2.5,3\n4,5.5,6\n")
    assert "diagonal" in refusal("cluster", path, "--metric", "precomputed", "-k", 2)
