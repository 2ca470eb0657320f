"""Stored scores as matrices of learners by cases, read in bounded memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from resultsdb.ranking import limits
from resultsdb.ranking.units import EACH_CASE, Units
from resultsdb.store.base import Store
from resultsdb.store.score_reader import ScoreReader
from resultsdb.tabular.grouping import (
    Flags,
    Floats,
    Ints,
    Stretches,
    batches,
    distinct,
    distinct_pairs,
    positions,
    split,
)

if TYPE_CHECKING:
    from resultsdb.ranking.slices import Slice

_SCORES_A_READ = 1_000_000
_VALUES_KEPT = 30_000_000
_VALUES_NEVER_PACKED = 1_000_000
# Packed cases are slow to pair up, unless no two learners share any.
_UNSHARED_VALUES_NEVER_PACKED = 100_000


class GridKey(NamedTuple):
    dataset_id: int
    measure_id: int
    """The measure that the scores are stored under."""


@dataclass(frozen=True)
class Grid:
    """A column is a case, unless the learners share so few that the matrix would be mostly empty.

    Then each row's rare cases are packed into its last columns. `of_rows` pairs them up again.
    """

    case_ids: Ints  # [cases], -1 for the packed columns
    values: Floats  # [learners, cases], NaN where there is no row or the score failed
    failed: Flags  # [learners, cases]
    own_ids: Ints | None = None  # [learners, packed columns], -1 where there is no row
    units: Units = EACH_CASE

    @classmethod
    def empty(cls, n_rows: int, case_ids: Ints, n_scores: int) -> "Grid":
        shape = (n_rows, len(case_ids))
        limits.check_cell(*shape, n_scores)
        # A full grid needs no filling first, and then takes memory only as its values arrive.
        values = np.empty(shape) if n_scores == n_rows * len(case_ids) else np.full(shape, np.nan)
        return cls(case_ids, values, np.zeros(shape, bool))

    @classmethod
    def of_entries(
        cls, n_rows: int, rows: Ints, cases: Ints, values: Floats, n_selected: int | None = None
    ) -> "Grid":
        """NaN is a failed score. Given `n_selected`, rare cases are packed if that saves much.

        A case is rare when under half of the first so many rows that have values hold it.
        """
        case_ids, columns = distinct(cases)
        rare = np.empty(0, np.int64)
        if n_selected is not None and _is_sparse(n_rows, len(case_ids), len(values)):
            is_selected = rows < n_selected
            n_valued = len(distinct(rows[is_selected & ~np.isnan(values)])[0])
            holders = np.bincount(columns[is_selected], minlength=len(case_ids))
            is_common = 2 * holders >= max(n_valued, 1)
            rare = np.flatnonzero(~is_common[columns])
            rare = rare[np.lexsort((cases[rare], rows[rare]))]
            places = np.arange(len(rare)) - np.searchsorted(rows[rare], rows[rare])
            columns = (np.cumsum(is_common) - 1)[columns]
            columns[rare] = is_common.sum() + places
            case_ids = np.append(case_ids[is_common], np.full(places.max(initial=-1) + 1, -1))
        grid = cls.empty(n_rows, case_ids, len(values))
        grid.values[rows, columns], grid.failed[rows, columns] = values, np.isnan(values)
        if not len(rare):
            return grid
        own_ids = np.full((n_rows, places.max() + 1), -1, np.int32)
        own_ids[rows[rare], places] = cases[rare]
        return cls(case_ids, grid.values, grid.failed, own_ids)

    def entries(self) -> tuple[Ints, Ints, Floats]:
        """The row, case and value of each score."""
        is_held = ~np.isnan(self.values) | self.failed
        cases = np.broadcast_to(self.case_ids, self.values.shape)
        if self.own_ids is not None:
            cases = np.hstack([cases[:, : -self.own_ids.shape[1]], self.own_ids])
        rows = np.repeat(np.arange(len(cases), dtype=np.int32), np.count_nonzero(is_held, axis=1))
        return rows, cases[is_held], self.values[is_held]

    def first_rows(self, n_rows: int) -> "Grid":
        return self.take(slice(n_rows))

    def of_rows(self, rows: Ints | Sequence[int]) -> "Grid":
        """A few learners' rows, with a column for each case."""
        some = self.take(np.asarray(rows))
        if some.own_ids is None:
            return some
        return replace(Grid.of_entries(len(rows), *some.entries()), units=some.units)

    @cached_property
    def shares_own_cases(self) -> Flags:
        """[learners]: whether another row has any of its packed cases."""
        rows, _, ids = self._packed
        shares = np.zeros(len(self.values), bool)
        twins = np.flatnonzero(ids[1:] == ids[:-1])
        shares[rows[twins]] = shares[rows[twins + 1]] = True
        return shares

    def aligned(self, row: int | None = None) -> "Grid":
        """Every row's scores for the common cases, and for the packed cases of this row."""
        assert self.own_ids is not None
        n_common = len(self.case_ids) - self.own_ids.shape[1]
        wanted = self.own_ids[row] if row is not None else np.array([-1])
        values = np.full((len(self.values), n_common + len(wanted)), np.nan)
        failed = np.zeros(values.shape, bool)
        rows, columns, ids = self._packed
        starts, ends = np.searchsorted(ids, wanted), np.searchsorted(ids, wanted, "right")
        places = np.repeat(np.arange(len(wanted)), ends - starts)
        matches = np.concatenate([np.arange(*span) for span in zip(starts, ends, strict=True)])
        for new, old in ((values, self.values), (failed, self.failed)):
            new[:, :n_common] = old[:, :n_common]
            new[rows[matches], n_common + places] = old[rows[matches], n_common + columns[matches]]
        return Grid(np.append(self.case_ids[:n_common], wanted), values, failed, None, self.units)

    @cached_property
    def _packed(self) -> tuple[Ints, Ints, Ints]:
        """The row, packed column and case of each packed score, in order of case."""
        assert self.own_ids is not None
        rows, columns = np.nonzero(self.own_ids >= 0)
        order = np.argsort(self.own_ids[rows, columns])
        return rows[order], columns[order], self.own_ids[rows[order], columns[order]]

    def take(self, rows: Ints | slice) -> "Grid":
        own_ids = None if self.own_ids is None else self.own_ids[rows]
        units = self.units.of_rows(np.arange(len(self.values))[rows])
        return Grid(self.case_ids, self.values[rows], self.failed[rows], own_ids, units)


class GridRuns(NamedTuple):
    """The runs behind a grid, for the rows that have one."""

    rows: Ints
    run_ids: Ints
    revisions: Ints
    sizes: Ints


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

    def flat(self) -> list[np.ndarray]:
        return [column.ravel() for column in np.broadcast_arrays(*self)]


class _Pieces(list[_Piece]):
    """A grid's scores as they arrive."""

    def __init__(self, n_rows: int, runs: GridRuns) -> None:
        is_even = len(runs.rows) == n_rows and (runs.sizes == runs.sizes[0]).all()
        self.matrix: Floats = np.empty((n_rows, runs.sizes[0] if is_even else 0))
        """Takes the pieces of a grid that looks full, so that a large one is not held twice."""

    def add(self, rows: Ints, piece: _Piece) -> None:
        """The piece has the scores of these consecutive rows."""
        place = self.matrix[rows[0] : rows[-1] + 1]
        if piece.values.shape == place.shape and len(distinct(piece.rows[:, 0])[0]) == len(rows):
            self.matrix[piece.rows[:, 0]] = piece.values
            is_as_before = len(self) and np.array_equal(piece.cases, self[-1].cases)
            piece = _Piece(rows[:, None], self[-1].cases if is_as_before else piece.cases, place)
        self.append(piece)

    def fill_matrix(self) -> bool:
        """Whether they are all in the matrix, with the same cases and those in order."""
        cases = self[0].cases
        are_in = all(piece.values.base is self.matrix and piece.cases is cases for piece in self)
        return are_in and bool((cases[1:] > cases[:-1]).all())


class Grids:
    """The grids of some learners, datasets and measures. Their rows follow `learner_ids`.

    The rows of `other_learner_ids` come last, and have no say in which cases are rare.
    """

    def __init__(
        self,
        store: Store,
        learner_ids: Sequence[int],
        dataset_ids: Sequence[int],
        measure_ids: Sequence[int],
        other_learner_ids: Sequence[int] = (),
        instances: "Slice | None" = None,
    ) -> None:
        self.learner_ids: Ints = np.array([*learner_ids, *other_learner_ids], np.int32)
        self.n_selected = len(learner_ids)
        self._store, self._instances = store, instances
        self._scores = ScoreReader(store, measure_ids)
        self._kept: dict[GridKey, Grid] = {}
        self._room = _VALUES_KEPT
        self.runs = self._find_runs(np.array(dataset_ids, np.int32), np.unique(measure_ids))
        """For each grid that has any score."""

    def read(self, keys: Sequence[GridKey]) -> Iterator[Grid]:
        """These grids, in this order."""
        n_runs = sum(len(self.runs[key].rows) for key in keys)
        limits.check_runs(len(self.learner_ids), len(keys), n_runs)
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
            for key in fresh:
                # Errors are soon worked out again from predictions that are in memory.
                if fresh[key].values.size <= self._room and not self._scores.kept:
                    self._kept[key] = fresh[key]
                    self._room -= fresh[key].values.size
            yield from (fresh.get(key) or self._kept[key] for key in wanted)
            del fresh

    def _size(self, key: GridKey) -> int:
        return int(self.runs[key].sizes.sum()) + len(self.learner_ids)

    def _cut(self, key: GridKey, grid: Grid) -> Grid:
        return self._instances.cut(key, grid, self.n_selected) if self._instances else grid

    def _finish(self, key: GridKey, grid: Grid) -> Grid:
        """What is made of a grid once it is read."""
        return grid

    def _find_runs(self, dataset_ids: Ints, measure_ids: Ints) -> dict[GridKey, GridRuns]:
        stored = self._scores.runs(self.learner_ids, dataset_ids)
        rows = positions(self.learner_ids, stored["learner_id"])
        datasets, measures, key_codes = distinct_pairs(
            positions(dataset_ids, stored["dataset_id"]),
            positions(measure_ids, stored["measure_id"]),
        )
        facts = np.array([rows, stored["id"], stored["revision"], stored["n"]], np.int32)
        keys = map(GridKey, dataset_ids[datasets].tolist(), measure_ids[measures].tolist())
        indices = split(key_codes, len(datasets))
        return {key: GridRuns(*facts[:, index]) for key, index in zip(keys, indices, strict=True)}

    def _load(self, keys: list[GridKey]) -> dict[GridKey, Grid]:
        if not keys:
            return {}
        run_ids = np.zeros((len(keys), len(self.learner_ids)), np.int32)
        sizes = np.zeros(len(self.learner_ids), np.int64)
        for position, runs in enumerate(map(self.runs.__getitem__, keys)):
            run_ids[position, runs.rows] = runs.run_ids
            sizes[runs.rows] += runs.sizes
        pieces = [_Pieces(len(sizes), self.runs[key]) for key in keys]
        for rows in map(np.array, batches(range(len(sizes)), sizes.tolist(), _SCORES_A_READ)):
            for of_grid, piece in zip(pieces, self._read_scores(keys, run_ids, rows), strict=True):
                of_grid.add(rows, piece)
        return {
            key: self._finish(key, self._cut(key, self._assemble(of_grid)))
            for key, of_grid in zip(keys, pieces, strict=True)
        }

    def _read_scores(self, keys: list[GridKey], run_ids: Ints, rows: Ints) -> Iterator[_Piece]:
        """For each grid, its scores in these rows."""
        grid_of, row_of = np.nonzero(run_ids[:, rows])
        runs, run_codes = distinct(run_ids[grid_of, rows[row_of]])
        measures, measure_codes = distinct(np.array([key.measure_id for key in keys]))
        scores = self._scores.as_tested(runs, measures)
        # Scores of a wanted run under a measure wanted only elsewhere go to a spare last group.
        grid_by_series = np.full((len(runs), len(measures)), len(keys), np.int32)
        grid_by_series[run_codes, measure_codes[grid_of]] = grid_of
        row_by_run = np.zeros(len(runs), np.int32)
        row_by_run[run_codes] = rows[row_of]
        series = Stretches.of(scores["run_id"], scores["measure_id"])
        run = positions(runs, scores["run_id"][series.starts])
        grid = grid_by_series[run, positions(measures, scores["measure_id"][series.starts])]
        for _, index in zip(keys, split(grid, len(keys) + 1), strict=False):
            stretches = series.some(index)
            cases, values = stretches.rows_of(scores["case_id"]), stretches.rows_of(scores["value"])
            yield _Piece.of(row_by_run[run[index]], stretches.lengths, cases, values)

    def _assemble(self, pieces: _Pieces) -> Grid:
        if pieces.fill_matrix():
            limits.check_cell(len(pieces.matrix), len(pieces[0].cases), pieces.matrix.size)
            return Grid(pieces[0].cases, pieces.matrix, np.isnan(pieces.matrix))
        case_ids, _ = distinct(np.concatenate([piece.cases for piece in pieces]))
        n_rows, n_scores = len(self.learner_ids), sum(piece.values.size for piece in pieces)
        if _is_sparse(n_rows, len(case_ids), n_scores):
            rows, cases, values = map(np.concatenate, zip(*map(_Piece.flat, pieces), strict=True))
            return Grid.of_entries(n_rows, rows, cases, values, self.n_selected)
        grid = Grid.empty(n_rows, case_ids, n_scores)
        while pieces:
            rows, cases, values = pieces.pop()
            is_whole_rows = values.ndim == 2 and np.array_equal(cases, case_ids)
            places = rows[:, 0] if is_whole_rows else (rows, positions(case_ids, cases))
            grid.values[places] = values
            failed = np.isnan(values)
            if failed.any():
                grid.failed[places] = failed
        return grid


def _is_sparse(n_rows: int, n_cases: int, n_scores: int) -> bool:
    most = _VALUES_NEVER_PACKED if n_scores > n_cases else _UNSHARED_VALUES_NEVER_PACKED
    return n_rows * n_cases > max(most, 4 * n_scores)
