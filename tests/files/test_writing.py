import csv
import datetime as dt
import gzip
import io
import os
import re
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from medoidal._tables.io.atomic import check_outputs, staged
from medoidal._tables.io.writing import Output
from medoidal._tables.table import Table

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "{=1}", "<r>x</r>", "http://a.example"]


def write(path, columns, numeric=(), separator=",", **options):
    table = replace(Table.of(pl.DataFrame(columns)), separator=separator)
    added = pl.DataFrame({"cluster": range(len(table)), "distance": 0.5})
    with staged() as draft_for:
        return Output(path, **options).write(draft_for, table, added, numeric)


def test_csv_keeps_cells_as_typed_and_guards_formulas(tmp_path):
    path, kept = tmp_path / "out.csv", ["00123", " 1.50", "-5", "-1.234,5", "+3e4", "-$5", "a=b"]
    notes = write(path, {"=x": FORMULAS[:5] + kept})
    assert pl.read_csv(path)["'=x"].to_list() == [*("'" + x for x in FORMULAS[:4]), "'\t'=1", *kept]
    assert "in 6 of the cells" in notes[0]
    assert write(path, {"=x": FORMULAS}, keep_formulas=True) == []
    assert pl.read_csv(path)["=x"].to_list() == FORMULAS


def test_a_workbook_gets_text_cells_and_real_numbers(tmp_path):
    path, text = tmp_path / "out.xlsx", [*FORMULAS, "00123", "1234567890123456789"]
    write(path, {"=x": [*text, "1.50"], "day": dt.date(2024, 1, 31), "long": 2**60}, ["=x"])
    sheet = openpyxl.load_workbook(path).active
    *texts, number = sheet["A"]
    assert [(cell.value, cell.data_type) for cell in texts] == [(x, "s") for x in ["=x", *text]]
    assert (number.value, number.number_format) == (1.5, "0.00")
    assert (sheet["B2"].value, sheet["C2"].value) == (dt.datetime(2024, 1, 31), str(2**60))


def test_a_thousands_point_never_becomes_a_decimal_one(tmp_path):
    write(path := tmp_path / "out.xlsx", {"a": ["1.234", "950"]}, ["a"], separator=";")
    assert [cell.value for cell in openpyxl.load_workbook(path).active["A"]] == ["a", "1.234", 950]


def test_parquet_has_numbers_only_where_nothing_is_lost(tmp_path):
    path = tmp_path / "out.parquet"
    write(path, {"a": ["1.5"], "b": ["007"], "c": ["1.10"], "v": [[1.0]]}, numeric=["a", "b"])
    assert pl.read_parquet(path).row(0) == (1.5, "007", "1.10", [1.0], 0, 0.5)


def test_semicolons_go_out_as_they_came_in(tmp_path):
    write(path := tmp_path / "out.csv.gz", {"a": ["1,5"], "v": [[1, 2]]}, separator=";")
    assert gzip.decompress(path.read_bytes()) == b"a;v;cluster;distance\n1,5;[1, 2];0;0,5\n"


def test_an_existing_column_is_never_overwritten(tmp_path):
    notes = write(path := tmp_path / "out.tsv", {"Cluster": ["a"], "cluster_2": ["b"]})
    assert path.read_text() == "Cluster\tcluster_2\tcluster_3\tdistance\na\tb\t0\t0.5\n"
    assert "cluster_3" in notes[0]
    write(path, {"Cluster": ["a"]}, labels_only=True)
    assert path.read_text() == "cluster\tdistance\n0\t0.5\n"


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "out.xlsx").write_text("old")
    with pytest.raises(ValueError, match="'a', row 2 is too long"):
        write(path, {"a": ["x", "x" * 40_000]})
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_replaced_file_keeps_its_permissions(tmp_path):
    (path := tmp_path / "out.csv").touch(0o600)
    before = path.stat().st_mode
    write(path, {"a": ["x"]})
    assert path.stat().st_mode == before


def test_too_many_rows_for_a_workbook_are_refused(tmp_path):
    table = Table.of(pl.DataFrame({"a": pl.int_range(2**20, eager=True)}))
    with pytest.raises(ValueError, match="1,048,575 rows"):
        Output(tmp_path / "out.xlsx").check_fits(table)


def test_the_input_is_known_under_another_name(tmp_path):
    (source := tmp_path / "in.csv").touch()
    (link := tmp_path / "link.csv").hardlink_to(source)
    with pytest.raises(ValueError, match="is the input"):
        check_outputs([link], [source])


@pytest.mark.parametrize(
    ("cell", "written"),
    [
        ("x;=1+1;y", "x;'=1+1;y"),
        ('x;"@SUM(A1)"', 'x;"\'@SUM(A1)"'),
        ("x\n-2+3|+A1", "x\n'-2+3|'+A1"),
        ("\uff1d1+1", "'\uff1d1+1"),
        *(
            (cell, cell)
            for cell in ["x,=1", "1;-2;+3e-4", "(1; -2)", "a;b=c", "-", "a;-;b", "a - b"]
        ),
    ],
)
def test_only_the_formulas_inside_a_cell_are_guarded(tmp_path, cell, written):
    notes = write(path := tmp_path / "out.csv", {"a": ["1", None, cell], cell: "x"})
    with path.open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert [header[1], *(row[0] for row in rows)] == [written, "1", "", written]
    assert bool(notes) == (cell != written)


@given(
    st.lists(st.text(',;\t|\r\n" =@+-x', min_size=1, max_size=8), min_size=6, max_size=6),
    st.sampled_from([("csv", ","), ("csv", ";"), ("tsv", "\t")]),
)
def test_no_separator_lays_a_formula_bare(tmp_path_factory, cells, kind):
    suffix, own = kind
    path = tmp_path_factory.getbasetemp() / f"formulas.{suffix}"
    cells = [cell + "x" for cell in cells]
    write(path, {cells[0]: cells, "b": cells[::-1]}, separator=own)
    text = path.read_bytes().decode()
    for separator in ",;\t|":
        for row in csv.reader(io.StringIO(text, newline=""), delimiter=separator):
            assert not any(re.match(r"\s*([=@]|[+-]+x)", cell) for cell in row)
    _, *rows = csv.reader(io.StringIO(text, newline=""), delimiter=own)
    assert [row[0].replace("'", "") for row in rows] == cells


@pytest.mark.parametrize(
    ("cell", "value", "number_format"),
    [
        (dt.date(1900, 1, 1), "1900-01-01", "General"),
        (dt.datetime(1900, 1, 1, 12), "1900-01-01 12:00:00.000000", "General"),
        (dt.date(1900, 3, 1), dt.datetime(1900, 3, 1), "yyyy-mm-dd"),
        (dt.time(1, 2, 3, 456_000), dt.time(1, 2, 3, 456_000), "hh:mm:ss.000"),
        (dt.datetime(2024, 1, 2, 3, 4, 5, 6), "2024-01-02 03:04:05.000006", "General"),
        (4006381333931, 4006381333931, "0"),
        (2**53 + 1, "9007199254740993", "General"),
        (np.float32(0.1), 0.1, "General"),
        (-np.inf, "-inf", "General"),
        (1.7976931348623157e308, "1.7976931348623157e+308", "General"),
        (True, True, "General"),
        ("-0", "-0", "General"),
        pytest.param("x" * 32_765 + "😀", "x" * 32_765 + "😀", "General", id="longest"),
    ],
)
def test_a_workbook_shows_what_the_table_has(tmp_path, cell, value, number_format):
    column = np.array([cell]) if isinstance(cell, np.generic) else [cell]
    write(path := tmp_path / "out.xlsx", {"2024": column})
    name, written = openpyxl.load_workbook(path).active["A"]
    assert (name.value, written.value, written.number_format) == ("2024", value, number_format)


def test_text_that_a_workbook_would_cut_short_is_refused(tmp_path):
    long = "x" * 32_750 + "😀" * 10
    with pytest.raises(ValueError, match="'a', row 1 is too long"):
        write(tmp_path / "out.xlsx", {"a": [long]})
    with pytest.raises(ValueError, match="name of column 1 is too long"):
        write(tmp_path / "out.xlsx", {long: ["x"]})


def test_parquet_keeps_digits_that_a_double_would_lose(tmp_path):
    cells = {"a": ["0.00012345678901234567"], "b": ["123456789012.123456789"]}
    write(path := tmp_path / "out.parquet", cells, numeric=["a", "b"])
    assert pl.read_parquet(path).row(0)[:2] == (0.00012345678901234567, "123456789012.123456789")


def test_a_closed_pipe_is_told_from_other_failures(monkeypatch):
    reader, writer = os.pipe()
    os.close(reader)
    with io.FileIO(writer, "w") as pipe:
        monkeypatch.setattr("sys.stdout", SimpleNamespace(buffer=pipe))
        with pytest.raises(BrokenPipeError):
            write(Path("-"), {"a": ["x"]})
