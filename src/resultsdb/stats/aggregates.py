"""One score for each learner over many datasets, with an interval from a seeded bootstrap."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from resultsdb.stats._kernels.bradley_terry import BradleyTerry
from resultsdb.stats.arrays import Floats, Ints
from resultsdb.stats.intervals import (
    Estimates,
    bootstrap,
    percentile_interval,
    trimmed_means,
    widened,
)
from resultsdb.stats.ranks import ranks_with_failures_last
from resultsdb.stats.settings import DEFAULT_TOLERANCE, AggregateName, check_choice

_RATIO_LIMITS = 0.01, 100.0
_ELO_MEAN, _ELO_SCALE = 1000, 400 / math.log(10)


@dataclass(frozen=True)
class Contest:
    """Scores as [datasets, learners], with NaN for a missing one, and how to read them."""

    scores: Floats
    higher_is_better: bool
    baseline: int | None = None
    tolerance: float = DEFAULT_TOLERANCE

    @property
    def filled(self) -> Floats:
        """A missing score takes the worst learner's."""
        worst = (np.fmin if self.higher_is_better else np.fmax).reduce(self.scores, axis=1)
        return np.where(np.isnan(self.scores), worst[:, None], self.scores)


_Finish = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Aggregate:
    """An aggregate gives each dataset a term, and is a function of the terms' means."""

    title: str
    terms: Callable[[Contest], Floats]
    finish: Callable[[Floats], _Finish] = lambda terms: lambda means: means
    """From the terms to that function, which takes [resamples, learners]."""
    has_units: bool = False
    """Whether it keeps the measure's units and direction. Otherwise higher is better."""
    needs_baseline: bool = False
    """Whether it takes errors relative to a baseline's."""
    fewest_datasets: int = 1
    pools_runs: bool = False
    """Whether it takes the middle half of all runs, and resamples runs in place of datasets."""


def _win_rates(contest: Contest) -> Floats:
    errors = -contest.scores if contest.higher_is_better else contest.scores
    learners = errors.shape[1]
    beaten = learners - ranks_with_failures_last(errors, contest.tolerance)
    return np.asarray(beaten / (learners - 1))


def _elo(win_rates: Floats) -> _Finish:
    model = BradleyTerry(win_rates.mean(axis=0), len(win_rates))
    return lambda means: _ELO_MEAN + _ELO_SCALE * model.log_strengths(means)


def _log_ratios(contest: Contest) -> Floats:
    """A gap counts as level with the baseline, so that no third learner can move a score."""
    errors = contest.scores
    if contest.baseline is None or contest.higher_is_better or (errors < 0).any():
        raise ValueError("A skill score needs a baseline, and errors that are at least 0.")
    baseline = errors[:, [contest.baseline]]
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        ratios = errors / baseline
    ratios[np.isnan(ratios)] = 1.0
    return np.asarray(np.log(ratios.clip(*_RATIO_LIMITS)))


def _skill(log_ratios: Floats) -> _Finish:
    return lambda means: 1 - np.exp(means)


def _as_they_are(contest: Contest) -> Floats:
    return contest.filled


AGGREGATES: dict[AggregateName, Aggregate] = {
    "mean": Aggregate("mean", _as_they_are, has_units=True),
    "win-rate": Aggregate("win rate", _win_rates),
    "elo": Aggregate("Elo rating", _win_rates, _elo, fewest_datasets=2),
    "skill": Aggregate("skill score", _log_ratios, _skill, needs_baseline=True),
    "iqm": Aggregate("interquartile mean", _as_they_are, has_units=True, pools_runs=True),
}


def aggregate(
    matrix: ArrayLike,
    name: AggregateName = "mean",
    *,
    higher_is_better: bool = True,
    baseline: int | None = None,
    resamples: int = 1000,
    seed: int = 0,
    confidence: float = 0.95,
    tolerance: float = DEFAULT_TOLERANCE,
) -> Estimates:
    """Each learner's "mean", "win-rate", "elo" or "skill" from scores as [datasets, learners].

    NaN is a missing result. It counts as last, and takes the worst learner's value in a mean.
    "skill" takes errors, and the column of the `baseline`, whose value fills a gap. The interval
    is from resampling the datasets. There is none with fewer than 10, nor for a learner whose
    result is the same on all of them. For runs, see `interquartile_mean`.
    """
    check_choice("aggregate", name, AggregateName)
    kind, scores = AGGREGATES[name], _checked(matrix)
    if kind.pools_runs:
        raise ValueError(f"The {kind.title} needs every run: use interquartile_mean.")
    contest = Contest(scores, higher_is_better, baseline, tolerance)
    return over_datasets(kind, contest, resamples, seed, confidence)


def group_means(terms: Floats, groups: Ints) -> Floats:
    """[groups, learners] from [datasets, learners], where the groups are numbered from 0."""
    sizes = np.bincount(groups)
    sums = np.zeros((len(sizes), terms.shape[1]))
    with np.errstate(invalid="ignore"):
        np.add.at(sums, groups, terms / sizes[groups, None])
    return sums


def over_datasets(
    kind: Aggregate,
    contest: Contest,
    resamples: int,
    seed: int,
    confidence: float = 0.95,
    groups: Ints | None = None,
) -> Estimates:
    """Each of the `groups` of datasets counts as one, and is resampled whole."""
    terms = kind.terms(contest) if groups is None else group_means(kind.terms(contest), groups)
    n, learners = terms.shape
    finish, means = kind.finish(terms), trimmed_means(terms, np.ones(n), 0)
    estimate = finish(means(np.ones((1, n))))[0]
    draws = finish(bootstrap(means, [n], resamples, seed, learners))
    draws[:, (terms == terms[0]).all(axis=0)] = np.nan
    return percentile_interval(estimate, draws, n, n - 1, confidence)


def interquartile_mean(
    runs: Sequence[ArrayLike],
    *,
    test_train_ratio: ArrayLike = 0.0,
    groups: Ints | None = None,
    resamples: int = 1000,
    seed: int = 0,
    confidence: float = 0.95,
) -> Estimates:
    """The mean of the middle half of each learner's runs on all datasets.

    `runs` has a matrix [learners, runs] for each dataset, in which NaN is no run. Every dataset
    weighs the same, however many runs it has. The interval is from resampling the runs within
    each dataset, so it speaks of these datasets only. It needs two runs on each, and about 10 in
    all. Where the runs are folds, give `test_train_ratio`, once or for each dataset. With
    `groups`, which numbers each dataset's group from 0, every group weighs the same.
    """
    matrices = [np.atleast_2d(np.asarray(matrix, dtype=np.float64)) for matrix in runs]
    sizes = np.array([(~np.isnan(matrix)).sum(axis=1) for matrix in matrices]).T
    if not sizes.size or not sizes.all():
        raise ValueError("Every learner needs at least one run on every dataset.")
    groups = np.arange(len(matrices)) if groups is None else groups
    shares = 1 / np.bincount(groups)[groups]
    # A group's datasets may well err together, so the variance is that of one dataset a group.
    dependence = shares.sum() / (shares**2).sum()
    every = np.concatenate(matrices, axis=1)
    estimate, draws = np.empty(len(sizes)), np.empty((resamples, len(sizes)))
    for strata in np.unique(sizes, axis=0):
        rows, n = np.flatnonzero((sizes == strata).all(axis=1)), int(strata.sum())
        values = every[rows][~np.isnan(every[rows])].reshape(len(rows), n).T
        weights = shares / shares.mean() * strata.mean() / strata
        means = trimmed_means(values, np.repeat(weights, strata), n // 4)
        estimate[rows] = means(np.ones((1, n)))[0]
        resampled = bootstrap(means, strata.tolist(), resamples, seed)
        overlap = float(np.mean(strata * np.asarray(test_train_ratio)))
        draws[:, rows] = widened(resampled, estimate[rows], overlap * dependence + (dependence - 1))
    df = (sizes - 1).sum(axis=1) * (sizes > 1).all(axis=1)
    return percentile_interval(estimate, draws, sizes.sum(axis=1), df, confidence)


def normalize(matrix: ArrayLike, *, higher_is_better: bool = True) -> Floats:
    """Scores as [datasets, learners] on a scale from each dataset's worst (0) to its best (1).

    Where all the learners are level, each gets 1.
    """
    scores = _checked(matrix)
    scaled = on_scale_of(scores, scores, higher_is_better)
    return np.where(np.isnan(scores), 0.0, scaled.clip(0, 1))


def on_scale_of(values: Floats, scores: Floats, higher_is_better: bool) -> Floats:
    """Each row of `values`, with the worst finite score of that row as 0 and the best as 1."""
    sign = 1 if higher_is_better else -1
    finite = np.where(np.isfinite(scores), sign * scores, np.nan)
    worst = np.fmin.reduce(finite, axis=1, keepdims=True)
    best = np.fmax.reduce(finite, axis=1, keepdims=True)
    scaled = 1 - (best - sign * values) / np.where(best > worst, best - worst, 1)
    return np.where(np.isinf(values), sign * values > 0, scaled)


def _checked(matrix: ArrayLike) -> Floats:
    scores = np.asarray(matrix, dtype=np.float64)
    if scores.ndim != 2 or scores.shape[1] < 2 or not len(scores):
        raise ValueError("Scores must be a matrix: a row a dataset, and two or more learners.")
    if np.isnan(scores).all(axis=1).any():
        raise ValueError("Every dataset needs a score from at least one learner.")
    return scores
