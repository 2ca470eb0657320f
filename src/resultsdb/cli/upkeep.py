"""The commands under `db`."""

from typing import TYPE_CHECKING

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
