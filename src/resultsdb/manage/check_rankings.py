"""Recomputing what is cached, to compare."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.grouping import Ints
from resultsdb.progress import Progress
from resultsdb.ranking.all_pairs import judge_cells
from resultsdb.ranking.cache.analyses import Analysis, cached_leaderboard
from resultsdb.ranking.cache.pair_tests import (
    STATISTIC_COLUMNS,
    TEST_COLUMNS,
    Schedule,
    read_known,
    schedule_tests,
)
from resultsdb.ranking.cache.rankings import SHOWN_SETTINGS, cell_row, columns_by_cell
from resultsdb.ranking.grids import Grid
from resultsdb.ranking.pair_tests import CellValues, TestedPairs, run_tests
from resultsdb.ranking.plan import Plan, make_plan
from resultsdb.ranking.verdicts import CellVerdicts, leaderboard_rows
from resultsdb.store import tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study

# Another machine's mathematics library may differ in the last bits.
_CLOSE = 1e-9


def cache_faults(
    store: Store, study: Study, analysis: Analysis, progress: Progress
) -> Iterator[str]:
    """Where a current analysis's stored tests, verdicts or leaderboard are not the fresh ones."""
    try:
        plan = make_plan(store, study, analysis.settings, progress)
    except ResultsError as error:
        if analysis.problem is None:
            yield f"There is a ranking where there should be none: {error}"
        return
    if analysis.problem is not None:
        yield "There is no ranking where there should be one."
        return
    schedules = _stored_schedules(store, plan, analysis)
    grids, faulty = plan.read_grids(plan.cells), 0
    for done, (schedule, grid) in enumerate(zip(schedules, grids, strict=True)):
        progress("Checking tests", done, len(schedules))
        faulty += not _tests_hold(store, schedule, grid, plan.grids.learner_ids)
    if faulty:
        yield f"The stored tests are wrong or incomplete in {faulty} of {len(schedules)} cells."
        return
    verdicts = judge_cells(store, plan, schedules, progress)
    yield from _cell_faults(store, analysis, plan, verdicts)
    shown = {name: getattr(analysis.settings, name) for name in SHOWN_SETTINGS}
    shown |= {"across": plan.across, "baseline_id": plan.selection.baseline_id}
    if _stored_rows(store, tables.rankings, analysis, [*shown]) != [shown]:
        yield "The stored settings are wrong."
    if leaderboard_rows(plan, verdicts) != cached_leaderboard(store, analysis).rows:
        yield "The stored leaderboard is wrong."


def _cell_faults(
    store: Store, analysis: Analysis, plan: Plan, verdicts: list[CellVerdicts]
) -> Iterator[str]:
    cells = [{"cell": position, **cell_row(cell)} for position, cell in enumerate(verdicts)]
    if _stored_rows(store, tables.ranked_cells, analysis, [*cells[0]]) != cells:
        yield "The stored cells are wrong."
    for table, fresh in columns_by_cell(plan, verdicts).items():
        cell, key, *_ = fresh
        order = np.lexsort((fresh[key], fresh[cell]))
        query = sa.select(*(sa.cast(table.c[name], sa.Double).label(name) for name in fresh))
        query = query.where(table.c.analysis_id == analysis.id).order_by(cell, key)
        stored = store.arrays(query)
        if len(stored[cell]) != len(order):
            yield f"The table {table.name} has too many or too few rows."
            continue
        for name, column in stored.items():
            if not _are_close({name: column}, {name: fresh[name][order]}):
                yield f"The stored values of {name} by cell are wrong."


def _stored_rows(
    store: Store, table: sa.Table, analysis: Analysis, names: list[str]
) -> list[dict[str, Any]]:
    query = sa.select(*table.c[*names]).where(table.c.analysis_id == analysis.id).order_by(names[0])
    return [dict(zip(names, row, strict=True)) for row in store.rows(query)]


def _stored_schedules(store: Store, plan: Plan, analysis: Analysis) -> list[Schedule]:
    if plan.across == "cases":
        return schedule_tests(store, plan, storing=False)
    # Tests across datasets are never reused, so only the verdicts lead to them.
    verdicts, schedules = tables.standings, []
    for position, cell in enumerate(plan.cells):
        query = sa.select(verdicts.c.learner_id, verdicts.c.entrant_id)
        query = query.where(verdicts.c.analysis_id == analysis.id, verdicts.c.cell == position)
        entrants = dict(store.rows(query))
        ids = np.array([entrants.get(each) or 0 for each in plan.selection.learners], np.int32)
        schedules.append(Schedule(cell, cell.present, int((ids[cell.present] > 0).sum()), ids))
    return schedules


def _tests_hold(store: Store, schedule: Schedule, grid: Grid, learner_ids: Ints) -> bool:
    cell, n = schedule.cell, len(schedule.rows)
    if schedule.n_known < n or n < 2:
        return schedule.n_known == n
    prepared = CellValues.of(grid.values, grid.failed, cell.rules.larger_value_is_better)
    sizes = np.bincount(prepared.case_sets[schedule.rows])
    n_pairs = n * (n - 1) // 2
    n_ragged = n_pairs - int((sizes * (sizes - 1) // 2).sum())
    for table, columns, expected in (
        (tables.pair_tests, (*TEST_COLUMNS, "first_learner_id"), n_pairs),
        (tables.pair_statistics, STATISTIC_COLUMNS, n_ragged),
    ):
        found = 0
        for stored in next(read_known(store, [(schedule, 0)], columns, table)):
            first, second = stored["first"], stored["second"]
            (fresh,) = run_tests(prepared, first, second, [(cell.rules, cell.statistic)])
            fresh["first_learner_id"] = learner_ids[first]
            pairs = np.sort(first.astype(np.int64) << 32 | second)
            if (pairs[1:] == pairs[:-1]).any() or not _are_close(stored, fresh):
                return False
            found += len(pairs)
        if found != expected:
            return False
    return True


def _are_close(stored: TestedPairs, fresh: TestedPairs) -> bool:
    return all(np.allclose(stored[name], fresh[name], _CLOSE, 0, equal_nan=True) for name in stored)
