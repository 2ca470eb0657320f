"""Storing scores."""

from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa

from resultsdb.grouping import Flags, distinct, positions
from resultsdb.ingest.batch import Scores
from resultsdb.ingest.load.intake import Changes, Intake, describe_row, describe_value
from resultsdb.ingest.load.merge import Columns, Merge, join, merge, take
from resultsdb.ingest.load.summaries import delete_series, store_summaries, summarise
from resultsdb.stats.settings import DEFAULT_TOLERANCE
from resultsdb.store import tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Measure

_SCORES_A_PART = 2_000_000
_KEY = ("run_id", "measure_id", "case_id")


def load_scores(intake: Intake, scores: Scores, measures: Sequence[Measure]) -> Changes:
    """`measures` are the study's, in the order of the scores' measure names."""
    run_ids, run_codes = intake.runs(scores.learner, scores.dataset)
    case_ids = intake.ids(tables.cases, scores.case)
    measure_ids = np.array([measure.id for measure in measures], np.int32)
    changes = Changes()
    for index in intake.in_parts("Storing scores", run_codes, len(run_ids), _SCORES_A_PART):
        incoming: Columns = {
            "run_id": run_ids[run_codes[index]],
            "measure_id": measure_ids[scores.measure.codes[index]],
            "case_id": case_ids[scores.case.codes[index]],
            "ingest_id": intake.ingest_ids[scores.source[index]],
            "value": scores.value[index],
        }
        stored = _stored_series(intake.store, incoming)
        merged = merge(stored, incoming, _KEY, ["value"], intake.mode, DEFAULT_TOLERANCE)
        changes.count(merged)
        for new, old in changes.conflicts_to_show(merged):
            labels = {
                noun: getattr(scores, noun) for noun in ("learner", "dataset", "case", "measure")
            }
            row, where = describe_row(index, new, **labels)
            changes.conflicts.append(
                f"{where}: {describe_value(stored['value'][old])} is stored, and "
                f"{intake.sources[scores.source[row]].name} has {describe_value(scores.value[row])}"
            )
        if not changes.n_conflicts:
            _write(intake, stored, incoming, merged, measures)
    changes.refuse_conflicts("score")
    return changes


def _stored_series(store: Store, incoming: Columns) -> Columns:
    """What is stored for the runs, under the measures that each of them comes with."""
    scores = tables.scores
    stored = store.arrays(
        sa.select(scores).where(
            store.one_of(scores.c.run_id, distinct(incoming["run_id"])[0]),
            store.one_of(scores.c.measure_id, distinct(incoming["measure_id"])[0]),
        )
    )
    return take(stored, _in_series(stored, incoming))


def _write(
    intake: Intake, stored: Columns, incoming: Columns, merged: Merge, measures: Sequence[Measure]
) -> None:
    store = intake.store
    written, gone = take(incoming, merged.is_written), take(stored, ~merged.is_kept)
    kept = take(stored, merged.is_kept)
    # A run's scores under one measure are deleted together, and those that stay are put back.
    delete_series(store, tables.scores, gone["run_id"], gone["measure_id"])
    store.insert_arrays(tables.scores, join(take(kept, _in_series(kept, gone)), written))
    changed = join(gone, written)
    if len(changed["run_id"]):
        before = take(stored, _in_series(stored, changed))
        delete_series(store, tables.summaries, before["run_id"], before["measure_id"])
        now = join(take(kept, _in_series(kept, changed)), written)
        store_summaries(store, summarise(now, measures, intake.revision))


def _in_series(scores: Columns, others: Columns) -> Flags:
    """Which scores share their run and measure with one of the others."""
    if not len(scores["run_id"]) or not len(others["run_id"]):
        return np.zeros(len(scores["run_id"]), bool)
    runs, run_codes = distinct(others["run_id"])
    measures, measure_codes = distinct(others["measure_id"])
    # One spare row and column, for the position -1.
    present = np.zeros((len(runs) + 1, len(measures) + 1), bool)
    present[run_codes, measure_codes] = True
    return present[positions(runs, scores["run_id"]), positions(measures, scores["measure_id"])]
