"""A database on a PostgreSQL server: connecting, taking the turn to write, and failing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from socket import gethostname
from typing import Any

import psycopg
import sqlalchemy as sa

from resultsdb.runtime.host_program import stop_if_interrupted, whole_call
from resultsdb.runtime.progress import Progress
from resultsdb.store import tables
from resultsdb.store.base import Access, BusyError, CannotWriteError, Location, Store
from resultsdb.store.postgres import roles
from resultsdb.store.postgres.store import PostgresStore

_CONNECT_SECONDS = 15
_DENIALS = (psycopg.errors.InsufficientPrivilege, psycopg.errors.InvalidSchemaName)
_OUR_TABLES = """
    select format('%I.%I', current_schema(), relname), pg_has_role(relowner, 'usage')
    from pg_class where relnamespace = to_regnamespace(quote_ident(current_schema()))
        and relkind = 'r' and relname = any(string_to_array('{}', ' '))
"""


@lru_cache(maxsize=16)
def _engine(url: sa.URL, isolation: str, only_reads: bool) -> sa.Engine:
    """It holds no connection. What it saves later calls is the statements it has compiled."""
    engine = sa.create_engine(
        url,
        poolclass=sa.NullPool,
        use_native_hstore=False,
        # A prepared statement would stay behind in a pooler's session.
        connect_args={"prepare_threshold": None},
        isolation_level=isolation,
        execution_options={"postgresql_readonly": True} if only_reads else {},
    )
    sa.event.listen(engine, "before_cursor_execute", _choose_format, named=True)
    return engine


def _choose_format(cursor: Any, context: Any, **_: Any) -> None:
    """As text, the bytes of a packed result would take twice the room."""
    if context.execution_options.get("binary"):
        cursor.format = psycopg.pq.Format.BINARY


class PostgresServer(Location):
    def __init__(self, url: sa.URL, wait: float, progress: Progress) -> None:
        self.url = url.set(drivername="postgresql+psycopg")
        self.wait = wait
        self.progress = progress

    def __str__(self) -> str:
        # The query string may hold a password too.
        hosts = {key: self.url.query[key] for key in ("host", "port") if key in self.url.query}
        shown = self.url.set(drivername="postgresql", query=hosts).render_as_string()
        return shown.replace("%2C", ",")

    @contextmanager
    def connect(
        self, access: Access, patient: bool = True, n_rows: int | None = None
    ) -> Iterator[Store]:
        # A reader sees one moment, whatever is committed meanwhile.
        isolation = "REPEATABLE READ" if access == "read" else "READ COMMITTED"
        with self._connection(access, isolation) as connection:
            store = PostgresStore(self, connection)
            is_reader = store.begin()
            if access != "read":
                if is_reader:
                    raise CannotWriteError(f"This role may only read {self}.")
                self._wait_for_turn(store, self.wait if patient else 0)
            yield store
            if access != "read":
                store.analyse_grown_tables()
                stop_if_interrupted()
                connection.commit()

    def compact(self) -> tuple[int, int]:
        """Autovacuum lets the server reuse the space. Only a full vacuum gives it back."""
        with self.connect("write") as store:
            ours = store.rows(sa.text(_OUR_TABLES.format(" ".join(tables.metadata.tables))))
        if not all(is_owner for _, is_owner in ours):
            raise CannotWriteError(f"Only the role that owns the tables can compact {self}.")
        names = [name for name, _ in ours]
        size = "select sum(pg_total_relation_size(name))::bigint from unnest(%s::text[]) as name"
        with self._connection("write", "AUTOCOMMIT") as connection:
            driver: Any = connection.connection.driver_connection
            (before,) = driver.execute(size, [names]).fetchone()
            for done, name in enumerate(names):
                self.progress("Compacting", done, len(names))
                driver.execute(f"vacuum (full, analyze) {name}")
            return before, driver.execute(size, [names]).fetchone()[0]

    def _wait_for_turn(self, store: PostgresStore, wait: float) -> None:
        if store.take_write_lock(0):
            return
        if wait:
            limit = "" if wait == float("inf") else f" up to {wait:g} s"
            self.progress(f"Waiting{limit} for {self}, held by {store.lock_holder()}", 0, 0)
        if not (wait and store.take_write_lock(wait)):
            raise BusyError(self, store.lock_holder(), wait)

    @contextmanager
    def _connection(self, access: Access, isolation: str) -> Iterator[sa.Connection]:
        defaults = {
            "connect_timeout": str(_CONNECT_SECONDS),
            "client_encoding": "utf8",
            "keepalives_idle": "60",
            "fallback_application_name": f"resultsdb (PID {os.getpid()}) on {gethostname()}",
        }
        connection = None
        try:
            with whole_call():
                url = self.url.set(query={**defaults, **self.url.query})
                engine = _engine(url, isolation, only_reads=access == "read")
                with engine.connect() as connection, self._naming_the_grant(connection, access):
                    yield connection
        except (psycopg.Error, sa.exc.DBAPIError) as error:
            cause = getattr(error, "orig", error)
            if isinstance(cause, psycopg.errors.ReadOnlySqlTransaction):
                raise CannotWriteError(f"{self} does not allow this: {cause}") from None
            if isinstance(cause, psycopg.OperationalError) or not getattr(cause, "sqlstate", 1):
                raise self.failure("read" if connection is None else access, cause) from None
            raise

    @contextmanager
    def _naming_the_grant(self, connection: sa.Connection, access: Access) -> Iterator[None]:
        try:
            yield
        except (psycopg.Error, sa.exc.DBAPIError) as error:
            cause = getattr(error, "orig", error)
            if not isinstance(cause, _DENIALS):
                raise
            connection.rollback()
            remedy = roles.remedy(connection.connection.driver_connection, access)
            raise CannotWriteError(
                f"{self} does not allow this: {cause.diag.message_primary}. {remedy}".strip()
            ) from None
