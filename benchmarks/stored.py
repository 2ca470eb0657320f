"""Work on a study that is already stored and ranked."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from benchmarks import studies
from benchmarks.agreement import leaderboard_csv, same_leaderboard
from benchmarks.findings import Finding, costs
from benchmarks.studies import Study, learner_name
from benchmarks.timing import Run, best, best_seconds, in_turns, python, resultsdb
from benchmarks.whole_job import EFFORT
from benchmarks.workspace import Engine, Workspace

_QUERIES = {
    "leaderboard": "select * from leaderboard",
    "dataset_losses": "select * from dataset_losses",
    # The last learner has the most stored tests to search.
    "comparisons for one pair": "select * from comparisons "
    "where learner = '{last}' and opponent = '{middle}'",
}


def cached(space: Workspace) -> Iterator[Finding]:
    """A cached leaderboard, against importing duckdb_sqlalchemy and typer."""
    yield from _cached_studies(space, studies.TINY, studies.THREE_HUNDRED)
    yield _cached("effort", space.ingested(space.real(EFFORT)).db)


def cached_large(space: Workspace) -> Iterator[Finding]:
    """A cached leaderboard of 1,000 learners, and of 20 million predictions."""
    return _cached_studies(space, studies.THOUSAND, studies.PREDICTIONS)


def one_more(space: Workspace) -> Iterator[Finding]:
    """Ingesting one more learner into 1,000, against a full ranking."""
    study = studies.THOUSAND.scaled(space.scale)
    full = space.refreshed(study)
    newcomer = space.file(replace(study, learners=1, first_learner=study.learners))
    copy = space.new_db()

    def add() -> Run:
        shutil.copyfile(full.db, copy)
        return resultsdb("ingest", newcomer, "--db", copy)

    yield costs(str(study), best(add).seconds, full.run.seconds, at_most=0.05)
    fresh = leaderboard_csv(space.file(study), newcomer)
    yield same_leaderboard("answers and fresh ones", leaderboard_csv("--db", copy), fresh)


def other_settings(space: Workspace) -> Iterator[Finding]:
    """Another alpha or a subset of 1,000 learners, against a full ranking."""
    study = studies.THOUSAND.scaled(space.scale)
    full = space.refreshed(study)

    def rerank(name: str, *options: str) -> Iterator[Finding]:
        run = best(lambda: resultsdb("leaderboard", *options, "--format=csv", "--db", full.db))
        yield costs(name, run.seconds, full.run.seconds, at_most=0.25)
        fresh = leaderboard_csv(space.file(study), *options)
        yield same_leaderboard("answers and fresh ones", run.stdout, fresh)

    yield Finding("study", str(study))
    yield from rerank("alpha 0.01", "--alpha=0.01")
    for kind, count in (("learner", study.learners), ("dataset", study.datasets)):
        even = (f"--{kind}=*{digit}" for digit in range(0, min(count, 10), 2))
        yield from rerank(f"half of the {kind}s", *even)


def views(space: Workspace) -> Iterator[Finding]:
    """The SQL views at 1,000 learners against 100, on each engine, opening it included."""
    yield from _views(space, "DuckDB")
    yield from _views(space, "PostgreSQL")


def one_learner(space: Workspace) -> Iterator[Finding]:
    """One learner's `comparisons` among 1,000, on each engine, against one pair's."""
    from resultsdb import connect

    study = studies.THOUSAND.scaled(space.scale)
    own = f"select * from comparisons where learner = '{learner_name(study.learners // 2)}'"
    pair = f"{own} and opponent = '{learner_name(0)}'"
    engines: list[Engine] = ["DuckDB", "PostgreSQL"]
    for engine in engines:
        sql = connect(space.ingested(space.file(study), engine=engine).db).sql
        seconds = (best_seconds(partial(sql, query)) for query in (own, pair))
        yield costs(f"{len(sql(own)):,} rows on {engine}", *seconds)


def check(space: Workspace) -> Iterator[Finding]:
    """`db check` on 5,000 datasets, against ingesting and ranking them."""
    study = studies.MANY_DATASETS.scaled(space.scale)
    stored = space.ingested(space.file(study))
    checked = best(lambda: resultsdb("db", "check", "--db", stored.db))
    yield costs(str(study), checked.seconds, stored.run.seconds, at_most=2)


def _views(space: Workspace, engine: Engine) -> Iterator[Finding]:
    from resultsdb import connect

    def seconds(study: Study, query: str) -> float:
        study = study.scaled(space.scale)
        last, middle = learner_name(study.learners - 1), learner_name(study.learners // 2)
        query = query.format(last=last, middle=middle)
        results = connect(space.ingested(space.file(study), engine=engine).db)
        if len(results.sql(query)) == 0:
            raise RuntimeError(f"No rows for: {query}")
        return best_seconds(lambda: results.sql(query))

    for name, query in _QUERIES.items():
        large, small = seconds(studies.THOUSAND, query), seconds(studies.HUNDRED, query)
        yield costs(f"{name} on {engine}", large, small, at_most=3)


def _cached_studies(space: Workspace, *chosen: Study) -> Iterator[Finding]:
    for study in chosen:
        scaled = study.scaled(space.scale)
        yield _cached(str(scaled), space.ingested(space.file(scaled)).db)


def _cached(name: str, db: str) -> Finding:
    ours, imports = in_turns(
        lambda: resultsdb("leaderboard", "--db", db),
        lambda: python("-c", "import duckdb_sqlalchemy, typer"),
    )
    return costs(name, ours.seconds, imports.seconds, at_most=1.3)
