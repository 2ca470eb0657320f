"""By how much one learner leads another, how sure that is, and the verdict.

`compare`, `gate`, `table` and the report all take these figures from here, so they cannot disagree.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from resultsdb.analysis.samples import CaseValues
from resultsdb.analysis.wording import p_is
from resultsdb.experiment.names import counted
from resultsdb.ranking.grids import Grid
from resultsdb.ranking.pair_tests import CellValues, run_tests
from resultsdb.ranking.plan import Cell, Plan, enough_for, is_bounded
from resultsdb.ranking.remarks import tests_used
from resultsdb.ranking.verdicts import REASONS, CellVerdicts, VerdictCounter, has_verdict, judge
from resultsdb.stats import intervals
from resultsdb.stats._kernels.differences import row_blocks
from resultsdb.stats.intervals import FEWEST_TO_RESAMPLE, Estimates, Uncertain
from resultsdb.store.catalogue import Measure
from resultsdb.tabular.grouping import Flags, Floats, Ints, distinct, pair_keys, split


class Differences:
    """Rows `first` against rows `second` in one cell. Every array has an entry for each pair.

    Attributes:
        tests: The leaderboard's tests. They mean nothing where not `is_tested`.
        n: The cases, or across datasets the datasets, behind both the p-value and the difference.
        outcome: 1 where the first wins, -1 where it loses, and 0 for a tie.
        follows_cases: Where the verdict is the interval's, as the datasets are too few to test.
    """

    def __init__(
        self,
        plan: Plan,
        cell: Cell,
        grid: Grid,
        first: Ints,
        second: Ints,
        verdicts: CellVerdicts | None = None,
    ) -> None:
        """P-values are corrected as in `verdicts`, or else over the pairs given."""
        self.plan, self.cell, self.grid, self.first, self.second = plan, cell, grid, first, second
        values = CellValues.of(grid, cell.rules.larger_value_is_better)
        (self.tests,) = run_tests(values, first, second, [(cell.rules, cell.statistic)])
        is_present = np.isin([first, second], cell.present)
        self.is_tested: Flags = is_present.all(axis=0) & has_verdict(self.tests, cell)
        if verdicts is None:
            counter = VerdictCounter(plan, cell, first[:0], keep_outcomes=False)
            counter.add(self.tests, may_have_outsiders=True)
            verdicts = counter.finish()
        outcome, self._reasons = judge(self.tests, verdicts, plan.settings)
        is_missing = np.isin([first, second], cell.missing)
        wins, loses = is_present[0] & is_missing[1], is_missing[0] & is_present[1]
        self.outcome: Ints = np.select([self.is_tested, wins, loses], [outcome, 1, -1])
        self.n: Ints = self.tests["n"] * self.is_tested
        self.p_value = np.where(self.is_tested, self.tests["p_value"], np.nan)
        self.p_adjusted = verdicts.adjust(self.p_value)
        self.follows_cases = np.zeros(len(first), bool)

    @property
    def dataset(self) -> str | None:
        return self.plan.selection.datasets[self.cell.key.dataset_id] if self.cell.key else None

    @property
    def sign(self) -> int:
        """That of a difference which favours the first."""
        return 1 if self.cell.measure.direction == "higher" else -1

    @cached_property
    def is_relative(self) -> bool:
        """Whether each dataset's difference is divided by the mean size of its two scores."""
        return not self.cell.key and not is_bounded(self.cell.measure, self.grid.values.T)

    @property
    def is_right_or_wrong(self) -> Flags:
        """Only such cases have an interval that rests on no estimate of their spread."""
        return np.asarray(np.isinf(self.gaps.df) & (self.cell.key is not None))

    @property
    def is_from_cases(self) -> bool:
        """Whether an interval across datasets holds for these datasets only."""
        return not self.cell.key and self.cell.n_cases < FEWEST_TO_RESAMPLE

    @cached_property
    def gaps(self) -> Uncertain:
        """The first's score less the second's, and how sure that is."""
        gaps = self._on_cases() if self.cell.key else self._on_datasets()
        is_round_off = (self.tests["n_nonzero"] == 0) & (self.n > 0)
        gaps.estimate[is_round_off] = gaps.centre[is_round_off] = 0
        return gaps.where(self.is_tested, Uncertain.unknown(len(self.first)))

    @cached_property
    def interval(self) -> Estimates:
        """The difference and its 95% interval. NaN where there is none."""
        return self.gaps.interval()

    @property
    def disagrees(self) -> Flags:
        """Where there is a winner, but the ranks favour one learner and the scores the other."""
        is_against = self.outcome * self.sign * np.sign(self.gaps.estimate) < 0
        has_winner = self.is_tested & (self.outcome != 0) & ~self.follows_cases
        return np.asarray(has_winner & (is_against | self.tests["ranks_disagree"]))

    @property
    def has_too_few(self) -> Flags:
        """Where so few cases or datasets differ that the test could not have been significant."""
        is_by_test = self.is_tested & ~self.follows_cases
        return np.asarray((self._reasons == REASONS.index("too_few_cases")) & is_by_test)

    @property
    def tests_used(self) -> str:
        if self.follows_cases.any():
            return "t-tests of the mean difference, which hold for these datasets only"
        return tests_used([self.cell], self.plan.settings)

    def reason(self, pair: int) -> str:
        """As in the `comparisons` view."""
        return REASONS[self._reasons[pair]] if self.is_tested[pair] else "missing"

    def leads(self, tail: float) -> tuple[Floats, Floats]:
        """The least and the most by which the first may be better, each wrong with this chance."""
        low, high = self.gaps.bounds(tail)
        return (low, high) if self.sign > 0 else (-high, -low)

    def scaled(self, margin: float) -> Floats:
        """A margin in the measure's units, on the scale of the differences."""
        if not self.is_relative:
            return np.full(len(self.first), margin)
        return np.asarray(margin * self._weights.sum(axis=1))

    def in_words(self, pair: int) -> str:
        """The verdict as a clause, with its figures in brackets."""
        names = list(self.plan.selection.learners.values())
        a, b = names[self.first[pair]], names[self.second[pair]]
        if self.disagrees[pair]:
            by_score, by_ranks = (a, b) if self.sign * self.gaps.estimate[pair] > 0 else (b, a)
            claim = f"the test's ranks favour {by_ranks}, but {by_score} has the better score"
        elif self.outcome[pair]:
            claim = f"{a} is {'better' if self.outcome[pair] > 0 else 'worse'} than {b}"
        elif self.has_too_few[pair]:
            units = "cases" if self.cell.key else "datasets"
            claim = f"neither is significantly better, as too few {units} differ"
        else:
            claim = "neither is significantly better"
        return f"{claim} ({'; '.join(self._figures(pair))})"

    def _figures(self, pair: int) -> Iterator[str]:
        estimate, low, high = (figures[pair] for figures in self.interval)
        if not np.isnan(self.p_adjusted[pair]):
            yield p_is(self.p_adjusted[pair])
        if not np.isfinite(estimate):
            yield "no finite difference"
        else:
            write = ("{:.1%}" if self.is_relative else "{:.3g}").format
            reach = "" if np.isnan(low) else f", from {write(low)} to {write(high)}"
            kind = "relative difference" if self.is_relative else "difference"
            yield f"{kind} {write(estimate)}{reach}"
        if n_failed := int(self.grid.failed[[self.first[pair], self.second[pair]]].sum()):
            yield (
                f"{counted(n_failed, 'failed or missing result')} counted as infinitely bad in "
                "the test, and as the worst value in the difference"
            )

    @cached_property
    def _filled(self) -> Grid:
        """A failed case takes the worst value in its cell, and a missing result its dataset's."""
        grid, cell = self.grid, self.cell
        if not grid.failed.any():
            return grid
        worse = np.fmin if cell.rules.larger_value_is_better else np.fmax
        axis = None if cell.key else 0
        worst = worse.reduce(grid.values[cell.present], axis, initial=np.nan)
        values = np.where(grid.failed, worst, grid.values)
        return replace(grid, values=values, failed=np.zeros_like(grid.failed))

    def cases(self) -> CaseValues:
        """Every learner's, on one dataset."""
        return CaseValues(self._filled, self.cell, self.plan.settings)

    def _on_cases(self) -> Uncertain:
        gaps = np.array(Uncertain.unknown(len(self.first)))
        is_paired = self.tests["n_larger"] == 0
        if (apart := np.flatnonzero(self.is_tested & ~is_paired)).size:
            gaps[:, apart] = self.cases().gaps(self.first[apart], self.second[apart], False)
        for pairs in self._with_the_same_cases(np.flatnonzero(self.is_tested & is_paired)):
            rows, places = distinct(np.append(self.first[pairs], self.second[pairs]))
            first, second = places.reshape(2, -1)
            grid = self._filled.of_rows(rows)
            shared = np.where(np.isnan(grid.values).any(axis=0), np.nan, grid.values)
            cases = CaseValues(replace(grid, values=shared), self.cell, self.plan.settings)
            gaps[:, pairs] = cases.gaps(first, second, True)
        return Uncertain(*gaps)

    def _with_the_same_cases(self, pairs: Ints) -> list[Ints]:
        """The pairs in groups that can be taken together. There is nearly always just one."""
        case_sets = CellValues.of(self._filled, True).case_sets
        keys = pair_keys(case_sets[self.first[pairs]], case_sets[self.second[pairs]])
        kinds, codes = distinct(keys)
        return [pairs[index] for index in split(codes, len(kinds))]

    def _on_datasets(self) -> Uncertain:
        parts = []
        for block in row_blocks(len(self.first), self.cell.n_cases):
            a, b = self._filled.values[self.first[block]], self._filled.values[self.second[block]]
            with np.errstate(invalid="ignore", over="ignore"):
                by_dataset = np.where(a == b, 0, (a - b) / self._sizes(a, b))
            parts.append(intervals.student_means(by_dataset))
        gaps = Uncertain(*np.concatenate(parts, axis=1))
        gaps.error[gaps.n < FEWEST_TO_RESAMPLE] = np.nan
        if not self.is_from_cases:
            return gaps
        # A test across datasets sees each learner's own cases, which may not be the shared ones.
        pooled = self._pooled
        is_same = np.isclose(pooled.estimate, gaps.estimate, atol=1e-12) | self.follows_cases
        return pooled.where(pooled.is_known & is_same, gaps)

    def _sizes(self, a: Floats, b: Floats) -> Floats:
        """What the difference of two scores is divided by. NaN where there is none."""
        sizes = np.abs(a) / 2 + np.abs(b) / 2
        return np.where(np.isnan(sizes) | (self.is_relative & (sizes > 0)), sizes, 1.0)

    @property
    def _weights(self) -> Floats:
        """[pairs, datasets]: the part of each dataset's difference in their mean."""
        sizes = self._sizes(self._filled.values[self.first], self._filled.values[self.second])
        return np.nan_to_num(1 / sizes / np.maximum(self.tests["n"], 1)[:, None])

    @cached_property
    def _pooled(self) -> Uncertain:
        """The mean of the differences on each dataset, as uncertain as their cases leave it."""
        plan = self.plan.on_each_dataset
        places = plan.places_of(self.cell.measure)
        if any(plan.counted[i].coverage.n_rows.max() < 2 for i in places):
            return Uncertain.unknown(len(self.first))
        on_each = differences(plan, self.first, self.second, [plan.cells[i] for i in places])
        return intervals.mean_of_datasets([pairs.gaps for pairs in on_each], self._weights.T)

    def follow_cases(self) -> None:
        """Let the interval give the verdict, wherever the cases give an interval."""
        self.follows_cases = self.is_tested & ~np.isnan(self._pooled.interval().low)
        p_value = np.where(self.follows_cases, self.gaps.p_value(), self.p_value)
        self.p_value = self.p_adjusted = p_value
        winner = self.sign * np.where(self.gaps.estimate > 0, 1, -1)
        by_cases = winner * (p_value < self.plan.settings.alpha)
        self.outcome = np.where(self.follows_cases, by_cases, self.outcome)


def differences(
    plan: Plan, first: Ints, second: Ints, cells: Sequence[Cell | CellVerdicts]
) -> Iterator[Differences]:
    """In each of these cells of the plan. Pass a ranking's verdicts to get its correction."""
    plain = [cell.cell if isinstance(cell, CellVerdicts) else cell for cell in cells]
    for cell, given, grid in zip(plain, cells, plan.read_grids(plain), strict=True):
        verdicts = given if isinstance(given, CellVerdicts) else None
        yield Differences(plan, cell, grid, first, second, verdicts)


def overall(
    plan: Plan, measure: Measure, first: Ints, second: Ints, ranked: Sequence[CellVerdicts] = ()
) -> Differences:
    """Over all the datasets: the test of the scores on each or, on only one, of its cases.

    Only where that is the ranking's own test does it take the ranking's correction, which is as in
    the verdicts `ranked`, or else over the pairs given.
    """
    n_datasets = len(plan.places_of(measure))
    uncorrected = replace(plan.settings, correction="none")
    are_too_few = 1 < n_datasets < min(enough_for(uncorrected, 2), FEWEST_TO_RESAMPLE)
    if are_too_few or (n_datasets > 1 and plan.across == "cases"):
        plan, ranked = plan.over_datasets, ()
    judged = [verdicts for verdicts in ranked if verdicts.cell.measure == measure]
    cells = [cell for cell in plan.cells if cell.measure == measure]
    (pairs,) = differences(plan, first, second, judged or cells)
    if are_too_few:
        pairs.follow_cases()
    return pairs
