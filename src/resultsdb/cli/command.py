"""A command, made from a verb's declaration."""

import inspect
import re
import sys
from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Any

import click

from resultsdb.api.database import Database
from resultsdb.api.verbs import Verb, grouped
from resultsdb.cli.interrupts import ended_by_ctrl_c
from resultsdb.cli.terminal import ProgressLine, say, show
from resultsdb.errors import ResultsError
from resultsdb.options.declarations import FileOptions, StudyOption
from resultsdb.options.parameters import Option, Parameter, declared, flag, flags, parameter
from resultsdb.tabular.rows import Format, Rows

_FORMAT = parameter("format", Annotated[Format, Option("How to print the rows.")])
_DB = parameter(
    "db",
    Annotated[
        str,
        Option(
            "A DuckDB file or a postgresql:// URL, if not RESULTSDB_URL or results.duckdb.",
            "PATH_OR_URL",
        ),
    ],
)
_METAVARS = {int: "N", float: "X"}


class _Collecting(Database):
    """Keeps a verb's rows for printing, where `Database` makes a frame of them."""

    rows = Rows()

    def _present(self, rows: Rows) -> Any:
        self.rows = rows

    def _mention(self, rows: Rows) -> None:
        self.rows = rows


class VerbCommand(click.Command):
    def __init__(self, words: list[str], verb: Verb, method: Callable[[Database], Any]) -> None:
        """`method` finds the verb's method on a database."""
        self._verb, self._method = verb, method
        self._signature = inspect.signature(verb.method).parameters
        self._arguments = {
            name: each
            for name, each in verb.named.items()
            if self._signature[name].kind != inspect.Parameter.KEYWORD_ONLY
            and not each.option.short
        }
        own = {n: each for n, each in (verb.named | verb.options).items() if n != "study"}
        common = {"format": _FORMAT} if verb.prints_rows != "never" else {}
        common |= {"db": _DB, **declared(StudyOption)}
        self._flags = {n: each for n, each in own.items() if n not in self._arguments} | common
        super().__init__(words[-1], help=_help(verb, words))
        del self.params

    @cached_property
    def params(self) -> list[click.Parameter]:  # type: ignore[override]
        """Made only for the command that runs."""
        arguments = map(self._argument, self._arguments.values())
        return [*arguments, *map(self._flag, self._flags.values())]

    def invoke(self, context: click.Context) -> None:
        given = {name: v for name, v in context.params.items() if v is not None and v != ()}
        others = {n: given[n] for n in self._flags if n in given and n not in declared(FileOptions)}
        database = _Collecting(given.pop("db", None), given.get("study"))
        database._command = (self.name or "", *flags(others))
        printing, format = self._verb.prints_rows, None
        if printing != "never":
            format = given.pop("format", "table" if printing == "always" else None)
        if "study" not in self._verb.named | self._verb.options:
            given.pop("study", None)
        arguments: list[Any] = []
        for name, each in self._signature.items():
            if each.kind == each.VAR_POSITIONAL:
                arguments += given.pop(name, ())
            elif name in given and each.kind != each.KEYWORD_ONLY:
                arguments.append(given.pop(name))
        try:
            with ended_by_ctrl_c(), ProgressLine() as progress:
                database._progress, database._confirm = progress, _confirm
                self._method(database)(*arguments, **given)
        except ResultsError as error:
            say(f"Error: {error}")
            context.exit(1)
        show(database.rows, format)
        context.exit(database.rows.exit_code)

    def format_options(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        params = {each.name: each for each in self.params}
        sections = {"Arguments": [(_metavar(e), e.help) for e in self._arguments.values()]}
        for heading, members in grouped(self._flags).items():
            every = (params[each.name].get_help_record(context) for each in members)
            sections[heading] = list(filter(None, every))
        for heading, records in sections.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)

    def _argument(self, each: Parameter) -> click.Argument:
        is_many = self._signature[each.name].kind == inspect.Parameter.VAR_POSITIONAL
        is_required = each.option.required if is_many else self._is_required(each)
        shown = _metavar(each) if is_required else f"[{_metavar(each)}]"
        return click.Argument(
            [each.name],
            type=_type(each),
            nargs=-1 if is_many else 1,
            required=is_required,
            metavar=shown + "..." * is_many,
        )

    def _flag(self, each: Parameter) -> click.Option:
        """It has no default, so that the verb knows what was given."""
        names = [*filter(None, [each.option.short]), flag(each.name), each.name]
        if each.item is bool:
            return click.Option(names, is_flag=True, default=None, help=each.help)
        return click.Option(
            names,
            type=_type(each),
            metavar=each.option.metavar or _METAVARS.get(each.item, "NAME"),
            multiple=each.repeats,
            nargs=2 if each.is_pair else 1,
            required=self._is_required(each),
            help=each.help,
        )

    def _is_required(self, each: Parameter) -> bool:
        named = self._signature.get(each.name)
        return each.option.required or (named is not None and named.default is named.empty)


def _type(each: Parameter) -> Any:
    if each.choices:
        return click.Choice(each.choices)
    # The shell completes the name of a file. The verb says what is wrong with one.
    is_file = re.match("FILE|PATH|TARGET", _metavar(each))
    return click.Path(readable=False) if is_file else each.item


def _metavar(each: Parameter) -> str:
    return each.option.metavar or each.name.upper()


def _help(verb: Verb, words: list[str]) -> str:
    text = re.split(r"\n\n(?:Returns|In Python)", verb.help)[0]
    example = " ".join(["Example: resultsdb", *words, verb.example or ""]).strip()
    # Click fills a paragraph unless it starts with \b, and a table or a command must stay as it is.
    paragraphs = ["\b\n" * ("  " in each) + each for each in text.split("\n\n")]
    return "\n\n".join([*paragraphs, f"\b\n{example}"])


def _confirm(preview: Rows) -> bool:
    say(*preview.notes)
    if not (sys.stdin and sys.stdin.isatty()):
        raise ResultsError("There is no terminal to ask on, so nothing was removed. Pass --yes.")
    return click.confirm("Remove it for good?", err=True)
