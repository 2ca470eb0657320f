"""How often verdicts, intervals and the gate are right, in seeded experiments with real learners.

Every figure comes from the product's defaults, given only the columns that such a file has.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import resultsdb
from benchmarks.experiments import ALGORITHMS, EXPERIMENTS, Experiment
from benchmarks.findings import Finding
from benchmarks.workspace import Workspace
from resultsdb import stats
from resultsdb.analysis.two_learners.gate import gate_tests, holm, shared_cells
from resultsdb.api.question import read
from resultsdb.api.target import Target

MOST_FALSE_WINS, LEAST_COVERAGE, MOST_FALSE_STOPS = 0.12, 0.9, 0.08
_SHORTFALLS = (0.15, 0.3, 0.6)
_CELLS = 50


class Simulated:
    """A database with a study for each set of trials."""

    def __init__(self, path: Path) -> None:
        self._path, self._studies = path, 0

    def store(self, table: pd.DataFrame, **options: float) -> resultsdb.Database:
        self._studies += 1
        db = resultsdb.connect(self._path, f"study{self._studies}")
        db.ingest(table, no_refresh=True, **options)
        return db

    def compare(self, experiment: Experiment, accuracies: np.ndarray, **options) -> pd.DataFrame:
        """A row for each trial."""
        db = self.store(experiment.table(accuracies), **experiment.options)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", resultsdb.ResultsWarning)
            return db.compare("new", "old", across="cases", **options)

    def scores(self, experiment: Experiment, accuracies: np.ndarray) -> pd.DataFrame:
        """Each run of each trial as a learner, all on one dataset."""
        table = experiment.table(accuracies)
        learners = table.learner.astype(str) + table.pop("dataset").astype(str)
        return self.store(
            table.assign(learner=learners, dataset="d"), **experiment.options
        ).scores()

    def gate_tests(self, experiment: Experiment, accuracies: np.ndarray, cells: int) -> np.ndarray:
        """[2, trials]: each trial's p-value and least p-value, in a gate of so many cells."""
        self.store(experiment.table(accuracies), **experiment.options)
        with read(Target(self._path, f"study{self._studies}"), {}) as question:
            shared = shared_cells(question, ("new", "old"))
        return np.array(gate_tests(shared, cells)[1:])


def stops(tests: np.ndarray) -> float:
    """The share of gates, a row each, that exit with 3 or 4."""
    p_adjusted, is_able = holm(*tests, 0.05)
    return float(((p_adjusted < 0.05).any(axis=1) | ~is_able.any(axis=1)).mean())


def covered(rows: pd.DataFrame, truth: float) -> float:
    """An empty interval counts as a miss."""
    return float(((rows.low <= truth) & (truth <= rows.high)).mean())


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


def verdicts(space: Workspace) -> Iterator[Finding]:
    """The share of false and of true wins in each design, over 2,000 and 500 trials."""
    simulated, trials = Simulated(space.folder / "verdicts.duckdb"), round(2000 * space.scale)
    for what, experiment, algorithm in _cases():
        equal = experiment.accuracies(algorithm, trials)
        unequal = experiment.accuracies(algorithm, trials // 4, weaker=0.6, seed=1)
        false, by_ranks = (
            (simulated.compare(experiment, equal, test=test).outcome != "tie").mean()
            for test in ("auto", "signed-rank")
        )
        true = simulated.compare(experiment, unequal)
        yield Finding(
            what,
            f"{true.test.mode()[0]}: {false:.1%} false wins ({by_ranks:.1%} by signed ranks), "
            f"{(true.outcome == 'loss').mean():.0%} true at a gap of {-true.difference.mean():.2f}",
            f"≤ {MOST_FALSE_WINS:.0%} false",
            false <= MOST_FALSE_WINS,
        )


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
            score=covered(simulated.scores(experiment, equal), equal.mean()),
            difference=covered(simulated.compare(experiment, equal), 0),
        )
    for datasets in (10, 30):
        names = "mean", "win-rate", "elo", "skill"
        shares = {name: aggregate_coverage(name, datasets, trials) for name in names}
        yield finding(f"{datasets} datasets", **shares)
    for datasets, runs in ((1, 10), (5, 3), (10, 5)):
        yield finding(f"{datasets} × {runs} runs", iqm=iqm_coverage(datasets, runs, trials))


def gate(space: Workspace) -> Iterator[Finding]:
    """How often the gate stops an equally good version, and how often it catches a worse one."""
    simulated, gates = Simulated(space.folder / "gate.duckdb"), round(200 * space.scale)
    for what, experiment, algorithm in _cases():
        equal = experiment.accuracies(algorithm, gates * _CELLS)
        others = simulated.gate_tests(experiment, equal, _CELLS).reshape(2, gates, _CELLS)
        false = (
            stops(simulated.gate_tests(experiment, equal[:, : 5 * gates], 1)[..., None]),
            stops(others),
        )
        caught = []
        for weaker in _SHORTFALLS:
            worse = experiment.accuracies(algorithm, gates, weaker, seed=1)
            others[..., 0] = simulated.gate_tests(experiment, worse, _CELLS)
            alone, gap = (
                stops(simulated.gate_tests(experiment, worse, 1)[..., None]),
                np.diff(worse.mean(axis=(1, 2))),
            )
            caught.append(f"{gap[0]:.2f}: {alone:.0%} and {stops(others):.0%}")
        yield Finding(
            what,
            f"with 1 and {_CELLS} cells, stops {false[0]:.1%} and {false[1]:.1%}; "
            f"catches one cell worse by {'; '.join(caught)}",
            f"≤ {MOST_FALSE_STOPS:.0%} stopped",
            max(false) <= MOST_FALSE_STOPS,
        )
