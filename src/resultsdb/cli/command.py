"""A Typer command, made from a verb's declaration."""

import inspect
import re
import sys
from dataclasses import replace
from types import GenericAlias
from typing import Annotated, Any

import typer

from resultsdb.api.database import Database
from resultsdb.api.verbs import Verb
from resultsdb.cli.help import VerbHelp
from resultsdb.cli.interrupts import exit_code, stop_soon
from resultsdb.cli.terminal import ProgressLine, say, show
from resultsdb.errors import ResultsError
from resultsdb.options.declarations import FileOptions, StudyOption
from resultsdb.options.parameters import Option, Parameter, declared, flag, flags, parameter_from
from resultsdb.runtime.host_program import whole_call
from resultsdb.tabular.rows import Format, Rows

_FORMAT = parameter_from("format", Annotated[Format, Option("How to print the rows.")])
_DB_HELP = "A DuckDB file or a postgresql:// URL, if not RESULTSDB_URL or results.duckdb."
_DB = parameter_from("db", Annotated[str, Option(_DB_HELP, "PATH_OR_URL")])
_METAVARS = {int: "N", float: "X"}


class _Collecting(Database):
    """Keeps a verb's rows for printing, where `Database` makes a frame of them."""

    rows = Rows()

    def _present(self, rows: Rows) -> Any:
        self.rows = rows

    _mention = _present


class VerbCommand:
    def __init__(self, verb: Verb, group: str | None) -> None:
        """`group` is the word that the command goes under, such as `db`."""
        self.name = verb.method.__name__.replace("_", "-")
        self._verb, self._group = verb, group
        self._signature = inspect.signature(verb.method).parameters
        self._arguments: dict[str, Parameter] = {}
        self._flags: dict[str, Parameter] = {}
        for name, parameter in (verb.named | verb.options).items():
            if self._is_positional(name) and not parameter.option.short:
                self._arguments[name] = parameter
            elif name != "study":
                self._flags[name] = parameter
        if verb.prints_rows != "never":
            self._flags["format"] = _FORMAT
        self._flags |= {"db": _DB, **declared(StudyOption)}

    def add_to(self, app: typer.Typer, with_parameters: bool) -> None:
        """Typer reads a command's parameters from the signature of its function."""

        def command(**values: Any) -> None:
            self._run({name: value for name, value in values.items() if value not in (None, [])})

        parameters: list[inspect.Parameter] = []
        if with_parameters:
            parameters += map(self._argument, self._arguments.values())
            parameters += map(self._flag, self._flags.values())
        vars(command)["__signature__"] = inspect.Signature(parameters)
        app.command(self.name, cls=VerbHelp, help=self._help())(command)

    def _run(self, given: dict[str, Any]) -> None:
        others = [name for name in self._flags if name not in declared(FileOptions)]
        database = _Collecting(given.pop("db", None), given.get("study"))
        database._command = (
            self.name,
            *flags({name: given[name] for name in others if name in given}),
        )
        format = None
        if self._verb.prints_rows != "never":
            format = given.pop("format", "table" if self._verb.prints_rows == "always" else None)
        if "study" not in self._verb.named | self._verb.options:
            given.pop("study", None)
        arguments: list[Any] = []
        for name in self._signature:
            if self._takes_many(name):
                arguments += given.pop(name, ())
            elif name in given and self._is_positional(name):
                arguments.append(given.pop(name))
        warnings: list[str] = []
        database._warn = warnings.extend
        try:
            with whole_call(on_stop=stop_soon), ProgressLine() as progress:
                database._progress, database._confirm = progress, _confirm
                self._method(database)(*arguments, **given)
        except ResultsError as error:
            say(f"Error: {error}")
            raise typer.Exit(1) from None
        except KeyboardInterrupt as interrupt:
            say("Interrupted. Nothing was left half stored.")
            raise typer.Exit(exit_code(*interrupt.args)) from None
        show(replace(database.rows, warnings=[*warnings, *database.rows.warnings]), format)
        raise typer.Exit(database.rows.exit_code)

    def _method(self, database: Database) -> Any:
        owner = database.stats if self._group == "stats" else database
        return getattr(owner, self._verb.method.__name__)

    def _argument(self, parameter: Parameter) -> inspect.Parameter:
        metavar = parameter.option.metavar or parameter.name.upper()
        argument = typer.Argument(self._default(parameter), metavar=metavar, help=parameter.help)
        return _typed(parameter, argument, self._takes_many(parameter.name))

    def _flag(self, parameter: Parameter) -> inspect.Parameter:
        option = typer.Option(
            self._default(parameter),
            *filter(None, [parameter.option.short, flag(parameter.name)]),
            metavar=parameter.option.metavar or _METAVARS.get(parameter.item, "NAME"),
            help=parameter.help,
            rich_help_panel=parameter.option.group,
        )
        return _typed(parameter, option, parameter.repeats)

    def _default(self, parameter: Parameter) -> Any:
        """Typer takes `...` for required. All else is None, so the verb knows what was given."""
        is_required = parameter.option.required
        if parameter.name in self._signature and not self._takes_many(parameter.name):
            is_required |= self._signature[parameter.name].default is inspect.Parameter.empty
        return ... if is_required else None

    def _is_positional(self, name: str) -> bool:
        return (
            name in self._signature and self._signature[name].kind != inspect.Parameter.KEYWORD_ONLY
        )

    def _takes_many(self, name: str) -> bool:
        return self._signature[name].kind == inspect.Parameter.VAR_POSITIONAL

    def _help(self) -> str:
        text = re.split(r"\n\n(?:Returns|In Python)", self._verb.help)[0]
        words = ["Example: resultsdb", self._group, self.name, self._verb.example]
        # Typer fills a paragraph unless it starts with \b, and a table must stay as it is.
        paragraphs = [f"\b\n{part}" if "  " in part else part for part in text.split("\n\n")]
        return "\n\n".join([*paragraphs, "\b\n" + " ".join(filter(None, words))])


def _typed(parameter: Parameter, declaration: Any, is_list: bool) -> inspect.Parameter:
    kind = parameter.item
    if is_list:
        kind = GenericAlias(list, kind)
    elif parameter.is_pair:
        kind = GenericAlias(tuple, (kind, kind))
    keyword = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(parameter.name, keyword, default=declaration, annotation=kind)


def _confirm(preview: Rows) -> bool:
    say(*preview.notes)
    if not (sys.stdin and sys.stdin.isatty()):
        raise ResultsError("There is no terminal to ask on, so nothing was removed. Pass --yes.")
    return typer.confirm("Remove it for good?", err=True)
