"""xlsx, xls and ods workbooks."""

import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from resultsdb.errors import ResultsError
from resultsdb.ingest.files import File
from resultsdb.ingest.numerals import is_number
from resultsdb.ingest.readers.grid import SAMPLED_ROWS, Grid, Line
from resultsdb.ingest.readers.workbook_size import check_size
from resultsdb.ingest.table import Table
from resultsdb.measures import describe
from resultsdb.names import listed, matching

_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError)


def read_workbook(file: File, wanted: Sequence[str]) -> list[Table]:
    try:
        if zipfile.is_zipfile(file.content):
            check_size(file)
        with file.content.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            names = _sheet_names(file.name, book, wanted)
            sheets = {name: _lines(book, name) for name in names}
    except (CalamineError, *_DAMAGED) as error:
        raise ResultsError(
            f"{file.name} cannot be read as a workbook ({error}). Save it again as xlsx, ods or "
            "CSV, without a password; if it is an archive, unpack it."
        ) from None
    if len(sheets) > 1:
        sheets = {name: lines for name, lines in sheets.items() if _has_table(lines)} or sheets
    if len(sheets) != 1 and not wanted:
        raise ResultsError(
            f"{file.name} has the sheets {listed(map(repr, sheets), 12)}. Choose with "
            "--sheet NAME, or read them all with --sheet '*'."
        )
    tables = []
    for name, lines in sheets.items():
        table = Grid(f"{file.name} [{name}]", lines, "row").table()
        if describe(name).direction:
            table = replace(table, says={"measure": name})
        elif wanted:
            table = replace(table, says={"sheet": name})
        tables.append(table)
    return tables


def _sheet_names(name: str, book: CalamineWorkbook, wanted: Sequence[str]) -> list[str]:
    for pattern in wanted:
        if not matching([pattern], book.sheet_names):
            sheets = listed(map(repr, book.sheet_names), 12)
            raise ResultsError(f"{name} has no sheet {pattern!r} for --sheet. It has {sheets}.")
    shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    return matching(wanted, book.sheet_names) if wanted else shown


def _lines(book: CalamineWorkbook, name: str) -> list[Line]:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges or []
    except MergedCellsNotSupported:  # ods
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    if sheet.start is None:
        return []
    top, left = sheet.start
    rows = [list(map(_text, row)) for row in sheet.to_python()]
    # A name merged down several rows belongs to each of them.
    for (first, column), (last, _) in merged:
        if 0 <= first - top < len(rows) and 0 <= column - left < len(rows[0]):
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    return list(enumerate(rows, top + 1))


def _text(cell: object) -> str:
    """A sheet has only floats, so the fold or dataset `7` comes as 7.0."""
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _has_table(lines: list[Line]) -> bool:
    rows = [cells for _, cells in lines[:SAMPLED_ROWS] if sum(map(bool, cells)) > 1]
    return len(rows) > 1 and any(is_number(cell) for cells in rows for cell in cells)
