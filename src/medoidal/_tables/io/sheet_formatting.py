"""What a sheet shows beyond its values: merged cells, and numbers formatted as codes."""

import io
import re
import warnings
import zipfile
from html import unescape
from itertools import product
from typing import NamedTuple
from xml.etree import ElementTree

import python_calamine as calamine

Place = tuple[int, int]  # A row and a column, from 0.
Range = tuple[Place, Place]  # The first and the last cell.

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
    return SheetFormatting(sheet.merged_cell_ranges, _xlsx_codes(data, sheet.name))


def is_ods(data: bytes) -> bool:
    """Whether a workbook is an OpenDocument one."""
    return bool(_member(data, "mimetype"))


def _member(data: bytes, name: str) -> str:
    if not data.startswith(b"PK"):
        return ""
    member = zipfile.Path(io.BytesIO(data), name)
    return member.read_text("utf-8") if member.exists() else ""


def _xlsx_codes(data: bytes, name: str) -> dict[Place, str]:
    formats = map(unescape, re.findall('formatCode="([^"]*)"', _member(data, "xl/styles.xml")))
    if not (layouts := {each: parts for each in formats if (parts := _code_parts(each))}):
        return {}
    import openpyxl  # type: ignore[import-untyped]  # It knows formats, but is far slower.

    with warnings.catch_warnings(action="ignore"):  # About features that it would not write back.
        sheet = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)[name]
        sheet.reset_dimensions()
        return {
            (cell.row - 1, cell.column - 1): _as_code(int(cell.value), layouts[cell.number_format])
            for row in sheet.iter_rows()
            for cell in row
            if type(cell.value) in (int, float)
            and cell.number_format in layouts
            and cell.value == abs(int(cell.value))
        }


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
