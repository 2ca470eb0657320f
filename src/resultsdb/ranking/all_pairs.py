"""Every cell's verdicts: stored tests are read, and the rest are run on all cores."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import nullcontext
from itertools import groupby
from typing import NamedTuple

import numpy as np

from resultsdb.grouping import Ints, batches
from resultsdb.progress import Progress
from resultsdb.ranking.cache.pair_tests import PairWriter, Schedule, read_known
from resultsdb.ranking.pair_tests import CellValues, TestedPairs, run_tests
from resultsdb.ranking.plan import Plan
from resultsdb.ranking.verdicts import CellVerdicts, VerdictCounter, columns_needed
from resultsdb.ranking.workers import Workers, threads
from resultsdb.store.base import Store

_PAIRS_A_BLOCK = 65_000
_DIFFERENCES_A_BLOCK = 10_000_000
_DIFFERENCES_A_SMALL_CELL = 400_000
# Work handed out ahead of the results being taken, in pairs. A grid's values weigh a little too.
_MOST_UNDER_WAY = 1_000_000
_VALUES_A_PAIR = 100

HeadStart = Callable[[Schedule, CellVerdicts], int]
"""Adds counts that are already known, and says how many of the schedule they cover."""


class PairBlock(NamedTuple):
    """Some learners of a group, each against all before it, with a result for each schedule."""

    entrants: Ints
    results: Future[list[TestedPairs]]
    weight: int
    is_last: bool


def judge_cells(
    store: Store,
    plan: Plan,
    schedules: Sequence[Schedule],
    progress: Progress,
    writer: PairWriter | None = None,
    head_start: HeadStart | None = None,
    workers: Workers | None = None,
    keep_outcomes: bool = False,
) -> list[CellVerdicts]:
    counters = [
        VerdictCounter(plan, each.cell, each.tested_run_ids, keep_outcomes) for each in schedules
    ]
    starts = [
        head_start(schedule, counter.verdicts) if head_start else 0
        for schedule, counter in zip(schedules, counters, strict=True)
    ]
    unread = [i for i, schedule in enumerate(schedules) if schedule.n_known > max(starts[i], 1)]
    known = read_known(
        store, [(schedules[i], starts[i]) for i in unread], columns_needed(plan.settings)
    )
    groups, to_read = _groups(schedules), set(unread)
    total = sum(
        _n_pairs(len(schedules[i].rows)) - _n_pairs(start) for i, start in enumerate(starts)
    )
    done = 0
    untested = [[schedules[i] for i in group] for group in groups if _has_new(schedules[group[0]])]
    pool = nullcontext(workers) if workers else threads(most=1 if _are_small(untested) else None)
    with pool as (executor, n_workers, result_of):
        blocks = _ahead(_submit(executor, plan, untested), n_workers)

        def count(i: int, pairs: TestedPairs) -> None:
            nonlocal done
            counters[i].add(pairs, len(schedules[i].rows) > len(schedules[i].cell.present))
            done += len(pairs["first"])
            progress("Comparing pairs", done, total)

        for group in groups:
            for i in filter(to_read.__contains__, group):
                for pairs in next(known):
                    count(i, pairs)
            for block in blocks if _has_new(schedules[group[0]]) else ():
                for i, pairs in zip(group, result_of(block.results), strict=True):
                    count(i, pairs)
                    if writer:
                        writer.add(schedules[i], block.entrants, pairs)
                if block.is_last:
                    break
            for i in group:
                counters[i].finish()
    return [counter.verdicts for counter in counters]


def _groups(schedules: Sequence[Schedule]) -> list[list[int]]:
    """The schedules' positions, with those together that need the very same tests."""

    def tests_needed(i: int) -> object:
        schedule, cell = schedules[i], schedules[i].cell
        return cell.key or i, cell.rules.test, schedule.n_known, schedule.rows.tobytes()

    return [list(group) for _, group in groupby(range(len(schedules)), tests_needed)]


def _submit(executor: Executor, plan: Plan, groups: list[list[Schedule]]) -> Iterator[PairBlock]:
    grids = plan.read_grids([group[0].cell for group in groups])
    for group, grid in zip(groups, grids, strict=True):
        rows, rules = group[0].rows, group[0].cell.rules
        prepared = CellValues.of(grid.values, grid.failed, rules.larger_value_is_better)
        measures = [(schedule.cell.rules, schedule.cell.statistic) for schedule in group]
        new = range(group[0].n_known, len(rows))
        most = min(_PAIRS_A_BLOCK, _DIFFERENCES_A_BLOCK // len(grid.case_ids))
        for some in batches(new, new, most):
            first = np.repeat(rows[some], some)
            second = np.concatenate([rows[:position] for position in some])
            results = executor.submit(run_tests, prepared, first, second, measures)
            weight = len(first) * len(group) + grid.values.size // _VALUES_A_PAIR
            yield PairBlock(rows[some], results, weight, is_last=some[-1] == new[-1])


def _ahead(blocks: Iterator[PairBlock], n_workers: int) -> Iterator[PairBlock]:
    """The same blocks, with enough submitted in advance to keep the workers busy."""
    waiting: deque[PairBlock] = deque()
    weight = 0
    for block in blocks:
        waiting.append(block)
        weight += block.weight
        while weight > _MOST_UNDER_WAY and len(waiting) > 2 * n_workers:
            weight -= waiting[0].weight
            yield waiting.popleft()
    while waiting:
        yield waiting.popleft()


def _are_small(groups: list[list[Schedule]]) -> bool:
    """Whether a second thread would only wait for the interpreter lock, between short steps."""
    schedules = [group[0] for group in groups]
    new_pairs = (_n_pairs(len(each.rows)) - _n_pairs(each.n_known) for each in schedules)
    differences = sum(n * each.cell.n_cases for n, each in zip(new_pairs, schedules, strict=True))
    return differences < _DIFFERENCES_A_SMALL_CELL * len(groups)


def _has_new(schedule: Schedule) -> bool:
    return len(schedule.rows) > schedule.n_known


def _n_pairs(n_learners: int) -> int:
    return n_learners * (n_learners - 1) // 2
