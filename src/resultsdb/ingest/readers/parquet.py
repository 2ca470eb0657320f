"""Parquet files."""

import re

import duckdb

from resultsdb.errors import ResultsError
from resultsdb.ingest.files import File
from resultsdb.ingest.readers.engine import EngineTable, path_literal
from resultsdb.ingest.scratch import Scratch
from resultsdb.ingest.table import Table, check_width

_PANDAS_INDEX = re.compile(r"__index_level_\d+__")


def read_parquet(file: File, scratch: Scratch) -> Table:
    source = f"read_parquet({path_literal(file.content)}, hive_partitioning = false)"
    try:
        schema = scratch.engine().execute(f"describe from {source}").fetchall()
        check_width(file.name, len(schema))
        # pandas writes an unnamed index last; in every other container it comes first.
        order = sorted(range(len(schema)), key=lambda n: not _PANDAS_INDEX.fullmatch(schema[n][0]))
        doubles = [new for new, old in enumerate(order) if schema[old][1] in ("DOUBLE", "FLOAT")]
        fields = ", ".join(
            f"#{old + 1}::{'double' if new in doubles else 'varchar'} as c{new}"
            for new, old in enumerate(order)
        )
        held = EngineTable(scratch, f"select {fields} from {source}", len(schema))
    except (duckdb.Error, UnicodeDecodeError) as error:
        cause = str(error).partition("\n")[0]
        raise ResultsError(f"{file.name} cannot be read as Parquet ({cause}).") from None
    headers = [_PANDAS_INDEX.sub("", schema[old][0]).strip() for old in order]
    return Table(file.name, held.columns(headers, doubles), held.size, lambda n: f"row {n + 1}")
