"""One look at every selected cell: its coverage, and each run's statistic."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from resultsdb.grouping import Flags, Floats, Ints
from resultsdb.progress import Progress
from resultsdb.ranking.coverage import Coverage
from resultsdb.ranking.folds import Folds
from resultsdb.ranking.grids import Grid, GridKey, Grids
from resultsdb.ranking.selection import Selection
from resultsdb.stats.summaries import row_statistic
from resultsdb.store.catalogue import Measure


@dataclass(frozen=True)
class Surveyed:
    """One dataset and one measure, with any row from a selected learner."""

    key: GridKey
    measure: Measure
    coverage: Coverage
    statistic: Floats  # [grid rows], over the cases with a value
    n_folds: int
    is_repeated: bool
    """Whether its cases are the folds of a repeated cross-validation."""


def survey(
    grids: Grids, selection: Selection, folds: Folds, tolerance: float, progress: Progress
) -> Iterator[Surveyed]:
    keys, n_learners = list(grids.runs), len(selection.learners)
    for done, (key, grid) in enumerate(zip(keys, grids.read(keys), strict=True)):
        progress("Reading scores", done, len(keys))
        if not grids.runs[key].sizes[:n_learners].any():
            continue
        coverage = Coverage.of(grid, n_learners)
        case_ids = grid.case_ids[~np.isnan(grid.values[:n_learners]).all(axis=0)]
        n_folds = folds.count(case_ids)
        for measure in selection.measures:
            if measure.tested_on_id == key.measure_id:
                statistic = row_statistic(grid.values, measure.statistic, tolerance)
                is_repeated = 1 < n_folds < len(case_ids)
                yield Surveyed(key, measure, coverage, statistic, n_folds, is_repeated)


def own_statistics(grids: Grids, cells: list[Surveyed], present: Flags, tolerance: float) -> Floats:
    """Each run's statistic over all its cases, as [cells, learners]. NaN where not `present`."""
    own = np.stack([cell.statistic[: present.shape[1]] for cell in cells])
    failing = [i for i, cell in enumerate(cells) if (cell.coverage.has_failure & present[i]).any()]
    for i, grid in zip(failing, grids.read([cells[i].key for i in failing]), strict=True):
        values = _with_failures_as_worst(grid, np.flatnonzero(present[i]), cells[i].measure)
        own[i, present[i]] = row_statistic(values, cells[i].measure.statistic, tolerance)
    # Opposite infinities leave a mean undefined, which must not count in a run's favour.
    worst = [[-np.inf if cell.measure.direction == "higher" else np.inf] for cell in cells]
    np.copyto(own, worst, where=np.isnan(own))
    own[~present] = np.nan
    return own


def _with_failures_as_worst(grid: Grid, rows: Ints, measure: Measure) -> Floats:
    """A failed case takes the worst value that any of these rows has for it, if one has."""
    values = grid.values[rows]
    worst = (np.fmin if measure.larger_value_is_better else np.fmax).reduce(values, axis=0)
    np.copyto(values, worst, where=grid.failed[rows])
    return values
