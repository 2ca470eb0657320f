"""The `resultsdb` program. Its commands are the verbs of `Database`."""

import re
import sys
from operator import attrgetter
from typing import Any

import click

from resultsdb import __version__
from resultsdb.api.database import Database
from resultsdb.api.stats_verbs import Stats
from resultsdb.api.verbs import verbs_of
from resultsdb.cli.command import VerbCommand
from resultsdb.cli.interrupts import end_at_once_on_ctrl_c
from resultsdb.cli.startup import short_lived_process
from resultsdb.errors import URL_PASSWORD


class _Commands(click.Group):
    def list_commands(self, context: click.Context) -> list[str]:
        """In the order of their declarations."""
        return list(self.commands)

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        """Click's own would cut each summary short."""
        lines = [(name, (each.help or "").split("\n")[0]) for name, each in self.commands.items()]
        with formatter.section("Commands"):
            formatter.write_dl(lines)

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except KeyboardInterrupt:
            context.exit(130)


def _commands(owner: type, under: str | None = None) -> list[click.Command]:
    is_stats = owner is Stats
    return [
        VerbCommand(
            [*filter(None, [under]), name.replace("_", "-")],
            verb,
            attrgetter(f"stats.{name}" if is_stats else name),
        )
        for name, verb in verbs_of(owner).items()
        if verb.example is not None and (is_stats or verb.under == under)
    ]


def _print_completion(context: click.Context, _: object, shell: str | None) -> None:
    if shell and not context.resilient_parsing:
        from click.shell_completion import shell_complete

        shell_complete(program, {}, "resultsdb", "_RESULTSDB_COMPLETE", f"{shell}_source")
        context.exit()


program = _Commands(
    "resultsdb",
    [
        *_commands(Database),
        _Commands(
            "stats",
            _commands(Stats, "stats"),
            help=f"{Database.stats.__doc__}\n\nExample: resultsdb stats friedman",
        ),
        _Commands("db", _commands(Database, "db"), help="Look after the database."),
    ],
    help="Store the results of learning algorithms, and rank them by pairwise tests.\n\n"
    "Example: resultsdb ingest results.csv && resultsdb leaderboard",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
click.version_option(__version__, message="resultsdb %(version)s")(program)
click.option(
    "--completion",
    type=click.Choice(["bash", "zsh", "fish"]),
    callback=_print_completion,
    expose_value=False,
    help="Print the script that lets this shell complete commands and options.",
)(program)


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
    _refuse_stray_passwords(sys.argv[1:])
    with short_lived_process():
        program(prog_name="resultsdb")
