"""The threads and memory that DuckDB gets for a write. They follow from its number of rows."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import duckdb

_CORES = os.cpu_count() or 1
# Left alone, DuckDB keeps in memory all that it writes. Each thread needs some to itself.
_USUAL_MEGABYTES = 200 + 100 * _CORES
# Beyond this many rows, the caller's arrays need the memory more than DuckDB does.
_MANY_ROWS, _FEWEST_MEGABYTES = 10_000_000, 30 + 75 * _CORES
# A few rows in a small file are stored sooner by one thread than shared out.
_FEW_ROWS, _SMALL_FILE_BYTES = 10_000, 20_000_000
# Each thread leaves a part-filled row group to be compressed again, which only a large insert
# repays. Smaller ones than these are not shared out in any case.
ROWS_FOR_ONE_THREAD = range(40_000, 1_500_000)


def writer_config(n_rows: int | None, file_bytes: int) -> dict[str, Any]:
    megabytes = _FEWEST_MEGABYTES if n_rows and n_rows > _MANY_ROWS else _USUAL_MEGABYTES
    # Row groups are then compressed as they fill, while tests run, and not all at the end.
    config = {"write_buffer_row_group_count": 1, "memory_limit": f"{megabytes}MB"}
    if n_rows is not None and n_rows < _FEW_ROWS and file_bytes < _SMALL_FILE_BYTES:
        config["threads"] = 1
    return config


@contextmanager
def one_thread(driver: Any) -> Iterator[None]:
    # The setting may be the user's, where we have joined their connection. It is put back
    # through a second connection, since a failed transaction takes no statement.
    with driver.cursor() as settings:
        (threads,) = settings.execute("select current_setting('threads')").fetchone()
        try:
            settings.execute("set threads = 1")
            yield
        finally:
            with suppress(duckdb.FatalException):
                settings.execute(f"set threads = {threads}")
