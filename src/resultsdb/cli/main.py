"""The `resultsdb` program. Its commands are the verbs of `Database`."""

import re
import sys
from collections.abc import Sequence
from typing import Annotated, Literal

import typer
from typer import completion

from resultsdb import __version__
from resultsdb.api.database import Database
from resultsdb.api.stats_verbs import Stats
from resultsdb.api.verbs import verbs_of
from resultsdb.cli.command import VerbCommand
from resultsdb.cli.help import GroupHelp
from resultsdb.cli.interrupts import end_at_once_on_ctrl_c
from resultsdb.cli.startup import short_lived_process
from resultsdb.errors import URL_PASSWORD


def make_app(words: Sequence[str] = ()) -> typer.Typer:
    """Given a command line's words, only the commands among them get their parameters."""
    app = _group(
        "Store the results of learning algorithms, and rank them by pairwise tests.\n\n"
        "Example: resultsdb ingest results.csv && resultsdb leaderboard"
    )
    app.callback()(_program_options)
    groups = {
        "stats": _group(f"{Database.stats.__doc__}\n\nExample: resultsdb stats friedman"),
        "db": _group("Look after the database."),
    }
    for name, group in groups.items():
        app.add_typer(group, name=name)
    for owner in (Database, Stats):
        for verb in verbs_of(owner).values():
            if verb.example is not None:
                under = "stats" if owner is Stats else verb.under
                command = VerbCommand(verb, under)
                command.add_to(groups[under] if under else app, not words or command.name in words)
    # This registers Typer's shells, which it otherwise does only with its own two options.
    completion.get_completion_inspect_parameters()
    return app


def _group(help: str) -> typer.Typer:
    return typer.Typer(
        cls=GroupHelp,
        help=help,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"resultsdb {__version__}")
        raise typer.Exit


def _print_completion(context: typer.Context, shell: str | None) -> None:
    if shell and not context.resilient_parsing:
        variable = "_RESULTSDB_COMPLETE"
        completion.shell_complete(context.command, {}, "resultsdb", variable, f"source_{shell}")
        raise typer.Exit


def _program_options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Show the version and exit."
        ),
    ] = False,
    shell: Annotated[
        Literal["bash", "zsh", "fish"] | None,
        typer.Option(
            "--completion",
            metavar="[bash|zsh|fish]",
            callback=_print_completion,
            help="Print the script that lets this shell complete commands and options.",
        ),
    ] = None,
) -> None:
    pass


def _refuse_stray_passwords(words: list[str]) -> None:
    """A usage error would repeat the word, password and all."""
    pairs = list(zip(["", *words], words, strict=False))
    expected = [word for before, word in pairs if "--db" in (before, word.partition("=")[0])]
    if words[:2] == ["db", "copy"]:
        bare = (word for before, word in pairs[2:] if not re.fullmatch(r"--\w+", before))
        expected += [word for word in bare if not word.startswith("-")][:1]
    for word in set(words) - set(expected):
        is_url = re.match(r"(--[\w-]+=)?postgres", word) and URL_PASSWORD.search(word)
        if is_url or re.match(r"(host|user|dbname)=.*password=", word, re.I):
            sys.exit("Error: The URL of the database to use goes after --db, or in RESULTSDB_URL.")


def run() -> None:
    end_at_once_on_ctrl_c()
    words = sys.argv[1:]
    _refuse_stray_passwords(words)
    with short_lived_process():
        make_app(words)(prog_name="resultsdb", windows_expand_args=False)
