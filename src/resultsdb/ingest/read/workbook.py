"""xlsx, xls and ods workbooks."""

import re
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from resultsdb.errors import ResultsError
from resultsdb.ingest import limits
from resultsdb.ingest.limits import check_cells
from resultsdb.ingest.read.files import File
from resultsdb.ingest.read.grid import SAMPLED_ROWS, CellGrid, Line
from resultsdb.ingest.read.numerals import is_number
from resultsdb.ingest.read.sheets import chosen, named_by_sheet, unchosen
from resultsdb.ingest.read.table import Table

_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError)

_XLSX_COLUMN = re.compile(rb'\sr="([A-Z]{1,9})\d')
_XLSX_ROW = re.compile(rb'\sr="[A-Z]+(\d{1,18})"')
_XLSX_TEXT = re.compile(rb"<(?:\w+:)?si[\s/>]")
_XLSX_TEXT_USE = re.compile(rb'\st="s"[^<>]*>\s*<(?:\w+:)?v>(\d{1,18})<')
_ODS_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)(\s[^<>]*)?>")
_ODS_REPEAT = re.compile(rb'-repeated="(\d{1,18})"')


def read_workbook(file: File, wanted: Sequence[str]) -> list[Table]:
    try:
        if zipfile.is_zipfile(file.content):
            _check_size(file)
        with file.content.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            names = _sheet_names(file.name, book, wanted)
            sheets = {name: _opened(book, name) for name in names}
    except (CalamineError, *_DAMAGED) as error:
        raise ResultsError(
            f"{file.name} cannot be read as a workbook ({error}). Save it again as xlsx, ods or "
            "CSV, without a password; if it is an archive, unpack it."
        ) from None
    if not sheets:
        raise ResultsError(f"{file.name} is empty.")
    if len(sheets) > 1:
        sheets = {name: sheet for name, sheet in sheets.items() if _has_table(sheet)} or sheets
    if len(sheets) != 1 and not wanted:
        raise unchosen(file.name, "sheets", list(sheets))
    tables = {
        name: CellGrid(f"{file.name} [{name}]", _lines(sheet), "row").table()
        for name, sheet in sheets.items()
    }
    return named_by_sheet(tables, is_chosen=bool(wanted))


def _sheet_names(name: str, book: CalamineWorkbook, wanted: Sequence[str]) -> list[str]:
    shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    return chosen(name, book.sheet_names, wanted) if wanted else shown


def _opened(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # ods
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _lines(sheet: CalamineSheet) -> Iterator[Line]:
    """A row at a time: the garbage collector would revisit a list for each, again and again."""
    if sheet.start is None:
        return
    # A name merged down several rows belongs to each of them.
    spans = defaultdict(list)
    with suppress(MergedCellsNotSupported):
        for (first, column), (last, _) in sheet.merged_cell_ranges:
            spans[first].append((column - sheet.start[1], last))
    merged: list[tuple[int, int, str]] = []
    for number, values in enumerate(sheet.iter_rows()):
        cells = list(map(_text, values))
        if merged or number in spans:
            merged = [span for span in merged if span[1] >= number]
            merged += [(at, end, cells[at]) for at, end in spans[number] if 0 <= at < len(cells)]
            for at, _, text in merged:
                cells[at] = text
        yield number + 1, cells


def _text(cell: object) -> str:
    """A sheet has only floats, so the fold or dataset `7` comes as 7.0."""
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _has_table(sheet: CalamineSheet) -> bool:
    filled = (cells for _, cells in _lines(sheet) if any(cells))
    rows = [cells for cells in islice(filled, SAMPLED_ROWS) if sum(map(bool, cells)) > 1]
    return len(rows) > 1 and any(is_number(cell) for cells in rows for cell in cells)


# Measure a workbook before opening it. The library lays each sheet out densely, and ends the
# process if that does not fit in memory.


def _check_size(file: File) -> None:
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
        shared = b"".join(archive.read(name) for name in members if name == "xl/sharedStrings.xml")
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
