"""Which reader a file needs: told by its content, since pipes have no name and names mislead."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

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
    head = file.head(HEAD_BYTES)
    if head.startswith(b"PAR1"):
        return [read_parquet(file, scratch)]
    if head.startswith(_WORKBOOK_STARTS):
        from resultsdb.ingest.read.workbook import read_workbook

        return read_workbook(file, sheets)
    if (size := file.content.stat().st_size) >= LARGE_BYTES:
        start = head.decode("utf-8-sig", "replace")
        is_csv = not _other_reader(file.name, start, sheets, of_tools)
        if is_csv and (table := read_large(file, start, scratch)):
            return [table]
    text = read_text(file)
    start = text[:HEAD_BYTES]
    if read := _other_reader(file.name, start, sheets, of_tools):
        return read(text)
    if len(text) >= LARGE_BYTES and len(as_utf8 := text.encode()) != size:  # another encoding
        file = replace(file, content=scratch.new_file())
        file.content.write_bytes(as_utf8)
        if table := read_large(file, start, scratch):
            return [table]
    return [read_delimited(file.name, text)]


def _other_reader(
    name: str, start: str, sheets: Sequence[str], of_tools: Sequence[TextFormat]
) -> Callable[[str], list[Table]] | None:
    """For a text that starts so, unless it is CSV."""
    if kind := next((kind for kind in (*_FORMATS, *of_tools) if kind.recognises(start)), None):
        return lambda text: [kind.read(name, text)]
    if is_markdown(start):
        return lambda text: tables_of_document(name, list(markdown_tables(text)), sheets)
    if "\\begin{" in start and _TABULAR.search(start):
        from resultsdb.ingest.read.latex import latex_tables

        return lambda text: tables_of_document(name, list(latex_tables(name, text)), sheets)
    if name.lower().endswith((".json", ".jsonl")) and start.strip():
        return lambda text: [read_json(name, text)]  # which says what is wrong with it
    return None
