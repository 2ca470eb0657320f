"""The commands that show rankings."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from resultsdb.cli.command import command
from resultsdb.cli.ranking_options import ranking_options, selection_options
from resultsdb.cli.read_options import read_options
from resultsdb.rows import Rows

if TYPE_CHECKING:
    from resultsdb.api.target import Target


@command(selection_options, ranking_options, read_options)
def leaderboard_command(
    target: "Target",
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="FILE", help="Rank these in memory, and store nothing."),
    ] = None,
    top: Annotated[int | None, typer.Option(metavar="N", help="Show the first N only.")] = None,
    save_as: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Keep these settings, and their ranking in the views."),
    ] = None,
    by: Annotated[
        str | None,
        typer.Option(metavar="TAG|dataset", help="Rank the values of a tag, or the datasets."),
    ] = None,
    **options: Any,
) -> Rows:
    """Rank learners by their share of possible losses.

    Example: resultsdb leaderboard --measure accuracy --top 10 --format markdown
    """
    from resultsdb.api.leaderboards import leaderboard

    return leaderboard(target, files or (), top=top, save_as=save_as, by=by, **options)


@command(selection_options, ranking_options)
def compare_command(
    target: "Target",
    a: Annotated[str, typer.Argument(help="The learner whose wins and losses are shown.")],
    b: Annotated[str, typer.Argument(help="Its opponent.")],
    **options: Any,
) -> Rows:
    """Show the verdict between two learners in every cell, with its evidence.

    Example: resultsdb compare forest tree --measure accuracy
    """
    from resultsdb.api.statistics import compare

    return compare(target, a, b, **options)


@command()
def demo_command(target: "Target") -> Rows:
    """Rank a small example. No database is read or changed.

    Example: resultsdb demo --format latex
    """
    from resultsdb.api.leaderboards import demo

    return demo(target)
