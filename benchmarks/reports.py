"""What the HTML report costs, in time and in size."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks import studies
from benchmarks.findings import Finding, costs
from benchmarks.timing import best, resultsdb
from benchmarks.whole_job import EFFORT
from benchmarks.workspace import Workspace


def report(space: Workspace) -> Iterator[Finding]:
    """The HTML report of the effort study, against a cached leaderboard."""
    return _report(space, "effort", space.ingested(space.real(EFFORT)).db, times=10, megabytes=5)


def report_large(space: Workspace) -> Iterator[Finding]:
    """The HTML report of 1,000 learners, against a cached leaderboard."""
    study = studies.THOUSAND.scaled(space.scale)
    return _report(space, str(study), space.ingested(space.file(study)).db)


def report_measures(space: Workspace) -> Iterator[Finding]:
    """The HTML report of 100 measures, against that of 10."""
    table = pd.read_csv(space.file(studies.Study(20, 20, 10).scaled(space.scale)))
    accuracy, random = table.pop("accuracy"), np.random.default_rng(studies.SEED)

    def seconds(n_measures: int) -> float:
        path, page = space.folder / f"measures{n_measures}.csv", space.folder / "report.html"
        names = [f"task{number}" for number in range(n_measures)]
        measures = (table.assign(measure=n, value=random.normal(accuracy, 0.01)) for n in names)
        pd.concat(measures).to_csv(path, index=False)
        db = space.ingested(path, *(f"--higher-is-better={name}" for name in names)).db
        return best(lambda: resultsdb("report", "-o", page, "--db", db)).seconds

    few = max(round(10 * space.scale), 2)
    yield costs(f"{10 * few} measures against {few}", seconds(10 * few), seconds(few), at_most=10)


def _report(
    space: Workspace, name: str, db: str, times: float | None = None, megabytes: float | None = None
) -> Iterator[Finding]:
    page = space.folder / "report.html"
    run = best(lambda: resultsdb("report", "-o", page, "--db", db))
    cached = best(lambda: resultsdb("leaderboard", "--db", db))
    yield costs(name, run.seconds, cached.seconds, at_most=times)
    size = page.stat().st_size / 1e6
    target = (f"< {megabytes} MB", size < megabytes) if megabytes else ()
    yield Finding("size", f"{size:.2f} MB", *target)
    yield Finding("peak memory", f"{run.megabytes:,.0f} MB")
