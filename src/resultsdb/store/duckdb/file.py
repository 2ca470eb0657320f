"""A store in a DuckDB file, or in memory."""

from __future__ import annotations

import json
import os
import re
import shutil
import tempfile
import threading
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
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
    ONLY_QUERIES,
    Access,
    CannotWriteError,
    Location,
    NoDatabaseError,
    NotOursError,
    Query,
    Store,
    nan_for_null,
)
from resultsdb.store.duckdb.waiting_line import Ticket
from resultsdb.store.failures import failure

if TYPE_CHECKING:
    from resultsdb.store.base import Columns

_CONFIG: dict[str, Any] = {
    # Analysts' older clients can open the file.
    "storage_compatibility_version": "v1.0.0",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}
_WRITER_CONFIG = {
    **_CONFIG,
    # Left alone, DuckDB keeps in memory all that it writes. Each thread needs some to itself.
    "memory_limit": f"{300 + 100 * (os.cpu_count() or 1)}MB",
    # Row groups are then compressed as they fill, while tests run, and not all at the end.
    "write_buffer_row_group_count": 1,
}
_ROWS_A_STATEMENT = 100_000
# Each thread leaves a part-filled row group to be compressed again, which only a large insert
# repays. Smaller ones than these are not shared out in any case.
_ROWS_FOR_ONE_THREAD = range(100_000, 1_500_000)
_PAUSE_SECONDS = 0.03  # for each place from the front of the line
_LONGEST_PAUSE_SECONDS = 1.0

# DuckDB's file lock keeps processes apart, but lets the threads of one process in together.
_turns: dict[Path, threading.Lock] = {}


class _HeldError(Exception):
    """Its text names who has the file."""


class _Compiler(DuckDBCompiler):
    def render_literal_value(self, value: Any, type_: Any) -> str:
        # Any but the plainest text is spelled in hex, so nothing in it can be taken for syntax.
        if isinstance(value, str) and not re.fullmatch(r"[\w .=%-]*", value, re.ASCII):
            return f"decode(from_hex('{value.encode(errors='replace').hex()}'))"
        return str(super().render_literal_value(value, type_))  # type: ignore[no-untyped-call]


class DuckDBStore(Store):
    def __init__(
        self, location: Location, connection: sa.Connection, driver: duckdb.DuckDBPyConnection
    ) -> None:
        super().__init__(location, connection)
        self._driver: Any = driver

    def _sql(self, statement: sa.ClauseElement) -> str:
        # Values go in as literals: the first bound parameter makes DuckDB import pandas.
        return str(statement.compile(self.connection, compile_kwargs={"literal_binds": True}))

    def execute(self, statement: sa.ClauseElement) -> sa.CursorResult[Any]:
        return self.connection.exec_driver_sql(self._sql(statement))

    def insert_lists(self, table: sa.Table, columns: Mapping[str, Sequence[Any]]) -> None:
        for start in range(0, len(next(iter(columns.values()))), _ROWS_A_STATEMENT):
            some = (values[start : start + _ROWS_A_STATEMENT] for values in columns.values())
            texts = ", ".join(map(_text_column, some))
            self._driver.execute(f"{_insert_into(table, columns)} select {texts}")

    def insert_arrays(self, table: sa.Table, columns: Columns) -> None:
        n_rows = len(next(iter(columns.values())))
        if n_rows in _ROWS_FOR_ONE_THREAD:
            self._driver.execute("set threads = 1")
        # DuckDB finds this variable by its name. Registered, it would be held until the commit.
        new_rows = {name: column.ravel() for name, column in columns.items()}
        if n_rows:
            self._driver.execute(f"{_insert_into(table, new_rows)} from new_rows")
        if n_rows in _ROWS_FOR_ONE_THREAD:
            self._driver.execute("reset threads")

    def arrays(self, query: Query) -> Columns:
        columns: Columns = self._driver.sql(self._sql(nan_for_null(query))).fetchnumpy()
        return columns

    def query(self, sql: str) -> Rows:
        # A read-only database could still read and write other files. This cannot be undone.
        self._driver.execute("set enable_external_access = false")
        self._driver.execute("set python_enable_replacements = false")
        try:
            statements = self._driver.extract_statements(sql)
            # Not even EXPLAIN: with ANALYZE it runs a COPY, which may still write over our file.
            if [each.type for each in statements] != [duckdb.StatementType.SELECT]:
                raise ResultsError(ONLY_QUERIES)
            result = self._driver.execute(statements[0])
            return Rows([column[0] for column in result.description], result.fetchall())
        except duckdb.Error as error:
            raise ResultsError(f"The query failed. {error}") from error

    def relations(self) -> set[str]:
        found = self._driver.execute("show tables").fetchall()
        # Other schemas are slower to look at, and matter only if ours is empty.
        elsewhere = "select table_schema || '.' || table_name from information_schema.tables"
        return {name for (name,) in found or self._driver.execute(elsewhere).fetchall()}

    def _in_list(self, column: sa.ColumnElement[int], ids: str) -> sa.ColumnElement[bool]:
        return column.in_(sa.select(sa.literal_column(f"unnest('[{ids}]'::integer[])")))


def _insert_into(table: sa.Table, columns: Iterable[str]) -> str:
    quoted = ", ".join(f'"{name}"' for name in columns)
    return f"insert into {table.name} ({quoted})"


def _text_column(values: Sequence[Any]) -> str:
    """SQL for a column of these values as text, which the insert casts without loss."""
    as_json = json.dumps(values, default=str)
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
def _stopped_by_ctrl_c(driver: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """At Ctrl-C DuckDB raises RuntimeError but runs on, and the rollback would wait for it."""
    try:
        yield
    except RuntimeError as error:
        if not isinstance(error.__cause__, KeyboardInterrupt):
            raise
        driver.interrupt()
        raise error.__cause__ from None


@contextmanager
def _store_on(
    location: Location, access: Access, driver: duckdb.DuckDBPyConnection
) -> Iterator[Store]:
    # No pool: a pooled connection would keep the file locked between calls.
    engine = sa.create_engine(
        "duckdb://", creator=lambda: ConnectionWrapper(driver), poolclass=sa.NullPool
    )
    engine.dialect.statement_compiler = _Compiler
    sa.event.listen(engine, "before_execute", _inline_parameters, retval=True)
    try:
        with engine.connect() as connection:
            connection.begin()
            with _stopped_by_ctrl_c(driver):
                yield DuckDBStore(location, connection, driver)
            connection.commit()
    except (duckdb.Error, sa.exc.DBAPIError) as error:
        cause = getattr(error, "orig", error)
        if isinstance(cause, duckdb.OperationalError | duckdb.FatalException):
            raise failure(location, access, cause) from error
        raise
    finally:
        driver.close()


class InMemory(Location):
    """A new, empty database that lasts for one connection."""

    def __str__(self) -> str:
        return "in memory"

    def is_new(self) -> bool:
        return True

    @contextmanager
    def connect(self, access: Access, patient: bool = True) -> Iterator[Store]:
        driver = duckdb.connect(config={**_CONFIG, "temp_directory": ""})
        with _store_on(self, access, driver) as store:
            yield store


class DuckDBFile(Location):
    def __init__(self, name: str, folder: str, wait: float, progress: Progress) -> None:
        self.name = name
        self.path = Path(folder, os.path.expanduser(name)).resolve()
        self.wait = wait
        self.progress = progress

    def __str__(self) -> str:
        return self.name

    @contextmanager
    def connect(self, access: Access, patient: bool = True) -> Iterator[Store]:
        with ExitStack() as turn:
            driver = self._wait_for_turn(turn, access, self.wait if patient else 0)
            with _store_on(self, access, driver) as store:
                yield store

    def is_new(self) -> bool:
        return not os.path.exists(self.path)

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
        workshop = self.path.with_name(f".{self.path.name}.new")
        try:
            has_log = Path(f"{self.path}.wal").exists()  # first, since a rival may be creating both
            exists = self.path.exists()
            if not exists and access == "create":
                if has_log:
                    raise ResultsError(
                        f"{self}.wal belongs to a database that was moved or deleted, and may hold "
                        "its last results. Move it along with that file, or delete it."
                    )
                self._create(workshop)
        except (OSError, duckdb.Error) as error:
            if not os.path.exists(self.path):
                cause = getattr(error, "strerror", error)
                raise ResultsError(f"Cannot create the database {self}: {cause}.") from None
            exists = True  # a rival was quicker, and cleared the workshop
        finally:
            if access == "create" and os.path.exists(self.path):
                shutil.rmtree(workshop, ignore_errors=True)
        if not exists and access != "create":
            raise NoDatabaseError(self)
        if access != "read" and not os.access(self.path, os.W_OK):
            raise CannotWriteError(f"{self} is read-only. Make it writable, or pass another --db.")

    def _create(self, workshop: Path) -> None:
        """The file appears whole, so that neither a rival nor a crash leaves half a header."""
        workshop.mkdir(exist_ok=True)
        blank = workshop / f"{uuid.uuid4().hex}.duckdb"
        try:
            duckdb.connect(blank, config=_CONFIG).close()
        except duckdb.Error:
            blank.unlink(missing_ok=True)
            with suppress(OSError):
                workshop.rmdir()
            raise
        with suppress(OSError):
            os.link(blank, self.path)
        if not self.path.exists():  # no hard links here, and a rename could replace a rival's file
            header = blank.read_bytes()
            with self.path.open("xb") as file:
                file.write(header)

    def _wait_for_turn(
        self, turn: ExitStack, access: Access, wait: float
    ) -> duckdb.DuckDBPyConnection:
        started, holder = time.monotonic(), None
        with Ticket(self.path, only_reads=access == "read") as ticket:
            while True:
                waited = time.monotonic() - started
                is_last_try = waited >= wait
                ahead = ticket.count_ahead() if holder or ticket.has_line() else 0
                if is_last_try or not ahead:
                    try:
                        return self._open(turn, access)
                    except _HeldError as held:
                        holder = str(held)
                    if is_last_try:
                        raise self._busy(holder, wait)
                where = f"with {ahead} ahead in line" if ahead else f"held by {holder}"
                self.progress(f"Waiting up to {wait:g} s for {self}, {where}", 0, 0)
                time.sleep(min(_PAUSE_SECONDS * (1 + ahead), _LONGEST_PAUSE_SECONDS))

    def _open(self, turn: ExitStack, access: Access) -> duckdb.DuckDBPyConnection:
        """Other threads are kept out until `turn` ends."""
        with ExitStack() as attempt:
            lock = _turns.setdefault(self.path, threading.Lock())
            if not lock.acquire(blocking=False):
                raise _HeldError("another thread of this program")
            attempt.callback(lock.release)
            self._check_file(access)
            try:
                # Without the prefix, DuckDB would open a CSV or SQLite file as a database.
                config = _CONFIG if access == "read" else _WRITER_CONFIG
                driver = duckdb.connect(f"duckdb:{self.path}", access == "read", config)
            except (duckdb.ConnectionException, duckdb.BinderException):
                raise self._busy("another DuckDB connection in this program", 0) from None
            except duckdb.Error as error:
                if "not a valid DuckDB database" in str(error):
                    raise NotOursError(self) from None
                if holder := _lock_holder(str(error)):
                    raise _HeldError(holder) from None
                raise ResultsError(f"Cannot open the database {self}: {error}") from None
            attempt.callback(driver.close)
            turn.push(attempt.pop_all())
            return driver

    def _busy(self, holder: str, waited: float) -> CannotWriteError:
        longer = f" Waited {waited:g} s; RESULTSDB_WAIT sets how long." if waited else ""
        return CannotWriteError(f"{self} is held by {holder}. Close it there first.{longer}")


def _lock_holder(message: str) -> str | None:
    if "Could not set lock" not in message and "already open" not in message:
        return None
    named = re.search(r"(?:held in|already open in)\s+(.*?\(PID \d+\))", message, re.DOTALL)
    return named[1] if named else "another process"
