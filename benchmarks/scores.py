"""`resultsdb scores` against scripts that use fev and bencheval, each as a whole process."""

import io
import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.findings import Finding, UnavailableError, check, faster, memory
from benchmarks.peers import aggregates
from benchmarks.studies import Study
from benchmarks.timing import in_turns, python, resultsdb
from benchmarks.workspace import Workspace

_AGGREGATES = {"fev": "win-rate", "bencheval": "elo"}
_PEERS_VARIABLE = "RESULTSDB_PEERS_PYTHON"


def scores(space: Workspace) -> Iterator[Finding]:
    """Scores with 1,000 resamples on stored tsml results, against peers given the means."""
    folder = space.real("tsml/univariate")
    db = space.ingested(folder, "--path-pattern", "{learner}_{measure}.csv").db
    means = {
        path.stem.rpartition("_")[0]: pd.read_csv(path, index_col=0).mean(axis=1)
        for path in sorted(folder.glob("*.csv"))
    }
    errors = _errors(space, pd.DataFrame(means).dropna())
    for peer in _AGGREGATES:
        yield from _race(peer, db, errors, 1000, at_least=3)


def elo(space: Workspace) -> Iterator[Finding]:
    """Elo for 1,000 learners × 100 datasets, with bencheval's default of 100 resamples."""
    study = Study(1000, 100, 1).scaled(space.scale)
    file = space.file(replace(study, datasets=100))  # our intervals are wider for only a few
    errors = _errors(space, pd.read_csv(file).pivot_table("accuracy", "dataset", "learner"))
    db = space.ingested(file, "--no-refresh").db
    yield from _race("bencheval", db, errors, 100, at_least=5, megabytes=1000)


def _errors(space: Workspace, accuracies: pd.DataFrame) -> Path:
    """The peers would rank means apart that differ only by round-off. fev divides by errors."""
    path = space.folder / "errors.csv"
    (2 - accuracies).round(10).to_csv(path)
    return path


def _race(
    peer: str, db: str, errors: Path, resamples: int, at_least: float, megabytes: int | None = None
) -> Iterator[Finding]:
    interpreter = os.environ.get(_PEERS_VARIABLE) or sys.executable
    theirs = partial(python, interpreter=interpreter)
    if theirs("-c", f"import importlib.util as u; print(u.find_spec({peer!r}))").stdout == "None\n":
        raise UnavailableError(
            f"install {peer}, here or in the Python that {_PEERS_VARIABLE} names"
        )
    options = f"--aggregate={_AGGREGATES[peer]}", f"--resamples={resamples}", "--tolerance=1e-10"
    our_run, their_run = in_turns(
        partial(resultsdb, "scores", *options, "--format=json", "--db", db),
        partial(theirs, aggregates.__file__, peer, errors, resamples),
    )
    yield faster(f"{_AGGREGATES[peer]}, {peer}", our_run.seconds, their_run.seconds, at_least)
    yield memory(our_run.megabytes, their_run.megabytes, megabytes)
    expected = pd.read_json(io.StringIO(their_run.stdout))
    found = pd.read_json(io.StringIO(our_run.stdout)).set_index("learner")[expected.columns]
    gaps = (found - expected).abs().div(expected.high - expected.low, axis=0)
    worst, typical = gaps.estimate.max(skipna=False), gaps[["low", "high"]].mean(axis=None)
    yield check("estimates", f"at most {worst:.2g} of an interval's width apart", worst < 1e-3)
    # Two bootstraps' 2.5% points are about 0.8 / √resamples of the width apart.
    yield check(
        "bounds", f"{typical:.3f} of the width apart on average", typical < 2 / resamples**0.5
    )
