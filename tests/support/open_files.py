"""Keeping a DuckDB file open between calls. Opening and closing it is a third of a small call."""

from contextlib import contextmanager
from copy import copy
from pathlib import Path
from types import SimpleNamespace

import duckdb
import pytest

from resultsdb.store.duckdb import own_connections
from resultsdb.store.duckdb.file import DuckDBFile
from resultsdb.store.duckdb.store import CONFIG, DuckDBStore


@contextmanager
def kept_open(path):
    """Each call still takes its turn, has a connection of its own, and cannot write if it reads.

    No other process can use the file meanwhile, and it must not be copied.
    """
    path = Path(path).resolve()
    real_open, real_connect, real_query = DuckDBFile._open, DuckDBFile.connect, DuckDBStore.query
    real_descriptor = own_connections.locking_descriptor

    def locking_descriptor(file):
        return None if file == path else real_descriptor(file)

    def _open(location, file, *arguments):
        return host.cursor() if file == path else real_open(location, file, *arguments)

    @contextmanager
    def connect(location, access, *arguments, **options):
        with real_connect(location, access, *arguments, **options) as store:
            if location.path == path and access == "read":
                store._driver.execute("rollback; begin transaction read only")
            yield store

    def query(store, sql):
        """Without the settings that shut a user's query in, since they would outlast the call."""
        if getattr(store.location, "path", None) != path:
            return real_query(store, sql)
        driver = store._driver

        def execute(statement):
            is_setting = isinstance(statement, str) and statement.startswith("set ")
            return None if is_setting else driver.execute(statement)

        store = copy(store)
        store._driver = SimpleNamespace(
            execute=execute, extract_statements=driver.extract_statements
        )
        return real_query(store, sql)

    with duckdb.connect(path, config=CONFIG) as host, pytest.MonkeyPatch.context() as patch:
        patch.setattr(own_connections, "locking_descriptor", locking_descriptor)
        patch.setattr(DuckDBFile, "_open", _open)
        patch.setattr(DuckDBFile, "connect", connect)
        patch.setattr(DuckDBStore, "query", query)
        yield host
