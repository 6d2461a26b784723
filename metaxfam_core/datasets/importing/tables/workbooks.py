"""One sheet of an Excel or OpenDocument workbook, as rows of values."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

from metaxfam_core.datasets.importing import limits
from metaxfam_core.datasets.importing.source import File, zipped_files
from metaxfam_core.datasets.importing.tables.values import UNSAVED_FORMULA
from metaxfam_core.errors import UserError, unknown_name

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
Rows = Iterator[tuple[int, list[Any]]]

_SAMPLE_ROWS = 2_000
_FORMULA_CELL = (
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*>'
    rb"<f(?:[^>]*/>|[^<]*</f>)(?:<v ?/>|<v>%s</v>)?</c>"
)
_MERGED_DOWN = re.compile(rb'number-rows-spanned="(?!1")')


def read_sheet(file: File, wanted: str | None) -> tuple[Rows, dict[str, str]]:
    """The rows of the `wanted` or the fullest visible sheet, each after its line, and its name."""
    # Here, so that other tables are read even where this library does not load, as under Wine 8.
    from python_calamine import SheetTypeEnum, SheetVisibleEnum, load_workbook

    with file.open() as stream:
        parts = _parts(stream, file)
        # Calamine does not tell which cells of an OpenDocument file are merged.
        if "content.xml" in parts and _MERGED_DOWN.search(_xml(parts, "content.xml")):
            raise UserError(f"{file.path} has cells merged across rows. Save it as XLSX.")
        stream.seek(0)
        book = load_workbook(stream)
        titles = [
            sheet.name
            for sheet in book.sheets_metadata
            if (sheet.typ, sheet.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        ]
        if wanted is not None and wanted not in titles:
            raise unknown_name("sheet", wanted, titles)
        merges = "content.xml" not in parts
        names = [wanted] if wanted else titles
        sheet = max(
            (book.get_sheet_by_name(name, load_merged_cells=merges) for name in names),
            key=_fullness,
        )
        limits.check_table(sheet.height - 1, sheet.width, str(file.path))
        rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
        for row, column in _unsaved_formulas(parts, sheet.name):
            if row < len(rows):
                rows[row] += [""] * (column + 1 - len(rows[row]))
                rows[row][column] = UNSAVED_FORMULA
    # Only downward, since a title or a footnote is merged across the columns.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        for below in rows[top + 1 : bottom + 1]:
            below[left : left + 1] = rows[top][left : left + 1]
    others = ", ".join(title for title in titles if title != sheet.name)
    filled = ((line, row) for line, row in enumerate(rows, start=1) if any(map(_is_filled, row)))
    return filled, {"sheet": sheet.name} | ({"other sheets": others} if others else {})


def _parts(stream: IO[bytes], file: File) -> dict[str, File]:
    parts = zipped_files(ZipFile(stream), str(file.path)) if is_zipfile(stream) else []
    limits.TABLE_UNPACKED_BYTES.check(sum(part.size for part in parts), str(file.path))
    return {str(part.path): part for part in parts}


def _xml(parts: dict[str, File], path: str) -> bytes:
    return parts[path].read(limits.TABLE_UNPACKED_BYTES)


def _is_filled(value: object) -> bool:
    return bool(str(value).strip())


def _fullness(sheet: Any) -> int:
    top = islice(sheet.iter_rows(), _SAMPLE_ROWS) if sheet.height else ()
    return sum(sum(map(_is_filled, row)) for row in top)


def _unsaved_formulas(parts: dict[str, File], title: str) -> Iterator[tuple[int, int]]:
    """The row and column of each formula that a program wrote and no spreadsheet worked out."""
    if "xl/workbook.xml" not in parts:
        return
    book = ElementTree.fromstring(_xml(parts, "xl/workbook.xml"))
    links = ElementTree.fromstring(_xml(parts, "xl/_rels/workbook.xml.rels"))
    own = next(sheet for sheet in book.iterfind(".//{*}sheet") if sheet.get("name") == title)
    link = next(value for key, value in own.items() if key.endswith("}id"))
    path = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    # Some programs save 0 for every formula, and ask the spreadsheet to work them all out.
    is_stand_in = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    content = _xml(parts, path[1:] if path.startswith("/") else f"xl/{path}")
    for letters, line in re.findall(_FORMULA_CELL % (b"0?" if is_stand_in else b""), content):
        column = sum(26**place * (code - 64) for place, code in enumerate(letters[::-1]))
        limits.COLUMNS.check(column, title)
        yield int(line) - 1, column - 1
