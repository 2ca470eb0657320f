"""The commands that look at what is stored."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from resultsdb.cli.command import command
from resultsdb.rows import Rows

if TYPE_CHECKING:
    from resultsdb.api.target import Target

Listable = Literal["studies", "learners", "datasets", "measures", "ingests", "analyses"]


@command()
def sql_command(
    target: "Target", query: Annotated[str, typer.Argument(help="One statement that only reads.")]
) -> Rows:
    """Query the views. They cover every study.

    Example: resultsdb sql "select learner, avg(value) from results group by learner"
    """
    from resultsdb.api.browsing import sql

    return sql(target, query)


@command()
def list_command(
    target: "Target", what: Annotated[Listable, typer.Argument(help="What to list.")]
) -> Rows:
    """List the studies, or what one of them holds.

    Example: resultsdb list measures
    """
    from resultsdb.api.browsing import list_things

    return list_things(target, what)
