"""A store in a DuckDB file, or in memory."""

from __future__ import annotations

import json
import os
import random
import re
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
import sqlalchemy as sa
from duckdb_sqlalchemy import ConnectionWrapper, DuckDBCompiler

from resultsdb.errors import ResultsError
from resultsdb.progress import Progress
from resultsdb.rows import Rows
from resultsdb.store.base import (
    Access,
    CannotWriteError,
    Location,
    NoDatabaseError,
    NotOursError,
    Query,
    Store,
    nan_for_null,
)

if TYPE_CHECKING:
    from resultsdb.store.base import Columns

_CONFIG: dict[str, Any] = {
    # Analysts' older clients can open the file.
    "storage_compatibility_version": "v1.0.0",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}
_ROWS_A_STATEMENT = 100_000
_PAUSE_SECONDS = (0.05, 0.4)  # random, so that rivals do not keep trying at the same moments

# DuckDB's file lock keeps processes apart, but lets the threads of one process in together.
_turns: dict[Path, threading.Lock] = {}
# Not the shared generator, which belongs to the user's seeded experiment.
_pauses = random.SystemRandom()


class _Compiler(DuckDBCompiler):
    def render_literal_value(self, value: Any, type_: Any) -> str:
        # Any but the plainest text is spelled in hex, so nothing in it can be taken for syntax.
        if isinstance(value, str) and not re.fullmatch(r"[\w .=%-]*", value, re.ASCII):
            return f"decode(from_hex('{value.encode(errors='replace').hex()}'))"
        return str(super().render_literal_value(value, type_))  # type: ignore[no-untyped-call]


class DuckDBStore(Store):
    @property
    def _driver(self) -> Any:
        return self.connection.connection.driver_connection

    def _sql(self, statement: sa.ClauseElement) -> str:
        # Values go in as literals: the first bound parameter makes DuckDB import pandas.
        return str(statement.compile(self.connection, compile_kwargs={"literal_binds": True}))

    def execute(self, statement: sa.ClauseElement) -> sa.CursorResult[Any]:
        return self.connection.exec_driver_sql(self._sql(statement))

    def insert(self, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
        for start in range(0, len(rows), _ROWS_A_STATEMENT):
            some = rows[start : start + _ROWS_A_STATEMENT]
            columns = {name: _text_column([row[name] for row in some]) for name in some[0]}
            self._insert_from(table, list(columns), f"select {', '.join(columns.values())}")

    def insert_arrays(self, table: sa.Table, columns: Columns) -> None:
        if len(next(iter(columns.values()))):
            self._driver.register("new_rows", {name: c.ravel() for name, c in columns.items()})
            self._insert_from(table, list(columns), "from new_rows")
            self._driver.unregister("new_rows")

    def _insert_from(self, table: sa.Table, names: list[str], source: str) -> None:
        quoted = ", ".join(f'"{name}"' for name in names)
        self._driver.execute(f"insert into {table.name} ({quoted}) {source}")

    def arrays(self, query: Query) -> Columns:
        columns: Columns = self._driver.sql(self._sql(nan_for_null(query))).fetchnumpy()
        return columns

    def query(self, sql: str) -> Rows:
        reading = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN)
        # A read-only database could still read and write other files. This cannot be undone.
        self._driver.execute("set enable_external_access = false")
        try:
            statements = self._driver.extract_statements(sql)
            if len(statements) != 1 or statements[0].type not in reading:
                raise ResultsError("sql runs a single statement, and only one that reads.")
            result = self._driver.execute(statements[0])
            return Rows([column[0] for column in result.description], result.fetchall())
        except duckdb.Error as error:
            raise ResultsError(f"The query failed. {error}") from error

    def relations(self) -> set[str]:
        return {name for (name,) in self._driver.execute("show tables").fetchall()}

    def _in_list(self, column: sa.ColumnElement[int], ids: str) -> sa.ColumnElement[bool]:
        return column.in_(sa.select(sa.literal_column(f"unnest('[{ids}]'::integer[])")))


def _text_column(values: list[Any]) -> str:
    """SQL for a column of these values as text, which the insert casts without loss."""
    as_json = json.dumps([None if value is None else str(value) for value in values])
    escaped = as_json.replace("'", "''")
    return f"""unnest(from_json('{escaped}', '["varchar"]'))"""


def _inline_parameters(
    connection: sa.Connection, statement: Any, many: Any, parameters: Any, options: Any
) -> tuple[Any, Any, Any]:
    """Keeps pandas out of Alembic's look at the catalogue too."""
    if isinstance(statement, sa.TextClause) and parameters:
        inlined = (
            sa.bindparam(
                name,
                value,
                sa.ARRAY(sa.String) if isinstance(value, list) else None,
                literal_execute=True,
            )
            for name, value in parameters.items()
        )
        return statement.bindparams(*inlined), [], {}
    return statement, many, parameters


@contextmanager
def _store_on(location: Location, driver: duckdb.DuckDBPyConnection) -> Iterator[Store]:
    # No pool: a pooled connection would keep the file locked between calls.
    engine = sa.create_engine(
        "duckdb://", creator=lambda: ConnectionWrapper(driver), poolclass=sa.NullPool
    )
    engine.dialect.statement_compiler = _Compiler
    sa.event.listen(engine, "before_execute", _inline_parameters, retval=True)
    try:
        with engine.connect() as connection:
            connection.begin()
            yield DuckDBStore(location, connection)
            connection.commit()
    except (duckdb.Error, sa.exc.DBAPIError) as error:
        cause = getattr(error, "orig", error)
        if isinstance(cause, duckdb.OperationalError | duckdb.FatalException):
            raise ResultsError(f"The database {location} failed: {cause}") from error
        raise
    finally:
        driver.close()


class InMemory(Location):
    """A new, empty database that lasts for one connection."""

    def __str__(self) -> str:
        return "in memory"

    @contextmanager
    def connect(self, access: Access, patient: bool = True) -> Iterator[Store]:
        with _store_on(self, duckdb.connect(config={**_CONFIG, "temp_directory": ""})) as store:
            yield store


class DuckDBFile(Location):
    def __init__(self, name: str, wait: float, progress: Progress) -> None:
        self.name = name
        self.path = Path(name).expanduser().resolve()
        self.wait = wait
        self.progress = progress

    def __str__(self) -> str:
        return self.name

    @contextmanager
    def connect(self, access: Access, patient: bool = True) -> Iterator[Store]:
        wait = self.wait if patient else 0
        turn = _turns.setdefault(self.path, threading.Lock())
        if not turn.acquire(timeout=min(wait, threading.TIMEOUT_MAX)):
            raise self._busy("another thread of this program", wait)
        try:
            self._check_file(access)
            with _store_on(self, self._open_in_turn(access, wait)) as store:
                yield store
        finally:
            turn.release()

    def is_same(self, other: Location) -> bool:
        return isinstance(other, DuckDBFile) and other.path == self.path

    def back_up(self, label: str) -> str:
        names = (f"{self.path.stem}.{label}.backup{n or ''}{self.path.suffix}" for n in count())
        backup = next(path for path in map(self.path.with_name, names) if not path.exists())
        try:
            with tempfile.TemporaryDirectory(dir=self.path.parent, prefix=".resultsdb") as folder:
                # The log is part of the database. The file itself comes last, as closing it
                # lets go of this process's lock, and a backup of that name is then complete.
                for part in (".wal", ""):
                    if Path(f"{self.path}{part}").exists():
                        copy = shutil.copy2(f"{self.path}{part}", Path(folder, "copy"))
                        with open(copy, "rb+") as written:
                            os.fsync(written.fileno())
                        os.replace(copy, f"{backup}{part}")
        except OSError as error:
            raise ResultsError(f"Cannot back up {self}, so it was left as it is: {error}") from None
        return str(backup)

    def _check_file(self, access: Access) -> None:
        try:
            exists = self.path.exists()
            if not exists and access == "create":
                self._create()
        except (OSError, duckdb.IOException) as error:
            cause = getattr(error, "strerror", error)
            raise ResultsError(f"Cannot create the database {self}: {cause}.") from None
        if not exists and access != "create":
            raise NoDatabaseError(self)
        if access != "read" and not os.access(self.path, os.W_OK):
            raise CannotWriteError(f"{self} is read-only. Make it writable, or pass another --db.")

    def _create(self) -> None:
        """The file appears whole, so that neither a rival nor a crash leaves half a header."""
        with tempfile.TemporaryDirectory(dir=self.path.parent, prefix=".resultsdb") as folder:
            blank = Path(folder, "blank.duckdb")
            duckdb.connect(blank, config=_CONFIG).close()
            with suppress(OSError):
                os.link(blank, self.path)
            if not self.path.exists():  # a file system without hard links
                blank.rename(self.path)

    def _open_in_turn(self, access: Access, wait: float) -> duckdb.DuckDBPyConnection:
        started = time.monotonic()
        while True:
            try:
                # Without the prefix, DuckDB would open a CSV or SQLite file as a database.
                return duckdb.connect(f"duckdb:{self.path}", access == "read", _CONFIG)
            except (duckdb.ConnectionException, duckdb.BinderException):
                raise self._busy("another DuckDB connection in this program", 0) from None
            except duckdb.Error as error:
                if "not a valid DuckDB database" in str(error):
                    raise NotOursError(self) from None
                holder = _lock_holder(str(error))
                if holder is None:
                    raise ResultsError(f"Cannot open the database {self}: {error}") from None
            waited = time.monotonic() - started
            if waited >= wait:
                raise self._busy(holder, wait)
            self.progress(f"Waiting for {holder}", int(waited), int(min(wait, 1e9)))
            time.sleep(_pauses.uniform(*_PAUSE_SECONDS))

    def _busy(self, holder: str, waited: float) -> CannotWriteError:
        longer = f" Waited {waited:g} s; RESULTSDB_WAIT sets how long." if waited else ""
        return CannotWriteError(f"{self} is held by {holder}. Close it there first.{longer}")


def _lock_holder(message: str) -> str | None:
    if "Could not set lock" not in message and "already open" not in message:
        return None
    named = re.search(r"(?:held in|already open in)\s+(.*?\(PID \d+\))", message, re.DOTALL)
    return named[1] if named else "another process"
