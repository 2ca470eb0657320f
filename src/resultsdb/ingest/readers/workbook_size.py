"""Measure a workbook before opening it.

The library lays each sheet out densely, and ends the process if that does not fit in memory.
"""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from resultsdb.errors import ResultsError
from resultsdb.ingest import limits
from resultsdb.ingest.table import check_cells

_XLSX_COLUMN = re.compile(rb'\sr="([A-Z]{1,9})\d')
_XLSX_ROW = re.compile(rb'\sr="[A-Z]+(\d{1,18})"')
_ODS_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)(\s[^<>]*)?>")
_ODS_REPEAT = re.compile(rb'-repeated="(\d{1,18})"')


def check_size(name: str, path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked > (most := min(limits.WORKBOOK_BYTES, limits.unpacked(path.stat().st_size))):
            raise ResultsError(
                f"{name} unpacks to more than {most // 2**20:,} MB, the limit for a workbook of "
                "its size. Save the sheet as CSV."
            )
        for member in archive.namelist():
            if member.startswith("xl/worksheets/") and member.endswith(".xml"):
                check_cells(name, *_xlsx_span(archive.read(member)), limits.SHEET_CELLS)
            elif member == "content.xml":
                for span in _ods_spans(archive.read(member)):
                    check_cells(name, *span, limits.SHEET_CELLS)


def _xlsx_span(sheet: bytes) -> tuple[int, int]:
    def number(letters: bytes) -> int:
        return sum((letter - ord("@")) * 26**place for place, letter in enumerate(letters[::-1]))

    rows = max(map(int, set(_XLSX_ROW.findall(sheet))), default=0)
    return rows, max(map(number, set(_XLSX_COLUMN.findall(sheet))), default=0)


def _ods_spans(content: bytes) -> Iterator[tuple[int, int]]:
    """Rows and columns up to the last value of each sheet. Empty ones beyond it cost nothing."""
    row = column = rows = columns = 0
    for tag in _ODS_TAG.finditer(content):
        attributes = tag[2] or b""
        count = int(repeat[1]) if (repeat := _ODS_REPEAT.search(attributes)) else 1
        if tag[1] == b"table":
            yield rows, columns
            row = rows = columns = 0
        elif tag[1] == b"table-row":
            row, column = row + count, 0
        else:
            column += count
            if b"value" in attributes:
                rows, columns = row, max(columns, column)
    yield rows, columns
