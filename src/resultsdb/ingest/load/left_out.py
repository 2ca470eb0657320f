"""A run that leaves out a prediction has failed it, as if it had left the cell blank.

Where a score pools several predictions, nothing else would show that one is absent. Whether it
is absent depends on the other runs, so the score stays as it came and an amendment outranks it.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from resultsdb.experiment.names import name_key
from resultsdb.ingest.class_measures import label_measures
from resultsdb.ingest.load.ledger import standing_beside
from resultsdb.ingest.load.shards import FROM_LABELS
from resultsdb.store import tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Measure
from resultsdb.store.tables import Ledger
from resultsdb.tabular.grouping import (
    Columns,
    Floats,
    Ints,
    concatenate,
    distinct,
    pair_keys,
    split,
    take,
)


def amendments(
    store: Store, ledger: Ledger, run_ids: Ints, measures: Sequence[Measure], shared: Ints
) -> Iterator[Columns]:
    """Rows of `amended_scores` for all the runs on one dataset, which has these `shared_splits`."""
    rows = standing_beside(store, ledger, {"run_id": run_ids})
    del rows["ingest_id"]
    absent = concatenate([take(rows, slice(0)), *_left_out(rows)])
    if ledger is tables.NUMBERS:
        cases = np.unique(pair_keys(absent["run_id"], absent["instance_id"]))
        for measure in measures:
            if measure.from_predictions and measure.tested_on_id == measure.id:
                yield _amending(measure, cases, np.full(len(cases), np.nan))
        return
    lacking = np.unique(pair_keys(absent["run_id"], absent["split_id"]))
    cases = np.union1d(lacking, np.intersect1d(shared, pair_keys(rows["run_id"], rows["split_id"])))
    if not len(cases):
        return
    values = _class_scores(rows, absent, cases)
    for measure in measures:
        if name_key(measure.name) in FROM_LABELS:
            yield _amending(measure, cases, values[name_key(measure.name)])
        elif not measure.from_predictions and measure.kind == "quality":
            yield _amending(measure, lacking, np.full(len(lacking), np.nan))


def _amending(measure: Measure, cases: Ints, values: Floats) -> Columns:
    return {
        "run_id": (cases >> 32).astype(np.int32),
        "measure_id": np.full(len(cases), measure.id, np.int32),
        "case_id": (cases & 0xFFFFFFFF).astype(np.int32),
        "value": values,
    }


def _left_out(rows: Columns) -> Iterator[Columns]:
    """The predictions that a run lacks in a split of its own, and half of that split's runs have.

    A run that divided the data in its own way has left nothing out. So its split must also be
    smaller than another run's, and it must have predicted the instance less often than another.
    """
    run_ids, runs = distinct(rows["run_id"])
    instance_ids, instances = distinct(rows["instance_id"])
    times = np.zeros((len(run_ids), len(instance_ids)), np.int32)
    np.add.at(times, (runs, instances), 1)
    is_rarer = times < times.max(axis=0)
    split_ids, splits = distinct(rows["split_id"])
    for split_id, index in zip(split_ids.tolist(), split(splits, len(split_ids)), strict=True):
        (own_runs, row), (own_instances, column) = distinct(runs[index]), distinct(instances[index])
        present = np.zeros((len(own_runs), len(own_instances)), bool)
        present[row, column] = True
        actual = np.empty(len(own_instances))
        actual[column] = rows["actual"][index]
        sizes = present.sum(axis=1, keepdims=True)
        is_usual = 2 * present.sum(axis=0) >= len(own_runs)
        absent = ~present & is_usual & (sizes < sizes.max())
        row, column = np.nonzero(absent & is_rarer[np.ix_(own_runs, own_instances)])
        if len(row):
            yield {
                "run_id": run_ids[own_runs[row]],
                "split_id": np.full(len(row), split_id),
                "instance_id": instance_ids[own_instances[column]],
                "actual": actual[column],
                "predicted": np.full(len(row), np.nan),
            }


def _class_scores(rows: Columns, absent: Columns, cases: Ints) -> Columns:
    """For these runs' splits, the scores that need no probabilities."""
    given = take(rows, np.isin(pair_keys(rows["run_id"], rows["split_id"]), cases))
    whole = concatenate([absent, given])
    group = np.searchsorted(cases, pair_keys(whole["run_id"], whole["split_id"]))
    answered = ~np.isnan(whole["predicted"])
    actual, predicted = (np.nan_to_num(whole[n]).astype(np.int32) for n in ("actual", "predicted"))
    n_classes = int(max(actual.max(), predicted.max())) + 1
    values = label_measures(group.astype(np.int32), actual, predicted, answered, n_classes)
    failed = np.bincount(group, answered) == 0
    return {name: np.where(failed, np.nan, value) for name, value in values.items()}
