"""The `resultsdb` program. Its commands are the verbs of `Database`."""

import gc
import os
import re
import sys
from collections.abc import Callable, Mapping
from functools import partial
from operator import attrgetter
from typing import Any

import click

from resultsdb import __version__
from resultsdb.api.database import Database
from resultsdb.api.stats_verbs import Stats
from resultsdb.api.verbs import Verb, verbs_of
from resultsdb.cli.command import VerbCommand
from resultsdb.errors import URL_PASSWORD

_OBJECTS_BETWEEN_COLLECTIONS = 500_000
_Makers = Mapping[str, Callable[[], click.Command]]


class _Commands(click.Group):
    """Makes a command when it is asked for, and lists them in the order of their declarations."""

    def __init__(self, name: str, makers: _Makers, **settings: Any) -> None:
        super().__init__(name, **settings)
        self._makers = makers

    def list_commands(self, context: click.Context) -> list[str]:
        return list(self._makers)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        if name in self._makers:
            return self._makers[name]()
        self.commands = {each: make() for each, make in self._makers.items()}  # for "did you mean"
        return None

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        """Click's own would cut each summary short."""
        helps = {name: make().help or "" for name, make in self._makers.items()}
        with formatter.section("Commands"):
            formatter.write_dl([(name, text.split("\n")[0]) for name, text in helps.items()])

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except KeyboardInterrupt:
            context.exit(130)


def _makers(verbs: dict[str, Verb], under: str | None = None, owner: str = "") -> _Makers:
    makers = {}
    for name, verb in verbs.items():
        if owner or verb.under == under:
            words = [*filter(None, [under]), name.replace("_", "-")]
            makers[words[-1]] = partial(VerbCommand, words, verb, attrgetter(owner + name))
    return makers


def _print_completion(context: click.Context, _: object, shell: str | None) -> None:
    if shell and not context.resilient_parsing:
        from click.shell_completion import shell_complete

        shell_complete(program, {}, "resultsdb", "_RESULTSDB_COMPLETE", f"{shell}_source")
        context.exit()


program = _Commands(
    "resultsdb",
    {
        **_makers(verbs_of(Database)),
        "stats": lambda: _Commands(
            "stats",
            _makers(verbs_of(Stats), "stats", owner="stats."),
            help=f"{Database.stats.__doc__}\n\nExample: resultsdb stats friedman",
        ),
        "db": lambda: _Commands(
            "db", _makers(verbs_of(Database), "db"), help="Look after the database."
        ),
    },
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
    _refuse_stray_passwords(sys.argv[1:])
    # Nothing here multiplies large matrices, and idle BLAS threads spin when NumPy loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage, so looking for it during them, or on the way
    # out, is a fifth of a short command.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        program(prog_name="resultsdb")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()
