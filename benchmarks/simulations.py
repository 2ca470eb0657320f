"""How often verdicts and intervals are right, in seeded experiments with real learners.

Every figure comes from the product's defaults, given only the columns that such a file has.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

import resultsdb
from benchmarks.dependence import SCENARIOS, Scenario, failing_the_worst_fold
from benchmarks.experiments import ALGORITHMS, EXPERIMENTS, Experiment
from benchmarks.findings import Finding
from benchmarks.workspace import Workspace
from resultsdb import stats
from resultsdb.analysis.two_learners.differences import Differences, overall
from resultsdb.api.question import ask
from resultsdb.api.target import Target
from resultsdb.ranking.plan import Plan, make_plan

MOST_FALSE_WINS, LEAST_COVERAGE = 0.12, 0.9
_TRIALS_A_STUDY = 2000

Design = Experiment | Scenario


class Simulated:
    """A database with a study for each set of trials."""

    def __init__(self, path: Path) -> None:
        self._path, self._studies = path, 0
        self._latest: tuple[np.ndarray, resultsdb.Database] | None = None

    def store(self, table: pd.DataFrame) -> resultsdb.Database:
        self._studies, self._latest = self._studies + 1, None
        db = resultsdb.connect(self._path, f"study{self._studies}")
        db.ingest(table, no_refresh=True)
        return db

    def compare(self, table: pd.DataFrame, **options) -> pd.DataFrame:
        """A row for each trial."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", resultsdb.ResultsWarning)
            return self.store(table).compare("new", "old", **options)

    def as_learners(self, experiment: Design, accuracies: np.ndarray) -> resultsdb.Database:
        """Each run of each trial as a learner, all on one dataset, so that tests are vectorised."""
        if self._latest and np.array_equal(self._latest[0], accuracies, equal_nan=True):
            return self._latest[1]
        table = experiment.table(accuracies)
        codes = (table.learner == "old") * accuracies.shape[1] + table.dataset
        names = [f"run{number:05}" for number in range(codes.max() + 1)]
        table = table.assign(learner=pd.Categorical.from_codes(codes, names), dataset="d")
        self._latest = accuracies, self.store(table)
        return self._latest[1]

    def outcomes(self, experiment: Design, accuracies: np.ndarray, *tests: str) -> np.ndarray:
        """[tests, trials]: the leaderboard's verdict for the first learner under each `--test`."""
        found = []
        for some in _in_parts(accuracies):
            self.as_learners(experiment, some)
            found.append([])
            for test in tests:
                with self._plan(test=test, across="cases") as (plan, first, second):
                    found[-1].append(overall(plan, plan.cells[0].measure, first, second).outcome)
        return np.concatenate(found, axis=1)

    def differences(self, experiment: Design, accuracies: np.ndarray) -> Iterator[Differences]:
        """Of each trial's first learner from its second, some trials at a time."""
        for some in _in_parts(accuracies):
            self.as_learners(experiment, some)
            with self._plan(across="cases") as (plan, first, second):
                yield overall(plan, plan.cells[0].measure, first, second)

    @contextmanager
    def _plan(self, **options: str) -> Iterator[tuple[Plan, np.ndarray, np.ndarray]]:
        """Of the latest study, with the rows of each trial's two learners."""
        with ask(Target(self._path, f"study{self._studies}"), options, refresh=False) as question:
            plan = make_plan(question.store, question.study, question.settings)
            yield plan, *np.argsort(list(plan.selection.learners.values())).reshape(2, -1)


def _in_parts(accuracies: np.ndarray) -> list[np.ndarray]:
    """A study has a limit on its learners."""
    return np.array_split(accuracies, -(-accuracies.shape[1] // _TRIALS_A_STUDY), axis=1)


def covered(rows: pd.DataFrame, truth: float) -> float:
    """An empty interval counts as a miss."""
    return float(((rows.low <= truth) & (truth <= rows.high)).mean())


def differences_covered(simulated: Simulated, experiment: Design, equal: np.ndarray) -> float:
    parts = [pairs.interval for pairs in simulated.differences(experiment, equal)]
    _, low, high = np.concatenate(parts, axis=1)
    return covered(pd.DataFrame({"low": low, "high": high}), 0)


def aggregate_coverage(name: str, datasets: int, trials: int, learners: int = 5) -> float:
    """Datasets differ in difficulty, and errors are skewed. 200,000 datasets give the truth."""
    rng = np.random.default_rng(0)
    options = {"higher_is_better": False, "baseline": 0}

    def errors(*shape: int) -> np.ndarray:
        logits = rng.normal(-1.5, 0.7, (*shape, 1)) + rng.normal(0, 0.4, (*shape, learners))
        return 1 / (1 + np.exp(np.linspace(0, 0.6, learners) - logits))

    truth = stats.aggregate(errors(200_000), name, resamples=1, **options).estimate
    found = [stats.aggregate(each, name, **options) for each in errors(trials, datasets)]
    _, low, high = np.stack(found, axis=1)[..., int(name == "skill") :]
    truth = truth[int(name == "skill") :]
    return float(((low <= truth) & (truth <= high)).mean())


def iqm_coverage(datasets: int, runs: int, trials: int) -> float:
    """The datasets stay, and each trial has new runs."""
    rng = np.random.default_rng(0)
    means = rng.normal(size=(datasets, 1, 1))
    truth = stats.interquartile_mean(means + rng.gumbel(size=(datasets, 1, 20_000)), resamples=1)
    _, low, high = stats.interquartile_mean(means + rng.gumbel(size=(datasets, trials, runs)))
    return float(((low <= truth.estimate) & (truth.estimate <= high)).mean())


def _cases() -> Iterator[tuple[str, Experiment, object]]:
    for design, experiment in EXPERIMENTS.items():
        for name, algorithm in ALGORITHMS.items():
            yield f"{design}, {name}", experiment, algorithm


def _gap(accuracies: np.ndarray) -> float:
    return float(np.nanmean(accuracies[1]) - np.nanmean(accuracies[0]))


def verdicts(space: Workspace) -> Iterator[Finding]:
    """The share of false and of true wins in each design, over 4,000 and 1,000 trials."""
    simulated, trials = Simulated(space.folder / "verdicts.duckdb"), round(4000 * space.scale)
    for what, experiment, algorithm in _cases():
        equal = experiment.accuracies(algorithm, trials)
        unequal = experiment.accuracies(algorithm, trials // 4, weaker=0.6, seed=1)
        false, by_ranks = (simulated.outcomes(experiment, equal, "auto", "signed-rank") != 0).mean(
            1
        )
        true = (simulated.outcomes(experiment, unequal, "auto") < 0).mean()
        yield Finding(
            what,
            f"{false:.1%} false wins ({by_ranks:.1%} by signed ranks), "
            f"{true:.0%} true at a gap of {_gap(unequal):.2f}",
            f"≤ {MOST_FALSE_WINS:.0%} false",
            false <= MOST_FALSE_WINS,
        )


def _of_units(what: str, false: float, true: str, **shares: float) -> Finding:
    covers = ", ".join(f"{name} {share:.1%}" for name, share in shares.items())
    return Finding(
        what,
        f"{false:.1%} false wins, {true}; coverage of {covers}",
        f"≤ {MOST_FALSE_WINS:.0%} false, ≥ {LEAST_COVERAGE:.0%} covered",
        false <= MOST_FALSE_WINS and min(shares.values()) >= LEAST_COVERAGE,
    )


def units(space: Workspace) -> Iterator[Finding]:
    """False wins and coverage where instances are not plain, over 2,000 trials; true over 500."""
    simulated, trials = Simulated(space.folder / "units.duckdb"), round(2000 * space.scale)
    for what, scenario in SCENARIOS.items():
        unequal, equal = scenario.scores(trials // 4, is_equal=False), scenario.scores(trials)
        true = (simulated.outcomes(scenario, unequal, "auto") < 0).mean()
        false = (simulated.outcomes(scenario, equal, "auto") != 0).mean()
        score = covered(simulated.as_learners(scenario, equal).scores(), equal.mean())
        difference = differences_covered(simulated, scenario, equal)
        power = f"{true:.0%} true at a gap of {abs(_gap(unequal)):.2f}"
        yield _of_units(what, false, power, score=score, difference=difference)

    equal, better = (
        simulated.compare(failing_the_worst_fold(trials // 4, lead)) for lead in (0, 0.04)
    )
    false, true = ((rows.outcome == "win").mean() for rows in (equal, better))
    difference = covered(equal, equal.difference.mean())
    power = f"{true:.0%} true at a gap of 0.04"
    yield _of_units("failing the worst fold", false, power, difference=difference)


def coverage(space: Workspace) -> Iterator[Finding]:
    """How often 95% intervals of scores and of differences hold the truth, over 1,000 trials."""
    simulated, trials = Simulated(space.folder / "coverage.duckdb"), round(1000 * space.scale)

    def finding(what: str, **shares: float) -> Finding:
        measured = ", ".join(f"{name} {share:.1%}" for name, share in shares.items())
        return Finding(
            what, measured, f"≥ {LEAST_COVERAGE:.0%}", min(shares.values()) >= LEAST_COVERAGE
        )

    for what, experiment, algorithm in _cases():
        equal = experiment.accuracies(algorithm, trials)
        yield finding(
            what,
            score=covered(simulated.as_learners(experiment, equal).scores(), np.nanmean(equal)),
            difference=differences_covered(simulated, experiment, equal),
        )
    for datasets in (10, 30):
        names = "mean", "win-rate", "elo", "skill"
        shares = {name: aggregate_coverage(name, datasets, trials) for name in names}
        yield finding(f"{datasets} datasets", **shares)
    for datasets, runs in ((1, 10), (5, 3), (10, 5)):
        yield finding(f"{datasets} × {runs} runs", iqm=iqm_coverage(datasets, runs, trials))
