"""One ranking, as the arrays that figures, tables and reports are made from.

Learners are the ranked ones, in the leaderboard's order, after any baseline.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from resultsdb.analysis import matrices
from resultsdb.analysis.friedman import FriedmanAnalysis
from resultsdb.analysis.overall_scores import MeasureScores
from resultsdb.analysis.stability import Stability
from resultsdb.analysis.two_learners.differences import Differences, differences, overall
from resultsdb.errors import ResultsError
from resultsdb.experiment.names import counted
from resultsdb.ranking.plan import Plan, enough_for, family_size
from resultsdb.ranking.question import Question
from resultsdb.ranking.remarks import CORRECTION_NAMES, tests_used
from resultsdb.ranking.selection import sole_measure
from resultsdb.ranking.settings import Settings
from resultsdb.ranking.verdicts import CellVerdicts, Ranking
from resultsdb.stats.corrections import adjust
from resultsdb.stats.summaries import row_statistic
from resultsdb.store.catalogue import Measure
from resultsdb.tabular.grouping import Flags, Floats, Ints

_MOST_FOR_POST_HOC = 200
_MOST_TESTS_FOR_HOLM = 500_000
T = TypeVar("T")
Outcomes = NDArray[np.int8]
"""1 for a win, 0 for a tie and -1 for a loss."""


@dataclass
class Findings:
    """The study is ranked once, when first needed."""

    question: Question
    keep_outcomes: bool = True
    """Whether each pair's verdicts will be asked for, which take memory."""
    _analyses: dict[Hashable, Any] = field(default_factory=dict)

    @cached_property
    def ranking(self) -> Ranking:
        return self.question.ranking(self.keep_outcomes)

    @property
    def plan(self) -> Plan:
        return self.ranking.plan

    @cached_property
    def learners(self) -> list[str]:
        return matrices.ranked_rows(self.ranking)[0]

    @cached_property
    def rows(self) -> Ints:
        """Where each of `learners` is in the ranking's own arrays."""
        return matrices.ranked_rows(self.ranking)[1]

    @property
    def baseline(self) -> str | None:
        return None if self.plan.baseline_row is None else self.learners[0]

    def on_board(self, top: int | None = None) -> slice:
        """The first `top` learners of the leaderboard, which a baseline is not on."""
        first = int(self.baseline is not None)
        return slice(first, first + top if top else None)

    def first(self, top: int | None) -> slice:
        """The same, and any baseline."""
        return slice(self.on_board(top).stop)

    def among_first(self, names: Sequence[str], top: int | None) -> Ints:
        """Where those are among `names`, so that "the first 40" are the same in every figure."""
        return np.flatnonzero(np.isin(names, self.learners[self.first(top)]))

    def shortened(self, top: int | None) -> str:
        """What to say where the leaderboard is cut short."""
        n_ranked = len(self.learners[self.on_board()])
        if top and top < n_ranked:
            return f"The first {top:,} of the leaderboard's {n_ranked:,} learners."
        return ""

    @cached_property
    def measures(self) -> list[Measure]:
        return self.plan.measures

    def measure(self, name: str | None) -> Measure:
        """With no name, the only one that is ranked."""
        if name is None:
            return sole_measure(self.measures)
        return next(measure for measure in self.measures if measure.name == name)

    @cached_property
    def cells_by_dataset(self) -> dict[str, list[int]]:
        cells: dict[str, list[int]] = {}
        for index, dataset in enumerate(self.plan.datasets_at(range(len(self.plan.counted)))):
            cells.setdefault(dataset, []).append(index)
        return cells

    @cached_property
    def datasets(self) -> list[str]:
        return list(self.cells_by_dataset)

    def statistics(self, measure: Measure) -> Floats:
        """[datasets, learners]: own statistics, NaN where a learner is missing."""
        return self.plan.own_statistics[self.plan.places_of(measure)][:, self.rows]

    def ranks(self, measure: Measure) -> Floats:
        """[datasets, learners]: those that `mean_rank` averages."""
        return self.plan.cell_ranks[self.plan.places_of(measure)][:, self.rows]

    def datasets_of(self, measure: Measure) -> list[str]:
        return self.plan.datasets_at(self.plan.places_of(measure))

    @property
    def has_chosen_score(self) -> bool:
        """Whether some score was asked for, other than each measure's usual one."""
        settings = self.plan.settings
        return any((settings.aggregate, settings.normalize, settings.weight_by))

    def scores(self, measure: Measure) -> MeasureScores:
        return self._once(MeasureScores, self.plan, measure=measure)

    @cached_property
    def all_scores(self) -> list[MeasureScores]:
        try:
            return list(map(self.scores, self.measures))
        except ResultsError:  # they cannot be compared where missing results are skipped
            return []

    def where(self, flags: Flags) -> list[str]:
        """The datasets of these counted cells, with the measures where it is not all of them."""
        if not flags.any():
            return []
        places = []
        for dataset, cells in self.cells_by_dataset.items():
            measures = [self.plan.counted[i].measure.name for i in cells if flags[i]]
            if len(measures) == len(cells):
                places.append(dataset)
            elif measures:
                places.append(f"{dataset} ({', '.join(measures)})")
        return places

    @property
    def skips_gaps(self) -> bool:
        return bool(self.question.settings.missing == "skip")

    @property
    def fate_of_failures(self) -> str:
        """What failed cases do, in a score."""
        return "are left out" if self.skips_gaps else "take the worst value of any learner"

    def has_failures(self, measure: Measure) -> Flags:
        """[datasets, learners]."""
        return self.failures[self.plan.places_of(measure)][:, self.rows] > 0

    @cached_property
    def failures(self) -> Ints:
        """[counted cells, the plan's learners]: failed cases, other than of a missing result."""
        n_learners = len(self.plan.is_ranked)
        counts = np.array([cell.coverage.n_failed[:n_learners] for cell in self.plan.counted])
        return np.where(self.plan.is_missing, 0, counts)

    @cached_property
    def n_failed(self) -> dict[str, int]:
        """By learner. A case that fails under several measures is one."""
        most = [self.failures[cells].max(axis=0) for cells in self.cells_by_dataset.values()]
        names = self.plan.selection.learners.values()
        return dict(zip(names, np.sum(most, axis=0).tolist(), strict=True))

    @cached_property
    def verdicts(self) -> matrices.VerdictCounts:
        return matrices.VerdictCounts(self.ranking)

    @cached_property
    def totals(self) -> Ints:
        """[wins ties losses, learners]."""
        return np.asarray(self.verdicts.counts.sum(axis=(1, 2)))

    def outcomes(self, verdicts: CellVerdicts) -> Outcomes:
        """[learners, learners]: the row's against the column."""
        assert verdicts.outcomes is not None
        return verdicts.outcomes[self.rows].take(self.rows, axis=1)

    def outcomes_against(self, measure: Measure, opponent: int) -> Outcomes:
        """[cells, learners]."""
        others = np.delete(self.rows, opponent)
        pairs = others, np.full_like(others, self.rows[opponent])
        judged = [cell for cell in self.ranking.verdicts if cell.cell.measure == measure]
        # Testing these few pairs again is far quicker than reading the tests of all.
        outcomes = [cell.outcome for cell in differences(self.plan, *pairs, judged)]
        return np.insert(np.array(outcomes, np.int8), opponent, 0, axis=1)

    def compared(self, verdicts: CellVerdicts) -> Flags:
        """[learners, learners]: the pairs that have a verdict in this cell."""
        plan, cell = self.plan, verdicts.cell
        takes_part = np.isin(self.rows, [*cell.present, *cell.missing])
        compared: Flags = takes_part[:, None] & takes_part
        if cell.key is None and plan.settings.missing == "skip":
            present = plan.present[self.plan.places_of(cell.measure)][:, self.rows]
            compared &= present.T.astype(np.float32) @ present > 0
        if self.baseline is not None:
            compared[1:, 1:] = False
        np.fill_diagonal(compared, False)
        return compared

    @cached_property
    def pair_counts(self) -> Ints:
        """[wins ties losses, learners, opponents]."""
        wins, met = np.zeros((2, len(self.rows), len(self.rows)), np.int32)
        for verdicts in self.ranking.verdicts:
            wins += self.outcomes(verdicts) > 0
            met += self.compared(verdicts)
        return np.stack([wins, met - wins - wins.T, wins.T])

    def stability(self, resamples: int | None = None, seed: int = 0) -> Stability:
        return self._once(Stability, self.ranking, resamples=resamples or 2000, seed=seed)

    def friedman(self, measure: Measure, uncorrected: bool = False) -> FriedmanAnalysis:
        """Holm's correction applies unless the ranking has another, or none was asked for."""
        if len(self.learners) > _MOST_FOR_POST_HOC:
            raise ResultsError(
                f"A critical-difference diagram takes at most {_MOST_FOR_POST_HOC} learners, and "
                f"there are {len(self.learners):,}. Pass --learner or --tag to select some."
            )
        chosen = self.question.settings.correction
        correction = "holm" if chosen == "none" and not uncorrected else chosen
        return self._once(FriedmanAnalysis, self.plan, measure=measure, correction=correction)

    def _once(self, analyse: Callable[..., T], *given: Any, **options: Hashable) -> T:
        """A report's sentences and figures draw on the same analyses."""
        key = analyse, *options.items()
        if key not in self._analyses:
            self._analyses[key] = analyse(*given, **options)
        return cast(T, self._analyses[key])

    def pairs(self, n_learners: int, n_leading: int | None = None) -> tuple[Ints, Ints]:
        """The rows of the first learners, each with those after it, or of only the leading ones."""
        n_leading = 1 if self.baseline else n_leading or n_learners
        first, second = np.triu_indices(n_leading, 1, n_learners)
        return self.rows[first], self.rows[second]

    def overall(self, measure: Measure, n_learners: int) -> Differences:
        """Over all the datasets, for the `pairs` of the first learners."""
        return self._once(self._overall, measure=measure, n_learners=n_learners, n_leading=None)

    def _overall(self, measure: Measure, n_learners: int, n_leading: int | None) -> Differences:
        pairs = self.pairs(n_learners, n_leading)
        return overall(self.plan, measure, *pairs, self.ranking.verdicts)

    @cached_property
    def leads(self) -> list[Differences]:
        """By each measure, the first learner against the others over all the datasets."""
        return [self._overall(measure, len(self.rows), 1) for measure in self.measures]

    @property
    def n_pairs(self) -> int:
        return family_size(self.plan.settings, len(self.rows))

    @property
    def is_uncorrected(self) -> bool:
        """Whether the overall verdicts on many pairs each stand alone."""
        return self._overall_settings.correction == "none" and self.n_pairs > 1

    @cached_property
    def holm(self) -> list[Floats]:
        """By each measure, the overall p-values of all pairs as one family, if worth giving."""
        is_affordable = self.n_pairs * len(self.measures) <= _MOST_TESTS_FOR_HOLM
        if not (self.is_uncorrected and self.can_test_overall and is_affordable):
            return []
        every = (self.overall(measure, len(self.rows)) for measure in self.measures)
        return [adjust(pairs.p_value, "holm") for pairs in every]

    @cached_property
    def _overall_settings(self) -> Settings:
        """The ranking's correction holds only where its own verdicts are the overall ones."""
        every = [leads.plan.settings for leads in self.leads]
        return max(every, key=lambda settings: settings.correction != "none")

    @property
    def follows_cases(self) -> bool:
        return any(leads.follows_cases.any() for leads in self.leads)

    @cached_property
    def can_test_overall(self) -> bool:
        """Whether an overall verdict could be other than a tie."""
        if self.follows_cases:
            return True
        if len(self.datasets) == 1 or self.plan.across == "datasets":
            return any(verdicts.could_be_significant for verdicts in self.ranking.verdicts)
        return len(self.datasets) >= enough_for(self._overall_settings, len(self.learners))

    @property
    def can_test_corrected(self) -> bool:
        """Whether a test across the datasets could be, after the ranking's correction or Holm's."""
        settings = self.question.settings
        if settings.correction == "none":
            settings = settings.changed({"correction": "holm"})
        return len(self.datasets) >= enough_for(settings, len(self.learners))

    @cached_property
    def tests(self) -> str:
        """Such as `Wilcoxon signed-rank tests, as the cases are 10 folds, at alpha 0.05`."""
        settings = self.plan.settings
        return _with_level(tests_used(self.plan.cells, settings), settings)

    @cached_property
    def overall_tests(self) -> str:
        settings = self._overall_settings
        by_cases = {pairs.tests_used for pairs in self.leads if pairs.follows_cases.any()}
        others = [pairs.cell for pairs in self.leads if not pairs.follows_cases.any()]
        tests = filter(None, [tests_used(others, settings), *by_cases])
        return _with_level("; ".join(tests), settings)


def _with_level(tests: str, settings: Settings) -> str:
    correction = CORRECTION_NAMES.get(settings.correction)
    corrected = f", with the {correction} correction" if correction else ""
    return f"{tests}, at alpha {settings.alpha:g}{corrected}"


def with_direction(measure: Measure) -> str:
    return f"{measure.name} ({measure.direction} is better)"


def spell_counts(counts: Ints) -> str:
    wins, ties, losses = counts.tolist()
    return f"{counted(wins, 'win')}, {counted(ties, 'tie')}, {counted(losses, 'loss', 'losses')}"


def spell_estimate(scores: MeasureScores, place: int) -> str:
    estimate, low, high = scores.estimate[place], scores.low[place], scores.high[place]
    if np.isnan(low):
        return number(estimate)
    return f"{number(estimate)} (95% interval {number(low)} to {number(high)})"


def column_means(values: Floats) -> Floats:
    """Of each column, over the rows in which it has a value."""
    return row_statistic(values.T, "mean")


def number(value: float, digits: int = 3) -> str:
    """A score in a sentence or a label: `0.965`, `12.34`, `1,235`, `1.23e-07`."""
    size = abs(value)
    if not math.isfinite(value) or size >= 1e7 or 0 < size < 1e-4:
        return f"{value:.{digits - 1}e}"
    return f"{value:z,.{decimals_for(size, digits)}f}"


def numbers(values: Floats) -> list[str]:
    """For a column. Values up to 1 all have three decimals, if that tells the largest apart."""
    sizes = np.abs(values[np.isfinite(values)])
    is_share = sizes.size and 0.1 <= sizes.max() <= 1
    return [f"{value:z.3f}" if is_share else number(value) for value in values]


@lru_cache(maxsize=256)  # a table's row has one size
def decimals_for(size: float, digits: int = 3) -> int:
    """Enough for so many digits, or for one more above 1."""
    if size > 1:
        digits += 1
    return max(digits - math.ceil(math.log10(size or 1)), 0)


def p_value(p: float) -> str:
    return "p < 0.0001" if p < 0.0001 else f"p = {p:.4f}"
