"""Parquet files."""

import re

import duckdb
import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.ingest import limits
from resultsdb.ingest.read.engine import EngineCells, parquet_source, path_literal
from resultsdb.ingest.read.files import File
from resultsdb.ingest.read.scratch import Scratch
from resultsdb.ingest.read.table import SAMPLE, Table, held_table, plain_table

_PANDAS_INDEX = re.compile(r"__index_level_\d+__")
_PANDAS_LEVELS = re.compile(r"\('[^']*'(, '[^']*')+\)")
_FEW_CELLS = 50_000  # up to here, one query for everything beats several for each column


def read_parquet(file: File, scratch: Scratch) -> Table:
    try:
        return _table(file, scratch)
    except (duckdb.Error, UnicodeDecodeError) as error:
        cause = str(error).partition("\n")[0]
        raise ResultsError(
            f"{file.name} cannot be read as Parquet ({cause}). It may be cut short: copy it again."
        ) from None


def _table(file: File, scratch: Scratch) -> Table:
    engine = scratch.engine()
    source = parquet_source(file.content)
    schema = engine.sql(f"from {source}")
    names, types = schema.columns, [str(kind) for kind in schema.types]
    limits.check_width(file.name, len(names))
    row_bytes = _measured(file, engine, source, types)
    # pandas writes an unnamed index last; in every other container it comes first.
    order = sorted(range(len(names)), key=lambda n: not _PANDAS_INDEX.fullmatch(names[n]))
    headers = [_header(names[n]) for n in order]
    doubles = {at for at, n in enumerate(order) if types[n] in ("DOUBLE", "FLOAT")}
    fields = ", ".join(
        f"#{n + 1}::{'double' if at in doubles else 'varchar'} as c{at}"
        for at, n in enumerate(order)
    )
    query = f"select {fields} from {source}"
    most = _FEW_CELLS // len(names) if file.content.stat().st_size < _FEW_CELLS else 0
    rows = engine.execute(f"{query} limit {max(most, SAMPLE)}").fetchall()
    first = [["" if cell is None else str(cell) for cell in row] for row in rows]
    if len(first) < most:
        grid = np.array(first, object).reshape(-1, len(headers))
        return plain_table(file.name, headers, grid, range(1, len(first) + 1), "row")
    cells = EngineCells(scratch, f"({query})", len(names), row_bytes, first, doubles)
    return held_table(file.name, headers, cells, range(1, cells.size + 1), "row")


def _header(name: str) -> str:
    """pandas writes a header of several levels as a tuple: `('accuracy', 'mean')`."""
    if _PANDAS_LEVELS.fullmatch(name):
        return "_".join(filter(None, re.findall("'([^']*)'", name)))
    return _PANDAS_INDEX.sub("", name).strip()


def _measured(file: File, engine: duckdb.DuckDBPyConnection, source: str, types: list[str]) -> int:
    """The bytes in an average row. A run of equal values takes next to no room in the file."""

    def refuse_over(most: int, count: int, unit: str) -> None:
        if count > most:
            raise ResultsError(
                f"{file.name} unpacks to {count:,} {unit}; the limit for a file of its size is "
                f"{most:,}. If it does hold results, save it as CSV."
            )

    ((cells, size),) = engine.execute(
        "select coalesce(sum(num_values), 0), coalesce(sum(total_uncompressed_size), 0)"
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
    if lengths and cells * size > limits.unpacked_text(file.given_bytes):
        (by_column,) = engine.execute(f"select {', '.join(lengths)} from {source}").fetchall()
        refuse_over(limits.unpacked_text(file.given_bytes), sum(by_column), "bytes of text")
        size = max(size, sum(by_column))
    return int(size * len(types) // max(cells, 1))
