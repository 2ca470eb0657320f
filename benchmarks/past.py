"""Questions about the past of a study that has had many ingests."""

import shutil
from collections.abc import Callable, Iterator
from itertools import count
from typing import TYPE_CHECKING

import pandas as pd

from benchmarks.findings import Finding, costs
from benchmarks.studies import Study, dataset_name, learner_name
from benchmarks.timing import best_seconds
from benchmarks.workspace import Workspace

if TYPE_CHECKING:
    from resultsdb import Database

_INGESTS = 1_000
_SMALL, _LARGE = (Study(learners, 2, 10, failures=True) for learners in (100, 1_000))
_QUESTIONS: dict[str, Callable[["Database"], pd.DataFrame]] = {
    "leaderboard --since": lambda db: db.leaderboard(since=3),
    "list history": lambda db: db.list("history"),
    "list missing": lambda db: db.list("missing"),
    "gate": lambda db: db.gate(learner_name(0), learner_name(1)),
    "run_info": lambda db: db.sql("select * from run_info"),
    "replaced_scores": lambda db: db.sql("select * from replaced_scores"),
    "leaderboard_history of one learner": lambda db: db.sql(
        f"select * from leaderboard_history where learner = '{learner_name(0)}'"
    ),
}


def past(space: Workspace) -> Iterator[Finding]:
    """Info, history and the gate at 1,000 learners against 100, after 1,000 ingests."""
    from resultsdb import connect

    n_ingests = max(round(_INGESTS * space.scale), 10)
    studies = [study.scaled(space.scale) for study in (_LARGE, _SMALL)]
    files = [_with_a_past(space, study, n_ingests) for study in studies]
    yield Finding("studies", f"{studies[0]}, and {studies[1]}, each after {n_ingests:,} ingests")
    yield _one_more(space, files[0], studies[0])
    for engine in ("DuckDB", "PostgreSQL"):
        copies = [space.new_db(engine) for _ in files]
        for file, copy in zip(files, copies, strict=True):
            connect(file).copy(copy)
        dbs = list(map(connect, copies))
        for name, question in _QUESTIONS.items():
            if any(question(db).empty for db in dbs):
                raise RuntimeError(f"No rows for {name}")
            seconds = (best_seconds(lambda ask=question, db=db: ask(db)) for db in dbs)
            yield costs(f"{name} on {engine}", *seconds)


def _with_a_past(space: Workspace, study: Study, n_ingests: int) -> str:
    """Each ingest is ranked. The first ones bring the learners, and the later ones replace one."""
    from resultsdb import connect

    db = connect(path := space.new_db())
    arriving = min(study.learners, n_ingests * 9 // 10)
    for number in range(n_ingests):
        if number < arriving:
            table = pd.concat(map(study.rows, range(number, study.learners, arriving)))
        else:
            table = study.rows(study.learners + number)
            table = table.assign(learner=learner_name(number % arriving))
        db.ingest(table, replace=True, info={"commit": f"{number:07x}"})
    db.log(learner_name(0), dataset_name(0), fold=study.cases, error="out of memory")
    db.refresh()
    return path


def _one_more(space: Workspace, path: str, study: Study) -> Finding:
    """History must not slow a refresh, so the same results without any are the baseline."""
    from resultsdb import connect

    connect(path).export(results := space.folder / "past.parquet", force=True)
    connect(without := space.new_db()).ingest(results)

    def seconds(original: str) -> float:
        db, numbers = connect(shutil.copyfile(original, space.new_db())), count(10**6)
        return best_seconds(lambda: db.ingest(study.rows(next(numbers))))

    return costs("one more learner, against no past", seconds(path), seconds(without), at_most=1.2)
