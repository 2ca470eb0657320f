"""Opening a database whose schema is ours and current, and making it so."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.store import tables
from resultsdb.store.base import Access, Location, NoDatabaseError, NotOursError, Store
from resultsdb.store.tables import RULES_VERSION

if TYPE_CHECKING:
    from alembic.config import Config

# The newest revision in migrations/. Named here so that opening does not import Alembic.
HEAD = "resultsdb_0003"
_OUR_PREFIX = "resultsdb_"
_HERE = Path(__file__).parent
# Alembic keeps the connection that it is working on in globals.
_one_migration = threading.Lock()


@contextmanager
def open_store(
    location: Location, access: Access, patient: bool = True, n_rows: int | None = None
) -> Iterator[Store]:
    """The one way in. The work is committed if the block ends well."""
    with location.connect(access, patient, n_rows) as store:
        revision = _revision(store)
        if revision is None and access == "create":
            _create(store)
        elif revision is None:
            raise NoDatabaseError(location)
        elif revision < HEAD:
            raise ResultsError(
                f"{location} was made by an older resultsdb. Run `resultsdb db upgrade`."
            )
        yield store


def upgrade(location: Location, derive: Callable[[Store], None]) -> tuple[str | None, str | None]:
    """Bring the schema up to date in one transaction. Returns its old revision and any backup.

    A revision only moves data. What today's rules make of the data is then left to `derive`.
    """
    backup = None
    with suppress(NoDatabaseError), location.connect("read") as store:
        revision = _revision(store)
        if revision not in (None, HEAD):
            backup = location.back_up(str(revision))
    with location.connect("create") as store:
        revision = _revision(store)
        if revision is None:
            _create(store)
        elif revision != HEAD:
            _migrate(store)
            derive(store)
        elif view_definitions().keys() - store.relations():
            with store.readers_set_aside():
                create_views(store.connection)
    return revision, backup


def _revision(store: Store) -> str | None:
    """None for an empty database. One that we must not touch is refused."""
    versions: list[str] = []
    if store.has_relation("alembic_version"):
        versions = [str(row[0]) for row in store.rows(sa.text("select * from alembic_version"))]
    elif not store.relations():
        return None
    if len(versions) != 1 or not versions[0].startswith(_OUR_PREFIX):
        raise NotOursError(store.location)
    if versions[0] > HEAD:
        raise ResultsError(
            f"{store.location} was made by a newer resultsdb, and was left as it is. "
            "Install the newer version."
        )
    return versions[0]


def alembic_config() -> "Config":
    from alembic.config import Config

    # A wheel carries the two folders inside the package, a checkout at its top.
    root = _HERE if (_HERE / "migrations").is_dir() else _HERE.parents[2]
    config = Config()
    config.set_main_option("path_separator", "newline")
    for option, folder in (("script_location", "alembic"), ("version_locations", "migrations")):
        config.set_main_option(option, str(root / folder).replace("%", "%%"))
    return config


def _create(store: Store) -> None:
    """What the migrations would give, as a test holds it to be, without the cost of Alembic."""
    key = ""
    if store.connection.dialect.name == "postgresql":
        key = ", constraint alembic_version_pkc primary key (version_num)"
    run = store.connection.exec_driver_sql
    with store.readers_set_aside():
        tables.metadata.create_all(store.connection, checkfirst=False)
        run(f"create table alembic_version (version_num varchar(32) not null{key})")
        run(f"insert into alembic_version values ('{HEAD}')")
        create_views(store.connection)


def _migrate(store: Store) -> None:
    from alembic import command
    from alembic.util import CommandError

    config = alembic_config()
    config.attributes["connection"] = store.connection
    with _one_migration, store.readers_set_aside():
        try:
            command.upgrade(config, "head")
        except CommandError as refusal:
            raise ResultsError(f"{store.location} was left as it is, since {refusal}") from None


def view_definitions() -> dict[str, str]:
    """Each view's SQL by its name, in an order in which they can be created."""
    files = sorted((_HERE / "views").glob("*.sql"))
    texts = {file.stem: file.read_text(encoding="utf-8") for file in files}
    return {name: sql.replace("{rules_version}", str(RULES_VERSION)) for name, sql in texts.items()}


def create_views(connection: sa.Connection) -> None:
    """Replace rather than drop, so that analysts' grants and views on ours survive."""
    run = partial(connection.exec_driver_sql, execution_options={"no_parameters": True})
    for name, sql in view_definitions().items():
        opening = sql.split("\n\n")[0].splitlines()
        comment = " ".join(line.removeprefix("-- ") for line in opening).replace("'", "''")
        run(f"create or replace view {name} as\n{sql}")
        run(f"comment on view {name} is '{comment}'")
