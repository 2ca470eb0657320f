"""Every cell's verdicts: stored tests are read, and the rest are run on all cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import nullcontext
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from resultsdb.ranking.cache.pair_tests import PairWriter, Schedule, as_tested, read_known
from resultsdb.ranking.grids import Grid
from resultsdb.ranking.pair_tests import CellValues, Measures, TestedPairs, run_tests
from resultsdb.ranking.plan import Plan
from resultsdb.ranking.units import EACH_CASE
from resultsdb.ranking.verdicts import CellVerdicts, VerdictCounter
from resultsdb.ranking.workers import Workers, threads
from resultsdb.runtime.progress import Progress
from resultsdb.stats.summaries import row_statistic
from resultsdb.store.base import Store
from resultsdb.tabular.grouping import Ints, batches

_PAIRS_A_BLOCK = 130_000
_DIFFERENCES_A_BLOCK = 20_000_000
_DIFFERENCES_A_STACK = 600_000
_DIFFERENCES_A_SMALL_CELL = 400_000
# With so many cases, exact p-values are dear, and cost least in bulk, where many pairs tie alike.
_CASES_WORTH_BULK, _PAIRS_IN_BULK = range(15, 51), 100_000
# Work handed out ahead of the results being taken, in pairs. A grid's values weigh a little too.
_MOST_UNDER_WAY = 500_000
_VALUES_A_PAIR = 100
# Past this, a grid's tests are finished before the next is read, so that one is held at a time.
_VALUES_OF_A_HUGE_GRID = 15_000_000

HeadStart = Callable[[Schedule, Sequence[CellVerdicts]], int]
"""Adds counts that are already known, and says how many of the schedule's rows they cover."""


class PairBlock(NamedTuple):
    """Some rows of a schedule, each against all before it, with a result for each measure."""

    rows: Ints
    results: Future[list[TestedPairs]]
    part: slice
    """Which of the results are these, where small cells were tested together."""
    first_row: int
    """Where its grid begins among theirs."""
    weight: int
    is_last: bool
    ends_huge_grid: bool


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
        [
            VerdictCounter(plan, cell, schedule.tested_run_ids, keep_outcomes)
            for cell in schedule.cells
        ]
        for schedule in schedules
    ]
    starts = [
        head_start(schedule, [counter.verdicts for counter in of_cells]) if head_start else 0
        for schedule, of_cells in zip(schedules, counters, strict=True)
    ]
    started = list(zip(schedules, starts, strict=True))
    for_effect = ["twice_w_plus"] if plan.settings.min_effect else []
    columns = ["n", "n_nonzero", "n_larger", "p_value", "winners", *for_effect]
    unread = [(schedule, start) for schedule, start in started if _has_unread(schedule, start)]
    known = read_known(store, unread, columns)
    done, total = 0, sum(schedule.n_pairs_from(start) for schedule, start in started)

    def count(
        schedule: Schedule, of_cells: list[VerdictCounter], tested: list[TestedPairs]
    ) -> None:
        nonlocal done
        for counter, pairs in zip(of_cells, tested, strict=True):
            counter.add(pairs, len(schedule.rows) > len(schedule.cells[0].present))
        done += len(tested[0]["first"])
        progress("Comparing pairs", done, total)

    untested = list(filter(_has_new, schedules))
    pool = nullcontext(workers) if workers else threads(most=1 if _are_small(untested) else None)
    with pool as (executor, n_workers, result_of):
        blocks = _ahead(_submit(executor, plan, untested), n_workers)
        for (schedule, start), of_cells in zip(started, counters, strict=True):
            for stored in next(known) if _has_unread(schedule, start) else ():
                count(schedule, of_cells, [as_tested(stored, cell) for cell in schedule.cells])
            for block in blocks if _has_new(schedule) else ():
                tested = [_own_part(pairs, block) for pairs in result_of(block.results)]
                count(schedule, of_cells, [tested[cell.slot] for cell in schedule.cells])
                if writer:
                    writer.add(schedule, block.rows, tested)
                if block.is_last:
                    break
            for counter in of_cells:
                counter.finish()
    return [counter.verdicts for of_cells in counters for counter in of_cells]


def shared_measures(schedule: Schedule, grid: Grid) -> Measures:
    """A test serves every measure that shares it, selected or not."""
    shared, known = schedule.cells[0].shared, {cell.slot: cell.statistic for cell in schedule.cells}
    for slot, rules in enumerate(shared):
        if slot not in known:
            known[slot] = row_statistic(grid.values, rules.statistic, rules.test.tolerance)
    return [(rules, known[slot]) for slot, rules in enumerate(shared)]


def _submit(executor: Executor, plan: Plan, schedules: list[Schedule]) -> Iterator[PairBlock]:
    grids = plan.read_grids([schedule.cells[0] for schedule in schedules])
    for stack in _stacks((schedule, next(grids)) for schedule in schedules):
        yield from _submit_stack(executor, stack)
        stack.clear()  # lets go of its grids before the next is read


def _submit_stack(executor: Executor, stack: list[tuple[Schedule, Grid]]) -> Iterator[PairBlock]:
    """A task takes a part of a large cell, or many small ones."""
    values, measures = _joined(stack)
    most = min(_PAIRS_A_BLOCK, _DIFFERENCES_A_BLOCK // values.cost_of_a_pair(measures[0][0].test))
    shape = stack[0][1].values.shape
    n_values, pieces = shape[0] * shape[1], []
    for place, (schedule, _) in enumerate(stack):
        # The row at each position has as many pairs as there are rows before it.
        new = range(schedule.n_known, len(schedule.rows))
        pieces += [(schedule.rows, some, place * shape[0]) for some in batches(new, new, most)]
    for task in batches(pieces, [sum(some) for _, some, _ in pieces], most):
        pairs = [rows.take(_pairs_of(some[0], some[-1] + 1)) + row for rows, some, row in task]
        first, second = np.hstack(pairs, dtype=np.int64)
        results, start = executor.submit(run_tests, values, first, second, measures), 0
        for rows, some, first_row in task:
            part, is_last = slice(start, start + sum(some)), some[-1] == len(rows) - 1
            weight = sum(some) * len(measures) + n_values // _VALUES_A_PAIR
            ends_huge_grid = is_last and n_values > _VALUES_OF_A_HUGE_GRID
            yield PairBlock(rows[some], results, part, first_row, weight, is_last, ends_huge_grid)
            start = part.stop


def _joined(stack: list[tuple[Schedule, Grid]]) -> tuple[CellValues, Measures]:
    """The stack as one cell, with each grid's rows below the last's."""
    by_cell = [shared_measures(schedule, grid) for schedule, grid in stack]
    measures = [
        (rules, np.concatenate([shared[slot][1] for shared in by_cell]))
        for slot, (rules, _) in enumerate(by_cell[0])
    ]
    grid = stack[0][1]
    if len(stack) > 1:
        values = np.concatenate([each.values for _, each in stack])
        grid = Grid(grid.case_ids, values, np.concatenate([each.failed for _, each in stack]))
    return CellValues.of(grid, measures[0][0].larger_value_is_better), measures


def _stacks(cells: Iterable[tuple[Schedule, Grid]]) -> Iterator[list[tuple[Schedule, Grid]]]:
    """Small cells that are tested alike, together. One by one, most of the time is Python's."""
    stack: list[tuple[Schedule, Grid]] = []
    kind, size = None, 0
    for schedule, grid in cells:
        is_plain = grid.own_ids is None and grid.units is EACH_CASE
        own_kind = (schedule.cells[0].shared, grid.values.shape) if is_plain else None
        n_cases = grid.values.shape[1]
        own_size = grid.values.size + schedule.n_new_pairs * n_cases
        most = _PAIRS_IN_BULK * n_cases if n_cases in _CASES_WORTH_BULK else _DIFFERENCES_A_STACK
        if stack and (not kind or own_kind != kind or size + own_size > most):
            yield stack
            stack, size = [], 0
        stack.append((schedule, grid))
        kind, size = own_kind, size + own_size
        del grid
        if size > most:  # the next grid may be large too, so it is not read yet
            yield stack
            stack, size = [], 0
    if stack:
        yield stack


def _own_part(pairs: TestedPairs, block: PairBlock) -> TestedPairs:
    part = {name: column[block.part] for name, column in pairs.items()}
    return part | {side: part[side] - block.first_row for side in ("first", "second")}


@lru_cache(maxsize=8)
def _pairs_of(start: int, end: int) -> Ints:
    """[2, pairs]: each position from `start` up to `end`, with each before it."""
    new = np.arange(start, end)
    first = np.repeat(new, new)
    return np.stack([first, np.arange(len(first)) - np.repeat(np.cumsum(new) - new, new)])


def _ahead(blocks: Iterator[PairBlock], n_workers: int) -> Iterator[PairBlock]:
    """The same blocks, with enough submitted in advance to keep the workers busy."""
    waiting: deque[PairBlock] = deque()
    weight = n_tasks = 0  # a task counts by its first block
    for block in blocks:
        waiting.append(block)
        weight, n_tasks = weight + block.weight, n_tasks + (block.part.start == 0)
        most, fewest = (-1, 0) if block.ends_huge_grid else (_MOST_UNDER_WAY, n_workers + 1)
        while weight > most and n_tasks > fewest:
            done = waiting.popleft()
            weight, n_tasks = weight - done.weight, n_tasks - (done.part.start == 0)
            yield done
    while waiting:
        yield waiting.popleft()


def _are_small(schedules: list[Schedule]) -> bool:
    """Whether a second thread would only wait for the interpreter lock, between short steps."""
    sizes = [(schedule.n_new_pairs, schedule.cells[0].n_cases) for schedule in schedules]
    in_bulk = sum(pairs for pairs, cases in sizes if cases in _CASES_WORTH_BULK)
    differences = sum(pairs * cases for pairs, cases in sizes)
    return differences < _DIFFERENCES_A_SMALL_CELL * len(sizes) and in_bulk < 2 * _PAIRS_IN_BULK


def _has_unread(schedule: Schedule, start: int) -> bool:
    return schedule.n_known > max(start, 1)


def _has_new(schedule: Schedule) -> bool:
    return len(schedule.rows) > schedule.n_known
