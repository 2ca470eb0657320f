"""Seeded experiments with real learners, in each design that people run.

Two learners are one algorithm on two halves of the features. The halves are exchangeable, so the
learners are equally good, unless the first is given a weaker signal.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

ROWS, FEATURES, SIGNAL = 200, 5, 0.6
_NEIGHBOURS = 24

Algorithm = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From features, classes, training masks [splits, rows] and test rows [splits, tests], whether
each prediction is right."""


def nearest_centroid(x, y, train, test):
    weights = [train & (y == label) for label in (False, True)]
    first, second = (each @ x / each.sum(axis=1, keepdims=True) for each in weights)
    margin = (second - first) @ x.T - ((second**2 - first**2).sum(axis=1, keepdims=True)) / 2
    return np.take_along_axis((margin > 0) == y, test, axis=1)


def nearest_neighbour(x, y, train, test):
    distances = (x**2).sum(axis=1) - 2 * x @ x.T
    # At least a quarter of the rows train, so one of the nearest nearly always does.
    nearest = np.argsort(distances, axis=1)[:, 1 : _NEIGHBOURS + 1][test]
    first = train[np.arange(len(train))[:, None, None], nearest].argmax(axis=2)
    return y[np.take_along_axis(nearest, first[..., None], axis=2)[..., 0]] == y[test]


ALGORITHMS = {"nearest centroid": nearest_centroid, "1-NN": nearest_neighbour}


@dataclass(frozen=True)
class Experiment:
    """`repeats` times, the rows are shuffled and each of the first `folds` parts is tested."""

    repeats: int
    folds: int
    tests: int
    """Rows in a part."""
    columns: tuple[str, ...]
    fresh_data: bool = False
    """Whether each repeat draws new rows."""
    first_has: int | None = None
    """How many of the cases the first learner has, if not all."""
    measure: str = "accuracy"

    def accuracies(self, algorithm: Algorithm, trials: int, weaker: float = 0, seed: int = 0):
        """As [2, trials, cases]. The first learner's signal is less by the share `weaker`."""
        rng = np.random.default_rng(seed)
        found = np.stack([self._trial(algorithm, rng, weaker) for _ in range(trials)], axis=1)
        if self.first_has:
            found[0, :, self.first_has :] = np.nan
        return found

    def table(self, accuracies: np.ndarray) -> pd.DataFrame:
        """A results file of the learners `new` and `old`, with each trial as a dataset."""
        learner, trial, case = np.indices(accuracies.shape).reshape(3, -1)
        parts = np.divmod(case, accuracies.shape[2] // self.repeats)
        parts = parts if len(self.columns) == 2 else [case]
        return pd.DataFrame(
            {
                "learner": pd.Categorical.from_codes(learner, ["new", "old"]),
                "dataset": trial,
                **dict(zip(self.columns, parts, strict=True)),
                self.measure: accuracies.ravel(),
            }
        ).dropna()

    def _trial(self, algorithm: Algorithm, rng: np.random.Generator, weaker: float):
        if self.fresh_data:
            return np.hstack([self._run(algorithm, rng, weaker, 1) for _ in range(self.repeats)])
        return self._run(algorithm, rng, weaker, self.repeats)

    def _run(self, algorithm: Algorithm, rng: np.random.Generator, weaker: float, repeats: int):
        y = rng.random(ROWS) < 0.5
        signals = SIGNAL * np.array([1 - weaker, 1])[:, None, None]
        halves = rng.normal(size=(2, ROWS, FEATURES)) + signals * y[:, None]
        by_instance = "instance" in self.columns
        order = np.tile(np.arange(ROWS), (repeats, 1))
        order = order if by_instance else rng.permuted(order, axis=1)
        test = order[:, : self.folds * self.tests].reshape(-1, self.tests)
        # Samples of one instance differ because each learns from its own part of the rest.
        train = rng.random((len(test), ROWS)) < (0.7 if by_instance and repeats > 1 else 1)
        np.put_along_axis(train, test, False, axis=1)
        right = np.array([algorithm(x, y, train, test) for x in halves], float)
        return right.reshape(2, -1) if by_instance else right.mean(axis=2)


def _cross_validation(repeats: int, folds: int) -> Experiment:
    columns = ("repeat", "fold") if repeats > 1 else ("fold",)
    return Experiment(repeats, folds, ROWS // folds, columns)


EXPERIMENTS = {
    "100 instances": Experiment(1, 1, 100, ("instance",)),
    "50 instances × 5 samples": Experiment(5, 1, 50, ("repeat", "instance")),
    "5 folds": _cross_validation(1, 5),
    "10 folds": _cross_validation(1, 10),
    "20 folds": _cross_validation(1, 20),
    "leave-one-out": _cross_validation(1, ROWS),
    "5 × 2 folds": _cross_validation(5, 2),
    "3 × 10 folds": _cross_validation(3, 10),
    "10 × 10 folds": _cross_validation(10, 10),
    "30 hold-outs of a fifth": Experiment(30, 1, 40, ("repeat",)),
    "10 seeds": Experiment(10, 1, 50, ("seed",), fresh_data=True),
    "5 seeds against 10": Experiment(10, 1, 50, ("seed",), fresh_data=True, first_has=5),
}
