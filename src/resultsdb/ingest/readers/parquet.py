"""Parquet files."""

import re

import duckdb

from resultsdb.errors import ResultsError
from resultsdb.ingest.cells import limits
from resultsdb.ingest.cells.columns import Column, ListColumn
from resultsdb.ingest.cells.table import Table, check_width
from resultsdb.ingest.files import File
from resultsdb.ingest.readers.engine import EngineColumn, EngineTable, path_literal
from resultsdb.ingest.readers.scratch import Scratch

_PANDAS_INDEX = re.compile(r"__index_level_\d+__")
_PANDAS_LEVELS = re.compile(r"\('[^']*'(, '[^']*')+\)")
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
    _check_size(file, engine, source, types)
    # pandas writes an unnamed index last; in every other container it comes first.
    order = sorted(range(len(names)), key=lambda n: not _PANDAS_INDEX.fullmatch(names[n]))
    headers = {n: _header(names[n]) for n in order}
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


def _header(name: str) -> str:
    """pandas writes a header of several levels as a tuple: `('accuracy', 'mean')`."""
    if _PANDAS_LEVELS.fullmatch(name):
        return "_".join(filter(None, re.findall("'([^']*)'", name)))
    return _PANDAS_INDEX.sub("", name).strip()


def _check_size(
    file: File, engine: duckdb.DuckDBPyConnection, source: str, types: list[str]
) -> None:
    """A run of equal values takes next to no room in the file, however long it is."""

    def refuse_over(most: int, found: int | None, unit: str) -> None:
        if (found or 0) > most:
            raise ResultsError(
                f"{file.name} unpacks to {found:,} {unit}; the limit for a file of its size is "
                f"{most:,}. If it does hold results, save it as CSV."
            )

    ((cells, size),) = engine.execute(
        "select sum(num_values), sum(total_uncompressed_size)"
        f" from parquet_metadata({path_literal(file.content)})"
    ).fetchall()
    refuse_over(limits.unpacked_cells(file.given_bytes), cells, "cells")
    refuse_over(limits.unpacked_text(file.given_bytes), size, "bytes")
    lengths = [
        f"coalesce(sum(strlen(#{n}::varchar)), 0)"
        for n, kind in enumerate(types, 1)
        if re.search("VARCHAR|BLOB|JSON", kind)
    ]
    # No text is longer than the file unpacked, which spares a small file the look.
    if lengths and (cells or 0) * (size or 0) > limits.unpacked_text(file.given_bytes):
        (by_column,) = engine.execute(f"select {', '.join(lengths)} from {source}").fetchall()
        refuse_over(limits.unpacked_text(file.given_bytes), sum(by_column), "bytes of text")
