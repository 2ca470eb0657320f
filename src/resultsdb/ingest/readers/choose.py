"""Which reader a file needs: told by its content, since pipes have no name and names mislead."""

from resultsdb.ingest.files import File
from resultsdb.ingest.options import ReadOptions
from resultsdb.ingest.readers.delimited import HEAD_BYTES, LARGE_BYTES, read_clean, read_delimited
from resultsdb.ingest.readers.parquet import read_parquet
from resultsdb.ingest.scratch import Scratch
from resultsdb.ingest.table import Table

SUFFIXES = (".csv", ".tsv", ".parquet")


def read_file(file: File, options: ReadOptions, scratch: Scratch) -> list[Table]:
    head = file.head(HEAD_BYTES)
    if head.startswith(b"PAR1"):
        return [read_parquet(file, scratch)]
    if file.content.stat().st_size >= LARGE_BYTES:
        start = head[: head.rfind(b"\n") + 1].decode("utf-8-sig", "replace")
        if table := read_clean(file, start, scratch):
            return [table]
    from resultsdb.ingest.readers.text import read_text

    return [read_delimited(file, read_text(file), scratch)]
