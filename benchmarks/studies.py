"""Seeded, generated studies."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import duckdb
import numpy as np
import pandas as pd

SEED = 0


@dataclass(frozen=True)
class Study:
    learners: int
    datasets: int
    cases: int
    ties: bool = False
    decimals: int | None = None
    """Scores are rounded to so many, which ties them in far more ways than `ties` does."""
    ragged: bool = False
    """Each run lacks up to a third of the cases."""
    failures: bool = False
    """One score in a hundred is empty."""
    predictions: bool = False
    design: Literal["plain", "folds", "repeated folds", "unequal seeds", "unshared seeds"] = "plain"
    """Plain cases get signed ranks, as in the peers: they are up to 10 folds, or else unstated.

    Repeats have 10 folds each. A learner has from 60% to all of the seeds.
    """
    as_instances: bool = False
    """Unstated cases are called instances, which the script reads and which get our paired t."""
    first_learner: int = 0
    """A learner's results depend only on its number, so a study can be made in parts."""

    def __str__(self) -> str:
        return f"{self.learners:,} learners × {self.datasets:,} datasets × {self.cases:,} cases"

    @property
    def pair_tests(self) -> int:
        return self.datasets * self.learners * (self.learners - 1) // 2

    def scaled(self, scale: float) -> "Study":
        """Scores keep their cases, which decide the method of the test."""

        def size(full: int, least: int) -> int:
            return max(round(full * scale), min(full, least))

        if self.predictions and self.datasets == 1:
            return replace(self, cases=size(self.cases, 100))
        return replace(self, learners=size(self.learners, 4), datasets=size(self.datasets, 2))

    def write(self, path: Path) -> None:
        numbers = range(self.first_learner, self.first_learner + self.learners)
        table = pd.concat(map(self.rows, numbers), ignore_index=True)
        with duckdb.connect() as connection:  # several times quicker than `to_csv`
            connection.from_df(table).write_csv(str(path))

    def rows(self, learner: int) -> pd.DataFrame:
        dataset, case = np.indices((self.datasets, self.cases)).reshape(2, -1)
        difficulty = np.random.default_rng(SEED).normal(size=len(case))
        random = np.random.default_rng([SEED, 1, learner])
        skill = random.normal() + 0.5 * random.normal(size=self.datasets)[dataset]
        noise = random.normal(size=len(case))
        names = [dataset_name(number) for number in range(self.datasets)]
        table = pd.DataFrame({"learner": learner_name(learner), "dataset": np.take(names, dataset)})

        if self.predictions:
            actual = np.exp(5 + difficulty)
            predicted = actual * np.exp(0.3 * noise * np.exp(-0.1 * skill))
            return table.assign(instance=case, actual=actual, predicted=predicted)
        accuracy = 0.7 + 0.03 * difficulty + 0.005 * skill + 0.02 * noise
        if self.ties:  # Exact in binary, so that peers see the same ties without a tolerance.
            accuracy = np.round(accuracy * 128) / 128
        if self.decimals:
            accuracy = np.round(accuracy, self.decimals)
        if self.failures:
            accuracy[random.random(len(case)) < 0.01] = np.nan
        if self.design == "repeated folds":
            return table.assign(repeat=case // 10, fold=case % 10, accuracy=accuracy)
        if self.design.endswith("seeds"):
            kept = random.integers(6 * self.cases // 10, self.cases + 1)
            seed = case + learner * self.cases * (self.design == "unshared seeds")
            return table.assign(seed=seed, accuracy=accuracy)[case < kept]
        label = "instance" if self.as_instances else "case"
        if self.design == "folds" or self.cases <= 10:
            label = "fold"
        table = table.assign(**{label: case}, accuracy=accuracy)
        if self.ragged:
            kept = self.cases * random.uniform(2 / 3, 1, self.datasets)
            return table[case < kept[dataset]]
        return table


def learner_name(number: int) -> str:
    return f"learner{number:04}"


def dataset_name(number: int) -> str:
    return f"dataset{number:03}"


TINY = Study(5, 4, 10)
HUNDRED = Study(100, 100, 100)
THREE_HUNDRED = Study(300, 20, 200)
HUNDREDS = {
    "few cases": Study(300, 50, 10),
    "few tied cases": Study(300, 50, 30, ties=True),
    "most exact cases": Study(300, 20, 50, ties=True),
    "three decimals": Study(300, 15, 45, decimals=3),
    "many datasets": Study(400, 50, 60),
    "many cases": Study(300, 3, 1000),
    "ties": Study(350, 20, 120, ties=True),
    "ragged": Study(350, 20, 120, ragged=True),
    "failures": Study(350, 20, 120, failures=True),
    "ties, gaps and failures": Study(380, 12, 150, ties=True, ragged=True, failures=True),
    "seven measures": Study(300, 8, 100, predictions=True),
}
THOUSAND = Study(1000, 100, 100)
TIES = Study(100, 20, 120, ties=True)
RAGGED = Study(100, 20, 120, ragged=True)
FAILURES = Study(100, 20, 120, failures=True)
PREDICTIONS = Study(20, 1, 1_000_000, predictions=True)
MANY_DATASETS = Study(5, 5000, 10)
FIVE_MILLION_ROWS = Study(500, 100, 100)
