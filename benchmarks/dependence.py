"""Seeded experiments on instances that belong together, are skewed, or share a training seed.

The two learners have the same expected score, unless the first is made worse by a `gap`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

Draw = Callable[[np.random.Generator, int], np.ndarray]
"""Gives [2, trials, cases] for so many trials."""


@dataclass(frozen=True)
class Scenario:
    """A file's columns for one run, and how its scores come about."""

    columns: dict[str, np.ndarray]
    measure: str
    strength: Draw
    """How well each learner does on each case. Higher is better."""
    score: Callable[[np.random.Generator, np.ndarray], np.ndarray]
    """The measure, from the strength."""
    gap: float
    """How much weaker the first learner is, in the trials that look for true wins."""

    def scores(self, trials: int, is_equal: bool = True) -> np.ndarray:
        rng = np.random.default_rng(int(not is_equal))
        strength = self.strength(rng, trials)
        strength[0] -= 0 if is_equal else self.gap
        return self.score(rng, strength)

    def table(self, scores: np.ndarray) -> pd.DataFrame:
        """A results file of the learners `new` and `old`, with each trial as a dataset."""
        learner, trial, case = np.indices(scores.shape).reshape(3, -1)
        names = {"learner": pd.Categorical.from_codes(learner, ["new", "old"]), "dataset": trial}
        cases = {name: labels[case] for name, labels in self.columns.items()}
        return pd.DataFrame(names | cases | {self.measure: scores.ravel()})


def _right_or_wrong(rng: np.random.Generator, strength: np.ndarray) -> np.ndarray:
    return 1.0 * (rng.random(strength.shape) < expit(strength))


def _share(rng: np.random.Generator, strength: np.ndarray) -> np.ndarray:
    return expit(strength + rng.normal(0, 0.5, strength.shape))


def _absolute_error(rng: np.random.Generator, strength: np.ndarray) -> np.ndarray:
    return np.abs(rng.normal(size=strength.shape)) * np.exp(-strength)


def _by_group(groups: np.ndarray, spread: float) -> Draw:
    """Each instance has its difficulty, and each learner its luck in each group."""

    def strength(rng: np.random.Generator, trials: int) -> np.ndarray:
        luck = rng.normal(0, spread, (2, trials, groups.max() + 1))
        return luck[..., groups] + rng.normal(0.7, 0.5, (trials, len(groups)))

    return strength


def _clusters(header: str, sizes: list[int], measure: str, gap: float) -> Scenario:
    groups = np.repeat(np.arange(len(sizes)), sizes)
    columns = {header: groups, "instance": np.arange(len(groups))}
    score, spread = (_right_or_wrong, 1.0) if measure == "correct" else (_share, 0.4)
    return Scenario(columns, measure, _by_group(groups, spread), score, gap)


def _forecasts(n_series: int, n_times: int, spread: float, gap: float) -> Scenario:
    """A learner's luck lasts: it has a correlation of 0.8 from one time to the next."""
    series, times = np.divmod(np.arange(n_series * n_times), n_times)

    def strength(rng: np.random.Generator, trials: int) -> np.ndarray:
        shocks = rng.normal(0, 0.3, (2, trials, n_series, 20 + n_times))
        luck = lfilter([1], [1, -0.8], shocks)[..., 20:].reshape(2, trials, -1)
        return luck + _by_group(series, spread)(rng, trials)

    return Scenario({"unique_id": series, "ds": times}, "mae", strength, _absolute_error, gap)


def _log_losses(n: int, gap: float) -> Scenario:
    """The first learner is surer: nearer to 0 on most instances, and further on a few."""

    def strength(rng: np.random.Generator, trials: int) -> np.ndarray:
        shapes = np.array([0.5, 4])[:, None, None]
        return -np.log(rng.gamma(shapes, 0.5 / shapes, (2, trials, n)))

    return Scenario({"instance": np.arange(n)}, "log_loss", strength, lambda _, x: np.exp(-x), gap)


def _sampled(n: int, n_samples: int, gap: float) -> Scenario:
    """Both are right 80% of the time: the first nearly always or never, and the second evenly."""
    instances, samples = np.divmod(np.arange(n * n_samples), n_samples)

    def strength(rng: np.random.Generator, trials: int) -> np.ndarray:
        knows = np.where(rng.random((trials, n)) < 0.8125, np.log(0.98 / 0.02), np.log(0.02 / 0.98))
        return np.stack([knows, np.full_like(knows, np.log(0.8 / 0.2))])[..., instances]

    columns = {"instance": instances, "sample": samples}
    return Scenario(columns, "correct", strength, _right_or_wrong, gap)


def _seeds(n_seeds: int, n: int, gap: float) -> Scenario:
    seeds, instances = np.divmod(np.arange(n_seeds * n), n)

    def strength(rng: np.random.Generator, trials: int) -> np.ndarray:
        luck = rng.normal(0, 0.25, (2, trials, n_seeds))
        return luck[..., seeds] + rng.normal(0.7, 1, (trials, n))[:, instances]

    columns = {"seed": seeds, "instance": instances}
    return Scenario(columns, "correct", strength, _right_or_wrong, gap)


SCENARIOS = {
    "30 passages × 8 questions": _clusters("passage_id", [8] * 30, "correct", 0.8),
    "6 videos × 30 questions": _clusters("video_id", [30] * 6, "correct", 1.6),
    "8 patients, 2 to 60 slices": _clusters("patient", [2, 4, 6, 9, 14, 20, 35, 60], "dice", 0.8),
    "30 patients, one with a third of the slices": _clusters(
        "patient", [*range(1, 11), *range(1, 11), *range(1, 10), 78], "dice", 0.8
    ),
    "20 series × 12 times": _forecasts(20, 12, 0.3, 0.4),
    "3 series × 80 times": _forecasts(3, 80, 0, 0.4),
    "1 series × 200 times": _forecasts(1, 200, 0, 0.4),
    "300 skewed log losses": _log_losses(300, 0.25),
    "100 questions × 5 samples, skewed": _sampled(100, 5, 2.5),
    "2 seeds × 200 instances": _seeds(2, 200, 1.0),
    "5 seeds × 100 instances": _seeds(5, 100, 1.0),
}


def failing_the_worst_fold(trials: int, lead: float) -> pd.DataFrame:
    """On 12 datasets of 4 folds, `new` crashes where it would do worst. A trial is a measure."""
    rng = np.random.default_rng(0)
    scores = rng.normal(0.7, 0.03, (2, trials, 12, 4)) + rng.uniform(-0.1, 0.1, (trials, 12, 1))
    scores[0] += lead
    scores[0][scores[0] == scores[0].min(axis=2, keepdims=True)] = np.nan
    levels = [["new", "old"], [f"accuracy@{trial}" for trial in range(trials)], range(12), range(4)]
    index = pd.MultiIndex.from_product(levels, names=["learner", "measure", "dataset", "fold"])
    return pd.DataFrame({"value": scores.ravel()}, index).reset_index()
