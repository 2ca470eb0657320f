"""Learners whose results are identical."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from resultsdb.analysis.samples import selected_measures, stored_grids
from resultsdb.experiment.names import counted, listed
from resultsdb.ranking.grids import Grid
from resultsdb.ranking.question import Question
from resultsdb.ranking.selection import check_sliced, select_runs
from resultsdb.stats.equality import equal
from resultsdb.tabular.grouping import Flags, Ints
from resultsdb.tabular.rows import Rows

_CASES_AT_A_GLANCE = 16


def duplicates(question: Question) -> Rows:
    """Each learner with the cases, the failures and the values of an earlier one."""
    store, study, settings = question.store, question.study, question.settings
    measures = selected_measures(question)
    selection = replace(select_runs(store, study, settings), measures=measures)
    names, grids = list(selection.learners.values()), stored_grids(store, selection)
    groups: list[Ints] = [np.arange(len(names))]
    n_scores = np.zeros(len(names), np.int64)
    for grid in grids.read(list(grids.runs)):
        n_scores += (~np.isnan(grid.values)).sum(axis=1)
        groups = [part for rows in groups for part in _split(grid, rows, settings.tolerance)]
        if not groups:
            break
    if not n_scores.any():
        check_sliced(settings)
    copies = [
        (names[row], names[first], int(n_scores[first]))
        for first, *others in sorted(group.tolist() for group in groups)
        for row in others
        if n_scores[first]
    ]
    learners = counted(len(names), "learner")
    compared = listed((measure.name for measure in measures), most=8)
    conclusion = f"Among {learners}, no two have identical results in {compared}."
    if copies:
        repeat = "repeats" if len(copies) == 1 else "repeat"
        conclusion = (
            f"{len(copies):,} of {learners} {repeat} another's results in {compared}, so a win or "
            "loss against one counts more than once."
        )
    return Rows(("learner", "same_as", "n_scores"), copies, notes=[conclusion])


def _split(grid: Grid, rows: Ints, tolerance: float) -> Iterator[Ints]:
    """The groups of two or more rows that are alike in this grid."""
    while len(rows) > 1:
        # A few cases tell nearly all learners apart, so only the rest are read in full.
        same = _like_first(grid, rows, slice(_CASES_AT_A_GLANCE), tolerance)
        same[same] = _like_first(grid, rows[same], slice(None), tolerance)
        if same.sum() > 1:
            yield rows[same]
        rows = rows[~same]


def _like_first(grid: Grid, rows: Ints, cases: slice, tolerance: float) -> Flags:
    values, failed = grid.values[rows, cases], grid.failed[rows, cases]
    alike = equal(values, values[0], tolerance) | np.isnan(values) & np.isnan(values[0])
    return np.asarray((alike & (failed == failed[0])).all(axis=1))
