import datetime as dt
import gzip
from dataclasses import replace

import openpyxl
import polars as pl
import pytest

from medoidal.columns.table import Table
from medoidal.files.atomic import check_outputs, staged
from medoidal.files.writing import Output

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "{=1}", "<r>x</r>", "http://a.example"]


def write(path, columns, numeric=(), separator=",", **options):
    table = replace(Table.of(pl.DataFrame(columns)), separator=separator)
    added = pl.DataFrame({"cluster": range(len(table)), "distance": 0.5})
    with staged() as draft_for:
        return Output(path, **options).write(draft_for, table, added, numeric)


def test_csv_keeps_cells_as_typed_and_guards_formulas(tmp_path):
    path, kept = tmp_path / "out.csv", ["00123", " 1.50", "-5", "-1.234,5", "+3e4", "-$5", "a=b"]
    notes = write(path, {"=x": FORMULAS[:5] + kept})
    assert pl.read_csv(path)["'=x"].to_list() == ["'" + cell for cell in FORMULAS[:5]] + kept
    assert "before 6 of the cells" in notes[0]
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
