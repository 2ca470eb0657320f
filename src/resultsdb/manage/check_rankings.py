"""Recomputing what is cached, to compare."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import sqlalchemy as sa

from resultsdb.analysis.overall_scores import score_rows
from resultsdb.errors import ResultsError
from resultsdb.ranking.all_pairs import shared_measures
from resultsdb.ranking.cache.analyses import Analysis, cached_leaderboard
from resultsdb.ranking.cache.pair_tests import Schedule, read_known, schedule_tests, stored_columns
from resultsdb.ranking.cache.rankings import SHOWN_SETTINGS, cell_row, columns_by_cell
from resultsdb.ranking.grids import Grid
from resultsdb.ranking.pair_tests import CellValues, TestedPairs, run_tests
from resultsdb.ranking.plan import Plan, make_plan
from resultsdb.ranking.verdicts import CellVerdicts, VerdictCounter, leaderboard_rows
from resultsdb.runtime.progress import Progress
from resultsdb.store import tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study
from resultsdb.tabular.grouping import Ints, pair_keys

# Another machine's mathematics library may differ in the last bits.
_CLOSE = 1e-9
_PAIR = ("first_id", "second_id")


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
    whole = [schedule for schedule in schedules if schedule.n_known == len(schedule.rows)]
    tested = [(schedule, 0) for schedule in whole if schedule.n_known]
    stored = {
        table: read_known(store, tested, [c.name for c in table.c if c.name not in _PAIR], table)
        for table in (tables.pair_tests, tables.pair_statistics)
    }
    verdicts, grids = [], plan.read_grids([schedule.cells[0] for schedule in whole])
    for done, (schedule, grid) in enumerate(zip(whole, grids, strict=True)):
        progress("Checking tests", done, len(whole))
        counters = [VerdictCounter(plan, c, schedule.tested_run_ids, False) for c in schedule.cells]
        parts = [next(read) if schedule.n_known else iter(()) for read in stored.values()]
        if _tests_hold(schedule, grid, zip(*parts, strict=True), counters, plan.grids.learner_ids):
            verdicts += [counter.finish() for counter in counters]
    if faulty := len(plan.cells) - len(verdicts):
        yield f"The stored tests are wrong or incomplete in {faulty} of {len(plan.cells)} cells."
        return
    yield from _cell_faults(store, analysis, plan, verdicts)
    shown = {name: getattr(analysis.settings, name) for name in SHOWN_SETTINGS}
    shown |= {"across": plan.across, "baseline_id": plan.selection.baseline_id}
    if not _holds(store, tables.rankings, analysis, [shown]):
        yield "The stored settings are wrong."
    if leaderboard_rows(plan, verdicts) != cached_leaderboard(store, analysis).rows:
        yield "The stored leaderboard is wrong."
    scores = []
    if analysis.settings.keeps_scores:
        with suppress(ResultsError):  # the refresh then kept none, and said why
            scores = score_rows(plan, analysis.id)
    if not _holds(store, tables.score_rows, analysis, scores, _is_close):
        yield "The stored scores are wrong."


def _holds(
    store: Store,
    table: sa.Table,
    analysis: Analysis,
    fresh: list[dict[str, Any]],
    is_same: Callable[[Any, Any], bool] = operator.eq,
) -> bool:
    """Whether the table has just these rows for the analysis."""
    query = sa.select(table).where(table.c.analysis_id == analysis.id)
    stored = store.rows(query.order_by(*(c for c in table.c if c.name in ("cell", "line"))))
    return len(stored) == len(fresh) and all(
        is_same(old._mapping[name], value)
        for old, new in zip(stored, fresh, strict=True)
        for name, value in new.items()
    )


def _is_close(stored: Any, fresh: Any) -> bool:
    if isinstance(stored, float) and isinstance(fresh, float):
        return math.isclose(stored, fresh, rel_tol=_CLOSE)
    return bool(stored == fresh)


def _cell_faults(
    store: Store, analysis: Analysis, plan: Plan, verdicts: list[CellVerdicts]
) -> Iterator[str]:
    cells = [{"cell": position, **cell_row(cell)} for position, cell in enumerate(verdicts)]
    if not _holds(store, tables.ranked_cells, analysis, cells):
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


def _stored_schedules(store: Store, plan: Plan, analysis: Analysis) -> list[Schedule]:
    if plan.across == "cases":
        return schedule_tests(store, plan, storing=False)
    # Tests across datasets are never reused, so only the counts lead to them.
    counts, schedules = tables.verdict_counts, []
    for position, cell in enumerate(plan.cells):
        query = sa.select(counts.c.learner_id, counts.c.tested_run_id)
        query = query.where(counts.c.analysis_id == analysis.id, counts.c.cell == position)
        tested = dict(store.rows(query))
        ids = np.array([tested.get(learner) or 0 for learner in plan.selection.learners], np.int32)
        schedules.append(Schedule([cell], cell.present, int((ids[cell.present] > 0).sum()), ids))
    return schedules


def _tests_hold(
    schedule: Schedule,
    grid: Grid,
    parts: Iterable[tuple[TestedPairs, ...]],
    counters: list[VerdictCounter],
    learner_ids: Ints,
) -> bool:
    """Whether each pair is stored once, as it is found afresh. Counts the fresh verdicts."""
    values = CellValues.of(grid, schedule.cells[0].rules.larger_value_is_better)
    measures = shared_measures(schedule, grid)
    n_found = 0
    for tests, statistics in parts:
        fresh = run_tests(values, tests["first"], tests["second"], measures)
        expected = stored_columns(fresh, learner_ids)
        pairs = np.sort(_pair_codes(tests))
        if (pairs[1:] == pairs[:-1]).any() or not _are_close(tests, expected[tables.pair_tests]):
            return False
        ragged = expected.get(tables.pair_statistics)
        if len(statistics["slot"]) != (len(ragged["slot"]) if ragged else 0):
            return False
        if ragged and not _are_close(_in_order(statistics), _in_order(ragged)):
            return False
        for cell, counter in zip(schedule.cells, counters, strict=True):
            counter.add(fresh[cell.slot])
        n_found += len(pairs)
    return n_found == math.comb(len(schedule.rows), 2)


def _pair_codes(pairs: TestedPairs) -> Ints:
    return pair_keys(pairs["first"], pairs["second"])


def _in_order(statistics: TestedPairs) -> TestedPairs:
    order = np.lexsort((statistics["slot"], _pair_codes(statistics)))
    return {name: column[order] for name, column in statistics.items()}


def _are_close(stored: TestedPairs, fresh: TestedPairs) -> bool:
    return all(
        (column == fresh[name]).all() or np.allclose(column, fresh[name], _CLOSE, 0, equal_nan=True)
        for name, column in stored.items()
    )
