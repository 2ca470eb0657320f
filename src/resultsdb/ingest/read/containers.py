"""Which reader a file needs: told by its content, since pipes have no name and names mislead."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from resultsdb.errors import ResultsError
from resultsdb.ingest.read.arff import is_arff, read_arff
from resultsdb.ingest.read.delimited import HEAD_BYTES, read_delimited, read_large
from resultsdb.ingest.read.files import File
from resultsdb.ingest.read.json_records import is_json, read_json
from resultsdb.ingest.read.markdown import is_markdown, markdown_tables
from resultsdb.ingest.read.parquet import read_parquet
from resultsdb.ingest.read.scratch import Scratch
from resultsdb.ingest.read.sheets import tables_of_document
from resultsdb.ingest.read.table import Table
from resultsdb.ingest.read.text import read_text

LARGE_BYTES = 1 << 20
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TABULAR = re.compile(r"^[^\"\n]*\\begin\{(tabular[*x]?|longtable)\}", re.M)


class TextFormat(NamedTuple):
    recognises: Callable[[str], bool]
    """From the start of the text."""
    read: Callable[[str, str], Table]
    """From the file's name and its text."""


_FORMATS = (TextFormat(is_json, read_json), TextFormat(is_arff, read_arff))


def read_file(
    file: File, sheets: Sequence[str], scratch: Scratch, of_tools: Sequence[TextFormat]
) -> list[Table]:
    head, formats = file.head(HEAD_BYTES), (*_FORMATS, *of_tools)
    if head.startswith(b"PAR1"):
        return [read_parquet(file, scratch)]
    if head.startswith(_WORKBOOK_STARTS):
        from resultsdb.ingest.read.workbook import read_workbook

        return read_workbook(file, sheets)
    if file.content.stat().st_size >= LARGE_BYTES:
        start = head.decode("utf-8-sig", "replace")
        is_other = is_markdown(start) or any(kind.recognises(start) for kind in formats)
        if table := None if is_other else read_large(file, start, scratch):
            return [table]
    return _read_text(file, sheets, formats)


def _read_text(file: File, sheets: Sequence[str], formats: Sequence[TextFormat]) -> list[Table]:
    name, text = file.name, read_text(file)
    start = text[:HEAD_BYTES]
    for kind in formats:
        if kind.recognises(start):
            return [kind.read(name, text)]
    if is_markdown(start):
        return tables_of_document(name, list(markdown_tables(text)), sheets)
    if "\\begin{" in start and _TABULAR.search(start):
        from resultsdb.ingest.read.latex import latex_tables

        if tabulars := list(latex_tables(name, text)):
            return tables_of_document(name, tabulars, sheets)
        raise ResultsError(f"{name} has no tabular with rows of several cells.")
    if name.lower().endswith((".json", ".jsonl")) and text.strip():
        return [read_json(name, text)]  # which says what is wrong with it
    return [read_delimited(name, text)]
