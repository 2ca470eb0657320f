"""Reading scores as they count: those that were given, and those that predictions give.

The view `results` derives the same rows in SQL.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

import numpy as np
import sqlalchemy as sa

from resultsdb.experiment.measures import ERROR_MEASURES, ON_REQUEST
from resultsdb.stats.prediction_errors import prediction_errors
from resultsdb.stats.summaries import row_statistic
from resultsdb.store import tables
from resultsdb.store.base import Query, Store
from resultsdb.tabular.grouping import (
    Columns,
    Floats,
    Ints,
    Stretches,
    as_matrices,
    concatenate,
    distinct,
    distinct_pairs,
    look_up,
    pair_keys,
    take,
)

ACCURACY = "accuracy"
_COLUMNS = ("run_id", "measure_id", "case_id", "value")
_PREDICTION = ("instance_id", "actual", "predicted")
_BYTES_KEPT = 250_000_000
_LEAST_ROWS_KEPT = 10_000


class KeptPredictions(dict[int, Columns]):
    """Long runs, by id. Those with the same instances and actuals share one copy of them."""

    room = _BYTES_KEPT

    def add(self, rows: Columns) -> None:
        runs = Stretches.of(rows["run_id"])
        run_ids = rows["run_id"][runs.starts]
        if len(distinct(run_ids)[0]) < len(run_ids) or (runs.lengths < _LEAST_ROWS_KEPT).any():
            return
        for run, start, end in zip(run_ids.tolist(), runs.starts, runs.ends, strict=True):
            last = next(reversed(self.values()), {})
            columns = {name: rows[name][start:end] for name in _PREDICTION}
            shared = {name: old for name, old in last.items() if np.array_equal(old, columns[name])}
            new = {name: column for name, column in columns.items() if name not in shared}
            size = sum(column.nbytes for column in new.values())
            if run not in self and size <= self.room:
                self.room -= size
                self[run] = shared | {name: column.copy() for name, column in new.items()}

    def rows(self, run_ids: Ints) -> Columns:
        runs = [self[run] for run in run_ids.tolist()]
        sizes = [len(run["actual"]) for run in runs]
        rows = runs[0] if len(runs) == 1 else concatenate(runs)
        return rows | {"run_id": np.repeat(run_ids.astype(np.int32), sizes)}


class ScoreReader:
    """For some measures, each of which is its own `tested_on_id`. Not for use across a change."""

    def __init__(self, store: Store, measure_ids: Collection[int] | Ints) -> None:
        self._store = store
        measures = tables.measures
        query = sa.select(*measures.c["id", "key", "from_predictions"])
        rows = store.rows(query.where(store.one_of(measures.c.id, measure_ids)))
        self._errors = {m.id: ERROR_MEASURES[m.key].tested_on for m in rows if m.from_predictions}
        self._errors |= {int(unstored): ON_REQUEST for unstored in measure_ids if unstored < 0}
        self._accuracies = {m.id for m in rows if m.key == ACCURACY}
        self._measure_ids = np.array(list(measure_ids), np.int32)
        self.kept = KeptPredictions()

    def runs(self, learner_ids: Ints, dataset_ids: Ints) -> Columns:
        """A row for each run and measure, with the `revision` and number `n` of its scores."""
        runs, summaries, one_of = tables.runs, tables.summaries, self._store.one_of
        query = (
            sa.select(runs, *summaries.c["measure_id", "revision", "n"])
            .join_from(runs, summaries, summaries.c.run_id == runs.c.id)
            .where(one_of(runs.c.learner_id, learner_ids), one_of(runs.c.dataset_id, dataset_ids))
        )
        return self._of_measures(query, summaries)

    def as_tested(self, run_ids: Ints, measure_ids: Ints) -> Columns:
        """Like `read`, in one table, with accuracy by instance where its dataset pairs on those."""
        parts = list(self.read(run_ids, measure_ids))
        for accuracy in self._accuracies.intersection(measure_ids.tolist()):
            runs = np.intersect1d(run_ids, self._runs_with["accuracy_by_instance"])
            if len(runs):
                parts = [
                    take(part, (part["measure_id"] != accuracy) | ~np.isin(part["run_id"], runs))
                    for part in parts
                ]
                parts.append(self._accuracy_by_instance(runs, accuracy))
        return parts[0] if len(parts) == 1 else concatenate(parts)

    def read(self, run_ids: Ints, measure_ids: Ints) -> Iterator[Columns]:
        """Tables of run_id, measure_id, case_id and value, each with whole runs of its measures."""
        scores, one_of = tables.scores, self._store.one_of
        derived = [measure for measure in measure_ids.tolist() if measure in self._errors]
        if given := [measure for measure in measure_ids.tolist() if measure not in self._errors]:
            query = sa.select(*scores.c[_COLUMNS])
            ours = one_of(scores.c.run_id, run_ids), one_of(scores.c.measure_id, given)
            yield self._amended(self._store.arrays(query.where(*ours)))
        if derived:
            yield from map(self._amended, self._error_scores(run_ids, derived))

    def _error_scores(self, run_ids: Ints, measure_ids: Sequence[int]) -> Iterator[Columns]:
        restarting = np.intersect1d(run_ids, self._runs_with["ids_restart"])
        rows = self._predictions(run_ids, len(restarting) > 0, len(measure_ids) < len(self._errors))
        wanted = [self._errors[measure] for measure in measure_ids]
        errors = prediction_errors(rows["actual"], rows["predicted"], wanted)
        cases = {"run_id": rows["run_id"], "case_id": self._case_ids(rows, restarting)}
        has_ratio = rows["actual"] != 0
        if np.isin(run_ids, self._runs_with["instances_repeat"]).any():
            examples, errors = _over_splits(cases, errors)
            cases, has_ratio = take(cases, examples), has_ratio[examples]
        for measure, name in zip(measure_ids, wanted, strict=True):
            scores: Columns = {"measure_id": np.full(len(has_ratio), measure, np.int32)}
            scores |= cases | {"value": errors[name]}
            yield take(scores, has_ratio) if ERROR_MEASURES[name].is_ratio else scores

    def _predictions(self, run_ids: Ints, with_splits: bool, are_needed_again: bool) -> Columns:
        """A large dataset is ranked a measure at a time, and its predictions are read only once."""
        if self.kept and not with_splits and self.kept.keys() >= set(run_ids.tolist()):
            return self.kept.rows(run_ids)
        table = tables.numeric_predictions
        query = sa.select(*table.c["run_id", *_PREDICTION])
        if with_splits:
            query = query.add_columns(table.c.split_id)
        rows = self._store.arrays(query.where(self._store.one_of(table.c.run_id, run_ids)))
        if are_needed_again and not with_splits:
            self.kept.add(rows)
        return rows

    def _case_ids(self, rows: Columns, restarting_runs: Ints) -> Ints:
        """A prediction's case is its instance, or its split and instance where ids restart."""
        if not len(restarting_runs):
            return rows["instance_id"]
        paired = look_up(*self._split_instances, pair_keys(rows["split_id"], rows["instance_id"]))
        restarts = np.isin(rows["run_id"], restarting_runs)
        return np.where(restarts, paired, rows["instance_id"])

    def _accuracy_by_instance(self, run_ids: Ints, measure_id: int) -> Columns:
        """The share of its run's splits in which each instance was right."""
        table = tables.class_predictions
        ours = self._store.one_of(table.c.run_id, run_ids)
        n_splits = sa.cast(sa.func.count(table.c.split_id.distinct()), sa.Integer).label("n")
        splits = sa.select(table.c.run_id, n_splits).where(ours).group_by(table.c.run_id).subquery()
        right = sa.cast(sa.func.count().filter(table.c.actual == table.c.predicted), sa.Double)
        counts = self._store.arrays(
            sa.select(table.c.run_id, table.c.instance_id.label("case_id"))
            .add_columns(right.label("value"), splits.c.n)
            .join_from(table, splits, splits.c.run_id == table.c.run_id)
            .where(ours)
            .group_by(table.c.run_id, table.c.instance_id, splits.c.n)
            .order_by(table.c.run_id, table.c.instance_id)
        )
        measure: Columns = {"measure_id": np.full(len(counts["n"]), measure_id, np.int32)}
        return measure | counts | {"value": counts["value"] / counts["n"]}

    def _amended(self, scores: Columns) -> Columns:
        for measure in distinct(self._amendments["measure_id"])[0].tolist():
            amended = take(self._amendments, self._amendments["measure_id"] == measure)
            keys = pair_keys(amended["run_id"], amended["case_id"])
            rows = np.flatnonzero(scores["measure_id"] == measure)
            wanted = pair_keys(scores["run_id"][rows], scores["case_id"][rows])
            places = look_up(keys, np.arange(len(keys)), wanted)
            scores["value"] = scores["value"].copy()
            scores["value"][rows[places >= 0]] = amended["value"][places[places >= 0]]
        return scores

    def _of_measures(self, query: Query, table: sa.Table) -> Columns:
        """Its rows for our measures. An unstored rmse takes those of mar."""
        ids = self._measure_ids
        rows = self._store.arrays(query.where(self._store.one_of(table.c.measure_id, abs(ids))))
        if (ids > 0).all():
            return rows
        both = concatenate([rows, rows | {"measure_id": -rows["measure_id"]}])
        return take(both, np.isin(both["measure_id"], ids))

    @cached_property
    def _amendments(self) -> Columns:
        table = tables.amended_scores
        return self._of_measures(sa.select(table).order_by(table.c.run_id, table.c.case_id), table)

    @cached_property
    def _split_instances(self) -> tuple[Ints, Ints]:
        table = tables.split_instances
        query = sa.select(*table.c["split_id", "instance_id", "case_id"])
        rows = self._store.arrays(query.order_by(table.c.split_id, table.c.instance_id))
        return pair_keys(rows["split_id"], rows["instance_id"]), rows["case_id"]

    @cached_property
    def _runs_with(self) -> dict[str, Ints]:
        """By a fact about predictions, the runs on the datasets of which it holds."""
        runs, datasets = tables.runs, tables.datasets
        facts = datasets.c["ids_restart", "instances_repeat", "accuracy_by_instance"]
        rows = self._store.arrays(
            sa.select(runs.c.id, *(sa.case((fact, 1), else_=0).label(fact.name) for fact in facts))
            .join_from(runs, datasets, datasets.c.id == runs.c.dataset_id)
            .where(sa.or_(*facts))
        )
        return {fact.name: rows["id"][rows[fact.name] == 1] for fact in facts}


def _over_splits(cases: Columns, errors: dict[str, Floats]) -> tuple[Ints, dict[str, Floats]]:
    """One row of each case, and its mean errors. A case that failed in any split has failed."""
    groups, _, codes = distinct_pairs(distinct(cases["run_id"])[1], distinct(cases["case_id"])[1])
    examples = np.empty(len(groups), np.int64)
    examples[codes] = np.arange(len(codes))
    means = {name: np.empty(len(groups)) for name in errors}
    for name, values in errors.items():
        for some, matrix in as_matrices(codes, len(groups), values):
            failed = np.isnan(matrix).any(axis=1)
            means[name][some] = np.where(failed, np.nan, row_statistic(matrix, "mean"))
    return examples, means
