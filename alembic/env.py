"""Alembic's environment.

resultsdb passes in its own connection. The `alembic` command uses `RESULTSDB_URL`.
"""

from typing import Any

import duckdb_sqlalchemy.alembic_impl  # noqa: F401 (teaches Alembic the dialect)
import sqlalchemy as sa
from alembic import context

from resultsdb.store.location import locate
from resultsdb.store.schema import create_views
from resultsdb.store.tables import metadata


def migrate(connection: sa.Connection) -> None:
    def is_compared(item: Any, name: Any, kind: str, reflected: bool, other: Any) -> bool:
        postgres_only = kind in ("foreign_key_constraint", "unique_constraint", "index")
        return connection.dialect.name == "postgresql" or not postgres_only

    def views_follow_head(step: Any, heads: set[str], **_: Any) -> None:
        if step.is_upgrade and heads == {context.get_head_revision()}:
            create_views(connection)

    context.configure(
        connection,
        target_metadata=metadata,
        include_object=is_compared,
        on_version_apply=views_follow_head,
    )
    context.run_migrations()


if "connection" in context.config.attributes:
    migrate(context.config.attributes["connection"])
else:
    with locate(None).connect("create") as store:
        migrate(store.connection)
