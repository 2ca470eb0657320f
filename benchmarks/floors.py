"""What the libraries alone take for parts of our work, which no change of ours could shorten."""

from collections.abc import Callable, Iterator

import duckdb
import numpy as np

from benchmarks import studies
from benchmarks.findings import Finding, costs
from benchmarks.peers import vectorised
from benchmarks.timing import best_seconds, in_turns, medians, python
from benchmarks.workspace import Engine, Workspace

_CALLS = 50
_EMPTY_DATABASE = """
import os, sys
os.environ["OPENBLAS_NUM_THREADS"] = "1"
import gc; gc.disable()
import typer, duckdb, duckdb_sqlalchemy, numpy
with duckdb.connect(sys.argv[1]) as connection:
    connection.execute("create table scores as select 1 as value")
gc.freeze()
"""
# Writes like those of one call of db.log, with none of its look-ups or checks.
_WRITES = """
    update counters set last_id = last_id + 1 where name = 'ingests';
    update studies set revision = revision + 1;
    insert into ingests (id, study_id, file, checksum, layout, row_count, ingested_at)
        select last_id, 1, '', '', '', 1, now() from counters where name = 'ingests';
    insert into scores (run_id, measure_id, case_id, ingest_id, value) values (1, 1, 1, 1, 0.5);
    update summaries set n = n + 1
"""


def floors(space: Workspace) -> Iterator[Finding]:
    """The time that the libraries alone take to start, append, parse, sort and log."""
    tiny = space.file(studies.TINY)
    bare, script = in_turns(
        lambda: python("-c", _EMPTY_DATABASE, space.new_db()),
        lambda: python(vectorised.__file__, tiny),
    )
    yield costs(
        "imports and one table, against the script on 5 learners", bare.seconds, script.seconds
    )
    yield _appending(space)
    yield from _of_predictions(space)
    yield from _logging(space)


def _appending(space: Workspace) -> Finding:
    study = studies.HUNDREDS["few cases"].scaled(space.scale)
    stored = space.ingested(space.file(study))
    with duckdb.connect(stored.db, read_only=True) as connection:
        tests = connection.sql("from pair_tests").fetchnumpy()

    def append() -> None:
        config = {"threads": 1, "default_block_size": 65_536, "write_buffer_row_group_count": 1}
        with duckdb.connect(space.new_db(), config=config) as connection:
            connection.register("tests", tests).execute("create table pair_tests as from tests")

    what = f"appending {study.pair_tests:,} tests on one core, against their whole ingest"
    return costs(what, best_seconds(append), stored.run.seconds)


def _of_predictions(space: Workspace) -> Iterator[Finding]:
    study = studies.PREDICTIONS.scaled(space.scale)
    path = space.file(study)
    whole = space.ingested(path).run.seconds
    load = best_seconds(lambda: duckdb.connect().read_csv(str(path)).create("predictions"))
    yield costs(f"loading {study} into memory, against their ingest", load, whole)
    differences = np.random.default_rng(studies.SEED).normal(size=study.cases)
    n_tests = 5 * study.pair_tests  # five serve the seven measures
    sorting = n_tests * best_seconds(lambda: np.sort(differences))
    yield costs(f"sorting for their {n_tests:,} tests on one core", sorting, whole)


def _logging(space: Workspace) -> Iterator[Finding]:
    def on_duckdb(path: str) -> None:
        with duckdb.connect(path, config={"threads": 1}) as connection:
            connection.execute(f"begin; {_WRITES}; commit")

    def on_postgres(url: str) -> None:
        import psycopg

        with psycopg.connect(url) as connection:
            connection.execute(_WRITES)

    yield _bare_log(space, "DuckDB", on_duckdb)
    yield _bare_log(space, "PostgreSQL", on_postgres)


def _bare_log(space: Workspace, engine: Engine, write: Callable[[str], None]) -> Finding:
    from resultsdb import connect

    results = connect(db := space.new_db(engine))
    (whole,) = medians(_CALLS, lambda fold: results.log("L", "d", fold=fold, accuracy=0.5))
    (bare,) = medians(_CALLS, lambda _: write(db))
    return costs(f"connecting to {engine} and five writes, against db.log", bare, whole)
