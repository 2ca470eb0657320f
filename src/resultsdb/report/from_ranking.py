"""One ranking, turned into the plain data that figures, tables and reports are made from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from resultsdb.analysis import matrices
from resultsdb.errors import ResultsError
from resultsdb.grouping import Flags, Floats, Ints
from resultsdb.progress import Progress
from resultsdb.ranking.question import Question
from resultsdb.ranking.rank import rank
from resultsdb.ranking.selection import named
from resultsdb.ranking.verdicts import CellVerdicts, Ranking
from resultsdb.report.findings import (
    CellOutcomes,
    DatasetRanks,
    HeadToHead,
    Outcomes,
    PairCounts,
    Quantity,
    Scores,
    Tallies,
)
from resultsdb.stats.summaries import row_std
from resultsdb.store.catalogue import Measure


def quantity(measure: Measure) -> Quantity:
    return Quantity(measure.name, measure.statistic, measure.direction == "higher")


@dataclass
class Findings:
    """The study is ranked once, when first needed."""

    question: Question
    progress: Progress
    keep_outcomes: bool = True
    """Whether each pair's verdicts will be asked for, which take memory."""

    @cached_property
    def ranking(self) -> Ranking:
        store, study, settings = self.question.store, self.question.study, self.question.settings
        return rank(store, study, settings, self.progress, keep_outcomes=self.keep_outcomes)

    @cached_property
    def learners(self) -> list[str]:
        """The ranked learners, after any baseline."""
        return matrices.ranked_rows(self.ranking)[0]

    @cached_property
    def _rows(self) -> Ints:
        return matrices.ranked_rows(self.ranking)[1]

    @cached_property
    def _counts(self) -> matrices.VerdictCounts:
        return matrices.verdict_counts(self.ranking)

    @property
    def baseline(self) -> str | None:
        return None if self.ranking.plan.baseline_row is None else self.learners[0]

    def measure(self, name: str | None) -> Measure:
        """With no name, the only one that is ranked."""
        if name is None:
            return matrices.only_measure(self.ranking)
        return next(each for each in matrices.counted_measures(self.ranking) if each.name == name)

    @cached_property
    def tallies(self) -> Tallies:
        found, first = self._counts, int(self.baseline is not None)
        counts = np.stack([found.wins, found.ties, found.losses]).sum(axis=2)
        return Tallies(
            found.learners[first:],
            [place.rank for place in self.ranking.leaderboard.rows if place.rank],
            found.datasets,
            found.n_cases,
            counts[:, :, first:],
            counts.sum(axis=2),
            self.baseline,
        )

    def dataset_ranks(self) -> DatasetRanks:
        plan = self.ranking.plan
        ids = np.array([cell.key.dataset_id for cell in plan.counted])
        datasets = list(dict.fromkeys(ids.tolist()))
        ranks = np.array([_mean(plan.cell_ranks[ids == each]) for each in datasets])
        names = [plan.selection.datasets[each] for each in datasets]
        return DatasetRanks(self.learners, names, ranks[:, self._rows])

    def pair_counts(self) -> PairCounts:
        n_rows = len(self.ranking.plan.is_ranked)
        wins, met = np.zeros((2, n_rows, n_rows), np.int32)
        for verdicts in self.ranking.verdicts:
            wins += _outcomes(verdicts) > 0
            met += self._meetings(verdicts)
        counts = np.stack([wins, met - wins - wins.T, wins.T])[:, self._rows][:, :, self._rows]
        if self.baseline is None:
            return PairCounts(self.learners, self.learners, counts)
        return PairCounts(self.learners[1:], self.learners[:1], counts[:, 1:, :1])

    def _meetings(self, verdicts: CellVerdicts) -> Flags:
        """[rows, rows]: the pairs that have a verdict in this cell, were there no baseline."""
        plan, cell = self.ranking.plan, verdicts.cell
        takes_part = np.zeros(len(plan.is_ranked), bool)
        takes_part[cell.present] = takes_part[cell.missing] = True
        meet = takes_part[:, None] & takes_part
        if cell.key is None and plan.settings.missing == "skip":
            present = plan.present[[each.measure == cell.measure for each in plan.counted]]
            meet &= present.T.astype(np.float32) @ present > 0
        np.fill_diagonal(meet, False)
        return meet

    def cell_outcomes(self) -> CellOutcomes:
        datasets, every = self.ranking.plan.selection.datasets, self.ranking.verdicts
        return CellOutcomes(
            self.learners,
            [datasets[each.cell.key.dataset_id] if each.cell.key else None for each in every],
            [each.cell.measure.name for each in every],
            lambda cell: _outcomes(every[cell])[self._rows].take(self._rows, axis=1),
        )

    def scores(self, measure: Measure) -> Scores:
        plan, found = self.ranking.plan, matrices.statistic_matrix(self.ranking, measure)
        cells = [cell for cell in plan.counted if cell.measure == measure]
        has_value = ~np.isnan(found.values)
        sds = np.full(found.values.shape, np.nan)
        if measure.statistic == "mean":  # an SD says nothing about a median or a share
            grids = plan.grids.read([cell.key for cell in cells])
            sds = np.array([row_std(grid.values[self._rows]) for grid in grids])
        ranks = np.where(has_value, found.ranks, np.inf)
        against, counts = None, self._counts
        if self.baseline is not None and plan.across == "cases":
            against = np.array([each[self._rows, self._rows[0]] for each in self._of(measure)])
        column = counts.measures.index(measure.name)
        return Scores(
            quantity(measure),
            found.learners,
            found.datasets,
            found.values,
            np.where(has_value, sds, np.nan),
            has_value & (ranks == ranks.min(axis=1, keepdims=True)),
            has_value & [cell.coverage.has_failure[self._rows] for cell in cells],
            against,
            np.stack([counts.wins, counts.ties, counts.losses])[:, :, column].sum(axis=1),
            _mean(found.ranks),
            self.baseline,
            plan.across,
        )

    def head_to_head(self, measure: Measure, names: Sequence[str]) -> HeadToHead:
        plan, found = self.ranking.plan, matrices.statistic_matrix(self.ranking, measure)
        columns = [self._column(name) for name in names]
        if columns[0] == columns[1]:
            raise ResultsError(f"Name two different learners, not {names[0]} twice.")
        if self.baseline is not None and 0 not in columns:
            raise ResultsError(f"With --baseline, one of the two must be {self.baseline}.")
        first, second = self._rows[columns]
        outcomes = np.array([each[first, second] for each in self._of(measure)])
        overall = None
        if plan.across == "datasets":
            ahead = np.nan_to_num(found.ranks[:, columns[1]] - found.ranks[:, columns[0]])
            overall, outcomes = int(outcomes[0]), np.sign(ahead).astype(np.int8)
        one, other = (self.learners[column] for column in columns)
        values = found.values[:, columns]
        cells = [cell for cell in plan.counted if cell.measure == measure]
        failures = np.array([cell.coverage.has_failure[[first, second]].any() for cell in cells])
        return HeadToHead(
            quantity(measure), one, other, found.datasets, values, outcomes, overall, failures
        )

    def _column(self, name: str) -> int:
        selected = self.ranking.plan.selection.learners
        learner = selected[named(selected, name, "learner")]
        if learner not in self.learners:
            raise ResultsError(
                f"{learner} is unranked, for want of results. Pass --missing skip to plot it."
            )
        return self.learners.index(learner)

    def _of(self, measure: Measure) -> Iterator[Outcomes]:
        return (_outcomes(each) for each in self.ranking.verdicts if each.cell.measure == measure)


def _outcomes(verdicts: CellVerdicts) -> Outcomes:
    assert verdicts.outcomes is not None
    return verdicts.outcomes


def _mean(ranks: Floats) -> Floats:
    """Of each column, over the rows in which it has one."""
    counts = (~np.isnan(ranks)).sum(axis=0)
    return np.asarray(np.nansum(ranks, axis=0) / np.where(counts, counts, np.nan))
