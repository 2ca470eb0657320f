"""Every cell's standings: stored tests are read, and the rest are run on all cores."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import nullcontext
from itertools import groupby
from typing import NamedTuple

import numpy as np

from resultsdb.grouping import Ints, batches
from resultsdb.progress import Progress
from resultsdb.ranking.cache.pair_tests import Lineup, PairWriter, read_known
from resultsdb.ranking.pair_tests import Arena, Duels, duel
from resultsdb.ranking.plan import Plan
from resultsdb.ranking.verdicts import Standings, Tally, columns_needed
from resultsdb.ranking.workers import Workers, threads
from resultsdb.store.base import Store

_PAIRS_A_BLOCK = 65_000
_DIFFERENCES_A_BLOCK = 10_000_000
_DIFFERENCES_A_SMALL_CELL = 400_000
# Work handed out ahead of the results being taken, in pairs. A grid's values weigh a little too.
_MOST_UNDER_WAY = 1_000_000
_VALUES_A_PAIR = 100

HeadStart = Callable[[Lineup, Standings], int]
"""Adds counts that are already known, and says how many of the lineup they cover."""


class Block(NamedTuple):
    """Some learners of a heat, each against all before it, with a result for each lineup."""

    entrants: Ints
    results: Future[list[Duels]]
    weight: int
    is_last: bool


def play(
    store: Store,
    plan: Plan,
    lineups: Sequence[Lineup],
    progress: Progress,
    writer: PairWriter | None = None,
    head_start: HeadStart | None = None,
    workers: Workers | None = None,
    keep_outcomes: bool = False,
) -> list[Standings]:
    tallies = [Tally(plan, each.cell, each.entrant_ids, keep_outcomes) for each in lineups]
    starts = [
        head_start(lineup, tally.standings) if head_start else 0
        for lineup, tally in zip(lineups, tallies, strict=True)
    ]
    unread = [i for i, lineup in enumerate(lineups) if lineup.n_known > max(starts[i], 1)]
    known = read_known(
        store, [(lineups[i], starts[i]) for i in unread], columns_needed(plan.settings)
    )
    heats, to_read = _heats(lineups), set(unread)
    total = sum(_n_pairs(len(lineups[i].rows)) - _n_pairs(start) for i, start in enumerate(starts))
    done = 0
    untested = [[lineups[i] for i in heat] for heat in heats if _has_new(lineups[heat[0]])]
    pool = nullcontext(workers) if workers else threads(most=1 if _are_small(untested) else None)
    with pool as (executor, n_workers, result_of):
        blocks = _ahead(_submit(executor, plan, untested), n_workers)

        def count(i: int, duels: Duels) -> None:
            nonlocal done
            tallies[i].add(duels, len(lineups[i].rows) > len(lineups[i].cell.contenders))
            done += len(duels["first"])
            progress("Comparing pairs", done, total)

        for heat in heats:
            for i in filter(to_read.__contains__, heat):
                for duels in next(known):
                    count(i, duels)
            for block in blocks if _has_new(lineups[heat[0]]) else ():
                for i, duels in zip(heat, result_of(block.results), strict=True):
                    count(i, duels)
                    if writer:
                        writer.add(lineups[i], block.entrants, duels)
                if block.is_last:
                    break
            for i in heat:
                tallies[i].finish()
    return [tally.standings for tally in tallies]


def _heats(lineups: Sequence[Lineup]) -> list[list[int]]:
    """The lineups' positions, with those together that need the very same tests."""

    def tests_needed(i: int) -> object:
        lineup, cell = lineups[i], lineups[i].cell
        return cell.key or i, cell.rules.test, lineup.n_known, lineup.rows.tobytes()

    return [list(heat) for _, heat in groupby(range(len(lineups)), tests_needed)]


def _submit(executor: Executor, plan: Plan, heats: list[list[Lineup]]) -> Iterator[Block]:
    grids = plan.read_grids([heat[0].cell for heat in heats])
    for heat, grid in zip(heats, grids, strict=True):
        rows, rules = heat[0].rows, heat[0].cell.rules
        arena = Arena.of(grid.values, grid.failed, rules.larger_value_is_better)
        measures = [(lineup.cell.rules, lineup.cell.statistic) for lineup in heat]
        new = range(heat[0].n_known, len(rows))
        most = min(_PAIRS_A_BLOCK, _DIFFERENCES_A_BLOCK // len(grid.case_ids))
        for some in batches(new, new, most):
            first = np.repeat(rows[some], some)
            second = np.concatenate([rows[:position] for position in some])
            results = executor.submit(duel, arena, first, second, measures)
            weight = len(first) * len(heat) + grid.values.size // _VALUES_A_PAIR
            yield Block(rows[some], results, weight, is_last=some[-1] == new[-1])


def _ahead(blocks: Iterator[Block], n_workers: int) -> Iterator[Block]:
    """The same blocks, with enough submitted in advance to keep the workers busy."""
    waiting: deque[Block] = deque()
    weight = 0
    for block in blocks:
        waiting.append(block)
        weight += block.weight
        while weight > _MOST_UNDER_WAY and len(waiting) > 2 * n_workers:
            weight -= waiting[0].weight
            yield waiting.popleft()
    while waiting:
        yield waiting.popleft()


def _are_small(heats: list[list[Lineup]]) -> bool:
    """Whether a second thread would only wait for the interpreter lock, between short steps."""
    lineups = [heat[0] for heat in heats]
    new_pairs = (_n_pairs(len(each.rows)) - _n_pairs(each.n_known) for each in lineups)
    differences = sum(n * each.cell.n_cases for n, each in zip(new_pairs, lineups, strict=True))
    return differences < _DIFFERENCES_A_SMALL_CELL * len(heats)


def _has_new(lineup: Lineup) -> bool:
    return len(lineup.rows) > lineup.n_known


def _n_pairs(n_learners: int) -> int:
    return n_learners * (n_learners - 1) // 2
