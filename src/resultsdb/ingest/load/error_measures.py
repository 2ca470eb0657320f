"""The error measures that numeric predictions give, kept in step with them."""

from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa

from resultsdb.grouping import (
    Columns,
    Flags,
    Floats,
    Ints,
    as_matrices,
    batches,
    concatenate,
    distinct,
    take,
)
from resultsdb.ingest.load.predictions import inspect_actuals, read_predictions
from resultsdb.ingest.load.scores import store_summaries, summarise
from resultsdb.measures import ERROR_MEASURES
from resultsdb.names import name_key
from resultsdb.progress import Progress
from resultsdb.stats.prediction_errors import prediction_errors
from resultsdb.stats.summaries import row_statistic
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Measure, Study

_PREDICTIONS_A_PART = 1_000_000


def derive_errors(
    store: Store, study: Study, changed_run_ids: Ints, revision: int, progress: Progress
) -> int:
    """Redo the error measures of runs whose predictions changed. Returns the zero actuals."""
    runs, predictions = tables.runs, tables.numeric_predictions
    touched = sa.select(runs.c.dataset_id).where(store.one_of(runs.c.id, changed_run_ids))
    dataset_ids, _ = distinct(store.arrays(touched)["dataset_id"])
    restarting, relabelled, n_zero = _update_datasets(store, dataset_ids)
    stale = store.arrays(
        sa.select(*runs.c["id", "dataset_id"])
        .where(
            store.one_of(runs.c.id, changed_run_ids) | store.one_of(runs.c.dataset_id, relabelled)
        )
        .order_by(runs.c.id)
    )
    measures = [each for each in catalogue.measures(store, study) if each.from_predictions]
    for table in (tables.scores, tables.summaries):
        ours = store.one_of(table.c.measure_id, [measure.id for measure in measures])
        store.delete(table, store.one_of(table.c.run_id, stale["id"]), ours)
    sizes = store.rows(
        sa.select(predictions.c.run_id, sa.func.count())
        .where(store.one_of(predictions.c.run_id, stale["id"]))
        .group_by(predictions.c.run_id)
        .order_by(predictions.c.run_id)
    )
    restarting_runs, done = stale["id"][np.isin(stale["dataset_id"], restarting)], 0
    for some in batches((run for run, _ in sizes), (n for _, n in sizes), _PREDICTIONS_A_PART):
        progress("Computing errors", done, len(sizes))
        rows = read_predictions(store, predictions, np.array(some))
        if parts := error_scores(store, study, rows, restarting_runs, measures):
            store.insert_arrays(tables.scores, concatenate(parts))
            store_summaries(store, [row for p in parts for row in summarise(p, measures, revision)])
        done += len(some)
    return n_zero


def _update_datasets(store: Store, dataset_ids: Ints) -> tuple[list[int], list[int], int]:
    """The datasets whose ids restart, those for which that is news, and their zero actuals."""
    datasets = tables.datasets
    actuals = inspect_actuals(store, tables.numeric_predictions, dataset_ids)
    query = sa.select(*datasets.c["id", "ids_restart", "zero_actuals"])
    relabelled, updates = [], dict[tuple[bool, int], list[int]]()
    for dataset, *before in store.rows(query.where(store.one_of(datasets.c.id, dataset_ids))):
        found = actuals.get(dataset)
        now = (found.ids_restart, found.n_zero) if found else (False, 0)
        if now != tuple(before):
            updates.setdefault(now, []).append(dataset)
        if now[0] != bool(before[0]):
            relabelled.append(dataset)
    for (ids_restart, n_zero), ids in updates.items():
        update = sa.update(datasets).values(ids_restart=ids_restart, zero_actuals=n_zero)
        store.execute(update.where(store.one_of(datasets.c.id, ids)))
    restarting = [dataset for dataset, found in actuals.items() if found.ids_restart]
    return restarting, relabelled, sum(found.n_zero for found in actuals.values())


def _case_ids(store: Store, study: Study, rows: Columns, restarts: Flags) -> Ints:
    """A prediction's case is its instance, or its split and instance where ids restart."""
    if not restarts.any():
        return rows["instance_id"]
    splits, instances = rows["split_id"][restarts], rows["instance_id"][restarts]
    pairs, codes = distinct(splits.astype(np.int64) << 32 | instances)
    cases, wanted = tables.cases, np.union1d(splits, instances)
    query = sa.select(cases.c.id, cases.c.name).where(store.one_of(cases.c.id, wanted))
    names = dict(store.rows(query))
    parts = ((names[pair >> 32], names[pair & 0xFFFFFFFF]) for pair in pairs.tolist())
    labels = [f"{split}, instance={instance}" if split else instance for split, instance in parts]
    case_ids = rows["instance_id"].copy()
    case_ids[restarts] = np.array(catalogue.ensure_label_ids(store, cases, study, labels))[codes]
    return case_ids


def error_scores(
    store: Store, study: Study, rows: Columns, restarting_runs: Ints, measures: Sequence[Measure]
) -> list[Columns]:
    """The scores that the predictions of whole runs give, by the measure that holds them."""
    if not len(rows["run_id"]):
        return []
    errors = prediction_errors(rows["actual"], rows["predicted"])
    cases = {name: rows[name] for name in ("run_id", "ingest_id")}
    cases["case_id"] = _case_ids(store, study, rows, np.isin(rows["run_id"], restarting_runs))
    has_ratio = rows["actual"] != 0
    if rows["split_id"].min() < rows["split_id"].max():
        cases, errors, has_ratio = _over_splits(cases, errors, has_ratio)
    parts = []
    for measure in measures:
        if measure.tested_on_id == measure.id:
            error = ERROR_MEASURES[name_key(measure.name)].tested_on
            own: Columns = {
                "measure_id": np.full(len(has_ratio), measure.id, np.int32),
                "value": errors[error],
            }
            parts.append(take(cases | own, slice(None) if error == "mar" else has_ratio))
    return [part for part in parts if len(part["value"])]


def _over_splits(
    cases: Columns, errors: dict[str, Floats], has_ratio: Flags
) -> tuple[Columns, dict[str, Floats], Flags]:
    """One row a case, with its errors averaged. A case that failed in any split has failed."""
    case_ids, case_codes = distinct(cases["case_id"])
    groups, codes = distinct(
        distinct(cases["run_id"])[1].astype(np.int64) * len(case_ids) + case_codes
    )
    if len(groups) == len(codes):
        return cases, errors, has_ratio
    chosen, latest = np.empty(len(groups), np.int64), np.zeros(len(groups), np.int32)
    chosen[codes] = np.arange(len(codes))
    np.maximum.at(latest, codes, cases["ingest_id"])
    means = {name: np.empty(len(groups)) for name in errors}
    for name, values in errors.items():
        for some, matrix in as_matrices(codes, len(groups), values):
            failed = np.isnan(matrix).any(axis=1)
            means[name][some] = np.where(failed, np.nan, row_statistic(matrix, "mean"))
    return take(cases, chosen) | {"ingest_id": latest}, means, has_ratio[chosen]
