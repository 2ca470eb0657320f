"""What the commands that do no work cost."""

from collections.abc import Iterator
from functools import partial

from benchmarks.findings import Finding, costs
from benchmarks.timing import best, python, resultsdb
from benchmarks.workspace import Workspace

_HEAVY = {"alembic", "duckdb", "matplotlib", "numpy", "pandas", "psycopg", "scipy", "sqlalchemy"}


def startup(space: Workspace) -> Iterator[Finding]:
    """`--help` and `--version`, against importing typer."""
    typer = best(lambda: python("-c", "import typer"))
    for flag in ("--help", "--version"):
        yield costs(flag, best(partial(resultsdb, flag)).seconds, typer.seconds)
        imports = python("-X", "importtime", "-m", "resultsdb", flag).stderr.splitlines()
        packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in imports}
        heavy = sorted(_HEAVY & packages)
        yield Finding("database and numeric imports", ", ".join(heavy) or "none", "none", not heavy)
