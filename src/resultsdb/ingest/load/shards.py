"""Predicted classes of one split that came in several files.

Each file brings the scores of its own part. Those of the whole outrank them, as amendments.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.ingest.batch import Batch, Labels
from resultsdb.ingest.cases import all_folds
from resultsdb.ingest.load.intake import Intake
from resultsdb.ingest.load.ledger import Arrival
from resultsdb.store import tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import key_in_words
from resultsdb.tabular.grouping import Flags, Ints, distinct, look_up, pair_keys

FROM_LABELS = ("accuracy", "balanced_accuracy", "macro_f1")
_FROM_PROBABILITIES = ("log_loss", "auc")


def shared_splits(store: Store, run_ids: Ints) -> Ints:
    """The `pair_keys` of the runs' splits whose predictions several ingests gave, even in part."""
    standing, past, cases = tables.CLASSES.standing.c, tables.CLASSES.past.c, tables.cases.c
    names = ("run_id", "split_id", "ingest_id")
    given = sa.union(
        sa.select(*standing[names]).where(store.one_of(standing.run_id, run_ids)),
        sa.select(*past[names]).where(
            store.one_of(past.run_id, run_ids), past.replaced_by == past.ingest_id
        ),
    ).subquery()
    split = given.c["run_id", "split_id"]
    has_split = given.c.split_id.not_in(sa.select(cases.id).where(cases.key == ""))
    query = sa.select(*split).where(has_split).group_by(*split).having(sa.func.count() > 1)
    rows = store.arrays(query)
    return pair_keys(rows["run_id"], rows["split_id"])


def without_shards_conflicts(store: Store, arrival: Arrival) -> Arrival:
    """Call once the predictions are in. The scores of two parts may well differ."""
    new, old = arrival.merged.conflicts
    if not len(new):
        return arrival
    run, measure, case = (arrival.incoming[name][new] for name in tables.SCORES.key)
    measures = tables.measures.c
    pooled = sa.select(measures.id).where(measures.key.in_(FROM_LABELS))
    is_part = np.isin(pair_keys(run, case), shared_splits(store, distinct(run)[0]))
    is_part &= np.isin(measure, store.arrays(pooled)["id"])
    return replace(
        arrival, merged=replace(arrival.merged, conflicts=(new[~is_part], old[~is_part]))
    )


def refuse_some_of_pooled_folds(intake: Intake, batch: Batch) -> None:
    """Call once the predictions are in. A pooled score must come from all of a repeat's folds."""
    given, store = batch.class_predictions, intake.store
    if not (given and batch.scores) or intake.mode == "replace_runs":
        return
    run_ids, run_codes = intake.runs(given.learner, given.dataset)

    def stored(table: sa.Table, column: str, *only: sa.ColumnElement[bool]) -> set[tuple[int, str]]:
        query = sa.select(table.c.run_id, tables.cases.c.name).distinct()
        query = query.where(tables.cases.c.id == table.c[column], *only)
        return set(store.rows(query.where(store.one_of(table.c.run_id, run_ids))))

    wholes = set(map(all_folds, given.split.names)) - {""}
    if not wholes:
        return
    pooled = stored(tables.scores, "case_id", tables.cases.c.name.in_(wholes))
    score_runs, codes = intake.runs(batch.scores.learner, batch.scores.dataset)
    pooled |= _labelled(score_runs[codes], batch.scores.case, wholes)
    if not pooled:
        return
    ours = _labelled(run_ids[run_codes], given.split, given.split.names)
    touched = pooled & {(run, all_folds(split)) for run, split in ours}
    for run, split in sorted(stored(tables.class_predictions, "split_id") - ours):
        if (run, all_folds(split)) in touched:
            where = key_in_words(store, tables.class_predictions, run)
            raise ResultsError(
                f"These are only some of the folds of {where}. They lack classes, so balanced "
                "accuracy, F1 and AUC need them all at once, and nothing was stored. Ingest all "
                "of its folds in one call, with --replace-runs."
            )


def _labelled(runs: Ints, labels: Labels, wanted: Collection[str]) -> set[tuple[int, str]]:
    """Each run with each of the wanted labels that it has."""
    is_wanted = np.isin(labels.names, list(wanted))[labels.codes]
    keys = np.unique(pair_keys(runs[is_wanted], labels.codes[is_wanted])).tolist()
    return {(key >> 32, labels.names[key & 0xFFFFFFFF]) for key in keys}


def refuse_unscorable_parts(intake: Intake, batch: Batch) -> None:
    """Call once the predictions are in."""
    given = batch.class_predictions
    assert given
    store, predictions, scores = intake.store, tables.class_predictions.c, tables.scores.c
    run_ids, run_codes = intake.runs(given.learner, given.dataset)
    shared = shared_splits(store, run_ids)
    if not len(shared):
        return
    split_ids = intake.ids(tables.cases, given.split)[given.split.codes]
    splits, n_given = np.unique(pair_keys(run_ids[run_codes], split_ids), return_counts=True)
    key, size = predictions["run_id", "split_id"], sa.cast(sa.func.count(), sa.Integer).label("n")
    query = sa.select(*key, size).where(store.one_of(predictions.run_id, run_ids))
    stored = store.arrays(query.group_by(*key).order_by(*key))
    n_stored = look_up(pair_keys(stored["run_id"], stored["split_id"]), stored["n"], splits)
    is_part = np.isin(splits, shared) & (n_given < n_stored)

    def has_score(*names: str) -> Flags:
        measure_ids = sa.select(tables.measures.c.id).where(tables.measures.c.key.in_(names))
        ours = store.one_of(scores.run_id, run_ids), scores.measure_id.in_(measure_ids)
        scored = store.arrays(sa.select(scores.run_id, scores.case_id).where(*ours))
        return np.isin(splits, pair_keys(scored["run_id"], scored["case_id"]))

    if not batch.scores or set(batch.scores.measure.names).isdisjoint(_FROM_PROBABILITIES):
        # A part with one class brings no balanced accuracy for that of the whole to outrank.
        is_unscored = ~has_score("balanced_accuracy") & (len(given.actual.names) == 1)
        is_part &= has_score(*_FROM_PROBABILITIES) | is_unscored
    if is_part.any():
        run_id, split_id = divmod(int(splits[is_part][0]), 1 << 32)
        where = key_in_words(store, tables.class_predictions, run_id, split_id=split_id)
        raise ResultsError(
            f"These are only some of the predictions of {where}. Parts with probabilities, or "
            "with one class each, cannot be scored apart, so nothing was stored. Ingest all of "
            "its files in one call, with --replace."
        )
