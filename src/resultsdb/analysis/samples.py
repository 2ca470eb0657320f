"""Each selected run's per-case values for one measure, whether or not they can be ranked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.grouping import Floats, Ints
from resultsdb.ranking.cells import TestedGrids, own_values
from resultsdb.ranking.grids import Grid, GridKey
from resultsdb.ranking.plan import Plan
from resultsdb.ranking.selection import matching, select, sole_measure
from resultsdb.ranking.settings import Settings
from resultsdb.stats.intervals import resampled_statistics, standard_errors
from resultsdb.stats.summaries import row_statistic
from resultsdb.store import catalogue
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Measure, Study


@dataclass(frozen=True)
class CellMeans:
    """Each array is [datasets, learners].

    A run with a failed score has no mean, since that of its other cases would reward crashing.
    Under `--missing skip` no score counts as failed.
    """

    means: Floats
    sizes: Ints
    """Cases with a value."""
    failures: Ints


@dataclass(frozen=True)
class Samples:
    """The selected learners and datasets that have any score for the measure, oldest first."""

    measure: Measure
    learners: list[str]
    learner_ids: list[int]
    datasets: list[str]
    dataset_ids: Ints
    grids: list[Grid]
    """One a dataset, with a row for each of `learners`."""

    def cell_means(self) -> CellMeans:
        failures = np.array([grid.failed.sum(axis=1) for grid in self.grids])
        means = np.array([row_statistic(grid.values, "mean") for grid in self.grids])
        means[failures > 0] = np.nan
        sizes = np.array([(~np.isnan(grid.values)).sum(axis=1) for grid in self.grids])
        return CellMeans(means, sizes, failures)


@dataclass(frozen=True)
class CaseValues:
    """What is behind some learners' own statistics on one dataset, in the measure's units."""

    values: Floats  # [learners, cases], NaN for a learner that is missing
    statistic: Literal["mean", "median"]
    test_train_ratio: float
    """0 where the cases are independent."""
    noun: str
    """What one case is."""

    @property
    def description(self) -> str:
        overlap = ", allowing for their overlap" * bool(self.test_train_ratio)
        return f"the {self.noun}s{overlap}"

    def standard_errors(self) -> Floats:
        return standard_errors(self.values, self.test_train_ratio)

    def resampled(self, resamples: int, seed: int) -> Floats:
        """[resamples, learners]: the statistics of cases drawn with replacement."""
        ratio = self.test_train_ratio
        return resampled_statistics(self.values, self.statistic, ratio, resamples, seed)


def case_values(plan: Plan, cells: Sequence[int], rows: Ints) -> Iterator[CaseValues]:
    """For these places in `plan.counted`. A failed case counts as in own statistics."""
    for i, grid in zip(cells, plan.grids.read([plan.counted[i].key for i in cells]), strict=True):
        cell, present = plan.counted[i], np.flatnonzero(plan.present[i])
        values = np.full(grid.values.shape, np.nan)
        values[present] = own_values(cell, grid, present, plan.settings)
        ratio = cell.choice.test_train_ratio
        yield in_units(values[rows], cell.measure, ratio, "case", plan.settings.tolerance)


def in_units(
    values: Floats, measure: Measure, ratio: float, noun: str, tolerance: float
) -> CaseValues:
    """pred25 is the mean of whether each error is small enough."""
    if measure.statistic == "pred25":
        values = row_statistic(values.reshape(-1, 1), "pred25", tolerance).reshape(values.shape)
    return CaseValues(values, "median" if measure.statistic == "median" else "mean", ratio, noun)


def samples_of(
    store: Store,
    study: Study,
    settings: Settings,
    measure: Measure | None = None,
    may_be_empty: bool = False,
) -> Samples:
    """With no `measure`, the settings must select just one. It need not have a direction."""
    measure = measure or one_measure(store, study, settings)
    selection = select(store, study, settings, only=measure)
    ids, found = list(selection.learners), TestedGrids(store, study, settings, selection)
    keys = [GridKey(dataset, measure.tested_on_id) for dataset in selection.datasets]
    keys = [key for key in keys if key in found.runs]
    if not keys and not may_be_empty:
        raise ResultsError(
            f"The selected learners have no {measure.name} on the selected datasets. "
            "See what there is with `resultsdb list learners`."
        )
    rows = np.unique(np.concatenate([np.empty(0, int), *(found.runs[key].rows for key in keys)]))
    return Samples(
        measure,
        [selection.learners[ids[row]] for row in rows],
        [ids[row] for row in rows],
        [selection.datasets[key.dataset_id] for key in keys],
        np.array([key.dataset_id for key in keys]),
        [Grid(grid.case_ids, grid.values[rows], grid.failed[rows]) for grid in found.read(keys)],
    )


def selected_measures(store: Store, study: Study, settings: Settings) -> list[Measure]:
    """Those named, else those ranked by default, else all there are."""
    every = catalogue.measures(store, study)
    if not every:
        raise ResultsError("The study has no results. Store some with `resultsdb ingest FILE`.")
    if settings.measure:
        ids = matching({each.id: each.name for each in every}, settings.measure, "measure")
        return [each for each in every if each.id in ids]
    return [each for each in every if each.direction and each.kind == "quality"] or every


def one_measure(store: Store, study: Study, settings: Settings) -> Measure:
    return sole_measure(selected_measures(store, study, settings))
