"""What a report's sentences state, worked out from its findings. The words are in templates/."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from resultsdb.analysis.stability import Stability
from resultsdb.analysis.two_learners.differences import Differences
from resultsdb.errors import ResultsError
from resultsdb.ranking.leaderboard import LeaderboardRow
from resultsdb.report.findings import Findings, number
from resultsdb.stats.registry import SIGNED_RANK
from resultsdb.store.catalogue import Measure
from resultsdb.tabular.grouping import Flags


class Rivals(NamedTuple):
    """The other learners, by how they stand against the leader or the baseline."""

    alike: list[str]
    worse: list[str]
    better: list[str]
    mixed: list[str]
    disputed: list[str]
    """The test's ranks favour one of the two, and the scores the other, by some measure."""


class Lead(NamedTuple):
    """By how much the learner with the better overall score is ahead of the other."""

    ahead: str
    behind: str
    amount: float
    low: float
    high: float
    pair: int
    winner: str | None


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
    def stability(self) -> Stability | None:
        """Of two learners, the interval of their difference says more."""
        try:
            return self.findings.stability() if len(self.findings.learners) > 2 else None
        except ResultsError:  # there are too few cases to resample
            return None

    @cached_property
    def orders(self) -> list[Order]:
        orders = [
            self._order("wins", [row.wins for row in self.board], True, "{:,.0f}".format),
            self._order("mean rank", [row.mean_rank for row in self.board], False, "{:.2f}".format),
        ]
        for scores in self.findings.all_scores:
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

    def beating_the_leader(self, names: Sequence[str]) -> Iterator[tuple[str, int, int]]:
        """Those of them that win against it more often than they lose, with both counts."""
        for name in dict.fromkeys(names):
            wins, _, losses = self.findings.pair_counts[:, self.findings.learners.index(name), 0]
            if wins > losses:
                yield name, int(wins), int(losses)

    @property
    def leaders_row(self) -> int:
        """In the plan's arrays."""
        return int(self.findings.rows[self.findings.on_board()][0])

    def lead(self, pairs: Differences, other: str) -> Lead:
        """`pairs` are one of the findings' `leads`."""
        first, pair = self.findings.learners[0], self.findings.learners.index(other) - 1
        amount, *ends = (pairs.sign * float(figures[pair]) for figures in pairs.interval)
        winner = {1: first, 0: None, -1: other}[pairs.outcome[pair]]
        if amount < 0:
            return Lead(other, first, -amount, -max(ends), -min(ends), pair, winner)
        return Lead(first, other, amount, min(ends), max(ends), pair, winner)

    @property
    def has_case_intervals(self) -> bool:
        """Whether any overall difference has an interval that holds for these datasets only."""
        few = [pairs for pairs in self.findings.leads if pairs.is_from_cases]
        return any(np.isfinite(pairs.interval.low).any() for pairs in few)

    @cached_property
    def rivals(self) -> Rivals:
        leads = self.findings.leads
        is_disputed = np.array([pairs.disagrees for pairs in leads])
        outcomes = np.array([pairs.outcome for pairs in leads])
        beats, loses = (((outcomes == side) & ~is_disputed).any(axis=0) for side in (1, -1))
        return Rivals(
            alike=self._others(np.count_nonzero(outcomes, axis=0) == 0),
            worse=self._others(beats & (outcomes >= 0).all(axis=0)),
            better=self._others(loses & (outcomes <= 0).all(axis=0)),
            mixed=self._others(beats & loses),
            disputed=self._others(np.count_nonzero(is_disputed, axis=0) > 0),
        )

    def _others(self, chosen: Flags) -> list[str]:
        return list(compress(self.findings.learners[1:], chosen))

    @property
    def differing_after_holm(self) -> list[str]:
        """From the first learner, whose pairs come first."""
        least = np.fmin.reduce(self.findings.holm)
        return self._others(least < self.findings.plan.settings.alpha)

    @property
    def passes_holm(self) -> bool:
        """Whether any pair does."""
        return bool((np.array(self.findings.holm) < self.findings.plan.settings.alpha).any())

    @property
    def datasets_left_out(self) -> set[str]:
        """Of every measure."""
        plan = self.findings.plan
        names = {plan.selection.datasets[key.dataset_id] for key in plan.left_out}
        return names - set(self.findings.datasets)

    @property
    def measures_on_fewer_datasets(self) -> list[Measure]:
        measures, n_datasets = self.findings.measures, len(self.findings.datasets)
        return [m for m in measures if len(self.findings.plan.places_of(m)) < n_datasets]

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
        for scores in self.findings.all_scores:
            if scores.has_intervals:
                measures.setdefault(scores.method, []).append(scores.measure.name)
        return measures
