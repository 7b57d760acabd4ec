"""Workbooks and Parquet files, whose cells have types and formats."""

import datetime as dt
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter
import xlwt
from command_runner import run, summary
from pyarrow import parquet

from medoidal._tables.io.reading import read_table


def test_a_merged_cell_belongs_to_each_of_its_rows(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range(0, 0, 0, 2, "Sales by region")
        sheet.write_row(1, 0, ["region", "sales", "staff"])
        sheet.merge_range(2, 0, 11, 0, "North")
        sheet.merge_range(12, 0, 21, 0, "South")
        sheet.write_column(2, 1, range(20))
        sheet.write_column(2, 2, range(20))
        sheet.write_row(22, 0, ["Total", 190, 190])
    table = read_table(path)
    assert table.cells.rows() == [("North" if i < 10 else "South", i, i) for i in range(20)]
    assert table.written.cells.row(-1) == ("Total", 190, 190)


def test_an_old_workbook_s_merged_cells_and_codes_are_read_too(tmp_path):
    sheet = (book := xlwt.Workbook()).add_sheet("One")
    sheet.write(0, 0, "region")
    sheet.write(0, 1, "zip")
    sheet.write_merge(1, 2, 0, 0, "North")
    for row in 1, 2:
        sheet.write(row, 1, 2100, xlwt.easyxf(num_format_str="00000"))
    book.save(path := tmp_path / "book.xls")
    assert read_table(path).cells.rows() == [("North", "02100")] * 2


def test_an_open_document_s_merged_cells_and_codes_are_read_too(tmp_path):
    def cell(kind, text, more=""):
        content = f"<text:p>{text}</text:p>"
        return f'<table:table-cell office:value-type="{kind}" {more}>{content}</table:table-cell>'

    code = cell("float", "02100", 'office:value="2100"')
    rows = [
        cell("string", "region") + cell("string", "zip"),
        cell("string", "North", 'table:number-rows-spanned="2"') + code,
        "<table:covered-table-cell/>" + code,
    ]
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path := tmp_path / "book.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="One">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert read_table(path).cells.rows() == [("North", "02100")] * 2


@pytest.mark.parametrize(
    ("values", "number_format", "shown"),
    [
        ([2100, 98101], "00000", ["02100", "98101"]),
        ([21001234, 7], r"00000\-0000", ["02100-1234", "00000-0007"]),
        ([7, 12345], '"A-"000', ["A-007", "A-12345"]),
        ([7, 8], '0" kg"', [7, 8]),
        ([1.23e-10, "pending", 0.1 + 0.25], "General", ["1.23e-10", "pending", "0.35"]),
        ([1, True, 2.5], "General", ["1", "TRUE", "2.5"]),
        ([1.5, 0.25], "[h]:mm", ["36:00:00", "6:00:00"]),
        ([1, 45000], "yyyy-mm-dd", [dt.date(1900, 1, 1), dt.date(2023, 3, 15)]),
        ([45000, 45000.5], "d/m/yy h:mm", [dt.datetime(2023, 3, 15, h) for h in (0, 12)]),
    ],
)
def test_a_workbook_s_cells_are_read_as_shown(tmp_path, values, number_format, shown):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(1, 1, ["n", "cell"])
        sheet.write_column(2, 1, [3.5, 4.5, 5.5][: len(values)])
        sheet.write_column(2, 2, values, book.add_format({"num_format": number_format}))
    assert read_table(path).cells["cell"].to_list() == shown


def test_parquet_s_rarer_types_are_read_or_left_out_with_a_note(tmp_path):
    n = 6
    zoned = pa.timestamp("ms", "+05:30")
    documents = pa.array([f'{{"a": {i % 2}}}' for i in range(n)], pa.json_())
    columns = {
        "x": [0.5, 0.6, 0.7, 9.5, 9.6, 9.7],
        "month": pa.array(pd.period_range("2020-01", periods=n, freq="M").array),
        "quarter": pa.array(pd.period_range("2020-01", periods=n, freq="Q").array),
        "interval": pa.array(pd.interval_range(0, n).array),
        "json": documents,
        "inner": pa.StructArray.from_arrays([documents, pa.array(range(n), zoned)], ["j", "t"]),
        "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(4.0 * n).reshape(n, 2, 2)),
        "zoned": pa.array(range(0, n * 1000, 1000), zoned),
        "times": pa.array([[0]] * n, pa.list_(zoned)),
        "until": pa.array([0, 1, 2, 3, None, 2**31 - 1], pa.date32()),
        "spans": pa.array([[{"to": 2**31 - 1}]] * n, pa.list_(pa.struct({"to": pa.date32()}))),
        "ended": pa.array([0, 1, 2, 3, 4, 2**63 - 1], pa.timestamp("us")),
    }
    parquet.write_table(pa.table(columns), path := tmp_path / "types.parquet")
    out = tmp_path / "out.csv"
    notes = summary("cluster", path, "-k", 2, "--ignore", "tensor", "-o", out)["notes"]
    assert all(any(name in note for note in notes) for name in ["zoned", "until", "spans"])
    written = pl.read_csv(out, infer_schema=False).row(-1, named=True)
    assert (written["month"], written["quarter"]) == ("2020-06", "2021Q2")
    assert (written["json"], written["until"]) == ('{"a": 1}', "5881580-07-11")
    assert written["zoned"].startswith("1970-01-01T00:00:05")
    run("cluster", tmp_path / "*.parquet", "-k", 2, "-o", tmp_path / "all.parquet")
    assert len(pl.read_parquet(tmp_path / "all.parquet")) == n


@pytest.mark.skipif(pl.__version__.startswith("1."), reason="Polars 1 refuses the whole file")
def test_decimals_too_long_to_read_are_left_out_with_a_note(tmp_path):
    columns = {"x": [0.5, 0.6, 9.5, 9.6], "huge": pa.array([Decimal(1)] * 4, pa.decimal256(50, 2))}
    parquet.write_table(pa.table(columns), path := tmp_path / "huge.parquet")
    notes = summary("cluster", path, "-k", 2, "--ignore", "huge")["notes"]
    assert any("huge is empty" in note for note in notes)
