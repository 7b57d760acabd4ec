import codecs
import datetime as dt
import gzip
import re
from itertools import product
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from medoidal._tables.io import limits
from medoidal._tables.io.delimited import _is_regular, split_cells
from medoidal._tables.io.reading import ReadOptions, read_table

HEADER = "city,people,area\n"
BODY = "Zürich,400,87.9\nKöln,1100,405.2\nSão Paulo,12300,1521.1\nMálaga,570,398.3\n"
CLEAN = HEADER + BODY
ROWS = [tuple(line.split(",")) for line in BODY.splitlines()]


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, ReadOptions(**options))

    return read


SAME_TABLE = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "mac line ends": CLEAN.replace("\n", "\r"),
    "bom": codecs.BOM_UTF8 + CLEAN.encode(),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Cities, by size\n\n" + CLEAN.replace(",", ";"),
    "padded title": "Cities,,\n,,\n" + CLEAN,
    "export details": "Exported,2024-01-31\nBy,Ann\n\n" + CLEAN,
    "group names": "Place,Size,Size\n" + CLEAN,
    "units": HEADER + ",thousands,km2\n" + BODY,
    "empty rows": "\n" + CLEAN.replace("Köln", "\n  \n,,\nKöln") + ",,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "repeated header": CLEAN.replace("São", HEADER + "São"),
    "total": CLEAN + "Total,14370,2412.5\n",
    "total and average": CLEAN + "Total,14370,2412.5\nAverage,3592.5,603.125\n",
    "subtotal": CLEAN.replace("São", "Subtotal,1500,493.1\nSão"),
    "footnote": CLEAN + "\nSource: the census\n",
    "spaced header": "city , people,area \n" + BODY,
    "spaces before quotes": "".join(
        '"' + '", "'.join(x.split(",")) + '"\n' for x in CLEAN.splitlines()
    ),
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, content):
    cells = read(content).cells
    assert cells.columns == ["city", "people", "area"]
    assert cells.rows() == ROWS


def test_rows_keep_the_numbers_that_a_spreadsheet_shows(read):
    table = read("Cities\n\n" + CLEAN.replace("Köln", "\nKöln"))
    assert table.row_numbers.tolist() == [4, 6, 7, 8]
    assert table.notes == ("Skipped 1 row above the table (--skip-rows).",)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (BODY, False),
        ("1,2\n3,4\n5,6\n", False),
        ("?,2,a\n3,4,b\n5,6,a\n", False),
        ("1,,,\n3,4,5,6\n5,6,7,8\n", False),
        ("red,small\nred,large\nblue,small\n", False),
        ("colour,size\nred,large\nblue,small\n", True),
        ("country,2019,2020,2021\nPeru,4.5,6,7\nChad,1.5,2,9\n", True),
        (",0,1,2\n0,4.5,6,7\n1,1.5,2,9\n", True),
        (",x\na,1\nb,2\n", True),
        ("size\n1\n2\n", True),
        ("  1.0   2e3\n -3.0   4e3\n", False),
    ],
)
def test_the_header_is_told_from_data_and_no_row_is_lost(read, text, named):
    table = read(text)
    assert table.named == named
    assert len(table) == text.count("\n") - named


def test_options_settle_the_layout(read):
    assert len(read(CLEAN, header=False)) == 5
    assert read("7,8\n1,2\n", header=True).cells.columns == ["7", "8"]
    assert read("a,b,c\n" + CLEAN, skip_rows=1).cells.rows() == ROWS
    assert read("price\n1,5\n2,5\n", separator="none").cells["price"].to_list() == ["1,5", "2,5"]
    assert read("a\né\n".encode("cp850"), encoding="cp850").cells.item() == "é"


def test_a_company_named_total_is_data(read):
    assert len(read("firm,sales\nShell,5\nEni,9\nTotal,8\n")) == 3


def test_repeated_names_are_numbered(read):
    assert read("a,A,b\n1,2,3\n").cells.columns == ["a", "A_2", "b"]


def test_an_accent_at_the_end_of_a_long_file_is_read(read):
    text = "city,n\n" + "Bern,1\n" * 50_000 + "Zürich,2\n"
    assert read(text).cells[-1, "city"] == "Zürich"


def test_inch_marks_do_not_open_a_quote(read):
    table = read('part,n\n5" pipe,1\nbolt,2\n3" nail,3\n')
    assert table.cells["part"].to_list() == ['5" pipe', "bolt", '3" nail']


@given(st.lists(st.tuples(*[st.text('a1,;" \né', min_size=1, max_size=5)] * 3), min_size=1))
def test_quoted_cells_come_back_exactly(rows):
    text = pl.DataFrame(rows, orient="row").write_csv(include_header=False)
    assert split_cells(text, ",").grid.rows() == rows


def test_only_text_that_follows_rfc_4180_counts_as_regular():
    cell = r'(?:"(?:[^"]|"")*"|[^"\r\n,]*)'
    grammar = re.compile(rf"{cell}(?:(?:,|\r?\n){cell})*")
    for text in map("".join, product('a",\r\n', repeat=5)):
        assert _is_regular(text.encode(), ",") == bool(grammar.fullmatch(text)), text


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "empty"),
        ("\n \n", "a.csv", "no rows"),
        (HEADER, "a.csv", "header but no rows"),
        (CLEAN + "Paris, Texas,25,115\n", "a.csv", "Row 6 has more cells"),
        (HEADER + BODY * 99 + "Paris, Texas,25,115\n", "a.csv", "Row 398 has more cells"),
        (CLEAN.replace("Köln", '"Köln'), "a.csv", "Row 3 opens a quote"),
        ("price\n1,5\n2,5\n3,25\n", "a.csv", "--separator none"),
        ("price\n1,5\n2,5\n3,25\n4,5\n4\n5\n", "a.csv", "--separator none"),
        (bytes(range(256)), "a.csv", "--encoding"),
        (gzip.compress(CLEAN.encode())[:-9], "a.csv.gz", "damaged gzip"),
        (b"PK\3\4 and no more", "a.xlsx", "Cannot read the workbook"),
        (b"PAR1 and no more", "a.parquet", "Cannot read"),
        (b"\x93NUMPY and no more", "a.npy", "Cannot read the .npy"),
        ('{"a": 1}\n\n{"a": 2,}\n', "a.jsonl", "Line 3 is not JSON"),
        ("ACGT\n>one\nAC\n", "a.fasta", "Line 1"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(read, content, name, message):
    with pytest.raises(ValueError, match=message):
        read(content, name)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_limit_on_size_counts_unpacked_bytes(read, monkeypatch, pack):
    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    with pytest.raises(ValueError, match="the limit"):
        read(pack((HEADER + BODY * 99).encode()))


@pytest.mark.parametrize("content", ["1,2\n" * 9000, "1,2\n" * 300 + "1," * 999 + "1\n"])
def test_a_small_file_of_too_many_cells_is_refused(read, monkeypatch, content):
    monkeypatch.setattr(limits, "memory", lambda: SimpleNamespace(total=10**6))
    with pytest.raises(ValueError, match="cells, too many"):
        read(content)


def test_a_word_in_a_first_row_of_numbers_does_not_make_it_the_header(read):
    body = "1.5,2.5,3.5,4\n" * 5
    assert read("dose,0.1,0.5,2\n" + body).cells.columns == ["dose", "0.1", "0.5", "2"]
    with pytest.raises(ValueError, match=r"Row 1 has 'tbc' .* --no-header"):
        read("tbc,2.5,-1.5,4\n" + body)
    assert len(read("tbc,2.5,-1.5,4\n" + body, header=False)) == 6


def test_too_many_columns_are_refused(read):
    with pytest.raises(ValueError, match="50,001 columns"):
        read("1," * 50_000 + "1\n")


def test_a_workbook_keeps_its_types_digits_and_codes(tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        book.add_worksheet("Cover").write(0, 0, "About this file")
        sheet = book.add_worksheet("Data")
        sheet.write(1, 1, "A title")
        sheet.write_row(3, 1, ["code", "country", "dose", "gaps", "count", "day"])
        sheet.write_row(4, 1, ["00123", "NA", 1.25e-12, "NA", 3, dt.date(2024, 1, 31)])
        sheet.write_row(5, 1, ["00124", "DE", 2.5e-12, 2.5e-12, 4, dt.date(2024, 2, 1)])
    table = read_table(path)
    assert table.cells.rows() == [
        ("00123", "NA", 1.25e-12, "NA", 3, dt.date(2024, 1, 31)),
        ("00124", "DE", 2.5e-12, "2.5e-12", 4, dt.date(2024, 2, 1)),
    ]
    assert table.row_numbers.tolist() == [5, 6]
    assert read_table(path, ReadOptions(sheet="2")).cells.equals(table.cells)
    with pytest.raises(ValueError, match="only Cover and Data"):
        read_table(path, ReadOptions(sheet="Sales"))


def test_json_lines_may_hold_what_python_writes(read):
    table = read('{"a": 1.5}\n\n{"a": NaN, "b": "x"}\n', "a.jsonl")
    assert table.cells.rows() == [(1.5, None), (None, "x")]
    assert table.row_numbers.tolist() == [1, 3]


def test_fasta_keeps_identifiers_and_joins_lines(read):
    table = read(">one first gene\nACG\nT\n\n>two\nGG\n", "genes.fa")
    assert table.cells.rows() == [("one", "first gene", "ACGT"), ("two", None, "GG")]


def test_a_text_file_is_lines_unless_it_is_plainly_a_table(read):
    names = ["Smith, John", "Smyth, Jon", "Doe, Jane"]
    assert read("\n".join(names), "a.txt").cells["text"].to_list() == names
    assert read(CLEAN.replace(",", "\t"), "a.txt").cells.rows() == ROWS
    assert len(read(CLEAN, "a.txt", format="lines")) == 5


def test_arrays_are_read_without_pickle(tmp_path):
    path = tmp_path / "a.npy"
    np.save(path, np.asfortranarray([[1, 2], [3, 4]], ">f4"))
    assert read_table(path).cells.rows() == [(1, 2), (3, 4)]
    np.save(path, np.array([{}, {}]))
    with pytest.raises(ValueError, match="pickle"):
        read_table(path)
