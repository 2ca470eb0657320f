"""The commands that make figures, tables and reports."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from resultsdb.cli.command import command
from resultsdb.cli.ranking_options import ranking_options, selection_options
from resultsdb.cli.read_options import read_options
from resultsdb.report.kinds import BoxesBy, Kind, PostHocTest, ReportFormat
from resultsdb.rows import Rows

if TYPE_CHECKING:
    from resultsdb.api.target import Target

_Files = Annotated[
    list[str] | None,
    typer.Argument(metavar="FILE", help="Use these in memory, and store nothing."),
]
_Top = Annotated[
    int | None, typer.Option(metavar="N", help="Show the first N learners of the same ranking.")
]
_Decimals = Annotated[
    int | None, typer.Option(metavar="N", help="Decimals of a score. Else to suit each dataset.")
]


@command(selection_options, ranking_options, has_rows=False)
def plot_command(
    target: "Target",
    kind: Annotated[Kind, typer.Argument(metavar="KIND", help="One of those above.")],
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", help="A .png, .svg or .pdf file.")
    ],
    learners: Annotated[
        list[str] | None, typer.Argument(metavar="LEARNER", help="The two learners of a scatter.")
    ] = None,
    top: _Top = None,
    by: Annotated[BoxesBy | None, typer.Option(help="For box. Else learner.")] = None,
    post_hoc: Annotated[
        PostHocTest | None, typer.Option(help="For cd. Else signed-rank, with Holm's correction.")
    ] = None,
    resamples: Annotated[int | None, typer.Option(help="For stability. Else 2000.")] = None,
    seed: Annotated[int | None, typer.Option(help="For stability. Else 0.")] = None,
    **options: Any,
) -> Rows:
    """Draw a figure that is fit to print.

    \b
    ranking      all learners in order, with their wins, ties and losses
    learners     loss percentage by learner
    datasets     loss percentage by dataset, with sizes
    heatmap      loss percentage by dataset and learner
    pairs        the win/tie/loss matrix
    stability    an interval for each rank
    cd           a critical-difference diagram of one measure
    box          one measure's scores, by learner or dataset
    interaction  one measure's means, by learner and dataset
    scatter A B  two learners on one measure, with a point for each dataset

    Example: resultsdb plot heatmap -o heatmap.pdf
    """
    from resultsdb.api.plotting import plot

    own = {"top": top, "by": by, "post_hoc": post_hoc, "resamples": resamples, "seed": seed}
    return plot(target, kind, learners or (), output, **own, **options)[1]


@command(selection_options, ranking_options, read_options)
def table_command(
    target: "Target",
    files: _Files = None,
    top: _Top = None,
    decimals: _Decimals = None,
    **options: Any,
) -> Rows:
    """Show datasets by learners as mean ± SD, with the best marked, for a paper.

    Example: resultsdb table --measure accuracy --baseline knn --format latex
    """
    from resultsdb.api.tabulating import table

    return table(target, files or (), top=top, decimals=decimals, **options)


@command(selection_options, ranking_options, read_options, has_rows=False)
def report_command(
    target: "Target",
    output: Annotated[
        str,
        typer.Option(
            "--output", "-o", metavar="PATH", help="An .html file, or a folder for LaTeX."
        ),
    ],
    files: _Files = None,
    format: Annotated[ReportFormat | None, typer.Option(help="Else html.")] = None,
    title: Annotated[str | None, typer.Option(help="The report's heading.")] = None,
    top: _Top = None,
    decimals: _Decimals = None,
    **options: Any,
) -> Rows:
    """Write the leaderboard, figures, tables and methods as one page, or for a paper.

    Example: resultsdb report -o report.html
    """
    from resultsdb.api.reporting import report

    own: dict[str, Any] = {"format": format, "title": title, "top": top, "decimals": decimals}
    written = report(target, output, files or (), **own, **options)
    return Rows(warnings=written.warnings, notes=written.notes, account=written.account)
