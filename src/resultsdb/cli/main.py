"""The `resultsdb` program."""

import gc
import os
import re
import sys
from importlib import import_module
from typing import Annotated

import typer

from resultsdb import __version__
from resultsdb.errors import URL_PASSWORD

# Each command and its module, in the order of `--help`. The module has `NAME_command`:
# a function, or a Typer with commands of its own.
COMMANDS = {
    "ingest": "storing",
    "leaderboard": "rankings",
    "compare": "rankings",
    "stats": "statistics",
    "plot": "reports",
    "table": "reports",
    "report": "reports",
    "sql": "browsing",
    "list": "browsing",
    "measure": "storing",
    "tag": "housekeeping",
    "rename": "housekeeping",
    "remove": "housekeeping",
    "export": "housekeeping",
    "refresh": "storing",
    "demo": "rankings",
    "db": "upkeep",
}
_OBJECTS_BETWEEN_COLLECTIONS = 500_000


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"resultsdb {__version__}")
        raise typer.Exit


def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Store the results of learning algorithms, and rank them by pairwise Wilcoxon tests.

    Example: resultsdb ingest results.csv && resultsdb leaderboard
    """


def build(only: str | None = None) -> typer.Typer:
    """Building every command's options is slow, so a known command is built alone."""
    app = typer.Typer(
        callback=_program,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in [only] if only in COMMANDS else COMMANDS:
        module = import_module(f"resultsdb.cli.{COMMANDS[name]}")
        command = getattr(module, f"{name}_command")
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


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
        build(only=sys.argv[1] if len(sys.argv) > 1 else None)(prog_name="resultsdb")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()
