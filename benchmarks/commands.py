"""The commands that have no peer, on a small study and a large one."""

import shutil
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.findings import Finding, costs
from benchmarks.studies import SEED, Study, dataset_name, learner_name
from benchmarks.timing import Run, best, best_seconds, resultsdb, timed
from benchmarks.workspace import Workspace

_SMALL, _LARGE = Study(10, 10, 10), Study(1_000, 20, 10)
_FAMILIES = 5
_ONE, _OTHER, _DATASET = learner_name(0), learner_name(1), dataset_name(0)


class Command(NamedTuple):
    verb: str
    arguments: tuple[str, ...] = ()
    options: tuple[tuple[str, object], ...] = ()
    writes: bool = False

    @property
    def draws(self) -> bool:
        return self.verb == "plot"

    def __str__(self) -> str:
        return " ".join(self.words())

    def words(self) -> list[str]:
        flags = (f"--{name.replace('_', '-')}={value}" for name, value in self.options)
        return [self.verb, *self.arguments, *flags]


def _command(verb: str, *arguments: str, writes: bool = False, **options: object) -> Command:
    return Command(verb, arguments, tuple(options.items()), writes)


_COMMANDS = [
    _command("design"),
    _command("design", dataset=_DATASET, cases_are="runs", writes=True),
    _command("select", by="family", on="val_accuracy", into="tuned", writes=True),
    _command("tag", "size=small", dataset=_DATASET, writes=True),
    _command("scores", measure="accuracy"),
    _command("compare", _ONE, _OTHER),
    _command("gate", _ONE, _OTHER, margin=0.5),
    _command("list", "missing"),
    _command("list", "history"),
    _command("plot", "ranking"),
    _command("plot", "scores", measure="accuracy"),
    _command("plot", "profile", measure="accuracy"),
    _command("plot", "tradeoff", measure="accuracy"),
    _command("plot", "scatter", _ONE, _OTHER, measure="accuracy"),
]
_VIEWS = ["dataset_tags", "leaderboard_history", "replaced_scores", "run_info", "study_measures"]


def commands(space: Workspace) -> Iterator[Finding]:
    """Commands and views without a peer, at 1,000 learners against 10, by CLI, API and SQL."""
    from resultsdb import connect

    studies = [study.scaled(space.scale) for study in (_LARGE, _SMALL)]
    files = [_stored(space, study) for study in studies]
    yield Finding("studies", f"{studies[0]}, against {studies[1]}")
    for command in _COMMANDS:
        for way, run in (("CLI", _by_cli), ("API", _by_api)):
            seconds = (best(partial(_on_own_copy, space, run, command, file)) for file in files)
            yield costs(f"{command}, by the {way}", *(each.seconds for each in seconds))
    for view in _VIEWS:
        queries = (partial(connect(file).sql, f"select * from {view}") for file in files)
        yield costs(f"{view}, by SQL", *map(best_seconds, queries))


def _stored(space: Workspace, study: Study) -> str:
    """With failures, a validation score, a cost, tags, info and one replaced learner."""
    from resultsdb import connect

    table, random = pd.concat(map(study.rows, range(study.learners))), np.random.default_rng(SEED)
    may_fail = ~table["learner"].isin([_ONE, _OTHER])  # the gate would stop at a failure
    table.loc[may_fail & (random.random(len(table)) < 0.01), "accuracy"] = np.nan
    table["val_accuracy"] = table["accuracy"] + random.normal(0, 0.01, len(table))
    table["fit_time"] = random.lognormal(size=len(table))
    db = connect(path := space.new_db())
    db.ingest(table, info={"commit": "0000abc"})
    db.ingest(study.rows(study.learners).assign(learner=_ONE), replace=True)
    for family in range(_FAMILIES):
        members = list(map(learner_name, range(family, study.learners, _FAMILIES)))
        db.tag(f"family=family{family}", learner=members)
    db.tag("kind=generated", dataset="*")
    db.refresh()
    return path


def _on_own_copy(
    space: Workspace, run: Callable[[Command, str, Path], Run], command: Command, db: str
) -> Run:
    copy = shutil.copyfile(db, space.new_db()) if command.writes else db
    return run(command, copy, space.folder / "figure.pdf")


def _by_cli(command: Command, db: str, figure: Path) -> Run:
    return resultsdb(*command.words(), *["-o", figure] * command.draws, "--db", db)


def _by_api(command: Command, db: str, figure: Path) -> Run:
    from resultsdb import ResultsWarning, connect

    options: dict[str, Any] = dict(command.options) | ({"output": figure} if command.draws else {})
    with warnings.catch_warnings(action="ignore", category=ResultsWarning):
        return timed(partial(getattr(connect(db), command.verb), *command.arguments, **options))
