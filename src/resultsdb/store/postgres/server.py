"""A store on a PostgreSQL server."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from socket import gethostname
from typing import TYPE_CHECKING, Any

import psycopg
import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.progress import Progress
from resultsdb.rows import Rows
from resultsdb.store.base import (
    ONLY_QUERIES,
    Access,
    CannotWriteError,
    Location,
    Query,
    Store,
    nan_for_null,
)
from resultsdb.store.failures import failure
from resultsdb.store.postgres import readers

if TYPE_CHECKING:
    from resultsdb.store.base import Columns

# One advisory lock for every writer: they queue, and so cannot deadlock or duplicate.
_WRITE_LOCK = int.from_bytes(b"resultdb")
_ROWS_WORTH_ANALYSING = 2_000
# Too small for autovacuum ever to analyse, yet the plan of `comparisons` turns on them.
_ANALYSED_WITH = {
    "standings": "studies learners datasets measures saved_analyses rankings ranked_cells",
}
_CONNECT_SECONDS = 15
# Compiling costs our queries more than it saves. Keepalives free the lock of a vanished client.
# A commit that is acknowledged must outlive a crash, even on a server tuned not to wait for it.
# Our schema need not come first on the path: a role may have one of its own.
_SETTINGS = """
    set jit = off; set tcp_keepalives_idle = 60; set tcp_keepalives_interval = 10;
    select set_config('synchronous_commit', 'on', false)
    where current_setting('synchronous_commit') = 'off';
    select set_config('search_path', relnamespace::regnamespace::text, false)
    from pg_class where oid = to_regclass('saved_analyses')
"""
_LOCK_HOLDER = f"""
    select concat_ws(', ', nullif(application_name, ''), 'role ' || usename, 'backend ' || pid)
    from pg_locks join pg_stat_activity using (pid)
    where locktype = 'advisory' and granted and datname = current_database()
        and (classid::bigint << 32) + objid::bigint = {_WRITE_LOCK}
"""


class PostgresStore(Store):
    def __init__(self, location: Location, connection: sa.Connection) -> None:
        super().__init__(location, connection)
        self._rows_added: Counter[str] = Counter()

    @property
    def _driver(self) -> Any:
        return self.connection.connection.driver_connection

    def execute(self, statement: Any) -> sa.CursorResult[Any]:
        return self.connection.execute(statement)

    @contextmanager
    def _copy(self, table: sa.Table, names: Sequence[str], options: str = "") -> Iterator[Any]:
        quoted = ", ".join(f'"{name}"' for name in names)
        with self._driver.cursor() as cursor:
            with cursor.copy(f"copy {table.name} ({quoted}) from stdin {options}") as copy:
                yield copy
            self._rows_added[table.name] += cursor.rowcount

    def insert_lists(self, table: sa.Table, columns: Mapping[str, Sequence[Any]]) -> None:
        with self._copy(table, list(columns)) as copy:
            for row in zip(*columns.values(), strict=True):
                copy.write_row(row)

    def insert_arrays(self, table: sa.Table, columns: Columns) -> None:
        from resultsdb.store.postgres.binary import copy_data

        if len(next(iter(columns.values()))):
            with self._copy(table, list(columns), "(format binary)") as copy:
                for data in copy_data(table, columns):
                    copy.write(data)

    def arrays(self, query: Query) -> Columns:
        from resultsdb.store.postgres.binary import packed, unpacked

        compiled = packed(nan_for_null(query)).compile(
            self.connection, compile_kwargs={"render_postcompile": True}
        )
        row = self._driver.execute(str(compiled), compiled.params, binary=True).fetchone()
        return unpacked(query, row)

    def query(self, sql: str) -> Rows:
        # A cursor takes one query and no other kind of statement, so there is no COPY TO
        # and no way out of the read-only transaction.
        self._driver.execute("reset search_path")
        # A superuser's functions can read and write the server's files.
        self._driver.execute(
            "select set_config('role', 'pg_read_all_data', true)"
            " where current_setting('is_superuser') = 'on'"
        )
        try:
            with self._driver.cursor(name="user_query") as cursor:
                cursor.execute(sql)
                if not cursor.description:
                    raise ResultsError("The query selects no column. Name some, or `*`.")
                return Rows([column.name for column in cursor.description], cursor.fetchall())
        except psycopg.DatabaseError as error:
            cause = error.diag.message_primary or error
            refused = psycopg.errors.SyntaxError | psycopg.NotSupportedError
            hint = f" {ONLY_QUERIES}" if isinstance(error, refused) else ""
            raise ResultsError(f"The query failed: {cause}.{hint}") from error

    def relations(self) -> set[str]:
        found = sa.text(
            "select relname from pg_class where relkind in ('r', 'p', 'v', 'm', 'f')"
            " and relnamespace = (select oid from pg_namespace where nspname = current_schema())"
            # Hosts install extensions, with views of their own, in every new database.
            " and not exists (select from pg_depend where objid = pg_class.oid and deptype = 'e')"
        )
        return set(self.execute(found).scalars())

    def _in_list(self, column: sa.ColumnElement[int], ids: str) -> sa.ColumnElement[bool]:
        return column == sa.any_(sa.literal_column(f"'{{{ids}}}'::integer[]"))

    def grant_reader(self, role: str) -> None:
        readers.grant(self._driver, role)

    @contextmanager
    def readers_set_aside(self) -> Iterator[None]:
        readers.drop_mirror_views(self._driver)
        yield
        for role in readers.readers(self._driver):
            self.grant_reader(role)

    def analyse_grown_tables(self) -> None:
        """Until autovacuum comes by, the planner would take freshly loaded tables for empty."""
        size = sa.text("select reltuples from pg_class where oid = cast(:name as regclass)")
        for name, added in list(self._rows_added.items()):
            if added >= _ROWS_WORTH_ANALYSING:
                if added > self.execute(size.bindparams(name=name)).scalar_one():
                    names = [name, *_ANALYSED_WITH.get(name, "").split()]
                    self.connection.exec_driver_sql(f"analyze {', '.join(names)}")
                del self._rows_added[name]

    def commit(self) -> None:
        self.analyse_grown_tables()
        super().commit()


class PostgresServer(Location):
    def __init__(self, url: sa.URL, progress: Progress) -> None:
        self.progress = progress
        self.url = url.set(drivername="postgresql+psycopg")

    def __str__(self) -> str:
        # The query string may hold a password too.
        return self.url.set(drivername="postgresql", query={}).render_as_string()

    @contextmanager
    def connect(self, access: Access, patient: bool = True) -> Iterator[Store]:
        defaults = {
            "connect_timeout": str(_CONNECT_SECONDS),
            "client_encoding": "utf8",
            "keepalives_idle": "60",
            "fallback_application_name": f"resultsdb (PID {os.getpid()}) on {gethostname()}",
        }
        engine = sa.create_engine(
            self.url.set(query={**defaults, **self.url.query}),
            poolclass=sa.NullPool,
            use_native_hstore=False,
            # A reader sees one moment, whatever is committed meanwhile.
            isolation_level="REPEATABLE READ" if access == "read" else "READ COMMITTED",
            execution_options={"postgresql_readonly": True} if access == "read" else {},
        )
        store = None
        try:
            with engine.connect() as connection:
                store = PostgresStore(self, connection)
                connection.exec_driver_sql(_SETTINGS)
                is_reader = readers.enter_mirror_if_reader(connection.connection.driver_connection)
                if access != "read":
                    if is_reader:
                        raise CannotWriteError(f"This role may only read {self}.")
                    self._take_write_lock(store, patient)
                yield store
                if access != "read":
                    store.commit()
        except (psycopg.Error, sa.exc.DBAPIError) as error:
            cause = getattr(error, "orig", error)
            denied = psycopg.errors.InsufficientPrivilege | psycopg.errors.ReadOnlySqlTransaction
            if isinstance(cause, denied):
                hint = "\nIts owner can run `resultsdb db grant-reader ROLE`." * (access == "read")
                raise CannotWriteError(f"{self} does not allow this: {cause}{hint}") from None
            if isinstance(cause, psycopg.OperationalError) or not getattr(cause, "sqlstate", 1):
                if store is None:
                    raise ResultsError(f"The database {self} failed: {cause}") from None
                raise failure(self, access, cause) from None
            raise

    def _take_write_lock(self, store: Store, patient: bool) -> None:
        if store.execute(sa.select(sa.func.pg_try_advisory_lock(_WRITE_LOCK))).scalar():
            return
        if not patient:
            raise CannotWriteError(f"Somebody else is writing to {self}.")
        holder = store.execute(sa.text(_LOCK_HOLDER)).scalar()
        self.progress("Waiting for another writer" + (f": {holder}" if holder else ""), 0, 0)
        store.execute(sa.select(sa.func.pg_advisory_lock(_WRITE_LOCK)))
