"""Measure a workbook before opening it.

The library lays each sheet out densely, and ends the process if that does not fit in memory.
"""

import re
import zipfile
from collections import Counter
from collections.abc import Iterator

from resultsdb.errors import ResultsError
from resultsdb.ingest import limits
from resultsdb.ingest.files import File
from resultsdb.ingest.table import check_cells

_XLSX_COLUMN = re.compile(rb'\sr="([A-Z]{1,9})\d')
_XLSX_ROW = re.compile(rb'\sr="[A-Z]+(\d{1,18})"')
_XLSX_TEXT = re.compile(rb"<(?:\w+:)?si[\s/>]")
_XLSX_TEXT_USE = re.compile(rb'\st="s"[^<>]*>\s*<(?:\w+:)?v>(\d{1,18})<')
_ODS_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)(\s[^<>]*)?>")
_ODS_REPEAT = re.compile(rb'-repeated="(\d{1,18})"')


def check_size(file: File) -> None:
    def refuse_over(most: int, size: int) -> None:
        if size > most:
            raise ResultsError(
                f"{file.name} unpacks to more than {most // 2**20:,} MB, the limit for a workbook "
                "of its size. Save the sheet as CSV."
            )

    with zipfile.ZipFile(file.content) as archive:
        most = min(limits.WORKBOOK_BYTES, limits.unpacked(file.given_bytes))
        refuse_over(most, sum(member.file_size for member in archive.infolist()))
        members = archive.namelist()
        if "xl/workbook.bin" in members:  # whose sheets cannot be measured
            raise ResultsError(f"{file.name} is a binary workbook. Save it as xlsx or CSV.")
        shared = b"".join(archive.read(each) for each in members if each == "xl/sharedStrings.xml")
        lengths = dict(enumerate(map(len, _XLSX_TEXT.split(shared)[1:])))
        text_bytes = 0  # each cell gets its own copy of a text that the file has once
        for member in members:
            if member.startswith("xl/worksheets/") and member.endswith(".xml"):
                sheet = archive.read(member)
                check_cells(file.name, *_xlsx_span(sheet), limits.SHEET_CELLS)
                uses = Counter(_XLSX_TEXT_USE.findall(sheet))
                text_bytes += sum(lengths.get(int(text), 0) * n for text, n in uses.items())
            elif member == "content.xml":
                for rows, columns, size in _ods_spans(archive.read(member)):
                    check_cells(file.name, rows, columns, limits.SHEET_CELLS)
                    text_bytes += size
        refuse_over(limits.WORKBOOK_BYTES, text_bytes)


def _xlsx_span(sheet: bytes) -> tuple[int, int]:
    def number(letters: bytes) -> int:
        return sum((letter - ord("@")) * 26**place for place, letter in enumerate(letters[::-1]))

    rows = max(map(int, set(_XLSX_ROW.findall(sheet))), default=0)
    return rows, max(map(number, set(_XLSX_COLUMN.findall(sheet))), default=0)


def _ods_spans(content: bytes) -> Iterator[tuple[int, int, int]]:
    """Each sheet's rows and columns up to its last value, and its bytes with repeats written out.

    Empty cells beyond the last value cost nothing.
    """
    row = column = rows = columns = size = height = copies = start = 0
    for tag in _ODS_TAG.finditer(content):
        size += copies * (tag.start() - start)
        attributes, copies, start = tag[2] or b"", 0, tag.start()
        count = int(repeat[1]) if (repeat := _ODS_REPEAT.search(attributes)) else 1
        if tag[1] == b"table":
            yield rows, columns, size
            row = rows = columns = size = 0
        elif tag[1] == b"table-row":
            row, column, height = row + count, 0, count
        else:
            column += count
            if b"value" in attributes:
                rows, columns, copies = row, max(columns, column), height * count
    yield rows, columns, size + copies * (len(content) - start)
