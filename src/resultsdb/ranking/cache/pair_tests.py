"""The stored tests: which pairs are known, reading them, and adding to them."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import ArrayLike

from resultsdb.grouping import Ints, Stretches, batches, concatenate, positions, split
from resultsdb.ranking.pair_tests import Rules, TestedPairs
from resultsdb.ranking.plan import Cell, Plan
from resultsdb.ranking.settings import RULES_VERSION
from resultsdb.store import tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study

_PAIRS_A_READ = 2_000_000
_PAIRS_A_WRITE = 250_000
_PAIRS_A_COMMIT = 4_000_000
_SCORES_KEY = ("run_id", "measure_id", "revision")
TEST_COLUMNS = (
    "n",
    "n_nonzero",
    "twice_w_plus",
    "twice_w_minus",
    "p_value",
    "winner",
    "ranks_disagree",
)
STATISTIC_COLUMNS = ("first_statistic", "second_statistic")


@dataclass(frozen=True)
class Schedule:
    """A cell's learners in the order of testing: each is tested against all before it."""

    cell: Cell
    rows: Ints
    n_known: int
    """The first so many have been tested already."""
    tested_run_ids: Ints  # [grid rows], 0 for those without one


def schedule_tests(store: Store, plan: Plan, storing: bool) -> list[Schedule]:
    """A schedule for each of the plan's cells.

    To be stored, new learners must also meet the known ones that this ranking leaves out.
    """
    schedules = []
    for cell, ids in zip(plan.cells, _known_entrants(store, plan), strict=True):
        new = cell.present[ids[cell.present] == 0]
        known = np.flatnonzero(ids) if storing and len(new) else np.setdiff1d(cell.present, new)
        rows = np.concatenate([known[np.argsort(ids[known])], new]).astype(np.int32)
        schedules.append(Schedule(cell, rows, len(known), ids))
    if storing:
        wanted = sum(len(schedule.rows) - schedule.n_known for schedule in schedules)
        next_id = store.new_ids("entrants", wanted).start
        for schedule in schedules:
            new = schedule.rows[schedule.n_known :]
            schedule.tested_run_ids[new] = next_id + np.arange(len(new))
            next_id += len(new)
    return schedules


def read_known(
    store: Store,
    wanted: Sequence[tuple[Schedule, int]],
    columns: Sequence[str],
    table: sa.Table = tables.pair_tests,
) -> Iterator[Iterator[TestedPairs]]:
    """For each schedule, the stored tests of its known learners from that position on, in parts."""
    parts = [
        _Part(position, schedule, some[0], some[-1] + 1)
        for position, (schedule, start) in enumerate(wanted)
        for some in batches(
            range(start, schedule.n_known), range(start, schedule.n_known), _PAIRS_A_READ
        )
    ]
    sizes = (sum(range(part.start, part.end)) for part in parts)
    found = (
        read
        for batch in batches(parts, sizes, _PAIRS_A_READ)
        for read in zip(batch, _read_parts(store, batch, columns, table), strict=True)
    )
    for _, same in groupby(found, lambda read: read[0].owner):
        yield (pairs for _, pairs in same)


class _Part(NamedTuple):
    """The tests of a schedule's learners from `start` up to `end`."""

    owner: int
    schedule: Schedule
    start: int
    end: int


def _read_parts(
    store: Store, parts: Sequence[_Part], columns: Sequence[str], table: sa.Table
) -> Iterator[TestedPairs]:
    rows = [part.schedule.rows[: part.end] for part in parts]
    ids = [part.schedule.tested_run_ids[own] for part, own in zip(parts, rows, strict=True)]
    first_ids = np.concatenate([own[part.start :] for part, own in zip(parts, ids, strict=True)])
    query = sa.select(*table.c["first_id", "second_id", *columns])
    found = store.arrays(query.where(store.one_of(table.c.first_id, first_ids)))
    every_id, every_row = np.concatenate(ids), np.concatenate(rows)
    first_id = found.pop("first_id")
    entrants = Stretches.of(first_id)
    places = positions(every_id, first_id[entrants.starts])
    owners = np.repeat(np.arange(len(parts), dtype=np.int32), list(map(len, ids)))[places]
    for own_rows, own_ids, index in zip(rows, ids, split(owners, len(parts)), strict=True):
        own = entrants.some(index)
        pairs = {name: own.rows_of(column) for name, column in found.items()}
        second = positions(own_ids, pairs.pop("second_id"))
        pairs["first"] = np.repeat(every_row[places[index]], own.lengths)
        pairs["second"] = own_rows.take(second)
        # Some tests are against learners that are not lined up.
        kept = slice(None) if second.min(initial=0) == 0 else np.flatnonzero(second >= 0)
        yield {name: column[kept] for name, column in pairs.items()}


class PairWriter:
    """Stores tests in large writes. An entrant is committed with all its tests or not at all."""

    def __init__(self, store: Store, plan: Plan) -> None:
        self._store = store
        self._plan = plan
        self._waiting: dict[sa.Table, list[TestedPairs]] = {}
        self._n_waiting = 0
        self._n_uncommitted = 0

    def add(self, schedule: Schedule, entrants: Ints, pairs: TestedPairs) -> None:
        """`entrants` are the rows whose tests against all before them are in `pairs`."""
        cell, ids = schedule.cell, schedule.tested_run_ids
        run_ids = revisions = np.full(len(entrants), np.nan)
        if cell.key:
            runs = self._plan.grids.runs[cell.key]
            run_ids, revisions = runs.run_ids[entrants], runs.revisions[entrants]
        self._wait(
            tables.entrants,
            id=ids[entrants],
            measure_id=np.full(len(entrants), cell.measure.id, np.int32),
            method=np.full(len(entrants), _method(cell.rules), np.int64),
            run_id=run_ids,
            revision=revisions,
        )
        pair = {"first_id": ids[pairs["first"]], "second_id": ids[pairs["second"]]}
        self._wait(
            tables.pair_tests,
            **pair,
            **{name: pairs[name] for name in TEST_COLUMNS},
            first_learner_id=self._plan.grids.learner_ids[pairs["first"]],
        )
        ragged = np.flatnonzero(pairs["cases_differ"])
        self._wait(
            tables.pair_statistics,
            **{name: column[ragged] for name, column in pair.items()},
            **{name: pairs[name][ragged] for name in STATISTIC_COLUMNS},
        )
        self._n_waiting += len(pairs["first"])
        if self._n_waiting >= _PAIRS_A_WRITE:
            self.flush()

    def flush(self) -> None:
        for table, parts in self._waiting.items():
            columns = concatenate(parts)
            self._store.insert_arrays(table, columns)
        self._n_uncommitted += self._n_waiting
        self._waiting, self._n_waiting = {}, 0
        if self._n_uncommitted >= _PAIRS_A_COMMIT:
            self._store.commit()
            self._n_uncommitted = 0

    def _wait(self, table: sa.Table, **columns: np.ndarray) -> None:
        self._waiting.setdefault(table, []).append(columns)


def forget_unused(store: Store, study: Study) -> None:
    """Delete the study's tests that none of its rankings uses."""
    entrants, verdicts, measures = tables.entrants, tables.standings, tables.measures
    ours = sa.select(measures.c.id).where(measures.c.study_id == study.id)
    unused = store.arrays(
        sa.select(entrants.c.id).where(
            entrants.c.measure_id.in_(ours),
            ~sa.exists().where(verdicts.c.entrant_id == entrants.c.id),
        )
    )["id"]
    if not len(unused):
        return
    for table in (tables.pair_tests, tables.pair_statistics):
        store.delete(
            table,
            table.c.first_id >= int(unused.min()),
            store.one_of(table.c.first_id, unused) | store.one_of(table.c.second_id, unused),
        )
    store.delete(entrants, store.one_of(entrants.c.id, unused))


def _method(rules: Rules) -> int:
    digest = hashlib.sha256(repr((RULES_VERSION, rules)).encode()).digest()
    return int.from_bytes(digest[:8], signed=True)


def _known_entrants(store: Store, plan: Plan) -> Ints:
    """[cells, grid rows]: the id of the entrant if there is one that is up to date, else 0."""
    entrants, summaries, runs = tables.entrants, tables.summaries, tables.runs
    ids = np.zeros((len(plan.cells), len(plan.grids.learner_ids)), np.int32)
    if plan.across == "datasets":
        return ids
    dataset_ids = np.array(list(plan.selection.datasets))
    measure_ids = np.array([measure.id for measure in plan.selection.measures])
    same_scores = (summaries.c[name] == entrants.c[name] for name in _SCORES_KEY)
    found = store.arrays(
        sa.select(*entrants.c["id", "measure_id", "method"], *runs.c["learner_id", "dataset_id"])
        .join_from(entrants, summaries, sa.and_(*same_scores))
        .join(runs, runs.c.id == entrants.c.run_id)
        .where(
            store.one_of(entrants.c.measure_id, measure_ids),
            store.one_of(runs.c.dataset_id, dataset_ids),
            store.one_of(runs.c.learner_id, plan.grids.learner_ids),
        )
    )

    def code(datasets: ArrayLike, measures: ArrayLike) -> Ints:
        by_dataset = positions(dataset_ids, np.asarray(datasets)) * len(measure_ids)
        return by_dataset + positions(measure_ids, np.asarray(measures))

    cell_codes = code(*np.array([(cell.dataset_id, cell.measure.id) for cell in plan.cells]).T)
    cells = positions(cell_codes, code(found["dataset_id"], found["measure_id"]))
    methods = np.array([_method(cell.rules) for cell in plan.cells])
    fits = (cells >= 0) & (found["method"] == methods[cells])
    rows = positions(plan.grids.learner_ids, found["learner_id"])
    ids[cells[fits], rows[fits]] = found["id"][fits]
    return ids
