"""The commands that change a study's results or what is known of them."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from resultsdb.cli.command import command
from resultsdb.cli.read_options import read_options
from resultsdb.rows import Rows

if TYPE_CHECKING:
    from resultsdb.api.target import Target


@command(read_options, rows_on_request=True)
def ingest_command(
    target: "Target",
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE", help="Files, folders, or - for standard input."),
    ],
    measure: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Keep only this measure. Repeatable.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Overwrite stored scores that differ.")
    ] = False,
    replace_runs: Annotated[
        bool, typer.Option("--replace-runs", help="As --replace, and drop the runs' other cases.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would happen, and store nothing.")
    ] = False,
    no_refresh: Annotated[
        bool, typer.Option("--no-refresh", help="Leave ranking until it is asked for.")
    ] = False,
    **options: Any,
) -> Rows:
    """Store result files, all of them or none, and rank the learners.

    Example: resultsdb ingest results.csv --study vision
    """
    from resultsdb.api.ingesting import ingest

    return ingest(
        target,
        files,
        measure=measure,
        replace=replace,
        replace_runs=replace_runs,
        dry_run=dry_run,
        refresh=not no_refresh,
        **options,
    )


@command()
def measure_command(
    target: "Target",
    name: Annotated[str, typer.Argument(help="A measure of the study.")],
    higher_is_better: Annotated[
        bool, typer.Option("--higher-is-better", help="As for accuracy.")
    ] = False,
    lower_is_better: Annotated[
        bool, typer.Option("--lower-is-better", help="As for error.")
    ] = False,
    statistic: Annotated[
        Literal["mean", "median"] | None, typer.Option(help="What sums up a run's scores.")
    ] = None,
) -> Rows:
    """Set a measure's direction or statistic.

    Example: resultsdb measure score --higher-is-better
    """
    from resultsdb.api.measuring import measure

    return measure(
        target,
        name,
        higher_is_better=higher_is_better,
        lower_is_better=lower_is_better,
        statistic=statistic,
    )


@command(rows_on_request=True)
def refresh_command(
    target: "Target",
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the tests on this Dask cluster.")
    ] = None,
    from_scratch: Annotated[
        bool, typer.Option("--from-scratch", help="Discard the cached tests first.")
    ] = False,
) -> Rows:
    """Bring the rankings, and so the views, up to date.

    Example: resultsdb refresh --study vision
    """
    from resultsdb.api.refreshing import refresh

    return refresh(target, scheduler=scheduler, from_scratch=from_scratch)
