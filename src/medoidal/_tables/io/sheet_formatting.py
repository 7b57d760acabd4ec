"""What a sheet shows beyond its values: merged cells, and numbers formatted as codes."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from html import unescape
from itertools import chain, product
from typing import Any, NamedTuple
from xml.etree import ElementTree

import python_calamine as calamine

Place = tuple[int, int]  # A row and a column, from 0.
Range = tuple[Place, Place]  # The first and the last cell.
_Padded = tuple[Place, Any, list[str]]  # A cell in a format that pads, with the parts of that.

_FORMAT_PART = r'"[^"]*"|\\.|[-0 ()/]'
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


class SheetFormatting(NamedTuple):
    """A sheet's merged ranges, and the text of each number that it shows as, say, 02100."""

    merged: list[Range]
    codes: dict[Place, str]


def read_formatting(data: bytes, sheet: calamine.CalamineSheet) -> SheetFormatting:
    """The formatting of one of this workbook's sheets. Calamine gives only some."""
    if is_ods(data):
        return _ods_formatting(_member(data, "content.xml"), sheet.name)
    read_padded = _xlsx_padded if data.startswith(b"PK") else _xls_padded
    codes = {
        place: _as_code(int(value), parts)
        for place, value, parts in read_padded(data, sheet.name)
        if type(value) in (int, float) and value == abs(int(value))
    }
    return SheetFormatting(sheet.merged_cell_ranges, codes)


def is_ods(data: bytes) -> bool:
    """Whether a workbook is an OpenDocument one."""
    return bool(_member(data, "mimetype"))


def _member(data: bytes, name: str) -> str:
    if not data.startswith(b"PK"):
        return ""
    member = zipfile.Path(io.BytesIO(data), name)
    return member.read_text("utf-8") if member.exists() else ""


def _xlsx_padded(data: bytes, name: str) -> Iterator[_Padded]:
    formats = map(unescape, re.findall('formatCode="([^"]*)"', _member(data, "xl/styles.xml")))
    if not (layouts := {each: parts for each in formats if (parts := _code_parts(each))}):
        return
    import openpyxl  # type: ignore[import-untyped]  # It knows formats, but is far slower.

    with warnings.catch_warnings(action="ignore"):  # About features that it would not write back.
        sheet = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)[name]
        sheet.reset_dimensions()
        for cell in chain.from_iterable(sheet.iter_rows()):
            if cell.number_format in layouts:
                yield (cell.row - 1, cell.column - 1), cell.value, layouts[cell.number_format]


def _xls_padded(data: bytes, name: str) -> Iterator[_Padded]:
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
                    yield (row, column), cell.value, layouts[cell.xf_index]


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


def _ods_formatting(content: str, name: str) -> SheetFormatting:
    formatting = SheetFormatting([], {})
    if not re.search(r"-spanned=|>0[0-9]", content):
        return formatting
    tables = ElementTree.fromstring(content).iter(_TABLE + "table")
    table = next(table for table in tables if table.get(_TABLE + "name") == name)

    def count(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{_TABLE}number-{what}", 1))

    bottom = 0
    for row in table.iter(_TABLE + "table-row"):
        top, bottom, right = bottom, bottom + count(row, "rows-repeated"), 0
        for cell in row:
            left, right = right, right + count(cell, "columns-repeated")
            last = top + count(cell, "rows-spanned") - 1, left + count(cell, "columns-spanned") - 1
            if last != (top, left):
                formatting.merged.append(((top, left), last))
            shown = "".join(cell.itertext()).strip()
            if cell.get(_VALUE_TYPE) == "float" and re.fullmatch(r"0[0-9][0-9-]*", shown):
                places = product(range(top, bottom), range(left, right))
                formatting.codes.update(dict.fromkeys(places, shown))
    return formatting
