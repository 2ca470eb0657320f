"""The files and databases of one run. All are removed when it ends."""

import os
import tempfile
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Literal, NamedTuple

import sqlalchemy as sa

from benchmarks.findings import UnavailableError
from benchmarks.studies import Study
from benchmarks.timing import Run, best, resultsdb

Engine = Literal["DuckDB", "PostgreSQL"]
SERVER_VARIABLE = "RESULTSDB_TEST_POSTGRES"


class Stored(NamedTuple):
    db: str
    run: Run
    again: Callable[[], Run] | None = None
    """Times the same work once more."""


class Workspace(ExitStack):
    def __init__(self, data: Path | None, scale: float, races_threads: bool) -> None:
        super().__init__()
        self.data = data
        self.scale = scale
        self.races_threads = races_threads
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self._files: dict[Study, Path] = {}
        self._ingested: dict[tuple[object, ...], Stored] = {}
        self._refreshed: dict[Study, Stored] = {}

    def real(self, name: str) -> Path:
        if self.data is None or not (self.data / name).exists():
            raise UnavailableError(f"pass --data or set RESULTSDB_DATA to a folder with {name}")
        return self.data / name

    def file(self, study: Study) -> Path:
        if study not in self._files:
            self._files[study] = self.folder / f"study{len(self._files)}.csv"
            study.write(self._files[study])
        return self._files[study]

    def new_db(self, engine: Engine = "DuckDB") -> str:
        name = f"bench_{uuid.uuid4().hex}"
        if engine == "DuckDB":
            return str(self.folder / f"{name}.duckdb")
        self.on_server(f"create database {name}")
        self.callback(self.on_server, f"drop database {name} with (force)")
        return sa.make_url(os.environ[SERVER_VARIABLE]).set(database=name).render_as_string(False)

    def on_server(self, statement: str) -> object:
        """Run a statement on PostgreSQL, and give its first value, if any."""
        if not os.environ.get(SERVER_VARIABLE):
            raise UnavailableError(f"set {SERVER_VARIABLE}, or run under .ci/with-postgres")
        import psycopg

        with psycopg.connect(os.environ[SERVER_VARIABLE], autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall()[0][0] if cursor.description else None

    def ingested(self, *arguments: object, engine: Engine = "DuckDB") -> Stored:
        """Time `resultsdb ingest` into a new database, which later benchmarks may read."""
        key = (engine, *arguments)
        if key not in self._ingested:
            dbs = []

            def ingest() -> Run:
                dbs.append(self.new_db(engine))
                return resultsdb("ingest", *arguments, "--db", dbs[-1])

            run = best(ingest)
            self._ingested[key] = Stored(dbs[-1], run, ingest)
        return self._ingested[key]

    def refreshed(self, study: Study) -> Stored:
        """Time a full ranking alone: `resultsdb refresh` of scores that are already stored."""
        if study not in self._refreshed:
            db = self.new_db()
            resultsdb("ingest", self.file(study), "--no-refresh", "--db", db)
            self._refreshed[study] = Stored(db, resultsdb("refresh", "--db", db))
        return self._refreshed[study]
