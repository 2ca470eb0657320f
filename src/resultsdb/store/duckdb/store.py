"""The store on a DuckDB connection, to a file or in memory."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING, Any

import duckdb
import sqlalchemy as sa
from duckdb_sqlalchemy import ConnectionWrapper, Dialect, DuckDBCompiler
from sqlalchemy.engine.default import DefaultDialect

from resultsdb.errors import ResultsError
from resultsdb.runtime.host_program import stop_if_interrupted, whole_call
from resultsdb.store.base import ONLY_QUERIES, Access, Location, Query, Store, nan_for_null
from resultsdb.store.duckdb.tuning import threads_for_insert
from resultsdb.tabular.rows import Rows

if TYPE_CHECKING:
    from resultsdb.store.base import Columns

CONFIG: dict[str, Any] = {
    # Analysts' older clients can open the file.
    "storage_compatibility_version": "v1.0.0",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}
_ROWS_A_STATEMENT = 100_000


class _Compiler(DuckDBCompiler):
    def visit_bindparam(self, bindparam: Any, **options: Any) -> Any:  # type: ignore[override]
        # Values go in as literals: the first bound parameter makes DuckDB import pandas. They go
        # in last, so that the compiled statement can be used again.
        options["literal_execute"] = not isinstance(bindparam.type, sa.types.NullType)
        return super().visit_bindparam(bindparam, **options)  # type: ignore[no-untyped-call]

    def render_literal_value(self, value: Any, type_: Any) -> str:
        # Any but the plainest text is spelled in hex, so nothing in it can be taken for syntax.
        if isinstance(value, str) and not re.fullmatch(r"[\w .=%-]*", value, re.ASCII):
            return f"decode(from_hex('{value.encode(errors='replace').hex()}'))"
        return str(super().render_literal_value(value, type_))  # type: ignore[no-untyped-call]


class _Dialect(Dialect):
    statement_compiler = _Compiler
    supports_statement_cache = True

    def initialize(self, connection: sa.Connection) -> None:
        """The library's own starts a second engine, to learn what every DuckDB we take can do."""
        DefaultDialect.initialize(self, connection)

    def do_execute_no_params(self, cursor: Any, statement: str, context: Any = None) -> None:
        """The views' text goes straight to DuckDB. The cursor would first parse it in Python."""
        cursor.connection.driver.execute(statement)


class DuckDBStore(Store):
    def __init__(
        self, location: Location, connection: sa.Connection, driver: duckdb.DuckDBPyConnection
    ) -> None:
        super().__init__(location, connection)
        self._driver: Any = driver

    def insert_lists(self, table: sa.Table, columns: Mapping[str, Sequence[Any]]) -> None:
        if len(next(iter(columns.values()))) > _ROWS_A_STATEMENT:
            import pandas as pd  # a frame goes in twice as fast, which repays its import

            new_rows = pd.DataFrame(columns)  # noqa: F841 - DuckDB finds it by its name
            self._driver.execute(f"{_insert_into(table, columns)} from new_rows")
            return
        # Labels are mostly their own keys, and such a list is parsed only once.
        lists = {f"list{id(values)}": values for values in columns.values()}
        selected = ", ".join(f"list{id(values)}" for values in columns.values())
        query = f"select {selected} from ({_text_columns(lists)})"
        self._driver.execute(f"{_insert_into(table, columns)} {query}")

    def insert_arrays(self, table: sa.Table, columns: Columns) -> None:
        n_rows = len(next(iter(columns.values())))
        # DuckDB finds this variable by its name. Registered, it would be held until the commit.
        new_rows = {name: column.ravel() for name, column in columns.items()}
        if n_rows:
            with threads_for_insert(self._driver, n_rows):
                self._driver.execute(f"{_insert_into(table, new_rows)} from new_rows")

    def arrays(self, query: Query) -> Columns:
        sql = nan_for_null(query).compile(self.connection, compile_kwargs={"literal_binds": True})
        columns: Columns = self._driver.sql(str(sql)).fetchnumpy()
        return columns

    def query(self, sql: str) -> Rows:
        # A read-only database could still read and write other files. This cannot be undone.
        self._driver.execute("set enable_external_access = false")
        self._driver.execute("set python_enable_replacements = false")
        try:
            statements = self._driver.extract_statements(sql)
            # Not even EXPLAIN: with ANALYZE it runs a COPY, which may still write over our file.
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                raise ResultsError(ONLY_QUERIES)
            result = self._driver.execute(statements[0])
            return Rows([column[0] for column in result.description], result.fetchall())
        except duckdb.Error as error:
            raise ResultsError(f"The query failed. {error}") from error

    def relations(self) -> set[str]:
        ours = self._driver.execute("show tables").fetchall()
        # Other schemas are slower to look at, and matter only if ours is empty.
        elsewhere = "select table_schema || '.' || table_name from information_schema.tables"
        return {name for (name,) in ours or self._driver.execute(elsewhere).fetchall()}

    def _in_list(self, column: sa.ColumnElement[int], ids: str) -> sa.ColumnElement[bool]:
        return column.in_(sa.select(sa.literal_column(f"unnest('[{ids}]'::integer[])")))

    def _commit(self) -> None:
        self.connection.commit()
        self.connection.begin()

    def rollback(self) -> None:
        self.connection.rollback()
        self.connection.begin()


def _insert_into(table: sa.Table, columns: Iterable[str]) -> str:
    quoted = ", ".join(f'"{name}"' for name in columns)
    return f"insert into {table.name} ({quoted})"


def _text_columns(columns: Mapping[str, Sequence[Any]]) -> str:
    """A query for these values as text, which the insert casts without loss."""
    selected, texts = [], ["null"]
    for name, values in columns.items():
        if isinstance(values, range):
            items = f"range({values.start}, {values.stop}, {values.step})"
        else:
            # Given in place, the list would be built by the planner, which takes twice as long.
            items = f"""from_json(col{len(texts)}, '["varchar"]')"""
            escaped = json.dumps(values, default=str).replace("'", "''")
            texts.append(f"'{escaped}'")
        selected.append(f"unnest({items}) as {name}")
    return f"select {', '.join(selected)} from (values ({', '.join(texts)}))"


class _LentConnection(ConnectionWrapper):
    def __init__(self, driver: duckdb.DuckDBPyConnection) -> None:
        super().__init__(driver)
        self.driver = driver

    def close(self) -> None:
        """Whoever opened it closes it."""


_lent: ContextVar[duckdb.DuckDBPyConnection] = ContextVar("lent")


@cache
def _engine() -> sa.Engine:
    """One for all databases. It has no pool, which would keep a file locked between calls."""
    sa.dialects.registry.register("duckdb.resultsdb", __name__, _Dialect.__name__)
    return sa.create_engine(
        "duckdb+resultsdb://", creator=lambda: _LentConnection(_lent.get()), poolclass=sa.NullPool
    )


def _connection_on(driver: duckdb.DuckDBPyConnection) -> sa.Connection:
    before = _lent.set(driver)
    try:
        return _engine().connect()
    finally:
        _lent.reset(before)


@contextmanager
def _stopped_by_signals(driver: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """If a signal's handler raises, as at Ctrl-C, DuckDB wraps that in a RuntimeError but runs
    on, and the rollback would wait for it."""
    try:
        yield
    except BaseException as error:
        driver.interrupt()
        if type(error) is RuntimeError and str(error) == "Query interrupted" and error.__cause__:
            raise error.__cause__ from None
        raise


@contextmanager
def store_on(
    location: Location, access: Access, driver: duckdb.DuckDBPyConnection
) -> Iterator[Store]:
    is_done = False
    try:
        with _connection_on(driver) as connection:
            connection.begin()
            with _stopped_by_signals(driver):
                yield DuckDBStore(location, connection, driver)
                stop_if_interrupted()
            connection.commit()
        is_done = True
    except (duckdb.Error, sa.exc.DBAPIError) as error:
        cause = getattr(error, "orig", error)
        if isinstance(cause, duckdb.OperationalError | duckdb.FatalException):
            raise location.failure(access, cause) from error
        raise
    finally:
        if not is_done:
            # A query that Ctrl-C left under way would keep the file open for good. Any other
            # query ends it.
            driver.interrupt()
            with suppress(duckdb.Error):
                driver.execute("rollback")
        driver.close()


class InMemory(Location):
    """A new, empty database that lasts for one connection."""

    def __str__(self) -> str:
        return "in memory"

    @contextmanager
    def connect(
        self, access: Access, patient: bool = True, n_rows: int | None = None
    ) -> Iterator[Store]:
        config = {**CONFIG, "temp_directory": ""}
        with whole_call(), store_on(self, access, duckdb.connect(config=config)) as store:
            yield store
