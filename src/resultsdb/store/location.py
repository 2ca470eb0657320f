"""From `--db` to a database."""

import math
import os
import re

import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.runtime.progress import Progress, silent
from resultsdb.store.base import Location

DEFAULT_FILE = "results.duckdb"
DEFAULT_WAIT_SECONDS = 120.0
_MISTYPED_URL = re.compile(
    r"://|^postgres(ql)?(\+\w+)?:|(password|pwd) *=|\w\w:[^/\\]*@(?!.*\.duckdb$)", re.I
)


def locate(
    db: str | os.PathLike[str] | None, progress: Progress = silent, folder: str = ""
) -> Location:
    """A relative path starts from `folder`, or else from the current one."""
    text = os.fspath(db) if db is not None else os.environ.get("RESULTSDB_URL") or DEFAULT_FILE
    text = text.removeprefix("duckdb:///")
    if re.match(r"postgres(ql)?(\+\w+)?://", text, re.IGNORECASE):
        return _server(text, progress)
    # Not echoed: a mistyped URL may hold a password.
    if _MISTYPED_URL.search(text) or text in ("", ":memory:"):
        raise ResultsError(
            "The database must be the path of a file, or postgresql://USER:PASSWORD@HOST/NAME."
        )
    from resultsdb.store.duckdb.file import DuckDBFile

    return DuckDBFile(text, folder, _wait_seconds(DEFAULT_WAIT_SECONDS), progress)


def in_memory() -> Location:
    from resultsdb.store.duckdb.store import InMemory

    return InMemory()


def _server(text: str, progress: Progress) -> Location:
    try:
        url = sa.make_url(text)
        int(str(url.query.get("port", 0)))
    except (ValueError, sa.exc.ArgumentError):
        url = None
    # Part of a password that holds an @ would be taken for the host, and shown.
    if url is None or re.search("@|password=", f"{url.host}{url.database}", re.I):
        raise ResultsError(
            "The database URL must read postgresql://USER:PASSWORD@HOST:PORT/NAME. "
            "In a password, write @ as %40."
        )
    try:
        from resultsdb.store.postgres.server import PostgresServer
    except ImportError as error:
        raise ResultsError(
            "PostgreSQL needs the extra `postgres`: run pip install 'psycopg[binary]'."
        ) from error
    # The server keeps a fair queue, and frees the turn of a writer that has died.
    return PostgresServer(url, _wait_seconds(math.inf), progress)


def _wait_seconds(default: float) -> float:
    try:
        seconds = float(os.environ.get("RESULTSDB_WAIT") or default)
    except ValueError:
        seconds = math.nan
    if not seconds >= 0:
        raise ResultsError("RESULTSDB_WAIT must be a number of seconds, 0 or more.")
    return seconds
