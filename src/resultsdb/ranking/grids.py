"""Stored scores as matrices of learners by cases, read in bounded memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from resultsdb.grouping import Flags, Floats, Ints, Stretches, batches, distinct, positions, split
from resultsdb.ranking import limits
from resultsdb.store import tables
from resultsdb.store.base import Store
from resultsdb.store.scores import ScoreReader

_SCORES_A_READ = 2_000_000
_VALUES_KEPT = 30_000_000


class GridKey(NamedTuple):
    dataset_id: int
    measure_id: int
    """The measure that the scores are stored under."""


@dataclass(frozen=True)
class Grid:
    case_ids: Ints  # [cases]
    values: Floats  # [learners, cases], NaN where there is no row or the score failed
    failed: Flags  # [learners, cases]


@dataclass(frozen=True)
class GridRuns:
    """The runs behind a grid's rows. All zeros for a learner with no scores there."""

    run_ids: Ints  # [learners]
    revisions: Ints  # [learners]
    sizes: Ints  # [learners]


class _Piece(NamedTuple):
    """Some of a grid's scores. The rows and cases broadcast to the values' shape."""

    rows: Ints
    cases: Ints
    values: Floats

    @classmethod
    def of(cls, rows: Ints, lengths: Ints, cases: Ints, values: Floats) -> "_Piece":
        """Each row has so many scores. Where all have the same cases, they make a matrix."""
        if len(rows) and (lengths == lengths[0]).all():
            by_row = cases.reshape(len(rows), -1)
            if (by_row == by_row[0]).all():
                return cls(rows[:, None], by_row[0].copy(), values.reshape(by_row.shape))
        return cls(np.repeat(rows, lengths), cases, values)


class Grids:
    """The grids of some learners, datasets and measures. Their rows follow `learner_ids`."""

    def __init__(
        self,
        store: Store,
        learner_ids: Sequence[int],
        dataset_ids: Sequence[int],
        measure_ids: Sequence[int],
        ignore_failed: bool = False,
    ) -> None:
        self.learner_ids: Ints = np.array(learner_ids, np.int32)
        self._store = store
        self._scores = ScoreReader(store, measure_ids)
        self._ignore_failed = ignore_failed
        self._kept: dict[GridKey, Grid] = {}
        self._room = _VALUES_KEPT
        self.runs = self._find_runs(np.array(dataset_ids, np.int32), np.unique(measure_ids))
        """For each grid that has any score."""

    def read(self, keys: Sequence[GridKey]) -> Iterator[Grid]:
        """These grids, in this order."""
        by_dataset = [list(same) for _, same in groupby(keys, lambda key: key.dataset_id)]
        # A dataset's grids are stored together, so they are read together if they fit.
        parts = [
            part
            for same in by_dataset
            for part in batches(same, map(self._size, same), _SCORES_A_READ)
        ]
        for batch in batches(parts, (sum(map(self._size, p)) for p in parts), _SCORES_A_READ):
            wanted = [key for part in batch for key in part]
            fresh = self._load([key for key in dict.fromkeys(wanted) if key not in self._kept])
            for key, grid in fresh.items():
                if grid.values.size <= self._room:
                    self._kept[key] = grid
                    self._room -= grid.values.size
            yield from (fresh.get(key) or self._kept[key] for key in wanted)
            del fresh

    def _size(self, key: GridKey) -> int:
        return int(self.runs[key].sizes.sum())

    def _find_runs(self, dataset_ids: Ints, measure_ids: Ints) -> dict[GridKey, GridRuns]:
        runs, summaries, one_of = tables.runs, tables.summaries, self._store.one_of
        found = self._store.arrays(
            sa.select(runs, summaries.c.measure_id, summaries.c.revision, summaries.c.n)
            .join_from(runs, summaries, summaries.c.run_id == runs.c.id)
            .where(
                one_of(runs.c.learner_id, self.learner_ids),
                one_of(runs.c.dataset_id, dataset_ids),
                one_of(summaries.c.measure_id, measure_ids),
            )
        )
        rows = positions(self.learner_ids, found["learner_id"])
        codes, key_codes = distinct(
            positions(dataset_ids, found["dataset_id"]) * len(measure_ids)
            + positions(measure_ids, found["measure_id"])
        )
        facts = np.zeros((3, len(codes), len(self.learner_ids)), np.int32)
        facts[:, key_codes, rows] = found["id"], found["revision"], found["n"]
        datasets, measures = np.divmod(codes, len(measure_ids))
        keys = map(GridKey, dataset_ids[datasets].tolist(), measure_ids[measures].tolist())
        return {key: GridRuns(*facts[:, position]) for position, key in enumerate(keys)}

    def _load(self, keys: list[GridKey]) -> dict[GridKey, Grid]:
        if not keys:
            return {}
        run_ids = np.array([self.runs[key].run_ids for key in keys])  # [grids, learners]
        sizes = np.array([self.runs[key].sizes for key in keys]).sum(axis=0)
        pieces: list[list[_Piece]] = [[] for _ in keys]
        for rows in batches(range(len(sizes)), sizes.tolist(), _SCORES_A_READ):
            for position, piece in enumerate(self._read_scores(keys, run_ids, np.array(rows))):
                pieces[position].append(piece)
        return {key: self._assemble(own) for key, own in zip(keys, pieces, strict=True)}

    def _read_scores(self, keys: list[GridKey], run_ids: Ints, rows: Ints) -> Iterator[_Piece]:
        """For each grid, its scores in these rows."""
        grid_of, row_of = np.nonzero(run_ids[:, rows])
        runs, run_codes = distinct(run_ids[grid_of, rows[row_of]])
        measures, measure_codes = distinct(np.array([key.measure_id for key in keys]))
        found = self._scores.as_tested(runs, measures)
        # Scores of a wanted run under a measure wanted only elsewhere go to a spare last group.
        grid_by_series = np.full((len(runs), len(measures)), len(keys), np.int32)
        grid_by_series[run_codes, measure_codes[grid_of]] = grid_of
        row_by_run = np.zeros(len(runs), np.int32)
        row_by_run[run_codes] = rows[row_of]
        series = Stretches.of(found["run_id"], found["measure_id"])
        run = positions(runs, found["run_id"][series.starts])
        grid = grid_by_series[run, positions(measures, found["measure_id"][series.starts])]
        for _, index in zip(keys, split(grid, len(keys) + 1), strict=False):
            own = series.some(index)
            cases, values = own.rows_of(found["case_id"]), own.rows_of(found["value"])
            yield _Piece.of(row_by_run[run[index]], own.lengths, cases, values)

    def _assemble(self, pieces: list[_Piece]) -> Grid:
        case_ids, _ = distinct(np.concatenate([piece.cases for piece in pieces]))
        shape = (len(self.learner_ids), len(case_ids))
        limits.check_cell(*shape)
        grid = Grid(case_ids, np.full(shape, np.nan), np.zeros(shape, bool))
        while pieces:
            rows, cases, values = pieces.pop()
            is_whole_rows = values.ndim == 2 and np.array_equal(cases, case_ids)
            places = rows[:, 0] if is_whole_rows else (rows, positions(case_ids, cases))
            grid.values[places] = values
            if not self._ignore_failed and (failed := np.isnan(values)).any():
                grid.failed[places] = failed
        return grid
