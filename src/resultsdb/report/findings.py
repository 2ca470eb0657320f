"""What figures, tables and reports are made from: one ranking, as plain data.

Learners are in the leaderboard's order throughout.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from resultsdb.grouping import Flags, Floats, Ints

Outcomes = NDArray[np.int8]
"""1 for a win, 0 for a tie and -1 for a loss."""


class Quantity(NamedTuple):
    """A measure, as far as a reader needs to know it."""

    name: str
    statistic: str
    higher_is_better: bool

    def __str__(self) -> str:
        return f"{self.name} ({'higher' if self.higher_is_better else 'lower'} is better)"


@dataclass(frozen=True)
class Tallies:
    """The verdicts of the learners on the leaderboard, which a baseline is not."""

    learners: list[str]
    ranks: list[int]
    datasets: list[str]
    """Empty across datasets, where the counts have one layer for all of them."""
    n_cases: Ints  # [datasets]
    counts: Ints  # [wins ties losses, datasets, learners]
    dataset_counts: Ints  # [wins ties losses, datasets], with those of a baseline
    baseline: str | None


@dataclass(frozen=True)
class DatasetRanks:
    learners: list[str]
    datasets: list[str]
    ranks: Floats  # [datasets, learners], averaged over the measures


@dataclass(frozen=True)
class PairCounts:
    learners: list[str]
    opponents: list[str]
    counts: Ints  # [wins ties losses, learners, opponents]


@dataclass(frozen=True)
class CellOutcomes:
    """Every verdict, cell by cell."""

    learners: list[str]
    datasets: list[str | None]
    measures: list[str]
    outcomes: Callable[[int], Outcomes]
    """Of the cell at this position, as [learners, learners]."""


@dataclass(frozen=True)
class Scores:
    """Each run's statistic for one measure. A baseline is the first learner."""

    measure: Quantity
    learners: list[str]
    datasets: list[str]
    values: Floats  # [datasets, learners], NaN where a learner is missing
    sds: Floats  # NaN where there is none to show
    is_best: Flags
    has_failures: Flags
    against_baseline: Outcomes | None
    """None without a baseline, and across datasets."""
    counts: Ints  # [wins ties losses, learners]
    mean_ranks: Floats
    baseline: str | None
    across: str


@dataclass(frozen=True)
class RankGroups:
    """Learners by mean rank, and which of them a post-hoc test tells apart."""

    measure: Quantity
    learners: list[str]
    mean_ranks: Floats
    differ: Flags  # [learners, learners]
    critical_difference: float | None
    method: str
    remarks: list[str]


@dataclass(frozen=True)
class Samples:
    label: str
    by: str
    names: list[str]
    values: Sequence[Floats]
    remarks: list[str]


@dataclass(frozen=True)
class CellMeans:
    label: str
    learners: list[str]
    datasets: list[str]
    means: Floats  # [datasets, learners]


@dataclass(frozen=True)
class HeadToHead:
    measure: Quantity
    first: str
    second: str
    datasets: list[str]
    values: Floats  # [datasets, 2]
    outcomes: Outcomes  # [datasets], for the first
    overall: int | None
    """Across datasets, the one verdict. `outcomes` then only compares the values."""
    has_failures: Flags  # [datasets], for either


@dataclass(frozen=True)
class RankIntervals:
    learners: list[str]
    ranks: Floats
    low: Floats
    high: Floats
    method: str


def percent(part: Ints, whole: Ints) -> Floats:
    """NaN where there is no whole."""
    return np.asarray(100 * part / np.where(whole > 0, whole, np.nan))
