"""Temporary files and an in-memory engine, made only if a file needs them."""

import os
from contextlib import ExitStack, suppress
from functools import cached_property
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

# Past this the engine spills to the temporary folder, which leaves memory for the arrays.
_ENGINE_MEGABYTES = 350
_MEGABYTES_A_COLUMN = 4
_THREADS = min(os.cpu_count() or 1, 4)  # each needs its own buffers within that memory


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


class Scratch(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self._numbers, self._columns = count(), 0
        self._engine: duckdb.DuckDBPyConnection | None = None

    @cached_property
    def _folder(self) -> Path:
        folder = Path(self.enter_context(TemporaryDirectory(prefix="resultsdb-")))
        self.callback(self.close_engine)  # the engine closes before its spill folder goes
        return folder

    def new_table_name(self) -> str:
        return f"t{next(self._numbers)}"

    def new_file(self) -> Path:
        return self._folder / f"f{next(self._numbers)}"

    def engine(self, columns: int = 0) -> duckdb.DuckDBPyConnection:
        if self._engine is None:
            self._engine = duckdb.connect(
                config={
                    "autoinstall_known_extensions": False,
                    "autoload_known_extensions": False,
                    "python_enable_replacements": False,
                    "enable_external_file_cache": False,
                    "threads": _THREADS,
                    "temp_directory": str(self.new_file()),
                }
            )
            self._engine.execute("set parquet_metadata_cache = true")
            with suppress(duckdb.InvalidInputException):  # in a notebook that can draw no bar
                self._engine.execute("set enable_progress_bar = false")
        self._columns = max(self._columns, columns)
        megabytes = _ENGINE_MEGABYTES + _MEGABYTES_A_COLUMN * self._columns
        return self._engine.execute(f"set memory_limit = '{megabytes}MB'")

    def close_engine(self) -> None:
        if self._engine is not None:
            self._engine.close()
            self._engine = None
