"""The commands that tidy a study or take it elsewhere."""

import sys
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from resultsdb.cli.command import command
from resultsdb.cli.terminal import say
from resultsdb.errors import ResultsError
from resultsdb.rows import Rows

if TYPE_CHECKING:
    from resultsdb.api.target import Target

_Names = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="An exact name, else a glob. Repeatable.")
]


@command(rows_on_request=True)
def remove_command(
    target: "Target",
    learner: _Names = None,
    dataset: _Names = None,
    measure: _Names = None,
    ingest: Annotated[
        list[int] | None, typer.Option(metavar="ID", help="From `list ingests`. Repeatable.")
    ] = None,
    analysis: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A saved analysis. Repeatable.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
) -> Rows:
    """Remove the results that match every option, or with --study alone a whole study.

    Example: resultsdb remove --learner svm --dataset iris
    """
    from resultsdb.api.removing import remove

    given = {
        "learner": learner,
        "dataset": dataset,
        "measure": measure,
        "ingest": ingest,
        "analysis": analysis,
    }
    which = {kind: names for kind, names in given.items() if names}
    return remove(target, which, whole_study=target.study is not None, yes=yes, confirm=_ask)


def _ask(preview: Rows) -> bool:
    say(*preview.notes)
    if not (sys.stdin and sys.stdin.isatty()):
        raise ResultsError("There is no terminal to ask on, so nothing was removed. Pass --yes.")
    return typer.confirm("Remove it for good?", err=True)


@command(rows_on_request=True)
def rename_command(
    target: "Target",
    what: Annotated[Literal["learner", "dataset", "measure", "study"], typer.Argument()],
    old: Annotated[str, typer.Argument(help="Its name now.")],
    new: Annotated[str, typer.Argument(help="A name that is not taken.")],
) -> Rows:
    """Give a learner, dataset, measure or study another name.

    Example: resultsdb rename learner rf random_forest
    """
    from resultsdb.api.renaming import rename

    return rename(target, what, old, new)


@command()
def tag_command(
    target: "Target",
    pairs: Annotated[
        list[str] | None, typer.Argument(metavar="KEY=VALUE", help="KEY= removes a tag.")
    ] = None,
    learner: _Names = None,
    pattern: Annotated[
        str | None,
        typer.Option(help="Take tags from the names. Earlier parts take as little as they can."),
    ] = None,
) -> Rows:
    """Tag learners, so that a ranking can select them with --tag.

    Example: resultsdb tag --pattern '{preprocessor}_{algorithm}'
    """
    from resultsdb.api.tagging import tag

    return tag(target, pairs or (), learner=learner or None, pattern=pattern)


@command(rows_on_request=True)
def export_command(
    target: "Target",
    file: Annotated[
        str, typer.Argument(help="A .csv, .csv.gz or .parquet file, or - for standard output.")
    ],
) -> Rows:
    """Write a study as one table that `ingest` reads back.

    Example: resultsdb export vision.parquet --study vision
    """
    from resultsdb.api.exporting import export

    return export(target, file)
