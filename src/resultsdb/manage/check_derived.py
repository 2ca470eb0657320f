"""Recomputing what was derived at ingest, to compare."""

from collections.abc import Iterator, Sequence

import numpy as np
import sqlalchemy as sa

from resultsdb.grouping import Columns, Ints, batches, concatenate, take
from resultsdb.ingest.load.error_measures import error_scores
from resultsdb.ingest.load.merge import merge
from resultsdb.ingest.load.predictions import read_predictions
from resultsdb.ingest.load.scores import summarise
from resultsdb.progress import Progress
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study

_SCORES_A_PART = 2_000_000
_CLOSE = 1e-9
_SERIES = ("run_id", "measure_id")
_FIGURES = ("n", "n_failed", "statistic", "mean", "median", "std")


def derived_faults(store: Store, study: Study, progress: Progress) -> Iterator[str]:
    """Where the error measures or the summaries do not follow from what was ingested."""
    runs, datasets, summaries = tables.runs, tables.datasets, tables.summaries
    size = sa.func.coalesce(sa.func.sum(summaries.c.n), 0)
    every = store.rows(
        sa.select(runs.c.id, datasets.c.ids_restart, size.label("size"))
        .join_from(runs, datasets, datasets.c.id == runs.c.dataset_id)
        .outerjoin(summaries, summaries.c.run_id == runs.c.id)
        .where(datasets.c.study_id == study.id)
        .group_by(runs.c.id, datasets.c.ids_restart)
        .order_by(runs.c.id)
    )
    measures = catalogue.measures(store, study)
    derived = [measure for measure in measures if measure.from_predictions]
    done = 0
    for some in batches(every, (run.size for run in every), _SCORES_A_PART):
        progress("Checking scores", done, len(every))
        done += len(some)
        run_ids = np.array([run.id for run in some])
        scores = _read(store, tables.scores, run_ids)
        fresh = summarise(scores, measures, revision=0) if len(scores["run_id"]) else []
        if _differ(_read(store, summaries, run_ids), fresh, _SERIES, _FIGURES):
            yield "Run summaries do not follow from the scores."
        predictions = read_predictions(store, tables.numeric_predictions, run_ids)
        restarting = np.array([run.id for run in some if run.ids_restart])
        fresh = error_scores(store, study, predictions, restarting, derived)
        errors = take(scores, np.isin(scores["measure_id"], [measure.id for measure in derived]))
        if _differ(errors, fresh, (*_SERIES, "case_id"), ["value"]):
            yield "Error measures do not follow from the predictions."


def _read(store: Store, table: sa.Table, run_ids: Ints) -> Columns:
    return store.arrays(sa.select(table).where(store.one_of(table.c.run_id, run_ids)))


def _differ(
    stored: Columns, parts: Sequence[Columns], keys: Sequence[str], values: Sequence[str]
) -> bool:
    if not parts:
        return bool(len(stored["run_id"]))
    merged = merge(stored, concatenate(parts), keys, values, "add", _CLOSE)
    return bool(merged.is_written.any() or merged.is_older.any())
