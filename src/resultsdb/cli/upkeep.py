"""The commands under `db`."""

from typing import TYPE_CHECKING, Annotated

import typer

from resultsdb.cli.command import command
from resultsdb.rows import Rows

if TYPE_CHECKING:
    from resultsdb.api.target import Target

db_command = typer.Typer(help="Look after the database.", no_args_is_help=True)


@db_command.command()
@command(rows_on_request=True)
def upgrade(target: "Target") -> Rows:
    """Bring the database's schema up to this version's.

    Example: resultsdb db upgrade --db results.duckdb
    """
    from resultsdb.api.upkeep import upgrade

    return upgrade(target)


@db_command.command()
@command()
def check(target: "Target") -> Rows:
    """Verify keys and references, and recompute the cache to compare.

    Example: resultsdb db check
    """
    from resultsdb.api.upkeep import check

    return check(target)


@db_command.command()
@command(rows_on_request=True)
def copy(
    target: "Target",
    destination: Annotated[
        str, typer.Argument(metavar="TARGET", help="A new file, or the URL of an empty database.")
    ],
) -> Rows:
    """Make a verified copy of every study, to a file or a server.

    Example: resultsdb db copy backup.duckdb
    """
    from resultsdb.api.upkeep import copy

    return copy(target, destination)


@db_command.command()
@command(rows_on_request=True)
def grant_reader(
    target: "Target", role: Annotated[str, typer.Argument(help="An existing PostgreSQL role.")]
) -> Rows:
    """Let a role read the views, and nothing else.

    Example: resultsdb db grant-reader analyst
    """
    from resultsdb.api.upkeep import grant_reader

    return grant_reader(target, role)
