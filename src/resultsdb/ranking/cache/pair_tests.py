"""The stored tests: which pairs are known, reading them, and adding to them.

A tested run is one learner's scores in one cell, as they were when they were tested in one way.
Those of a cell that are up to date, and share that way, have all been tested against each other.
"""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import ArrayLike

from resultsdb.ranking.pair_tests import Rules, TestedPairs
from resultsdb.ranking.plan import Cell, Plan
from resultsdb.stats.registry import WEIGHT_WITHOUT_RANKS
from resultsdb.store import tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study
from resultsdb.tabular.grouping import Ints, Stretches, batches, concatenate, positions, split

_PAIRS_A_READ = 2_000_000
_PAIRS_A_WRITE = 40_000
_PAIRS_A_COMMIT = 4_000_000
_SCORES_KEY = ("run_id", "measure_id", "revision")
_FIGURES = ("n", "n_nonzero", "n_larger", "twice_w_plus", "p_value")
_STATISTICS = ("first_statistic", "second_statistic")


@dataclass(frozen=True)
class Schedule:
    """Cells that share their tests, and their learners. Each is tested against all before it."""

    cells: list[Cell]
    rows: Ints
    n_known: int
    """The first so many have been tested already."""
    tested_run_ids: Ints  # [grid rows], 0 for those without one

    @property
    def n_new_pairs(self) -> int:
        return self.n_pairs_from(self.n_known)

    def n_pairs_from(self, start: int) -> int:
        """The tests of the rows from this position on."""
        return math.comb(len(self.rows), 2) - math.comb(start, 2)


def schedule_tests(store: Store, plan: Plan, storing: bool) -> list[Schedule]:
    """Schedules that cover the plan's cells, in order.

    To be stored, new learners must also be tested against known ones that this ranking leaves out.
    """
    groups = [list(same) for _, same in groupby(plan.cells, lambda c: c.key or c.measure.id)]
    known_ids = _known_runs(store, plan, [cells[0] for cells in groups])
    schedules = []
    for cells, ids in zip(groups, known_ids, strict=True):
        present = cells[0].present
        new = present[ids[present] == 0]
        known = np.flatnonzero(ids) if storing and len(new) else present[ids[present] > 0]
        rows = np.concatenate([known[np.argsort(ids[known])], new]).astype(np.int32)
        schedules.append(Schedule(cells, rows, len(known), ids))
    if storing:
        wanted = sum(len(schedule.rows) - schedule.n_known for schedule in schedules)
        next_id = store.new_ids(tables.tested_runs.name, wanted).start
        for schedule in schedules:
            new = schedule.rows[schedule.n_known :]
            schedule.tested_run_ids[new] = next_id + np.arange(len(new))
            next_id += len(new)
    return schedules


def stored_columns(tested: Sequence[TestedPairs], learner_ids: Ints) -> dict[sa.Table, TestedPairs]:
    """What the tables hold of these tests, one for each measure that shares them, by grid row."""
    pairs = tested[0]
    tests = {name: pairs[name] for name in ("first", "second", *_FIGURES)}
    tests["first_learner_id"] = learner_ids[pairs["first"]]
    tests["winners"] = np.zeros(len(pairs["first"]), np.int16)
    for slot, decided in enumerate(tested):
        tests["winners"] |= (decided["winner"] + 1) << 2 * slot
    ragged = np.flatnonzero(pairs["cases_differ"])
    if not len(ragged):
        return {tables.pair_tests: tests}
    statistics = [
        {name: decided[name][ragged] for name in ("first", "second", *_STATISTICS)}
        | {"slot": np.full(len(ragged), slot, np.int16)}
        for slot, decided in enumerate(tested)
    ]
    return {tables.pair_tests: tests, tables.pair_statistics: concatenate(statistics)}


def as_tested(stored: TestedPairs, cell: Cell) -> TestedPairs:
    """Stored tests with the columns that follow from them, for one measure."""
    pairs = {**stored, "winner": ((stored["winners"] >> 2 * cell.slot & 3) - 1).astype(np.int8)}
    if "twice_w_plus" in stored:
        n, zeros = stored["n"].astype(np.int64), cell.rules.test.zeros
        ranked = stored["n_nonzero"].astype(np.int64) if zeros == "drop" else n
        unsigned = n - stored["n_nonzero"] if zeros == "pratt" else 0
        paired = ranked * (ranked + 1) - unsigned * (unsigned + 1)
        if not cell.choice.record.has_ranks:
            paired = np.where(stored["n_nonzero"] > 0, 2 * WEIGHT_WITHOUT_RANKS, 0)
        total = np.where(stored["n_larger"] > 0, 2 * n * stored["n_larger"], paired)
        pairs["twice_w_minus"] = total - stored["twice_w_plus"]
    return pairs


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
    reads = (
        read
        for batch in batches(parts, sizes, _PAIRS_A_READ)
        for read in zip(batch, _read_parts(store, batch, columns, table), strict=True)
    )
    for _, same in groupby(reads, lambda read: read[0].owner):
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
    ids = [part.schedule.tested_run_ids[part.schedule.rows[: part.end]] for part in parts]
    first_ids = np.concatenate([ids[i][part.start :] for i, part in enumerate(parts)])
    query = sa.select(*table.c["first_id", "second_id", *columns])
    stored = store.arrays(query.where(store.one_of(table.c.first_id, first_ids)))
    every_id, every_row = np.concatenate(ids), np.concatenate(rows)
    first_id = stored.pop("first_id")
    firsts = Stretches.of(first_id)
    places = positions(every_id, first_id[firsts.starts])
    owners = np.repeat(np.arange(len(parts), dtype=np.int32), list(map(len, ids)))[places]
    for own_rows, own_ids, index in zip(rows, ids, split(owners, len(parts)), strict=True):
        stretches = firsts.some(index)
        pairs = {name: stretches.rows_of(column) for name, column in stored.items()}
        second = positions(own_ids, pairs.pop("second_id"))
        pairs["first"] = np.repeat(every_row[places[index]], stretches.lengths)
        pairs["second"] = own_rows.take(second)
        # Some tests are against learners that are not lined up.
        kept = slice(None) if second.min(initial=0) == 0 else np.flatnonzero(second >= 0)
        yield {name: column[kept] for name, column in pairs.items()}


class PairWriter:
    """Stores tests in large writes. A tested run is committed with all its tests or not at all."""

    def __init__(self, store: Store, plan: Plan) -> None:
        self._store = store
        self._plan = plan
        self._waiting: defaultdict[sa.Table, list[TestedPairs]] = defaultdict(list)
        self._n_waiting = Counter[sa.Table]()
        self._n_uncommitted = 0

    def add(self, schedule: Schedule, rows: Ints, tested: Sequence[TestedPairs]) -> None:
        """`tested` holds the tests of these rows against all before them."""
        cell, ids = schedule.cells[0], schedule.tested_run_ids
        run_ids = revisions = np.full(len(rows), np.nan)
        if cell.key:
            runs = self._plan.grids.runs[cell.key]
            places = positions(runs.rows, rows)
            run_ids, revisions = runs.run_ids[places], runs.revisions[places]
        self._write(
            tables.tested_runs,
            {
                "id": ids[rows],
                "measure_id": np.full(len(rows), cell.measure.tested_on_id, np.int32),
                "method": np.full(len(rows), _method(cell.shared, cell.fingerprint), np.int64),
                "run_id": run_ids,
                "revision": revisions,
            },
        )
        for table, columns in stored_columns(tested, self._plan.grids.learner_ids).items():
            columns["first_id"] = ids[columns.pop("first")]
            columns["second_id"] = ids[columns.pop("second")]
            self._write(table, columns)
        self._n_uncommitted += len(tested[0]["first"])
        if self._n_uncommitted >= _PAIRS_A_COMMIT:
            self.flush()
            self._store.commit()
            self._n_uncommitted = 0

    def flush(self) -> None:
        for table in list(self._waiting):
            self._flush(table)

    def _write(self, table: sa.Table, columns: TestedPairs) -> None:
        self._waiting[table].append(columns)
        self._n_waiting[table] += len(next(iter(columns.values())))
        if self._n_waiting[table] >= _PAIRS_A_WRITE:
            self._flush(table)

    def _flush(self, table: sa.Table) -> None:
        parts, self._n_waiting[table] = self._waiting.pop(table), 0
        self._store.insert_arrays(table, parts[0] if len(parts) == 1 else concatenate(parts))


def forget_unused(store: Store, study: Study) -> None:
    """Delete the study's tests that none of its rankings uses."""
    tested_runs, counts, measures = tables.tested_runs, tables.verdict_counts, tables.measures
    ours = sa.select(measures.c.id).where(measures.c.study_id == study.id)
    unused = store.arrays(
        sa.select(tested_runs.c.id).where(
            tested_runs.c.measure_id.in_(ours),
            ~sa.exists().where(counts.c.tested_run_id == tested_runs.c.id),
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
    store.delete(tested_runs, store.one_of(tested_runs.c.id, unused))


def _method(shared: tuple[Rules, ...], fingerprint: bytes) -> int:
    """A number for all that a cell's tests depend on, besides the stored scores."""
    return _digest(tables.RULES_VERSION, shared, fingerprint)


@lru_cache(maxsize=256)
def _digest(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:8], signed=True)


def _known_runs(store: Store, plan: Plan, cells: Sequence[Cell]) -> Ints:
    """[cells, grid rows]: the id of the tested run if there is one that is up to date, else 0."""
    tested_runs, summaries, runs = tables.tested_runs, tables.summaries, tables.runs
    ids = np.zeros((len(cells), len(plan.grids.learner_ids)), np.int32)
    if plan.across == "datasets":
        return ids
    dataset_ids = np.array(list(plan.selection.datasets))
    measure_ids = np.unique([measure.tested_on_id for measure in plan.selection.measures])
    same_scores = (summaries.c[name] == tested_runs.c[name] for name in _SCORES_KEY)
    stored = store.arrays(
        sa.select(*tested_runs.c["id", "measure_id", "method"], *runs.c["learner_id", "dataset_id"])
        .join_from(tested_runs, summaries, sa.and_(*same_scores))
        .join(runs, runs.c.id == tested_runs.c.run_id)
        .where(
            store.one_of(tested_runs.c.measure_id, measure_ids),
            store.one_of(runs.c.dataset_id, dataset_ids),
            store.one_of(runs.c.learner_id, plan.grids.learner_ids),
        )
    )

    def code(datasets: ArrayLike, measures: ArrayLike) -> Ints:
        by_dataset = positions(dataset_ids, np.asarray(datasets)) * len(measure_ids)
        return by_dataset + positions(measure_ids, np.asarray(measures))

    cell_codes = code(*np.array([cell.key for cell in cells]).T)
    places = positions(cell_codes, code(stored["dataset_id"], stored["measure_id"]))
    methods = np.array([_method(cell.shared, cell.fingerprint) for cell in cells])
    fits = (places >= 0) & (stored["method"] == methods[places])
    rows = positions(plan.grids.learner_ids, stored["learner_id"])
    ids[places[fits], rows[fits]] = stored["id"][fits]
    return ids
