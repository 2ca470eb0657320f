"""What all commands share: --db, --study and --format, groups of options, and errors."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Annotated, Any

import typer

from resultsdb.cli.interrupts import ended_by_ctrl_c
from resultsdb.cli.terminal import ProgressLine, say, show
from resultsdb.errors import ResultsError
from resultsdb.rows import Format, Rows

OptionGroup = Callable[..., Mapping[str, Any]]
"""A function whose parameters declare options, and which returns their values."""

_Db = Annotated[
    str | None,
    typer.Option(
        metavar="PATH_OR_URL",
        help="A DuckDB file or a postgresql:// URL. Else RESULTSDB_URL, else results.duckdb.",
    ),
]
_Study = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The study. Else RESULTSDB_STUDY, else the only one."),
]
_Format = Annotated[
    Format | None,
    typer.Option(metavar="KIND", help="table (the default), csv, json, markdown or latex."),
]


def command(
    *groups: OptionGroup, rows_on_request: bool = False, has_rows: bool = True
) -> Callable[[Callable[..., Rows]], Callable[..., None]]:
    """Make a command of a function that takes a `Target` and its options, and returns rows.

    The groups' options that the user gave arrive in its `**options`. With `rows_on_request`,
    the notes say it all, and standard output stays empty unless there is a --format. Without
    `has_rows` there is no shared --format, and the function may declare its own.
    """

    def decorate(verb: Callable[..., Rows]) -> Callable[..., None]:
        own = _parameters(verb)[1:]
        shared = [_parameters(group) for group in groups]

        @wraps(verb)
        def run(db: str | None, study: str | None, **values: Any) -> None:
            format = values["format"] if has_rows else None
            options = {each.name: values[each.name] for each in own}
            for group, parameters in zip(groups, shared, strict=True):
                given = group(**{each.name: values[each.name] for each in parameters})
                options |= {name: value for name, value in given.items() if _is_given(value)}
            try:
                with ended_by_ctrl_c(), ProgressLine() as progress:
                    from resultsdb.api.target import Target

                    rows = verb(Target(db, study, progress), **options)
            except ResultsError as error:
                say(f"Error: {error}")
                raise typer.Exit(1) from None
            show(rows, format or (None if rows_on_request else "table"))

        common = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in (("format", _Format), ("db", _Db), ("study", _Study))
            if has_rows or name != "format"
        ]
        every = [*own, *common, *(each for parameters in shared for each in parameters)]
        run.__signature__ = inspect.Signature(every)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in every}
        del run.__wrapped__
        return run

    return decorate


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    declared = inspect.signature(function).parameters.values()
    return [
        each.replace(kind=each.KEYWORD_ONLY) for each in declared if each.kind != each.VAR_KEYWORD
    ]


def _is_given(value: Any) -> bool:
    return value is not None and value is not False and value != []
