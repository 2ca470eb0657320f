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
from resultsdb.options.parameters import flags

_SMALL, _LARGE = Study(10, 10, 10), Study(1_000, 20, 10)
_FEW_PREDICTIONS = Study(5, 1, 200, predictions=True)
_MANY_PREDICTIONS = Study(50, 1, 20_000, predictions=True)
_FAMILIES = _GROUPS = 5
_SUBMISSION = "submission.csv"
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
        return [self.verb, *self.arguments, *flags(dict(self.options))]

    def beside(self, db: str) -> "Command":
        """Each study has a submission of its own."""
        if self.arguments == (_SUBMISSION,):
            return self._replace(arguments=(f"{db}.{_SUBMISSION}",))
        return self


def _command(verb: str, *arguments: str, writes: bool = False, **options: object) -> Command:
    return Command(verb, arguments, tuple(options.items()), writes)


_COMMANDS = [
    _command("design"),
    _command("design", dataset=_DATASET, cases_are="runs", writes=True),
    _command("select", by="family", on="val_accuracy", into="tuned", writes=True),
    _command("tag", "size=small", dataset=_DATASET, writes=True),
    _command("scores", measure="accuracy"),
    _command("scores", measure="accuracy", weight_by="source"),
    _command("scores", measure="accuracy", by="domain"),
    _command("scores", measure="accuracy", save_as="kept", writes=True),
    _command("leaderboard", without_dataset=_DATASET),
    _command("leaderboard", by="domain"),
    _command("ingest", _SUBMISSION, writes=True),
    _command("ingest", _SUBMISSION, submission=True, writes=True),
    _command("ingest", _SUBMISSION, dry_run=True),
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
_OF_PREDICTIONS = [
    _command("leaderboard", measure="mar", case_tag="topic=topic0"),
    _command("leaderboard", measure="mar", by="topic"),
    _command("leaderboard", measure="rmse", writes=True),
]
_VIEWS = ["dataset_tags", "leaderboard_history", "replaced_scores", "run_info", "study_measures"]


def commands(space: Workspace) -> Iterator[Finding]:
    """Commands and views without a peer, at 1,000 learners against 10, by CLI, API and SQL."""
    from resultsdb import connect

    studies = [study.scaled(space.scale) for study in (_LARGE, _SMALL)]
    files = [_stored(space, study) for study in studies]
    yield Finding("studies", f"{studies[0]}, against {studies[1]}")
    yield from _timed(space, _COMMANDS, files)
    for file in files:
        connect(file).scores(measure="accuracy", save_as="kept")
    for view in [*_VIEWS, "learner_scores"]:
        queries = (partial(connect(file).sql, f"select * from {view}") for file in files)
        yield costs(f"{view}, by SQL", *map(best_seconds, queries))
    studies = [study.scaled(space.scale) for study in (_MANY_PREDICTIONS, _FEW_PREDICTIONS)]
    yield Finding("predictions", f"{studies[0]}, against {studies[1]}")
    yield from _timed(space, _OF_PREDICTIONS, [_predicted(space, study) for study in studies])


def _timed(space: Workspace, chosen: list[Command], files: list[str]) -> Iterator[Finding]:
    for command in chosen:
        for way, run in (("CLI", _by_cli), ("API", _by_api)):
            runs = (best(partial(_on_own_copy, space, run, command, file)) for file in files)
            yield costs(f"{command}, by the {way}", *(run.seconds for run in runs))


def _predicted(space: Workspace, study: Study) -> str:
    """With a topic for each instance."""
    from resultsdb import connect

    table = pd.concat(map(study.rows, range(study.learners)))
    table["topic"] = "topic" + (table["instance"] % _GROUPS).astype(str)
    connect(path := space.new_db()).ingest(table, tag_column="topic")
    return path


def _stored(space: Workspace, study: Study) -> str:
    """With failures, a validation score, a cost, tags, info, a replaced learner and a newcomer."""
    from resultsdb import connect

    table, random = pd.concat(map(study.rows, range(study.learners))), np.random.default_rng(SEED)
    may_fail = ~table["learner"].isin([_ONE, _OTHER])  # the gate would stop at a failure
    table.loc[may_fail & (random.random(len(table)) < 0.01), "accuracy"] = np.nan
    table["val_accuracy"] = table["accuracy"] + random.normal(0, 0.01, len(table))
    table["fit_time"] = random.lognormal(size=len(table))
    db = connect(path := space.new_db())
    db.ingest(table, info={"commit": "0000abc"})
    db.ingest(study.rows(study.learners).assign(learner=_ONE), replace=True)
    for family in range(min(_FAMILIES, study.learners)):
        members = list(map(learner_name, range(family, study.learners, _FAMILIES)))
        db.tag(f"family=family{family}", learner=members)
    for group in range(min(_GROUPS, study.datasets)):
        members = list(map(dataset_name, range(group, study.datasets, _GROUPS)))
        db.tag(f"domain=domain{group}", dataset=members)
    db.tag("source=first", dataset=[dataset_name(0), dataset_name(1)])
    newcomer = table[table["learner"] == _OTHER].assign(learner="newcomer")
    newcomer.to_csv(f"{path}.{_SUBMISSION}", index=False)
    db.refresh()
    return path


def _on_own_copy(
    space: Workspace, run: Callable[[Command, str, Path], Run], command: Command, db: str
) -> Run:
    copy = shutil.copyfile(db, space.new_db()) if command.writes else db
    return run(command.beside(db), copy, space.folder / "figure.pdf")


def _by_cli(command: Command, db: str, figure: Path) -> Run:
    output = ["-o", figure] if command.draws else []
    return resultsdb(*command.words(), *output, "--db", db)


def _by_api(command: Command, db: str, figure: Path) -> Run:
    from resultsdb import ResultsWarning, connect

    options: dict[str, Any] = dict(command.options) | ({"output": figure} if command.draws else {})
    with warnings.catch_warnings(action="ignore", category=ResultsWarning):
        return timed(partial(getattr(connect(db), command.verb), *command.arguments, **options))
