"""Per-case values for one measure: as tests see them, and as own statistics sum them up."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.ranking.cells import SurveyedCell, own_values, tested_cells
from resultsdb.ranking.choice import CaseKind
from resultsdb.ranking.grids import Grid, Grids
from resultsdb.ranking.plan import Cell, Plan
from resultsdb.ranking.question import Question
from resultsdb.ranking.selection import (
    Selection,
    check_has_results,
    check_sliced,
    measures_named,
    measures_on_offer,
    ranked_by_default,
    select,
    sole_measure,
)
from resultsdb.ranking.settings import Settings
from resultsdb.stats import intervals
from resultsdb.stats.intervals import FEWEST_TO_RESAMPLE, Uncertain
from resultsdb.stats.summaries import row_statistic
from resultsdb.stats.units import StandardError, combined
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Measure
from resultsdb.tabular.grouping import Floats, Ints

_RESAMPLES_OF_A_GAP = 1000
_NOUNS: dict[CaseKind, str] = {
    "instances": "instance",
    "folds": "fold",
    "resamples": "split",
    "runs": "run",
    "unstated": "case",
}


class Samples:
    """The selected learners and datasets that have any score for the measure, oldest first."""

    def __init__(self, question: Question, measure: Measure | None = None) -> None:
        """With no `measure`, the settings must select just one. It need not have a direction."""
        store, study, settings = question.store, question.study, question.settings
        self.measure = measure or sole_measure(selected_measures(question))
        selection = select(store, study, settings, only=self.measure)
        cells = list(tested_cells(store, study, settings, self.measure))
        rows = np.flatnonzero(np.any([cell.coverage.n_rows for cell, _ in cells], axis=0))
        if not len(rows):
            check_sliced(settings)
            raise ResultsError(
                f"The selected learners have no {self.measure.name} on the selected datasets. "
                "See what there is with `resultsdb list learners`."
            )
        names = list(selection.learners.values())
        self.learners = [names[row] for row in rows]
        self.datasets = [selection.datasets[cell.key.dataset_id] for cell, _ in cells]
        # A learner with no run on a dataset is missing there, and has no failed cases.
        self.grids = [
            replace(grid, failed=grid.failed & (cell.coverage.n_rows > 0)[:, None]).take(rows)
            for cell, grid in cells
        ]
        self.overlaps = [cell.choice.needs_correction for cell, _ in cells]
        """For each dataset, whether its cases overlap too far to be taken as independent."""
        self.failures = np.array([grid.failed.sum(axis=1) for grid in self.grids])
        """[datasets, learners]. Under `--missing skip` no score counts as failed."""

    def means(self) -> Floats:
        """[datasets, learners], over the cases with a value."""
        return np.array([row_statistic(grid.values, "mean") for grid in self.grids])


class CaseValues:
    """What is behind some learners' own statistics on one dataset, in the measure's units."""

    def __init__(self, filled: Grid, cell: Cell | SurveyedCell, settings: Settings) -> None:
        statistic, values, units = cell.measure.statistic, filled.values, filled.units
        if statistic == "pred25":  # the mean of whether each error is small enough
            within = row_statistic(values.reshape(-1, 1), statistic, settings.tolerance)
            values, statistic = within.reshape(values.shape), "mean"
        self.statistic, self.seeds, self.balance = statistic, units.seeds, units.balance
        self.values = units.weighted(values, filled.case_ids, statistic.removeprefix("root_"))
        """[learners, units], so weighted that their statistic and its interval are the cases'."""
        self.scores = units.means(values, filled.case_ids)
        """Each unit's own mean. Both are NaN for a learner that is missing."""
        self.test_train_ratio = cell.choice.test_train_ratio
        """0 where the cases are independent."""
        self.noun = units.groups.noun if units.groups else _NOUNS[cell.choice.kind]
        """What one unit is."""

    @property
    def sizes(self) -> Ints:
        """Each learner's units with a value."""
        return np.asarray((~np.isnan(self.values)).sum(axis=1))

    @property
    def description(self) -> str:
        overlap = ", allowing for their overlap" if self.test_train_ratio else ""
        seeds = " and seeds" if self.seeds.size.any() else ""
        return f"the {self.noun}s{seeds}{overlap}"

    def standard_errors(self) -> Floats:
        of_units = intervals.standard_errors(self.values, self.test_train_ratio)
        return np.hypot(of_units, self.seeds.size)

    def means(self, values: Floats) -> Uncertain:
        """Of `values`, which are its own or on another scale."""
        means = intervals.uncertain_means(values, self.test_train_ratio)
        return self._with_seeds(means, np.arange(len(self.values)))

    def gaps(self, first: Ints, second: Ints, is_paired: bool) -> Uncertain:
        """The statistic of each row `first` less that of its `second`.

        Paired rows must have the same cases.
        """
        if self.statistic != "mean":
            return self._resampled_gaps(first, second)
        if is_paired:
            gaps = intervals.paired_gaps(self.values, first, second, self.test_train_ratio)
            return self._with_seeds(gaps, first, second)
        means = intervals.student_means(self.values)
        sides = [means.take(first), means.take(second)]
        return self._with_seeds(intervals.weighted_sum(sides, [1, -1]), first, second)

    def _with_seeds(self, of_units: Uncertain, *sides: Ints) -> Uncertain:
        of_units = of_units._replace(df=self.balance * of_units.df)
        errors = [StandardError(of_units.error, of_units.df), *map(self.seeds.of_rows, sides)]
        error, df = combined(*errors)
        return of_units._replace(error=error, df=df).where(error > of_units.error, of_units)

    def _resampled_gaps(self, first: Ints, second: Ints) -> Uncertain:
        scores = row_statistic(self.values, self.statistic)
        n = np.minimum(self.sizes[first], self.sizes[second])
        error = intervals.spread_of_gaps(self.resampled(_RESAMPLES_OF_A_GAP, 0).T, first, second)
        error[n < FEWEST_TO_RESAMPLE] = np.nan
        with np.errstate(invalid="ignore"):
            return Uncertain.student(scores[first] - scores[second], error, n - 1, n)

    def resampled(self, resamples: int, seed: int) -> Floats:
        """[resamples, learners]: the statistics of cases drawn with replacement."""
        ratio = self.test_train_ratio
        draws = intervals.resampled_statistics(self.values, self.statistic, ratio, resamples, seed)
        if self.seeds.size.any():
            luck = np.random.default_rng(seed).standard_t(self.seeds.df, draws.shape)
            draws += luck * self.seeds.size
        return draws


def case_values(plan: Plan, cells: Sequence[int], rows: Ints) -> Iterator[CaseValues]:
    """For these places in `plan.counted`. A failed case counts as in own statistics."""
    for i, grid in zip(cells, plan.grids.read([plan.counted[i].key for i in cells]), strict=True):
        cell, present = plan.counted[i], np.flatnonzero(plan.present[i])
        values = np.full(grid.values.shape, np.nan)
        values[present] = own_values(cell, grid, present, plan.settings)
        filled = replace(grid, values=values, failed=np.zeros(values.shape, bool))
        yield CaseValues(filled.take(rows), cell, plan.settings)


def stored_grids(store: Store, selection: Selection) -> Grids:
    """As they were ingested, with nothing averaged and no absent case counted as failed."""
    learners, datasets = list(selection.learners), list(selection.datasets)
    measure_ids = [measure.tested_on_id for measure in selection.measures]
    return Grids(store, learners, datasets, measure_ids, instances=selection.instances)


def selected_measures(question: Question) -> list[Measure]:
    every = measures_on_offer(question.store, question.study, question.settings)
    check_has_results(every)
    return measures_asked_for(every, question.settings)


def measures_asked_for(every: list[Measure], settings: Settings) -> list[Measure]:
    """Those named, else those ranked by default, else all there are."""
    if settings.measure:
        return measures_named(every, settings.measure)
    return ranked_by_default(every) or every
