"""Logging one case, and the room that a study takes."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import duckdb
import pandas as pd

from benchmarks import studies
from benchmarks.findings import Finding, UnavailableError, check, costs, file_size
from benchmarks.timing import Run, in_turns, medians, python, resultsdb
from benchmarks.whole_job import EFFORT
from benchmarks.workspace import Workspace

_CALLS = 100
_EXAMPLE = Path(__file__).parents[1] / "examples" / "cross_validation.csv"
_MLFLOW = Path(__file__).parent / "peers" / "mlflow_runs.py"


def log(space: Workspace) -> Iterator[Finding]:
    """The median db.log, against a bare DuckDB write, and against an MLflow run on PostgreSQL."""
    calls, bare_file = max(10, round(_CALLS * space.scale)), space.new_db()
    with duckdb.connect(bare_file) as connection:
        connection.execute("create table scores (learner text, fold integer, accuracy double)")

    def bare(number: int) -> None:
        with duckdb.connect(bare_file) as connection:
            connection.execute(f"insert into scores values ('L', {number}, 0.5)")

    ours, theirs = medians(calls, _logger(file := space.new_db()), bare)
    yield costs("on DuckDB, against opening, inserting a row and closing", ours, theirs, at_most=2)
    with duckdb.connect(file) as connection:
        ((kept,),) = connection.execute("select count(*) from results").fetchall()
    yield check("scores stored", f"{kept} of {2 * calls}", kept == 2 * calls)

    (ours,) = medians(calls, _logger(space.new_db("PostgreSQL")))
    if not find_spec("mlflow"):
        raise UnavailableError("install the extra `bench` for MLflow")
    url = space.new_db("PostgreSQL").replace("postgresql:", "postgresql+psycopg:", 1)
    theirs = float(python(_MLFLOW, url, calls).stdout.split()[-1])
    yield costs("on PostgreSQL, against an MLflow run", ours, theirs, at_most=1)


def sizes(space: Workspace) -> Iterator[Finding]:
    """The DuckDB file of the example, of 300 learners and of effort, ranked."""
    yield file_size("the example", space.ingested(_EXAMPLE).db, under=3)
    study = studies.THREE_HUNDRED.scaled(space.scale)
    yield file_size(str(study), space.ingested(space.file(study)).db)
    yield file_size("effort", space.ingested(space.real(EFFORT)).db)


def run_ids(space: Workspace) -> Iterator[Finding]:
    """Ingesting a table with a distinct `run_id` on each row, against the same without it."""
    study = studies.HUNDRED.scaled(space.scale)
    plain, with_ids = space.file(study), space.folder / "run_ids.csv"
    table = pd.read_csv(plain)
    table.assign(run_id=[f"run-{row:08x}" for row in table.index]).to_csv(with_ids, index=False)

    def ingest(path: Path) -> Run:
        return resultsdb("ingest", path, "--db", space.new_db())

    ours, theirs = in_turns(partial(ingest, with_ids), partial(ingest, plain))
    yield costs(str(study), ours.seconds, theirs.seconds, at_most=1.5)


def _logger(db: str) -> Callable[[int], None]:
    from resultsdb import connect

    results = connect(db)

    def call(number: int) -> None:
        accuracy = 0.5 + number / 1000
        results.log(
            f"L{number // 30}", f"d{number // 10 % 3}", fold=number % 10, accuracy=accuracy, f1=0.4
        )

    return call
