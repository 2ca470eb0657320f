"""xlsx, xls and ods workbooks."""

import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from python_calamine import (
    CalamineError,
    CalamineSheet,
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
            sheets = {name: _opened(book, name) for name in names}
    except (CalamineError, *_DAMAGED) as error:
        raise ResultsError(
            f"{file.name} cannot be read as a workbook ({error}). Save it again as xlsx, ods or "
            "CSV, without a password; if it is an archive, unpack it."
        ) from None
    if len(sheets) > 1:
        sheets = {name: sheet for name, sheet in sheets.items() if _has_table(sheet)} or sheets
    if len(sheets) != 1 and not wanted:
        raise ResultsError(
            f"{file.name} has the sheets {listed(map(repr, sheets), 12)}. Choose with "
            "--sheet NAME, or read them all with --sheet '*'."
        )
    tables = []
    for name, sheet in sheets.items():
        table = Grid(f"{file.name} [{name}]", _lines(sheet), "row").table()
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
