"""What a sheet shows beyond its values: merged cells, and numbers formatted as codes."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from html import unescape
from itertools import chain
from typing import Any
from xml.etree import ElementTree

import python_calamine as calamine

_Rows = list[list[Any]]
_Range = tuple[tuple[int, int], tuple[int, int]]  # The first and the last row and column, from 0.

_FORMAT_PART = r'"[^"]*"|\\.|[-0 ()/]'
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


def apply_formatting(rows: _Rows, data: bytes, sheet: calamine.CalamineSheet) -> int:
    """Write codes such as 02100 as shown, fill the merged cells, and count those."""
    if is_ods(data):
        return _fill_merged(rows, _show_ods_codes(rows, _member(data, "content.xml"), sheet.name))
    padded_cells = _xlsx_padded if data.startswith(b"PK") else _xls_padded
    for row, column, parts in padded_cells(data, sheet.name):
        if type(value := rows[row][column]) in (int, float) and value == abs(int(value)):
            rows[row][column] = _as_code(int(value), parts)
    return _fill_merged(rows, sheet.merged_cell_ranges)


def _fill_merged(rows: _Rows, ranges: list[_Range]) -> int:
    """Copy each merged cell to all that it covers, and count them. Titles stay as they are."""
    count = 0
    for (top, left), (bottom, right) in ranges:
        if top >= len(rows) or left >= len(rows[top]) or (value := rows[top][left]) is None:
            continue
        if right == left or len(rows[top]) - rows[top].count(None) > 1:
            for row in rows[top : bottom + 1]:
                row[left : right + 1] = [value] * len(row[left : right + 1])
            count += 1
    return count


def is_ods(data: bytes) -> bool:
    """Whether a workbook is an OpenDocument one."""
    return bool(_member(data, "mimetype"))


def _member(data: bytes, name: str) -> str:
    if not data.startswith(b"PK"):
        return ""
    member = zipfile.Path(io.BytesIO(data), name)
    return member.read_text("utf-8") if member.exists() else ""


def _xlsx_padded(data: bytes, name: str) -> Iterator[tuple[int, int, list[str]]]:
    formats = map(unescape, re.findall('formatCode="([^"]*)"', _member(data, "xl/styles.xml")))
    if not (layouts := {each: parts for each in formats if (parts := _code_parts(each))}):
        return
    import openpyxl  # type: ignore[import-untyped]  # It knows formats, but is far slower.

    with warnings.catch_warnings(action="ignore"):  # About features that it would not write back.
        sheet = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)[name]
        sheet.reset_dimensions()
        for cell in chain.from_iterable(sheet.iter_rows()):
            if cell.number_format in layouts and type(cell.value) in (int, float):
                yield cell.row - 1, cell.column - 1, layouts[cell.number_format]


def _xls_padded(data: bytes, name: str) -> Iterator[tuple[int, int, list[str]]]:
    import xlrd  # type: ignore[import-untyped]

    book = xlrd.open_workbook(
        file_contents=data,
        formatting_info=True,
        on_demand=True,
        logfile=io.StringIO(),
        ignore_workbook_corruption=True,
    )
    formats = [book.format_map[style.format_key].format_str for style in book.xf_list]
    if any(layouts := [_code_parts(each or "") for each in formats]):
        for row, cells in enumerate(book.sheet_by_name(name).get_rows()):
            for column, cell in enumerate(cells):
                if cell.ctype == xlrd.XL_CELL_NUMBER and layouts[cell.xf_index]:
                    yield row, column, layouts[cell.xf_index]


def _code_parts(number_format: str) -> list[str]:
    """The zeros and the literal text of a format that pads whole numbers, or else nothing."""
    positive = re.sub(r"^\[\$-\w+\]|;.*", "", number_format)
    parts = re.findall(_FORMAT_PART, positive)
    return parts if "".join(parts) == positive and parts.count("0") > 1 else []


def _as_code(number: int, parts: list[str]) -> str:
    n_places = parts.count("0")
    digits = str(number).zfill(n_places)
    places = iter([digits[: 1 - n_places], *digits[1 - n_places :]])
    return "".join(
        next(places) if part == "0" else part[1] if part[0] == "\\" else part.strip('"')
        for part in parts
    )


def _show_ods_codes(rows: _Rows, content: str, name: str) -> list[_Range]:
    """It gives the merged ranges too, which Calamine does not in this format."""
    if not re.search(r"-spanned=|>0[0-9]", content):
        return []
    tables = ElementTree.fromstring(content).iter(_TABLE + "table")
    table = next(table for table in tables if table.get(_TABLE + "name") == name)

    def count(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{_TABLE}number-{what}", 1))

    bottom, merged = 0, []
    for row in table.iter(_TABLE + "table-row"):
        top, bottom, right = bottom, bottom + count(row, "rows-repeated"), 0
        for cell in row:
            left, right = right, right + count(cell, "columns-repeated")
            last = top + count(cell, "rows-spanned") - 1, left + count(cell, "columns-spanned") - 1
            if last != (top, left):
                merged.append(((top, left), last))
            shown = "".join(cell.itertext()).strip()
            if cell.get(_VALUE_TYPE) == "float" and re.fullmatch(r"0[0-9][0-9-]*", shown):
                for cells in rows[top:bottom]:
                    cells[left:right] = [shown] * (right - left)
    return merged
