"""The store on a PostgreSQL connection.

Nothing that it sets or locks outlasts a transaction, so a pooler may pass the session on.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import psycopg
import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.store.base import ONLY_QUERIES, Location, Query, Store, nan_for_null, plain
from resultsdb.store.postgres import roles
from resultsdb.tabular.rows import Rows

if TYPE_CHECKING:
    from resultsdb.store.base import Columns, Values

# One advisory lock for every writer: they queue, and so cannot deadlock or duplicate.
_WRITE_LOCK = int.from_bytes(b"resultdb")
_LONGEST_TIMEOUT_SECONDS = 2_000_000  # that the server takes
_ROWS_WORTH_ANALYSING = 2_000
# Too small for autovacuum ever to analyse, yet the plan of `comparisons` turns on them.
_ANALYSED_WITH = {
    "verdict_counts": "studies learners datasets measures saved_analyses rankings ranked_cells",
}
# Compiling costs our queries more than it saves. Keepalives free the lock of a vanished client.
# A commit that is acknowledged must outlive a crash, even on a server tuned not to wait for it.
# Our schema need not come first on the path: a role may have one of its own.
_SETTINGS = """
    set local jit = off; set local tcp_keepalives_idle = 60; set local tcp_keepalives_interval = 10;
    select set_config('synchronous_commit', 'on', true)
    where current_setting('synchronous_commit') = 'off';
    select set_config('search_path', relnamespace::regnamespace::text, true)
    from pg_class where oid = to_regclass('saved_analyses')
"""
# A pooler sees one transaction throughout, and the session bears the lock across the commit.
_COMMIT_AND_KEEP_LOCK = f"""
    select pg_advisory_lock({_WRITE_LOCK}); commit and chain;
    select pg_advisory_xact_lock({_WRITE_LOCK}); select pg_advisory_unlock({_WRITE_LOCK});
    {_SETTINGS}; savepoint locked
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

    def begin(self) -> bool:
        """Returns whether this role is one that may only read the views."""
        self.connection.exec_driver_sql(_SETTINGS)
        return roles.enter_mirror_if_reader(self._driver)

    def take_write_lock(self, wait: float) -> bool:
        """Returns whether it was had within that many seconds."""
        if not wait:
            attempt = self._driver.execute(f"select pg_try_advisory_xact_lock({_WRITE_LOCK})")
            if not attempt.fetchone()[0]:
                return False
        else:
            milliseconds = max(1, int(wait * 1000)) if wait < _LONGEST_TIMEOUT_SECONDS else 0
            try:
                with self._driver.transaction():
                    self._driver.execute(
                        f"set local lock_timeout = {milliseconds}; set local statement_timeout = 0;"
                        f"select pg_advisory_xact_lock({_WRITE_LOCK});"
                        "set local lock_timeout to default; set local statement_timeout to default"
                    )
            except psycopg.errors.LockNotAvailable:
                return False
        self._driver.execute("savepoint locked")
        return True

    def lock_holder(self) -> str:
        self._driver.execute("select pg_stat_clear_snapshot()")
        return str(self.execute(sa.text(_LOCK_HOLDER)).scalar() or "another writer")

    @contextmanager
    def _copy(self, table: sa.Table, names: Sequence[str], options: str = "") -> Iterator[Any]:
        quoted = ", ".join(f'"{name}"' for name in names)
        with self._driver.cursor() as cursor:
            with cursor.copy(f"copy {table.name} ({quoted}) from stdin {options}") as copy:
                yield copy
            self._rows_added[table.name] += cursor.rowcount

    def insert_lists(self, table: sa.Table, columns: Mapping[str, Values]) -> None:
        with self._copy(table, list(columns)) as copy:
            for row in zip(*map(plain, columns.values()), strict=True):
                copy.write_row(row)

    def insert_arrays(self, table: sa.Table, columns: Columns) -> None:
        from resultsdb.store.postgres.binary import copy_data

        if len(next(iter(columns.values()))):
            with self._copy(table, list(columns), "(format binary)") as copy:
                for data in copy_data(table, columns):
                    copy.write(data)

    def arrays(self, query: Query) -> Columns:
        from resultsdb.store.postgres.binary import packed, unpacked

        statement = packed(nan_for_null(query)).execution_options(binary=True)
        return unpacked(query, self.execute(statement).one())

    def query(self, sql: str) -> Rows:
        # A cursor takes one query and no other kind of statement, so there is no COPY TO
        # and no way out of the read-only transaction.
        self._driver.execute("set local search_path to default")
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
        names = self._driver.execute(
            "select relname from pg_class where relkind in ('r', 'p', 'v', 'm', 'f')"
            " and relnamespace = (select oid from pg_namespace where nspname = current_schema())"
            # Hosts install extensions, with views of their own, in every new database.
            " and not exists (select from pg_depend where objid = pg_class.oid and deptype = 'e')"
        )
        return {name for (name,) in names}

    def has_relation(self, name: str) -> bool:
        found = f"select to_regclass(quote_ident(current_schema()) || '.{name}') is not null"
        return bool(self._driver.execute(found).fetchone()[0])

    def _in_list(self, column: sa.ColumnElement[int], ids: str) -> sa.ColumnElement[bool]:
        return column == sa.any_(sa.literal_column(f"'{{{ids}}}'::integer[]"))

    def grant_reader(self, role: str) -> None:
        roles.grant(self._driver, role)

    @contextmanager
    def readers_set_aside(self) -> Iterator[None]:
        roles.drop_mirror_views(self._driver)
        yield
        for role in roles.readers(self._driver):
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

    def _commit(self) -> None:
        self.analyse_grown_tables()
        try:
            self._driver.execute(_COMMIT_AND_KEEP_LOCK)
        except BaseException:
            # After a rollback a pooler would keep the session, and perhaps the lock with it.
            self.connection.invalidate()
            raise

    def rollback(self) -> None:
        self._driver.execute("rollback to savepoint locked")
        self._rows_added.clear()
