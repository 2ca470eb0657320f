"""From a study and settings to the cells in which learners meet, and who meets there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.grouping import Flags, Floats, Ints
from resultsdb.names import counted, listed
from resultsdb.options import Across
from resultsdb.progress import Progress, silent
from resultsdb.ranking import limits
from resultsdb.ranking.coverage import natural_comparison
from resultsdb.ranking.folds import Folds
from resultsdb.ranking.grids import Grid, GridKey, Grids
from resultsdb.ranking.pair_tests import Rules
from resultsdb.ranking.selection import Selection, select
from resultsdb.ranking.settings import Settings
from resultsdb.ranking.survey import Surveyed, own_statistics, survey
from resultsdb.stats.pairs import enough_cases
from resultsdb.stats.ranks import mid_ranks
from resultsdb.stats.summaries import row_statistic
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Measure, Study


@dataclass(frozen=True)
class Cell:
    """Where each pair of ranked learners gets one verdict. Learners are given by their rows."""

    key: GridKey | None
    """None across datasets, where a measure has a single cell."""
    measure: Measure
    rules: Rules
    present: Ints
    missing: Ints
    statistic: Floats  # [grid rows]
    n_cases: int

    @property
    def dataset_id(self) -> int | None:
        return self.key.dataset_id if self.key else None


@dataclass(frozen=True)
class Plan:
    settings: Settings
    selection: Selection
    grids: Grids
    across: Across
    counted: list[Surveyed]
    left_out: list[Surveyed]
    is_missing: Flags  # [counted, learners]
    is_ranked: Flags  # [learners]

    @cached_property
    def present(self) -> Flags:
        """[counted, learners]: ranked, and not missing."""
        return self.is_ranked & ~self.is_missing

    @cached_property
    def own_statistics(self) -> Floats:
        """[counted, learners], NaN where a learner is not present."""
        return own_statistics(self.grids, self.counted, self.present, self.settings.tolerance)

    @cached_property
    def cell_ranks(self) -> Floats:
        """[counted, learners]: mid-ranks of the own statistics. NaN for those who take no part."""
        ranks = np.full(self.present.shape, np.nan)
        for i, (cell, present) in enumerate(zip(self.counted, self.present, strict=True)):
            sign = -1 if cell.measure.direction == "higher" else 1
            if self.settings.missing != "skip":
                ranks[i, self.is_ranked] = (present.sum() + 1 + self.is_ranked.sum()) / 2
            if present.any():
                own = self.own_statistics[i, present]
                ranks[i, present] = mid_ranks(sign * own, self.settings.tolerance)
        return ranks

    @cached_property
    def baseline_row(self) -> int | None:
        baseline = self.selection.baseline_id
        return None if baseline is None else list(self.selection.learners).index(baseline)

    @cached_property
    def cells(self) -> list[Cell]:
        if self.across == "cases":
            return [
                self._across_cases(*each) for each in zip(self.counted, self.present, strict=True)
            ]
        in_use = {cell.measure for cell in self.counted}
        return [self._across_datasets(m) for m in self.selection.measures if m in in_use]

    def read_grids(self, cells: Sequence[Cell]) -> Iterator[Grid]:
        """The values on which these cells are tested."""
        if self.across == "cases":
            return self.grids.read([cell.key for cell in cells if cell.key])
        return (self._grid_of_datasets(cell.measure) for cell in cells)

    def _across_cases(self, cell: Surveyed, present: Flags) -> Cell:
        settings, measure = self.settings, cell.measure
        ratio = settings.test_train_ratio
        if ratio is None:
            ratio = 1 / max(cell.n_folds - 1, 1)
        rules = Rules(
            settings.pair_test(ratio if settings.test == "corrected-t" else 0.0),
            measure.larger_value_is_better,
            measure.statistic,
            measure.direction == "higher",
            settings.decide_by == "ranks",
            settings.missing == "skip",
        )
        missing = np.flatnonzero(self.is_ranked & ~present & (settings.missing != "skip"))
        rows, n_cases = np.flatnonzero(present), cell.coverage.n_usual
        return Cell(cell.key, measure, rules, rows, missing, cell.statistic, n_cases)

    def _across_datasets(self, measure: Measure) -> Cell:
        grid, higher = self._grid_of_datasets(measure), measure.direction == "higher"
        test = self.settings.pair_test(relative=measure.has_units)
        rules = Rules(test, higher, "mean", higher, True, self.settings.missing == "skip")
        present = np.flatnonzero((grid.failed | ~np.isnan(grid.values)).any(axis=1))
        statistic = row_statistic(grid.values, "mean")
        return Cell(None, measure, rules, present, present[:0], statistic, len(grid.case_ids))

    def _grid_of_datasets(self, measure: Measure) -> Grid:
        """Datasets as the cases and own statistics as the values, with missing as failed."""
        cells = [i for i, cell in enumerate(self.counted) if cell.measure == measure]
        failed = self.is_missing[cells] & self.is_ranked & (self.settings.missing != "skip")
        dataset_ids = np.array([self.counted[i].key.dataset_id for i in cells])
        return Grid(dataset_ids, self.own_statistics[cells].T.copy(), failed.T.copy())


def make_plan(
    store: Store,
    study: Study,
    settings: Settings,
    progress: Progress = silent,
    with_other_learners: bool = False,
) -> Plan:
    """`with_other_learners` adds the unselected learners' rows at the foot of every grid."""
    selection = select(store, study, settings)
    if len(selection.learners) < 2:
        found = listed(f"only {name}" for name in selection.learners.values()) or "none"
        remedy = "Select more" if selection.other_learner_ids else "Ingest the results of another"
        raise ResultsError(f"A ranking needs two learners, and there is {found}. {remedy}.")
    limits.check_learners(len(selection.learners))
    grids = Grids(
        store,
        [*selection.learners, *(selection.other_learner_ids if with_other_learners else [])],
        list(selection.datasets),
        [measure.tested_on_id for measure in selection.measures],
        ignore_failed=settings.missing == "skip",
    )
    every = list(survey(grids, selection, Folds(store, study), settings.tolerance, progress))
    cells = [cell for cell in every if cell.coverage.counts(settings.missing)]
    if not cells:
        raise _no_cell_counts(every)
    enough = enough_for(settings, len(selection.learners))
    across = settings.across or natural_comparison([cell.coverage for cell in cells], enough)
    is_missing = np.array(
        [c.coverage.missing_learners(across, settings.missing, enough) for c in cells]
    )
    if settings.missing == "common":
        cells, is_missing = _common_cells(cells, is_missing, selection)
    is_ranked = _ranked_learners(is_missing, settings, selection)
    n_cells = len(cells) if across == "cases" else len(selection.measures)
    limits.check_tests(int(is_ranked.sum()), n_cells)
    kept = set(map(id, cells))
    left_out = [cell for cell in every if id(cell) not in kept]
    return Plan(settings, selection, grids, across, cells, left_out, is_missing, is_ranked)


def family_size(settings: Settings, n_learners: int) -> int:
    """The comparisons in a cell of so many learners, which a correction is made for."""
    return n_learners * (n_learners - 1) // 2 if settings.baseline is None else n_learners - 1


def enough_for(settings: Settings, n_learners: int) -> int:
    """The fewest cases with which a test among so many learners could be significant."""
    family = family_size(settings, n_learners)
    return enough_cases(settings.pair_test(), settings.alpha, settings.correction, family)


def _no_cell_counts(cells: list[Surveyed]) -> ResultsError:
    if not any(cell.coverage.has_value.any() for cell in cells):
        return ResultsError(
            "Nothing can be ranked: the selected learners have no score with a value for the "
            "selected datasets and measures. See what there is with `resultsdb list learners`."
        )
    return ResultsError(
        "Nothing can be ranked: no dataset and measure has results from half of the learners. "
        "Pass --learner to select those that share datasets, or --missing skip."
    )


def _common_cells(
    cells: list[Surveyed], is_missing: Flags, selection: Selection
) -> tuple[list[Surveyed], Flags]:
    common = ~is_missing.any(axis=1)
    if not common.any():
        names, gaps = list(selection.learners.values()), is_missing.sum(axis=0)
        worst = [names[row] for row in np.argsort(-gaps, kind="stable") if gaps[row]]
        raise ResultsError(
            f"Nothing can be ranked: every dataset and measure lacks one of {listed(worst)}. "
            "Pass --learner to select the others, or --missing lose."
        )
    return [cells[i] for i in np.flatnonzero(common)], is_missing[common]


def _ranked_learners(is_missing: Flags, settings: Settings, selection: Selection) -> Flags:
    if settings.missing == "skip":
        shared = (~is_missing).sum(axis=1) > 1
        is_ranked: Flags = (~is_missing[shared]).any(axis=0)
        cause, remedy = "no results that another learner has", "Check the dataset names."
    else:
        is_ranked = 2 * is_missing.sum(axis=0) <= len(is_missing)
        cause = f"too few results in more than half of {counted(len(is_missing), 'cell')}"
        remedy = "Pass --dataset to select those they share, or --missing skip."
    unranked = {
        each: name
        for (each, name), ranked in zip(selection.learners.items(), is_ranked, strict=True)
        if not ranked
    }
    if is_ranked.sum() < 2:
        names = listed(unranked.values())
        raise ResultsError(f"Fewer than two learners can be ranked: {names}: {cause}. {remedy}")
    if selection.baseline_id in unranked:
        raise ResultsError(f"The baseline {settings.baseline} has {cause}. {remedy}")
    return is_ranked
