"""Parquet files."""

import re

import duckdb

from resultsdb.errors import ResultsError
from resultsdb.ingest.columns import Column, ListColumn
from resultsdb.ingest.files import File
from resultsdb.ingest.readers.engine import EngineColumn, EngineTable, path_literal
from resultsdb.ingest.scratch import Scratch
from resultsdb.ingest.table import Table, check_width

_PANDAS_INDEX = re.compile(r"__index_level_\d+__")
_FEW_CELLS = 50_000  # up to here, one query for everything beats several for each column


def read_parquet(file: File, scratch: Scratch) -> Table:
    try:
        columns, size = _columns(file, scratch)
    except (duckdb.Error, UnicodeDecodeError) as error:
        cause = str(error).partition("\n")[0]
        raise ResultsError(
            f"{file.name} cannot be read as Parquet ({cause}). It may be cut short: copy it again."
        ) from None
    return Table(file.name, columns, size, lambda row: f"row {row + 1}")


def _columns(file: File, scratch: Scratch) -> tuple[list[Column], int]:
    engine = scratch.engine()
    source = f"read_parquet({path_literal(file.content)}, hive_partitioning = false)"
    schema = engine.sql(f"from {source}")
    names, types = schema.columns, [str(kind) for kind in schema.types]
    check_width(file.name, len(names))
    # pandas writes an unnamed index last; in every other container it comes first.
    order = sorted(range(len(names)), key=lambda n: not _PANDAS_INDEX.fullmatch(names[n]))
    headers = {n: _PANDAS_INDEX.sub("", names[n]).strip() for n in order}
    kinds = {n: "double" if types[n] in ("DOUBLE", "FLOAT") else "varchar" for n in order}
    fields = ", ".join(f"#{n + 1}::{kinds[n]} as c{n}" for n in order)
    query = f"select {fields} from {source}"
    if file.content.stat().st_size < _FEW_CELLS:
        most = _FEW_CELLS // len(names)
        rows = engine.execute(f"{query} limit {most}").fetchall()
        if len(rows) < most:
            return [
                ListColumn(headers[n], ["" if row[at] is None else str(row[at]) for row in rows])
                for at, n in enumerate(order)
            ], len(rows)
    held = EngineTable(scratch, query, len(names))
    return [EngineColumn(headers[n], held, f"c{n}", kinds[n] == "double") for n in order], held.size
