"""Storing predictions, of numbers or of classes."""

import numpy as np
import sqlalchemy as sa

from resultsdb.grouping import Floats, Ints, distinct
from resultsdb.ingest.batch import ClassPredictions, Labels, Predictions
from resultsdb.ingest.load.intake import Changes, Intake, describe_row, describe_value
from resultsdb.ingest.load.merge import Columns, join, merge, take
from resultsdb.stats.settings import DEFAULT_TOLERANCE
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store

_PREDICTIONS_A_PART = 2_000_000
_KEY = ("run_id", "split_id", "instance_id")
_VALUES = ("actual", "predicted")


def load_predictions(
    intake: Intake, predictions: Predictions | ClassPredictions
) -> tuple[Changes, Ints]:
    """Returns what changed, and the runs in which it did."""
    store = intake.store
    run_ids, run_codes = intake.runs(predictions.learner, predictions.dataset)
    split_ids = intake.ids(tables.cases, predictions.split)
    instance_ids = intake.ids(tables.cases, predictions.instance)
    if isinstance(predictions, Predictions):
        table, tolerance = tables.numeric_predictions, DEFAULT_TOLERANCE
        actual, predicted = predictions.actual, predictions.predicted
    else:
        table, tolerance = tables.class_predictions, 0.0
        actual, predicted = (_class_ids(intake, getattr(predictions, name)) for name in _VALUES)
    changes, changed_runs = Changes(), []
    for index in intake.in_parts(
        "Storing predictions", run_codes, len(run_ids), _PREDICTIONS_A_PART
    ):
        incoming: Columns = {
            "run_id": run_ids[run_codes[index]],
            "split_id": split_ids[predictions.split.codes[index]],
            "instance_id": instance_ids[predictions.instance.codes[index]],
            "ingest_id": intake.ingest_ids[predictions.source[index]],
            "actual": actual[index],
            "predicted": predicted[index],
        }
        stored = read_predictions(store, table, distinct(incoming["run_id"])[0])
        merged = merge(stored, incoming, _KEY, _VALUES, intake.mode, tolerance)
        changes.count(merged)
        for new, old in changes.conflicts_to_show(merged):
            nouns = ("learner", "dataset", "split", "instance")
            row, where = describe_row(index, new, **{n: getattr(predictions, n) for n in nouns})
            changes.conflicts.append(
                f"{where}: {_describe(store, table, stored, old)} is stored, and "
                f"{intake.sources[predictions.source[row]].name} has "
                f"{_describe(store, table, incoming, new)}"
            )
        if not changes.n_conflicts:
            # A run that loses a row is deleted whole, and what stays of it is put back.
            thinned, _ = distinct(stored["run_id"][~merged.is_kept])
            if len(thinned):
                store.delete(table, store.one_of(table.c.run_id, thinned))
            written = take(incoming, merged.is_written)
            put_back = take(stored, merged.is_kept & np.isin(stored["run_id"], thinned))
            store.insert_arrays(table, join(put_back, written))
            changed_runs += [thinned, distinct(written["run_id"])[0]]
    changes.refuse_conflicts("prediction")
    return changes, np.unique(np.concatenate(changed_runs))


def read_predictions(store: Store, table: sa.Table, run_ids: Ints) -> Columns:
    values = (sa.cast(table.c[name], sa.Double).label(name) for name in _VALUES)
    query = sa.select(*table.c[(*_KEY, "ingest_id")], *values)
    return store.arrays(query.where(store.one_of(table.c.run_id, run_ids)))


def describe_outcome(store: Store, table: sa.Table, value: float) -> str:
    """An actual or predicted value, for a message."""
    if table is tables.numeric_predictions or np.isnan(value):
        return describe_value(value)
    return catalogue.name_of(store, tables.classes, int(value))


def _class_ids(intake: Intake, labels: Labels) -> Floats:
    """Each row's class id, or NaN where the label is empty."""
    names = [name for name in labels.names if name]
    ids = dict(
        zip(
            names,
            catalogue.ensure_label_ids(intake.store, tables.classes, intake.study, names),
            strict=True,
        )
    )
    return np.array([ids.get(name, np.nan) for name in labels.names], float)[labels.codes]


def _describe(store: Store, table: sa.Table, rows: Columns, position: int) -> str:
    actual, predicted = (describe_outcome(store, table, rows[name][position]) for name in _VALUES)
    return f"{predicted} for an actual {actual}"
