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
_SEVERAL_HOSTS = re.compile(r"([^/]*//(?:[^@]*@)?)([^@/?]*,[^@/?]*)((?:[/?][^@]*)?)")


def locate(
    db: str | os.PathLike[str] | None, progress: Progress = silent, folder: str = ""
) -> Location:
    """A relative path starts from `folder`, or else from the current one."""
    text = os.fspath(db) if db is not None else os.environ.get("RESULTSDB_URL", DEFAULT_FILE)
    if db is None and not text.strip():
        raise ResultsError(
            "RESULTSDB_URL is set but empty, as a CI secret is when it is missing. Give it the "
            f"database's URL, or unset it to use {DEFAULT_FILE}."
        )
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
        url = _parsed(text)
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


def _parsed(text: str) -> sa.URL:
    """libpq lists several hosts before the path, and SQLAlchemy takes them in the query."""
    if match := _SEVERAL_HOSTS.fullmatch(text):
        hosts = [sa.make_url(f"postgresql://{host}") for host in match[2].split(",")]
        names = ",".join(host.host or "" for host in hosts)
        ports = ",".join(str(host.port or "") for host in hosts)
        return sa.make_url(match[1] + match[3]).update_query_dict({"host": names, "port": ports})
    url = sa.make_url(text)
    if not re.fullmatch(r"[\d,]*", "".join(url.normalized_query.get("port", ()))):
        raise ValueError("a port is a number")
    return url


def _wait_seconds(default: float) -> float:
    try:
        seconds = float(os.environ.get("RESULTSDB_WAIT") or default)
    except ValueError:
        seconds = math.nan
    if not seconds >= 0:
        raise ResultsError("RESULTSDB_WAIT must be a number of seconds, 0 or more.")
    return seconds
