"""Two learners' values side by side, wherever they meet, ready for any test of two samples."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import median_low

import numpy as np

from resultsdb.analysis.samples import Samples, samples_of, selected_measures
from resultsdb.errors import ResultsError
from resultsdb.grouping import Flags, Floats
from resultsdb.measures import how_to_set_direction
from resultsdb.options import Across
from resultsdb.ranking.grids import Grid
from resultsdb.ranking.pair_tests import CellValues, Rules, run_tests
from resultsdb.ranking.plan import Plan, enough_for, make_plan
from resultsdb.ranking.selection import named
from resultsdb.ranking.settings import Settings
from resultsdb.stats.summaries import row_statistic
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Measure, Study


@dataclass(frozen=True)
class Meeting:
    dataset: str | None
    """None across datasets, where the datasets are the cases."""
    measure: Measure
    grid: Grid
    """Two rows."""
    is_missing: Flags  # [2]
    """Who has too few results here to be tested."""

    @property
    def place(self) -> str:
        return f"{self.measure.name} {f'on {self.dataset}' if self.dataset else 'across datasets'}"

    @property
    def sign(self) -> int:
        """-1 where a smaller value is better. With no direction, the larger is taken as ahead."""
        measure = self.measure
        is_larger = measure.larger_value_is_better if self.dataset else measure.direction != "lower"
        return 1 if is_larger or measure.direction is None else -1

    @property
    def is_relative(self) -> bool:
        return self.dataset is None and self.measure.has_units

    @property
    def values(self) -> Floats:
        """[2, cases]: NaN where there is no row, and infinitely bad where a score failed."""
        if self.measure.direction is None and self.grid.failed.any():
            raise ResultsError(
                f"A failed or missing score counts as the worst, and for {self.place} it is not "
                f"known which that is. Say so with {how_to_set_direction(self.measure.name)}, "
                "or leave such scores out with --missing skip."
            )
        return np.where(self.grid.failed, -self.sign * np.inf, self.grid.values)

    def winner(self, settings: Settings) -> int:
        """1, -1 or 0: who wins on the leaderboard, should the test be significant."""
        measure, larger = self.measure, self.sign > 0
        rules = Rules(
            settings.pair_test(relative=self.is_relative),
            larger,
            measure.statistic,
            measure.direction != "lower",
            self.dataset is None or settings.decide_by == "ranks",
        )
        statistic = row_statistic(self.grid.values, measure.statistic, settings.tolerance)
        prepared = CellValues.of(self.grid, larger)
        return int(
            run_tests(prepared, np.array([0]), np.array([1]), [(rules, statistic)])[0]["winner"][0]
        )


@dataclass(frozen=True)
class HeadToHead:
    a: str
    b: str
    across: Across
    meetings: list[Meeting]
    has_cases: bool
    """Whether a typical run has more than one case."""


def head_to_head(
    store: Store,
    study: Study,
    settings: Settings,
    names: tuple[str, str],
    preferred: Across | None = None,
) -> HeadToHead:
    """As the leaderboard sees the two where it ranks both, and else from their results alone.

    Unless the settings say otherwise, one dataset is compared across its cases, single scores
    across datasets, and the rest as `preferred`, or as on the leaderboard.
    """
    learners = catalogue.names(store, tables.learners, study)
    ids = [named(learners, name, "learner") for name in names]
    a, b = (learners[each] for each in ids)
    if a == b:
        raise ResultsError(f"Name two different learners, not {a} twice.")
    every = list(_samples_of_both(store, study, settings, ids, (a, b)))
    size = median_low(len(grid.case_ids) for each in every for grid in each.grids)
    if len({dataset for each in every for dataset in each.datasets}) == 1:
        preferred = "cases"
    elif size == 1:
        preferred = "datasets"
    across = settings.across or preferred
    # Independent samples need no case in common, which is what the leaderboard counts.
    is_own = across == "cases" and settings.test == "rank-sum"
    plan = None if is_own else _plan_with(store, study, replace(settings, across=across), ids)
    across = across or (plan.across if plan else None)
    across = across or ("cases" if size >= enough_for(settings, 2) else "datasets")

    if across == "cases":
        meetings = list(_on_each_dataset(every, ids, plan, settings))
    elif plan:
        rows = _rows_in(plan, ids)
        meetings = [
            _meeting(None, cell.measure, grid, rows)
            for cell, grid in zip(plan.cells, plan.read_grids(plan.cells), strict=True)
        ]
    else:
        meetings = [_over_datasets(each, ids, settings) for each in every]
    if not meetings:
        raise ResultsError(f"{a} and {b} share no selected dataset. Pass --missing lose.")
    return HeadToHead(a, b, across, meetings, has_cases=size > 1)


def _samples_of_both(
    store: Store, study: Study, settings: Settings, ids: list[int], names: tuple[str, str]
) -> Iterator[Samples]:
    both = replace(settings, learner=names, tag=(), baseline=None)
    measures = selected_measures(store, study, settings)
    every = [samples_of(store, study, both, measure, may_be_empty=True) for measure in measures]
    for each, name in zip(ids, names, strict=True):
        if not any(each in samples.learner_ids for samples in every):
            raise ResultsError(
                f"{name} has no results for the selected datasets and measures. "
                "See what there is with `resultsdb list learners`."
            )
    if not any(len(samples.learners) == 2 for samples in every):
        raise ResultsError(f"{names[0]} and {names[1]} have no selected measure in common.")
    return (samples for samples in every if len(samples.learners) == 2)


def _plan_with(store: Store, study: Study, settings: Settings, ids: list[int]) -> Plan | None:
    """The leaderboard's plan, if there can be one that ranks both."""
    try:
        plan = make_plan(store, study, settings)
    except ResultsError:
        return None
    is_in = set(ids) <= plan.selection.learners.keys() and plan.is_ranked[_rows_in(plan, ids)].all()
    return plan if is_in else None


def _rows_in(plan: Plan, ids: list[int]) -> list[int]:
    return [list(plan.selection.learners).index(each) for each in ids]


def _meeting(dataset: str | None, measure: Measure, grid: Grid, rows: list[int]) -> Meeting:
    own = Grid(grid.case_ids, grid.values[rows], grid.failed[rows])
    is_empty = np.isnan(own.values) if dataset else np.isnan(own.values) & ~own.failed
    return Meeting(dataset, measure, own, np.asarray(is_empty.all(axis=1)))


def _on_each_dataset(
    every: list[Samples], ids: list[int], plan: Plan | None, settings: Settings
) -> Iterator[Meeting]:
    planned = {}
    if plan:
        datasets, flags = plan.selection.datasets, plan.is_missing[:, _rows_in(plan, ids)]
        planned = {
            (datasets[cell.key.dataset_id], cell.measure): missing
            for cell, missing in zip(plan.counted, flags, strict=True)
        }
    by_dataset: dict[str, list[Meeting]] = {}
    for samples in every:
        rows = [samples.learner_ids.index(each) for each in ids]
        for dataset, grid in zip(samples.datasets, samples.grids, strict=True):
            meeting, key = (
                _meeting(dataset, samples.measure, grid, rows),
                (dataset, samples.measure),
            )
            meeting = replace(meeting, is_missing=planned.get(key, meeting.is_missing))
            is_uncommon = settings.missing == "common" and plan and key not in planned
            if not is_uncommon and (settings.missing == "lose" or not meeting.is_missing.any()):
                by_dataset.setdefault(dataset, []).append(meeting)
    return (meeting for meetings in by_dataset.values() for meeting in meetings)


def _over_datasets(samples: Samples, ids: list[int], settings: Settings) -> Meeting:
    """With no other learners to say what the worst value is, a failed case fails its run."""
    measure = samples.measure
    values = np.array(
        [
            row_statistic(grid.values, measure.statistic, settings.tolerance)
            for grid in samples.grids
        ]
    ).T
    values[np.array([grid.failed.any(axis=1) for grid in samples.grids]).T] = np.nan
    grid = Grid(samples.dataset_ids, values, np.isnan(values) & (settings.missing == "lose"))
    return _meeting(None, measure, grid, [samples.learner_ids.index(each) for each in ids])
