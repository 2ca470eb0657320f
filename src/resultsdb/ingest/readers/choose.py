"""Which reader a file needs: told by its content, since pipes have no name and names mislead."""

from collections.abc import Callable

from resultsdb.experiment.measures import word_set
from resultsdb.ingest.cells.table import Table
from resultsdb.ingest.files import File
from resultsdb.ingest.options import ReadOptions
from resultsdb.ingest.readers.arff import is_arff, read_arff
from resultsdb.ingest.readers.delimited import HEAD_BYTES, LARGE_BYTES, read_clean, read_delimited
from resultsdb.ingest.readers.json_records import is_json, read_json
from resultsdb.ingest.readers.markdown import is_markdown, read_markdown
from resultsdb.ingest.readers.parquet import read_parquet
from resultsdb.ingest.readers.scratch import Scratch
from resultsdb.ingest.readers.text import read_text
from resultsdb.ingest.readers.tsml import is_tsml, read_tsml

SUFFIXES = word_set("""
    .csv .tsv .parquet .pq .json .jsonl .ndjson .xlsx .xlsm .xls .ods .arff .md
""")
"""Of the files that are read from a folder."""

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TEXT_READERS: tuple[tuple[Callable[[str], bool], Callable[[str, str], Table]], ...] = (
    (is_json, read_json),
    (is_arff, read_arff),
    (is_tsml, read_tsml),
    (is_markdown, read_markdown),
)


def read_file(file: File, options: ReadOptions, scratch: Scratch) -> list[Table]:
    head = file.head(HEAD_BYTES)
    if head.startswith(b"PAR1"):
        return [read_parquet(file, scratch)]
    if head.startswith(_WORKBOOK_STARTS):
        from resultsdb.ingest.readers.workbook import read_workbook

        return read_workbook(file, options.sheet)
    if file.content.stat().st_size >= LARGE_BYTES:
        start = head[: head.rfind(b"\n") + 1].decode("utf-8-sig", "replace")
        if not _text_reader(start) and (table := read_clean(file, start, scratch)):
            return [table]
    text = read_text(file)
    reader = _text_reader(text[:HEAD_BYTES])
    if not reader and file.name.lower().endswith((".json", ".jsonl")) and text.strip():
        reader = read_json  # which says what is wrong with it
    if reader:
        return [reader(file.name, text)]
    return [read_delimited(file, text, scratch)]


def _text_reader(head: str) -> Callable[[str, str], Table] | None:
    return next((reader for recognises, reader in _TEXT_READERS if recognises(head)), None)
