"""Learners whose results are identical."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from resultsdb.analysis.samples import selected_measures
from resultsdb.experiment.names import counted, listed
from resultsdb.ranking.grids import Grid, Grids
from resultsdb.ranking.question import Question
from resultsdb.ranking.selection import select
from resultsdb.ranking.settings import Settings
from resultsdb.stats.equality import equal
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study
from resultsdb.tabular.grouping import Flags, Ints
from resultsdb.tabular.rows import Rows

_CASES_AT_A_GLANCE = 16


@dataclass(frozen=True)
class Duplicates:
    groups: list[list[str]]
    """Each has two or more learners, oldest first."""
    n_scores: list[int]
    """For each group, the values on which its learners agree."""
    n_learners: int
    measures: list[str]


def find_duplicates(store: Store, study: Study, settings: Settings) -> Duplicates:
    """Identical learners have the same cases, fail on the same ones, and are equal on the rest."""
    measures = selected_measures(store, study, settings)
    selection = select(store, study, settings, only=measures[0])
    names, measure_ids = list(selection.learners.values()), [m.tested_on_id for m in measures]
    grids = Grids(store, list(selection.learners), list(selection.datasets), measure_ids)
    groups: list[Ints] = [np.arange(len(names))]
    n_scores = np.zeros(len(names), np.int64)
    for grid in grids.read(list(grids.runs)):
        n_scores += (~np.isnan(grid.values)).sum(axis=1)
        groups = [part for rows in groups for part in _split(grid, rows, settings.tolerance)]
        if not groups:
            break
    groups = sorted((rows for rows in groups if n_scores[rows[0]]), key=lambda rows: int(rows[0]))
    return Duplicates(
        [[names[row] for row in rows] for rows in groups if len(rows) > 1],
        [int(n_scores[rows[0]]) for rows in groups if len(rows) > 1],
        len(names),
        [measure.name for measure in measures],
    )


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


def duplicates(question: Question) -> Rows:
    """Each learner whose results repeat those of an earlier one."""
    found = find_duplicates(question.store, question.study, question.settings)
    rows = [
        (name, first, n_scores)
        for (first, *others), n_scores in zip(found.groups, found.n_scores, strict=True)
        for name in others
    ]
    learners, measures = counted(found.n_learners, "learner"), listed(found.measures, most=8)
    conclusion = (
        f"{len(rows):,} of {learners} repeat{'s' * (len(rows) == 1)} another's results in "
        f"{measures}, so a win or loss against one counts more than once."
        if rows
        else f"Among {learners}, no two have identical results in {measures}."
    )
    return Rows(("learner", "same_as", "n_scores"), rows, [], [conclusion])
