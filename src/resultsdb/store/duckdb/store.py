"""The store on a DuckDB connection, to a file or in memory."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING, Any

import duckdb
import sqlalchemy as sa
from duckdb_sqlalchemy import ConnectionWrapper, Dialect, DuckDBCompiler
from sqlalchemy.engine.default import DefaultDialect

from resultsdb.errors import ResultsError
from resultsdb.runtime.host_program import stop_if_interrupted, whole_call
from resultsdb.store.base import ONLY_QUERIES, Access, Location, Query, Store, nan_for_null, plain
from resultsdb.store.duckdb.tuning import ROWS_FOR_ONE_THREAD, one_thread
from resultsdb.tabular.rows import Rows

if TYPE_CHECKING:
    from resultsdb.store.base import Columns, Values

CONFIG: dict[str, Any] = {
    # Analysts' older clients can open the file.
    "storage_compatibility_version": "v1.0.0",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}
# A frame goes in several times as fast as text. It takes more rows to repay importing pandas.
_ROWS_FOR_A_FRAME, _ROWS_FOR_PANDAS = 1_000, 100_000


def _literal(text: str) -> str:
    """Any but the plainest text is spelled in hex, so nothing in it can be taken for syntax."""
    if re.fullmatch(r"[\w .=-]*", text, re.ASCII):
        return f"'{text}'"
    return f"decode(from_hex('{text.encode(errors='replace').hex()}'))"


class _Compiler(DuckDBCompiler):
    def visit_bindparam(self, bindparam: Any, **options: Any) -> Any:  # type: ignore[override]
        # Values go in as literals: the first bound parameter makes DuckDB import pandas. They go
        # in last, so that the compiled statement can be used again.
        options["literal_execute"] = not isinstance(bindparam.type, sa.types.NullType)
        return super().visit_bindparam(bindparam, **options)  # type: ignore[no-untyped-call]

    def render_literal_value(self, value: Any, type_: Any) -> str:
        if isinstance(value, str):
            return _literal(value)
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
        self._has_one_thread = False

    def insert_lists(self, table: sa.Table, columns: Mapping[str, Values]) -> None:
        query, n_rows = "from new_rows", len(next(iter(columns.values())))
        if n_rows > (_ROWS_FOR_A_FRAME if "pandas" in sys.modules else _ROWS_FOR_PANDAS):
            import pandas as pd

            # As pandas' own type of text, each would be copied there and back.
            texts = {column.name: object for column in table.c if type(column.type) is sa.String}
            series = {name: pd.Series(columns[name], dtype=texts.get(name)) for name in columns}
            new_rows = pd.DataFrame(series, copy=False)  # noqa: F841 - DuckDB finds it by its name
        else:
            query = _as_text(list(map(plain, columns.values())))
        self._driver.execute(f"{_insert_into(table, columns)} {query}")

    def insert_arrays(self, table: sa.Table, columns: Columns) -> None:
        n_rows = len(next(iter(columns.values())))
        # DuckDB finds this variable by its name. Registered, it would be held until the commit.
        new_rows = {name: column.ravel() for name, column in columns.items()}
        if n_rows:
            with self.one_thread() if n_rows in ROWS_FOR_ONE_THREAD else nullcontext():
                self._driver.execute(f"{_insert_into(table, new_rows)} from new_rows")

    @contextmanager
    def one_thread(self) -> Iterator[None]:
        had_one, self._has_one_thread = self._has_one_thread, True
        try:
            with nullcontext() if had_one else one_thread(self._driver):
                yield
        finally:
            self._has_one_thread = had_one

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


def _as_text(columns: Sequence[Sequence[Any]]) -> str:
    """A query for these values as text, which the insert casts without loss."""
    n_rows, selected, lists = len(columns[0]), [], ["null"]
    varies = [values.count(values[0]) < n_rows for values in columns]
    for values, is_varied in zip(columns, varies, strict=True):
        if not is_varied:
            selected.append("null" if values[0] is None else _literal(str(values[0])))
        elif isinstance(values, range):
            selected.append(f"unnest(range({values.start}, {values.stop}, {values.step}))")
        else:
            # Given in place, the list would be built by the planner, which takes twice as long.
            selected.append(f"""unnest(from_json(col{len(lists)}, '["varchar"]'))""")
            escaped = json.dumps(values, default=str).replace("'", "''")
            lists.append(f"'{escaped}'")
    rows = f"(values ({', '.join(lists)}))" if any(varies) else f"range({n_rows})"
    return f"select {', '.join(selected)} from {rows}"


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
