"""What a report's sentences state, worked out from its findings. The words are in templates/."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from resultsdb.analysis.overall_scores import MeasureScores
from resultsdb.analysis.stability import Stability
from resultsdb.errors import ResultsError
from resultsdb.ranking.leaderboard import LeaderboardRow
from resultsdb.report.findings import (
    MOST_FOR_POST_HOC,
    Findings,
    PairVerdicts,
    has_intervals,
    number,
)
from resultsdb.stats.intervals import FEWEST_TO_RESAMPLE
from resultsdb.stats.registry import SIGNED_RANK
from resultsdb.store.catalogue import Measure
from resultsdb.tabular.grouping import Flags


class Rivals(NamedTuple):
    """The other learners, by how they stand against the leader or the baseline."""

    alike: list[str]
    worse: list[str]
    better: list[str]
    mixed: list[str]


class Order(NamedTuple):
    """Another way to rank the learners."""

    title: str
    first: str
    best: str
    leaders: str
    """The leader's value, written like the best."""
    is_clear: bool
    """Whether the leader alone comes first."""


@dataclass
class Facts:
    findings: Findings

    @cached_property
    def board(self) -> list[LeaderboardRow]:
        return [row for row in self.findings.ranking.leaderboard.rows if row.rank]

    @property
    def is_all_ties(self) -> bool:
        wins, _, losses = self.findings.totals
        return not (wins.any() or losses.any())

    @cached_property
    def scores(self) -> list[MeasureScores]:
        try:
            return [self.findings.scores(measure) for measure in self.findings.measures]
        except ResultsError:  # they cannot be compared where missing results are skipped
            return []

    @cached_property
    def leaders_range(self) -> tuple[float, float] | None:
        """Over a few datasets, which give no interval for the first measure."""
        findings, scores = self.findings, self.scores[0]
        leader = findings.learners.index(self.board[0].learner)
        values = findings.statistics(scores.measure).values[:, leader]
        is_whole = len(values) == len(findings.datasets) and np.isfinite(values).all()
        if is_whole and 1 < len(values) < FEWEST_TO_RESAMPLE and not has_intervals(scores):
            return values.min(), values.max()
        return None

    @cached_property
    def stability(self) -> Stability | None:
        try:
            return self.findings.stability()
        except ResultsError:  # one learner against a baseline has no rank to move
            return None

    @property
    def chances_of_first(self) -> dict[str, float]:
        stability = self.findings.stability()
        return dict(zip(stability.learners, stability.chance_first, strict=True))

    @property
    def most_often_first(self) -> str:
        chances = self.chances_of_first
        return max(chances, key=lambda learner: chances[learner])

    @cached_property
    def orders(self) -> list[Order]:
        orders = [
            self._order("wins", [row.wins for row in self.board], True, "{:,.0f}".format),
            self._order("mean rank", [row.mean_rank for row in self.board], False, "{:.2f}".format),
        ]
        for scores in self.scores:
            by_name = dict(zip(scores.learners, scores.estimate, strict=True))
            estimates = [by_name[row.learner] for row in self.board]
            orders.append(self._order(scores.title, estimates, scores.higher_is_better, number))
        return orders

    def _order(
        self, title: str, column: object, higher_is_better: bool, write: Callable[[float], str]
    ) -> Order:
        values = np.array(column, float)
        merits = np.nan_to_num(values if higher_is_better else -values, nan=-np.inf)
        best = int(np.argmax(merits))
        is_clear = bool((merits[1:] < merits[0]).all())
        first = self.board[best].learner
        return Order(title, first, write(values[best]), write(values[0]), is_clear)

    @property
    def rivals_on_single_datasets(self) -> Rivals:
        wins, _, losses = self.findings.pair_counts[:, 0, 1:]
        return self._rivals(wins > 0, losses > 0)

    @property
    def rivals_overall(self) -> Rivals:
        outcomes = np.array([verdicts.outcomes[0, 1:] for verdicts in self._overall(1)])
        return self._rivals(outcomes.max(axis=0) > 0, outcomes.min(axis=0) < 0)

    def _rivals(self, beats: Flags, loses: Flags) -> Rivals:
        return Rivals(
            alike=self._others(~beats & ~loses),
            worse=self._others(beats & ~loses),
            better=self._others(loses & ~beats),
            mixed=self._others(beats & loses),
        )

    def _others(self, chosen: Flags) -> list[str]:
        return list(compress(self.findings.learners[1:], chosen))

    def _overall(self, n_rows: int) -> list[PairVerdicts]:
        findings, n_learners = self.findings, len(self.findings.learners)
        return [findings.overall(measure, n_rows, n_learners) for measure in findings.measures]

    def p_value_against(self, learner: str) -> float:
        """On the first measure."""
        return float(self._overall(1)[0].p_values[0, self.findings.learners.index(learner)])

    @property
    def tells_of_holm(self) -> bool:
        return self.findings.adds_holm and len(self.findings.learners) <= MOST_FOR_POST_HOC

    @property
    def differing_after_holm(self) -> list[str]:
        by_measure = self._overall(len(self.findings.learners))
        p_values = np.array([verdicts.holm[0, 1:] for verdicts in by_measure])
        return self._others(np.fmin.reduce(p_values) < self.findings.plan.settings.alpha)

    @property
    def datasets_left_out(self) -> set[str]:
        """Of every measure."""
        plan = self.findings.plan
        names = {plan.selection.datasets[key.dataset_id] for key in plan.left_out}
        return names - set(self.findings.datasets)

    @property
    def measures_on_fewer_datasets(self) -> list[Measure]:
        measures, n_datasets = self.findings.measures, len(self.findings.datasets)
        return [m for m in measures if len(self.findings.cells_of(m)) < n_datasets]

    @property
    def has_failures(self) -> bool:
        return any(cell.coverage.has_failure.any() for cell in self.findings.plan.counted)

    @property
    def sizes(self) -> list[int]:
        """The cases in each cell. Of independent runs, each learner has its own number."""
        plan, sizes = self.findings.plan, list[int]()
        for cell, counted in zip(plan.cells, plan.counted, strict=True):
            runs = counted.coverage.n_rows[cell.present].tolist()
            sizes += runs if counted.is_independent else [cell.n_cases]
        return sizes

    @property
    def fewest_runs_paired(self) -> set[int | None]:
        choices = (cell.choice for cell in self.findings.plan.cells)
        return {choice.paired_from for choice in choices if len(choice.used) > 1}

    @property
    def uses_signed_ranks(self) -> bool:
        choices = (cell.choice for cell in self.findings.plan.cells)
        return any(SIGNED_RANK.name in (choice.used or [choice.test]) for choice in choices)

    @cached_property
    def measures_by_interval(self) -> dict[str, list[str]]:
        """By the method that gave their intervals."""
        measures: dict[str, list[str]] = {}
        for scores in filter(has_intervals, self.scores):
            measures.setdefault(scores.method, []).append(scores.measure.name)
        return measures
