"""From a study and settings to the cells in which learners meet, and who meets there."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from operator import itemgetter

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.experiment.measures import is_share
from resultsdb.experiment.names import counted, listed
from resultsdb.options.declarations import Across
from resultsdb.ranking import limits
from resultsdb.ranking.cells import Coverage, SurveyedCell, TestedGrids, own_statistics
from resultsdb.ranking.choice import FEWEST_FOLDS, TestChoice
from resultsdb.ranking.grids import Grid, GridKey
from resultsdb.ranking.pair_tests import Rules
from resultsdb.ranking.selection import Selection, check_sliced, select
from resultsdb.ranking.settings import Settings
from resultsdb.runtime.progress import Progress, silent
from resultsdb.stats.pairs import enough_cases, least_factor
from resultsdb.stats.ranks import mid_ranks
from resultsdb.stats.settings import PairTest
from resultsdb.stats.summaries import row_statistic
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Measure, Study
from resultsdb.store.shifts import refuse_shifts
from resultsdb.tabular.grouping import Flags, Floats, Ints


@dataclass(frozen=True)
class Cell:
    """Where each pair of ranked learners gets one verdict. Learners are given by their rows."""

    key: GridKey | None
    """None across datasets, where a measure has a single cell."""
    measure: Measure
    choice: TestChoice
    shared: tuple[Rules, ...]
    """The rules of each measure that is tested on the same values, as mdmre is with mmre."""
    slot: int
    """This measure's place among them."""
    fingerprint: bytes
    present: Ints
    missing: Ints
    statistic: Floats  # [grid rows]
    n_cases: int

    @property
    def rules(self) -> Rules:
        return self.shared[self.slot]

    @property
    def dataset_id(self) -> int | None:
        return self.key.dataset_id if self.key else None


@dataclass(frozen=True)
class Plan:
    settings: Settings
    selection: Selection
    grids: TestedGrids
    across: Across
    counted: list[SurveyedCell]
    left_out: list[GridKey]
    """One for each cell that has rows and does not count."""
    is_missing: Flags  # [counted, learners]
    is_ranked: Flags  # [learners]
    repeating: list[SurveyedCell]
    """Set aside by default: their runs predict the instances on which accuracy is paired."""

    @cached_property
    def present(self) -> Flags:
        """[counted, learners]: ranked, and not missing."""
        return self.is_ranked & ~self.is_missing

    @cached_property
    def own_statistics(self) -> Floats:
        """[counted, learners], NaN where a learner is not present."""
        return own_statistics(self.grids, self.counted, self.present, self.settings)

    @cached_property
    def cell_ranks(self) -> Floats:
        """[counted, learners]: mid-ranks of the own statistics. NaN for those who take no part."""
        signs = [[-1 if cell.measure.direction == "higher" else 1] for cell in self.counted]
        ranks = mid_ranks(np.array(signs) * self.own_statistics, self.settings.tolerance)
        if self.settings.missing == "skip":
            return ranks
        last_places = (self.present.sum(axis=1, keepdims=True) + 1 + self.is_ranked.sum()) / 2
        return np.where(self.is_ranked & self.is_missing, last_places, ranks)

    @cached_property
    def n_datasets(self) -> int:
        return len({cell.key.dataset_id for cell in self.counted})

    def cases_of_each(self, count: Callable[[Coverage], Ints]) -> Ints:
        """[learners]: a count over the datasets. A case that several measures have is one."""
        most: dict[int, Ints] = {}
        for cell in self.counted:
            cases = count(cell.coverage)
            most[cell.key.dataset_id] = np.maximum(most.get(cell.key.dataset_id, cases), cases)
        return np.asarray(np.sum(list(most.values()), axis=0))

    def places_of(self, measure: Measure) -> list[int]:
        """Those of its cells among the `counted`."""
        return np.flatnonzero(self._measure_ids == measure.id).tolist()

    @cached_property
    def _measure_ids(self) -> Ints:
        return np.array([cell.measure.id for cell in self.counted])

    def datasets_at(self, places: Iterable[int]) -> list[str]:
        """The names of the datasets at these places among the `counted`."""
        return [self.selection.datasets[self.counted[i].key.dataset_id] for i in places]

    @cached_property
    def baseline_row(self) -> int | None:
        baseline = self.selection.baseline_id
        return None if baseline is None else list(self.selection.learners).index(baseline)

    @cached_property
    def cells(self) -> list[Cell]:
        if self.across == "cases":
            shared_rules = cache(self._shared_rules)
            return [
                self._across_cases(cell, present, *shared_rules(cell.measure, cell.choice))
                for cell, present in zip(self.counted, self.present, strict=True)
            ]
        return list(map(self._across_datasets, self.measures))

    @cached_property
    def measures(self) -> list[Measure]:
        """The selected ones that count on some dataset."""
        in_use = {cell.measure for cell in self.counted}
        return [measure for measure in self.selection.measures if measure in in_use]

    @cached_property
    def on_each_dataset(self) -> "Plan":
        """The same results across cases, uncorrected. It is kept, as its cells are slow to make."""
        return replace(self, across="cases", settings=replace(self.settings, correction="none"))

    @cached_property
    def over_datasets(self) -> "Plan":
        """The same across datasets."""
        return replace(self.on_each_dataset, across="datasets")

    def read_grids(self, cells: Sequence[Cell]) -> Iterator[Grid]:
        """The values on which these cells are tested."""
        if self.across == "cases":
            return self.grids.read([cell.key for cell in cells if cell.key])
        return (self._grid_of_datasets(cell.measure) for cell in cells)

    def _across_cases(
        self, cell: SurveyedCell, present: Flags, shared: tuple[Rules, ...], slot: int
    ) -> Cell:
        coverage = cell.coverage
        return Cell(
            key=cell.key,
            measure=cell.measure,
            choice=cell.choice,
            shared=shared,
            slot=slot,
            fingerprint=cell.fingerprint,
            present=np.flatnonzero(present),
            missing=np.flatnonzero(self.is_ranked & ~present & (self.settings.missing != "skip")),
            statistic=cell.statistic,
            n_cases=int(coverage.n_rows.max()) if cell.is_independent else coverage.n_units,
        )

    def _shared_rules(self, measure: Measure, choice: TestChoice) -> tuple[tuple[Rules, ...], int]:
        """The rules of the measures tested on the same values, and this one's place among them."""
        ratio = choice.test_train_ratio if choice.record.allows_for_overlap else 0.0
        test = self.settings.pair_test(ratio)
        test = replace(test, name=choice.test, caps_differences=not is_share(measure.name))
        by_ranks = self.settings.decide_by == "ranks"
        sharing = [
            measure if other.id == measure.id else other
            for other in self.selection.every_measure
            if other.tested_on_id == measure.tested_on_id
        ]
        shared = []
        for other in sharing:
            larger, higher = other.larger_value_is_better, other.direction == "higher"
            shared.append(
                Rules(test, larger, other.statistic, higher, by_ranks, choice.paired_from)
            )
        return tuple(shared), sharing.index(measure)

    def _across_datasets(self, measure: Measure) -> Cell:
        grid, higher = self._grid_of_datasets(measure), measure.direction == "higher"
        test = self.settings.pair_test(relative=measure.has_units)
        choice = TestChoice("unstated", test.name, 0.0, "datasets")
        rules = Rules(test, higher, "mean", higher, True)
        rows = np.flatnonzero((grid.failed | ~np.isnan(grid.values)).any(axis=1))
        statistic = row_statistic(grid.values, "mean")
        return Cell(
            None, measure, choice, (rules,), 0, b"", rows, rows[:0], statistic, len(grid.case_ids)
        )

    def _grid_of_datasets(self, measure: Measure) -> Grid:
        """Datasets as the cases and own statistics as the values, with missing as failed."""
        cells = self.places_of(measure)
        failed = self.is_missing[cells] | [self.counted[i].fails_too_often for i in cells]
        failed &= self.is_ranked & (self.settings.missing != "skip")
        dataset_ids = np.array([self.counted[i].key.dataset_id for i in cells])
        return Grid(dataset_ids, self.own_statistics[cells].T.copy(), failed.T.copy())


def make_plan(
    store: Store,
    study: Study,
    settings: Settings,
    progress: Progress = silent,
    with_other_learners: bool = False,
    measures: Sequence[Measure] = (),
    ranks_all: bool = False,
) -> Plan:
    """`with_other_learners` adds the unselected learners' rows at the foot of every grid.

    `measures` take the place of the settings' measures. With `ranks_all`, no learner is unranked,
    however much it lacks.
    """
    selection = select(store, study, settings, only=measures[0] if measures else None)
    selection = replace(selection, measures=list(measures or selection.measures))
    if len(selection.learners) < 2:
        there_is = listed(f"only {name}" for name in selection.learners.values()) or "none"
        remedy = "Select more" if selection.other_learner_ids else "Ingest the results of another"
        raise ResultsError(f"A ranking needs two learners, and there is {there_is}. {remedy}.")
    limits.check_learners(len(selection.learners))
    grids = TestedGrids(store, study, settings, selection, with_other_learners)
    n_learners = len(selection.learners)
    n_runs = {key: int((runs.rows < n_learners).sum()) for key, runs in grids.runs.items()}
    least = 1 if settings.missing == "skip" else n_learners / 2
    surveyed = grids.survey([key for key, n in n_runs.items() if n >= least], progress)
    cells = [cell for cell in map(itemgetter(0), surveyed) if cell.coverage.has_value.any()]
    if not cells:
        check_sliced(settings)
        raise _no_cell_counts(any(0 < n < least for n in n_runs.values()))
    repeating = [] if settings.measure or measures else _over_the_same_instances(cells, grids)
    set_aside = {cell.key for cell in repeating}
    cells = [cell for cell in cells if cell.key not in set_aside]
    gapped = {cell.key.dataset_id for cell in cells if _may_be_shifted(cell)}
    refuse_shifts(store, study, gapped, selection.learners.values())
    across = settings.across or _natural_comparison(cells, settings, n_learners)
    is_missing = np.array([_missing_learners(cell, across, settings) for cell in cells])
    if settings.missing == "common":
        cells, is_missing = _common_cells(cells, is_missing, selection)
    is_ranked = (
        np.ones(n_learners, bool)
        if ranks_all
        else _ranked_learners(cells, is_missing, settings, selection)
    )
    n_cells = len(cells) if across == "cases" else len(selection.measures)
    limits.check_tests(int(is_ranked.sum()), n_cells)
    kept = set_aside | {cell.key for cell in cells}
    shared = Counter(measure.tested_on_id for measure in selection.measures)
    unused = (key for key, n in n_runs.items() if n and key not in kept)
    left_out = [key for key in unused for _ in range(shared[key.measure_id])]
    return Plan(
        settings, selection, grids, across, cells, left_out, is_missing, is_ranked, repeating
    )


def _may_be_shifted(cell: SurveyedCell) -> bool:
    """Where folds are counted from both 0 and 1, no learner has them all."""
    coverage = cell.coverage
    return not cell.is_independent and coverage.n_rows.max() < len(coverage.is_usual)


def family_size(settings: Settings, n_learners: int) -> int:
    """The comparisons in a cell of so many learners, which a correction is made for."""
    return n_learners * (n_learners - 1) // 2 if settings.baseline is None else n_learners - 1


def enough_for(settings: Settings, n_learners: int, test: PairTest | None = None) -> int:
    """The fewest cases with which a test among so many learners could be significant."""
    family = family_size(settings, n_learners)
    return enough_cases(test or settings.pair_test(), settings.alpha, settings.correction, family)


def least_adjusted(p_value: float, settings: Settings, n_learners: int) -> float:
    """What the correction makes of a cell's least p-value."""
    return min(1.0, p_value * least_factor(settings.correction, family_size(settings, n_learners)))


def cases_to_compare(cell: SurveyedCell, settings: Settings, n_learners: int) -> tuple[int, int]:
    """How many cases a cell has, and how many it needs to be worth a verdict of its own."""
    coverage, record = cell.coverage, cell.choice.record
    n_cases, needed = coverage.n_units, enough_for(settings, n_learners)
    if cell.is_independent:
        n_cases = int(coverage.n_rows[coverage.has_value].min())
        if record.is_paired and not cell.choice.paired_from:
            n_cases = min(n_cases, coverage.n_held_by_most)
    elif record.tests_the_mean and not settings.named_test:
        needed = FEWEST_FOLDS
    return n_cases, needed


def is_bounded(measure: Measure, statistics: Floats) -> bool:
    """Whether no one of [datasets, learners] can wreck a mean, as an error of 377 would.

    A share is bounded, and an error is not. Any other score is taken to be while it keeps to the
    range of correlations and percentages.
    """
    if len(statistics) == 1 or is_share(measure.name):
        return True
    if measure.has_units or measure.direction == "lower":
        return False
    return not ((statistics < -1) | (statistics > 100)).any()


def _over_the_same_instances(cells: list[SurveyedCell], grids: TestedGrids) -> list[SurveyedCell]:
    """Seeds over one test set do not vary with the choice of instances, so they overstate a gap."""
    paired = {cell.key.dataset_id for cell in cells if cell.choice.kind == "instances"}
    if not paired or not any(cell.is_independent for cell in cells):
        return []
    paired &= grids.designs.accuracy_by_instance
    return [cell for cell in cells if cell.is_independent and cell.key.dataset_id in paired]


def _natural_comparison(cells: list[SurveyedCell], settings: Settings, n_learners: int) -> Across:
    counts = [cases_to_compare(cell, settings, n_learners) for cell in cells]
    if 2 * sum(n_cases >= needed for n_cases, needed in counts) > len(cells):
        return "cases"
    n_datasets = len({cell.key.dataset_id for cell in cells})
    if n_datasets >= enough_for(settings, n_learners):
        return "datasets"
    if n_datasets == 1 and any(cell.coverage.n_rows.max() > 1 for cell in cells):
        return "cases"
    least = least_adjusted(min(map(_least_p, cells)), settings, n_learners)
    return "cases" if least < settings.alpha else "datasets"


def _least_p(cell: SurveyedCell) -> float:
    """The least p-value that any pair could have in a cell."""
    coverage, choice = cell.coverage, cell.choice
    if not cell.is_independent:
        return choice.least_p(coverage.n_units, coverage.n_units)
    if choice.record.is_paired and not choice.paired_from:
        return choice.least_p(coverage.n_held_by_most, coverage.n_held_by_most)
    sizes = np.sort(coverage.n_rows * coverage.has_value)[-2:].tolist()
    return choice.least_p(*sizes)


def _missing_learners(cell: SurveyedCell, across: Across, settings: Settings) -> Flags:
    coverage = cell.coverage
    if across == "datasets" or settings.missing == "skip" or cell.is_independent:
        return ~coverage.has_value
    too_few = 2 * coverage.n_usual_values <= coverage.n_due
    return ~coverage.has_value | too_few & (coverage.n_usual > 0)


def _no_cell_counts(some_are_rarely_run: bool) -> ResultsError:
    if not some_are_rarely_run:
        return ResultsError(
            "Nothing can be ranked: the selected learners have no score with a value for the "
            "selected datasets and measures. See what there is with `resultsdb list learners`."
        )
    return ResultsError(
        "Nothing can be ranked: no dataset and measure has results from half of the learners. "
        "Pass --learner to select those that share datasets, or --missing skip."
    )


def _common_cells(
    cells: list[SurveyedCell], is_missing: Flags, selection: Selection
) -> tuple[list[SurveyedCell], Flags]:
    common = ~is_missing.any(axis=1)
    if not common.any():
        names, gaps = list(selection.learners.values()), is_missing.sum(axis=0)
        worst = [names[row] for row in np.argsort(-gaps, kind="stable") if gaps[row]]
        raise ResultsError(
            f"Nothing can be ranked: every dataset and measure lacks one of {listed(worst)}. "
            "Pass --learner to select the others, or --missing lose."
        )
    return [cells[i] for i in np.flatnonzero(common)], is_missing[common]


def _ranked_learners(
    cells: list[SurveyedCell], is_missing: Flags, settings: Settings, selection: Selection
) -> Flags:
    if settings.missing == "skip":
        shared = (~is_missing).sum(axis=1) > 1
        is_ranked: Flags = (~is_missing[shared]).any(axis=0)
        cause, remedy = "no results that another learner has", "Check the dataset names."
    else:
        is_ranked = 2 * is_missing.sum(axis=0) <= len(is_missing)
        if is_ranked.sum() == 1:  # it has beaten those that ran everywhere and failed
            is_ranked |= np.all([c.coverage.n_rows > c.coverage.n_values for c in cells], axis=0)
        cause = f"too few results in more than half of {counted(len(is_missing), 'cell')}"
        remedy = "Pass --dataset to select those they share, or --missing skip."
    unranked = {
        learner_id: name
        for (learner_id, name), ranked in zip(selection.learners.items(), is_ranked, strict=True)
        if not ranked
    }
    if is_ranked.sum() < 2:
        names = listed(unranked.values())
        raise ResultsError(f"Fewer than two learners can be ranked: {names}: {cause}. {remedy}")
    if selection.baseline_id in unranked:
        raise ResultsError(f"The baseline {settings.baseline} has {cause}. {remedy}")
    return is_ranked
